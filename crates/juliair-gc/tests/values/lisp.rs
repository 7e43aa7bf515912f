//! A Lisp in miniature, written once for every representation, and the JIT that runs it.

use std::error::Error;

use juliair_gc::inkwell::builder::Builder;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::module::{Linkage, Module};
use juliair_gc::inkwell::types::{BasicType, FunctionType};
use juliair_gc::inkwell::values::{BasicValue, BasicValueEnum, IntValue, PointerValue};
use juliair_gc::inkwell::{AddressSpace, IntPredicate, OptimizationLevel};
use juliair_gc::{Collector, FrameChain, GcBuilder, LowerGc, Poll, Representation, Runtime, TagSet};
use juliair_gc::{ThreadState, WriteBarrier};

use crate::heap::{self, COUNT_SHIFT, Heap, Thread};

pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
pub type Word<'ctx> = PointerValue<'ctx>;
pub type Program = for<'a, 'ctx> fn(&Lisp<'a, 'ctx>) -> Result<IntValue<'ctx>>;

pub const TAGGED: Representation = Representation::Tagged { bits: 3, integer_tag: 0, object_tags: TagSet::of(&[1, 3]) };
pub const NAN_BOXED: Representation = Representation::NanBoxed { integer_tag: 1, object_tags: TagSet::of(&[2, 7]) };
pub const REPRESENTATIONS: [Representation; 8] = [
    Representation::Pointers,
    Representation::SmallIntegers { bits: 1, tag: 1 },
    Representation::SmallIntegers { bits: 4, tag: 8 },
    TAGGED,
    Representation::Tagged { bits: 1, integer_tag: 0, object_tags: TagSet::of(&[1]) },
    Representation::Tagged { bits: 4, integer_tag: 1, object_tags: TagSet::of(&[0, 15]) },
    NAN_BOXED,
    Representation::NanBoxed { integer_tag: 7, object_tags: TagSet::of(&[1]) },
];

pub fn collector(representation: Representation, barrier: WriteBarrier) -> Collector {
    let collector = Collector::new("allocate", ThreadState::Argument)
        .with_representation(representation)
        .with_barrier(barrier)
        .with_poll(Poll::Call("collect".into()));
    if representation.tag_width() == 4 {
        collector.with_header(2, 2).with_granule(16)
    } else {
        collector.with_header(1, 2)
    }
}

pub fn generational() -> WriteBarrier {
    WriteBarrier::Generational("remember".into())
}

/// Each representation with each kind of barrier, and with objects that all move.
pub fn collectors() -> impl Iterator<Item = Collector> {
    REPRESENTATIONS.into_iter().flat_map(|words| {
        let after = WriteBarrier::After("log_store".into());
        let [plain, generational, after] = [WriteBarrier::None, generational(), after].map(|it| collector(words, it));
        [plain.clone(), generational, after.clone(), plain.with_moving_objects(), after.with_moving_objects()]
    })
}

pub fn both_lowerings() -> [LowerGc; 2] {
    [LowerGc::default().checked(), LowerGc::default().checked().unoptimized()]
}

/// The types of objects. A type is in the header, and also in the word tag if there are two for objects.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Pair = 4,
    Vector = 8,
}

/// Is inside `i64 main(ptr thread, i64 input)`.
pub struct Lisp<'a, 'ctx> {
    pub context: &'ctx Context,
    pub module: &'a Module<'ctx>,
    pub builder: &'a Builder<'ctx>,
    pub gc: GcBuilder<'a, 'ctx>,
    pub words: Representation,
    pub input: IntValue<'ctx>,
}

impl<'ctx> Lisp<'_, 'ctx> {
    pub fn number(&self, number: u64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(number, false)
    }

    pub fn nil(&self) -> Word<'ctx> {
        self.gc.tracked_type().const_null()
    }

    /// With plain pointers, the front end tags its integers itself.
    pub fn fixnum(&self, number: IntValue<'ctx>) -> Result<Word<'ctx>> {
        if self.words != Representation::Pointers {
            return Ok(self.gc.box_integer(number)?);
        }
        let doubled = self.builder.build_left_shift(number, self.number(1), "")?;
        Ok(self.gc.immediate(self.builder.build_or(doubled, self.number(1), "")?)?)
    }

    /// The number in a word, after a test that it is a fixnum.
    pub fn value(&self, word: Word<'ctx>) -> Result<IntValue<'ctx>> {
        if self.words != Representation::Pointers {
            self.require(self.gc.is_integer(word)?, word)?;
            return Ok(self.gc.unbox(word)?);
        }
        self.require(self.builder.build_not(self.gc.is_object(word)?, "")?, word)?;
        Ok(self.builder.build_right_shift(self.gc.bits_of(word)?, self.number(1), true, "")?)
    }

    pub fn add(&self, left: Word<'ctx>, right: Word<'ctx>) -> Result<Word<'ctx>> {
        self.fixnum(self.builder.build_int_add(self.value(left)?, self.value(right)?, "")?)
    }

    pub fn word_tag(&self, ty: Type) -> u32 {
        let mut tags = self.words.object_tags().iter();
        if ty == Type::Pair { tags.next() } else { tags.last() }.unwrap()
    }

    pub fn object(&self, ty: Type, fields: &[Word<'ctx>]) -> Result<Word<'ctx>> {
        let count = fields.len() as u64;
        let object = self.gc.allocate_as(self.word_tag(ty), 8 * count, count << COUNT_SHIFT | ty as u64)?;
        (0..).zip(fields).try_for_each(|(index, &field)| self.gc.store(object, 8 * index, field))?;
        Ok(object)
    }

    pub fn cons(&self, car: Word<'ctx>, cdr: Word<'ctx>) -> Result<Word<'ctx>> {
        self.object(Type::Pair, &[car, cdr])
    }

    /// A field, by way of a function of the module that first tests the object's type.
    pub fn field(&self, ty: Type, object: Word<'ctx>, index: IntValue<'ctx>) -> Result<Word<'ctx>> {
        let (name, word) = (format!("field{}", ty as u64), self.gc.tracked_type());
        let signature = word.fn_type(&[word.into(), index.get_type().into()], false);
        if self.module.get_function(&name).is_none() {
            let caller = self.builder.get_insert_block().unwrap();
            let accessor = self.module.add_function(&name, signature, Some(Linkage::Internal));
            self.builder.position_at_end(self.context.append_basic_block(accessor, ""));
            let [object, index] = accessor.get_params()[..] else { unreachable!() };
            self.require_type(ty, object.into_pointer_value())?;
            let offset = self.builder.build_int_mul(index.into_int_value(), self.number(8), "")?;
            self.builder.build_return(Some(&self.gc.load(word, object.into_pointer_value(), offset)?))?;
            self.builder.position_at_end(caller);
        }
        Ok(self.call(&name, signature, &[object.into(), index.into()])?.unwrap().into_pointer_value())
    }

    pub fn car(&self, pair: Word<'ctx>) -> Result<Word<'ctx>> {
        self.field(Type::Pair, pair, self.number(0))
    }

    pub fn cdr(&self, pair: Word<'ctx>) -> Result<Word<'ctx>> {
        self.field(Type::Pair, pair, self.number(1))
    }

    fn require_type(&self, ty: Type, word: Word<'ctx>) -> Result {
        self.require(self.gc.is_object(word)?, word)?;
        if self.words != Representation::Pointers {
            self.require(self.gc.has_word_tag(word, self.word_tag(ty))?, word)?;
        }
        let found = self.builder.build_and(self.gc.tag_of(word)?, self.number((1 << COUNT_SHIFT) - 1), "")?;
        self.require(self.builder.build_int_compare(IntPredicate::EQ, found, self.number(ty as u64), "")?, word)
    }

    /// Unless `holds`, gives `culprit` to the runtime, and so lets it escape.
    pub fn require(&self, holds: IntValue<'ctx>, culprit: Word<'ctx>) -> Result {
        let function = self.builder.get_insert_block().unwrap().get_parent().unwrap();
        let [wrong, right] = ["wrong", "right"].map(|name| self.context.append_basic_block(function, name));
        self.builder.build_conditional_branch(holds, right, wrong)?;
        self.builder.position_at_end(wrong);
        self.call(
            "type_error",
            self.context.void_type().fn_type(&[culprit.get_type().into()], false),
            &[culprit.into()],
        )?;
        self.gc.mark_leaf(self.module.get_function("type_error").unwrap());
        self.builder.build_unreachable()?;
        self.builder.position_at_end(right);
        Ok(())
    }

    /// The same word, by way of a call that no optimiser sees through.
    pub fn opaque(&self, word: Word<'ctx>) -> Result<Word<'ctx>> {
        let signature = word.get_type().fn_type(&[word.get_type().into()], false);
        Ok(self.call("identity", signature, &[word.into()])?.unwrap().into_pointer_value())
    }

    fn call(
        &self,
        name: &str,
        signature: FunctionType<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        let callee = self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, signature, None));
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.into()).collect();
        Ok(self.builder.build_call(callee, &arguments, "")?.try_as_basic_value().basic())
    }

    /// Threads `start` through `step` for each index below the input, which is at least 1.
    pub fn fold(
        &self,
        start: Word<'ctx>,
        step: impl FnOnce(Word<'ctx>, IntValue<'ctx>) -> Result<Word<'ctx>>,
    ) -> Result<Word<'ctx>> {
        let (builder, before) = (self.builder, self.builder.get_insert_block().unwrap());
        let [body, after] =
            ["body", "after"].map(|name| self.context.append_basic_block(before.get_parent().unwrap(), name));
        builder.build_unconditional_branch(body)?;
        builder.position_at_end(body);
        let index = builder.build_phi(self.context.i64_type(), "index")?;
        let carried = builder.build_phi(start.get_type().as_basic_type_enum(), "carried")?;
        let result = step(carried.as_basic_value().into_pointer_value(), index.as_basic_value().into_int_value())?;
        let next = builder.build_int_add(index.as_basic_value().into_int_value(), self.number(1), "")?;
        let latch = builder.get_insert_block().unwrap();
        index.add_incoming(&[(&self.number(0), before), (&next, latch)]);
        carried.add_incoming(&[(&start as &dyn BasicValue<'ctx>, before), (&result, latch)]);
        builder.build_conditional_branch(
            builder.build_int_compare(IntPredicate::ULT, next, self.input, "")?,
            body,
            after,
        )?;
        builder.position_at_end(after);
        Ok(result)
    }

    /// `odd` if the input is, and otherwise `even`.
    pub fn by_parity(&self, odd: Word<'ctx>, even: Word<'ctx>) -> Result<Word<'ctx>> {
        let is_odd = self.builder.build_int_truncate(self.input, self.context.bool_type(), "")?;
        Ok(self.builder.build_select(is_odd, odd, even, "")?.into_pointer_value())
    }

    /// The conditions as the bits of a number, the first lowest.
    pub fn flags(&self, conditions: &[IntValue<'ctx>]) -> Result<IntValue<'ctx>> {
        (0..).zip(conditions).try_fold(self.number(0), |flags, (place, &condition)| {
            let bit = self.builder.build_int_z_extend(condition, self.context.i64_type(), "")?;
            Ok(self.builder.build_or(flags, self.builder.build_left_shift(bit, self.number(place), "")?, "")?)
        })
    }
}

pub fn lower<'ctx>(
    context: &'ctx Context,
    collector: &Collector,
    lowering: LowerGc,
    program: Program,
) -> Result<Module<'ctx>> {
    let runtime = Runtime::custom(collector.clone())?;
    let (module, builder) = (context.create_module("test"), context.create_builder());
    let (raw, number) = (context.ptr_type(AddressSpace::default()), context.i64_type());
    let main = module.add_function("main", number.fn_type(&[raw.into(), number.into()], false), None);
    let gc = GcBuilder::new(&runtime, &module, &builder)?;
    gc.mark_thread_parameter(main, 0);
    builder.position_at_end(context.append_basic_block(main, "entry"));
    let (words, input) = (collector.representation(), main.get_last_param().unwrap().into_int_value());
    let result = program(&Lisp { context, module: &module, builder: &builder, gc, words, input })?;
    builder.build_return(Some(&result))?;
    lowering.run(&runtime, &module).inspect_err(|_| println!("{}", module.to_string()))?;
    juliair_core::verify_module(&module)?;
    Ok(module)
}

/// The result and the heap for each of `inputs`.
pub fn run(collector: &Collector, lowering: LowerGc, program: Program, inputs: &[u64]) -> Result<Vec<(u64, Heap)>> {
    let context = Context::create();
    let module = lower(&context, collector, lowering, program)?;
    let text = module.to_string();
    let engine = module.create_jit_execution_engine(OptimizationLevel::Less)?;
    for (name, address) in [
        ("allocate", heap::allocate as *const ()),
        ("collect", heap::collect as _),
        ("remember", heap::remember as _),
        ("log_store", heap::log_store as _),
        ("identity", heap::identity as _),
        ("type_error", heap::type_error as _),
    ] {
        module.get_function(name).inspect(|function| engine.add_global_mapping(function, address.addr()));
    }
    // SAFETY: this is the signature of `main`.
    let main = unsafe { engine.get_function::<unsafe extern "C" fn(*const Thread, u64) -> u64>("main")? };
    let run = |&input: &u64| {
        let thread = Thread { frames: FrameChain::new(), heap: Heap::new(collector).into() };
        // SAFETY: the thread's state is as the collector describes it.
        let result = unsafe { main.call(&thread, input) };
        assert!(thread.frames.is_empty());
        assert_eq!(thread.heap.borrow().junk, 0, "{collector:?}\n{text}");
        (result, thread.heap.into_inner())
    };
    Ok(inputs.iter().map(run).collect())
}
