//! One random call, on handles that earlier calls may have erased, moved or retyped.

use std::hint::black_box;

use juliair_core::analysis::{Cfg, Dominators, Loop, Loops};
use juliair_core::ir::{
    Attr, Attribute, Block, Builder, Call, FastMath, Function, Global, Inst, IntPredicate, Kind, LlvmIntrinsic,
    MemoryEffects, Metadata, Module, Ordering, Place, TailKind, Type, Value,
};
use juliair_core::transform::{FlagMerge, LoopEditor, clone_bodies, declare_copy, inline_call, map_address_spaces};
use juliair_core::{Error, ErrorKind, PassContext, RemarkKind};

const NUMBERS: [u32; 10] = [0, 0, 1, 1, 2, 3, 8, 64, 1 << 24, u32::MAX];
const NAMES: [&str; 8] = ["", "a", "leaf", "nul\0", "llvm.used", "llvm.assume", "llvm.trap", "llvm.memset.p0.i64"];
const ORDERINGS: [Ordering; 5] = [
    Ordering::NotAtomic,
    Ordering::Unordered,
    Ordering::Monotonic,
    Ordering::Release,
    Ordering::SequentiallyConsistent,
];
const CASTS: [Kind; 8] = [
    Kind::Trunc,
    Kind::ZExt,
    Kind::PtrToInt,
    Kind::IntToPtr,
    Kind::BitCast,
    Kind::AddrSpaceCast,
    Kind::FpToSi,
    Kind::Add,
];
const OPERATIONS: [Kind; 6] = [Kind::Add, Kind::Sub, Kind::SDiv, Kind::Shl, Kind::FMul, Kind::Load];
const METADATA_KINDS: [&str; 12] = [
    "dbg",
    "tbaa",
    "prof",
    "range",
    "align",
    "alias.scope",
    "nonnull",
    "dereferenceable",
    "llvm.access.group",
    "DIAssignID",
    "annotation",
    "own",
];

pub struct Editor<'a, 'ir> {
    cx: &'a PassContext<'ir>,
    module: Module<'ir>,
    state: u64,
    /// The function that most choices come from.
    focus: Function<'ir>,
    values: Vec<Value<'ir>>,
    /// Those that were in the focus, and those made since.
    near: Vec<Value<'ir>>,
    types: Vec<Type<'ir>>,
    metadata: Vec<Metadata<'ir>>,
    attributes: Vec<Attribute<'ir>>,
    builders: Vec<Builder<'ir>>,
    trees: Vec<Dominators<'ir>>,
    nests: Vec<Loops<'ir>>,
    loops: Vec<Loop<'ir>>,
}

fn contents(function: Function<'_>) -> impl Iterator<Item = Value<'_>> {
    let instructions = function.instructions().flat_map(|inst| inst.value().operands().chain([inst.value()]));
    function.parameters().chain(function.blocks().map(|block| block.value())).chain(instructions)
}

impl<'a, 'ir> Editor<'a, 'ir> {
    pub fn new(cx: &'a PassContext<'ir>, own: Option<Function<'ir>>, seed: u64) -> Self {
        let module = cx.module();
        let defined: Vec<_> = module.functions().into_iter().filter(|function| !function.is_declaration()).collect();
        let focus = own.unwrap_or(defined[(seed / 6) as usize % defined.len()]);
        let mut values: Vec<_> = module.globals().iter().map(|global| global.value()).collect();
        values.extend(defined.iter().copied().flat_map(contents));
        let mut types: Vec<_> = values.iter().map(|value| value.ty()).collect();
        types.extend(module.globals().iter().map(|global| global.contents_type()));
        types.extend([module.token_type(), module.float_type(), module.int_type(8)]);
        Self {
            cx,
            module,
            state: seed,
            focus,
            values,
            near: contents(focus).collect(),
            types,
            metadata: vec![module.metadata_node(&[]), module.branch_weights(1, 2), module.julia_tbaa(&["a"], false)],
            attributes: vec![module.attribute(Attr::Returned), module.attribute(Attr::NonNull)],
            builders: vec![Builder::at_start(focus.entry().unwrap())],
            trees: vec![cx.dominators(focus)],
            nests: vec![cx.loops(focus)],
            loops: cx.loops(focus).all(),
        }
    }

    /// SplitMix64.
    pub fn roll(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.roll() % end as u64) as usize
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn pooled<T: Copy>(&mut self, pool: fn(&Self) -> &[T]) -> Option<T> {
        let roll = self.roll() as usize;
        pool(self).get(roll.checked_rem(pool(self).len())?).copied()
    }

    fn find<T>(&mut self, class: impl Fn(Value<'ir>) -> Option<T>) -> Option<T> {
        let (is_near, start) = (self.below(8) > 0, self.below(1 << 20));
        let search = |pool: &[Value<'ir>]| {
            let (before, after) = pool.split_at(start % pool.len());
            after.iter().chain(before).find_map(|&value| class(value))
        };
        if is_near { search(&self.near).or_else(|| search(&self.values)) } else { search(&self.values) }
    }

    fn value(&mut self) -> Value<'ir> {
        self.find(Some).unwrap()
    }

    /// Mostly a value of that type.
    fn typed(&mut self, ty: Type<'ir>) -> Value<'ir> {
        let is_careful = self.below(8) > 0;
        self.find(|value| (is_careful && value.ty() == ty).then_some(value)).unwrap_or_else(|| self.value())
    }

    fn pointer(&mut self) -> Value<'ir> {
        self.typed(self.module.pointer_type(0))
    }

    fn integer(&mut self) -> Value<'ir> {
        let bits = self.one_of(&[32, 64]);
        self.typed(self.module.int_type(bits))
    }

    fn twins(&mut self) -> (Value<'ir>, Value<'ir>) {
        let first = self.value();
        (first, self.typed(first.ty()))
    }

    fn several<T>(&mut self, pick: fn(&mut Self) -> T) -> Vec<T> {
        (0..self.below(4)).map(|_| pick(self)).collect()
    }

    fn arguments(&mut self, signature: Type<'ir>) -> Vec<Value<'ir>> {
        let mut arguments: Vec<_> = signature.parameters().into_iter().map(|ty| self.typed(ty)).collect();
        if signature.is_variadic() || self.below(8) == 0 {
            arguments.push(self.value());
        }
        arguments
    }

    fn inst(&mut self) -> Inst<'ir> {
        self.find(Value::as_inst).unwrap()
    }

    fn call(&mut self) -> Call<'ir> {
        self.find(Value::as_call).unwrap()
    }

    fn block(&mut self) -> Block<'ir> {
        self.find(Value::as_block).unwrap()
    }

    fn global(&mut self) -> Global<'ir> {
        self.find(Value::as_global).unwrap()
    }

    fn function(&mut self) -> Function<'ir> {
        if self.below(3) == 0 { self.focus } else { self.find(Value::as_function).unwrap() }
    }

    fn ty(&mut self) -> Type<'ir> {
        self.pooled(|editor| &editor.types).unwrap()
    }

    fn node(&mut self) -> Option<Metadata<'ir>> {
        self.pooled(|editor| &editor.metadata).filter(|_| self.below(6) > 0)
    }

    fn attribute(&mut self) -> Attribute<'ir> {
        self.pooled(|editor| &editor.attributes).unwrap()
    }

    fn number(&mut self) -> u32 {
        self.one_of(&NUMBERS)
    }

    fn small(&mut self) -> u32 {
        self.below(4) as u32
    }

    fn flip(&mut self) -> bool {
        self.below(2) == 0
    }

    fn place(&mut self) -> Place {
        let index = self.number();
        self.one_of(&[Place::Function, Place::Return, Place::Parameter(index), Place::Parameter(0)])
    }

    fn builder(&mut self) -> Builder<'ir> {
        let at = match self.below(10) {
            0 => Builder::at_end(self.block()),
            1 => Builder::at_start(self.block()),
            2 => Builder::after(self.inst()),
            3 | 4 => return self.pooled(|editor| &editor.builders).unwrap(),
            5 => Builder::before(self.inst()).with_location(self.inst().location()),
            6 | 7 => Builder::before(self.block().terminator()),
            _ => Builder::before(self.inst()),
        };
        self.builders.push(at);
        at
    }

    fn keep(&mut self, values: impl IntoIterator<Item = Value<'ir>>) {
        for value in values {
            self.values.push(value);
            self.near.push(value);
        }
    }

    pub fn step(&mut self) {
        match self.below(16) {
            0..=3 => {
                let built = self.build();
                self.keep(built);
            }
            4..=7 => self.edit_instruction(),
            8 => self.edit_call(),
            9 => self.edit_blocks(),
            10 => self.edit_globals(),
            11 | 12 => self.create(),
            13 => self.analyse(),
            _ => {
                let value = self.value();
                self.read(value);
            }
        }
    }

    fn build(&mut self) -> Option<Value<'ir>> {
        let (at, (left, right), ordering) = (self.builder(), self.twins(), self.one_of(&ORDERINGS));
        let (alignment, condition) = (self.number(), self.typed(self.module.int_type(1)));
        let aggregate = self.find(|value| (value.ty().element_count() > 0).then_some(value)).unwrap_or(left);
        Some(match self.below(26) {
            0 => at.alloca(self.ty(), self.flip().then(|| self.integer())).value(),
            1 => at.load(self.ty(), self.pointer(), alignment.into()).value(),
            2 => at.store(left, self.pointer(), alignment.into()).value(),
            3 => at.gep(self.ty(), self.pointer(), &self.several(Self::integer)),
            4 => at.inbounds_gep(self.ty(), left, &self.several(Self::value)),
            5 => at.cast(self.one_of(&CASTS), left, self.ty()),
            6 => at.binary(self.one_of(&OPERATIONS), left, right),
            7 => at.fneg(left),
            8 => at.freeze(left),
            9 => at.icmp(IntPredicate::Slt, left, right),
            10 => at.select(condition, left, right),
            11 => at.phi(self.ty()).value(),
            12 => at.extract_value(aggregate, &self.several(Self::small)),
            13 => at.insert_value(aggregate, left, &self.several(Self::small)),
            14 => at.extract_element(aggregate, self.integer()),
            15 => at.insert_element(aggregate, left, self.integer()),
            16 => {
                let callee = self.function();
                at.call(callee, &self.arguments(callee.signature())).value()
            }
            17 => {
                let (model, keeps) = (self.call(), self.flip());
                let (signature, target) = (self.call().signature(), self.pointer());
                let arguments = self.arguments(signature);
                if self.flip() {
                    at.call_like(model, signature, target, &arguments, |_| keeps).value()
                } else {
                    at.call_indirect(signature, target, &arguments).value()
                }
            }
            18 => {
                at.memset(self.pointer(), self.typed(self.module.int_type(8)), self.integer(), alignment.into()).value()
            }
            19 => at.assume_aligned(self.pointer(), alignment).value(),
            20 => at.lifetime_start(self.inst(), -1).value(),
            21 => at.fence(ordering, self.flip()).value(),
            22 => at
                .atomic_rmw(self.one_of(&["add", "xchg", "fadd"]), self.pointer(), left, alignment.into(), ordering)?
                .value(),
            23 => at.compare_exchange(self.pointer(), left, right, alignment.into(), ordering)?.value(),
            24 => at.copy(self.inst()).value(),
            _ => at.copy_as(self.inst(), self.ty()).value(),
        })
    }

    fn edit_instruction(&mut self) {
        let (inst, other, editor) = (self.inst(), self.inst(), LoopEditor::new(self.cx));
        match self.below(24) {
            0..=4 => {
                let index = self.below(inst.operand_count() as usize + 1) as u32;
                let ty = inst.try_operand(index).map_or(inst.ty(), Value::ty);
                inst.set_operand(index, self.typed(ty));
            }
            5 | 6 => inst.set_operand(self.small(), self.value()),
            7 | 8 => inst.replace_uses_with(self.typed(inst.ty())),
            9 | 10 => self.cx.erase(inst),
            11 => editor.erase(inst),
            12 => inst.move_before(other),
            13 => editor.move_before(inst, other),
            14 => editor.add(inst),
            15 => self.value().set_name(self.one_of(&NAMES)),
            16 => self.value().take_name(self.value()),
            17 | 18 => inst.set_metadata(self.module.metadata_kind(self.one_of(&METADATA_KINDS)), self.node()),
            19 if self.flip() => inst.copy_custom_metadata(other),
            19 => inst.copy_metadata(other),
            20 => inst.set_location(other.location()),
            21 => inst.set_ordering(self.one_of(&ORDERINGS)),
            22 => {
                inst.set_alignment(self.number().into());
                inst.set_volatile(self.flip());
                inst.set_sync_scope(self.number() as u8);
                inst.add_fast_math(FastMath::from_bits_retain(self.number()));
            }
            _ => {
                inst.drop_metadata();
                inst.hoist_static_allocas();
            }
        }
    }

    fn edit_call(&mut self) {
        let call = self.call();
        match self.below(9) {
            0 => call.set_callee(self.function()),
            1 => call.set_calling_convention(self.number()),
            2 => call.set_tail_kind(self.one_of(&[TailKind::Tail, TailKind::MustTail, TailKind::NoTail])),
            3 => call.set_attributes(self.function().attributes()),
            4 => call.add_attributes(self.place(), &self.several(Self::attribute)),
            5 => {
                let copy = call.copy_with_bundle(0, &self.several(Self::value));
                self.keep(copy.map(|copy| copy.value()));
            }
            _ if inline_call(self.cx, call) => self.keep(contents(self.focus).collect::<Vec<_>>()),
            _ => {}
        }
    }

    fn edit_blocks(&mut self) {
        let (block, other) = (self.block(), self.block());
        let made = match self.below(11) {
            0 => self.function().add_block(self.one_of(&NAMES), Some(block)).value(),
            1 => self.inst().split_block(self.one_of(&NAMES)).value(),
            2 => block.split_edges_to(block.successors().first().copied().unwrap_or(other)).value(),
            3 => return self.cx.erase_block(block),
            4 => return block.remove_predecessor(other),
            5 => {
                let Some(phi) = self.find(Value::as_phi) else { return };
                return phi.add_incoming(self.typed(phi.ty()), block);
            }
            choice => {
                let (old, at) = (block.last(), self.builder());
                let at = old.filter(|_| self.below(4) > 0).map_or(at, Builder::before);
                let new = match choice {
                    6 => at.branch(other),
                    7 => at.branch_if(self.typed(self.module.int_type(1)), other, self.block()),
                    8 => at.ret(self.flip().then(|| self.value())),
                    9 => at.copy(block.terminator()),
                    _ => at.unreachable(),
                };
                self.keep([new.value()]);
                return old.into_iter().for_each(|old| self.cx.erase(old));
            }
        };
        self.keep([made]);
    }

    fn edit_globals(&mut self) {
        let (module, global, function, name) = (self.module, self.global(), self.function(), self.one_of(&NAMES));
        let ty = self.ty();
        match self.below(16) {
            0 => self.values.push(module.add_function(name, function.signature()).value()),
            1 => self.values.push(module.add_variable(name, ty).value()),
            2 => self.values.push(module.add_alias(name, ty, global).value()),
            3 => global.set_initializer(self.typed(global.contents_type()), self.flip()),
            4 => global.link_like(self.global()),
            5 => [Global::hide, Global::assume_local, Global::make_thread_local][self.below(3)](global),
            6 => self.cx.erase_global(global),
            7 => self.cx.replace_global(global, self.global()),
            8 => function.set_calling_convention(self.number()),
            9 => function.add_attributes(self.place(), &self.several(Self::attribute)),
            10 => function.set_attributes(self.function().attributes()),
            11 => module.add_flag(FlagMerge::Largest, name, self.node().unwrap_or(self.metadata[0])),
            12 => _ = module.set_data_layout(self.one_of(&["", "E-p:32:32", "e-A5", "nonsense"])),
            13 => {
                let (from, to) = (self.one_of(&[0, 10, 11]), self.one_of(&[0, 1, 10, u32::MAX]));
                _ = map_address_spaces(self.cx, &|space| if space == from { to } else { space });
            }
            _ => {
                let copy = if self.flip() { declare_copy(function, name) } else { self.function() };
                self.values.push(copy.value());
                clone_bodies(module, &[[function, copy]], &[[self.function(), self.function()]]);
                self.keep(contents(copy).collect::<Vec<_>>());
            }
        }
    }

    fn create(&mut self) {
        use {Attr::*, LlvmIntrinsic::*};
        let (module, ty, number, (left, right)) = (self.module, self.ty(), self.number(), self.twins());
        let made = match self.below(20) {
            0 => Some(ty.null()),
            1 => Some(if self.flip() { ty.undef() } else { ty.poison() }),
            2 | 3 => Some(ty.constant(number.into())),
            4 => {
                let elements = (0..ty.element_count().min(4)).filter_map(|index| ty.element(index));
                ty.constant_aggregate(&elements.map(|element| self.typed(element)).collect::<Vec<_>>())
            }
            5 => left.constant_cast(self.one_of(&CASTS), ty),
            6 => left.constant_binary(self.one_of(&OPERATIONS), right),
            7 => self
                .find(|value| (value.kind() == Kind::ConstantExpr).then_some(value))
                .unwrap_or(left)
                .to_instruction(self.inst())
                .map(|inst| inst.value()),
            8 => ty.inline_asm("", self.one_of(&["", "r", "=r,r", "*m"]), true),
            9 => {
                let intrinsic =
                    self.one_of(&[Memcpy, Memset, LifetimeEnd, MaskedGather, MaskedLoad, Fma, Ptrmask, Trap, Other]);
                module.llvm_intrinsic(intrinsic, &self.several(Self::ty)).map(|function| function.value())
            }
            choice => {
                match choice {
                    10 => self.types.extend([module.int_type(number), module.pointer_type(number)]),
                    11 => self.types.extend([ty.array(number.min(64).into()), ty.vector(number.min(64))]),
                    12 => self.types.push(ty.with_scalar(left.ty())),
                    13 | 14 => {
                        let parts = self.several(Self::ty);
                        self.types.push(if choice == 13 {
                            module.struct_type(&parts)
                        } else {
                            ty.function(&parts, number == 0)
                        });
                    }
                    15 => self
                        .metadata
                        .extend(left.to_metadata().into_iter().chain([module.metadata_string("branch_weights")])),
                    16 => {
                        let operands = self.several(Self::node);
                        self.metadata.extend([module.metadata_node(&operands), module.loop_id(&operands)]);
                    }
                    17 => self.attributes.push(module.alloc_size_attribute(number)),
                    18 => self.attributes.push(module.memory_attribute(MemoryEffects::from_bits_retain(number as u8))),
                    _ => {
                        let kind = self.one_of(&[
                            Align,
                            Dereferenceable,
                            AllocKind,
                            Memory,
                            ByVal,
                            NoReturn,
                            ReadOnly,
                            SwiftError,
                        ]);
                        self.attributes.push(module.number_attribute(kind, number.into()));
                    }
                }
                None
            }
        };
        self.keep(made);
    }

    fn analyse(&mut self) {
        let (function, block, other, inst) = (self.function(), self.block(), self.block(), self.inst());
        let (tree, nest) = (self.pooled(|editor| &editor.trees).unwrap(), self.pooled(|editor| &editor.nests).unwrap());
        match (self.below(8), self.pooled(|editor| &editor.loops)) {
            (0, _) => self.trees.push(self.cx.dominators(function)),
            (1, _) => {
                let nest = self.cx.loops(function);
                self.nests.push(nest);
                self.loops.extend(nest.all());
            }
            (2, Some(it)) => _ = black_box((it.preheader(), it.latch(), it.exit_blocks(), it.id())),
            (3, Some(it)) => {
                _ = black_box((
                    it.parent(),
                    it.children(),
                    it.blocks(),
                    it.is_invariant(inst.value()),
                    nest.calls_to(it, &[function]),
                ))
            }
            (4, Some(it)) => it.set_id(self.flip().then(|| self.module.loop_id(&[])).or_else(|| self.node())),
            (5, _) => _ = black_box((Cfg::new(function).len(), function.calls_made().count(), function.is_inlinable())),
            _ => {
                black_box((tree.is_reachable(block), tree.block_dominates(block, other), nest.innermost(block)));
                black_box((tree.immediate_dominator(block).map(|it| it.name()), tree.dominates(self.value(), inst)));
            }
        }
    }

    pub fn read_everything(&mut self) {
        for value in self.near.clone() {
            crate::panic_of(|| self.read(value));
        }
    }

    fn read(&mut self, value: Value<'ir>) {
        let (module, ty) = (self.module, value.ty());
        black_box((value.to_string(), value.operator(), value.name(), value.is_null(), value.as_i64(), ty.to_string()));
        black_box((value.pointer_alignment(module), value.gep_constant_offset(module), value.gep_source_type()));
        black_box((module.alloc_size(ty), module.alignment_of(ty), module.field_offset(ty, 1)));
        let stripped = [value.strip_pointer_casts(), value.strip_inbounds_offsets(), value.underlying_object()];
        let around = value.operands().chain(value.users()).chain(value.constant_element(1)).chain(stripped);
        let around: Vec<_> = around.collect();
        self.values.push(around[self.state as usize % around.len()]);
        if let Some(block) = value.as_block() {
            black_box((block.successors(), block.predecessors(), block.insertion_point(), block.next()));
        }
        if let Some(function) = value.as_function() {
            black_box((function.stack_sensitive_calls(), function.calls_to(&[self.focus]), function.calls().count()));
            self.attributes.extend(function.attributes().at(Place::Parameter(3)));
        }
        if let Some(phi) = value.as_phi() {
            black_box((phi.incoming().map(|(_, from)| from.name()).collect::<Vec<_>>(), phi.incoming_block(0)));
        }
        if let Some(call) = value.as_call() {
            black_box((call.callee(), call.memory_effects(), call.bundles().flat_map(|it| it.values()).count()));
            black_box(call.attribute(Place::Return, Attr::Align).map(Attribute::number));
        }
        let Some(inst) = value.as_inst() else { return };
        black_box((inst.may_read_memory(), inst.may_write_memory(), inst.has_side_effects(), inst.is_volatile()));
        black_box((
            inst.alignment(),
            inst.ordering(),
            inst.fast_math(),
            inst.is_static_alloca(),
            inst.is_speculatable(),
        ));
        black_box((inst.comes_before(self.inst()), inst.shuffle_mask(), inst.indices(), inst.is_single_threaded()));
        black_box(Error::new(ErrorKind::Custom, "a finding").at(value));
        let attached = inst.metadata(module.metadata_kind(self.one_of(&METADATA_KINDS)));
        self.metadata.extend(attached.into_iter().flat_map(|node| node.operands().flatten().chain([node])));
        self.cx.remark(RemarkKind::Missed, c"edits", "Read", inst, |remark| remark.value("Operand", around[0]));
    }
}
