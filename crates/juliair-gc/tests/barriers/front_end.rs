//! A front end in miniature, and the JIT that runs what it builds.

use std::error::Error;

use juliair_gc::inkwell::builder::Builder;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::execution_engine::ExecutionEngine;
use juliair_gc::inkwell::module::Module;
use juliair_gc::inkwell::values::{FunctionValue, IntValue, PointerValue};
use juliair_gc::inkwell::{AddressSpace, IntPredicate, OptimizationLevel};
use juliair_gc::{Collector, GcBuilder, LowerGc, PassManager, Report, Representation, Runtime};

use crate::heap::{self, Heap, TAG_SHIFT, Thread};

pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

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
    pub representation: Representation,
}

pub trait Program: for<'a, 'ctx> Fn(&FrontEnd<'a, 'ctx>) -> Result<IntValue<'ctx>> {}

impl<F: for<'a, 'ctx> Fn(&FrontEnd<'a, 'ctx>) -> Result<IntValue<'ctx>>> Program for F {}

/// Gives a closure the signature of a program.
pub fn program<F: for<'a, 'ctx> Fn(&FrontEnd<'a, 'ctx>) -> Result<IntValue<'ctx>>>(body: F) -> F {
    body
}

impl<'ctx> FrontEnd<'_, 'ctx> {
    pub fn number(&self, number: u64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(number, false)
    }

    pub fn input(&self) -> IntValue<'ctx> {
        self.main.get_last_param().unwrap().into_int_value()
    }

    pub fn null(&self) -> PointerValue<'ctx> {
        self.gc.tracked_type().const_null()
    }

    pub fn array(&self, length: u64) -> Result<PointerValue<'ctx>> {
        Ok(self.gc.allocate(8 * length, length << TAG_SHIFT)?)
    }

    pub fn field(&self, object: PointerValue<'ctx>, index: u64) -> Result<PointerValue<'ctx>> {
        Ok(self.gc.load(self.gc.tracked_type(), object, 8 * index)?.into_pointer_value())
    }

    pub fn offset(&self, index: IntValue<'ctx>) -> Result<IntValue<'ctx>> {
        Ok(self.builder.build_int_mul(index, self.number(8), "")?)
    }

    pub fn small(&self, number: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        if self.representation.tags_objects() {
            return Ok(self.gc.box_integer(number)?);
        }
        let doubled = self.builder.build_int_add(number, number, "")?;
        Ok(self.gc.immediate(self.builder.build_or(doubled, self.number(1), "")?)?)
    }

    /// A new object that holds `number`.
    pub fn boxed(&self, number: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        let object = self.array(1)?;
        self.gc.store(object, 0, self.small(number)?)?;
        Ok(object)
    }

    pub fn unbox(&self, object: PointerValue<'ctx>) -> Result<IntValue<'ctx>> {
        if self.representation.tags_objects() {
            return Ok(self.gc.unbox(self.field(object, 0)?)?);
        }
        Ok(self.builder.build_right_shift(self.gc.bits_of(self.field(object, 0)?)?, self.number(1), false, "")?)
    }

    /// The numbers in the boxes of an array, as the digits of one.
    pub fn digits(&self, array: PointerValue<'ctx>, length: u64) -> Result<IntValue<'ctx>> {
        (0..length).try_fold(self.number(0), |digits, index| {
            let shifted = self.builder.build_int_mul(digits, self.number(10), "")?;
            Ok(self.builder.build_int_add(shifted, self.unbox(self.field(array, index)?)?, "")?)
        })
    }

    /// Runs `body` for each index below `count`, which is at least 1.
    pub fn repeat(&self, count: IntValue<'ctx>, body: impl FnOnce(IntValue<'ctx>) -> Result) -> Result {
        let (builder, before) = (self.builder, self.builder.get_insert_block().unwrap());
        let [start, after] = ["body", "after"].map(|name| self.context.append_basic_block(self.main, name));
        builder.build_unconditional_branch(start)?;
        builder.position_at_end(start);
        let index = builder.build_phi(self.context.i64_type(), "index")?;
        body(index.as_basic_value().into_int_value())?;
        let next = builder.build_int_add(index.as_basic_value().into_int_value(), self.number(1), "")?;
        index.add_incoming(&[(&self.number(0), before), (&next, builder.get_insert_block().unwrap())]);
        builder.build_conditional_branch(
            builder.build_int_compare(IntPredicate::ULT, next, count, "")?,
            start,
            after,
        )?;
        builder.position_at_end(after);
        Ok(())
    }

    /// Collects, after which `object` is old and has escaped.
    pub fn collect(&self, object: PointerValue<'ctx>) -> Result<PointerValue<'ctx>> {
        let (thread, tracked) = (self.gc.thread()?, self.gc.tracked_type());
        let signature = tracked.fn_type(&[thread.get_type().into(), tracked.into()], false);
        let function =
            self.module.get_function("collect").unwrap_or_else(|| self.module.add_function("collect", signature, None));
        let call = self.builder.build_call(function, &[thread.into(), object.into()], "")?;
        Ok(call.try_as_basic_value().unwrap_basic().into_pointer_value())
    }
}

pub fn build<'ctx>(context: &'ctx Context, runtime: &Runtime, program: impl Program) -> Result<Module<'ctx>> {
    let (module, builder) = (context.create_module("test"), context.create_builder());
    let (raw, word) = (context.ptr_type(AddressSpace::default()), context.i64_type());
    let main = module.add_function("main", word.fn_type(&[raw.into(), word.into()], false), None);
    let gc = GcBuilder::new(runtime, &module, &builder)?;
    gc.mark_thread_parameter(main, 0);
    let representation = runtime.collector().unwrap().representation();
    builder.position_at_end(context.append_basic_block(main, "entry"));
    let result = program(&FrontEnd { context, module: &module, builder: &builder, gc, main, representation })?;
    builder.build_return(Some(&result))?;
    Ok(module)
}

/// Lowers `module`, and then runs LLVM's whole pipeline on it unless `lowering` only lowers.
pub fn lower(runtime: &Runtime, lowering: LowerGc, module: &Module<'_>) -> Result<Report> {
    let report = lowering.run(runtime, module).inspect_err(|_| println!("{}", module.to_string()))?;
    juliair_core::verify_module(module)?;
    if report.pass("jl-alloc-opt").is_some() {
        PassManager::new(runtime).add_llvm("default<O2>").run(module)?;
    }
    Ok(report)
}

/// Compiles a lowered module, and runs its constructors.
pub fn load<'ctx>(module: &Module<'ctx>, thread: &Thread) -> Result<ExecutionEngine<'ctx>> {
    let engine = module.create_jit_execution_engine(OptimizationLevel::None)?;
    for (name, address) in [
        ("allocate", heap::allocate as *const ()),
        ("stop", heap::stop as _),
        ("collect", heap::collect as _),
        ("log", heap::log as _),
        ("log_slot", heap::log_slot as _),
        ("shade", heap::shade as _),
        ("add_globals", heap::add_globals as _),
    ] {
        module.get_function(name).inspect(|function| engine.add_global_mapping(function, address.addr()));
    }
    module.get_global("table").inspect(|table| engine.add_global_mapping(table, thread.table.as_ptr().addr()));
    heap::CURRENT.set(thread);
    // MCJIT links a module when a function of it is first asked for.
    engine.get_function_address("main")?;
    engine.run_static_constructors();
    Ok(engine)
}

pub fn call_main(engine: &ExecutionEngine<'_>, thread: &Thread, input: u64) -> Result<u64> {
    // SAFETY: this is the signature of `main`.
    let result =
        unsafe { engine.get_function::<unsafe extern "C" fn(*const Thread, u64) -> u64>("main")?.call(thread, input) };
    assert!(thread.frames.is_empty());
    Ok(result)
}

pub struct Outcome {
    pub result: u64,
    pub heap: Heap,
    report: Report,
}

impl Outcome {
    pub fn counter(&self, what: &str) -> u64 {
        self.report.passes().iter().map(|pass| pass.counter(what)).sum()
    }
}

pub fn run_module(runtime: &Runtime, lowering: LowerGc, module: &Module<'_>, input: u64) -> Result<Outcome> {
    let report = lower(runtime, lowering, module)?;
    let thread = Thread::new(runtime.collector().unwrap());
    let result = call_main(&load(module, &thread)?, &thread, input)?;
    Ok(Outcome { result, heap: thread.heap.take(), report })
}

pub fn run(collector: &Collector, lowering: LowerGc, program: impl Program, input: u64) -> Result<Outcome> {
    let (context, runtime) = (Context::create(), Runtime::custom(collector.clone())?);
    run_module(&runtime, lowering, &build(&context, &runtime, program)?, input)
}
