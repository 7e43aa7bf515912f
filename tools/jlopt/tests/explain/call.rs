//! `--explain-call`.

use crate::{LOWER, jlopt};

/// Goes on to define `julia_two_4`, whose last brace is that of `f`.
const CALLS: &str = "
      %p = NEW
      call void @julia_two_4(i64 %n), !dbg !7
      call void @julia_two_4(i64 %n), !dbg !8
      br i1 %c, label %done, label %fail
    fail:
      call void @ijl_throw(ptr addrspace(10) %other), !dbg !8
      unreachable
    done:
      ret ptr addrspace(10) %p
    }
    define void @julia_two_4(i64 %n) {
      call ptr addrspace(10) @ijl_box_int64(i64 %n)
      call ptr addrspace(10) @ijl_apply_generic(ptr addrspace(10) null, ptr null, i32 0)
      call void @julia_two_4(i64 %n)
      ret void";

#[test]
fn every_allocation_of_every_callee_is_listed_once() {
    let expected = "julia_f_1: may allocate
  a.jl:7: `Point` of 16 bytes: it is returned
  a.jl:7: call of `two`: it may allocate
    in `two`, boxed `Int64`: it is used as an object
  a.jl:7: call of `two`: it may allocate
    in `two`, dynamic dispatch: the method is chosen at run time
  a.jl:8: call of `two`: its allocations are listed under another call
  a.jl:8: call of `ijl_throw`, only on the way to an error: throwing allocates
";
    assert_eq!(jlopt(&[LOWER, "--explain-call=f"], CALLS).unwrap(), expected);
    assert_eq!(jlopt(&[LOWER, "--explain-call=julia_idle_9"], CALLS).unwrap(), "julia_idle_9: no allocations\n");
    assert_eq!(jlopt(&[LOWER, "--explain-call=absent"], CALLS).unwrap_err().exit_code(), 1);
}

#[test]
fn the_toml_has_the_type_and_the_inlined_frames() {
    let toml = jlopt(&[LOWER, "--explain-call=f", "--toml"], CALLS).unwrap();
    for line in [
        r#"constant = "+Main.Point#1""#,
        r#"frames = [["f", "a.jl", 7], ["g", "base.jl", 99]]"#,
        r#"cause = "dispatch""#,
    ] {
        assert!(toml.lines().any(|its| its == line), "{line} in {toml}");
    }
}
