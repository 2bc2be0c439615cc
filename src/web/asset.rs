//! Files that are compiled into the binary.

use super::{Reply, StatusCode};

/// A file under `src/web/pages/`, served at the same path.
pub(crate) struct Asset {
    pub path: &'static str,
    pub text: &'static str,
}

/// The named files of `src/web/pages/`.
macro_rules! assets {
    ($($path:literal),* $(,)?) => {
        &[$($crate::web::Asset {
            path: concat!("/", $path),
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/web/pages/", $path)),
        }),*]
    };
}
pub(crate) use assets;

/// What every site serves.
pub(super) const SHARED: &[Asset] =
    assets!["shared/api.js", "shared/base.css", "shared/dom.js", "shared/icon.svg"];

impl Asset {
    /// The file at `path`, among a site's `own` and the shared ones.
    pub fn find(own: &'static [Self], path: &str) -> Option<&'static Self> {
        own.iter().chain(SHARED).find(|asset| asset.path == path)
    }

    pub fn reply(&self) -> Reply {
        let content_type = match self.path.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("html") => "text/html; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/plain; charset=utf-8",
        };
        Reply::new(StatusCode::OK, content_type, self.text)
    }
}
