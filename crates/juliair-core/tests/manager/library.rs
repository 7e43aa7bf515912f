use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::intrinsics::Intrinsic;
use juliair_core::inkwell::types::BasicTypeEnum;
use juliair_core::{inspect, library_facts, verify_module};

#[test]
fn library_facts_are_what_llvm_does() {
    let (facts, context) = (library_facts(), Context::create());
    let (module, builder) = (context.create_module("test"), context.create_builder());
    let (pointer, word) = (context.ptr_type(Default::default()), context.i64_type());
    let declare =
        |name, types: &[BasicTypeEnum<'_>]| Intrinsic::find(name).unwrap().get_declaration(&module, types).unwrap();
    assert_eq!(facts.llvm().0, juliair_core::ir::llvm_major_version());

    let load = declare("llvm.masked.load", &[word.vec_type(2).into(), pointer.into()]);
    let gather = declare("llvm.masked.gather", &[word.vec_type(2).into(), pointer.vec_type(2).into()]);
    assert_eq!([load, gather].map(|access| access.count_params() == 4), [facts.masked_load_alignment(); 2]);

    let start = declare("llvm.lifetime.start", &[pointer.into()]);
    assert_eq!(start.count_params() == 2, facts.lifetime_size());
    let function = module.add_function("f", context.void_type().fn_type(&[], false), None);
    builder.position_at_end(context.append_basic_block(function, ""));
    let slot = builder.build_alloca(word, "").unwrap();
    let derived = builder.build_struct_gep(context.struct_type(&[word.into()], false), slot, 0, "").unwrap();
    let arguments = [word.const_int(8, false).into(), derived.into()];
    builder.build_call(start, &arguments[usize::from(!facts.lifetime_size())..], "").unwrap();
    builder.build_return(None).unwrap();
    assert_eq!(verify_module(&module).is_err(), facts.lifetime_on_alloca());

    let module = context.create_module("valid");
    let of_null =
        inspect(&module, &crate::runtime(), |cx| cx.module().pointer_type(0).null().pointer_alignment(cx.module()));
    assert_eq!(of_null > 1, facts.null_pointer_alignment());
}
