//! The part of lit's test format that Julia's tests use.

/// Flags of LLVM 15 and 16 that choose what later LLVMs no longer have.
const OBSOLETE: [&str; 2] = ["-enable-new-pm=0", "--opaque-pointers=0"];
/// Their counterparts, which choose what later LLVMs always do.
const REDUNDANT: [&str; 2] = [" -enable-new-pm=1", " --opaque-pointers=1"];

/// A test's commands for bash, which finds the test in `$TEST` and a free path in `$TEMPORARY`.
pub fn commands(test: &str) -> Vec<String> {
    let is_current = |line: &String| !OBSOLETE.iter().any(|flag| line.contains(flag));
    run_lines(test).into_iter().filter(is_current).map(substitute).collect()
}

/// One that ends with a backslash goes on in the next.
fn run_lines(test: &str) -> Vec<String> {
    let mut commands: Vec<String> = Vec::new();
    for line in test.lines().filter_map(|line| line.strip_prefix(';')?.trim_start().strip_prefix("RUN:")) {
        match commands.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., line.trim()),
            None => commands.push(line.trim().to_owned()),
        }
    }
    commands
}

/// Paths go through variables, so that the shell never reads one as code.
fn substitute(command: String) -> String {
    let command = REDUNDANT.iter().fold(command, |command, flag| command.replace(flag, ""));
    // Where the C++ aborts, jlopt exits with 1. A plain `not` fails on a crash.
    let command = command.replace("not --crash ", "not ");
    let command = command.replace("%{shlibext}", ".so").replace("%shlibext", ".so");
    command.replace("%s", "\"$TEST\"").replace("%t", "\"$TEMPORARY\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn run_lines_are_joined_and_substituted() {
        let test = "; RUN: opt --load=a%shlibext \\\r\n;RUN: %s -o %t\r\n; COM: RUN: no\n; RUN: true b%{shlibext}\n";
        assert_eq!(commands(test), [r#"opt --load=a.so "$TEST" -o "$TEMPORARY""#, "true b.so"]);
    }

    #[test]
    fn only_opaque_pointers_and_the_new_pass_manager_run() {
        let test = "; RUN: opt -enable-new-pm=0 --opaque-pointers=1 a\n\
                    ; RUN: opt -enable-new-pm=1 --opaque-pointers=0 b\n\
                    ; RUN: opt -enable-new-pm=1 --opaque-pointers=1 c\n";
        assert_eq!(commands(test), ["opt c"]);
    }
}
