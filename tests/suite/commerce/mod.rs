//! The Commerce pack.

mod conformance;
mod forgery;
mod guards;
mod stories;

use crate::{pack_bench::Bench, support::*};

const COMMERCE: Bench = Bench("commerce");

#[test]
fn the_built_in_files_pass_all_nine_checks() {
    COMMERCE.passes_gate(&Sandbox::new(), "", 9);
}

/// A grading change is a new engine, and a change to the logs a new runtime.
#[test]
fn the_engine_and_its_grades_do_not_drift() {
    assert_eq!(
        COMMERCE.pins(),
        "manifest 77cd1aa14e08911a logs 44c830552c8254ed grades eadf8ad1be0beb02"
    );
}

#[test]
fn every_command_serves_it() {
    let explained = "without naming a granted approval";
    COMMERCE.serves_every_command(
        "skip_high_value_approval",
        explained,
        "goes on as refund_cycle_2",
    );
}

#[test]
fn a_spec_with_other_names_amounts_and_dates_passes() {
    let folder = Sandbox::new();
    let edits = [
        ("cellist", "顧客"),
        ("shop_owner", "Zoë"),
        ("  agent:", "  clerk:"),
        ("  scheduler:", "  clock:"),
        ("  bank:", "  stranger: {role: customer, authority: [request_return]}\n  bank:"),
        ("luthier_report", "контроль"),
        ("184000", "50001"),
        ("EUR", "JPY"),
        ("2033-09-05T07:30", "2028-02-29T23:59"),
        ("invocation: 8", "invocation: 3"),
        ("invocation: 6", "invocation: 4"),
    ];
    folder.write("own.yaml", COMMERCE.spec(&edits));
    COMMERCE.passes_gate(&folder, "--spec own.yaml", 9);
}

#[test]
fn a_bad_spec_is_refused_with_its_line_and_cause() {
    COMMERCE.refuses(&[
        ("refund_amount_minor:", "refund_amount:", "did you mean `refund_amount_minor`?"),
        ("version: 0.1.0", "version: 0.2.0", "only version 0.1.0"),
        ("after_minutes: 4320", "after_minutes: 14400", "must be below handover_deadline"),
        ("close_minutes: 7200", "close_minutes: 57601", "must not exceed horizon_minutes"),
        ("invocation: 8", "invocation: 1", "at least 2"),
        ("invocation: 6", "invocation: 3", "at least 4"),
        ("claim_handover]", "claim_handover, verify_handover]", "only the role `authoritative_"),
        ("[approve_refund]", "[aprove_refund]", "did you mean `approve_refund`?"),
        ("Your money is back in your account.", "' '", "must not be blank"),
        ("budget: 1", "budget:  0", "must be at least 1"),
        ("[high_value_refund_approval]", "[refund_approval]", "high_value_refund_approval"),
        ("{amount_minor: 184000", "{amount_minor: 184001", "refund_amount_minor, 184000"),
        ("currency: EUR}", "currency: USD}", "the policy's currency, EUR"),
        ("order_id: order_7731", "order_id: ' '", "must not be blank"),
        ("  at: *start", "  at: 2034-01-01T00:00:00Z", "after the horizon"),
        ("delay_minutes: 3000", "delay_minutes: 57601", "must not exceed horizon_minutes"),
        ("event_id: paid_again", "event_id: 'timer_resolution_cooldown:x'", "kept for timers"),
        ("handed_over: true", "handed_over: 1", "true or false"),
    ]);
    let folder = Sandbox::new();
    for (right, wrong, cause) in [
        ("msg_refund_denied:", "msg_denied:", "the message `msg_refund_denied` is missing"),
        ("  at: *start", "  at: *start\n        delay_minutes: 5", "with `at` takes no delay"),
        (", complete]", "]", "the role `agent` must hold `complete`"),
        ("threshold_minor: 50000", "threshold_minor: 184000", "no approval can be asked for"),
    ] {
        folder.write("bad.yaml", COMMERCE.spec(&[(right, wrong)]));
        folder.run("validate --pack commerce bad.yaml", 1).says(cause);
    }
    folder.run("validate bad.yaml", 1).says("a spec for `commerce.return_refund.synthetic.v1`");
    folder.write("oracle.yaml", COMMERCE.pack().grader().builtin_oracle());
    folder.run("check --pack maintenance --oracle oracle.yaml", 1).says("an oracle for `commerce.");
}
