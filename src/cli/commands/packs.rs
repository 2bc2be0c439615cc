//! `list-packs`.

use serde::Serialize;

use crate::{
    Error, Registration,
    cli::{
        Context,
        output::{Answer, Failure, Page, Report, commas},
    },
    evaluator::RateSources,
    projections::{AgentId, Text},
};

#[derive(Serialize)]
struct Listed<'a> {
    pack_id: &'static str,
    aliases: &'static [&'static str],
    display_name: &'static str,
    pack_version: &'static str,
    status: &'static str,
    operation_type: &'static str,
    operation_id: Text,
    privacy_status: Text,
    owner_id: &'static str,
    owner_display_name: &'static str,
    contribution_kind: &'static str,
    default_spec: Option<String>,
    builtin_specs: Vec<String>,
    agent_ids: Vec<AgentId>,
    scripted: bool,
    /// Under its default engine.
    rates: RateSources<'a>,
    capabilities: [&'static str; 4],
    sdk_api_version: u32,
    /// Every pack is synthetic, so no result is evidence about a real business.
    evidence_eligible: bool,
}

pub(crate) fn list(context: &Context<'_>) -> Result<Answer, Failure> {
    let packs: Vec<Listed<'_>> =
        context.registry.packs().iter().map(Listed::of).collect::<Result<_, _>>()?;
    context.output.print(&packs).map(|()| Answer::Yes)
}

impl<'a> Listed<'a> {
    fn of(registration: &'a Registration) -> Result<Self, Failure> {
        let (pack, identity) = (registration.pack(), registration.spec(None)?.identity());
        let info = pack.info();
        let grader = registration.grader();
        let builtin_specs: Vec<String> =
            pack.builtin_specs().iter().map(|spec| spec.name()).collect();
        let mut agent_ids: Vec<_> =
            pack.agents().iter().map(|agent| agent.identity().id.clone()).collect();
        agent_ids.sort();
        Ok(Self {
            pack_id: info.id,
            aliases: info.aliases,
            display_name: info.display_name,
            pack_version: info.version,
            status: info.status,
            operation_type: info.operation_type,
            operation_id: identity.operation_id,
            privacy_status: identity.privacy_status,
            owner_id: info.owner_id,
            owner_display_name: info.owner_display_name,
            contribution_kind: info.contribution_kind,
            default_spec: builtin_specs.first().cloned(),
            builtin_specs,
            agent_ids,
            scripted: info.scripted,
            rates: grader.rate_sources(grader.default_engine().map_err(Error::from)?),
            capabilities: ["validate", "run", "replay", "check"],
            sdk_api_version: 2,
            evidence_eligible: false,
        })
    }
}

impl Report for Vec<Listed<'_>> {
    fn describe(&self, page: &mut Page) {
        for pack in self {
            let Listed {
                pack_id,
                status,
                operation_type,
                operation_id,
                owner_id,
                evidence_eligible,
                ..
            } = pack;
            page.line(format_args!(
                "{pack_id}  {status}  {operation_type}  operation_id={operation_id}  owner={owner_id}  \
                 evidence_eligible={evidence_eligible}"
            ));
            page.line(format_args!("    {}", pack.display_name));
            page.line(format_args!("    aliases: {}", commas(pack.aliases)));
            page.line(format_args!("    specs:   {}", commas(&pack.builtin_specs)));
            page.line(format_args!("    agents:  {}", commas(&pack.agent_ids)));
            if pack.scripted {
                page.line(
                    "    scripted: its agents are fixed lists of steps, and no other can play it",
                );
            }
        }
    }
}
