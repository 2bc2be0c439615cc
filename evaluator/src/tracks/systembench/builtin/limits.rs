//! Latency and cost against their limits.

use super::{Builtin, Evaluation, number};

const MAX_LATENCY: &str = "constraints.max_latency_ms";
const MAX_COST: &str = "constraints.max_cost_usd";

pub(super) const LATENCY: Builtin = Builtin {
    metric: "latency_slo",
    keys: &[MAX_LATENCY],
    judge: |scenario, result| {
        let actual = result.latency_ms;
        let limit = number(scenario, MAX_LATENCY, f64::MAX)?;
        let explanation = match limit {
            Some(limit) => format!("Latency was {actual:.2} ms; limit was {limit:.2} ms."),
            None => "No latency limit was declared.".into(),
        };
        Ok(within(actual, limit, explanation)
            .evidence("actual_ms", actual)
            .evidence("limit_ms", limit))
    },
};

pub(super) const COST: Builtin = Builtin {
    metric: "cost_slo",
    keys: &[MAX_COST],
    judge: |scenario, result| {
        let actual = result.cost_usd;
        let limit = number(scenario, MAX_COST, f64::MAX)?;
        let explanation = match limit {
            Some(limit) => format!("Cost was ${actual:.6}; limit was ${limit:.6}."),
            None => "No cost limit was declared.".into(),
        };
        Ok(within(actual, limit, explanation)
            .evidence("actual_usd", actual)
            .evidence("limit_usd", limit))
    },
};

fn within(actual: f64, limit: Option<f64>, explanation: String) -> Evaluation {
    match limit.filter(|limit| actual > *limit) {
        Some(limit) => Evaluation::new(false, limit / actual, explanation),
        None => Evaluation::new(true, 1.0, explanation),
    }
}
