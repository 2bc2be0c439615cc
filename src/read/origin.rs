//! Where a spec comes from. Its content decides, as any spec can claim any name.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use crate::{
    Registration, Registry,
    ledger::{Document, StreamId},
    projections::PackId,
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
            all.entry(pack.pack().info().id.into()).or_insert_with(|| PackSpecs::of(pack));
        }
        Self(all)
    }

    /// The origin of the spec of `pack` that is stored as `document`.
    pub fn origin(&self, pack: &str, document: &StreamId) -> Origin {
        let origin = self.0.get(pack).map(|it| it.known.get(document).unwrap_or(&it.custom));
        origin.cloned().unwrap_or_default()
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
        Self { known: published.chain(builtin).collect(), custom }
    }
}
