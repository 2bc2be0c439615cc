//! Where a spec comes from. Its content decides, as any spec can claim any name.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::OnceLock,
};

use serde::Serialize;

use crate::{
    Registration, Registry, VariantSet,
    ledger::{Archive, Document, StreamId},
    projections::{PackId, folder::Folder},
    run::variants::{CORE, CORE_PACKS},
};

/// What this build knows of a spec. One that is not built in, published or of a standard set is
/// custom, and may be as easy as its author liked.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// Its name as `--spec` takes it, if it ships with this build.
    pub builtin: Option<String>,
    /// Its publisher and version, if its pack knows it as someone else's.
    pub published: Option<String>,
    /// The standard set for which this build generates it, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated: Option<&'static str>,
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
        self.version.is_none() && self.generated.is_none()
    }

    /// `builtin`, `published`, `generated` or `custom`.
    pub fn kind(&self) -> &'static str {
        match (&self.builtin, &self.published) {
            (Some(_), _) => "builtin",
            (None, Some(_)) => "published",
            (None, None) if self.generated.is_some() => "generated",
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
            (None, None) if self.generated.is_some() => write!(f, "generated ({CORE})")?,
            (None, None) if self.custom_rules => f.write_str("custom, with CUSTOM RULES")?,
            (None, None) => f.write_str("custom")?,
        }
        f.write_str(if self.scripted { ", scripted" } else { "" })
    }
}

/// The specs that some packs know, by pack.
#[derive(Clone, Serialize)]
pub(crate) struct KnownSpecs(BTreeMap<PackId, PackSpecs>);

#[derive(Clone, Serialize)]
struct PackSpecs {
    /// The origin of each known spec, by its document's stream.
    known: BTreeMap<StreamId, Origin>,
    custom: Origin,
    /// The pack, the seed, and its specs in `core`, which are generated only for a spec not known.
    #[serde(skip)]
    core: (Registration, String, OnceLock<BTreeSet<StreamId>>),
}

impl KnownSpecs {
    /// Loads the built-in specs of `packs`. A pack that `registry` lacks knows none.
    pub fn of<'a>(registry: &Registry, packs: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = BTreeMap::new();
        for pack in packs.into_iter().filter_map(|id| registry.find(id).ok()) {
            all.entry(pack.id().into()).or_insert_with(|| PackSpecs::of(pack, registry.seed()));
        }
        Self(all)
    }

    /// The origin of the spec of `pack` that is stored as `document`. Unless it is known, a folder
    /// pack's rules are taken to be custom too.
    pub fn origin(&self, pack: &str, document: &StreamId) -> Origin {
        let origin = self.0.get(pack).map(|it| it.origin(document));
        origin.unwrap_or(Origin { custom_rules: true, ..Origin::default() })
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
    fn origin(&self, document: &StreamId) -> Origin {
        let (pack, seed, generated) = &self.core;
        let generate = || {
            let set = CORE_PACKS.contains(&pack.id()).then(|| VariantSet::core(pack, seed).ok());
            let members = set.flatten().into_iter().flat_map(|it| it.members);
            members.map(|(_, spec)| spec.document().stream().id().clone()).collect()
        };
        self.known.get(document).cloned().unwrap_or_else(|| {
            // Generating uses the thread pool, so no lock may be held meanwhile.
            if generated.get().is_none() {
                _ = generated.set(generate());
            }
            match generated.get().is_some_and(|it| it.contains(document)) {
                true => Origin { generated: Some(CORE), ..Origin::default() },
                false => self.custom.clone(),
            }
        })
    }

    fn of(pack: &Registration, seed: &str) -> Self {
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
        let core = (pack.clone(), seed.into(), OnceLock::new());
        Self { known, core, custom: Origin { custom_rules: pack.folder().is_some(), ..custom } }
    }
}
