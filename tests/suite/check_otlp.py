"""Reads an OTLP/JSON file with OpenTelemetry's own message definitions, and counts its spans."""

import base64
import json
import sys

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
)

with open(sys.argv[1], encoding="utf-8") as file:
    request = json.load(file)
spans = [span for it in request["resourceSpans"] for span in it["scopeSpans"][0]["spans"]]
for span in spans:
    # OTLP writes ids in hex, where protobuf's own JSON has base64.
    for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
        span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
parsed = ParseDict(request, ExportTraceServiceRequest())
for resource in parsed.resource_spans:
    for span in resource.scope_spans[0].spans:
        assert (len(span.trace_id), len(span.span_id)) == (16, 8)
print(len(spans), "spans")
