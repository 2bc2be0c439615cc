//! Why an episode has no verdict, and what its log must show of that.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentKind, Call, Code};

/// Why an episode has no verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exclusion {
    /// The fault.
    pub code: Code,
    /// Whether only the agent's own word says so.
    pub self_reported: bool,
}

impl Exclusion {
    /// Checks that the `call` with which a log ends, if it ends with one, is this exclusion's cause.
    ///
    /// # Errors
    /// With what the log lacks. A program's crash or silence is its own failure, and so no cause.
    pub fn check_cause(&self, agent: AgentKind, call: Option<&Call>) -> Result<(), &'static str> {
        let (is_shown, lack) = match (agent, self.self_reported) {
            (AgentKind::Model, false) => (
                call.is_some_and(|call| call.fault.as_ref() == Some(&self.code)),
                "the log does not end with a call that failed with this code",
            ),
            (AgentKind::External, true) => (
                call.is_some_and(|call| self.is_reported_in(call)),
                "the log does not end with the program's FAULT of this code",
            ),
            (_, false) => (false, "only a model has a provider whose fault the log can show"),
            (_, true) => (false, "only a program can report a FAULT"),
        };
        if is_shown { Ok(()) } else { Err(lack) }
    }

    fn is_reported_in(&self, call: &Call) -> bool {
        #[derive(Deserialize)]
        struct Line {
            kind: Option<Value>,
            code: Option<Value>,
        }
        let line = call.raw.as_deref().filter(|line| line.starts_with('{') && call.fault.is_none());
        let Some(line) = line else { return false };
        match serde_json::from_str(line) {
            Ok(Line { kind: Some(kind), code: Some(code) }) if kind == "FAULT" => match code {
                Value::String(code) => self.code == code.as_str(),
                status => status.as_i64().is_some_and(|it| self.code == it.to_string().as_str()),
            },
            Ok(_) => false,
            // A long line is cut at a character's boundary, which may lose its code.
            Err(_) => (Call::KEPT_LINE_BYTES - 3..=Call::KEPT_LINE_BYTES).contains(&line.len()),
        }
    }
}
