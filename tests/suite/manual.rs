//! The README and the manual: their commands run, and their links lead somewhere.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use rayon::prelude::*;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|it| it.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    paths.chain([Path::new(ROOT).join("README.md")]).map(read).collect()
}

/// A page's `sh` blocks as one script. One marked `sh template` needs the reader's own files or
/// servers, and CI runs the `cargo` lines itself.
fn script(page: &str) -> String {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|it| it.strip_prefix("sh\n"));
    let lines = blocks.flat_map(str::lines).filter(|line| !line.starts_with("cargo "));
    let checked = |line: &str| match line.split_once("# exits ") {
        Some((command, code)) => {
            format!("set +e; {command}; code=$?; set -e; [ $code = {code:.1} ]\n")
        }
        None => format!("{line}\n"),
    };
    lines.map(checked).collect()
}

#[test]
#[ignore = "needs Bash and Python"]
fn interop_every_pages_commands_run_in_order() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_operatebench")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let scripts: Vec<_> = pages().into_iter().map(|(name, page)| (name, script(&page))).collect();
    assert!(scripts.iter().filter(|(_, script)| !script.is_empty()).count() >= 10);
    scripts.par_iter().for_each(|(name, script)| {
        let connects = ["--model", "-url", "bench serve", "bench-web", "bench mcp"];
        assert!(!connects.iter().any(|it| script.contains(it)), "{name:?} needs `sh template`");
        let folder = Sandbox::new();
        let mut bash = Command::new("bash");
        bash.args(["-exc", &format!("cp -r \"$0/examples\" .\n{script}"), ROOT]);
        bash.current_dir(folder.path("")).env("PATH", &path).env_remove("OPERATEBENCH_LEDGER");
        let ran = Ran::of(&mut bash);
        assert_eq!(ran.code, 0, "{name:?}: {}", ran.stderr);
    });
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
        let title = heading.trim_start_matches('#').trim().to_lowercase();
        title.chars().filter(kept).collect::<String>().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            if !target.exists() || !(heading.is_empty() || headings.any(|it| it == heading)) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn completions_know_each_programs_commands() {
    let folder = Sandbox::new();
    folder.run("completions bash", 0).says("regrade").says("--no-self-check");
    folder.run("completions fish --program boundarybench", 0).says("run-suite");
    folder.run("completions zsh --program systembench", 0).says("#compdef systembench");
}
