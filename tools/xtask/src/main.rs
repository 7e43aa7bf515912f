//! Installs, tests and measures the workspace.

fn main() {}
