//! `export --format atif` and `--format otlp`.

use std::{fs::File, io::Read, path::Path};

use serde::Serialize;

use super::{Export, Source};
use crate::{
    cli::{
        Context,
        output::{Answer, Failure, Page, Report, counted},
    },
    export::{Trace, TraceWriter},
    ledger::{
        StreamId,
        file::{Draft, FileError, Mode},
    },
};

#[derive(Serialize)]
struct Written {
    ok: bool,
    output: String,
    episodes: Vec<StreamId>,
    /// Why each episode that is missing was passed over.
    problems: Vec<String>,
}

pub(super) fn write(
    context: &Context<'_>,
    command: &Export,
    source: &Source<'_>,
    ids: &[StreamId],
    format: Trace,
) -> Result<Answer, Failure> {
    let path = &command.output;
    let archive = source.archive;
    // An earlier export can be made again. Anything else might be evidence.
    let mode = if begins_with(path, format.signature()) { Mode::Replace } else { Mode::New };
    let mut writer = TraceWriter::new(format, Draft::create(path, mode)?);
    let unwritable = |cause| FileError::Io(path.clone(), cause);
    let (mut episodes, mut failures) = (Vec::new(), Vec::new());
    for id in ids {
        match source.with(id, |subject| writer.write(subject)) {
            Ok(written) => {
                written.map_err(unwritable)?;
                episodes.push(id.clone());
            }
            Err(failure) => failures.push(failure),
        }
    }
    if episodes.is_empty() {
        let none = || Failure::refused(format_args!("{} has no episode", archive.path().display()));
        return Err(failures.pop().unwrap_or_else(none));
    }
    writer.finish().map_err(unwritable)?.finish()?;
    let output = path.display().to_string();
    let problems = failures.iter().map(Failure::to_string);
    let written =
        Written { ok: failures.is_empty(), output, episodes, problems: problems.collect() };
    context.output.print(&written).map(|()| written.ok.into())
}

fn begins_with(path: &Path, signature: &str) -> bool {
    let mut start = vec![0; signature.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == signature.as_bytes()
}

impl Report for Written {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!(
            "wrote {}: {}",
            self.output,
            counted(self.episodes.len(), "episode")
        ));
        self.problems
            .iter()
            .for_each(|problem| page.line(format_args!("! passed over: {problem}")));
    }
}
