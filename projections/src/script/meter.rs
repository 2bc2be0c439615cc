//! The limits of one call, and what its script can reach besides its arguments.
//!
//! Rhai's own limits bound neither memory nor time: one operation may copy a value of any size. So
//! a call pays in steps for each operation and for each byte that it reads from a variable or gets
//! from a function. Whatever it can build, it has then paid for.

use std::{
    cell::{Cell, RefCell},
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use rhai::{Dynamic, EvalContext, Map};

use super::{
    Request, Value,
    error::Outcome,
    value::{Frozen, Size},
};

const BYTES_PER_STEP: u64 = 64;
/// An operation knows no line, so a few more may run until a variable gives one.
const GRACE_BYTES: i64 = 64 * BYTES_PER_STEP as i64;
/// Steps bound a call to far less time than this.
const DEADLINE: Duration = Duration::from_secs(5);
/// Half the stack of a thread that Rust starts.
const STACK_BYTES: usize = 1 << 20;

/// Rhai locks a variable while a method of it runs.
pub(super) const IN_USE: &str = "a closure uses the variable whose method runs it, as in \
    `x.items.filter(|it| x.flag)`; first put the list in a variable of its own";

/// What a call is given besides its arguments.
#[derive(Debug, Clone)]
#[must_use]
pub struct Scene {
    steps: u64,
    globals: Vec<(&'static str, Value)>,
}

impl Scene {
    /// The steps of a call that has one small thing to decide.
    pub const FEW_STEPS: u64 = 200_000;

    /// A call of at most so many `steps`.
    pub fn new(steps: u64) -> Self {
        Self { steps, globals: Vec::new() }
    }

    /// Gives a value to a global of the language, or to a name that only its host's functions read.
    pub fn with(mut self, name: &'static str, value: Value) -> Self {
        self.globals.push((name, value));
        self
    }
}

/// Why a call was ended before its time.
#[derive(Debug, Clone, Copy)]
pub(super) enum Overrun {
    Steps(u64),
    Depth,
    Deadline,
    Stack,
}

impl Overrun {
    pub fn is_backstop(self) -> bool {
        matches!(self, Self::Deadline | Self::Stack)
    }
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Steps(steps) => write!(
                f,
                "it takes more than the limit of {steps} steps; look for an endless loop, or a long list that grows by `push`"
            ),
            Self::Depth => write!(f, "a value is nested deeper than {} levels", Size::DEEPEST),
            Self::Deadline => write!(f, "it was cut off after {} s", DEADLINE.as_secs()),
            Self::Stack => f.write_str("it was cut off, as its calls fill the stack"),
        }
    }
}

/// What a call leaves behind.
#[derive(Default)]
pub(super) struct End {
    pub requests: Vec<Request>,
    pub stop: Option<Request>,
    pub overrun: Option<Overrun>,
}

#[derive(Default)]
pub(super) struct Current {
    pub end: End,
    scene: Option<Scene>,
    constants: Option<Arc<Map>>,
    /// The variables that closures have captured. One that holds its own closure is never freed
    /// unless it is emptied.
    captured: Vec<Dynamic>,
    checked_at: Option<Instant>,
    spent: Duration,
}

thread_local! {
    pub(super) static CURRENT: RefCell<Current> = RefCell::default();
    static BYTES_LEFT: Cell<i64> = const { Cell::new(i64::MAX) };
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
}

impl Current {
    pub fn global(&self, name: &str) -> Option<&Value> {
        self.scene.as_ref()?.globals.iter().find(|it| it.0 == name).map(|it| &it.1)
    }
}

/// Runs one call under the limits of `scene`.
pub(super) fn measure<T>(scene: Scene, constants: &Arc<Map>, run: impl FnOnce() -> T) -> (T, End) {
    BYTES_LEFT.set(scene.steps.saturating_mul(BYTES_PER_STEP).try_into().unwrap_or(i64::MAX));
    mark_stack();
    let constants = Some(constants.clone());
    CURRENT.set(Current { scene: Some(scene), constants, ..Current::default() });
    let result = run();
    BYTES_LEFT.set(i64::MAX);
    let Current { end, captured, .. } = CURRENT.take();
    // Emptied before any is dropped, so that a chain of closures is not dropped by recursion.
    let emptied = |mut it: Dynamic| Some(std::mem::take(&mut *it.write_lock::<Dynamic>()?));
    drop(Vec::from_iter(captured.into_iter().filter_map(emptied)));
    (result, end)
}

pub(super) fn mark_stack() {
    STACK_BASE.set(stack_address());
}

pub(super) fn is_stack_full() -> bool {
    stack_address().abs_diff(STACK_BASE.get()) > STACK_BYTES
}

fn stack_address() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

/// Pays for `bytes`, before they are allocated wherever that can be known.
pub(super) fn charge(bytes: usize) -> Outcome<()> {
    let left = BYTES_LEFT.get().saturating_sub(bytes.try_into().unwrap_or(i64::MAX));
    BYTES_LEFT.set(left);
    if left >= 0 { Ok(()) } else { overrun(None) }
}

/// Ends the call for good, even if the script catches the error.
pub(super) fn overrun<T>(why: Option<Overrun>) -> Outcome<T> {
    CURRENT.with_borrow_mut(|current| {
        let Some(scene) = &current.scene else { return };
        current.end.overrun.get_or_insert(why.unwrap_or(Overrun::Steps(scene.steps)));
        halt();
    });
    Err(why.map_or_else(String::new, |why| why.to_string()).into())
}

/// Lets no further operation run.
pub(super) fn halt() {
    BYTES_LEFT.set(i64::MIN);
}

/// Pays for one operation. Rhai ends the call if this gives anything.
pub(super) fn on_progress(operations: u64) -> Option<Dynamic> {
    let left = BYTES_LEFT.get().saturating_sub(BYTES_PER_STEP as i64);
    BYTES_LEFT.set(left);
    let why = if left < -GRACE_BYTES {
        None
    } else if is_stack_full() {
        Some(Overrun::Stack)
    } else if operations.is_multiple_of(256) && is_late() {
        Some(Overrun::Deadline)
    } else {
        return None;
    };
    if CURRENT.with_borrow(|current| current.end.stop.is_none()) {
        let _: Outcome<()> = overrun(why);
    }
    Some(Dynamic::UNIT)
}

fn is_late() -> bool {
    CURRENT.with_borrow_mut(|current| {
        let now = Instant::now();
        // A long gap is more likely a suspended process, and so counts only in part.
        let gap = current.checked_at.replace(now).map(|then| (now - then).min(DEADLINE / 5));
        current.spent += gap.unwrap_or_default();
        current.spent > DEADLINE
    })
}

/// Pays for a variable that is read, and gives the value of a global or a constant.
pub(super) fn on_variable(name: &str, _: usize, context: EvalContext) -> Outcome<Option<Dynamic>> {
    let Some(value) = context.scope().get(name) else {
        let value = CURRENT.with_borrow(|current| {
            let constant = || current.constants.as_ref()?.get(name);
            current.global(name).map(|it| &it.0).or_else(constant).cloned()
        });
        return value.map(paid).transpose();
    };
    if value.is_shared() {
        if value.is_locked() {
            return Err(IN_USE.into());
        }
        if !Value::is_lent(value) {
            CURRENT.with_borrow_mut(|current| current.captured.push(value.clone()));
        }
    }
    charge(Size::of(value)?.copied)?;
    // A closure can then use the episode while a method of the same episode runs it.
    Ok(value.read_lock::<Frozen>().filter(|it| it.is_fixed).map(|it| Dynamic::from(it.clone())))
}

/// `value`, once a copy of it is paid for.
pub(super) fn paid(value: Dynamic) -> Outcome<Dynamic> {
    charge(Size::of(&value)?.copied).map(|()| value)
}
