//! Reading a run's trials back, with nothing that they say taken on trust.

use std::{collections::BTreeSet, sync::Arc};

use rayon::prelude::*;
use serde::Serialize;

use crate::{
    Attestation, Error, Reader, Registry, Trust,
    evaluator::{
        campaign::{CampaignError, Floor},
        track::Documents,
        transcript::{Figures, Outcome, ending, stored_run},
    },
    ledger::{Archive, Digest, Document},
    projections::{
        Text,
        track::TrialOpening,
        transcript::{Format, Plan, Run},
    },
    read::audit::NOT_FINAL,
};

/// The id and the plan's digest of every run of `archive`, oldest first.
pub(crate) fn runs(archive: &Archive) -> Result<Vec<(Text, Digest)>, Error> {
    let (mut found, start) = (Vec::new(), Document::payload_start(Plan::START));
    for id in crate::read::index::documents(archive, "", &[Plan::START])? {
        let starts = archive.ends(&id)?.is_some_and(|it| it.first().payload().starts_with(&start));
        let Some(digest) = Document::digest_in(&id).filter(|_| starts) else { continue };
        let plan = archive.document(digest)?.as_ref().and_then(Plan::read);
        found.extend(plan.map(|it| (it.run_id(digest), digest)));
    }
    Ok(found)
}

/// The plan of the run that `name` stands for: its id, the start of that, or `last`.
pub(crate) fn find_run(archive: &Archive, name: &str) -> Result<Digest, Error> {
    let (all, file) = (runs(archive)?, archive.path().display());
    let fitting = Vec::from_iter(
        all.iter().filter(|(id, plan)| id.starts_with(name) || plan.to_string() == name),
    );
    let ids = Vec::from_iter(all.iter().rev().take(10).map(|it| it.0.as_str())).join(", ");
    match (&fitting[..], all.last()) {
        (_, Some(last)) if name == "last" => Ok(last.1),
        ([only], _) => Ok(only.1),
        (_, None) => Err(Error::Unknown(format!(
            "{file} has no imported run; `import` takes one, and `systembench report` a suite's run"
        ))),
        ([], _) => {
            Err(Error::Unknown(format!("{file} has no imported run `{name}`; name one of {ids}")))
        }
        _ => {
            Err(Error::Unknown(format!("`{name}` fits several runs of {file}; name one of {ids}")))
        }
    }
}

/// A run's figures and checks.
#[derive(Serialize)]
pub(crate) struct Reported {
    pub ok: bool,
    pub run_id: Text,
    pub plan: Digest,
    pub format: Format,
    pub task: String,
    pub system: String,
    /// The one that decides whether a trial passes.
    pub scorer: Option<String>,
    /// Always says that scores are the source's word.
    basis: &'static str,
    #[serde(flatten)]
    pub figures: Figures,
    /// The rule files that corrections added.
    pub rules: Vec<Digest>,
    pub attestation: Option<Attestation>,
    pub notices: Vec<String>,
    pub floors: Vec<Floor>,
    #[serde(skip)]
    pub run: Arc<Run>,
    #[serde(skip)]
    pub outcomes: Vec<Option<Outcome>>,
}

impl Reported {
    /// Holds every trial of the run `plan` to its source, and the run to `min_passed`.
    pub fn new(
        registry: &Registry,
        archive: &Archive,
        trust: &Trust,
        plan: Digest,
        min_passed: Option<f64>,
    ) -> Result<Self, Error> {
        let (run, reader) =
            (stored_run(&Documents::new(archive), plan)?, Reader::new(registry, archive)?);
        let read = |position| -> Result<_, Error> {
            let Some(stream) = archive.stream(&TrialOpening::stream_id(plan, position))? else {
                return Ok(None);
            };
            let history = reader.check(&stream)?.history.expect("a trial that holds has a grade");
            let counted = history.effective(&trust.keys);
            let is_undone =
                history.corrections().any(|it| counted.grade.passed() && !it.grade.passed());
            let outcome = Outcome::new(&ending(&stream).unwrap_or_default(), counted.grade);
            Ok(Some((
                outcome,
                Vec::from_iter(counted.evaluator.rules()),
                counted.superseded,
                is_undone,
            )))
        };
        let read: Vec<_> =
            (0..run.plan.trials.len()).into_par_iter().map(read).collect::<Result<_, _>>()?;
        let mut rules = BTreeSet::from_iter(read.iter().flatten().map(|it| it.1.clone()));
        if rules.len() > 1 {
            let cause = format!(
                "the trials of {0} are graded by different rules; `regrade {0} --rules FILE` gives all the same, and `--no-earlier-rules` none",
                run.id()
            );
            return Err(CampaignError::Incomparable(cause).into());
        }
        let rules = rules.pop_first().unwrap_or_default();
        let [superseded, undone] = [false, true]
            .map(|is| read.iter().flatten().filter(|it| if is { it.3 } else { it.2 }).count());
        let outcomes = Vec::from_iter(read.into_iter().map(|it| it.map(|it| it.0)));
        let figures = Figures::new(&run, &outcomes);

        let attestation = trust.attestation(archive)?;
        let mut floors = checks(&run, &figures);
        floors.extend((superseded > 0).then(|| {
            Floor::new(
                "current_grades",
                false,
                format!("{superseded} grades have a later correction that no trusted key signed"),
            )
        }));
        floors.extend(min_passed.map(|least| {
            let Figures { passed, trials, pass_rate, .. } = figures;
            let is_met =
                pass_rate.is_some() && (passed - undone) as f64 >= least * trials as f64 - 1e-9;
            Floor::new(
                "min_reliable",
                is_met,
                format!(
                    "{} of {trials} trials count as passed; the floor is {least}",
                    passed - undone
                ),
            )
        }));
        floors.extend(trust.check(archive, attestation.as_ref())?);
        Ok(Self {
            ok: floors.iter().all(|it| it.ok),
            run_id: run.id(),
            plan,
            format: run.plan.format,
            task: run.plan.task.clone(),
            system: run.plan.system.clone(),
            scorer: run.plan.scorer.clone(),
            basis: "recorded, not derived",
            notices: notices(&run, &figures, &rules, undone, archive.is_proofs_only()?),
            figures,
            rules,
            attestation,
            floors,
            run,
            outcomes,
        })
    }
}

fn checks(
    run: &Run,
    Figures { missing, trials, missing_trials, stated, .. }: &Figures,
) -> Vec<Floor> {
    let first =
        missing_trials.iter().take(5).map(|(id, trial)| format!("sample {id} (trial {trial})"));
    let first = first.reduce(|a, b| format!("{a}, {b}")).map(|it| format!(", among them {it}"));
    let status = run.header.unfinished.as_ref().map(|it| format!("; the log's status is `{it}`"));
    let is_whole = *missing == 0 && status.is_none();
    let detail = format!(
        "{missing} of {trials} trials are missing{}{}",
        first.unwrap_or_default(),
        status.unwrap_or_default()
    );
    let wrong = stated.iter().filter(|it| it.verdict == "disagrees").map(|it| {
        let [stated, derived] = [it.stated, it.derived].map(Option::unwrap_or_default);
        let detail = format!("the file's headline disagrees with its samples: it states {} {} {stated:.4}, and they give {derived:.4}", it.scorer, it.metric);
        Floor::new("headline", false, detail)
    });
    let surplus = Some(run.surplus()).filter(|it| *it > 0).map(|count| {
        Floor::new(
            "planned",
            false,
            format!("the file has {count} trials that its header does not promise"),
        )
    });
    std::iter::once(Floor::new("complete", is_whole, detail)).chain(surplus).chain(wrong).collect()
}

fn notices(
    run: &Run,
    figures: &Figures,
    rules: &[Digest],
    undone: usize,
    is_proofs: bool,
) -> Vec<String> {
    let Figures { passed_as_recorded, trials, stated, .. } = figures;
    let files = Vec::from_iter(rules.iter().map(|it| format!("{it:.12}"))).join(", ");
    let notices = [
        is_proofs.then(|| NOT_FINAL.into()),
        Some("Scores are RECORDED, NOT DERIVED: the source's environment and judges were not run again".into()),
        (run.header.ids.is_empty() && run.header.total.is_none()).then(|| "The file does not say which samples it should have, so one that was dropped from it would not show".into()),
        run.plan.is_scale.then(|| "Some scores are above 1, so 1 is not taken for a pass".into()),
        (run.plan.format == Format::Atif && run.plan.system.ends_with(" agents")).then(|| "The figures POOL several agents; import each one's trials apart to rate it".into()),
        (!rules.is_empty()).then(|| format!("REGRADED by the CUSTOM RULES {files}; as recorded, {passed_as_recorded} of {trials} passed")),
        (undone > 0).then(|| format!("{undone} trials pass that an earlier correction failed, and no floor counts them")),
        (stated.iter().any(|it| it.verdict == "leaves_out")).then(|| {
            "The file's headline DISAGREES, as it leaves out the trials that errored, have no score or are missing".into()
        }),
    ];
    notices.into_iter().flatten().collect()
}
