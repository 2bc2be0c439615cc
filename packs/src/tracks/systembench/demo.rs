//! A system that needs nothing, to try the commands with.

use operatebench_projections::{
    pyjson::Value,
    suite::{Request, SystemIdentity, SystemResult, TraceEvent},
};

use super::{Answer, SystemAdapter, SystemFault};

/// Adds the integers in an `input.question` that says `sum`, and traces a fallback if
/// `failure_injection.retrieval_unavailable` is set.
#[derive(Debug, Clone, Copy, Default)]
pub struct DemoSystem;

impl SystemAdapter for DemoSystem {
    fn name(&self) -> &str {
        SystemIdentity::DEMO
    }

    fn is_builtin(&self) -> bool {
        true
    }

    fn manifest(&self) -> Option<Value> {
        Some(SystemIdentity::demo_manifest())
    }

    fn execute(&self, request: &Request<'_>) -> Result<Answer, SystemFault> {
        let total = sum(&request.input["question"].to_string());
        let mut result =
            SystemResult::new(total.map_or("unable to answer".into(), |it| it.to_string()));
        let retrieval: &[_] = match request.failure_injection["retrieval_unavailable"].is_truthy() {
            true => &[("retrieval.failed", "retriever"), ("fallback.used", "orchestrator")],
            false => &[("retrieval.completed", "retriever")],
        };
        let steps =
            [&[("request.received", "gateway")], retrieval, &[("response.returned", "gateway")]];
        result.events =
            steps.concat().into_iter().map(|(name, part)| TraceEvent::new(name, part)).collect();
        Ok(result.into())
    }
}

fn sum(question: &str) -> Option<i128> {
    let mut rest = question;
    let mut total = None;
    while let Some(start) = rest.find(|it: char| it.is_ascii_digit()) {
        let end = start + rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        let signed = &rest[start - usize::from(rest[..start].ends_with('-'))..end];
        total = Some(i128::checked_add(total.unwrap_or(0), signed.parse().ok()?)?);
        rest = &rest[end..];
    }
    total.filter(|_| question.to_lowercase().contains("sum"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_adds_only_when_asked_to_and_given_numbers() {
        let questions = ["SUM of é12, -20 and 3.5", "add 1 and 2", "in sum", "sum 4-4"];
        assert_eq!(questions.map(sum), [Some(0), None, None, Some(0)]);
        assert_eq!(sum("Summe: 40 + 2"), Some(42));
    }
}
