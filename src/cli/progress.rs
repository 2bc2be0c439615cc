//! Progress on standard error, if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::ledger::Progress;

/// A bar for `activity`, which threads may share and which vanishes when it is dropped.
pub(super) fn bar(activity: &'static str) -> impl Fn(Progress) + Sync {
    let count = counter(activity);
    move |progress| count(progress.total)
}

/// As [`bar`]. Each call counts one stream of the total that it is given.
pub(super) fn counter(activity: &'static str) -> impl Fn(u64) + Sync {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} streams, {eta} left");
    let bar = ProgressBar::no_length()
        .with_style(style.expect("the template is well formed"))
        .with_message(activity)
        .with_finish(ProgressFinish::AndClear);
    move |total| {
        if bar.length().is_none() {
            bar.set_length(total);
        }
        bar.inc(1);
    }
}
