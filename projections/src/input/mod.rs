//! Files that people write, in YAML or JSON, read so that every problem has a file and a line.
//!
//! ```
//! use operatebench_projections::input::Source;
//!
//! #[derive(serde::Deserialize)]
//! struct Desk {
//!     clerks: u32,
//! }
//!
//! let source = Source::parse("desk.yaml", "# The front desk\nclerks: 0\n")?;
//! let desk: Desk = source.decode()?;
//! let problem = (desk.clerks == 0).then(|| source.root().key("clerks").problem("hire one"));
//! let refusal = source.unless(problem.into_iter().collect(), ()).unwrap_err();
//! assert_eq!(refusal.to_string(), "desk.yaml:2: clerks: hire one");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod instant;
mod nearest;
mod number;
mod place;
mod problem;
pub(crate) mod schema;
mod source;
#[cfg(test)]
mod tests;
mod tree;

pub use nearest::{nearest, unknown_name};
pub use place::Place;
pub use problem::{InputError, Problem};
pub use schema::json_schema;
pub use source::Source;
