//! The `operatebench` command.

fn main() -> std::process::ExitCode {
    operatebench::cli::main(&operatebench::Registry::builtin())
}
