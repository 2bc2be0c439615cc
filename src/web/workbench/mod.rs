//! The site of `systembench-web`. It keeps no state: the client sends a session back each time.

mod demo;

use std::fmt::Display;

use super::{Asset, Method, Reply, Request, Site, StatusCode, assets};
use crate::{
    evaluator::workbench::{Catalog, Protocol, Session, demo_trials},
    ledger::text,
    projections::pyjson::Value,
};

/// Served at the top, as `/app.js`.
const FILES: &[Asset] = assets![
    "workbench/app.js",
    "workbench/assessment.js",
    "workbench/brief.js",
    "workbench/demo.js",
    "workbench/forms.js",
    "workbench/index.html",
    "workbench/missing.html",
    "workbench/parts.js",
    "workbench/session.js",
    "workbench/styles.css",
    "workbench/work.js",
];

/// The longest body that holds no session.
const SMALL_BODY: usize = 128 << 10;

pub(crate) struct Workbench;

impl Site for Workbench {
    /// Room for the fullest session, with every character of its notes escaped.
    const BODY_LIMIT: usize = 1 << 20;

    fn respond(&self, request: &Request) -> Result<Reply, Reply> {
        match request.method {
            Method::POST => post(request),
            _ if request.only_reads() => Ok(get(request.path())),
            _ => {
                Err(Reply::error(StatusCode::NOT_IMPLEMENTED, "only GET, HEAD and POST are served"))
            }
        }
    }
}

fn get(path: &str) -> Reply {
    let file = |path: &str| {
        let found = Asset::find(FILES, &format!("/workbench{path}"));
        found.or_else(|| Asset::find(&[], path)).map(Asset::reply)
    };
    let found = match path {
        "/api/catalog" => Some(Reply::json(Catalog::builtin())),
        "/" => file("/index.html"),
        _ => file(path),
    };
    found.unwrap_or_else(|| {
        let mut page = file("/missing.html").expect("it is among the files");
        page.status = StatusCode::NOT_FOUND;
        page
    })
}

fn post(request: &Request) -> Result<Reply, Reply> {
    let protocol = || Protocol::read(&body(request, SMALL_BODY)?).map_err(bad);
    match request.path() {
        "/api/analyze" => Ok(Reply::json(&protocol()?.analyze())),
        "/api/session/start" => Ok(Reply::json(&Session::start(&protocol()?))),
        "/api/session/observe" => {
            let next = Session::advance(&body(request, Workbench::BODY_LIMIT)?).map_err(bad)?;
            Ok(Reply::json(&next))
        }
        "/api/run" => {
            let run = demo::run(demo_trials(&body(request, SMALL_BODY)?).map_err(bad)?);
            let run =
                run.map_err(|cause| Reply::error(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
            Ok(Reply::json(&run))
        }
        _ => Err(Reply::error(
            StatusCode::NOT_FOUND,
            "there is no such route; POST to /api/analyze, /api/session/start, \
             /api/session/observe or /api/run",
        )),
    }
}

fn body(request: &Request, limit: usize) -> Result<Value, Reply> {
    if !(1..=limit).contains(&request.body.len()) {
        return Err(bad(format_args!("the body must be a JSON object of 1 to {limit} bytes")));
    }
    let text =
        text::decode(&request.body).map_err(|cause| bad(format_args!("the body {cause}")))?;
    Value::parse(&text).map_err(|cause| bad(format_args!("the body is not JSON: {cause}")))
}

fn bad(cause: impl Display) -> Reply {
    Reply::error(StatusCode::BAD_REQUEST, cause)
}
