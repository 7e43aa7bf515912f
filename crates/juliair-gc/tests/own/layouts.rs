//! Data layouts that say something else of the GC address spaces than of plain pointers.

use juliair_gc::inkwell::AddressSpace;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::targets::TargetData;
use juliair_gc::{GcBuilder, LowerGc, Runtime, WriteBarrier};

use crate::front_end::{Result, both_lowerings, collector};

const WEBASSEMBLY: &str = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20";

/// Copies a struct of references from the stack to a new object, with a barrier for each.
fn lowered(layout: &str, lowering: LowerGc) -> Result<String> {
    let (context, runtime) =
        (Context::create(), Runtime::custom(collector().with_barrier(WriteBarrier::After("log".into())))?);
    let (module, builder) = (context.create_module("test"), context.create_builder());
    module.set_data_layout(&TargetData::create(layout).get_data_layout());
    let gc = GcBuilder::new(&runtime, &module, &builder)?;
    let (raw, tracked) = (context.ptr_type(AddressSpace::default()), gc.tracked_type());
    let fill = module.add_function("fill", context.void_type().fn_type(&[raw.into()], false), None);
    let function = module.add_function("copy", tracked.fn_type(&[raw.into()], false), None);
    gc.mark_thread_parameter(function, 0);
    builder.position_at_end(context.append_basic_block(function, "entry"));
    let pair = tracked.array_type(2);
    let slots = builder.build_alloca(pair, "slots")?;
    builder.build_store(slots, pair.const_zero())?;
    builder.build_call(fill, &[slots.into()], "")?;
    let object = gc.allocate(8, 0)?;
    gc.store(object, 0, builder.build_load(pair, slots, "")?)?;
    builder.build_return(Some(&object))?;
    lowering.run(&runtime, &module)?;
    Ok(module.to_string())
}

#[test]
fn references_have_the_size_of_a_pointer_on_webassembly() -> Result {
    for lowering in both_lowerings() {
        let expected = lowered(&WEBASSEMBLY.replace("-p10:8:8", ""), lowering)?;
        assert!(expected.contains("%gcframe") && expected.contains(" 4\n"), "{expected}");
        assert_eq!(lowered(WEBASSEMBLY, lowering)?, expected);
    }
    Ok(())
}
