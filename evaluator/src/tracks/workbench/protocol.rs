//! A design for an evaluation, checked and made plain.

use operatebench_projections::pyjson::{Fingerprint, Value};
use serde::{Serialize, Serializer};

use super::{
    Catalog, Refusal,
    catalog::{MethodId, TargetType},
    fields::Fields,
};

const KEYS: [&str; 7] =
    ["target_type", "name", "description", "decision", "users", "environment", "methods"];
const UNSTATED: &str = "Not stated";

/// What is to be evaluated, for which decision, and by which methods.
#[derive(Debug, Clone, Serialize)]
pub struct Protocol {
    pub(super) target: Target,
    decision: String,
    users: String,
    environment: String,
    pub(super) methods: Vec<&'static MethodId>,
    frozen_fields: &'static [String],
}

#[derive(Debug, Clone, Serialize)]
pub(super) struct Target {
    name: String,
    #[serde(rename = "type", serialize_with = "by_id")]
    pub kind: &'static TargetType,
    description: String,
}

fn by_id<S: Serializer>(kind: &&TargetType, serializer: S) -> Result<S::Ok, S::Error> {
    kind.id.serialize(serializer)
}

impl Target {
    pub fn read(fields: &Fields<'_>, type_key: &str) -> Result<Self, Refusal> {
        let kind = fields.text(type_key, 120)?;
        let known = &Catalog::builtin().target_types;
        Ok(Self {
            kind: fields.choose(type_key, &kind.to_lowercase(), known, |it| it.id.as_str())?,
            name: fields.text("name", 120)?,
            description: fields.text("description", 1200)?,
        })
    }
}

impl Protocol {
    /// The protocol of a `design`, as a person filled it in.
    ///
    /// # Errors
    /// At the first key that is unknown, missing, too long or of the wrong kind.
    pub fn read(design: &Value) -> Result<Self, Refusal> {
        let fields = Fields::of("", design)?.only(&KEYS)?;
        let catalog = Catalog::builtin();
        let optional = |key| fields.optional_text(key, 400).map(|it| it.unwrap_or(UNSTATED.into()));
        let mut protocol = Self {
            target: Target::read(&fields, "target_type")?,
            decision: fields.text("decision", 500)?,
            users: optional("users")?,
            environment: optional("environment")?,
            methods: Vec::new(),
            frozen_fields: &catalog.frozen_fields,
        };
        for item in fields.list("methods", catalog.methods.len())? {
            let misfit = || fields.refuse("methods", item.instead_of("the id of a method"));
            let name = item.as_str().ok_or_else(misfit)?.trim();
            let id = &fields.choose("methods", name, &catalog.methods, |it| it.id.as_str())?.id;
            if !protocol.methods.contains(&id) {
                protocol.methods.push(id);
            }
        }
        Ok(protocol)
    }

    /// The fingerprint of all of it, free text included.
    pub fn fingerprint(&self) -> Fingerprint {
        Value::of(self).fingerprint()
    }
}
