//! Rules as files: a dialect of Rhai in which a stranger's script can be run safely.
//!
//! A script reads no file, clock or chance, prints nothing, and has a fixed number of steps for
//! each call. The same text and arguments therefore give the same result on any machine.
//!
//! ```
//! use std::sync::LazyLock;
//!
//! use operatebench_projections::script::{Language, Scene};
//!
//! static PLAIN: LazyLock<Language> = LazyLock::new(|| Language::new(&[]));
//!
//! let script = PLAIN.compile("sums.rhai", "fn double(n) { n * 2 }\nfn spin() { loop {} }")?;
//! assert_eq!(script.call("double", [21.into()], Scene::new(1000))?.value.as_int(), Some(42));
//! assert_eq!(script.call("spin", [], Scene::new(1000)).unwrap_err().line, Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod language;
mod library;
mod lint;
mod meter;
#[cfg(test)]
mod tests;
mod value;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
};

pub use error::ScriptError;
pub use language::{Language, Reply, Request};
pub use lint::Mention;
pub use meter::Scene;
use rhai::{AST, CallFnOptions, Dynamic, Map, Scope};
pub use value::Value;

/// The version of the language, its functions and its limits. Stored rules name it.
pub const DIALECT: u32 = 1;

/// The size limit of a script.
pub const MAX_SCRIPT_BYTES: usize = 256 << 10;

/// A script that has been compiled and checked. Threads may share it.
pub struct Script {
    language: &'static Language,
    file: String,
    text: String,
    ast: AST,
    constants: Arc<Map>,
    /// Once a call has been cut off no other is made, so that many episodes cannot multiply the wait.
    cut_off: OnceLock<ScriptError>,
}

/// What a call gave.
#[derive(Debug)]
#[non_exhaustive]
pub struct Called {
    /// What it returned; nothing if it was stopped.
    pub value: Value,
    /// What it asked of its host, in order.
    pub requests: Vec<Request>,
    /// The request that stopped it early, if one did.
    pub stop: Option<Request>,
}

impl Script {
    /// What messages call it.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// Its source.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Calls `function`. What it does to an argument that is [`Value::lent`] stays done.
    ///
    /// # Errors
    /// With the line at which it failed or ran out of steps.
    pub fn call<const N: usize>(
        &self,
        function: &str,
        args: [Value; N],
        scene: Scene,
    ) -> Result<Called, ScriptError> {
        if let Some(earlier) = self.cut_off.get() {
            return Err(earlier.clone());
        }
        let run = || {
            let options = CallFnOptions::new().eval_ast(false);
            let args = Vec::from(args.map(|it| it.0));
            let engine = &self.language.engine;
            engine.call_fn_with_options(options, &mut Scope::new(), &self.ast, function, args)
        };
        self.metered(scene, run).map_err(|error| {
            let closure = (error.cause == meter::IN_USE).then(|| self.line_of_locked_closure());
            let line = closure.flatten().or(error.line).or(self.line_of(function));
            let error = ScriptError { line, ..error };
            if error.is_cut_off { self.cut_off.get_or_init(|| error).clone() } else { error }
        })
    }

    /// Calls a function without parameters that gives a list of names, such as `dimensions`.
    ///
    /// # Errors
    /// If there is no such function, it gives anything else, or a name comes twice.
    pub fn names(&self, function: &str) -> Result<Vec<String>, ScriptError> {
        self.expect(function, &[])?;
        let given = self.call(function, [], Scene::new(Scene::FEW_STEPS))?.value;
        let texts =
            |items: Vec<Value>| items.iter().map(|it| it.as_str().map(Into::into)).collect();
        let names: Option<Vec<String>> = given.items().and_then(texts);
        let refuse = |cause| self.error_in(function, format_args!("{function}() {cause}"));
        let names = names.filter(|it| it.len() <= 200);
        let names = names.ok_or_else(|| refuse("must give a list of up to 200 names".into()))?;
        match names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
            Some((_, name)) => Err(refuse(format!("lists `{name}` twice"))),
            None => Ok(names),
        }
    }

    /// Says that something is wrong at `line`.
    pub fn error(&self, line: Option<usize>, cause: impl std::fmt::Display) -> ScriptError {
        ScriptError::new(&self.file, line, cause)
    }

    /// Says that something is wrong with `function`.
    pub fn error_in(&self, function: &str, cause: impl std::fmt::Display) -> ScriptError {
        self.error(self.line_of(function), cause)
    }

    fn metered(
        &self,
        scene: Scene,
        run: impl FnOnce() -> error::Outcome<Dynamic>,
    ) -> Result<Called, ScriptError> {
        let guarded = || catch_unwind(AssertUnwindSafe(|| run().and_then(Value::frozen)));
        let (result, end) = meter::measure(scene, &self.constants, guarded);
        let result = result.unwrap_or_else(|_| Err("the interpreter failed".into()));
        let meter::End { requests, stop, overrun } = end;
        match (result, overrun) {
            (result, Some(overrun)) => Err(ScriptError {
                is_cut_off: overrun.is_backstop(),
                ..self.error(result.err().and_then(|it| error::innermost(&it).1), overrun)
            }),
            _ if stop.is_some() => Ok(Called { value: Value::default(), requests, stop }),
            (Ok(value), None) => Ok(Called { value, requests, stop }),
            (Err(failure), None) => Err(error::of_run(&self.file, &failure)),
        }
    }
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Script").field(&self.file).finish()
    }
}
