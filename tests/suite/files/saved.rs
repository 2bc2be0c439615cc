//! Files as editors, shells and other programs save them.

use operatebench::ledger::{Instant, Minutes};

use super::*;

/// What the command of `kind` reads in `bytes`.
#[track_caller]
fn reading(sandbox: &Sandbox, kind: &Kind, bytes: impl AsRef<[u8]>) -> String {
    sandbox.write(&kind.file, bytes);
    let ran = run(sandbox, &kind.line);
    assert_eq!(ran.code, 0, "{}: {ran:?}", kind.file);
    match kind.file.as_str() {
        "key" => {
            let signed = sandbox.read("again");
            fs::remove_file(sandbox.path("again")).unwrap();
            signed
        }
        // Each run has its own id and times.
        "sums.json" => report(sandbox, &ran).parse::<Value>().unwrap()["fingerprints"].to_string(),
        _ => ran.stdout,
    }
}

#[test]
#[ignore = "slow"]
fn every_kind_of_file_reads_the_same_however_it_was_saved() {
    let (sandbox, kinds) = kinds();
    for kind in &kinds {
        let clean = sandbox.read(&kind.file);
        let expected = reading(&sandbox, kind, &clean);
        let windows = format!("\u{feff}{clean}\n \n\n").replace('\n', "\r\n");
        let mut saved = vec![
            ("PowerShell", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("Notepad", windows.into_bytes()),
            ("big-endian", clean.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            ("no last line end", clean.trim_end().into()),
        ];
        // Two packs take a spec's digest over its text, as OperateBench does.
        let is_digest_of_text = [COMMERCE_PROFILES, COMPLIANCE].contains(&kind.file.as_str());
        if is_digest_of_text {
            saved.pop();
        } else if kind.syntax == Syntax::Yaml {
            saved.push(("comments", format!("# Zoë's\n---\n{clean}\n# 終\n...\n").into()));
            // In a card, `6.5` is a number and `"6.5"` is another value.
            if kind.file != "chilled_release.yaml" {
                saved.push(("quoted, without aliases", format!("{:#}", tree(&clean)).into()));
            }
        }
        for (how, bytes) in saved {
            assert_eq!(reading(&sandbox, kind, bytes), expected, "{}, {how}", kind.file);
        }
        sandbox.write(&kind.file, clean);
    }
}

#[test]
fn a_file_in_another_encoding_is_refused_with_its_line() {
    let (sandbox, kinds) = kinds();
    for kind in kinds.iter().filter(|kind| kind.file != "bundle.jsonl") {
        let clean = sandbox.read(&kind.file);
        let at = clean.find('"').or(clean.find('\n')).unwrap() + 1;
        let latin = [&clean.as_bytes()[..at], b"\xe9", &clean.as_bytes()[at..]].concat();
        sandbox.write(&kind.file, latin);
        let line = format!("line {}", clean[..=at].lines().count());
        run(&sandbox, &kind.line)
            .exits(1)
            .says(&kind.file)
            .says(&line)
            .says("save the file as UTF-8");
        sandbox.write(&kind.file, clean);
    }
}

#[test]
fn an_instant_with_an_offset_gives_the_clean_specs_episodes() {
    let mut respelt = 0;
    for pack in Registry::builtin().packs() {
        let clean = pack.pack().builtin_specs().remove(0).text;
        let load = |text: &str| pack.pack().load(&Source::parse("spec", text).unwrap()).unwrap();
        let expected = load(&clean);
        let mut text = clean.to_string();
        for (at, _) in clean.rmatch_indices(":00Z") {
            let instant: Instant = clean[at - 16..at + 4].parse().unwrap();
            let local = (instant + Minutes(90)).to_string();
            text.replace_range(at - 16..at + 4, &local.replace('T', " ").replace('Z', "+01:30"));
            respelt += 1;
        }
        let operation = load(&text);
        for scenario in expected.identity().scenario_ids {
            let terms = [&operation, &expected].map(|it| it.setting(&scenario).unwrap().scenario);
            assert_eq!(terms[0], terms[1]);
        }
        if pack.pack().info().id != COMMERCE_PROFILES {
            assert_eq!(operation.identity(), expected.identity());
        }
        let restored = pack.pack().restore(operation.document().clone()).unwrap();
        assert_eq!(restored.identity(), operation.identity());
    }
    assert!(respelt >= 8, "{respelt}");
}
