//! What is wrong with a script, in its author's terms.

use std::fmt;

use rhai::{EvalAltResult, ParseError, ParseErrorType, Position};

use crate::input::{InputError, Problem, unknown_name};

pub(super) type Outcome<T> = Result<T, Box<EvalAltResult>>;

/// A mistake in a script, found when it was compiled or when it ran.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct ScriptError {
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// Whether this machine's time or stack ran out. Another machine might have got further, so this
    /// says nothing about a grade.
    pub is_cut_off: bool,
}

impl ScriptError {
    /// Says that something is wrong in `file`.
    pub fn new(file: &str, line: Option<usize>, cause: impl fmt::Display) -> Self {
        let cause = format!("{:.600}", cause.to_string());
        Self { file: file.into(), line, cause, is_cut_off: false }
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        InputError::from(self.clone()).fmt(f)
    }
}

impl From<ScriptError> for InputError {
    fn from(ScriptError { file, line, cause, .. }: ScriptError) -> Self {
        Self { file, problems: vec![Problem { line, path: String::new(), cause }] }
    }
}

/// The error inside any calls that passed it on, and the innermost line that is known.
pub(super) fn innermost(error: &EvalAltResult) -> (&EvalAltResult, Option<usize>) {
    let (found, line) = match error {
        EvalAltResult::ErrorInFunctionCall(_, _, inner, _) => innermost(inner),
        _ => (error, None),
    };
    (found, line.or(error.position().line()))
}

pub(super) fn of_run(file: &str, error: &EvalAltResult) -> ScriptError {
    use EvalAltResult::*;
    let (error, line) = innermost(error);
    let cause = match error {
        ErrorRuntime(thrown, _) => super::value::shown(thrown).unwrap_or_default(),
        ErrorPropertyNotFound(key, _) => format!("the map has no key `{key}`"),
        ErrorFunctionNotFound(call, _) => format!("no function takes these arguments: {call}"),
        ErrorStackOverflow(_) => "its calls are nested too deeply".into(),
        ErrorDataRace(..) => super::meter::IN_USE.into(),
        ErrorDotExpr(said, _) if said.contains("'()'") => {
            let key = said.split('\'').nth(1).unwrap_or_default();
            format!("`{key}` is asked of `()`, which is nothing; test for `()` first, or use `?.`")
        }
        other => without_position(&other.to_string()),
    };
    ScriptError::new(file, line, cause)
}

pub(super) fn of_syntax(
    file: &str,
    text: &str,
    globals: &[&str],
    error: &ParseError,
) -> ScriptError {
    let cause = match error.err_type() {
        ParseErrorType::VariableUndefined(name) => {
            let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
            let others = words.chain(globals.iter().copied()).filter(|it| it != name);
            match crate::input::nearest(name, others) {
                Some(near) => unknown_name("variable", name, [near]),
                None => format!("unknown variable `{name}`; declare it with `let`"),
            }
        }
        ParseErrorType::VariableExpected | ParseErrorType::PropertyExpected
            if let Some(word) = word_at(text, error.position()) =>
        {
            format!("`{word}` is a reserved word; choose another name")
        }
        ParseErrorType::PropertyExpected => {
            r#"a name must follow the dot; a fraction is written as number("0.5")"#.into()
        }
        other => other.to_string(),
    };
    ScriptError::new(file, error.position().line(), cause)
}

fn word_at(text: &str, at: Position) -> Option<String> {
    let rest = text.lines().nth(at.line()? - 1)?.chars().skip(at.position()? - 1);
    let rest = rest.skip_while(|it| it.is_whitespace());
    Some(String::from_iter(rest.take_while(char::is_ascii_alphabetic))).filter(|it| !it.is_empty())
}

fn without_position(said: &str) -> String {
    said.rsplit_once(" (line ").map_or(said, |(cause, _)| cause).into()
}
