//! The site of `operatebench serve`.

use super::{Asset, Reply, Request, Site, StatusCode, assets};

const FILES: &[Asset] = assets!["viewer/index.html"];

pub(crate) struct Viewer;

impl Site for Viewer {
    const BODY_LIMIT: usize = 0;

    fn respond(&self, request: &Request) -> Result<Reply, Reply> {
        if !request.only_reads() {
            return Err(Reply::error(StatusCode::METHOD_NOT_ALLOWED, "this server only reads"));
        }
        let path = if request.path() == "/" { "/viewer/index.html" } else { request.path() };
        let missing = || Reply::error(StatusCode::NOT_FOUND, "there is no such page");
        Asset::find(FILES, path).map(Asset::reply).ok_or_else(missing)
    }
}
