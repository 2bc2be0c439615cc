"""Plays an episode over each API against a server that speaks through the official SDKs' types.

The server speaks TLS under a certificate of its own, and counts its connections.
"""

import json
import os
import ssl
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from anthropic import types as anthropic
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import (
    CompletionCreateParamsNonStreaming,
)
from openai.types.responses import Response
from openai.types.responses.response_create_params import (
    ResponseCreateParamsNonStreaming,
)
from pydantic import TypeAdapter

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
from maintenance_agent import decide


def whole(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: whole(member) for key, member in value.items()}
    return [whole(item) for item in value] if isinstance(value, list | Iterator) else value


def call(question):
    outcome = decide(json.loads(question)["observation"])
    return outcome.pop("kind").lower(), outcome


def chat(body, tokens):
    name, arguments = call(body["messages"][-1]["content"])
    function = {"name": name, "arguments": json.dumps(arguments)}
    message = {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
    usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
    return ChatCompletion(
        id="r",
        object="chat.completion",
        created=0,
        model="m",
        choices=[{"index": 0, "finish_reason": "tool_calls", "message": message}],
        usage={**usage, "prompt_tokens_details": {"cached_tokens": 100}},
    )


def responses(body, tokens):
    assert body["reasoning"] == {"effort": "low"}
    name, arguments = call(body["input"][-1]["content"])
    item = {"type": "function_call", "call_id": "c", "name": name, "arguments": json.dumps(arguments)}
    return Response(
        id="r",
        object="response",
        created_at=0,
        model="m",
        status="completed",
        output=[{"type": "reasoning", "id": "t", "summary": []}, item],
        parallel_tool_calls=True,
        tool_choice="auto",
        tools=body["tools"],
        usage={
            "input_tokens": tokens,
            "input_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 0},
            "output_tokens": 9,
            "output_tokens_details": {"reasoning_tokens": 4},
            "total_tokens": tokens + 9,
        },
    )


def messages(body, tokens):
    name, arguments = call("".join(block["text"] for block in body["messages"][-1]["content"]))
    return anthropic.Message(
        id="r",
        type="message",
        role="assistant",
        model="m",
        stop_reason="tool_use",
        content=[anthropic.ToolUseBlock(type="tool_use", id="c", name=name, input=arguments)],
        usage=anthropic.Usage(input_tokens=tokens - 100, cache_read_input_tokens=100, output_tokens=9),
    )


APIS = {
    "/v1/chat/completions": (TypeAdapter(CompletionCreateParamsNonStreaming), chat),
    "/v1/responses": (TypeAdapter(ResponseCreateParamsNonStreaming), responses),
    "/v1/messages": (TypeAdapter(MessageCreateParamsNonStreaming), messages),
}
connections = set()


class Provider(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        connections.add(self.client_address)
        text = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(text)
        request, reply = APIS[self.path]
        # Validation drops a key that the type lacks, so the two would then differ.
        assert whole(request.validate_python(body)) == body
        answer = reply(body, len(text) // 4).to_json().encode()
        self.send_response(200)
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
subprocess.run(f"{certify} {extensions}".split(), check=True, capture_output=True)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("cert.pem", "key.pem")
server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
server.socket = tls.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()


def play(flags, **variables):
    line = f"run-maintenance --scenario V1 --model m --base-url https://127.0.0.1:{server.server_port}"
    command = [os.environ["OPERATEBENCH"], *line.split(), "--json", *flags.split()]
    return subprocess.run(command, env=os.environ | variables, check=False, capture_output=True, text=True)


untrusted = play("")
assert untrusted.returncode == 1 and "SSL_CERT_FILE" in untrusted.stderr, untrusted
for flags in ["openai", "openai-responses --model-option reasoning_effort=low", "anthropic"]:
    connections.clear()
    ran = play(f"--retries 0 --provider {flags}", SSL_CERT_FILE="cert.pem")
    assert ran.returncode == 0, ran
    usage = json.loads(ran.stdout)["usage"]
    assert (usage["cache_read_tokens"], len(connections)) == (100 * usage["calls"], 1), usage
print(len(APIS), "APIs")
