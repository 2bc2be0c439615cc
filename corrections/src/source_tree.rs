//! The digest of a clean, tracked source tree.

use std::{borrow::Cow, cmp::Ordering, collections::HashSet};

use operatebench_ledger::Digest;

const ALGORITHM: &[u8] = b"operatebench.clean_tracked_source_tree.v1\0";
const MAX_PATH_BYTES: usize = 4096;

/// One file of a tree.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct TreeEntry<'a> {
    /// Its mode as Git prints it, such as `100644`.
    pub mode: &'a str,
    /// Its path from the root of the repository.
    pub path: &'a [u8],
    /// Its bytes; for a symbolic link, the text of its target.
    pub content: &'a [u8],
}

impl<'a> TreeEntry<'a> {
    /// The file at `path`.
    pub fn new(mode: &'a str, path: &'a [u8], content: &'a [u8]) -> Self {
        Self { mode, path, content }
    }
}

/// The first entry that keeps a tree from having one digest on every system.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the path {path:?} {}", .refusal.cause)]
pub struct TreeError {
    path: String,
    refusal: Refusal,
}

impl TreeError {
    /// The contract's code for the refusal, such as `unsafe_path`.
    pub fn code(&self) -> &'static str {
        self.refusal.code
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Refusal {
    code: &'static str,
    cause: &'static str,
}

fn refuse(code: &'static str, cause: &'static str) -> Result<(), Refusal> {
    Err(Refusal { code, cause })
}

/// Hashes `entries`, which come in the order of `git ls-tree -r -z --full-tree HEAD`.
///
/// That the working tree is clean is for the caller to establish.
///
/// # Errors
/// On a submodule or an unknown mode, and on a path that is out of order, repeated, unsafe, not in
/// Unicode NFC, or equal to another but for ASCII case.
pub fn source_tree_digest<'a>(
    entries: impl IntoIterator<Item = TreeEntry<'a>>,
) -> Result<Digest, TreeError> {
    let mut parts = vec![Cow::Borrowed(ALGORITHM)];
    let mut sequence = Sequence::default();
    for TreeEntry { mode, path, content } in entries {
        check_mode(mode).and(sequence.push(path)).and(check_path(path)).map_err(|refusal| {
            TreeError { path: String::from_utf8_lossy(path).into_owned(), refusal }
        })?;
        for field in [mode.as_bytes(), path, content] {
            parts.push(Cow::Owned((field.len() as u64).to_be_bytes().into()));
            parts.push(Cow::Borrowed(field));
        }
    }
    Ok(Digest::of_parts(parts))
}

#[derive(Default)]
struct Sequence<'a> {
    last: Option<&'a [u8]>,
    lowercased: HashSet<Vec<u8>>,
}

impl<'a> Sequence<'a> {
    fn push(&mut self, path: &'a [u8]) -> Result<(), Refusal> {
        match self.last.replace(path).cmp(&Some(path)) {
            Ordering::Equal => refuse("duplicate_path", "is listed twice"),
            Ordering::Greater => refuse("out_of_order", "sorts before the one ahead of it"),
            Ordering::Less if self.lowercased.insert(path.to_ascii_lowercase()) => Ok(()),
            Ordering::Less => {
                refuse("portable_path_collision", "differs from another only in case")
            }
        }
    }
}

fn check_mode(mode: &str) -> Result<(), Refusal> {
    match mode {
        "100644" | "100755" | "120000" => Ok(()),
        "160000" => refuse("submodule_entry", "is a submodule"),
        _ => refuse("unsupported_mode", "is neither a file nor a symbolic link"),
    }
}

fn check_path(path: &[u8]) -> Result<(), Refusal> {
    let is_reserved =
        |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
    match str::from_utf8(path) {
        Err(_) => refuse("unsafe_path", "is not UTF-8"),
        Ok(_) if path.len() > MAX_PATH_BYTES => refuse("unsafe_path", "is over 4096 bytes long"),
        Ok(_) if path.iter().any(|byte| byte.is_ascii_control() || *byte == b'\\') => {
            refuse("unsafe_path", "holds a control character or a backslash")
        }
        Ok(path) if path.split('/').any(is_reserved) => {
            refuse("unsafe_path", "has an empty, `.`, `..` or `.git` component")
        }
        Ok(path) if !unicode_normalization::is_nfc(path) => {
            refuse("non_canonical_path", "is not in Unicode NFC")
        }
        Ok(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(mode: &str, paths: &[&[u8]]) -> Option<&'static str> {
        let entries = paths.iter().map(|path| TreeEntry { mode, path, content: b"" });
        source_tree_digest(entries).err().map(|error| error.code())
    }

    #[test]
    fn frames_each_field_with_its_length() {
        let entry = TreeEntry { mode: "100755", path: b"a", content: b"hi" };
        let framed = b"operatebench.clean_tracked_source_tree.v1\0\
            \0\0\0\0\0\0\0\x06100755\0\0\0\0\0\0\0\x01a\0\0\0\0\0\0\0\x02hi";
        assert_eq!(source_tree_digest([entry]), Ok(Digest::of(framed)));
    }

    #[test]
    fn refuses_other_modes() {
        assert_eq!(refusal("120000", &[b"a"]), None);
        assert_eq!(refusal("160000", &[b"a"]), Some("submodule_entry"));
        assert_eq!(refusal("040000", &[b"a"]), Some("unsupported_mode"));
    }

    #[test]
    fn paths_ascend_by_bytes_and_are_never_sorted_for_the_caller() {
        let refusal = |paths| refusal("100644", paths);
        assert_eq!(refusal(&[b"B", b"a.txt", b"a/b"]), None);
        assert_eq!(refusal(&[b"a", b"a"]), Some("duplicate_path"));
        assert_eq!(refusal(&[b"a/b", b"a.txt"]), Some("out_of_order"));
        assert_eq!(refusal(&[b"A", b"B", b"a"]), Some("portable_path_collision"));
    }

    #[test]
    fn refuses_paths_that_systems_treat_differently() {
        let refusal = |path: &[u8]| refusal("100644", &[path]);
        for path in ["", "/a", "a/", "a//b", "./a", "a/..", "a/.GiT/b", "a\\b", "a\n", "a\x7f"] {
            assert_eq!(refusal(path.as_bytes()), Some("unsafe_path"), "{path:?}");
        }
        assert_eq!(refusal(b"caf\xe9"), Some("unsafe_path"));
        assert_eq!(refusal(&[b'a'; 4097]), Some("unsafe_path"));
        assert_eq!(refusal("cafe\u{301}".as_bytes()), Some("non_canonical_path"));
        for path in ["caf\u{e9}", ".gitignore", "a b/...", &"a".repeat(4096)] {
            assert_eq!(refusal(path.as_bytes()), None, "{path:?}");
        }
    }
}
