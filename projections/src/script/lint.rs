//! Finding the mistakes of a script before it runs.

use rhai::{ASTFlags, ASTNode, Expr, FnCallExpr, Position, Stmt};

use super::{Script, ScriptError};
use crate::input::unknown_name;

/// The usual names of the arguments that are [`super::Value::fixed`].
const FIXED: [&str; 2] = ["episode", "observation"];

/// A place in a script at which a name is written out.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Mention<'a> {
    /// The `key` of `variable.key`.
    KeyOfVariable(&'a str),
    /// The `key` of `….parent.key`.
    KeyUnder(&'a str),
    /// Text that is this argument, from 0, of this function.
    Argument(&'a str, usize),
    /// The `text` of `….key == "text"`.
    ComparedWith(&'a str),
    /// Any text of `… in ["a", "b"]`.
    Listed,
    /// Any `key` of `….key`.
    Key,
    /// Any text.
    Text,
}

impl Script {
    /// Each of its functions, with the number of its parameters.
    pub fn functions(&self) -> impl Iterator<Item = (&str, usize)> {
        self.ast.iter_fn_def().map(|it| (it.name.as_str(), it.params.len()))
    }

    /// Whether it has a function of this name.
    pub fn has(&self, function: &str) -> bool {
        self.functions().any(|(name, _)| name == function)
    }

    /// Demands a `function` with as many parameters as `parameters` names.
    ///
    /// # Errors
    /// If it has none.
    pub fn expect(&self, function: &str, parameters: &[&str]) -> Result<(), ScriptError> {
        if self.functions().any(|it| it == (function, parameters.len())) {
            return Ok(());
        }
        let near = crate::input::nearest(function, self.functions().map(|it| it.0));
        let line = near.and_then(|near| self.line_of(near));
        Err(self.error(line, format_args!("it needs `fn {function}({})`", parameters.join(", "))))
    }

    /// Demands that each name written at `mention` be among the `known` names of a `what`.
    ///
    /// # Errors
    /// At the first that is not, with the nearest that is.
    pub fn check_names(
        &self,
        mention: Mention<'_>,
        what: &str,
        known: &[&str],
    ) -> Result<(), ScriptError> {
        self.first_mistake(|node| {
            let (name, position) = mention.at(node)?;
            (!known.contains(&name))
                .then(|| (position, unknown_name(what, name, known.iter().copied())))
        })
    }

    pub(super) fn line_of(&self, function: &str) -> Option<usize> {
        let found = self.ast.iter_fn_def().filter(|it| it.name == function);
        found.filter_map(|it| it.body.start_position().line()).min()
    }

    /// The line of a closure that uses the variable whose method runs it. Rhai's error has none.
    pub(super) fn line_of_locked_closure(&self) -> Option<usize> {
        let mut line = None;
        self.ast.walk(&mut |path| {
            if let Some(ASTNode::Stmt(Stmt::Share(captured))) = path.last() {
                let runs_it = |name: &str| path.iter().any(|it| root_of(it) == Some(name));
                let mut locked = captured.iter().map(|it| &it.0).filter(|it| runs_it(&it.name));
                let locked = locked.find(|it| !FIXED.contains(&&*it.name));
                line = locked.and_then(|it| it.pos.line());
            }
            line.is_none()
        });
        line
    }

    pub(super) fn check_outline(&self) -> Result<(), ScriptError> {
        let is_constant =
            |it: &&Stmt| matches!(it, Stmt::Var(_, flags, _) if flags.contains(ASTFlags::CONSTANT));
        match self.ast.statements().iter().find(|it| !is_constant(it) && !it.is_noop()) {
            Some(stray) => {
                Err(self.error(stray.position().line(), "only `fn` and `const` stand at the top"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_calls(&self) -> Result<(), ScriptError> {
        let provided = &self.language.functions;
        let own = std::collections::BTreeSet::from_iter(self.functions());
        self.first_mistake(|node| {
            let (call, position) = call_at(node)?;
            let name = call.name.as_str();
            // The parser writes a closure that captures as a call of `curry`, with no place of its own.
            let is_capture = name == "curry"
                && matches!(call.args.first(), Some(Expr::DynamicConstant(..)))
                && matches!(node, ASTNode::Expr(Expr::FnCall(..)));
            let is_method = matches!(node, ASTNode::Expr(Expr::MethodCall(..)));
            let is_operator = !name.starts_with(|it: char| it.is_alphabetic() || it == '_');
            if is_operator || is_capture || provided.contains(name) {
                return None;
            }
            let cause = match own.range((name, 0)..=(name, usize::MAX)).next() {
                Some(_) if is_method => format!("call your own function as `{name}(value, …)`"),
                Some(_) if own.contains(&(name, call.args.len())) => return None,
                Some((_, count)) => {
                    format!("`{name}` takes {count} arguments, not {}", call.args.len())
                }
                None => {
                    let known = provided.iter().copied().chain(own.iter().map(|it| it.0));
                    unknown_name("function", name, known.filter(|it| !it.contains('$')))
                }
            };
            Some((position, cause))
        })
    }

    /// Refuses a change to what a script was only shown, which Rhai would drop without a word.
    pub(super) fn check_assignments(&self) -> Result<(), ScriptError> {
        self.first_mistake(|node| {
            let ASTNode::Stmt(Stmt::Assignment(assignment)) = *node else { return None };
            let target = &assignment.1.lhs;
            let name = root_of(&target.into())?;
            let is_fixed = FIXED.contains(&name) || self.language.globals.contains(&name);
            is_fixed.then(|| (target.start_position(), format!("`{name}` cannot be changed")))
        })
    }

    /// Refuses `x > "100"` and `x > number("$1")`, which no number satisfies.
    pub(super) fn check_comparisons(&self) -> Result<(), ScriptError> {
        self.first_mistake(|node| {
            if let Some((written, at)) = Mention::Argument("number", 0).at(node) {
                let is_wrong = !written.parse::<f64>().is_ok_and(f64::is_finite);
                return is_wrong.then(|| (at, format!("\"{written}\" is no number")));
            }
            let (call, _) =
                call_at(node).filter(|it| ["<", "<=", ">", ">="].contains(&&*it.0.name))?;
            let is_number = |it: &(&str, _)| it.0.parse::<f64>().is_ok_and(f64::is_finite);
            let (written, at) = call.args.iter().filter_map(text).find(is_number)?;
            Some((
                at,
                format!("\"{written}\" is text; to compare numbers, write number(\"{written}\")"),
            ))
        })
    }

    /// Each text that is written at `mention`, with its line.
    pub fn mentions(&self, mention: Mention<'_>) -> Vec<(String, Option<usize>)> {
        let mut found = Vec::new();
        self.ast.walk(&mut |path| {
            let is_listed =
                |call: &ASTNode<'_>| call_at(call).is_some_and(|it| it.0.name == "contains");
            let here = match (mention, path) {
                (Mention::Listed, [.., call, ASTNode::Expr(Expr::Array(..)), item])
                    if is_listed(call) =>
                {
                    Mention::Text.at(item)
                }
                _ => path.last().and_then(|node| mention.at(node)),
            };
            found.extend(here.map(|(name, at)| (name.into(), at.line())));
            true
        });
        found
    }

    /// The mistake that comes first in a function. Only one is worded, as hints are dear.
    fn first_mistake(
        &self,
        mut check: impl FnMut(&ASTNode<'_>) -> Option<(Position, String)>,
    ) -> Result<(), ScriptError> {
        let mut found = None;
        self.ast.walk(&mut |path| {
            found = path.last().and_then(&mut check);
            found.is_none()
        });
        found.map_or(Ok(()), |(position, cause)| Err(self.error(position.line(), cause)))
    }
}

impl Mention<'_> {
    fn at<'s>(self, node: &ASTNode<'s>) -> Option<(&'s str, Position)> {
        match (self, *node) {
            (Self::KeyOfVariable(wanted), ASTNode::Expr(Expr::Dot(dot, ..))) => match &dot.lhs {
                Expr::Variable(variable, ..) if variable.1 == wanted => first_key(&dot.rhs),
                _ => None,
            },
            (Self::KeyUnder(parent), ASTNode::Expr(Expr::Dot(dot, ..))) => {
                first_key(&dot.rhs).filter(|_| key(&dot.lhs).is_some_and(|it| it.0 == parent))
            }
            (Self::Argument(function, index), _) => {
                let is_method = matches!(node, ASTNode::Expr(Expr::MethodCall(..)));
                text(
                    call_at(node)
                        .filter(|it| it.0.name == function && !is_method)?
                        .0
                        .args
                        .get(index)?,
                )
            }
            (Self::Key, ASTNode::Expr(expression)) => key(expression),
            (Self::Text, ASTNode::Expr(expression)) => text(expression),
            (Self::ComparedWith(wanted), _) => {
                let (call, _) = call_at(node).filter(|it| matches!(&*it.0.name, "==" | "!="))?;
                text(call.args.get(1)?).filter(|_| last_key(&call.args[0]) == Some(wanted))
            }
            _ => None,
        }
    }
}

fn call_at<'s>(node: &ASTNode<'s>) -> Option<(&'s FnCallExpr, Position)> {
    match *node {
        ASTNode::Stmt(Stmt::FnCall(call, position))
        | ASTNode::Expr(Expr::FnCall(call, position) | Expr::MethodCall(call, position)) => {
            Some((call, *position))
        }
        _ => None,
    }
}

/// The variable with which a chain of keys and methods starts.
fn root_of<'s>(node: &ASTNode<'s>) -> Option<&'s str> {
    match *node {
        ASTNode::Expr(Expr::Dot(chain, ..) | Expr::Index(chain, ..)) => match &chain.lhs {
            Expr::Variable(variable, ..) => Some(&variable.1),
            _ => None,
        },
        _ => None,
    }
}

fn text(expression: &Expr) -> Option<(&str, Position)> {
    match expression {
        Expr::StringConstant(text, position) => Some((text, *position)),
        _ => None,
    }
}

fn key(expression: &Expr) -> Option<(&str, Position)> {
    match expression {
        Expr::Property(property, position) => Some((&property.2, *position)),
        _ => None,
    }
}

fn first_key(chain: &Expr) -> Option<(&str, Position)> {
    match chain {
        Expr::Dot(rest, ..) | Expr::Index(rest, ..) => key(&rest.lhs),
        _ => key(chain),
    }
}

/// The `key` of `variable.key`. A longer chain may end in a payload's field of the same name.
fn last_key(chain: &Expr) -> Option<&str> {
    match chain {
        Expr::Dot(dot, ..) if matches!(dot.lhs, Expr::Variable(..)) => Some(key(&dot.rhs)?.0),
        _ => None,
    }
}
