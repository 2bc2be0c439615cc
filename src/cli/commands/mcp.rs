//! `mcp`.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, CancelledNotificationParam,
        ContentBlock, Implementation, ListToolsResult, PaginatedRequestParams, RequestId,
        ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError},
};
use serde_json::{Value, json};

use crate::{
    Assignment, Error,
    agents::{
        GUIDE,
        session::{Session, SessionError},
    },
    cli::{
        Context, DEFAULT_PACK,
        input::{
            agent,
            stored::{self, LedgerArg},
        },
        output::{Answer, Failure, warn},
    },
    ledger::{Ledger, Stream},
    projections::{AgentIdentity, AgentKind, Spend},
    schema,
};

const FRAME: &str = "Call start_episode for the first observation. Give each outcome to answer, \
    with the observation's turn. It returns the next; go on until it says that the episode has ended.";

#[derive(clap::Args)]
pub(crate) struct Mcp {
    /// The pack's id or alias (see list-packs), or the path of a folder pack
    #[arg(long, default_value = DEFAULT_PACK)]
    pack: String,
    /// A scenario to play once; repeat the flag for more episodes [default: each of the spec's]
    #[arg(long)]
    scenario: Vec<String>,
    /// A spec file, or builtin:<version> [default: the pack's built-in spec]
    #[arg(long)]
    spec: Option<PathBuf>,
    /// The engine that grades them [default: the pack's own, as `engines` lists it]
    #[arg(long, value_name = "VERSION")]
    engine: Option<String>,
    /// The name that episodes record
    #[arg(long, value_name = "NAME", default_value = "mcp", value_parser = agent::name)]
    agent_name: String,
    /// Serve only this open episode: its id, the start of it, or `last`
    #[arg(long, value_name = "ID", conflicts_with_all = ["pack", "scenario", "spec", "engine"])]
    resume: Option<String>,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Mcp {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let episodes = self.episodes(context)?;
        // A client would not show why a ledger is refused later.
        drop(Ledger::open(self.ledger.path())?);
        let server = Server {
            session: Arc::new(Session::new(self.ledger.path(), episodes).into()),
            last_answer: Arc::default(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        let runtime = runtime.map_err(Failure::refused)?;
        let served = runtime.block_on(server.clone().run());
        // A read of standard input cannot be cancelled, so it is not waited for.
        runtime.shutdown_background();
        if let Some(id) = server.session().open_episode() {
            warn(format_args!(
                "the client left an episode open; continue it with `mcp --resume {id}`"
            ));
        }
        served.map(|()| Answer::Yes)
    }

    fn episodes(
        &self,
        context: &Context<'_>,
    ) -> Result<Vec<(Assignment, Option<Stream>)>, Failure> {
        let mut agent = AgentIdentity::new(self.agent_name.as_str(), AgentKind::Mcp);
        if let Some(id) = &self.resume {
            let (assignment, log) = stored::reopen(context.registry, &self.ledger.open()?, id)?;
            // An open episode of release 0.1.0 records its client as a program that made no call.
            if assignment.opening().agent.kind == AgentKind::External && Spend::of(&log).is_none() {
                agent.kind = AgentKind::External;
            }
            assignment.expect_agent(&agent)?;
            assignment.resume(log.clone())?;
            return Ok(vec![(assignment, Some(log))]);
        }
        context.registry.check_name(&agent)?;
        let pack = &context.registry.open(&self.pack)?;
        let operation = pack.spec(self.spec.as_deref())?;
        let all: Vec<_> =
            operation.identity().scenario_ids.iter().map(ToString::to_string).collect();
        let scenarios = if self.scenario.is_empty() { &all } else { &self.scenario };
        let assign = |scenario: &String| -> Result<_, Error> {
            let assignment = Assignment::new(pack, operation.clone(), scenario, &agent)?;
            // A pack that no outside agent can play says so here.
            assignment.start()?;
            match &self.engine {
                Some(version) => Ok((assignment.engine(version)?, None)),
                None => Ok((assignment, None)),
            }
        };
        Ok(scenarios.iter().map(assign).collect::<Result<_, _>>()?)
    }
}

#[derive(Clone)]
struct Server {
    session: Arc<Mutex<Session>>,
    last_answer: Arc<Mutex<Option<LastAnswer>>>,
}

/// The call of `answer` whose result holds the open observation, unless that was shown again since.
struct LastAnswer {
    request: RequestId,
    /// The client then never reads that result.
    is_cancelled: bool,
}

impl Server {
    async fn run(self) -> Result<(), Failure> {
        match self.serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Failure::refused),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Failure::refused(format_args!("no MCP session began: {cause}"))),
        }
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_answer(&self) -> MutexGuard<'_, Option<LastAnswer>> {
        self.last_answer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("operatebench", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{GUIDE}\n{FRAME}"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let outcome = json!({"type": "object", "anyOf": schema::KINDS.map(schema::tagged)});
        let observing = ToolAnnotations::new().read_only(true);
        Ok(ListToolsResult::with_all_items(vec![
            tool(
                "start_episode",
                "Begin the next episode. Returns its rules and first observation.",
                None,
            ),
            tool("observe", "Show the open observation again.", None).with_annotations(observing),
            tool(
                "answer",
                "Answer the open observation, for good. Returns the next one.",
                Some(outcome),
            ),
        ]))
    }

    async fn on_cancelled(
        &self,
        cancelled: CancelledNotificationParam,
        _: NotificationContext<RoleServer>,
    ) {
        if let Some(last) = &mut *self.last_answer() {
            last.is_cancelled |= cancelled.request_id.as_ref() == Some(&last.request);
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let argument = |name| request.arguments.as_ref().and_then(|arguments| arguments.get(name));
        let outcome = argument("outcome");
        let refusal = |why: String| Ok(CallToolResult::error(vec![ContentBlock::text(why)]).into());
        let result = match (&*request.name, outcome) {
            // Not every client shows its model the server's instructions.
            ("start_episode", _) => self.session().start().map(|mut first| {
                first["rules"] = GUIDE.into();
                first
            }),
            ("observe", _) => self.session().observe(),
            ("answer", _) if context.ct.is_cancelled() => return refusal("it is cancelled".into()),
            ("answer", Some(outcome)) => {
                let is_behind = |last: &LastAnswer| last.is_cancelled || last.request == context.id;
                let may_be_behind = self.last_answer().as_ref().is_some_and(is_behind);
                let turn = argument("turn").unwrap_or(&Value::Null);
                self.session().answer(outcome, turn, may_be_behind)
            }
            ("answer", None) => return refusal("answer needs the argument `outcome`".into()),
            (other, _) => {
                return Err(ErrorData::invalid_params(
                    format!("there is no tool {other:.80}"),
                    None,
                ));
            }
        };
        *self.last_answer() = (request.name == "answer" && result.is_ok())
            .then_some(LastAnswer { request: context.id, is_cancelled: false });
        if let Err(SessionError::Failed(cause)) = &result {
            warn(cause);
        }
        result.map_or_else(
            |why| refusal(why.to_string()),
            |it| Ok(CallToolResult::structured(it).into()),
        )
    }
}

fn tool(name: &'static str, description: &'static str, outcome: Option<Value>) -> Tool {
    let input = match outcome {
        Some(it) => {
            let turn = "The turn of the observation that this answers. Always give it: an answer \
                        to any other than the open one is dropped.";
            let turn = json!({"type": "integer", "description": turn});
            let properties = json!({"outcome": it, "turn": turn});
            json!({"type": "object", "properties": properties, "required": ["outcome"]})
        }
        None => json!({"type": "object", "properties": {}}),
    };
    Tool::new(name, description, rmcp::model::object(input))
}
