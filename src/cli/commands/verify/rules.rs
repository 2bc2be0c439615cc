//! `verify --write-rules`.

use std::path::Path;

use crate::{
    cli::{
        commands::scaffold::write_folder,
        output::{Failure, counted, warn},
    },
    evaluator::Rules,
    ledger::{Archive, Document},
    projections::folder::Folder,
    read::selection::unless_damaged,
};

/// Writes each folder pack and rule file of `archive` into the new `folder`. They are named by their
/// digests, so that no stranger chooses a path.
pub(super) fn write(archive: &Archive, folder: &Path) -> Result<(), Failure> {
    let mut files = Vec::new();
    for (id, _) in archive.heads_in_order(Document::PREFIX)? {
        let stream = unless_damaged(archive.stream(&id))?;
        let Some(document) = stream.and_then(|it| Document::read(&it).ok()) else { continue };
        let name = format!("rules-{:.12}", document.digest());
        if let Some(pack) =
            Folder::is_in(&document).then(|| Folder::restore(&document).ok()).flatten()
        {
            files.extend(Folder::FILES.map(|it| (format!("{name}/{it}"), pack.text(it).into())));
        }
        files.extend(Rules::text_in(&document).map(|text| (format!("{name}.rhai"), text)));
    }
    if files.is_empty() {
        warn(format_args!("{} holds no rules, so nothing was written", archive.path().display()));
        return Ok(());
    }
    write_folder(folder, &files)?;
    warn(format_args!("wrote {} into {}", counted(files.len(), "file"), folder.display()));
    Ok(())
}
