//! What the build script finds out about a source tree.

#[path = "../../src/build/source.rs"]
mod source;

use std::process::Command;

use operatebench::corrections::{TreeEntry, source_tree_digest};

use crate::support::{Ran, Sandbox};

#[test]
#[ignore = "needs Git"]
fn interop_only_a_clean_checkout_is_identified_and_its_digest_is_the_contracts() {
    let sandbox = Sandbox::new();
    let root = sandbox.path("");
    let git = |line: &str| {
        let mut git = Command::new("git");
        git.args("-c user.name=t -c user.email=t@example.org -c commit.gpgsign=false".split(' '));
        Ran::of(git.args(line.split(' ')).current_dir(&root)).exits(0).stdout
    };
    std::fs::create_dir(sandbox.path("a")).unwrap();
    let files = [("a.txt", "one"), ("a/b", "two")];
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    assert_eq!((source::identify(&root), source::watched(&root)), (None, Vec::new()));

    for line in ["init", "add .", "commit -m first"] {
        git(line);
    }
    let entries =
        files.map(|(path, content)| TreeEntry::new("100644", path.as_bytes(), content.as_bytes()));
    let tree = source_tree_digest(entries).unwrap().to_string();
    assert_eq!(source::identify(&root), Some((git("rev-parse HEAD").trim().into(), Some(tree))));
    assert_eq!(source::identify(&sandbox.path("a")), None);
    let watched = source::watched(&root);
    assert!([".git/HEAD", "a/b"].iter().all(|name| watched.contains(&sandbox.path(name))));

    for change in ["a/b", "untracked"] {
        sandbox.write(change, "changed");
        assert_eq!(source::identify(&root), None, "{change}");
        git("checkout .");
    }
}
