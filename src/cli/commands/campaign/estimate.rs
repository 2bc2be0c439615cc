//! `campaign --estimate`.

use serde::Serialize;

use crate::{
    agents::Estimate,
    campaign::{Campaign, Shard},
    cli::{
        Context,
        output::{Answer, Failure, Page, Report, counted},
    },
    projections::NanoUsd,
};

#[derive(Serialize)]
struct Estimated {
    ok: bool,
    assigned: u64,
    #[serde(flatten)]
    estimate: Estimate,
}

pub(super) fn print(
    context: &Context<'_>,
    campaign: &Campaign,
    shard: Shard,
) -> Result<Answer, Failure> {
    let estimate = campaign.estimate(shard)?;
    let assigned = campaign.trials(shard).count() as u64;
    context.output.print(&Estimated { ok: true, assigned, estimate })?;
    Ok(Answer::Yes)
}

impl Report for Estimated {
    fn describe(&self, page: &mut Page) {
        let Estimate { calls, usage, uncached_cost_nano_usd, .. } = self.estimate;
        let trials = counted(self.assigned as usize, "trial");
        page.line(format_args!(
            "{trials} on the reference's path: {}",
            counted(calls as usize, "call")
        ));
        if usage.input_tokens.is_none() {
            return;
        }
        page.line(format_args!("about {usage}"));
        let cents = |cost: NanoUsd| format!("${:.2}", (cost.dollars() * 100.0).ceil() / 100.0);
        page.line(match usage.cost_nano_usd.zip(uncached_cost_nano_usd) {
            Some((cached, not)) => {
                format!("about {}, or {} if nothing is cached", cents(cached), cents(not))
            }
            None => "--input-price and --output-price give the cost".into(),
        });
        page.line("reasoning, mistakes and retries come on top");
    }
}
