//! The Property Compliance operation: its spec, its steps and its own fold.
//!
//! A safety certificate falls due and is renewed, or a reviewer takes the case over. An episode is
//! a fixed list of steps, the world's included, and each step is one delivered event.

mod progress;
mod spec;
mod step;

pub use progress::{Progress, StepResult};
pub use spec::{Path, Spec};
pub use step::{Condition, Step};

/// The pack's id, which is also its specs' `operation_type`.
pub const PACK_ID: &str = "lettings.property_compliance.synthetic";

/// The terminal of a certificate that the registry has validated.
const RENEWED: &str = "certificate_renewed_final";
/// The terminal of a case that a reviewer took over, because access never came.
pub const EXCEPTION: &str = "human_exception_final";
