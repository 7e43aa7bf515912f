//! What a run gives, and what a program's comments say that it should.

use std::process::Command;

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
    /// It is `None` if a signal ended the process.
    pub status: Option<i32>,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("lox starts");
        let text = |bytes| String::from_utf8(bytes).expect("lox prints UTF-8");
        Self { stdout: text(output.stdout), stderr: text(output.stderr), status: output.status.code() }
    }

    /// Our parser recovers from errors as the book's Java one does, so lines for its C one do not count.
    pub fn expected_by(source: &str) -> Self {
        let mut outcome = Self { status: Some(0), ..Self::default() };
        for (line, number) in source.lines().zip(1..) {
            let after = |marker| line.split_once(marker).map(|(_, rest)| rest);
            let mut fail = |status, text: String| {
                outcome.status = Some(status);
                outcome.stderr += &text;
            };
            if let Some(message) = after("// expect runtime error: ") {
                fail(70, format!("{message}\n[line {number}]\n"));
            } else if let Some(rest) = after("// Error") {
                fail(65, format!("[line {number}] Error{rest}\n"));
            } else if let Some(rest) = after("// [line ").or(after("// [java line ")) {
                fail(65, format!("[line {rest}\n"));
            } else if let Some(text) = after("// expect:") {
                outcome.stdout += text.strip_prefix(' ').unwrap_or(text);
                outcome.stdout.push('\n');
            }
        }
        outcome
    }
}
