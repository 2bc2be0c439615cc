//! The `boundarybench` command.

fn main() -> std::process::ExitCode {
    operatebench::cli::boundarybench::main()
}
