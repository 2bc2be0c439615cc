//! JUnit XML, which CI systems show as a list of tests.

use super::Sheet;
use crate::{
    cli::output::{Page, plain},
    evaluator::campaign::Floor,
};

pub(super) struct Case {
    pub class: String,
    pub name: String,
    pub outcome: Outcome,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Passed,
    Failed,
    /// Worth a look, and no reason for the exit status.
    Skipped,
}

impl Case {
    /// The floors, numbered where several agents have the same.
    pub fn of_floors(floors: &[Floor]) -> impl Iterator<Item = Self> {
        floors.iter().enumerate().map(|(at, floor)| {
            let before = floors[..at].iter().filter(|it| it.name == floor.name).count();
            Self {
                class: "floors".into(),
                name: if before == 0 {
                    floor.name.into()
                } else {
                    format!("{} {}", floor.name, before + 1)
                },
                outcome: if floor.ok { Outcome::Passed } else { Outcome::Failed },
                message: floor.detail.clone(),
            }
        })
    }
}

/// One suite, whose output is the text of `sheet`.
pub(super) fn document(sheet: &Sheet, cases: &[Case]) -> String {
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let tests = cases.len();
    let failures = count(Outcome::Failed);
    let skipped = count(Outcome::Skipped);
    let counts = format!(r#"tests="{tests}" failures="{failures}" errors="0""#);
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  \
         <testsuite name=\"{}\" {counts} skipped=\"{skipped}\" time=\"0\">\n",
        escaped(&sheet.title)
    );
    for Case { class, name, outcome, message } in cases {
        let (class, name, message) = (escaped(class), escaped(name), escaped(message));
        let body = match outcome {
            Outcome::Passed => format!("<system-out>{message}</system-out>"),
            Outcome::Failed => format!("<failure message=\"{message}\">{message}</failure>"),
            Outcome::Skipped => format!("<skipped message=\"{message}\"/>"),
        };
        xml += &format!(
            "    <testcase classname=\"{class}\" name=\"{name}\" time=\"0\">{body}</testcase>\n"
        );
    }
    let mut page = Page::default();
    sheet.describe(&mut page);
    let text: String = page.to_string().lines().map(|line| escaped(line) + "\n").collect();
    xml + &format!("    <system-out>{text}</system-out>\n  </testsuite>\n</testsuites>\n")
}

/// XML cannot hold control characters, U+FFFE or U+FFFF, even as references.
fn escaped(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    let text = plain(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    entities.iter().fold(text, |text, (character, entity)| text.replace(*character, entity))
}
