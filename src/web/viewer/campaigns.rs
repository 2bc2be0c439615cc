//! Campaigns, their reports, and the comparison of two.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Reply, Viewer, digest, missing};
use crate::{
    Error,
    campaign::{self, Compared, Coverage, Reporter},
    evaluator::campaign::{Criteria, PackEngines},
    ledger::{Archive, Document},
    projections::{AgentId, Arm, campaign::Plan},
};

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    coverage: Coverage,
    scenarios: usize,
    trials: u32,
    arms: Vec<Arm>,
    /// The campaign's engines, in words.
    engines: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    #[serde(default)]
    tolerance: f64,
    base_agent: Option<AgentId>,
    candidate_agent: Option<AgentId>,
    arm: Option<Arm>,
}

/// Every campaign, newest first. One that cannot be read does not hide the others.
pub(super) fn list(archive: &Archive) -> Result<Reply, Reply> {
    let (mut campaigns, mut unreadable) = (Vec::new(), Vec::new());
    for plan in campaign::plans(archive)? {
        match plan {
            Ok(plan) => campaigns.push(Listed {
                coverage: Coverage::of(&plan, archive)?,
                scenarios: plan.cases().len(),
                trials: plan.design().trials,
                arms: plan.design().arms.iter().map(|it| it.arm).collect(),
                engines: PackEngines::planned(&plan).to_string(),
            }),
            Err(cause) => unreadable.push(cause.to_string()),
        }
    }
    campaigns.reverse();
    Ok(Reply::json(&json!({ "campaigns": campaigns, "unreadable": unreadable })))
}

impl Viewer {
    pub(super) fn campaign_report(&self, archive: &Archive, id: &str) -> Result<Reply, Reply> {
        Ok(Reply::json(&self.reporter(archive).report(plan(archive, id)?)?))
    }

    pub(super) fn campaign_comparison(
        &self,
        archive: &Archive,
        [base, candidate]: [&str; 2],
        terms: Terms,
    ) -> Result<Reply, Reply> {
        let mut criteria = Criteria::default();
        (criteria.tolerance, criteria.arm) = (terms.tolerance, terms.arm);
        (criteria.base_agent, criteria.candidate_agent) = (terms.base_agent, terms.candidate_agent);
        let reporter = self.reporter(archive);
        let (base, candidate) = (plan(archive, base)?, plan(archive, candidate)?);
        Ok(Reply::json(&Compared::new((&reporter, base), (&reporter, candidate), &criteria)?))
    }

    fn reporter<'a>(&'a self, archive: &'a Archive) -> Reporter<'a> {
        Reporter::new(&self.registry, archive).trust(self.trust.clone())
    }
}

fn plan(archive: &Archive, id: &str) -> Result<Plan, Reply> {
    let document = Plan::document_in(archive, &Document::stream_id(digest(id, "campaign")?))?;
    let document = document.ok_or_else(|| missing(format_args!("campaign {id} in this file")))?;
    Ok(Plan::read(&document).map_err(Error::from)?)
}
