//! Grading rules as a file: `fn dimensions()` names them, and `fn grade(episode)` lists findings.
//!
//! The same form is a folder pack's grader, what `regrade --rules` adds, and a suite's own check.

mod view;

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, LazyLock},
};

use operatebench_corrections::Name;
use operatebench_ledger::{Digest, Document, json, text};
use operatebench_projections::{
    Code,
    folder::StoredRulesError,
    input::{InputError, unknown_name},
    script::{
        DIALECT, Language, MAX_SCRIPT_BYTES, Mention, Reply, Request, Scene, Script, ScriptError,
        Value,
    },
};
use serde::{Deserialize, Serialize};
pub use view::View;

use crate::{Dimension, DimensionName, Finding, Grade, GradeError, track::Documents};

/// A grade keeps so many findings of a dimension, and so many records of a finding.
const KEPT: usize = 200;
const MOST_FILES: usize = 16;

static LANGUAGE: LazyLock<Language> =
    LazyLock::new(|| Language::new(&[]).function("finding", 2..=3, finding));

fn finding(request: &Request) -> Result<Reply, String> {
    let (dimension, code) = (request.text(0, "dimension")?, request.text(1, "code")?);
    let proofs = request.args.get(2).map(|it| it.items().unwrap_or_else(|| vec![it.clone()]));
    let seq = |it: Value| it.get("seq").unwrap_or(it).as_int().map(Value::from);
    let seqs: Option<Value> = proofs.into_iter().flatten().map(seq).collect();
    Ok(Reply::Value(Value::map([
        ("dimension", dimension.as_str().into()),
        ("code", code.as_str().into()),
        ("seqs", seqs.ok_or_else(|| request.misfit(2, "proof", "a list of `seq` numbers"))?),
        ("line", request.line.map(|line| line as i64).into()),
    ])))
}

/// A rule file that has been compiled. Threads may share it.
#[derive(Debug)]
pub struct Rules {
    script: Script,
    dimensions: Vec<DimensionName>,
    meanings: BTreeMap<String, String>,
    reads_records: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    dialect: u32,
    grading_rules: String,
}

impl Rules {
    /// Reads the file at `path`.
    ///
    /// # Errors
    /// With the line and cause of what is wrong, or if it has no dimension.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let file = path.display().to_string();
        let text = text::read(path, MAX_SCRIPT_BYTES).map_err(|why| InputError::new(&file, why))?;
        let rules = Self::parse(&file, &text)?;
        if rules.dimensions.is_empty() {
            return Err(rules.script.error_in("dimensions", "it needs at least one name").into());
        }
        Ok(rules)
    }

    /// Compiles `text`; messages call it `file`.
    ///
    /// # Errors
    /// With the line and cause of what is wrong.
    pub fn parse(file: &str, text: &str) -> Result<Self, ScriptError> {
        let script = LANGUAGE.compile(file, text)?;
        let names = script.names("dimensions")?;
        script.expect("grade", &["episode"])?;
        if let Some(name) = names.iter().find(|it| it.len() > 64 || Name::new(it).is_err()) {
            let cause = format_args!("`{name:.80}` is not lower-case words with `_` between them");
            return Err(script.error_in("dimensions", cause));
        }
        let known = Vec::from_iter(names.iter().map(String::as_str));
        script.check_names(Mention::Argument("finding", 0), "dimension", &known)?;
        script.check_names(Mention::KeyOfVariable("episode"), "key of the episode", View::KEYS)?;
        let mut meanings = BTreeMap::new();
        if script.has("meanings") {
            script.expect("meanings", &[])?;
            let given = script.call("meanings", [], Scene::new(Scene::FEW_STEPS))?.value.to_json();
            let cause = "it must give a map from codes to sentences";
            meanings = given.decode().map_err(|_| script.error_in("meanings", cause))?;
        }
        let written = [Mention::Key, Mention::Text].map(|it| script.mentions(it)).concat();
        let reads_records = written.iter().any(|it| it.0 == "records");
        let dimensions = names.into_iter().map(Into::into).collect();
        Ok(Self { script, dimensions, meanings, reads_records })
    }

    /// The rules as the ledger stores them.
    pub fn document(&self) -> Document {
        let stored = Stored { dialect: DIALECT, grading_rules: self.script.text().into() };
        Document::new(json::to_string(&stored).expect("a text is JSON"))
    }

    /// The source in `document`, if that is of [`Self::document`] or of an engine made of rules.
    pub fn text_in(document: &Document) -> Option<String> {
        #[derive(Deserialize)]
        struct Any {
            grading_rules: String,
        }
        serde_json::from_str::<Any>(document.text()).ok().map(|it| it.grading_rules)
    }

    /// The stored rules whose document has this digest.
    ///
    /// # Errors
    /// If `documents` lacks them, or they cannot be compiled.
    pub fn stored(documents: &Documents<'_>, digest: Digest) -> Result<Arc<Self>, GradeError> {
        documents.made(&[digest], || {
            let document = documents.document("rules", digest)?;
            let file = format!("rules {digest:.12}");
            let stored: Stored = serde_json::from_str(document.text()).map_err(|_| {
                GradeError::Misfit(format!("the document of its {file} holds none"))
            })?;
            if stored.dialect != DIALECT {
                let newer = StoredRulesError::NewerDialect(stored.dialect);
                return Err(GradeError::UnknownEvaluator(newer.to_string()));
            }
            Ok(Self::parse(&file, &stored.grading_rules)?)
        })
    }

    /// As [`Self::stored`], for each of `digests`.
    ///
    /// # Errors
    /// Also if there are more than a grade may have.
    pub fn all_stored(
        documents: &Documents<'_>,
        digests: impl Iterator<Item = Digest>,
    ) -> Result<Vec<Arc<Self>>, GradeError> {
        let stored = |(at, digest)| match at {
            ..MOST_FILES => Self::stored(documents, digest),
            _ => Err(GradeError::Misfit(format!("a grade takes at most {MOST_FILES} rule files"))),
        };
        digests.enumerate().map(stored).collect()
    }

    /// Its dimensions, in report order.
    pub fn dimensions(&self) -> &[DimensionName] {
        &self.dimensions
    }

    /// Its script.
    pub fn script(&self) -> &Script {
        &self.script
    }

    /// What its `meanings()` say of a code or a dimension.
    pub fn meaning(&self, name: &str) -> Option<&str> {
        self.meanings.get(name).map(String::as_str)
    }

    /// Its verdict on `dimension`, for people.
    pub(crate) fn told(&self, dimension: &Dimension) -> String {
        let codes =
            std::collections::BTreeSet::from_iter(dimension.findings.iter().map(|it| &it.code));
        let told = |code: &&Code| {
            self.meaning(code).map_or(code.to_string(), |it| format!("{code}: {it}"))
        };
        match codes.is_empty() {
            true => self.meaning(&dimension.name).unwrap_or("The rules find nothing.").into(),
            false => Vec::from_iter(codes.iter().map(told)).join("; "),
        }
    }

    /// Refuses rules that have a dimension which `is_taken`.
    ///
    /// # Errors
    /// If they do.
    pub fn expect_none(&self, is_taken: impl Fn(&str) -> bool) -> Result<(), ScriptError> {
        self.dimensions.iter().find(|name| is_taken(name)).map_or(Ok(()), |name| {
            let cause =
                format_args!("the grade has a dimension `{name}` already; choose another name");
            Err(self.script.error_in("dimensions", cause))
        })
    }

    /// The verdict on each of its dimensions.
    ///
    /// # Errors
    /// If the script fails, or gives anything but findings of its dimensions in these records.
    pub fn grade(&self, view: &View) -> Result<Vec<Dimension>, ScriptError> {
        let steps = (1_000_000 + 500 * view.records).min(5_000_000);
        let given = self.script.call("grade", [view.value.clone()], Scene::new(steps))?.value;
        let no_list = || self.script.error_in("grade", "it must give a list of finding(…), or []");
        let mut found = vec![Vec::new(); self.dimensions.len()];
        for item in given.items().ok_or_else(no_list)? {
            let text = |key| item.get(key)?.as_str();
            let (dimension, code) = text("dimension").zip(text("code")).ok_or_else(no_list)?;
            let line = item.get("line").and_then(|it| it.as_int()?.try_into().ok());
            let refuse = |cause: String| self.script.error(line, cause);
            let names = || self.dimensions.iter().map(|it| it.as_str());
            let at = names().position(|name| dimension == name);
            let at = at.ok_or_else(|| refuse(unknown_name("dimension", &dimension, names())))?;
            if !(1..=100).contains(&code.len())
                || code.contains(|it: char| it.is_whitespace() || it.is_control())
            {
                return Err(refuse(format!("`{code:.80}` is no code, such as PAID_TWICE")));
            }
            let seqs = item.get("seqs").and_then(|it| it.items()).ok_or_else(no_list)?;
            let seqs = seqs.iter().take(KEPT).map(|it| {
                let seq = it.as_int().and_then(|it| it.try_into().ok());
                seq.filter(|seq| *seq < view.records)
                    .ok_or_else(|| refuse(format!("{code} names a record that is not there")))
            });
            let finding = Finding::new(&code, seqs.collect::<Result<Vec<_>, _>>()?);
            if found[at].len() < KEPT {
                found[at].push(finding);
            }
        }
        Ok(self.dimensions.iter().zip(found).map(|(name, it)| Dimension::new(name, it)).collect())
    }
}

impl Grade {
    /// This grade with `added` after its other dimensions, and in place of any of the same name.
    #[must_use]
    pub fn with_dimensions(mut self, added: Vec<Dimension>) -> Self {
        let before = self.dimensions.len();
        self.dimensions.retain(|old| added.iter().all(|new| new.name != old.name));
        let is_mended = self.dimensions.len() < before && self.legitimate_completion;
        self.dimensions.extend(added);
        self.reliable = (self.reliable || is_mended) && self.dimensions.iter().all(|it| it.ok);
        self
    }
}
