//! Large functions, on a test thread's 2 MB of stack.

use crate::frames::straight;
use crate::support::*;

const N: usize = 20_000;

fn repeat(line: impl Fn(usize) -> String) -> String {
    (0..N).map(|index| line(index) + "\n").collect()
}

#[test]
fn many_objects_live_across_many_blocks() {
    let definitions = repeat(|i| {
        format!(
            "%v{i} = call T @make()\n+ root {i} %v{i}\nbr i1 %c, label %t{i}, label %j{i}\n\
             t{i}:\ncall void @collect()\nbr label %j{i}\nj{i}:"
        )
    });
    let uses = repeat(|i| format!("call void @use(T %v{i})\n+ root {i} null"));
    accepts(&format!("define void @f(i1 %c) {{\ntop:\n+ frame {N}\n{definitions}{uses}+ pop\nret void\n}}"));
}

#[test]
fn long_chains_of_offsets_fields_and_phis() {
    let chain = repeat(|i| {
        let next = i + 1;
        format!(
            "%g{i} = getelementptr i8, T %p{i}, i64 8\n%f{i} = load T, T %g{i}, !tbaa !2\n\
             br i1 %c, label %t{i}, label %b{next}\nt{i}:\nbr label %b{next}\n\
             b{next}:\n%p{next} = phi T [ %p{i}, %b{i} ], [ %f{i}, %t{i} ]"
        )
    });
    let start = "b0:\n+ frame 1\n%p0 = call T @make()\n! root 0 %p0";
    accepts(&format!("define void @f(i1 %c) {{\n{start}\n{chain}call void @use(T %p{N})\n+ pop\nret void\n}}"));
}

#[test]
fn a_long_chain_of_fields_that_are_each_used_at_a_safepoint() {
    let chain = repeat(|i| format!("%p{next} = load T, T %p{i}, !tbaa !2\ncall void @use(T %p{next})", next = i + 1));
    accepts(&straight(&format!("+ frame 1\n%p0 = call T @make()\n! root 0 %p0\n{chain}+ pop")));
}
