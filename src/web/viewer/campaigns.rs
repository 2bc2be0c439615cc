//! Campaigns, their reports, and the comparison of two.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Reply, Viewer, digest, missing, unanswerable};
use crate::{
    Error,
    campaign::{self, Coverage, Reporter},
    evaluator::campaign::{Comparison, Criteria},
    ledger::{Archive, Document},
    projections::{AgentId, Arm, Version, campaign::Plan},
};

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    coverage: Coverage,
    scenarios: usize,
    trials: u32,
    arms: Vec<Arm>,
    engine_version: Version,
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
                engine_version: plan.design().engine_version.clone(),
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
        let results = |id| Ok::<_, Reply>(self.reporter(archive).results(plan(archive, id)?)?.0);
        let mut criteria = Criteria::default();
        (criteria.tolerance, criteria.arm) = (terms.tolerance, terms.arm);
        (criteria.base_agent, criteria.candidate_agent) = (terms.base_agent, terms.candidate_agent);
        let comparison = Comparison::new(&results(base)?, &results(candidate)?, &criteria);
        Ok(Reply::json(&comparison.map_err(unanswerable)?))
    }

    fn reporter<'a>(&'a self, archive: &'a Archive) -> Reporter<'a> {
        Reporter::new(&self.registry, archive).trust(self.trusted.clone())
    }
}

fn plan(archive: &Archive, id: &str) -> Result<Plan, Reply> {
    let document = Plan::document_in(archive, &Document::stream_id(digest(id, "campaign")?))?;
    let document = document.ok_or_else(|| missing(format_args!("campaign {id} in this file")))?;
    Ok(Plan::read(&document).map_err(Error::from)?)
}
