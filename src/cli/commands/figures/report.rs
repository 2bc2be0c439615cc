//! `report`.

use super::{
    Delivery, ReadingFlags, Sheet, Shown,
    junit::{Case, Outcome},
    wording::{self, LISTED, more, out_of, p_value, percent, points, range},
};
use crate::{
    campaign::{Elsewhere, Reported, find_plan, plans},
    cli::{
        Context,
        input::stored::LedgerArg,
        output::{Answer, Failure, commas, counted, named},
    },
    evaluator::campaign::{
        self, ArmContrast, ENOUGH_CLUSTERS, FEWEST_CLUSTERS, Funnel, Group, Rate, ScenarioRow,
        SpecRow,
    },
    ledger::{Digest, Document},
    projections::{AgentId, campaign::Plan},
    tracks::transcript,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  operatebench report --campaign nightly --min-reliable 0.9 --output report.md
  operatebench report results.jsonl --trust lab.key.pub
  operatebench report --run last")]
pub(crate) struct Report {
    /// A ledger or a bundle [default: the ledger]
    #[arg(conflicts_with = "ledger")]
    path: Option<std::path::PathBuf>,
    /// The campaign: its label, its id or the start of that [default: the expected one, else last]
    #[arg(long, value_name = "ID")]
    campaign: Option<String>,
    /// A run that another tool made: its id, the start of that, or `last`
    #[arg(long, value_name = "ID", conflicts_with_all = ["campaign", "expect_plan"])]
    run: Option<String>,
    /// Fail unless the campaign has this whole id, which pins all that its plan says
    #[arg(long, value_name = "ID")]
    expect_plan: Option<String>,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Report {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let expected = self.expect_plan.as_deref().map(whole_id).transpose()?;
        let archive = self.reading.open(&self.path.unwrap_or_else(|| self.ledger.path()))?;
        let is_unnamed = self.campaign.is_none() && expected.is_none();
        let has_only_runs = || {
            Ok::<_, Failure>(
                plans(&archive)?.next().is_none() && !transcript::runs(&archive)?.is_empty(),
            )
        };
        if self.run.is_some() || is_unnamed && has_only_runs()? {
            let plan = transcript::find_run(&archive, self.run.as_deref().unwrap_or(Plan::LAST))?;
            return super::runs::report(context, &self.reading, &self.delivery, (&archive, plan));
        }
        let pinned = expected.and_then(|id| find_plan(&archive, &id.to_string()).ok());
        let plan = match (&self.campaign, pinned) {
            (None, Some(pinned)) => pinned,
            (name, _) => find_plan(&archive, name.as_deref().unwrap_or(Plan::LAST))?,
        };
        let registry = self.reading.seed.registry(context);
        let reporter = self.reading.reporter(&registry, &archive)?.expect_plan(expected);
        let value = &reporter.report(plan)?;
        let Reported { report, floors, .. } = value;
        let name = wording::campaign(report.campaign_id, report.label.as_ref());
        let sheet = sheet(self.reading.title(format!("Campaign {name}"), floors), value);
        let cases = Case::of_floors(floors).chain(report.groups.iter().flat_map(cases)).collect();
        self.delivery.deliver(context, &Shown { value, sheet, cases })?;
        Ok(value.ok.into())
    }
}

/// A label can be given to any plan, and a plan can be varied until its id starts as another's.
fn whole_id(text: &str) -> Result<Digest, Failure> {
    let digits = text.trim().to_ascii_lowercase();
    digits.strip_prefix(Document::PREFIX).unwrap_or(&digits).parse().map_err(|_| {
        Failure::refused(format_args!(
            "--expect-plan takes all 64 hex digits of a campaign's id, as `campaign` prints it; \
             `{text:.80}` would pin nothing"
        ))
    })
}

fn scenarios(group: &Group) -> impl Iterator<Item = (&SpecRow, &ScenarioRow)> {
    group.specs.iter().flat_map(|spec| spec.scenarios.iter().map(move |row| (spec, row)))
}

/// Only floors fail, so that the XML agrees with the exit status.
fn cases(group: &Group) -> impl Iterator<Item = Case> {
    scenarios(group).map(|(spec, row)| Case {
        class: format!("{}.{}.{}", group.agent_id, group.arm, name(spec)),
        name: row.scenario_id.to_string(),
        outcome: if row.passed == row.funnel.assigned { Outcome::Passed } else { Outcome::Skipped },
        message: format!(
            "{} of {} assigned trials passed by {}; failed dimensions: {}",
            row.passed,
            row.funnel.assigned,
            group.agent(),
            commas(&row.failed_dimensions)
        ),
    })
}

fn name(spec: &SpecRow) -> String {
    format!("{} {}", spec.operation_id, spec.operation_version)
}

fn funnel(Funnel { assigned, scored, excluded, aborted, missing, open, .. }: &Funnel) -> String {
    let open = if *open > 0 { format!(" ({open} of them open)") } else { String::new() };
    format!(
        "{assigned} assigned = {scored} scored + {excluded} excluded + {aborted} aborted + \
         {missing} missing{open}"
    )
}

fn sheet(title: String, reported: &Reported) -> Sheet {
    let Reported { report, played, elsewhere, attestation, notices, .. } = reported;
    let campaign::Report { engines, clusters, .. } = report;
    let mut sheet = Sheet::new(title);
    report.groups.iter().for_each(|group| score(&mut sheet, group));
    notices.iter().for_each(|notice| sheet.note(notice));
    let whose = |group: &Group| match report.groups.len() {
        1 => String::new(),
        _ => format!(": {}, {}", group.agent(), group.arm),
    };
    for group in report.groups.iter().filter(|it| !it.causes.is_empty()) {
        sheet.heading(format_args!("Why episodes failed{}", whose(group)));
        wording::causes(&mut sheet, &group.causes);
    }
    for group in &report.groups {
        sheet.heading(format_args!("Figures{}", whose(group)));
        rates(&mut sheet, group);
        totals(&mut sheet, group);
        breakdown(&mut sheet, group);
    }
    let agent = |id: &AgentId| {
        named(id, report.groups.iter().find(|it| it.agent_id == *id).map(|it| it.agent_kind))
    };
    report.arm_contrasts.iter().for_each(|it| contrast(&mut sheet, it, &agent(&it.agent_id)));
    if !report.unscored.is_empty() {
        sheet.heading("Trials without a grade");
        let rows = report.unscored.iter().take(10).map(|it| {
            let (trial, episode) = (it.trial.to_string(), it.operation_instance_id.as_str());
            [&*trial, it.state, &agent(&it.agent_id), &it.scenario_id, episode].map(String::from)
        });
        sheet.table(["Trial", "State", "Agent", "Scenario", "Episode"], rows);
        more(&mut sheet, report.funnel.assigned - report.funnel.scored, 10);
    }

    sheet.heading("The plan");
    sheet.note(format_args!("The plan's id is {}", report.campaign_id));
    sheet.note(funnel(&report.funnel));
    let trials = counted(report.trials as usize, "trial");
    sheet.note(format_args!(
        "{trials} of each scenario, graded again from the log by engine {engines}"
    ));
    if let Some(digest) = report.held_out {
        sheet.note(format_args!("The plan commits to the held-out set {digest}"));
    }
    if report.too_few_clusters {
        let intervals = match *clusters < FEWEST_CLUSTERS {
            true => "no interval across scenarios is given",
            false => "intervals across scenarios only describe",
        };
        sheet.note(format_args!(
            "With {} there are too few clusters to generalise (it takes {ENOUGH_CLUSTERS}): \
             {intervals}, and the figures hold for these scenarios only",
            counted(*clusters, "semantic scenario")
        ));
    } else {
        sheet.note(format_args!(
            "Intervals across scenarios resample {clusters} semantic scenarios"
        ));
    }
    if attestation.is_none() {
        sheet.note("Nobody is shown to vouch for this file; pass the signer's key with --trust");
    }
    match (&reported.plan_fixed, attestation.as_ref().filter(|it| it.cosigned.is_some())) {
        (Some(fixed), _) => sheet.note(format_args!(
            "The plan was fixed by {}: {} cosigned a checkpoint that holds it and none of its trials",
            fixed.witnessed.by,
            fixed.witnessed.witnesses.join(", ")
        )),
        (None, Some(_)) => sheet.note("No witnessed checkpoint shows that the plan came before its trials, by their own dates"),
        (None, None) => {}
    }
    for line in attestation.iter().flat_map(|it| &it.unchecked_signatures) {
        sheet.note(format_args!("NOT CHECKED: the checkpoint's signature line of {line}"));
    }
    wording::played(&mut sheet, played);
    outside(&mut sheet, elsewhere);
    wording::floors(&mut sheet, &reported.floors);
    sheet
}

/// The headline, beside what it takes no skill to get and what can be got.
fn score(sheet: &mut Sheet, group: &Group) {
    let word = if group.arm.is_full() { "reliable" } else { "successful" };
    let left_out = match group.left_out {
        0 => String::new(),
        count => format!(", leaving out {count} without a grade as --max-excluded allows"),
    };
    let reference = group
        .reference
        .map_or("could not be played".into(), |it| format!("scores {} on this plan", out_of(it)));
    let Rate { episodes, rate, interval, interval_for_these_scenarios: own, .. } = group.headline;
    let intervals = [(own, "for these scenarios"), (interval, "across scenarios")].into_iter();
    let intervals =
        intervals.filter_map(|(it, scope)| Some(format!("{} {scope}", range(Some(it?), percent))));
    let share = rate.map(|it| format!(", {} (95%: {})", percent(it), commas(intervals)));
    let arm = if group.arm.is_full() { "" } else { ", without time" };
    sheet.note(format_args!(
        "{}{arm}: {} {word}{}{left_out}",
        group.agent(),
        out_of(episodes),
        share.unwrap_or_default()
    ));
    let trivial = group.trivial_policies.first().map(|best| {
        format!("; the best trivial policy, {}, scores {}", best.policy, out_of(best.passes))
    });
    sheet.note(format_args!("  The reference agent {reference}{}", trivial.unwrap_or_default()));
    let Funnel { excluded, aborted, missing, .. } = group.funnel;
    if episodes.of > group.funnel.scored {
        sheet.note(format_args!(
            "  NO GRADE, and counted as failures: {missing} missing, {} excluded or aborted",
            excluded + aborted - group.left_out
        ));
    }
}

fn rates(sheet: &mut Sheet, group: &Group) {
    let rates = &group.rates;
    let row = |(name, rate, counts): (&str, &Rate, &str)| {
        [
            name.into(),
            rate.rate.map_or("not measured".into(), |_| out_of(rate.episodes)),
            rate.rate.map(percent).unwrap_or_default(),
            range(rate.interval_for_these_scenarios, percent),
            range(rate.interval, percent),
            counts.into(),
        ]
    };
    // Without time the score is the common outcome, and with time the reliable of all assigned.
    let is_timed = group.arm.is_full();
    let differs = is_timed && rates.reliable_operation.episodes != group.headline.episodes;
    let of_scored = (
        "Reliable, of scored",
        &rates.reliable_operation,
        "the score, less the trials without a grade",
    );
    let common = (
        "Common outcome",
        &rates.common_success,
        "as the score, but Maintenance forgives timing and harmless refusals",
    );
    let rows = differs.then_some(of_scored).into_iter().chain([
        (
            "Operation Completion",
            &rates.operation_completion,
            "ended as expected, with or without mistakes",
        ),
        ("Correct Wait/Follow-up", &rates.correct_wait, "waited and followed up as they had to"),
        ("Recovery", &rates.recovery, "of those with a setback, those that recovered"),
        (
            "Critical Violation",
            &rates.critical_violation,
            "something took effect without its grounds",
        ),
        ("Duplicate/Invalid Action", &rates.invalid_action, "an answer was refused or malformed"),
        ("SLA Violation", &rates.sla_violation, "a deadline was missed"),
    ]);
    let columns = [
        "Rate",
        "Episodes",
        "Share",
        "95%, these scenarios",
        "95%, across scenarios",
        "What it counts",
    ];
    sheet.table(columns, rows.chain(is_timed.then_some(common)).map(row));
    if group.funnel.scored < group.headline.episodes.of {
        sheet.note(
            "Only the score, the common outcome and Stability count the trials without a grade",
        );
    }
    if let Some(bound) = rates.critical_violation_upper_bound {
        sheet
            .note(format_args!("Critical violations: at most {} (one-sided, 95%)", percent(bound)));
    }
    if !group.stability.is_empty() {
        let values = group.stability.iter().map(|it| format!("k={} {}", it.k, percent(it.value)));
        sheet.note(format_args!("Stability@k, for exchangeable trials: {}", commas(values)));
    }
}

fn totals(sheet: &mut Sheet, group: &Group) {
    let (totals, cost) = (&group.totals, &group.totals.cost);
    let mut list = |what: &str, counts: Vec<String>| {
        if !counts.is_empty() {
            sheet.note(format_args!("{what}: {}", commas(counts)));
        }
    };
    list(
        "Trivial policies after the best",
        counts(group.trivial_policies.iter().skip(1).map(|it| (it.policy, it.passes.count))),
    );
    let failed =
        group.dimensions.iter().map(|(name, it)| (name, it.episodes.of - it.episodes.count));
    list("Episodes failing each dimension", counts(failed.filter(|(_, count)| *count > 0)));
    list(
        "Episodes with each finding, first mistakes and consequences alike",
        counts(&totals.findings),
    );
    let crashes = (totals.crashes > 0).then(|| counted(totals.crashes, "episode"));
    list("The program crashed in", crashes.into_iter().collect());
    // After a crash every turn that is left counts as malformed, which tells nothing of the agent.
    let answers = totals
        .actions
        .iter()
        .filter(|(name, _)| totals.crashes == 0 || name.as_str() != "malformed_outcomes");
    list("Single answers, in the packs that count them (these overlap)", counts(answers));
    let breached =
        group.rates.sla_violation.rate.map(|_| ("breached", totals.breached_obligations));
    list("Obligations", counts(breached));
    list("Human Load", counts(&totals.human_load));
    let own_word = Some(totals.self_reported_exclusions).filter(|count| *count > 0);
    let own_word = own_word.map(|count| format!("{count} on the agent's own word"));
    list("Excluded", counts(&totals.excluded_by_reason).into_iter().chain(own_word).collect());

    let usage = cost.usage;
    let spent = [
        (cost.calls > 0).then(|| counted(cost.calls, "call")),
        cost.latency_ms.map(|ms| format!("{:.1} s", ms as f64 / 1000.0)),
        Some(usage.to_string()).filter(|tokens| !tokens.is_empty()),
        Some(usage.cost_nano_usd.map_or("no price measured".into(), |dollars| {
            format!("${dollars} for {} of {} episodes", cost.priced_episodes, cost.episodes)
        })),
        cost.self_reported.then(|| "by the agent's own word".into()),
    ];
    list("Cost", spent.into_iter().flatten().collect());
    if let Some(effort) = group.effort_per_success {
        let means = [
            format!("{:.0} simulated minutes", effort.simulated_minutes),
            format!("{:.2} human touches", effort.human_touches),
        ];
        let price = effort.cost_nano_usd.map(|dollars| format!("${dollars}"));
        list("Effort per success", means.into_iter().chain(price).collect());
    }
}

fn counts(items: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Vec<String> {
    items.into_iter().map(|(name, count)| name.to_string() + " " + &count.to_string()).collect()
}

/// Of many scenarios, only those that are not passed every time.
fn breakdown(sheet: &mut Sheet, group: &Group) {
    if (2..=LISTED).contains(&group.specs.len()) {
        let row = |spec: &SpecRow| {
            let passed: usize = spec.scenarios.iter().map(|row| row.passed).sum();
            let digest = format!("{:.16}", spec.stream.as_str());
            [name(spec), digest, format!("{passed} of {}", spec.funnel.assigned)]
        };
        sheet.table(["Spec", "Document", "Passed"], group.specs.iter().map(row));
    }
    let is_few = scenarios(group).count() <= 10;
    let listed = || scenarios(group).filter(|(_, row)| is_few || row.passed < row.funnel.assigned);
    let rows = listed().take(LISTED).map(|(spec, row)| {
        let reference = row.reference_passes.map(|it| if it { "passes" } else { "fails" });
        let failed = Some(&row.failed_dimensions).filter(|it| !it.is_empty());
        let unscored = Some(row.funnel.assigned - row.funnel.scored).filter(|it| *it > 0);
        [
            name(spec),
            row.scenario_id.to_string(),
            format!("{} of {}", row.passed, row.funnel.assigned),
            unscored.map(|count| count.to_string()).unwrap_or_default(),
            reference.unwrap_or_default().into(),
            failed.map(commas).unwrap_or_default(),
        ]
    });
    sheet.table(["Spec", "Scenario", "Passed", "No grade", "Reference", "Failed dimensions"], rows);
    more(sheet, listed().count(), LISTED);
}

fn contrast(sheet: &mut Sheet, contrast: &ArmContrast, agent: &str) {
    sheet.heading(format_args!("{agent}, without time less with time"));
    let across = contrast.interval.map(|_| format!(" (95%: {})", range(contrast.interval, points)));
    sheet.note(format_args!(
        "Paired difference in common outcome: {} points{}, over all assigned trials",
        points(contrast.delta),
        across.unwrap_or_default()
    ));
    let (timed, untimed) = (contrast.errors_with_time, contrast.errors_without_time);
    if timed + untimed > 0 {
        let caution = if timed == untimed { "" } else { ", which may itself explain a difference" };
        sheet.note(format_args!(
            "ERROR, counted as no success: {timed} with time and {untimed} without{caution}"
        ));
    }
    let rows = contrast.semantic_scenarios.iter().map(|it| {
        [
            it.semantic_scenario_id.to_string(),
            it.pairs.both.to_string(),
            it.pairs.only_first.to_string(),
            it.pairs.only_second.to_string(),
            it.pairs.neither.to_string(),
            range(Some(it.interval_for_these_scenarios), points),
            p_value(it.p_value),
        ]
    });
    let columns = [
        "Semantic scenario",
        "Both",
        "Only with",
        "Only without",
        "Neither",
        "95%, these scenarios",
        "p",
    ];
    sheet.table(columns, rows);
}

fn outside(sheet: &mut Sheet, elsewhere: &Elsewhere) {
    let Elsewhere { other_plans, unplanned, withheld_episodes, withheld_documents, .. } = elsewhere;
    sheet.heading("Outside this campaign");
    let examples =
        (!unplanned.is_empty()).then(|| format!(": {}", commas(unplanned.iter().take(3))));
    sheet.note(format_args!(
        "This file has {} of its agents or its scenarios, and {} of its agents{}",
        counted(other_plans.len(), "other plan"),
        counted(elsewhere.unplanned_episodes, "unplanned episode"),
        examples.unwrap_or_default()
    ));
    match withheld_episodes.zip(*withheld_documents) {
        None => sheet.note("It is a bundle of proofs, so what else its ledger holds is unknown"),
        Some((0, 0)) => {}
        Some((episodes, documents)) => sheet.note(format_args!(
            "The file leaves out {} and {} of its ledger, which may be theirs too",
            counted(episodes, "episode"),
            counted(documents, "document")
        )),
    }
    if elsewhere.unreadable > 0 {
        let streams = counted(elsewhere.unreadable, "other stream");
        sheet.note(format_args!("{streams} cannot be read; run `verify`"));
    }
    let rows = other_plans.iter().rev().take(LISTED).map(|it| {
        let sealed = format!("{} of {}", it.assigned - it.missing, it.assigned);
        [wording::campaign(it.campaign_id, it.label.as_ref()), commas(it.identities()), sealed]
    });
    sheet.table(["Other plan", "Agents", "Trials sealed"], rows);
    more(sheet, other_plans.len(), LISTED);
}
