use std::fmt::Write;

use juliair_gc::PropagateAddrspaces;
use test_support::{IrText, run};

use crate::manager;

#[test]
fn a_long_chain_needs_no_stack() {
    const LENGTH: usize = 30_000;
    let mut source = "define void @f(ptr %plain) {\n%p0 = addrspacecast ptr %plain to ptr addrspace(11)\n".to_owned();
    for link in 0..LENGTH {
        writeln!(source, "%p{} = getelementptr i8, ptr addrspace(11) %p{link}, i64 1", link + 1).unwrap();
    }
    write!(source, "store i8 0, ptr addrspace(11) %p{LENGTH}\nret void\n}}").unwrap();
    run(&manager("1.12").add(PropagateAddrspaces::default()).add_llvm("adce"), &source).unwrap().lacks("addrspace");
}
