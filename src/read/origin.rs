//! Where a spec comes from. Its content decides, as any spec can claim any name.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use crate::{
    Registration, Registry,
    ledger::{Archive, Document, StreamId},
    projections::{PackId, folder::Folder},
};

/// What this build knows of a spec. One that is neither built in nor published is custom, and may
/// be as easy as its author liked.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// Its name as `--spec` takes it, if it ships with this build.
    pub builtin: Option<String>,
    /// Its publisher and version, if its pack knows it as someone else's.
    pub published: Option<String>,
    /// Whether its pack's agents are fixed lists of steps.
    pub scripted: bool,
    /// Whether its guards and grader are not this build's either.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub custom_rules: bool,
    /// The version under which this build knows it.
    #[serde(skip)]
    version: Option<&'static str>,
}

impl Origin {
    /// Whether this build does not know it.
    pub fn is_custom(&self) -> bool {
        self.version.is_none()
    }

    /// `builtin`, `published` or `custom`.
    pub fn kind(&self) -> &'static str {
        match (&self.builtin, &self.published) {
            (Some(_), _) => "builtin",
            (None, Some(_)) => "published",
            (None, None) => "custom",
        }
    }

    pub(crate) fn version(&self) -> Option<&str> {
        self.version
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.builtin, &self.published) {
            (Some(name), _) => write!(f, "built-in ({name})")?,
            (None, Some(name)) => write!(f, "published ({name})")?,
            (None, None) if self.custom_rules => f.write_str("custom, with CUSTOM RULES")?,
            (None, None) => f.write_str("custom")?,
        }
        f.write_str(if self.scripted { ", scripted" } else { "" })
    }
}

/// The specs that some packs know, by pack.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct KnownSpecs(BTreeMap<PackId, PackSpecs>);

#[derive(Debug, Clone, Serialize)]
struct PackSpecs {
    /// The origin of each known spec, by its document's stream.
    known: BTreeMap<StreamId, Origin>,
    custom: Origin,
}

impl KnownSpecs {
    /// Loads the built-in specs of `packs`. A pack that `registry` lacks knows none.
    pub fn of<'a>(registry: &Registry, packs: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = BTreeMap::new();
        for pack in packs.into_iter().filter_map(|id| registry.find(id).ok()) {
            all.entry(pack.id().into()).or_insert_with(|| PackSpecs::of(pack));
        }
        Self(all)
    }

    /// The origin of the spec of `pack` that is stored as `document`. Unless it is known, a folder
    /// pack's rules are taken to be custom too.
    pub fn origin(&self, pack: &str, document: &StreamId) -> Origin {
        let origin = self.0.get(pack).map(|it| it.known.get(document).unwrap_or(&it.custom));
        origin.cloned().unwrap_or(Origin { custom_rules: true, ..Origin::default() })
    }

    /// As [`Self::origin`], and looks in `archive` whether only the spec of a folder pack is custom.
    pub fn origin_in(
        &self,
        registry: &Registry,
        archive: &Archive,
        pack: &str,
        document: &StreamId,
    ) -> Origin {
        let origin = self.origin(pack, document);
        let stored =
            || Folder::restore(&archive.document(Document::digest_in(document)?).ok()??).ok();
        let custom_rules =
            origin.custom_rules && !stored().is_some_and(|it| registry.has_rules_of(pack, &it));
        Origin { custom_rules, ..origin }
    }
}

impl Registry {
    /// Whether its pack `id` is `folder`, but perhaps for the spec.
    pub(crate) fn has_rules_of(&self, id: &str, folder: &Folder) -> bool {
        self.find(id).is_ok_and(|own| own.folder().is_some_and(|own| own.has_rules_of(folder)))
    }
}

impl PackSpecs {
    fn of(pack: &Registration) -> Self {
        let custom = Origin { scripted: pack.pack().info().scripted, ..Origin::default() };
        let published = pack.pack().published_specs().into_iter().map(|spec| {
            let published = Some(format!("{} {}", spec.publisher, spec.version));
            let origin = Origin { published, version: Some(spec.version), ..custom.clone() };
            (Document::stream_id(spec.document), origin)
        });
        let builtin = pack.builtin_operations().map(|(spec, operation)| {
            let origin = Origin {
                builtin: Some(spec.name()),
                version: Some(spec.version),
                ..custom.clone()
            };
            (operation.document().stream().id().clone(), origin)
        });
        let known = published.chain(builtin).collect();
        Self { known, custom: Origin { custom_rules: pack.folder().is_some(), ..custom } }
    }
}
