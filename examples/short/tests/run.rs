//! The examples print what they say they do.

use std::process::Command;

fn output_of(program: &str) -> String {
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn each_guides_program_prints_what_the_guide_shows() {
    assert_eq!(output_of(env!("CARGO_BIN_EXE_guide")), include_str!(concat!(env!("OUT_DIR"), "/guide.out")));
    let expected = include_str!(concat!(env!("OUT_DIR"), "/own-collector.out"));
    assert_eq!(output_of(env!("CARGO_BIN_EXE_own_collector")), expected);
}

#[test]
fn the_custom_pass_sees_only_the_allocation_that_stays() {
    let output = output_of(env!("CARGO_BIN_EXE_custom_pass"));
    assert!(output.contains("call void @profile(i64 24)") && output.ends_with("; sites profiled: 1\n"), "{output}");
}

#[test]
fn the_readme_shows_the_example_that_the_doctests_run() {
    let (_, code) = include_str!("../../../crates/juliair-gc/examples/smallest.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../README.md").contains(&format!("```rust\n{code}```")));
}

#[test]
fn the_programs_of_the_released_manual_still_work() {
    assert_eq!(output_of(env!("CARGO_BIN_EXE_released_guide")), include_str!("../released/guide.out"));
    let lowered = output_of(env!("CARGO_BIN_EXE_released_readme"));
    assert_eq!(lowered.matches("call ptr @my_allocate(").count(), 2, "{lowered}");
    assert!(lowered.contains("%gcframe") && !lowered.contains("addrspace"), "{lowered}");
}
