//! `compare`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{
    Delivery, Scrutiny, Sheet, Shown,
    junit::{Case, Outcome},
    share,
    wording::{self, LISTED, out_of, p_value, percent, points, range},
};
use crate::{
    Error,
    campaign::{Attestation, SpecOrigin, find_plan, labelled, plans},
    cli::{Answer, Context, Failure, output::counted, stored::LedgerArg},
    evaluator::{
        campaign::{
            Comparison, Criteria, ENOUGH_CLUSTERS, Floor, Measure, Method, Report, Results, Side,
        },
        stats::Change,
    },
    ledger::Archive,
    projections::{Arm, campaign::Plan},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  operatebench compare baseline candidate
  operatebench compare baseline.jsonl v1.5 --gate action_validity --fail-on-inconclusive")]
pub(in crate::cli) struct Compare {
    /// The baseline: a campaign of the ledger, a file that holds one, or FILE#ID
    base: String,
    /// The candidate, in the same way. Floors apply to it alone
    candidate: String,
    /// The drop of a rate that is accepted, from 0 to 1
    #[arg(long, value_name = "R", default_value_t = 0.0, value_parser = share)]
    tolerance: f64,
    /// One less the accepted chance of a false alarm, from 0.5 to 0.999
    #[arg(long, value_name = "LEVEL", default_value_t = 0.95, value_parser = share)]
    confidence: f64,
    /// A dimension that must not regress either; repeatable
    #[arg(long, value_name = "DIMENSION")]
    gate: Vec<String>,
    /// Exit 2 for `inconclusive` too
    #[arg(long)]
    fail_on_inconclusive: bool,
    /// The baseline's agent, if its plan has several
    #[arg(long, value_name = "NAME")]
    base_agent: Option<String>,
    /// The candidate's agent, if its plan has several
    #[arg(long, value_name = "NAME")]
    candidate_agent: Option<String>,
    /// The arm to compare [default: full_lifecycle, if the baseline has it]
    #[arg(long)]
    arm: Option<Arm>,
    #[command(flatten)]
    scrutiny: Scrutiny,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Serialize)]
struct Compared<'a> {
    #[serde(flatten)]
    comparison: &'a Comparison,
    /// Both sides have the same.
    specs: Vec<SpecOrigin>,
}

impl Compare {
    pub(in crate::cli) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let (base, base_attestation) = self.read(context, &self.base)?;
        let (candidate, attestation) = self.read(context, &self.candidate)?;
        let value = &Comparison::new(&base, &candidate, &self.criteria()).map_err(Error::from)?;

        let mut report = Report::new(&candidate, |_, _| None).map_err(Error::from)?;
        report.groups.retain(|group| group.agent_id == value.candidate.agent_id);
        let mut floors = self.scrutiny.floors(&report, attestation.as_ref());
        let (missing, assigned) = (value.base.funnel.missing, value.base.funnel.assigned);
        let detail = format!("{missing} of the baseline's {assigned} trials are missing");
        floors.push(Floor::new("base_complete", missing == 0, detail));
        floors.extend(base_attestation.map(|it| wording::attested("base_attested", &it)));

        let specs = SpecOrigin::all(context.registry, candidate.plan());
        let compared = &Compared { comparison: value, specs };
        let (floors, mut sheet) = (&floors, sheet(compared));
        wording::floors(&mut sheet, floors);
        self.advise(&mut sheet, value);
        let cases = Case::of_floors(floors).chain(value.gates.iter().flat_map(|it| self.cases(it)));
        let ok = self.outcome(value.verdict) != Outcome::Failed && floors.iter().all(|it| it.ok);
        self.delivery.deliver(
            context,
            &Shown { ok, value: compared, floors, sheet, cases: cases.collect() },
        )?;
        Ok(ok.into())
    }

    /// Says, last of all, what the verdict and the exit status must not be taken for.
    fn advise(&self, sheet: &mut Sheet, comparison: &Comparison) {
        let Comparison { base, candidate, gates, .. } = comparison;
        if (base.campaign_id, &base.agent_id) == (candidate.campaign_id, &candidate.agent_id) {
            sheet.note(
                "Both sides have the SAME plan and agent, and may be the same trials. After an \
                 `import`, `last` is what was imported; give each version a label",
            );
        }
        for gate in gates.iter().filter(|it| it.base.count == 0 && it.base.of > 0) {
            sheet.note(format_args!(
                "The baseline never passes `{}`, so that gate CANNOT FAIL; --min-reliable sets a \
                 floor that needs no baseline",
                gate.name
            ));
        }
        let funnel = candidate.funnel;
        let ungraded = funnel.excluded + funnel.aborted;
        if (1..=self.scrutiny.max_excluded.unwrap_or(0)).contains(&ungraded) {
            sheet.note(format_args!(
                "The gates leave out {} of the candidate without a grade, as --max-excluded allows",
                counted(ungraded, "trial")
            ));
        }
        if comparison.verdict != Change::Inconclusive {
            return;
        }
        let needed = match comparison.method {
            Method::ExactPerScenario => "More trials with a grade are needed (campaign --trials N)",
            _ => "More trials with a grade, or more semantic scenarios, are needed",
        };
        sheet.note(format_args!(
            "The gate DID NOT DECIDE, so the candidate may well be worse. {needed}"
        ));
        sheet.note(match self.fail_on_inconclusive {
            true => "That fails the command, as --fail-on-inconclusive asks",
            false => "That alone does not fail the command; with --fail-on-inconclusive it exits 2",
        });
    }

    fn criteria(&self) -> Criteria {
        let mut criteria = Criteria::default();
        (criteria.tolerance, criteria.confidence_level) = (self.tolerance, self.confidence);
        criteria.gates = self.gate.iter().map(|name| name.as_str().into()).collect();
        criteria.base_agent = self.base_agent.as_deref().map(Into::into);
        criteria.candidate_agent = self.candidate_agent.as_deref().map(Into::into);
        criteria.arm = self.arm;
        criteria.max_excluded = self.scrutiny.max_excluded.unwrap_or(0);
        criteria
    }

    fn read(
        &self,
        context: &Context<'_>,
        name: &str,
    ) -> Result<(Results, Option<Attestation>), Failure> {
        let (path, campaign) = self.locate(name)?;
        let archive = self.scrutiny.open(&path)?;
        if campaign.is_none() && plans(&archive)?.nth(1).is_some() {
            return Err(Failure::refused(format_args!(
                "{name} has several campaigns; name one as {name}#ID, by its label or its id"
            )));
        }
        let reporter = self.scrutiny.reporter(context.registry, &archive)?;
        let (results, _) =
            reporter.results(find_plan(&archive, campaign.unwrap_or(Plan::LAST))?)?;
        Ok((results, reporter.attestation()?))
    }

    /// The file that `name` stands for, and the campaign in it unless that is its only one.
    fn locate<'n>(&self, name: &'n str) -> Result<(PathBuf, Option<&'n str>), Failure> {
        let is_file = |path: &str| Path::new(path).exists() && !Path::new(path).is_dir();
        let ledger = self.ledger.path();
        if is_file(name) {
            let has_label =
                |it: Archive| labelled(&it, name).is_ok_and(|mut it| it.next().is_some());
            if ledger.is_file() && Archive::open(&ledger).is_ok_and(has_label) {
                return Err(Failure::refused(format_args!(
                    "`{name}` is both a file and a campaign's label; write ./{name} or {}#{name}",
                    ledger.display()
                )));
            }
            return Ok((name.into(), None));
        }
        // The file's name and the label may both hold a `#`.
        match name.rmatch_indices('#').find(|(at, _)| is_file(&name[..*at])) {
            Some((at, _)) => Ok((name[..at].into(), Some(&name[at + 1..]))),
            None if ledger.exists() => Ok((ledger, Some(name))),
            None => Err(Failure::refused(format_args!(
                "there is no file {name}, and no ledger {} in which it could be a campaign",
                ledger.display()
            ))),
        }
    }

    fn outcome(&self, verdict: Change) -> Outcome {
        match verdict {
            Change::NotRegressed => Outcome::Passed,
            Change::Inconclusive if !self.fail_on_inconclusive => Outcome::Skipped,
            _ => Outcome::Failed,
        }
    }

    /// A scenario fails only with its gate, so that the XML agrees with the exit status.
    fn cases(&self, gate: &Measure) -> impl Iterator<Item = Case> {
        let (outcome, change) =
            (self.outcome(gate.verdict), |a, b| out_of(a) + " to " + &out_of(b));
        let message = format!(
            "{}: {}; {}",
            word(gate.verdict),
            change(gate.base, gate.candidate),
            gate.reason
        );
        let whole = Case { class: "gates".into(), name: gate.name.to_string(), outcome, message };
        std::iter::once(whole).chain(gate.scenarios.iter().map(move |it| Case {
            class: format!("{}.{} {}", gate.name, it.operation_id, it.operation_version),
            name: it.scenario_id.to_string(),
            outcome: match self.outcome(it.verdict) {
                Outcome::Failed if outcome != Outcome::Failed => Outcome::Skipped,
                own => own,
            },
            message: format!("{}: {}", word(it.verdict), change(it.base, it.candidate)),
        }))
    }
}

fn word(verdict: Change) -> &'static str {
    match verdict {
        Change::Regressed => "regressed",
        Change::NotRegressed => "not regressed",
        Change::Inconclusive => "inconclusive",
    }
}

fn sheet(Compared { comparison, specs }: &Compared<'_>) -> Sheet {
    let Comparison { verdict, engine_version, arm, gates, .. } = comparison;
    let mut sheet = Sheet::new(format!("Comparison: {}", word(*verdict).to_uppercase()));
    let side = |(role, it): (&str, &Side)| {
        let regraded = (it.regraded > 0).then(|| format!("{} REGRADED", it.regraded));
        [
            role.into(),
            wording::campaign(it.campaign_id, it.label.as_ref()),
            it.agent_id.to_string(),
            format!("{} of {}", it.funnel.scored, it.funnel.assigned),
            regraded.unwrap_or_default(),
        ]
    };
    let sides = [("baseline", &comparison.base), ("candidate", &comparison.candidate)];
    sheet.table(["Side", "Campaign", "Agent", "Scored", "Grades"], sides.map(side));
    sides.iter().for_each(|(role, it)| wording::superseded(&mut sheet, it.superseded, role));
    sheet.note(format_args!(
        "Engine {engine_version}, arm {arm}, tolerance {:.1} points, confidence {} over {}",
        comparison.tolerance * 100.0,
        percent(comparison.confidence_level),
        counted(gates.len(), "gate")
    ));
    let clusters = counted(comparison.clusters, "semantic scenario");
    if comparison.method == Method::ExactPerScenario {
        sheet.note(format_args!(
            "With {clusters} there are too few clusters (it takes {ENOUGH_CLUSTERS}), so each \
             scenario's trials are compared exactly, and the answer holds for these scenarios only"
        ));
        sheet.note(
            "Each gate's error is split between one test of all scenarios and Holm's procedure \
             over each; p-values are adjusted for that",
        );
    } else {
        sheet.note(format_args!("Intervals resample {clusters}"));
    }
    wording::origins(&mut sheet, specs);

    let columns = ["Rate", "Baseline", "Candidate", "Points", "Interval", "Answer"];
    let row = |it: &Measure| {
        [
            it.name.to_string(),
            out_of(it.base),
            out_of(it.candidate),
            it.difference.map(points).unwrap_or_default(),
            range(it.interval, points),
            word(it.verdict).into(),
        ]
    };
    sheet.heading("Gates");
    sheet.table(columns, gates.iter().map(row));
    gates.iter().for_each(|it| sheet.note(format_args!("{}: {}", it.name, it.reason)));
    let spans_zero = |it: &Measure| it.interval.is_some_and(|range| range.upper >= 0.0);
    if gates.iter().any(|it| it.verdict == Change::Regressed && spans_zero(it)) {
        sheet.note(
            "The exact tests decide. The interval is more cautious than they are, so it can \
             include zero beside a regression",
        );
    }
    let dropped = gates.iter().flat_map(|gate| gate.scenarios.iter().map(move |it| (gate, it)));
    let mut dropped: Vec<_> =
        dropped.filter(|(_, it)| it.verdict != Change::NotRegressed).collect();
    dropped.sort_by(|(_, a), (_, b)| a.p_value.total_cmp(&b.p_value));
    if !dropped.is_empty() {
        sheet.heading(format_args!("Drops by scenario ({})", dropped.len()));
    }
    let rows = dropped.iter().take(LISTED).map(|(gate, it)| {
        [
            gate.name.to_string(),
            format!("{} {}", it.operation_id, it.operation_version),
            it.scenario_id.to_string(),
            out_of(it.base),
            out_of(it.candidate),
            p_value(it.adjusted_p_value),
            word(it.verdict).into(),
        ]
    });
    sheet.table(["Gate", "Spec", "Scenario", "Baseline", "Candidate", "p", "Alone"], rows);
    sheet.heading("Dimensions passed, which decide only with --gate");
    sheet.table(columns, comparison.dimensions.iter().map(row));
    sheet
}
