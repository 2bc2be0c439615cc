//! The three manifests of a report. Their fingerprints cover every word here, so none can change.

use operatebench_projections::{
    pyjson::{Object, Value},
    suite::{Metric, Plan, Suite},
};

use super::Panel;

pub(super) const NAMES: [&str; 3] = ["system", "budget", "accounting"];

/// The manifests, in the order of [`NAMES`].
pub(super) fn all(plan: &Plan, suite: &Suite, panel: &Panel) -> [Value; 3] {
    let system = Object::new()
        .with("configuration", plan.system_manifest.clone().unwrap_or(Object::new().into()))
        .with("name", plan.system.as_str());
    let constraints =
        suite.scenarios().iter().map(|it| (it.id.as_str(), it.constraints.clone().into()));
    let budget = Object::new()
        .with("additional", plan.budget_manifest.clone())
        .with("scenario_constraints", Object::from_iter(constraints))
        .with("trials_per_scenario", plan.trials);
    let resource = |source: &str, unit: &str| {
        Object::new().with("required", true).with("source", source).with("unit", unit)
    };
    let clock = "adapter value, or runner end-to-end wall clock when zero";
    let resources = Object::new()
        .with("cost_usd", resource("adapter", "USD"))
        .with("latency_ms", resource(clock, "milliseconds"))
        .with("token_usage", resource("adapter", "tokens"));
    let evaluators = panel.metrics();
    let mut accounting = Object::new()
        .with("additional", plan.accounting_manifest.clone())
        .with("evaluators", Value::from_iter(evaluators.iter().map(Metric::as_str)))
        .with("resource_metrics", resources)
        .with("trial_pass_rule", "no system error and every evaluator passes");
    // Two runs compare only if their own checks are the same, and not merely named alike.
    if !panel.rules().is_empty() {
        let files = panel.rules().iter().map(|it| it.document().digest().to_string());
        accounting = accounting.with("rules", Value::from_iter(files));
    }
    if !panel.judges().is_empty() {
        let judges = Value::from_iter(panel.judges().iter().map(Metric::as_str));
        accounting = accounting.with("recorded_not_derived", judges);
    }
    [
        manifest(if plan.system_manifest.is_some() { "declared" } else { "name_only" }, system),
        manifest("declared", budget),
        manifest("declared", accounting),
    ]
}

fn manifest(completeness: &str, declared: Object) -> Value {
    let content = Object::new()
        .with("completeness", completeness)
        .with("declared", declared)
        .with("schema_version", "1.0");
    let fingerprint = Value::from(content.clone()).fingerprint();
    content.with("fingerprint", fingerprint).into()
}

/// Holds the manifest `name` of a report to its own fingerprint, and to the report's copy of that.
pub(super) fn check(report: &Object, name: &str) -> Result<(), String> {
    let manifest = &report["manifests"][name];
    if manifest["schema_version"].as_str() != Some("1.0")
        || manifest["completeness"].as_str().is_none()
        || manifest["declared"].as_object().is_none()
    {
        return Err(format!("{name} manifest is missing or malformed"));
    }
    let content =
        ["completeness", "declared", "schema_version"].map(|key| (key, manifest[key].clone()));
    if !Value::from(Object::from_iter(content)).fingerprint().is(&manifest["fingerprint"]) {
        return Err(format!("{name} manifest fingerprint does not match its declared content"));
    }
    if manifest["fingerprint"] != report["fingerprints"][name] {
        return Err(format!("{name} fingerprint does not match its manifest"));
    }
    Ok(())
}
