//! `init-operation`. CI also builds what it writes, and runs its gate.

use crate::support::*;

#[test]
fn the_new_crate_carries_the_given_names_and_none_of_the_templates() {
    let folder = Sandbox::new();
    let mut init = folder.command(
        "init-operation --pack-id partner.acme.keys --operation-id maintainer --owner-id acme \
         --contribution-kind partner --destination keys --json --owner-display-name",
    );
    let written = Ran::of(init.arg(r#"Acme "Keys" \ Locks"#)).exits(0).json();
    let files = written["files"].as_array().unwrap().iter();
    let all: String =
        files.map(|name| folder.read(&format!("keys/{}", name.as_str().unwrap()))).collect();
    for expected in [
        r#"name = "keys""#,
        r#"PACK_ID: &str = "partner.acme.keys""#,
        r#"operation_id: "maintainer""#,
        r#"contribution_kind = "partner""#,
        r#"owner_display_name = "Acme \"Keys\" \\ Locks""#,
    ] {
        assert!(all.contains(expected), "{expected}");
    }
    assert!(!all.contains("example"), "{all}");
}

#[test]
fn what_cannot_become_a_pack_is_refused_and_nothing_is_written() {
    let folder = Sandbox::new();
    std::fs::create_dir(folder.path("taken")).unwrap();
    std::os::unix::fs::symlink("taken", folder.path("link")).unwrap();
    for (flags, cause) in [
        ("--pack-id Acme --destination new", "lower-case"),
        ("--pack-id a..b --destination new", "single"),
        ("--pack-id maintenance --destination new", "is taken"),
        ("--pack-id a --operation-id a --destination new", "must differ"),
        ("--pack-id a --contribution-kind partner --destination new", "`partner.maintainers.`"),
        ("--pack-id a --destination 1st", "cannot name a crate"),
        ("--pack-id a --destination new --source taken", "no source folder"),
        ("--pack-id a --destination taken", "exists"),
        ("--pack-id a --destination absent/new", "No such file"),
        ("--pack-id a --destination link/new", "symbolic link"),
    ] {
        folder.run(&format!("init-operation {flags}"), 1).says(cause);
    }
    assert_eq!(folder.files(), ["link", "taken"]);
    assert_eq!(std::fs::read_dir(folder.path("taken")).unwrap().count(), 0);
}
