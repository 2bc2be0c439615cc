//! The JSON encoding of OpenTelemetry's traces, for episodes and for SystemBench's trials.

use serde_json::{Value, json};

/// One span. Times are nanoseconds since the Unix epoch, and null attributes are left out.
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
pub(crate) enum Kind {
    #[cfg(feature = "cli")]
    Internal = 1,
    Client = 3,
}

/// Something that happened during a span.
pub(crate) struct Event {
    pub name: String,
    pub time: u64,
    pub attributes: Value,
}

const STATUS_OK: u32 = 1;
const STATUS_ERROR: u32 = 2;

/// The `ResourceSpans` of one `service`, as recorded by this release under the name `scope`.
pub(crate) fn resource_spans(service: &str, scope: &str, spans: Vec<Value>) -> Value {
    let scope = json!({"name": scope, "version": env!("CARGO_PKG_VERSION")});
    json!({
        "resource": {"attributes": key_values(&json!({"service.name": service}))},
        "scopeSpans": [{"scope": scope, "spans": spans}],
    })
}

impl Span {
    /// The span as JSON, in which 64-bit integers are text.
    pub fn encode(self) -> Value {
        let status = self.status.map(|status| match status {
            Ok(()) => json!({"code": STATUS_OK}),
            Err(message) => present(json!({"code": STATUS_ERROR, "message": message})),
        });
        let events = self.events.iter().map(|Event { name, time, attributes }| {
            let attributes = key_values(attributes);
            json!({"name": name, "timeUnixNano": time.to_string(), "attributes": attributes})
        });
        present(json!({
            "traceId": self.trace_id,
            "spanId": self.id,
            "parentSpanId": self.parent_id,
            "name": self.name,
            "kind": self.kind as u32,
            "startTimeUnixNano": self.start.to_string(),
            "endTimeUnixNano": self.end.to_string(),
            "attributes": key_values(&self.attributes),
            "events": events.collect::<Value>(),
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
