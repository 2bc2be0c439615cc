//! `export --format bundle`, and `--format html`, which wraps it in a page.

use std::collections::HashSet;

use serde::Serialize;

use super::{Export, salvage};
use crate::{
    Selection,
    cli::{
        Context,
        commands::sign::TreeHead,
        output::{Answer, Failure, Page, Report, counted, episodes_and_trials, warn},
    },
    corrections::Slot,
    evaluator::audit::Objection,
    ledger::{
        self, Archive, Checkpoint, Exported, Packing, StreamId,
        file::{Draft, Mode},
    },
    projections::track::is_trial,
    read::audit::is_episode,
};

/// How many of a damaged file's problems are shown in text.
const SHOWN: usize = 10;

#[derive(Serialize)]
struct Written {
    ok: bool,
    output: String,
    episodes: Vec<StreamId>,
    trials: Vec<StreamId>,
    records: u64,
    complete: bool,
    checkpoint: Option<TreeHead>,
    /// Listed or carried beyond the checkpoint.
    newer: Vec<StreamId>,
    /// Left out, as the checkpoint does not cover them.
    not_covered: Vec<StreamId>,
    /// Sound episodes that lost a correction, their spec or their plan.
    stranded: Vec<StreamId>,
    /// The damage that was passed over.
    problems: Vec<Objection>,
    #[serde(skip)]
    late_corrections: usize,
    #[serde(skip)]
    proofs_only: bool,
}

pub(super) fn write(
    context: &Context<'_>,
    command: &Export,
    archive: &Archive,
    selection: &Selection,
) -> Result<Answer, Failure> {
    let mut export = ledger::Export::default();
    export.only = selection.streams(archive)?;
    export.as_of = command.checkpoint.as_ref().map(Checkpoint::read).transpose()?;
    export.proofs_only = command.proofs_only;
    export.skip_damaged = true;
    let (mut draft, mut exported) = attempt(context, command, archive, &export)?;
    let mut stranded = Vec::new();
    if exported.skipped.iter().any(|damage| damage.stream.is_some()) {
        stranded = salvage::narrow(&mut export, &exported, archive, selection, context.registry)?;
        let Exported { skipped, not_covered, .. } = exported;
        (draft, exported) = attempt(context, command, archive, &export)?;
        (exported.skipped, exported.not_covered) = (skipped, not_covered);
    }
    check_outcome(archive, selection, &exported)?;
    let late_corrections = late_corrections(&exported);
    if late_corrections > 0 && command.checkpoint.is_none() {
        return Err(Failure::refused(format_args!(
            "the proofs would leave out {} that came after the last checkpoint; sign a new one first",
            counted(late_corrections, "correction")
        )));
    }
    draft.finish()?;

    if !exported.newer.is_empty() {
        warn(format_args!(
            "the checkpoint does not cover {}, so `verify --trust` will refuse this bundle; sign a \
             new checkpoint and export again, or pass --checkpoint",
            counted(exported.newer.len(), "newer stream"),
        ));
    }
    let written = Written {
        ok: exported.skipped.is_empty(),
        output: command.output.display().to_string(),
        trials: exported.streams.iter().filter(|id| is_trial(id)).cloned().collect(),
        episodes: exported.streams.into_iter().filter(is_episode).collect(),
        records: exported.records,
        complete: exported.complete,
        checkpoint: exported.checkpoint.as_ref().map(TreeHead::of),
        newer: exported.newer,
        not_covered: exported.not_covered,
        stranded,
        problems: exported.skipped.into_iter().map(Objection::from).collect(),
        late_corrections,
        proofs_only: command.proofs_only || archive.is_proofs_only()?,
    };
    context.output.print(&written).map(|()| written.ok.into())
}

/// The file, written and not yet in its place.
#[cfg_attr(not(feature = "web"), expect(unused_variables))]
fn attempt(
    context: &Context<'_>,
    command: &Export,
    archive: &Archive,
    export: &ledger::Export,
) -> Result<(Draft, Exported), Failure> {
    let mut draft = Draft::create(&command.output, Mode::New)?;
    #[cfg(feature = "web")]
    if command.format() == super::Format::Html {
        let mut episodes = Selection::Everything.episodes(archive)?;
        episodes.retain(|id| export.only.as_ref().is_none_or(|only| only.contains(id)));
        let mut sentences = crate::web::Sentences::default();
        sentences.add(context.registry, archive, &episodes)?;
        let bundle = |page: &mut dyn std::io::Write| archive.export(export, page);
        let exported =
            crate::web::write_audit_page(context.registry, &sentences, &mut draft, bundle)?;
        return Ok((draft, exported));
    }
    let packing = Packing::of_name(&command.output);
    let exported = Packing::write(packing, &mut draft, |out| archive.export(export, out))?;
    Ok((draft, exported))
}

/// How many corrections of what was written are left out, as the checkpoint is older.
fn late_corrections(Exported { streams, not_covered, .. }: &Exported) -> usize {
    let late = Vec::from_iter(not_covered.iter().filter_map(|id| Slot::parse(id.as_str())));
    if late.is_empty() {
        return 0;
    }
    let written = HashSet::<_>::from_iter(streams);
    late.iter().filter(|slot| written.contains(slot.episode())).count()
}

/// Refuses a bundle that would pass over a named episode in silence, or that damage leaves with
/// nothing of what was asked for.
fn check_outcome(
    archive: &Archive,
    selection: &Selection,
    Exported { streams, not_covered, skipped, .. }: &Exported,
) -> Result<(), Failure> {
    let mut saves_any = !streams.is_empty();
    if let Selection::Episodes(named) = selection {
        if let Some(late) = not_covered.iter().find(|id| named.contains(*id)) {
            return Err(Failure::refused(format_args!(
                "{late} is newer than the checkpoint; sign a new one first"
            )));
        }
        saves_any = streams.iter().any(|id| named.contains(id));
    }
    match skipped.last() {
        Some(damage) if !saves_any => Err(Failure::Damaged(format!(
            "{} is damaged, and nothing was exported: {damage}",
            archive.path().display()
        ))),
        _ => Ok(()),
    }
}

impl Report for Written {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!(
            "wrote {}: {}, {}, {}",
            self.output,
            episodes_and_trials(self.episodes.len(), self.trials.len()),
            counted(self.records as usize, "record"),
            match (self.complete && self.ok, self.not_covered.is_empty()) {
                (true, true) => "the whole ledger",
                (true, false) => "the ledger as it was signed",
                (false, _) => "a part of the ledger",
            },
        ));
        match &self.checkpoint {
            Some(head) => {
                page.line(format_args!("  with the checkpoint at tree size {}", head.size))
            }
            None => page.line("  without a checkpoint, so no key attests it"),
        }
        if !self.not_covered.is_empty() {
            let later = counted(self.not_covered.len(), "stream");
            page.line(format_args!("  without {later} that came after the checkpoint"));
        }
        if self.late_corrections > 0 {
            let later = counted(self.late_corrections, "later correction");
            page.line(format_args!("  its grades are SUPERSEDED by {later}"));
        }
        if self.proofs_only {
            page.line("  as a bundle of proofs, which readers take only with --allow-partial");
        }
        if !self.ok {
            page.line(
                "The ledger is damaged. What is sound was written, and this was passed over:",
            );
        }
        page.list("!", &self.problems, SHOWN);
        for episode in &self.stranded {
            let fate = match self.episodes.contains(episode) || self.trials.contains(episode) {
                true => "it was written as it is, and will not verify",
                false => "it was left out; export it by its id to save it as it is",
            };
            page.line(format_args!("! {episode} lost its spec, its plan or a correction: {fate}"));
        }
    }
}
