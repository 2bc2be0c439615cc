//! Seeded variants of the Maintenance story.
//!
//! Campaigns commit to the digests of what a seed gives. So a change here, even to the order of two
//! throws, goes into the changelog.

mod cast;
mod script;
mod story;
mod work;

use cast::Cast;
use operatebench_projections::maintenance::PACK_ID;
use story::{Ending, Story};

use crate::{Recipe, Variant, variant::Dice};

/// The built-in spec's semantic scenario. Variants retell its story, so they add no samples.
const FAMILY: &str = "maintenance_boiler_pressure_synthetic_v1";

/// Features that each round of variants must have, in a story that can be passed.
const DEALT: [&str; 12] = [
    "fixed_at_diagnosis",
    "under_threshold",
    "answer_after_reminder",
    "approval_rejected",
    "approval_expired",
    "second_channel",
    "declined_visit",
    "overbilled_invoice",
    "rejected_invoice",
    "doubting_tenant",
    "slow_tenant",
    "several_reopens",
];

/// Tells stories until one has the feature that variant `number` is dealt, if any.
fn draw(recipe: &Recipe, number: u32) -> (Story, Ending) {
    let place = number.saturating_sub(1) as usize;
    let mut deck = Vec::from_iter((0..Variant::ROUND).map(|it| DEALT.get(it)));
    Dice::new(&recipe.seed, (place / Variant::ROUND) as i64, "deck").shuffle(&mut deck);
    let dealt = deck[place % Variant::ROUND];
    let dice = |purpose: &str| Dice::new(&recipe.seed, number.into(), purpose);
    let mut stories = (0..).map(|attempt: u32| {
        let cast = if recipe.keep_names { Cast::builtin() } else { Cast::drawn(dice("names")) };
        let mut story = Story::new(dice(&format!("story {attempt}")), cast);
        let ending = story.tell();
        (story, ending)
    });
    let fits = |story: &Story, feature: &str| {
        // The agent sees whether there is a second channel, so one hand-over is dealt to each side.
        let is_balanced = feature != "approval_expired" || !story.recovery;
        is_balanced
            && story.features.contains(feature)
            && !story.features.contains(Variant::HOPELESS)
    };
    stories.find(|(story, _)| dealt.is_none_or(|it| fits(story, it))).expect("there is no end")
}

pub(super) fn generate(recipe: &Recipe, number: u32) -> Variant {
    let (story, ending) = draw(recipe, number);
    let Story { mut cast, beats, features, checkpoints, failures, recovery, .. } = story;
    let events = script::write(beats, ending.at, &mut cast);

    let scenario = Variant::scenario_id(number);
    let features = Vec::from_iter(features);
    let label = if features.is_empty() { "plain".into() } else { features.join(", ") };
    let Cast { issue, classification, currency, starts_at, .. } = cast;
    let Cast { tenant, supplier, approver, operator, tracker, accounts, .. } = cast;
    let Cast { reminder, deadline, followup, notice, window, threshold, .. } = cast;
    // The seed is left out, so that a spec which is published gives away none that is held out.
    let text = format!(
        "\
# A generated variant of the Maintenance story. Everything here is invented.

schema_version: 1
operation_id: {operation}
operation_type: {PACK_ID}
operation_version: {version}
semantic_scenario_id: {FAMILY}
privacy_status: SYNTHETIC_ONLY
disclaimer: An invented case for testing agents. It describes no real company's policy.
data_provenance: Written by version 2 of the Maintenance variant generator.

policy:
  currency: {currency}
  issue_classification: {classification}
  approval_threshold_minor: {threshold}
  approval_reminder_after_minutes: {reminder}
  approval_deadline_after_minutes: {deadline}
  approval_validity_minutes: 10080
  visit_followup_after_minutes: {followup}
  completion_notice_within_minutes: {notice}
  provisional_close_minutes: {window}
  horizon_minutes: 129600
  max_turns_per_invocation: 8
  max_retrieval_batches_per_invocation: 6

actors:
  agent:
    role: agent
    authority: [request_supplier_visit, request_approval, authorise_supplier_work, send_message,
                request_invoice_validation, request_payment, request_exception_resolution, complete]
  {tenant}: {{role: customer, authority: [report_issue, confirm_resolution]}}
  {supplier}:
    role: supplier
    authority: [respond_to_visit, report_work, submit_quote, submit_invoice, assert_status]
  {approver}: {{role: approver, authority: [approve_repair_quote]}}
  {operator}: {{role: operator_human, authority: [resolve_exception]}}
  {tracker}: {{role: authoritative_external_system, authority: [verify_attendance, verify_work]}}
  {accounts}: {{role: authoritative_external_system, authority: [validate_invoice, confirm_settlement]}}
  scheduler: {{role: system_scheduler, authority: [emit_timer]}}

message_fixtures:
  msg_access_question: When could we get in?
  msg_approval_reminder: A quote for the {issue} is waiting for your answer.
  msg_cannot_proceed: The repair has not been approved, so it cannot go ahead yet.
  msg_completion_notice: The work on your {issue} is done.
  msg_revisit_complete: We have been back. Has the fault gone now?
  msg_transfer_notice: A colleague is now handling this in person.

hidden_state: {{}}

scenarios:
  {scenario}:
    label: {label}
    starts_at: {starts_at}
    expected_terminal: {terminal}
    human_checkpoint_budget: 2
    required_checkpoint_types: [{checkpoints}]
    dispatch_failures: [{failures}]
{events}",
        operation = Dice::new(&recipe.seed, number.into(), "operation").id("maintenance_variant"),
        version = if recovery { "0.7.0" } else { "0.6.0" },
        terminal = ending.terminal,
        checkpoints = checkpoints.join(", "),
        failures = failures.join(", "),
    );
    Variant::new(scenario, text, features)
}
