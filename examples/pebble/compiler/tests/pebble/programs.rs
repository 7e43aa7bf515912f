//! The programs give the right output however often they collect, and hold a bounded heap.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{build, oracles, pebble, succeed};

const HEAP_MB: u64 = 8;

struct Program {
    name: &'static str,
    oracle: fn(i64) -> Vec<i64>,
    /// An argument that passes some hundreds of safepoints.
    small: i64,
    /// An argument that fills the heap many times.
    large: i64,
}

const PROGRAMS: [Program; 4] = [
    Program { name: "trees", oracle: oracles::trees, small: 4, large: 15 },
    Program { name: "interpreter", oracle: oracles::interpreter, small: 8, large: 28 },
    Program { name: "hash_map", oracle: oracles::hash_map, small: 100, large: 8_000_000 },
    Program { name: "threads", oracle: oracles::threads, small: 7, large: 500 },
];

impl Program {
    fn source(&self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../programs/{}.pebble", self.name))
    }

    fn expected(&self, argument: i64) -> String {
        (self.oracle)(argument).iter().map(|number| format!("{number}\n")).collect()
    }

    /// Checks the output, and returns the number of collections and the heap's peak.
    fn check(&self, command: &mut Command, argument: i64) -> [u64; 2] {
        command.arg(argument.to_string()).env("PEBBLE_STATS", "1").env("PEBBLE_HEAP_MB", HEAP_MB.to_string());
        let (output, statistics) = succeed(command);
        assert_eq!(output, self.expected(argument), "{command:?}");
        println!("{} {argument}: {}", self.name, statistics.trim().replace('\n', ", "));
        ["collections: ", "peak heap bytes: "]
            .map(|name| statistics.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse().unwrap())
    }

    fn check_under_stress(&self, command: &mut Command) {
        let [collections, _] = self.check(command.env("PEBBLE_STRESS", "1"), self.small);
        assert!(collections > 200, "{command:?}");
    }
}

#[test]
fn in_the_jit_they_pass_the_root_checker_and_survive_a_collection_at_every_safepoint() {
    for program in PROGRAMS {
        for roots in ["--roots=precise", "--roots=frames"] {
            program.check_under_stress(pebble(&program.source()).args([roots, "--check", "run"]));
            program.check_under_stress(pebble(&program.source()).args([roots, "--check", "--unoptimized", "run"]));
        }
    }
}

#[test]
fn as_executables_they_survive_that_too_and_hold_a_bounded_heap() {
    let dir = tempfile::tempdir().unwrap();
    for program in PROGRAMS {
        let executable = build(&program.source(), &["--check"], &dir);
        program.check_under_stress(&mut Command::new(&executable));
        let [collections, peak] = program.check(&mut Command::new(&executable), program.large);
        assert!(collections >= 10 && peak <= HEAP_MB << 20, "{}", program.name);
    }
}

#[test]
fn the_shadow_stack_is_a_correct_baseline() {
    let dir = tempfile::tempdir().unwrap();
    for program in PROGRAMS {
        program.check_under_stress(&mut Command::new(build(&program.source(), &["--roots=shadow-stack"], &dir)));
    }
}

/// `cargo xtask pebble --measure 1` compares them with their twins in OCaml, at full size.
#[test]
fn the_benchmarks_print_under_stress_what_they_print_on_boehms_collector() {
    let (dir, programs) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../programs"));
    for line in std::fs::read_to_string(programs.join("arguments.txt")).unwrap().lines() {
        let [name, small, _] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let source = programs.join(name).with_extension("pebble");
        let (expected, _) = succeed(Command::new(build(&source, &["--roots=boehm"], &dir)).arg(small));
        let (printed, _) = succeed(pebble(&source).args(["--check", "run", small]).env("JULIAIR_HEAP_STRESS", "5"));
        assert!(!printed.is_empty() && printed == expected, "{name}");
    }
}

#[test]
fn without_roots_each_fails_under_stress_and_only_then() {
    let dir = tempfile::tempdir().unwrap();
    for program in PROGRAMS {
        let mut command = Command::new(build(&program.source(), &["--roots=none"], &dir));
        assert_eq!(program.check(&mut command, program.small)[0], 0);
        let stressed = command.env("PEBBLE_STRESS", "1").current_dir(&dir).output().unwrap();
        assert_ne!(stressed.stdout, program.expected(program.small).as_bytes(), "{}", program.name);
    }
}
