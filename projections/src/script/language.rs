//! An interpreter that has only the allowed functions, and those that a host adds.

use std::{any::TypeId, collections::BTreeSet, ops::RangeInclusive, sync::Arc};

use rhai::{Dynamic, Engine, EvalAltResult, LexError, Map, Position, Scope, Token};

use super::{
    MAX_SCRIPT_BYTES, Scene, Script, ScriptError, Value, error, library,
    meter::{self, CURRENT},
};

/// A literal costs one step whatever its length.
const LONGEST_LITERAL: usize = 500;

/// The functions and globals that one kind of script has.
pub struct Language {
    pub(super) engine: Engine,
    /// It also limits literals. The limit would slow down the engine that runs.
    parser: Engine,
    pub(super) functions: BTreeSet<&'static str>,
    pub(super) globals: &'static [&'static str],
}

/// A script's call of one of its host's functions.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// The function.
    pub name: &'static str,
    /// Its arguments.
    pub args: Vec<Value>,
    /// The line of the call.
    pub line: Option<usize>,
}

/// A host's answer to a [`Request`].
#[derive(Debug)]
pub enum Reply {
    /// The function gives this value.
    Value(Value),
    /// The function gives this value, and the request is kept for the host.
    Keep(Value),
    /// The call ends here.
    Stop,
}

impl Request {
    /// The value that the call's [`Scene`] has under `name`.
    pub fn global(&self, name: &str) -> Value {
        CURRENT.with_borrow(|current| current.global(name).cloned()).unwrap_or_default()
    }

    /// How many requests of this call were kept before it with the same name and first argument.
    ///
    /// # Errors
    /// If the call is out of steps.
    pub fn repeats(&self) -> Result<usize, String> {
        let first = |it: &Self| (it.name, it.args.first().and_then(Value::as_str));
        let (all, same) = CURRENT.with_borrow(|current| {
            let kept = &current.end.requests;
            (kept.len(), kept.iter().filter(|it| first(it) == first(self)).count())
        });
        meter::charge(16 * all).map(|()| same).map_err(|_| String::new())
    }

    /// The argument at `index`, which must be text that is not empty. Messages call it `what`.
    ///
    /// # Errors
    /// If it is anything else.
    pub fn text(&self, index: usize, what: &str) -> Result<operatebench_ledger::json::Str, String> {
        let text = self.args.get(index).and_then(Value::as_str).filter(|it| !it.is_empty());
        text.ok_or_else(|| self.misfit(index, what, "text"))
    }

    /// Says that the argument at `index`, which is its `what`, is not `wanted`.
    pub fn misfit(&self, index: usize, what: &str, wanted: &str) -> String {
        let found = self.args.get(index).map(Value::to_json).unwrap_or_default();
        let found = serde_json::to_string(&found).unwrap_or_default();
        format!("{}(): the {what} must be {wanted}, and is {found:.80}", self.name)
    }
}

impl Language {
    /// A language in which scripts may read `globals`, and a key that a map lacks gives `()`.
    pub fn new(globals: &'static [&'static str]) -> Self {
        Self::with_keys(globals, false)
    }

    /// As [`Self::new`], but reading a key that a map lacks is an error.
    pub fn strict(globals: &'static [&'static str]) -> Self {
        Self::with_keys(globals, true)
    }

    #[allow(deprecated, reason = "Rhai marks its hooks so, as they may change; we pin its version")]
    fn with_keys(globals: &'static [&'static str], is_strict: bool) -> Self {
        let mut engine = Engine::new_raw();
        library::register(&mut engine, is_strict);
        engine.set_max_call_levels(24).set_max_variables(256);
        engine.set_fail_on_invalid_map_property(is_strict).set_max_strings_interned(0);
        engine.on_progress(meter::on_progress).on_var(meter::on_variable);

        let mut parser = Engine::new_raw();
        parser.set_max_expr_depths(64, 64).set_max_functions(1000);
        parser.set_max_string_size(LONGEST_LITERAL).set_strict_variables(true);
        // Reading `this` is not paid for.
        parser.disable_symbol("this").disable_symbol("eval");
        parser.on_parse_token(|token, _, _| {
            let cause = match &token {
                Token::Identifier(name) if name.len() > 100 => "a name is longer than 100 bytes",
                _ if meter::is_stack_full() => "it is nested too deeply",
                _ => return token,
            };
            Token::LexError(LexError::Runtime(cause.into()).into())
        });
        Self { engine, parser, functions: library::NAMES.split(' ').collect(), globals }
    }

    /// Adds the function `name`, which takes any of `counts` arguments.
    #[must_use]
    pub fn function(
        mut self,
        name: &'static str,
        counts: RangeInclusive<usize>,
        answer: fn(&Request) -> Result<Reply, String>,
    ) -> Self {
        self.functions.insert(name);
        for count in counts {
            let types = vec![TypeId::of::<Dynamic>(); count];
            self.engine.register_raw_fn(name, types, move |context, args| {
                let args = args.iter().map(|it| Value::frozen(it.flatten_clone()));
                let args = args.collect::<Result<_, _>>()?;
                let request = Request { name, args, line: context.call_position().line() };
                match answer(&request)? {
                    Reply::Value(value) => meter::paid(value.0),
                    Reply::Keep(value) => {
                        CURRENT.with_borrow_mut(|current| current.end.requests.push(request));
                        meter::paid(value.0)
                    }
                    Reply::Stop => {
                        CURRENT.with_borrow_mut(|current| current.end.stop = Some(request));
                        meter::halt();
                        Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, Position::NONE).into())
                    }
                }
            });
        }
        self
    }

    /// Compiles `text`; messages call it `file`.
    ///
    /// # Errors
    /// At the first mistake of syntax, unknown variable or unknown function.
    pub fn compile(&'static self, file: &str, text: &str) -> Result<Script, ScriptError> {
        if text.len() > MAX_SCRIPT_BYTES {
            return Err(ScriptError::new(file, None, "it is larger than the limit of 256 KiB"));
        }
        // Rhai hides a file's constants from its functions, so the parser is told their names.
        let declared = text.lines().filter_map(|line| line.strip_prefix("const "));
        let declared = declared.filter_map(|rest| rest.split(['=', ' ']).find(|it| !it.is_empty()));
        let mut known = Scope::new();
        for name in self.globals.iter().copied().chain(declared.take(256)) {
            known.push_constant(name, ());
        }
        meter::mark_stack();
        let ast = self.parser.compile_with_scope(&known, text);
        let mut script = Script {
            language: self,
            file: file.into(),
            text: text.into(),
            ast: ast.map_err(|it| error::of_syntax(file, text, self.globals, &it))?,
            constants: Arc::default(),
            cut_off: std::sync::OnceLock::new(),
        };
        script.check_outline()?;
        script.check_calls()?;
        script.check_assignments()?;
        script.check_comparisons()?;
        let constants = script.metered(Scene::new(Scene::FEW_STEPS), || {
            let mut scope = Scope::new();
            self.engine.run_ast_with_scope(&mut scope, &script.ast)?;
            Ok(scope.iter().map(|(name, _, value)| (name.into(), value)).collect::<Map>().into())
        })?;
        script.constants =
            super::value::with_map(&constants.value.0, Map::clone).unwrap_or_default().into();
        Ok(script)
    }
}
