//! The tracks beside Lifecycle: how one trial of each is played.

pub mod boundary;
pub mod systembench;
