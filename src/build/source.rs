//! What Git knows of the source tree. Whatever is in doubt is unknown.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use sha2::{Digest, Sha256};

/// The commit that `root` is a clean checkout of, and the digest of its tree.
pub fn identify(root: &Path) -> Option<(String, Option<String>)> {
    let status = ["status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"];
    let changes = git(root, &status).filter(|_| is_repository(root))?;
    // Cargo leaves this marker in the checkouts that it makes.
    let clean = changes.lines().all(|change| change == "?? .cargo-ok");
    let commit = git(root, &["rev-parse", "HEAD"]).filter(|_| clean)?;
    Some((commit.trim().into(), tree_digest(root)))
}

/// The files whose change can change what [`identify`] says. All exist, as Cargo takes a missing
/// one for changed.
pub fn watched(root: &Path) -> Vec<PathBuf> {
    if !is_repository(root) {
        return Vec::new();
    }
    let branch = git(root, &["symbolic-ref", "-q", "HEAD"]).unwrap_or_default();
    let names = ["HEAD", "logs/HEAD", "packed-refs", branch.trim()];
    let own = names.map(|name| git(root, &["rev-parse", "--git-path", name]).unwrap_or_default());
    let tracked = git(root, &["ls-files", "-z"]).unwrap_or_default();
    let paths = own.iter().map(|path| path.trim()).chain(tracked.split('\0'));
    paths.map(|path| root.join(path)).filter(|path| path.is_file()).collect()
}

/// Whether `root` is the top of a repository, rather than a folder in somebody else's.
fn is_repository(root: &Path) -> bool {
    git(root, &["rev-parse", "--show-prefix"]).is_some_and(|prefix| prefix.trim().is_empty())
}

/// `corrections::source_tree_digest`, for a tree of plain files with plain names. Calling that
/// would build the ledger and all its dependencies a second time, for this script.
fn tree_digest(root: &Path) -> Option<String> {
    let is_off = |key| git(root, &["config", "--bool", key]).is_some_and(|it| it.trim() == "false");
    if !cfg!(unix) || is_off("core.fileMode") || is_off("core.symlinks") {
        return None;
    }
    let mut hash = Sha256::new_with_prefix("operatebench.clean_tracked_source_tree.v1\0");
    let mut names = HashSet::new();
    for entry in git(root, &["ls-tree", "-r", "-z", "--full-tree", "HEAD"])?.split_terminator('\0')
    {
        let (mode, path) = (entry.split_once(' ')?.0, entry.split_once('\t')?.1);
        let plain = path.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\\');
        if !(plain && matches!(mode, "100644" | "100755") && names.insert(path.to_lowercase())) {
            return None;
        }
        for field in [mode.as_bytes(), path.as_bytes(), &fs::read(root.join(path)).ok()?] {
            hash.update((field.len() as u64).to_be_bytes());
            hash.update(field);
        }
    }
    Some(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn git(root: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    let output = command.arg("--no-optional-locks").args(arguments).current_dir(root).output();
    String::from_utf8(output.ok().filter(|output| output.status.success())?.stdout).ok()
}
