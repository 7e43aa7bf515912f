//! Reads the comments of one file, and holds jlopt to them. What does not hold panics.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use juliair_core::dialect::Collector;
use juliair_core::inkwell::context::Context;
use juliair_core::{PassManager, Runtime};
use regex_lite::Regex;
use test_support::{IrText, assert_unchanged, parse, refusal, versions};

/// A key and its text.
type Line<'a> = (&'a str, &'a str);

const COLLECTORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/collectors");

static LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^; ([A-Z]+)(?:: ?(.*))?$").unwrap());
static VALUE_NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[%!#]\d|%gc_slot_addr").unwrap());

#[derive(Debug)]
pub struct Failure {
    error: jlopt::Error,
    /// All that the command would write to standard error.
    pub message: String,
}

/// What jlopt prints, given `flags` and `file`. `%s` in the flags stands for `other`, and `%c` for the folder of collectors.
pub fn jlopt(flags: &str, file: &Path, other: &Path) -> Result<String, Failure> {
    let flags =
        flags.split(' ').map(|flag| flag.replace("%c", COLLECTORS).replace("%s", other.to_str().unwrap()).into());
    let (mut output, mut messages) = (Vec::new(), Vec::new());
    match jlopt::run(flags.chain([file.as_os_str().to_owned()]), io::empty(), &mut output, &mut messages) {
        Ok(()) => Ok(String::from_utf8(output).unwrap()),
        Err(error) => Err(Failure { message: format!("{}{error}", String::from_utf8_lossy(&messages)), error }),
    }
}

pub fn check(file: &Path) {
    let source = fs::read_to_string(file).unwrap();
    let first = source.lines().next().unwrap();
    assert!(first.starts_with("; ") && !LINE.is_match(first), "the first line must say what the file shows");
    let lines = source.lines().filter_map(|line| LINE.captures(line));
    let lines: Vec<Line<'_>> =
        lines.map(|line| (line.get(1).unwrap().as_str(), line.get(2).map_or("", |text| text.as_str()))).collect();
    assert!(matches!(lines[..], [("RUN", _), ..]), "the file does not say how to run it");
    for group in lines.chunk_by(|last, next| last.0 == "RUN" || next.0 != "RUN") {
        let (runs, expectations) = group.split_at(group.partition_point(|line| line.0 == "RUN"));
        assert!(expectations.iter().any(|line| line.0 != "IN"), "nothing is expected of `{}`", runs[0].1);
        for flags in runs.iter().flat_map(|run| for_each_version(run.1)) {
            Run { file, source: &source, flags: &flags }.check(expectations);
        }
    }
}

fn for_each_version(flags: &str) -> Vec<String> {
    if flags.contains("--julia=") || flags.contains("--collector=") {
        return vec![flags.to_owned()];
    }
    versions().map(|version| format!("--julia={version} {flags}")).collect()
}

/// Literal text, with regular expressions between `{{` and `}}`.
fn pattern(text: &str) -> String {
    assert!(!text.is_empty(), "an empty text matches everything");
    assert!(!VALUE_NUMBER.is_match(text), "`{text}` depends on how values are numbered");
    match text.split_once("{{") {
        None => regex_lite::escape(text),
        Some((literal, rest)) => {
            let (expression, rest) = rest.split_once("}}").expect("`{{` has no end");
            let rest = if rest.is_empty() { String::new() } else { pattern(rest) };
            format!("{}(?:{expression}){rest}", regex_lite::escape(literal))
        }
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

struct Run<'a> {
    file: &'a Path,
    source: &'a str,
    flags: &'a str,
}

impl Run<'_> {
    fn check(&self, expectations: &[Line<'_>]) {
        let flags = if self.flags.contains("--check-roots") || self.flags.contains("--print-root-plan") {
            self.flags.to_owned()
        } else {
            format!("-S {}", self.flags)
        };
        match jlopt(&flags, self.file, self.file) {
            Ok(output) => self.check_output(&output, expectations),
            Err(failure) => self.check_error(&failure, expectations),
        }
    }

    fn check_output(&self, output: &str, expectations: &[Line<'_>]) {
        // The verifier does not look inside constants as closely as the parser does.
        if output.starts_with("; ModuleID") {
            parse(&Context::create(), output);
        }
        // The file's name is in the first two lines, and must satisfy no expectation.
        let module = output.split_once("\nsource_filename").and_then(|(_, rest)| rest.split_once('\n'));
        let module = module.map_or(output, |(_, rest)| rest);
        let (mut scope, mut rest) = (module, module);
        for &(key, text) in expectations {
            let mut advance = |pattern: &str| regex(pattern).find(rest).map(|it| rest = &rest[it.end()..]).is_some();
            let holds = match key {
                "NEXT" => advance(&pattern(text)),
                "THEN" => advance(&format!(r"\A.*\n *{}", pattern(text))),
                "NONE" => !regex(&pattern(text)).is_match(scope),
                "COUNT" => {
                    let (count, text) = text.split_once(' ').expect("COUNT takes a number and a text");
                    regex(&pattern(text)).find_iter(scope).count() == count.parse::<usize>().unwrap()
                }
                "STORY" if text.is_empty() => scope.story().is_empty(),
                "STORY" => regex(&format!("^{}$", pattern(text))).is_match(&scope.story()),
                "IN" => {
                    scope = module.function(text.trim_start_matches('@'));
                    rest = scope;
                    true
                }
                "UNCHANGED" => {
                    assert_unchanged(&self.manager(), self.source);
                    true
                }
                _ => false,
            };
            assert!(holds, "with `{}`, `{key}: {text}` does not hold of\n{scope}\n{}", self.flags, scope.story());
        }
    }

    fn check_error(&self, Failure { error, message }: &Failure, expectations: &[Line<'_>]) {
        let flags = self.flags;
        assert_eq!(error.exit_code(), 1, "with `{flags}`: {error}");
        let findings = match error {
            jlopt::Error::Input { cause, .. } => cause.findings(),
            _ => &[],
        };
        let message = message.replace(self.file.to_str().unwrap(), "");
        let listed: Vec<_> = expectations.iter().filter(|line| line.0 == "FINDING").map(|line| line.1).collect();
        for &(key, text) in expectations {
            let holds = match key {
                "ERROR" => regex(&pattern(text)).is_match(&message),
                "FINDING" => findings.iter().map(|finding| finding.message()).eq(listed.iter().copied()),
                "AT" => findings[0].instruction().is_some_and(|it| regex(&pattern(text)).is_match(it)),
                "REFUSED" => {
                    let kind = refusal(&self.manager(), self.source).kind();
                    format!("{kind:?}") == text
                        && matches!(error, jlopt::Error::Input { cause, .. } if cause.kind() == kind)
                }
                _ => false,
            };
            assert!(holds, "with `{flags}`, `{key}: {text}` does not hold of the error\n{message}");
        }
    }

    /// The run's passes, as jlopt shows neither the module after a failure nor whether a change was reported.
    fn manager(&self) -> PassManager {
        let flag = |name: &str| self.flags.split(' ').find_map(|flag| flag.strip_prefix(name));
        let custom = |file: &str| Collector::from_json(&fs::read_to_string(file.replace("%c", COLLECTORS)).unwrap());
        let mut runtime = match flag("--collector=") {
            Some(file) => Runtime::custom(custom(file).unwrap()).unwrap(),
            None => Runtime::julia(flag("--julia=").unwrap()).unwrap(),
        };
        if let Some(policy) = flag("--gc-barrier=") {
            let dialect = runtime.dialect().with_gc_barrier(policy.parse().unwrap());
            runtime = runtime.with_dialect(dialect);
        }
        PassManager::new(&runtime).with_registry(juliair_pipeline::registry()).add_text(flag("-passes=").unwrap())
    }
}
