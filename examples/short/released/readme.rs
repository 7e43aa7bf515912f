use juliair_gc::inkwell::context::Context;
use juliair_gc::{Collector, GcBuilder, LowerGc, Runtime, ThreadState};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let collector = Collector::new("my_allocate", ThreadState::ThreadLocal("my_thread".into()));
    let runtime = Runtime::custom(collector)?;

    let context = Context::create();
    let (module, builder) = (context.create_module("example"), context.create_builder());
    let gc = GcBuilder::new(&runtime, &module, &builder)?;
    let function = module.add_function("nest", gc.tracked_type().fn_type(&[], false), None);
    builder.position_at_end(context.append_basic_block(function, "entry"));
    let inner = gc.allocate(8, 1)?; // Eight bytes, with the tag 1.
    gc.store(inner, 0, context.i64_type().const_int(42, false))?;
    let outer = gc.allocate(8, 2)?; // This may collect, so `inner` gets a root.
    gc.store(outer, 0, inner)?;
    builder.build_return(Some(&outer))?;

    LowerGc::default().run(&runtime, &module)?;
    println!("{}", module.to_string()); // Ordinary IR, for a JIT or an object file.
    Ok(())
}
