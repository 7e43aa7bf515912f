//! A seeded sample of each campaign. `docs/stress.md` has the commands for the long ones.

use std::process::Command;

/// Routes and constructs that meet one hard case often. `docs/stress.md` says which.
const AIMS: [(&str, &str); 21] = [
    ("optimisers", "setjmp,thrown-objects,counted-loops"),
    ("pipeline", "setjmp,try-writes,preserve"),
    ("pipeline", "setjmp,try-writes"),
    ("lowering", "stack-structs,stack-addresses"),
    ("lowering", "stack-structs,masked-accesses"),
    ("lowering", "stack-structs,callee-writes"),
    ("copies", "stack-structs,copies"),
    ("optimisers", "records,copies"),
    ("lowering", "stack-structs,exchanges,counted-loops"),
    ("lowering", "byval,counted-loops"),
    ("pipeline", "dirty-cells,copies,allocators"),
    ("pipeline", "dirty-stacks"),
    ("lowering", "gathers"),
    ("lowering", "lane-intrinsics"),
    ("lowering", "scalable"),
    ("sinking", "bare-addresses,nodes"),
    ("sinking", "out-parameters,nodes"),
    ("sinking", "cells,padding"),
    ("optimisers", "recursion"),
    ("pipeline", "identity"),
    ("tuned", "routines,replaceable,derived-arguments"),
];

/// What a campaign prints. It must pass.
fn stress(arguments: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_jlstress")).args(arguments.split(' ')).output().unwrap();
    let [printed, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "jlstress {arguments}\n{printed}{complaint}");
    printed
}

/// The numbers in the line that has `label`.
fn numbers(printed: &str, label: &str) -> Vec<u64> {
    let line = printed.lines().find(|line| line.contains(label)).unwrap_or_else(|| panic!("no {label} in\n{printed}"));
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn programs_of_every_dialect_pass_the_checker_and_run_right() {
    for version in ["1.10", "1.11", "1.12", "1.13"] {
        let printed = stress(&format!("programs --julia={version} --count=40 --run-every=8"));
        assert_eq!(numbers(&printed, "programs pass"), [40, 40, 5]);
    }
}

#[test]
fn later_dialects_meet_cancellations_and_barriers_of_both_kinds() {
    for version in ["1.14", "1.15"] {
        let printed = stress(&format!("programs --with=barriers,cancellation --julia={version} --count=12"));
        for event in ["old objects queued", "image objects queued", "delivered inside", "deferred outside"] {
            assert!(numbers(&printed, event)[0] > 0, "{printed}");
        }
    }
}

#[test]
fn programs_aimed_at_each_hard_case_run_right() {
    for (route, constructs) in AIMS {
        let printed = stress(&format!("programs --route={route} --only={constructs} --count=8"));
        assert_eq!(numbers(&printed, "programs pass"), [8, 8, 8]);
    }
}

#[test]
fn programs_throw_objects_and_recurse_unless_those_are_left_out() {
    let aim = "programs --route=lowering --collector=off --no-check --count=8 --only=setjmp,thrown-objects,recursion";
    let (with, without) = (stress(aim), stress(&format!("{aim} --without=thrown-objects,recursion")));
    for event in ["objects thrown", "deep recursions"] {
        assert!(numbers(&with, event)[0] > 0, "{with}");
        assert_eq!(numbers(&without, event), [0]);
    }
}

#[test]
fn programs_run_right_when_objects_are_passed_and_returned_as_fields() {
    let aims = [
        ("routines", ["returned as fields", "identity tests"]),
        ("routines,closures,kept-parcels,raises", ["passed as fields", "exceptions raised"]),
    ];
    for subject in ["--route=tuned", "--custom --route=optimized"] {
        for (constructs, events) in aims {
            let printed = stress(&format!("programs {subject} --only={constructs} --count=16"));
            assert!(events.iter().all(|event| numbers(&printed, event)[0] > 0), "{printed}");
        }
    }
}

#[test]
fn programs_run_right_with_buffers_on_the_stack() {
    for subject in ["--julia=1.12 --route=tuned", "--custom --route=optimized"] {
        let printed = stress(&format!("programs {subject} --only=buffers,memory-buffers,raises --count=6"));
        assert!(numbers(&printed, "buffers moved")[0] > 0, "{printed}");
    }
}

#[test]
fn passing_fields_changes_neither_how_long_a_child_lives_nor_how_deep_jumps_go() {
    let printed = stress("programs --route=tuned --only=weak-references,preserve,tail-calls --count=6");
    for event in ["passed as fields", "returned as fields", "weak references", "loops of tail calls"] {
        assert!(numbers(&printed, event)[0] > 0, "{printed}");
    }
}

#[test]
fn the_checker_rejects_the_mutants_that_misbehave() {
    let printed = stress("mutants --count=12");
    for kind in ["root store", "barrier"] {
        assert!(matches!(numbers(&printed, kind)[..], [_, _, (1..), 0]), "{printed}");
    }
}

#[test]
fn programs_run_right_on_custom_collectors_of_every_kind() {
    let printed = stress("programs --custom --with=barriers,nodes --count=60 --run-every=2 --one-route");
    assert_eq!(numbers(&printed, "programs pass"), [60, 60, 30]);
    for event in ["old objects queued", "custom buffer", "custom size class", "custom barrier", "custom poll"] {
        assert!(numbers(&printed, event)[0] > 0, "{printed}");
    }
}

#[test]
fn a_custom_collector_s_mutants_that_misbehave_are_rejected() {
    let printed = stress("mutants --custom --with=barriers --count=8");
    for kind in ["root store", "barrier"] {
        assert!(matches!(numbers(&printed, kind)[..], [_, _, (1..), 0]), "{printed}");
    }
}

#[test]
fn the_checker_rejects_the_mutants_that_use_a_stale_address() {
    let printed = stress("mutants --custom --convention=moving,pinning --count=6");
    assert!(matches!(numbers(&printed, "reload")[..], [_, _, (1..), 0]), "{printed}");
}

#[test]
fn a_dynamic_language_runs_right_on_every_target() {
    for target in ["x86-64", "aarch64", "wasm32"] {
        let printed = stress(&format!("lisp --target={target} --count=60"));
        assert_eq!(numbers(&printed, "programs pass"), [60, 60, 60]);
        assert!(numbers(&printed, "objects moved")[0] > 0, "{printed}");
    }
}

#[test]
fn damaged_and_huge_modules_go_through_a_custom_collector_s_passes() {
    let printed = stress("fuzz --custom --count=20");
    assert!(matches!(numbers(&printed, "modules pass")[..], [20, 20, _, (1..)]));
    stress("scale --custom --no-growth --size=100");
}

#[test]
fn damaged_modules_are_lowered_or_refused() {
    let printed = stress("fuzz --count=40");
    assert!(matches!(numbers(&printed, "modules pass")[..], [40, 40, _, (1..)]));
}

#[test]
fn long_chains_need_no_stack() {
    stress("scale --no-growth --size=20000 --shape=geps,raw-geps");
}

#[test]
fn every_shape_goes_through_every_pass() {
    stress("scale --no-growth --size=200");
}
