//! Progress on standard error, if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::ledger::Progress;

/// A bar for `activity`, which threads may share and which vanishes when it is dropped.
pub(crate) fn bar(activity: &'static str) -> impl Fn(Progress) + Sync {
    let count = counter(activity);
    move |progress| count(progress.total)
}

/// As [`bar`]. Each call counts one stream of the total that it is given.
pub(crate) fn counter(activity: &'static str) -> impl Fn(u64) + Sync {
    let bar = new(activity, "streams");
    move |total| {
        if bar.length().is_none() {
            bar.set_length(total);
        }
        bar.inc(1);
    }
}

/// As [`bar`]. Each call says how many `things` are done, and of how many.
pub(crate) fn position(activity: &'static str, things: &str) -> impl Fn(u64, u64) + use<> {
    let bar = new(activity, things);
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

fn new(activity: &'static str, things: &str) -> ProgressBar {
    let template = format!("{{msg}} {{wide_bar}} {{pos}}/{{len}} {things}, {{eta}} left");
    ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(&template).expect("the template is well formed"))
        .with_message(activity)
        .with_finish(ProgressFinish::AndClear)
}
