//! `completions`.

use clap::CommandFactory;

use super::{Answer, Context, Failure};

#[derive(clap::Args)]
pub(super) struct Completions {
    /// The shell that will load the script
    shell: clap_complete::Shell,
    /// The program that it completes
    #[arg(long, value_enum, default_value = "operatebench")]
    program: Program,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    Operatebench,
    Boundarybench,
    Systembench,
}

impl Completions {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let mut command = match self.program {
            Program::Operatebench => super::Cli::command(),
            Program::Boundarybench => super::boundary::Cli::command(),
            Program::Systembench => super::systembench::Cli::command(),
        };
        // The generator panics if a write fails, as it does into a closed pipe.
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        context.output.write(|out| out.write_all(&script)).map(|()| Answer::Yes)
    }
}
