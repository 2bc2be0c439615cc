//! What `rules.rhai` can ask of the runtime, and how that becomes a [`Commit`].

use std::{collections::BTreeSet, sync::LazyLock};

use operatebench_ledger::{Instant, json::Json};
use operatebench_projections::{
    ActorId, Checkpoint, Closed, Dispatch, Payload,
    folder::FolderSpec,
    input::unknown_name,
    script::{Language, Mention, Reply, Request, Script, ScriptError, Value},
};

use super::books::Books;
use crate::Commit;

/// The most effects of one event or action.
const MOST_EFFECTS: usize = 100;
/// The most events that one episode may schedule. Timers that set timers would never end.
const MOST_SCHEDULED: usize = 2000;
/// The size limit of an id, a code or a name that an effect records.
const LONGEST_NAME: usize = 200;
/// The size limit of a scheduled event's payload.
const LARGEST_PAYLOAD: usize = 256 << 10;

pub(super) static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let effects = [
        ("only_a_claim", 0..=0),
        ("accept_as", 1..=1),
        ("bind", 2..=2),
        ("schedule", 3..=4),
        ("cancel", 1..=1),
        ("owe", 2..=3),
        ("discharge", 1..=1),
        ("discharge_if_delivered", 1..=1),
        ("waive", 1..=1),
        ("breach", 1..=1),
        ("send", 2..=2),
        ("resend", 2..=2),
        ("open_checkpoint", 4..=4),
        ("resolve_checkpoint", 2..=2),
        ("close_provisionally", 1..=1),
        ("reopen", 0..=0),
        ("finish", 1..=1),
    ];
    let language =
        Language::strict(&["now", "policy", "facts", "obligations", "checkpoints", "messages"])
            .function("refuse", 2..=2, |_| Ok(Reply::Stop))
            .function("require", 3..=3, |request| match request.args[0].as_bool() {
                Some(true) => Ok(Reply::Value(Value::default())),
                Some(false) => Ok(Reply::Stop),
                None => Err(request.misfit(0, "condition", "true or false")),
            })
            .function("new_id", 1..=1, |request| {
                let prefix = name(request, 0, "prefix")?;
                let earlier = request.global("ids").get(&prefix).and_then(|it| it.as_int());
                let number = earlier.unwrap_or(0) + request.repeats()? as i64 + 1;
                Ok(Reply::Keep(format!("{prefix}_{number}").as_str().into()))
            });
    effects.into_iter().fold(language, |language, (name, counts)| {
        language.function(name, counts, |_| Ok(Reply::Keep(Value::default())))
    })
});

/// Holds the names that `script` writes out to those that the pack and its spec declare.
pub(super) fn check_names(script: &Script, spec: &FolderSpec) -> Result<(), ScriptError> {
    use Mention::{Argument, KeyOfVariable, KeyUnder};
    let FolderSpec { manifest, contract, .. } = spec;
    let keys = |map| Vec::from_iter(Payload::fields(map).map(|it| it.0));
    let actors = Vec::from_iter(contract.actors.keys().map(|it| it.as_str()));
    let messages = Vec::from_iter(contract.message_fixture_ids.iter().map(|it| it.as_str()));
    let events = Vec::from_iter(manifest.events.keys().map(|it| it.as_str()));
    let terminals = Vec::from_iter(manifest.terminals.iter().map(|it| it.as_str()));
    for (mention, what, known) in [
        (KeyOfVariable("state"), "key of the state", &keys(&manifest.state)),
        (KeyOfVariable("policy"), "key of the policy", &keys(&spec.policy)),
        (KeyUnder("payload"), "field", &Vec::from_iter(manifest.field_names())),
        (Argument("schedule", 1), "event", &events),
        (Argument("finish", 0), "terminal", &terminals),
        (Argument("send", 0), "message", &messages),
        (Argument("resend", 0), "message", &messages),
        (Argument("send", 1), "actor", &actors),
        (Argument("resend", 1), "actor", &actors),
        (Argument("open_checkpoint", 2), "actor", &actors),
    ] {
        script.check_names(mention, what, known)?;
    }
    Ok(())
}

/// The effects of one accepted event or action, as they are gathered.
pub(super) struct Effects<'a> {
    spec: &'a FolderSpec,
    books: &'a Books,
    /// The ids of the events and checkpoints that this commit makes.
    made: BTreeSet<(&'static str, String)>,
    is_closed: bool,
    reopenings: u32,
}

impl<'a> Effects<'a> {
    /// The commit that `requests` of `script` amount to.
    pub fn commit(
        spec: &'a FolderSpec,
        books: &'a Books,
        script: &Script,
        requests: &[Request],
    ) -> Result<Commit, ScriptError> {
        if let Some(request) = requests.get(MOST_EFFECTS) {
            let cause = format_args!("one event or action has more than {MOST_EFFECTS} effects");
            return Err(script.error(request.line, cause));
        }
        let mut effects =
            Self { spec, books, made: BTreeSet::new(), is_closed: books.is_closed, reopenings: 0 };
        requests.iter().try_fold(Commit::on(&books.cycle(0)), |commit, request| {
            effects.add(commit, request).map_err(|cause| script.error(request.line, cause))
        })
    }

    fn add(&mut self, commit: Commit, request: &Request) -> Result<Commit, String> {
        let id = || name(request, 0, "id");
        let cycle = self.books.cycle(self.reopenings);
        let last = request.args.len().saturating_sub(1);
        Ok(match request.name {
            "only_a_claim" => commit.observational(),
            "accept_as" => commit.code(&name(request, 0, "code")?),
            "bind" => commit.bind(&name(request, 0, "field")?, &name(request, 1, "id")?),
            "schedule" => self.schedule(commit, request)?,
            "cancel" => commit.cancel(id()?.into()),
            "owe" => {
                let kind = name(request, last - 1, "kind")?;
                commit.owe(id()?.into(), &kind, &cycle, instant(request, last)?)
            }
            "discharge" => commit.close(id()?.into(), Closed::Discharged),
            "discharge_if_delivered" => commit.discharge_if_delivered(id()?.into()),
            "waive" => commit.close(id()?.into(), Closed::Cancelled),
            "breach" => commit.close(id()?.into(), Closed::Breached),
            "send" | "resend" => self.send(commit, request)?,
            "open_checkpoint" => {
                let id = id()?;
                self.fresh("checkpoint", &id, self.books.checkpoints.contains_key(&*id))?;
                commit.open_checkpoint(Checkpoint {
                    checkpoint_id: id.into(),
                    checkpoint_type: name(request, 1, "type")?.into(),
                    assignee_actor_id: self.actor(request, 2)?,
                    deadline_at: instant(request, 3)?,
                    exception_type: None,
                })
            }
            "resolve_checkpoint" => {
                let id = id()?;
                let is_open =
                    self.books.checkpoints.get(&*id).is_some_and(|it| it.resolution.is_none());
                if !is_open && !self.made.contains(&("checkpoint", id.clone())) {
                    return Err(format!("resolve_checkpoint(): no checkpoint `{id}` is open"));
                }
                commit.resolve_checkpoint(&id.into(), &name(request, 1, "resolution")?)
            }
            "close_provisionally" => {
                self.is_closed = true;
                commit.close_provisionally(&cycle, instant(request, 0)?)
            }
            "reopen" if !self.is_closed => {
                return Err("reopen(): the operation is not provisionally closed".into());
            }
            "reopen" => {
                (self.is_closed, self.reopenings) = (false, self.reopenings + 1);
                commit.reopen(&cycle, &self.books.cycle(self.reopenings))
            }
            "finish" => {
                let terminals = self.spec.manifest.terminals.iter().map(|it| it.as_str());
                commit.finalize(&among(request, 0, "terminal", terminals)?)
            }
            _ => commit,
        })
    }

    fn schedule(&mut self, commit: Commit, request: &Request) -> Result<Commit, String> {
        let FolderSpec { manifest, contract, .. } = self.spec;
        let id = name(request, 0, "id")?;
        self.fresh("event", &id, self.books.event_ids.contains(&*id))?;
        if self.books.event_ids.len() > MOST_SCHEDULED {
            return Err(format!("the episode has more than {MOST_SCHEDULED} events"));
        }
        let event_type = among(request, 1, "event", manifest.events.keys().map(|it| it.as_str()))?;
        let payload = match request.args.get(3).map(Value::to_json) {
            None => Payload::default(),
            Some(Json::Object(fields)) => fields.into(),
            Some(_) => return Err(request.misfit(3, "payload", "a map")),
        };
        if let Some((_, cause)) = manifest.events[&*event_type].fields.mismatch(&payload) {
            return Err(format!("schedule(): {cause}"));
        }
        if serde_json::to_string(&payload).is_ok_and(|it| it.len() > LARGEST_PAYLOAD) {
            return Err("schedule(): the payload is larger than 256 KiB".into());
        }
        let needed = self.spec.authority_for(&event_type).unwrap_or_default();
        let sender = contract.actors.keys().find(|actor| contract.holds(actor, needed));
        let sender =
            sender.ok_or_else(|| format!("schedule(): no actor may send `{event_type}`"))?;
        Ok(commit.schedule(instant(request, 2)?, id.into(), &event_type, sender, payload))
    }

    fn send(&self, commit: Commit, request: &Request) -> Result<Commit, String> {
        let known = self.spec.contract.message_fixture_ids.iter().map(|it| it.as_str());
        let (message, to) = (among(request, 0, "message", known)?.into(), self.actor(request, 1)?);
        let is_lost = |it: &Dispatch| {
            !it.delivered && it.message_fixture_id == message && it.recipient_actor_id == to
        };
        let lost = self.books.messages.iter().rposition(|sent| is_lost(&sent.dispatch));
        match (request.name, lost) {
            ("send", _) => Ok(commit.dispatch(&message, &to, None)),
            (_, Some(_)) => Ok(commit.dispatch(&message, &to, lost)),
            (_, None) => Err(format!("resend(): no `{message}` to `{to}` has failed to arrive")),
        }
    }

    fn actor(&self, request: &Request, index: usize) -> Result<ActorId, String> {
        let known = self.spec.contract.actors.keys().map(|it| it.as_str());
        among(request, index, "actor", known).map(Into::into)
    }

    fn fresh(&mut self, what: &'static str, id: &str, is_taken: bool) -> Result<(), String> {
        match is_taken || !self.made.insert((what, id.into())) {
            true => Err(format!("the {what} id `{id}` is used twice; new_id() gives a fresh one")),
            false => Ok(()),
        }
    }
}

pub(super) fn name(request: &Request, index: usize, what: &str) -> Result<String, String> {
    let text = Some(request.text(index, what)?).filter(|it| it.len() <= LONGEST_NAME);
    text.map(Into::into).ok_or_else(|| request.misfit(index, what, "at most 200 bytes"))
}

fn instant(request: &Request, index: usize) -> Result<Instant, String> {
    let parsed = request.args[index].as_str().and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| request.misfit(index, "time", "an instant, such as after(now, hours(2))"))
}

fn among<'k>(
    request: &Request,
    index: usize,
    what: &str,
    known: impl Iterator<Item = &'k str> + Clone,
) -> Result<String, String> {
    let name = name(request, index, what)?;
    match known.clone().any(|it| it == name) {
        true => Ok(name),
        false => Err(format!("{}(): {}", request.name, unknown_name(what, &name, known))),
    }
}
