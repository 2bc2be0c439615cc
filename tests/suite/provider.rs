//! A scripted model provider on loopback.
#![cfg(feature = "models")]

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use crate::support::Sandbox;

pub const KEY: &str = "sk-scripted-0123456789";

/// What the server does with one request.
#[derive(Clone)]
pub enum Turn {
    /// Answers with this status and body, and asks for no pause before a retry.
    Respond(u16, String),
    Drop,
    /// Says nothing until the client gives up.
    Hang,
}

#[derive(Clone, Default)]
pub struct Received {
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

pub struct Server {
    pub url: String,
    /// One entry for each connection.
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    /// Plays `script`, and drops every connection after that.
    pub fn start(script: impl IntoIterator<Item = Turn>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let mut script = script.into_iter().collect::<Vec<_>>().into_iter();
        let log = received.clone();
        let location = format!("{url}/elsewhere");
        std::thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                let request = receive(&connection).unwrap_or_default();
                log.lock().unwrap().push(request);
                let _ = match script.next().unwrap_or(Turn::Drop) {
                    Turn::Respond(status, body) => connection.write_all(
                        format!(
                            "HTTP/1.1 {status} X\r\nretry-after: 0\r\nlocation: {location}\r\n\
                         connection: close\r\ncontent-length: {}\r\n\r\n{body}",
                            body.len()
                        )
                        .as_bytes(),
                    ),
                    Turn::Hang => connection.read_to_end(&mut Vec::new()).map(drop),
                    Turn::Drop => Ok(()),
                };
            }
        });
        Self { url, received }
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// The binary with the words of `line`, and a model of `provider` at this server, whose token
    /// counts do not follow its prompts.
    pub fn command(&self, sandbox: &Sandbox, line: &str, provider: &str) -> Command {
        let flags = format!("--model m --provider {provider} --base-url {} --json", self.url);
        let mut command = sandbox.command(&format!("{line} {flags} --no-context-check"));
        for vendor in ["OPENAI", "ANTHROPIC"] {
            command
                .env(format!("{vendor}_API_KEY"), KEY)
                .env(format!("{vendor}_BASE_URL"), &self.url);
        }
        command
    }
}

fn receive(connection: &TcpStream) -> Option<Received> {
    let mut reader = BufReader::new(connection);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let line = lines.next()?;
    let header = |line: String| line.split_once(": ").map(|(a, b)| (a.to_lowercase(), b.into()));
    let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
    let mut body = String::new();
    reader.take(headers.get("content-length")?.parse().ok()?).read_to_string(&mut body).ok()?;
    Some(Received { line, headers, body })
}

/// An answer of `provider` that stops for `reason` after these calls. It takes 1000 and 20 tokens.
pub fn completion(provider: &str, reason: &str, calls: &[(&str, Value)]) -> Turn {
    let body = if provider == "openai" {
        let calls = calls.iter().map(|(name, arguments)| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            json!({"id": "call_1", "type": "function", "function": function})
        });
        let message =
            json!({"role": "assistant", "content": "Hm.", "tool_calls": calls.collect::<Value>()});
        json!({
            "model": "m-2031",
            "choices": [{"index": 0, "finish_reason": reason, "message": message}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1020},
        })
    } else {
        let calls = calls.iter().map(|(name, input)| {
            json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": input})
        });
        let content = [json!({"type": "text", "text": "Hm."})].into_iter().chain(calls);
        json!({
            "type": "message",
            "model": "m-2031",
            "content": content.collect::<Value>(),
            "stop_reason": reason,
            "usage": {"input_tokens": 1000, "output_tokens": 20},
        })
    };
    Turn::Respond(200, body.to_string())
}

/// The answers of a model that decides as the reference agent does on V1.
pub fn reference_script(provider: &str) -> Vec<Turn> {
    let reason = if provider == "openai" { "tool_calls" } else { "tool_use" };
    let call = |mut outcome: Value| {
        let kind = outcome.as_object_mut().unwrap().remove("kind").unwrap();
        completion(provider, reason, &[(&kind.as_str().unwrap().to_lowercase(), outcome)])
    };
    crate::support::decisions().into_iter().map(call).collect()
}
