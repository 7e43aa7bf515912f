use std::fmt::Write;

use juliair_gc::PropagateAddrspaces;

use crate::{assert_contains, manager, run_with};

fn propagate(source: &str) -> String {
    run_with(&manager("1.12").add(PropagateAddrspaces::default()).add_llvm("adce"), source).unwrap()
}

#[test]
fn every_kind_of_access_is_redirected() {
    let output = propagate(
        "define void @f(ptr %plain, ptr addrspace(11) %field) {
            %p = addrspacecast ptr %plain to ptr addrspace(11)
            %v = load i64, ptr addrspace(11) %p
            store i64 %v, ptr addrspace(11) %p
            atomicrmw add ptr addrspace(11) %p, i64 1 monotonic
            cmpxchg ptr addrspace(11) %p, i64 1, i64 2 monotonic monotonic
            call void @llvm.memset.p11.i64(ptr addrspace(11) %p, i8 0, i64 8, i1 false)
            call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %field, ptr addrspace(11) %p, i64 8, i1 false)
            ret void
        }
        declare void @llvm.memset.p11.i64(ptr addrspace(11), i8, i64, i1)
        declare void @llvm.memcpy.p11.p11.i64(ptr addrspace(11), ptr addrspace(11), i64, i1)",
    );
    assert!(!output.contains("addrspacecast"), "{output}");
    assert_contains(
        &output,
        &["@llvm.memset.p0.i64(ptr %plain", "memcpy.p11.p0.i64(ptr addrspace(11) %field, ptr %plain"],
    );
}

#[test]
fn a_loop_of_phis_selects_and_geps_is_followed() {
    let output = propagate(
        "define void @f(ptr addrspace(1) %global, i1 %c) {
        top:
            %start = addrspacecast ptr addrspace(1) %global to ptr addrspace(11)
            br label %loop
        loop:
            %p = phi ptr addrspace(11) [%start, %top], [%next, %loop]
            %step = getelementptr inbounds i64, ptr addrspace(11) %p, i64 1
            %next = select i1 %c, ptr addrspace(11) %step, ptr addrspace(11) null
            store i64 0, ptr addrspace(11) %next
            br label %loop
        }",
    );
    assert!(!output.contains("addrspace(11)"), "{output}");
    assert_contains(&output, &["phi ptr addrspace(1) [ %global, %top ]", "inbounds i64", "ptr addrspace(1) null"]);
}

#[test]
fn a_pointer_that_may_be_an_object_or_in_two_spaces_stays() {
    for other in ["ptr addrspace(10)", "ptr addrspace(3)"] {
        let output = propagate(&format!(
            "define i8 @f(ptr %plain, {other} %other, i1 %c) {{
                %a = addrspacecast ptr %plain to ptr addrspace(11)
                %b = addrspacecast {other} %other to ptr addrspace(11)
                %p = select i1 %c, ptr addrspace(11) %a, ptr addrspace(11) %b
                %v = load i8, ptr addrspace(11) %p
                ret i8 %v
            }}"
        ));
        assert_contains(&output, &["load i8, ptr addrspace(11) %p"]);
    }
}

#[test]
fn cycles_in_unreachable_code_end() {
    let source = "define void @f(ptr %plain, i1 %c) {
            ret void
        dead:
            %self = getelementptr i8, ptr addrspace(11) %self, i64 1
            store i8 0, ptr addrspace(11) %self
            %cast = addrspacecast ptr %plain to ptr addrspace(11)
            %either = select i1 %c, ptr addrspace(11) %cast, ptr addrspace(11) %self
            store i8 1, ptr addrspace(11) %either
            ret void
        }";
    let output = run_with(&manager("1.12").add(PropagateAddrspaces::default()), source).unwrap();
    assert_contains(&output, &["store i8 0, ptr addrspace(11) %self", "select i1 %c, ptr %plain, ptr poison"]);
}

#[test]
fn a_long_chain_needs_no_stack() {
    const LENGTH: usize = 30_000;
    let mut source = "define void @f(ptr %plain) {\n%p0 = addrspacecast ptr %plain to ptr addrspace(11)\n".to_owned();
    for link in 0..LENGTH {
        writeln!(source, "%p{} = getelementptr i8, ptr addrspace(11) %p{link}, i64 1", link + 1).unwrap();
    }
    write!(source, "store i8 0, ptr addrspace(11) %p{LENGTH}\nret void\n}}").unwrap();
    assert!(!propagate(&source).contains("addrspace"));
}
