//! The smallest use of juliair-gc: a function that nests two objects, compiled and run on juliair-heap.

use juliair_gc::inkwell::{OptimizationLevel, context::Context};
use juliair_gc::{GcBuilder, LowerGc, Runtime};
use juliair_heap::{HeapConfig, Kind, Thread};

const HEAP: HeapConfig = HeapConfig::new();
const NUMBER: Kind = Kind::new(0).with_words(1);
const CELL: Kind = Kind::new(1).with_references(1);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (runtime, context) = (Runtime::custom(HEAP.collector())?, Context::create());
    let (module, builder) = (context.create_module("example"), context.create_builder());
    let gc = GcBuilder::new(&runtime, &module, &builder)?;
    let nest = gc.external_function("nest", gc.function_type(&[], Some(gc.tracked_type().into()))?);
    builder.position_at_end(context.append_basic_block(nest, "entry"));
    let number = gc.allocate_object(NUMBER)?;
    gc.store(number, NUMBER.word(0), gc.word_type().const_int(42, false))?;
    let cell = gc.allocate_object(CELL)?; // This may collect and move `number`, which is no concern of yours.
    gc.store(cell, CELL.reference(0), number)?;
    builder.build_return(Some(&cell))?;
    LowerGc::default().run(&runtime, &module)?; // Leaves ordinary IR, for a JIT or an object file.

    let engine = module.create_jit_execution_engine(OptimizationLevel::Default)?;
    for (name, address) in juliair_heap::symbols() {
        module.get_function(name).inspect(|function| engine.add_global_mapping(function, address));
    }
    HEAP.start()?.attach(|thread| {
        type Nest = unsafe extern "C" fn(*const Thread) -> *mut u8;
        // SAFETY: `nest` was built with this signature, and returns an object.
        let cell = unsafe { thread.adopt(engine.get_function::<Nest>("nest")?.call(thread)) };
        thread.collect();
        assert_eq!(cell.reference(0).word(0), 42);
        Ok(())
    })
}
