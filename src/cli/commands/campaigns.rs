//! `campaigns`.

use serde::Serialize;

use crate::{
    cli::{
        Context,
        input::{audit::TrustArgs, stored::LedgerArg},
        output::{Answer, Failure, Page, Report, counted, named},
    },
    read::{
        audit::NOT_FINAL,
        progress::{self, Progress, Score},
    },
};

#[derive(clap::Args)]
pub(crate) struct Campaigns {
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Default, Serialize)]
struct Listing {
    ok: bool,
    /// Always `stored`: none is folded again.
    grades: &'static str,
    provisional: bool,
    campaigns: Vec<Progress>,
    runs: Vec<Progress>,
    unreadable: Vec<String>,
}

impl Campaigns {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let trust = self.trust.resolve()?;
        let archive = self.ledger.open_trusted(&trust)?;
        trust.require_for_score(&archive)?;
        let provisional = archive.is_proofs_only()?;
        let mut listing = Listing { grades: "stored", provisional, ..Listing::default() };
        for read in progress::all(context.registry, &archive, &trust.keys)? {
            match read {
                Ok(run) if run.run_id.is_some() => listing.runs.push(run),
                Ok(campaign) => listing.campaigns.push(campaign),
                Err(cause) => listing.unreadable.push(cause.to_string()),
            }
        }
        let is_sound = listing.campaigns.iter().chain(&listing.runs).all(|it| it.damaged == 0);
        listing.ok = is_sound && listing.unreadable.is_empty();
        context.output.print(&listing).map(|()| listing.ok.into())
    }
}

/// A line for each score, of which only the first names the plan.
fn lines(plan: &Progress) -> impl Iterator<Item = [String; 6]> {
    let Progress { id, kind, label, run_id, began_at, assigned, sealed, damaged, .. } = plan;
    let damaged = if *damaged > 0 { format!(", {damaged} DAMAGED") } else { String::new() };
    let mut own = Some([
        run_id.as_ref().map_or_else(|| format!("{id:.12}"), ToString::to_string),
        label.as_deref().or(run_id.as_ref().map(|_| kind.as_str())).unwrap_or_default().into(),
        began_at.map(|at| at.to_string()).unwrap_or_default(),
        format!("{sealed} of {assigned}{damaged}"),
    ]);
    plan.scores.iter().map(
        move |Score { agent_id, agent_kind, arm, passed, of, without_verdict }| {
            let [id, name, began, sealed] = own.take().unwrap_or_default();
            let arm = if arm.is_full() { "" } else { ", without time" };
            let mut passed = passed.map(|passed| format!("{passed} of {of}")).unwrap_or_default();
            if *without_verdict > 0 {
                passed += &format!(", {without_verdict} without a verdict");
            }
            [id, name, began, sealed, named(agent_id, *agent_kind) + arm, passed]
        },
    )
}

impl Report for Listing {
    fn describe(&self, page: &mut Page) {
        for (plans, [id, name, who]) in [
            (&self.campaigns, ["CAMPAIGN", "LABEL", "AGENT"]),
            (&self.runs, ["RUN", "TRACK", "SYSTEM"]),
        ] {
            if !plans.is_empty() {
                let heading = [id, name, "BEGAN", "SEALED", who, "PASSED"].map(String::from);
                page.table(std::iter::once(heading).chain(plans.iter().flat_map(lines)));
            }
        }
        if self.provisional {
            page.line(NOT_FINAL);
        }
        self.unreadable.iter().for_each(|cause| page.line(format_args!("! {cause}")));
        page.line(format_args!(
            "{} and {}, with the stored passes of all assigned trials; `report` folds those again",
            counted(self.campaigns.len(), "campaign"),
            counted(self.runs.len(), "run"),
        ));
    }
}
