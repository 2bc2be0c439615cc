//! `serve`.

use std::net::{Ipv4Addr, SocketAddr};

use crate::{
    cli::{
        Context,
        input::{audit::TrustArgs, stored::LedgerArg},
        output::{Answer, Failure, Output, Page, Report},
    },
    web::{Server, Site, viewer::Viewer},
};

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 8764)]
    port: u16,
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Serve {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let trust = self.trust.resolve()?;
        // A wrong path or key is better told here than in the browser.
        drop(self.ledger.open_trusted(&trust)?);
        let viewer = Viewer::new(context.registry.clone(), self.ledger.path(), trust);
        listen(&context.output, (Ipv4Addr::LOCALHOST, self.port).into(), viewer)
    }
}

#[derive(serde::Serialize)]
struct Listening {
    url: String,
}

impl Report for Listening {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("serving {} (Ctrl-C stops it)", self.url));
    }
}

/// Prints where `site` is, and serves it until the process is stopped.
pub(crate) fn listen(
    output: &Output,
    address: SocketAddr,
    site: impl Site,
) -> Result<Answer, Failure> {
    let server = Server::bind(address).map_err(Failure::refused)?;
    output.print(&Listening { url: server.url() })?;
    server.run(site).map(|()| Answer::Yes).map_err(Failure::refused)
}
