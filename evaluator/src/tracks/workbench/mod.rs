//! The rules of the workbench: how a design for an evaluation is assessed, and which probe a
//! person tries next. What they give serialises as the JSON of `systembench-web`.
//!
//! ```
//! use operatebench_evaluator::workbench::{Protocol, Session};
//! use operatebench_projections::pyjson::{Object, Value};
//!
//! let protocol = Protocol::read(&Value::parse(r#"{
//!     "target_type": "agent", "name": "Desk", "description": "Answers tenants.",
//!     "decision": "Release it?", "methods": ["long_horizon"]
//! }"#)?)?;
//! assert_eq!(protocol.analyze().realism_score, 24);
//!
//! let seen = Value::parse(r#"{"outcome": "partial", "human_effort": 3, "confidence": 0.8}"#)?;
//! let state = Value::of(&Session::start(&protocol));
//! let next = Session::advance(&Object::new().with("session", state).with("observation", seen).into())?;
//! assert_eq!(Value::of(&next)["current_probe"]["id"].as_str(), Some("agent-permission-repair"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analysis;
mod catalog;
mod fields;
mod observation;
mod protocol;
mod session;
#[cfg(test)]
mod tests;

pub use analysis::{Analysis, Readiness};
pub use catalog::Catalog;
pub use fields::Refusal;
use operatebench_projections::pyjson::Value;
pub use protocol::Protocol;
pub use session::Session;

/// How often a request for the demo wants each scenario played.
///
/// # Errors
/// If it holds anything but `trials`, from 1 to 10.
pub fn demo_trials(request: &Value) -> Result<u32, Refusal> {
    let fields = fields::Fields::of("", request)?.only(&["trials"])?;
    if request["trials"].is_null() { Ok(2) } else { fields.whole("trials", 1..=10) }
}
