//! What the records of an episode say.
//!
//! The structs here are the stored format. Those that packs and agents build have fixed fields, so
//! new information comes as a new kind of record.

mod arm;
mod call;
mod contract;
mod episode;
mod exclusion;
mod fact;
mod opening;
mod outcome;
mod payload;

pub use arm::Arm;
pub use call::*;
pub use contract::*;
pub use episode::*;
pub use exclusion::Exclusion;
pub use fact::*;
pub use opening::*;
pub use outcome::*;
pub use payload::Payload;

fn is_false(flag: &bool) -> bool {
    !flag
}
