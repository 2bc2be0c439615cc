//! The `systembench` command.

fn main() -> std::process::ExitCode {
    operatebench::cli::systembench::main(&operatebench::Registry::builtin())
}
