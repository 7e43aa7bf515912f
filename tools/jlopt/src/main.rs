//! The `jlopt` command.
#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    jlopt::main()
}
