//! What concerns the collector: how values and objects are laid out, and how a module is lowered and run.
//!
//! The rest of the compiler allocates, loads and stores through `GcBuilder`. It never names a root or a barrier.

use anyhow::{Result, anyhow};
use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use inkwell::values::{FunctionValue, PointerValue};
use juliair_gc::{GcBuilder, LowerGc, Runtime};
use juliair_heap::{Elements, Field, HeapConfig, Kind, Representation, TagSet, Thread};

use crate::syntax::ast::{ClassId, FunctionId};
use crate::{Options, Roots, runtime};

/// The word tags. A value's type is in its NaN box, so testing it reads no memory.
pub mod tag {
    /// [`NIL`](super::NIL) and [`ABSENT`](super::ABSENT).
    pub const SPECIAL: u32 = 1;
    pub const BOOLEAN: u32 = 2;
    /// Cells and extras, which are no values of Lox, have this one too.
    pub const STRING: u32 = 3;
    pub const CLOSURE: u32 = 4;
    pub const BOUND_METHOD: u32 = 5;
    pub const CLASS: u32 = 6;
    pub const INSTANCE: u32 = 7;
}

const WORDS: Representation = Representation::NanBoxed {
    integer_tag: tag::SPECIAL,
    object_tags: TagSet::of(&[tag::STRING, tag::CLOSURE, tag::BOUND_METHOD, tag::CLASS, tag::INSTANCE]),
};
const HEAP: HeapConfig = HeapConfig::new().with_representation(WORDS);

pub const NIL: u64 = WORDS.immediate_bits(0, tag::SPECIAL);
/// What a global, a slot or a method's place holds until it is defined. Programs never see it.
pub const ABSENT: u64 = WORDS.immediate_bits(1, tag::SPECIAL);
pub const FALSE: u64 = WORDS.immediate_bits(0, tag::BOOLEAN);

pub const STRING: Kind = Kind::new(0).with_elements(Elements::Bytes);

pub const CELL: Kind = Kind::new(0).with_references(1);
pub const CELL_VALUE: Field = CELL.reference(0);

/// A field that its instance has no slot for.
pub const EXTRA: Kind = Kind::new(0).with_words(1).with_references(2);
pub const EXTRA_NAME: Field = EXTRA.word(0);
pub const EXTRA_VALUE: Field = EXTRA.reference(0);
pub const EXTRA_NEXT: Field = EXTRA.reference(1);

pub const BOUND_METHOD: Kind = Kind::new(0).with_references(2).with_word_tag(tag::BOUND_METHOD);
pub const BOUND_CLOSURE: Field = BOUND_METHOD.reference(0);
pub const BOUND_RECEIVER: Field = BOUND_METHOD.reference(1);

/// Its references are the variables that it has captured.
pub const fn closure(function: FunctionId, captures: usize) -> Kind {
    Kind::new(function.0 as u32).with_words(2).with_references(captures).with_word_tag(tag::CLOSURE)
}
pub const CLOSURE_CODE: Field = closure(FunctionId(0), 0).word(0);
pub const CLOSURE_ARITY: Field = closure(FunctionId(0), 0).word(1);

/// Its elements are the closures of its methods, by their selectors.
pub const fn class(class: ClassId) -> Kind {
    Kind::new(class.0 as u32).with_words(1).with_elements(Elements::References).with_word_tag(tag::CLASS)
}
pub const ANY_CLASS: Kind = class(ClassId(0));
/// The code that makes an instance.
pub const CLASS_ALLOCATOR: Field = ANY_CLASS.word(0);

/// Each class declaration has a kind of instances, so the tag in an instance's header names its shape.
pub const fn instance(class: ClassId, slots: usize) -> Kind {
    Kind::new(class.0 as u32).with_references(2 + slots).with_word_tag(tag::INSTANCE)
}
pub const INSTANCE_CLASS: Field = instance(ClassId(0), 0).reference(0);
pub const INSTANCE_EXTRAS: Field = instance(ClassId(0), 0).reference(1);

pub const fn instance_slot(slot: usize) -> Field {
    instance(ClassId(0), slot + 1).reference(2 + slot)
}

/// The description of the collector that `GcBuilder` and `LowerGc` take.
pub fn describe(roots: Roots) -> Result<Runtime> {
    let config = if roots == Roots::Maps { HEAP.with_stack_maps() } else { HEAP };
    Ok(Runtime::custom(config.collector())?)
}

/// Adds a global variable that the collector knows of. It starts as [`ABSENT`].
pub fn add_global<'ctx>(gc: &GcBuilder<'_, 'ctx>, name: &str) -> Result<PointerValue<'ctx>> {
    Ok(gc.add_global_root(name, gc.immediate(ABSENT)?)?)
}

/// Spares the calls of a runtime function their roots, if it never allocates.
pub fn mark_if_leaf<'ctx>(gc: &GcBuilder<'_, 'ctx>, name: &str, function: FunctionValue<'ctx>) {
    if !["lox_intern", "lox_concatenate"].contains(&name) {
        gc.mark_leaf(function);
    }
}

/// Optimises the module, and places its roots and barriers.
pub fn lower(collector: &Runtime, module: &Module, machine: &TargetMachine, options: &Options) -> Result<()> {
    let lowering = if options.unoptimized { LowerGc::default().unoptimized() } else { LowerGc::default() };
    let lowering = if options.check { lowering.checked() } else { lowering };
    let lowering = if options.no_summaries { lowering.without_summaries() } else { lowering };
    let lowering = if options.count_allocations { lowering.counting_allocations() } else { lowering };
    lowering.run_for(collector, module, machine)?;
    Ok(())
}

/// Compiles a lowered module, and runs its script on a new heap.
pub fn run(module: &Module, level: OptimizationLevel) -> Result<()> {
    let engine = module.create_jit_execution_engine(level).map_err(|error| anyhow!("{error}"))?;
    for (name, address) in runtime::symbols() {
        if let Some(function) = module.get_function(name) {
            engine.add_global_mapping(&function, address);
        }
    }
    let heap = HEAP.start()?;
    let _loaded = heap.load(&engine, |engine| engine.run_static_constructors());
    // SAFETY: `emit` gives the entry this signature.
    let entry = unsafe { engine.get_function::<unsafe extern "C" fn(*const Thread)>(runtime::ENTRY)? };
    heap.attach(|thread| {
        runtime::start(thread);
        // SAFETY: The module was lowered for this heap, and is loaded.
        unsafe { entry.call(thread) };
        runtime::finish(thread);
    });
    engine.run_static_destructors();
    Ok(())
}

pub fn print_statistics(thread: &Thread) {
    let statistics = thread.statistics();
    eprintln!("allocated bytes: {}", statistics.allocated_bytes);
    eprintln!("copied bytes: {}", statistics.copied_bytes);
    eprintln!("live bytes: {}", statistics.live_bytes);
    eprintln!("peak bytes: {}", statistics.peak_bytes);
    eprintln!("minor collections: {}", statistics.minor_collections);
    eprintln!("major collections: {}", statistics.major_collections);
    eprintln!("total pause microseconds: {}", statistics.total_pause.as_micros());
    eprintln!("longest pause microseconds: {}", statistics.longest_pause.as_micros());
}
