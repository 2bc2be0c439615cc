//! `init-operation`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    Registry,
    cli::{
        Context,
        output::{Answer, Failure, Page, Report},
    },
    projections::folder::Folder,
};

macro_rules! starter_files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../examples/starter_pack/", $name)))),*]
    };
}

/// The template is an example that this crate compiles and tests, so it cannot go stale.
const STARTER: [(&str, &str); 8] = starter_files![
    "main.rs",
    "agents.rs",
    "grader.rs",
    "rules.rs",
    "vocabulary.rs",
    "engine.json",
    "oracle.yaml",
    "spec.yaml"
];

/// Names that Cargo refuses for a binary, or that the new crate's dependencies have.
const TAKEN_NAMES: [&str; 7] =
    ["build", "deps", "examples", "incremental", "operatebench", "schemars", "serde"];

#[derive(clap::Args)]
pub(crate) struct InitOperation {
    /// The new pack's id, such as acme.parcels
    #[arg(long, value_name = "ID")]
    pack_id: String,
    /// rhai writes a folder of YAML and scripts that needs no build; rust writes a crate
    #[arg(long, value_enum, default_value = "rust")]
    language: Language,
    /// The new folder, whose name is a crate's too
    #[arg(long, value_name = "FOLDER")]
    destination: PathBuf,
    /// The id of its first spec [default: the pack's id and .v1]
    #[arg(long, value_name = "ID")]
    operation_id: Option<String>,
    /// Who looks after it
    #[arg(long, value_name = "ID", default_value = "maintainers")]
    owner_id: String,
    /// That owner's name for people [default: the owner's id]
    #[arg(long, value_name = "NAME")]
    owner_display_name: Option<String>,
    /// A partner's pack id starts with partner.<owner id>.
    #[arg(long, value_name = "KIND", default_value = "maintainer", value_parser = ["maintainer", "partner"])]
    contribution_kind: String,
    /// The operatebench source folder to depend on [default: the one that built this program if it is still there, else this version]
    #[arg(long, value_name = "FOLDER")]
    source: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Language {
    Rhai,
    Rust,
}

#[derive(Serialize)]
struct Written<'a> {
    language: Language,
    pack_id: &'a str,
    operation_id: &'a str,
    destination: String,
    files: Vec<&'a str>,
}

impl InitOperation {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let operation_id = self.operation_id.clone().unwrap_or(format!("{}.v1", self.pack_id));
        self.check_ids(context.registry, &operation_id)?;
        let names = [
            ("example.parcel_counter", &self.pack_id),
            ("example.expense_claims", &self.pack_id),
            ("parcel_counter_v1", &operation_id),
            ("expense_claims_v1", &operation_id),
            ("example_owner", &self.owner_id),
            ("The example's owner", self.owner_display_name.as_ref().unwrap_or(&self.owner_id)),
            ("maintainer", &self.contribution_kind),
        ];
        let files = match self.language {
            Language::Rhai => {
                require(self.source.is_none(), "--source is for --language rust")?;
                let starter = crate::operations::starter();
                let files = Folder::FILES.into_iter().chain([Folder::GENERATOR]);
                files.map(|name| (name.into(), renamed(starter.text(name), &names))).collect()
            }
            Language::Rust => {
                let mut files = vec![
                    ("Cargo.toml".into(), self.manifest()?),
                    (".gitignore".into(), "/target\n/runs\n".into()),
                    (".rustfmt.toml".into(), "use_small_heuristics = \"Max\"\n".into()),
                ];
                files.extend(
                    STARTER.map(|(name, text)| (format!("src/{name}"), renamed(text, &names))),
                );
                files
            }
        };
        write_folder(&self.destination, &files)?;

        let destination = self.destination.display().to_string();
        let files = files.iter().map(|(name, _)| name.as_str()).collect();
        let pack_id = &self.pack_id;
        let operation_id = &operation_id;
        context.output.print(&Written {
            language: self.language,
            pack_id,
            operation_id,
            destination,
            files,
        })?;
        Ok(Answer::Yes)
    }

    fn check_ids(&self, registry: &Registry, operation_id: &str) -> Result<(), Failure> {
        for (flag, id) in [("--pack-id", &*self.pack_id), ("--operation-id", operation_id)] {
            let rule = "be at most 128 lower-case letters and digits, with a letter first and \
                        single `.`, `_` or `-` between them";
            require(is_id(id, &['.', '_', '-'], 128), format!("{flag} `{id}` must {rule}"))?;
            let mut specs = registry.packs().iter().filter_map(|pack| pack.spec(None).ok());
            let taken =
                registry.find(id).is_ok() || specs.any(|spec| spec.identity().operation_id == id);
            require(!taken, format!("{flag} `{id}` is taken by a registered pack"))?;
        }
        require(self.pack_id != operation_id, "--pack-id and --operation-id must differ")?;
        let rule = "be at most 63 lower-case letters and digits, with a letter first and single \
                    `_` between them";
        require(is_id(&self.owner_id, &['_'], 63), format!("--owner-id must {rule}"))?;
        let prefix = format!("partner.{}.", self.owner_id);
        let fits = self.contribution_kind != "partner" || self.pack_id.starts_with(&prefix);
        require(fits, format!("this partner's --pack-id must start with `{prefix}`"))
    }

    fn manifest(&self) -> Result<String, Failure> {
        let name = self.destination.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        require(
            is_id(name, &['_', '-'], 64) && !TAKEN_NAMES.contains(&name),
            format!("`{name}` cannot name a crate; name the folder like `parcel_pack`"),
        )?;
        let is_source = |folder: &Path| folder.join("projections/Cargo.toml").is_file();
        if let Some(folder) = &self.source {
            let shown = folder.display();
            require(is_source(folder), format!("{shown} is no source folder of operatebench"))?;
        }
        let source = self.source.as_deref().unwrap_or(Path::new(env!("CARGO_MANIFEST_DIR")));
        let dependency = match source.canonicalize().ok().filter(|folder| is_source(folder)) {
            // A JSON string is a TOML string too.
            Some(folder) => format!("{{ path = {} }}", serde_json::json!(folder.to_string_lossy())),
            None => format!("\"{}\"", env!("CARGO_PKG_VERSION")),
        };
        Ok(format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
             [dependencies]\noperatebench = {dependency}\nschemars = \"1\"\n\
             serde = {{ version = \"1\", features = [\"derive\"] }}\n\n\
             # It stands alone, even inside another workspace's folder.\n[workspace]\n"
        ))
    }
}

fn require(holds: bool, otherwise: impl std::fmt::Display) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::refused(otherwise)) }
}

fn is_id(id: &str, separators: &[char], longest: usize) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    };
    id.len() <= longest
        && id.starts_with(|first: char| first.is_ascii_lowercase())
        && id.split(separators).all(is_word)
}

/// `text` with each quoted old name replaced, in one pass so that no new name is replaced again.
fn renamed(text: &str, names: &[(&str, &String)]) -> String {
    let pieces = text.split('"').map(|piece| match names.iter().find(|(old, _)| *old == piece) {
        Some((_, new)) => new.escape_debug().to_string(),
        None => piece.into(),
    });
    pieces.collect::<Vec<_>>().join("\"")
}

/// Writes all of `files` into a new folder, or leaves nothing.
pub(super) fn write_folder(folder: &Path, files: &[(String, String)]) -> Result<(), Failure> {
    let refuse = |cause| Failure::refused(format_args!("{}: {cause}", folder.display()));
    write_all(folder, files).map_err(refuse)
}

fn write_all(folder: &Path, files: &[(String, String)]) -> io::Result<()> {
    if let Some(link) = folder.ancestors().find(|part| part.is_symlink()) {
        return Err(io::Error::other(format!("{} is a symbolic link", link.display())));
    }
    if folder.exists() {
        return Err(io::Error::other("it exists already; name a new folder"));
    }
    fs::create_dir(folder)?;
    let written = files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text))
    });
    if written.is_err() {
        fs::remove_dir_all(folder)?;
    }
    written
}

impl Report for Written<'_> {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("wrote the pack {} into {}", self.pack_id, self.destination));
        self.files.iter().for_each(|file| page.line(format_args!("  {file}")));
        page.line(match self.language {
            Language::Rhai => "in that folder, try: operatebench check --pack .".into(),
            Language::Rust => {
                format!("in that folder, try: cargo run -- check --pack {}", self.pack_id)
            }
        });
    }
}
