//! The JSON encoding of OpenTelemetry's traces, for episodes and for SystemBench's trials.

use serde_json::{Value, json};

/// One span. Times are nanoseconds since the Unix epoch, and null attributes are left out.
#[derive(Debug)]
pub(crate) struct Span {
    pub trace_id: String,
    pub id: String,
    pub parent_id: Option<String>,
    pub name: String,
    pub kind: Kind,
    pub start: u64,
    pub end: u64,
    pub attributes: Value,
    pub events: Vec<Event>,
    /// `Err` may hold a message. `None` leaves the status unset.
    pub status: Option<Result<(), Option<String>>>,
}

/// The protocol's `SpanKind`.
#[derive(Debug)]
pub(crate) enum Kind {
    #[cfg(feature = "cli")]
    Internal = 1,
    Client = 3,
}

/// Something that happened during a span.
#[derive(Debug)]
pub(crate) struct Event {
    pub name: String,
    pub time: u64,
    pub attributes: Value,
}

const STATUS_OK: u32 = 1;
const STATUS_ERROR: u32 = 2;

/// What every request begins with.
pub(crate) const START: &str = r#"{"resourceSpans":["#;
/// Under the 4 MiB that a collector takes by default over gRPC, the lowest of its limits.
const MAX_REQUEST_BYTES: usize = 4_000_000;
/// Leaves a request room for the rest of the span, and for its resource.
const MAX_EVENT_BYTES: usize = MAX_REQUEST_BYTES / 2;

/// Spans on their way into requests that a collector takes.
#[derive(Default)]
pub(crate) struct Requests {
    /// The `ResourceSpans` of the request that is being filled.
    resources: Vec<String>,
    bytes: usize,
}

impl Requests {
    /// Adds the `spans` of one `service`, recorded under the name `scope`, and gives the requests
    /// that they fill.
    pub fn add(&mut self, service: &str, scope: &str, spans: Vec<Span>) -> Vec<String> {
        let resource = json!({"attributes": key_values(&json!({"service.name": service}))});
        let scope = json!({"name": scope, "version": env!("CARGO_PKG_VERSION")});
        let enclose = |spans: &[String]| {
            let spans = spans.join(",");
            format!(
                r#"{{"resource":{resource},"scopeSpans":[{{"scope":{scope},"spans":[{spans}]}}]}}"#
            )
        };
        let mut full = Vec::new();
        let mut held = Vec::new();
        let overhead = START.len() + enclose(&[]).len();
        self.bytes += overhead;
        for span in spans.into_iter().map(|span| span.encode().to_string()) {
            if self.bytes + span.len() >= MAX_REQUEST_BYTES {
                self.resources
                    .extend((!held.is_empty()).then(|| enclose(&std::mem::take(&mut held))));
                full.extend(self.take());
                self.bytes = overhead;
            }
            self.bytes += span.len() + 1;
            held.push(span);
        }
        self.resources.extend((!held.is_empty()).then(|| enclose(&held)));
        full
    }

    /// The request that is being filled, unless it is empty.
    pub fn take(&mut self) -> Option<String> {
        let resources = std::mem::take(self).resources;
        (!resources.is_empty()).then(|| format!("{START}{}]}}", resources.join(",")))
    }
}

impl Span {
    /// The span as JSON, in which 64-bit integers are text.
    fn encode(self) -> Value {
        let status = self.status.map(|status| match status {
            Ok(()) => json!({"code": STATUS_OK}),
            Err(message) => present(json!({"code": STATUS_ERROR, "message": message})),
        });
        let events = self.events.iter().map(|Event { name, time, attributes }| {
            let attributes = key_values(attributes);
            json!({"name": name, "timeUnixNano": time.to_string(), "attributes": attributes})
        });
        let mut bytes = 0;
        let events = Vec::from_iter(events.take_while(|event| {
            bytes += event.to_string().len();
            bytes <= MAX_EVENT_BYTES
        }));
        let dropped = Some(self.events.len() - events.len()).filter(|count| *count > 0);
        present(json!({
            "traceId": self.trace_id,
            "spanId": self.id,
            "parentSpanId": self.parent_id,
            "name": self.name,
            "kind": self.kind as u32,
            "startTimeUnixNano": self.start.to_string(),
            "endTimeUnixNano": self.end.to_string(),
            "attributes": key_values(&self.attributes),
            "events": events,
            "droppedEventsCount": dropped,
            "status": status,
        }))
    }
}

/// `object` without its null members, since trace formats leave out what is unknown.
pub(crate) fn present(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

fn key_values(object: &Value) -> Value {
    let members = object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    members.map(|(key, value)| json!({"key": key, "value": any_value(value)})).collect()
}

fn any_value(value: &Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(_) => json!({"boolValue": value}),
        Value::Number(number) if number.is_f64() => json!({"doubleValue": number}),
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::String(_) => json!({"stringValue": value}),
        Value::Array(items) => {
            json!({"arrayValue": {"values": items.iter().map(any_value).collect::<Value>()}})
        }
        Value::Object(_) => json!({"kvlistValue": {"values": key_values(value)}}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_request_passes_the_limit_and_no_span_is_lost() {
        let text = |bytes| json!({"text": "x".repeat(bytes)});
        let span = |(bytes, events): (usize, usize)| Span {
            trace_id: "t".into(),
            id: "s".into(),
            parent_id: None,
            name: "n".into(),
            kind: Kind::Client,
            start: 0,
            end: 0,
            attributes: text(bytes),
            events: (0..events)
                .map(|_| Event { name: "e".into(), time: 0, attributes: text(500_000) })
                .collect(),
            status: None,
        };
        let mut requests = Requests::default();
        let mut all = Vec::new();
        for sizes in [vec![(900_000, 0); 9], vec![(10, 0)], vec![(10, 20), (999_000, 0)]] {
            all.extend(requests.add("service", "scope", sizes.into_iter().map(span).collect()));
        }
        all.extend(requests.take());
        assert!(all.iter().all(|it| it.len() <= MAX_REQUEST_BYTES && it.parse::<Value>().is_ok()));
        assert_eq!((all.len(), all.concat().matches("spanId").count()), (3, 12));
        assert!(all[2].contains(r#""droppedEventsCount":17"#));
    }
}
