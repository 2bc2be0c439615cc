//! The `operatebench` command.

fn main() {}
