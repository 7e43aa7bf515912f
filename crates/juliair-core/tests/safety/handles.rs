//! Erased handles, wrong kinds and types, and the preconditions that LLVM only asserts.

use juliair_core::ir::{Attr, Builder, IntPredicate, Kind, LlvmIntrinsic, Ordering, Place};
use juliair_core::transform::{clone_bodies, declare_copy, inline_call, map_address_spaces};

use crate::{assert_refused, inspecting, named};

const MODULE: &str = include_str!("edited.ll");

#[test]
fn an_erased_instruction_can_be_read_and_not_used() {
    inspecting(MODULE, |cx| {
        let (module, function) = (cx.module(), cx.module().function("loops").unwrap());
        let (gep, load) = (named(function, "at"), named(function, "old"));
        cx.erase(gep);
        assert_eq!(
            [gep.strip_pointer_casts(), gep.strip_inbounds_offsets(), gep.underlying_object()],
            [gep.value(); 3]
        );
        assert_eq!((gep.gep_constant_offset(module), gep.pointer_alignment(module)), (None, 1));
        assert_refused("operand was erased", || load.set_operand(0, gep.value()));
        assert_refused("instruction was erased", || gep.set_operand(0, function.parameter(0).unwrap()));

        let block = function.add_block("gone", None);
        cx.erase_block(block);
        assert_refused("block was erased", || Builder::at_end(block).alloca(module.int_type(8), None));
        assert_refused("block was erased", || Builder::before(load).branch(block));
    });
}

#[test]
fn a_refused_edit_changes_nothing() {
    let ((), after) = inspecting(MODULE, |cx| {
        let m = cx.module();
        let [loops, shapes] = ["loops", "shapes"].map(|name| m.function(name).unwrap());
        let (entry, p, int) = (loops.entry().unwrap(), loops.parameter(0).unwrap(), m.int(64, 7));
        let (at, gep) = (Builder::at_start(entry), named(loops, "at"));
        let memcpy = m.function("llvm.memcpy.p0.p0.i64").unwrap().calls().next().unwrap();

        assert_eq!(m.llvm_intrinsic(LlvmIntrinsic::Memcpy, &[]), None);
        assert_eq!(m.llvm_intrinsic(LlvmIntrinsic::MaskedGather, &[int.ty(), p.ty()]), None);
        assert_refused("no zero", || m.void_type().null());
        assert_refused("1 to 2^23 bits", || m.int_type(0));
        assert_refused("at least one", || int.ty().vector(0));
        assert_refused("power of two", || m.number_attribute(Attr::Align, 3));
        assert_refused("of one type", || at.icmp(IntPredicate::Eq, m.int(128, 1), int));
        assert_refused("not one of that type", || at.binary(Kind::FAdd, int, int));
        assert_refused("sized type", || at.load(m.void_type(), p, 0));
        assert_refused("lead into that type", || at.gep(m.struct_type(&[int.ty()]), p, &[int, m.int(32, 1)]));
        assert_refused("no such field", || at.insert_value(int, int, &[0]));
        assert_refused("at least `monotonic`", || at.atomic_rmw("add", p, int, 0, Ordering::NotAtomic));
        assert_refused("parameter's type", || at.call(m.function("leaf").unwrap(), &[p]));
        assert_refused("another function", || at.freeze(shapes.parameter(0).unwrap()));
        assert_refused("another function", || at.branch(shapes.entry().unwrap()));
        assert_refused("only a block", || entry.terminator().set_operand(0, int));
        assert_refused("neither a block", || gep.set_operand(0, entry.value()));
        assert_refused("another class", || gep.set_operand(0, int));
        assert_refused("no field", || gep.set_operand(2, m.int(32, 9)));
        assert_refused("one of its type", || gep.replace_uses_with(int));
        assert_refused("constant number", || memcpy.set_operand(3, loops.parameter(2).unwrap()));
        assert_refused("that many arguments", || memcpy.set_callee(m.function("opaque").unwrap()));
        assert_refused("does not exist", || memcpy.add_attributes(Place::Parameter(9), &[m.attribute(Attr::Returned)]));
        assert_refused("source location", || gep.set_metadata(m.metadata_kind("dbg"), Some(m.metadata_node(&[]))));
        assert_refused("intrinsics", || m.add_function("llvm.memset.p0.i64", m.void_type().function(&[], false)));
        assert_refused("intrinsics", || m.function("opaque").unwrap().set_name("llvm.memmove.p0.p0.i64"));
        assert_refused("while its address spaces", || map_address_spaces(cx, &|space| (cx.erase(gep), space).1));
    });
    assert_eq!(after, inspecting(MODULE, |_| ()).1);
}

#[test]
fn a_metadata_operand_outlives_the_replacement_of_its_value() {
    let (printed, after) = inspecting(MODULE, |cx| {
        let mut printed = Vec::new();
        for (name, old, new) in [("shapes", "whole", "seen"), ("described", "b", "a")] {
            let function = cx.module().function(name).unwrap();
            let operands: Vec<_> = function.instructions().flat_map(|inst| inst.value().operands()).collect();
            named(function, old).replace_uses_with(named(function, new).value());
            cx.erase(named(function, old));
            printed.extend(operands.iter().filter(|it| it.kind() == Kind::Metadata).map(|it| it.ty().to_string()));
        }
        printed
    });
    assert!(printed.len() >= 2 && printed.iter().all(|ty| ty == "metadata"));
    assert_eq!(after.matches("@llvm.example(metadata i64 %seen)").count(), 2, "{after}");
    assert!(after.contains("!DIArgList(i64 %a, i64 %a)") && after.matches("i64 %a, ").count() == 4, "{after}");
}

#[test]
fn an_erased_block_leaves_the_phis_that_name_it() {
    let ir = "define i8 @f() { entry: br label %end  dead: br label %end  end: %x = phi i8 [1, %entry], [2, %dead]  ret i8 %x }";
    let ((), after) = inspecting(ir, |cx| cx.erase_block(cx.module().function("f").unwrap().blocks().nth(1).unwrap()));
    assert!(after.contains("%x = phi i8 [ 1, %entry ]\n"), "{after}");
}

#[test]
fn llvm_s_analyses_and_utilities_get_no_unfinished_function() {
    inspecting(MODULE, |cx| {
        let [loops, leaf] = ["loops", "leaf"].map(|name| cx.module().function(name).unwrap());
        let (tree, nest) = (cx.dominators(loops), cx.loops(loops));
        assert!(!tree.is_reachable(leaf.entry().unwrap()));

        let inner = nest.innermost(named(loops, "j").block()).unwrap();
        cx.erase(inner.header().terminator());
        assert_refused("end in a terminator", || inner.id());
        assert_refused("end in a terminator", || cx.loops(loops));
        assert_refused("valid function", || inline_call(cx, named(loops, "new").as_call().unwrap()));
        assert_refused("valid function", || clone_bodies(cx.module(), &[[loops, declare_copy(loops, "copy")]], &[]));
        assert!(!loops.is_inlinable());
    });
}
