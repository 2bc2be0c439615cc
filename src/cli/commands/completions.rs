//! `completions`.

use clap::builder::PossibleValuesParser;

use serde::Serialize;

use crate::cli::{
    Context,
    output::{Answer, Failure, Page, Report},
};

const PROGRAMS: &[&str] = &[
    "operatebench",
    "boundarybench",
    "systembench",
    #[cfg(feature = "web")]
    "systembench-web",
];

#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell that will load the script
    shell: clap_complete::Shell,
    /// The program that it completes
    #[arg(long, default_value = "operatebench", value_parser = PossibleValuesParser::new(PROGRAMS))]
    program: String,
}

#[derive(Serialize)]
struct Script {
    script: String,
}

impl Report for Script {
    fn describe(&self, page: &mut Page) {
        page.verbatim(&self.script);
    }
}

impl Completions {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let found = crate::cli::programs().into_iter().find(|it| it.get_name() == self.program);
        let mut command = found.expect("each of the names is a program's");
        // The generator panics if a write fails, as it does into a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, self.program, &mut script);
        let script = String::from_utf8_lossy(&script).into();
        context.output.print(&Script { script }).map(|()| Answer::Yes)
    }
}
