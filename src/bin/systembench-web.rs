//! The `systembench-web` command.

fn main() -> std::process::ExitCode {
    operatebench::cli::workbench::main()
}
