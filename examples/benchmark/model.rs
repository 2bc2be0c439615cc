//! A slow model on loopback, whose one answer is always refused.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::Duration,
};

pub const LATENCY: Duration = Duration::from_millis(200);
/// How many requests it has had.
pub static CALLS: AtomicU32 = AtomicU32::new(0);

/// Serves until the program ends.
pub fn serve() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    // Hundreds connect at once, and one that finds the queue full tries again a second later.
    rustix::net::listen(&listener, 1024)?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|it| drop(thread::spawn(|| answer(it))))
    });
    Ok(address)
}

fn answer(connection: TcpStream) -> io::Result<()> {
    let (mut reader, mut length, mut line) = (BufReader::new(&connection), 0, String::new());
    while reader.read_line(&mut line)? > 0 {
        if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse().map_err(io::Error::other)?;
        } else if line.trim().is_empty() {
            io::copy(&mut reader.by_ref().take(length), &mut io::sink())?;
            CALLS.fetch_add(1, Ordering::Relaxed);
            thread::sleep(LATENCY);
            let call = serde_json::json!({"name": "complete", "arguments": r#"{"reason":"done"}"#});
            let message = serde_json::json!({"tool_calls": [{"id": "c", "type": "function", "function": call}]});
            let body = serde_json::json!({
                "choices": [{"finish_reason": "tool_calls", "message": message}],
                "usage": {"prompt_tokens": length / 4, "completion_tokens": 9},
            })
            .to_string();
            let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            (&connection).write_all(reply.as_bytes())?;
        }
        line.clear();
    }
    Ok(())
}
