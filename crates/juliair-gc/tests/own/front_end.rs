//! A front end in miniature, and the JIT that runs what it builds.

use std::error::Error;

use juliair_gc::inkwell::builder::Builder;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::module::Module;
use juliair_gc::inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, IntValue, PointerValue};
use juliair_gc::inkwell::{AddressSpace, IntPredicate, OptimizationLevel};
use juliair_gc::{Collector, GcBuilder, LowerGc, Runtime, ThreadState, WriteBarrier};

use crate::heap::{self, Heap, TAG_SHIFT, Thread};

pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

pub fn collector() -> Collector {
    Collector::new("allocate", ThreadState::Argument).with_frame_chain_at(heap::FRAME_CHAIN)
}

pub fn both_lowerings() -> [LowerGc; 2] {
    [LowerGc::default().checked(), LowerGc::default().checked().unoptimized()]
}

/// Is inside `i64 main(ptr thread, i64 input)`.
pub struct FrontEnd<'a, 'ctx> {
    pub context: &'ctx Context,
    pub module: &'a Module<'ctx>,
    pub builder: &'a Builder<'ctx>,
    pub gc: GcBuilder<'a, 'ctx>,
    pub main: FunctionValue<'ctx>,
}

pub type Program = for<'a, 'ctx> fn(&FrontEnd<'a, 'ctx>) -> Result<IntValue<'ctx>>;

impl<'ctx> FrontEnd<'_, 'ctx> {
    pub fn number(&self, number: u64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(number, false)
    }

    pub fn input(&self) -> IntValue<'ctx> {
        self.main.get_last_param().unwrap().into_int_value()
    }

    pub fn object(&self, fields: &[PointerValue<'ctx>]) -> Result<PointerValue<'ctx>> {
        let object = self.gc.allocate(8 * fields.len() as u64, (fields.len() as u64) << TAG_SHIFT)?;
        (0..).zip(fields).try_for_each(|(index, &field)| self.gc.store(object, 8 * index, field))?;
        Ok(object)
    }

    pub fn field(&self, object: PointerValue<'ctx>, index: u64) -> Result<PointerValue<'ctx>> {
        Ok(self.gc.load(self.gc.tracked_type(), object, 8 * index)?.into_pointer_value())
    }

    pub fn small(&self, number: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        let doubled = self.builder.build_int_add(number, number, "")?;
        Ok(self.gc.immediate(self.builder.build_or(doubled, self.number(1), "")?)?)
    }

    /// A new object that holds `number`.
    pub fn boxed(&self, number: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        self.object(&[self.small(number)?])
    }

    pub fn unbox(&self, object: PointerValue<'ctx>) -> Result<IntValue<'ctx>> {
        Ok(self.builder.build_right_shift(self.gc.bits_of(self.field(object, 0)?)?, self.number(1), false, "")?)
    }

    /// Threads `start` through `step` for each index below the input, which is at least 1.
    pub fn fold(
        &self,
        start: impl BasicValue<'ctx>,
        step: impl FnOnce(BasicValueEnum<'ctx>, IntValue<'ctx>) -> Result<BasicValueEnum<'ctx>>,
    ) -> Result<BasicValueEnum<'ctx>> {
        let (builder, before) = (self.builder, self.builder.get_insert_block().unwrap());
        let [body, after] = ["body", "after"].map(|name| self.context.append_basic_block(self.main, name));
        builder.build_unconditional_branch(body)?;
        builder.position_at_end(body);
        let index = builder.build_phi(self.context.i64_type(), "index")?;
        let carried = builder.build_phi(start.as_basic_value_enum().get_type(), "carried")?;
        let result = step(carried.as_basic_value(), index.as_basic_value().into_int_value())?;
        let next = builder.build_int_add(index.as_basic_value().into_int_value(), self.number(1), "")?;
        let latch = builder.get_insert_block().unwrap();
        index.add_incoming(&[(&self.number(0), before), (&next, latch)]);
        carried.add_incoming(&[(&start, before), (&result, latch)]);
        let goes_on = builder.build_int_compare(IntPredicate::ULT, next, self.input(), "")?;
        builder.build_conditional_branch(goes_on, body, after)?;
        builder.position_at_end(after);
        Ok(result)
    }

    /// The same object, by way of a call that no optimiser sees through.
    pub fn escaped(&self, object: PointerValue<'ctx>) -> Result<PointerValue<'ctx>> {
        let signature = self.gc.tracked_type().fn_type(&[self.gc.tracked_type().into()], false);
        let identity = self
            .module
            .get_function("identity")
            .unwrap_or_else(|| self.module.add_function("identity", signature, None));
        Ok(self
            .builder
            .build_call(identity, &[object.into()], "")?
            .try_as_basic_value()
            .unwrap_basic()
            .into_pointer_value())
    }

    pub fn collect(&self) -> Result {
        self.collect_and_read(self.gc.thread()?).map(drop)
    }

    /// Calls [`heap::collect_and_read`].
    pub fn collect_and_read(&self, address: PointerValue<'ctx>) -> Result<IntValue<'ctx>> {
        let thread = self.gc.thread()?;
        let signature = self.context.i64_type().fn_type(&[thread.get_type().into(), address.get_type().into()], false);
        let name = "collect_and_read";
        let function =
            self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, signature, None));
        let call = self.builder.build_call(function, &[thread.into(), address.into()], "")?;
        Ok(call.try_as_basic_value().unwrap_basic().into_int_value())
    }
}

pub fn build<'ctx>(context: &'ctx Context, runtime: &Runtime, program: Program) -> Result<Module<'ctx>> {
    let (module, builder) = (context.create_module("test"), context.create_builder());
    let (raw, word) = (context.ptr_type(AddressSpace::default()), context.i64_type());
    let main = module.add_function("main", word.fn_type(&[raw.into(), word.into()], false), None);
    let gc = GcBuilder::new(runtime, &module, &builder)?;
    gc.mark_thread_parameter(main, 0);
    builder.position_at_end(context.append_basic_block(main, "entry"));
    let result = program(&FrontEnd { context, module: &module, builder: &builder, gc, main })?;
    builder.build_return(Some(&result))?;
    Ok(module)
}

/// The lowered module's text.
pub fn lower(collector: Collector, lowering: LowerGc, program: Program) -> Result<String> {
    let (context, runtime) = (Context::create(), Runtime::custom(collector)?);
    let module = build(&context, &runtime, program)?;
    lowering.run(&runtime, &module).inspect_err(|_| println!("{}", module.to_string()))?;
    juliair_core::verify_module(&module)?;
    Ok(module.to_string())
}

pub fn run(collector: &Collector, lowering: LowerGc, program: Program, input: u64) -> Result<(u64, Heap)> {
    let (context, runtime) = (Context::create(), Runtime::custom(collector.clone())?);
    let module = build(&context, &runtime, program)?;
    lowering.run(&runtime, &module).inspect_err(|_| println!("{}", module.to_string()))?;
    execute(collector, &module, input)
}

/// Calls `main` of a lowered module.
pub fn execute(collector: &Collector, module: &Module<'_>, input: u64) -> Result<(u64, Heap)> {
    juliair_core::verify_module(module)?;
    let engine = module.create_jit_execution_engine(OptimizationLevel::Less)?;
    for (name, address) in [
        ("allocate", heap::allocate as *const ()),
        ("allocate_class", heap::allocate_class as _),
        ("refuse_huge", heap::refuse_huge as _),
        ("identity", heap::identity as _),
        ("copy_word", heap::copy_word as _),
        ("stop", heap::stop as _),
        ("remember", heap::remember as _),
        ("log_store", heap::log_store as _),
        ("current", heap::current as _),
        ("collect_and_read", heap::collect_and_read as _),
    ] {
        module.get_function(name).inspect(|function| engine.add_global_mapping(function, address.addr()));
    }

    let mut heap = Heap::default();
    heap.header_words = collector.header_words() as usize;
    heap.is_generational = matches!(collector.barrier(), WriteBarrier::Generational(_));
    heap.has_buffers = collector.bump_pointer().is_some();
    let thread = Thread::new(heap);
    heap::CURRENT.set(&thread);
    // SAFETY: this is the signature of `main`.
    let result =
        unsafe { engine.get_function::<unsafe extern "C" fn(*const Thread, u64) -> u64>("main")?.call(&thread, input) };
    assert!(thread.frames.is_empty());
    assert_eq!(thread.heap.borrow().junk, 0, "{}", module.to_string());
    Ok((result, thread.heap.into_inner()))
}
