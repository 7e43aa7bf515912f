//! The pass that turns allocations, polls, barriers and reads of tags into a custom runtime's code.

use juliair_core::dialect::address_space::{TRACKED, is_special};
use juliair_core::dialect::{Intrinsic, Poll};
use juliair_core::ir::{
    Attr, Builder, Call, Function, HandleMap, HandleSet, Inst, IntPredicate, Kind, List, MemoryEffects, MetadataKind,
    Ordering, Place, Value,
};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use super::declarations::declare;
use super::funclets::Funclets;
use super::hooks::{Hooks, required_collector};
use super::jumps::{jump_targets, restore_chain_after};
use super::neighbours::{Allocation, group_from};
use super::ranges;
use super::thread::check_layout;
use super::uses::{check_call, check_stand_in};
use super::words::Words;
use crate::check::hooks::{Expansion, check_dropped};
use crate::contract::barriers::{is_range_write, starts_without_barriers};
use crate::contract::calls::{COPY_WORD, Collects, LEAF, OBJECT_AT, collects, is_leaf, is_thunk, returns_twice};
use crate::contract::references::is_gc_pointer;
use crate::contract::speculation::allow_speculation;
use crate::contract::stages::Stage;

pub(crate) struct ExpandRuntime {
    /// Whether the checker proves each barrier's expansion.
    is_checked: bool,
}

impl Pass for ExpandRuntime {
    const INFO: PassInfo =
        PassInfo::new("jl-expand-runtime", "Emit a collector's allocations, barriers, polls and reads of tags")
            .with_options(&[OptionSpec::flag("check", "prove that each barrier calls the collector as it must")])
            .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        required_collector(options.runtime(), "the pass")?;
        Ok(Self { is_checked: options.flag("check").unwrap_or_default() })
    }
}

impl FunctionPass for ExpandRuntime {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let (module, hooks) = (cx.module(), Hooks::new(cx)?);
        check_layout(module, hooks.collector)?;
        let getter = declare(module, Intrinsic::GetPgcstack)?;
        let sites = Expansions::new(function, &hooks)?;
        let words = Words::new(function, cx)?;
        // A handler must unlink the frames that were unwound, and needs the chain for that.
        let catches = function.blocks().any(|block| block.terminator().kind() == Kind::Invoke);
        let funclets = Funclets::find(function)?;
        let jumps = jump_targets(function, hooks.collector);
        if self.is_checked {
            let mut young = HandleSet::default();
            let barriers = sites.intrinsics.iter().map(|site| site.0).chain(sites.range_writes.iter().copied());
            for barrier in barriers.filter(|barrier| sites.on_new_parents.contains(barrier)) {
                check_dropped(barrier, hooks.collector, &mut young)?;
            }
        }
        words.expand(function, cx);
        sites.understated.iter().for_each(|&call| forget_memory_effects(call));
        sites.allocators.iter().for_each(|&call| forget_noalias_result(call));
        for &call in &sites.vouched_for {
            call.add_attributes(Place::Function, &[module.string_attribute(LEAF, "")]);
        }
        for &call in &sites.object_casts {
            replace(call, Builder::before(call.inst()).to_address_space(call.operand(0), TRACKED));
            cx.erase(call.inst());
        }
        for &call in &sites.word_copies {
            copy_word(call);
            cx.erase(call.inst());
        }
        allow_speculation(function);
        if !is_thunk(function) {
            Stage::Expanded.note(function);
        }
        if sites.intrinsics.is_empty() && sites.range_writes.is_empty() && !catches && jumps.is_empty() {
            return Ok(Changed::Instructions);
        }
        let chain = Builder::at_start(function.entry().expect("the function has a body")).call(getter.get(), &[]);
        chain.hoist_static_allocas();
        let expander = Expander { cx, hooks, words, chain: chain.named("chain") };
        // A split moves the rest of its block, so going backwards moves each instruction once.
        for &(call, intrinsic) in sites.intrinsics.iter().rev() {
            match intrinsic {
                Intrinsic::GetPgcstack => call.replace_uses_with(chain.value()),
                Intrinsic::GcAllocObj => {
                    // The first of a group expands and erases it all.
                    sites.groups.get(&call).into_iter().for_each(|group| expander.allocate(group));
                    continue;
                }
                Intrinsic::Typeof => replace(call, expander.type_of(call)),
                Intrinsic::Safepoint => expander.poll(call),
                _ if sites.on_new_parents.contains(&call) => {}
                _ => {
                    expander.keep_operands_apart(call);
                    let expansion = Expansion::before(call);
                    expander.barrier(call, intrinsic);
                    if self.is_checked {
                        expansion.check(expander.hooks.collector)?;
                        cx.count("barriers checked", 1);
                    }
                }
            }
            cx.erase(call.inst());
        }
        for &call in sites.range_writes.iter().rev() {
            expander.expand_range_write(call, !sites.on_new_parents.contains(&call), self.is_checked)?;
        }
        jumps.into_iter().for_each(|setjmp| restore_chain_after(setjmp, chain.value()));
        funclets.demote_phis(cx);
        funclets.adopt_calls(cx);
        cx.count("allocations", sites.intrinsics.iter().filter(|site| site.1 == Intrinsic::GcAllocObj).count());
        cx.count("allocations merged", sites.groups.values().map(|group| group.len() - 1).sum());
        cx.count("barriers dropped", sites.on_new_parents.len());
        Ok(Changed::ControlFlow)
    }
}

#[derive(Default)]
struct Expansions<'ir> {
    intrinsics: Vec<(Call<'ir>, Intrinsic)>,
    /// The allocations that share a cell from the allocator, by the first of each.
    groups: HandleMap<Call<'ir>, Vec<Allocation<'ir>>>,
    range_writes: Vec<Call<'ir>>,
    /// The barriers and range writes whose parent is new, and needs none yet.
    on_new_parents: HandleSet<Call<'ir>>,
    /// Safepoints that claim to leave some memory alone.
    understated: Vec<Call<'ir>>,
    /// The front end's own calls that say they yield a new object.
    allocators: Vec<Call<'ir>>,
    /// The calls in a leaf, whose mark is a promise for them too.
    vouched_for: Vec<Call<'ir>>,
    object_casts: Vec<Call<'ir>>,
    word_copies: Vec<Call<'ir>>,
}

impl<'ir> Expansions<'ir> {
    fn new(function: Function<'ir>, hooks: &Hooks<'ir>) -> Result<Self, Error> {
        let mut sites = Self::default();
        let mut newest: Option<Call<'ir>> = None;
        for call in function.instructions().filter_map(|inst| inst.as_call()) {
            let intrinsic = call.intrinsic();
            if let Some(intrinsic) = intrinsic {
                check_call(call, intrinsic, hooks.collector)?;
            }
            if intrinsic.is_none() && is_gc_pointer(call.ty()) && call.attribute(Place::Return, Attr::NoAlias).is_some()
            {
                sites.allocators.push(call);
            }
            let is_parent = |new: Call<'ir>| {
                new.block() == call.block()
                    && new.value() == call.operand(0)
                    && starts_without_barriers(new, hooks.collector)
            };
            match intrinsic {
                Some(barrier) if barrier.is_write_barrier() => {
                    if newest.is_some_and(is_parent) {
                        sites.on_new_parents.insert(call);
                    }
                    sites.intrinsics.push((call, barrier));
                }
                Some(intrinsic @ (Intrinsic::GcAllocObj | Intrinsic::Safepoint)) => {
                    newest = Some(call);
                    sites.intrinsics.push((call, intrinsic));
                }
                Some(intrinsic @ (Intrinsic::GetPgcstack | Intrinsic::Typeof)) => {
                    sites.intrinsics.push((call, intrinsic));
                }
                _ if call.target().is_named(OBJECT_AT) => sites.object_casts.push(call),
                _ if call.target().is_named(COPY_WORD) => sites.word_copies.push(call),
                _ if is_range_write(call) => {
                    ranges::check_call(call)?;
                    if newest.is_some_and(is_parent) {
                        sites.on_new_parents.insert(call);
                    }
                    sites.range_writes.push(call);
                }
                _ if collects(call) == Collects::Never => {}
                _ if is_leaf(function) && !returns_twice(call) => sites.vouched_for.push(call),
                _ => {
                    newest = None;
                    if call.memory_effects() != MemoryEffects::all() {
                        sites.understated.push(call);
                    }
                }
            }
        }
        sites.object_casts.iter().chain(&sites.word_copies).try_for_each(|&call| check_stand_in(call))?;
        let mut allocations = sites.intrinsics.iter().filter(|site| site.1 == Intrinsic::GcAllocObj).map(|site| site.0);
        while let Some(first) = allocations.next() {
            let group = group_from(first, hooks.collector);
            allocations.by_ref().take(group.len() - 1).for_each(drop);
            sites.groups.insert(first, group);
        }
        Ok(sites)
    }
}

/// Once lowered, whatever may collect reads the frames and writes the thread's state, whatever
/// was declared or inferred of it before.
fn forget_memory_effects(call: Call<'_>) {
    forget(call, call.callee().filter(|callee| callee.llvm_intrinsic().is_none()), Place::Function, Attr::Memory);
}

/// LLVM takes no call to write new memory whose address it has not been given, and so would put off a copy from an
/// object until after the collection that frees it.
pub(super) fn forget_noalias_result(call: Call<'_>) {
    forget(call, call.callee(), Place::Return, Attr::NoAlias);
}

fn forget<'ir>(call: Call<'ir>, callee: Option<Function<'ir>>, place: Place, attr: Attr) {
    let module = call.function().module();
    call.set_attributes(call.attributes().without_kind(module, place, attr));
    if let Some(callee) = callee {
        callee.set_attributes(callee.attributes().without_kind(module, place, attr));
    }
}

/// Emits the load and store for which `call` stands, as LLVM would have.
fn copy_word(call: Call<'_>) {
    let at = Builder::before(call.inst());
    let word = at.load(at.module().size_type(), call.operand(1), 1);
    at.store(word.value(), call.operand(0), 1);
}

pub(super) fn replace<'ir>(call: Call<'ir>, value: Value<'ir>) {
    if value.kind().is_instruction() {
        value.take_name(call.value());
    }
    call.replace_uses_with(value);
}

/// `pointer` plus `bytes`, without an instruction if that is zero.
pub(crate) fn offset<'ir>(at: Builder<'ir>, pointer: Value<'ir>, bytes: i64) -> Value<'ir> {
    let module = at.module();
    if bytes == 0 {
        pointer
    } else {
        at.inbounds_gep(module.int_type(8), pointer, &[module.size_type().constant(bytes)])
    }
}

pub(crate) struct Expander<'a, 'ir> {
    pub(crate) cx: &'a PassContext<'ir>,
    pub(crate) hooks: Hooks<'ir>,
    pub(crate) words: Words<'ir>,
    chain: Value<'ir>,
}

impl<'ir> Expander<'_, 'ir> {
    pub(crate) fn word_bytes(&self) -> u64 {
        self.cx.module().pointer_size(0).into()
    }

    pub(crate) fn thread_field(&self, at: Builder<'ir>, field: u32) -> Value<'ir> {
        offset(at, self.chain, i64::from(field) - i64::from(self.hooks.collector.frame_chain()))
    }

    /// A pointer of any address space as a word.
    pub(crate) fn bits(&self, at: Builder<'ir>, pointer: Value<'ir>) -> Value<'ir> {
        at.cast(Kind::PtrToInt, at.to_address_space(pointer, 0), at.module().size_type())
    }

    /// Branches before `next` to a rare block and a usual one, which both go on to `next`. Returns
    /// their terminators.
    pub(crate) fn fork(&self, next: Inst<'ir>, is_rare: Value<'ir>, names: [&str; 2]) -> [Inst<'ir>; 2] {
        let head = next.block();
        let (rest, onward) = (next.split_block(""), head.terminator());
        let [rare, usual] = names.map(|name| head.function().add_block(name, Some(rest)));
        let weights = self.cx.module().branch_weights(1, 2000);
        Builder::before(onward).branch_if(is_rare, rare, usual).set_metadata(MetadataKind::PROF, Some(weights));
        self.cx.erase(onward);
        [rare, usual].map(|block| Builder::at_end(block).with_location(next.location()).branch(rest))
    }

    pub(super) fn load_tag(&self, at: Builder<'ir>, object: Value<'ir>) -> Value<'ir> {
        let is_gc = object.ty().address_space().is_some_and(is_special);
        let fields = if is_gc { self.fields_of(at, object) } else { object };
        let address = at.offset_bytes(fields, -self.word_bytes().cast_signed());
        let tag = at.load(at.module().size_type(), address, self.word_bytes());
        // The collector's threads may be writing its bits.
        tag.set_ordering(Ordering::Unordered);
        tag.named("tag")
    }

    fn type_of(&self, call: Call<'ir>) -> Value<'ir> {
        let at = Builder::before(call.inst());
        let tag = self.load_tag(at, call.operand(0));
        let tag = at.binary(Kind::And, tag, tag.ty().constant(-1 << self.hooks.collector.collector_bits()));
        at.cast(Kind::AddrSpaceCast, at.cast(Kind::IntToPtr, tag, at.module().pointer_type(0)), call.ty())
    }

    fn poll(&self, call: Call<'ir>) {
        let (at, module) = (Builder::before(call.inst()), self.cx.module());
        match (self.hooks.collector.poll(), &self.hooks.poll) {
            (&Poll::Flag { offset, .. }, Some(hook)) => {
                let flag = at.load(module.int_type(8), self.thread_field(at, offset), 1);
                // Like an atomic load it is never left out, and unlike one it becomes part of x86's comparison.
                flag.set_volatile(true);
                let is_set = at.icmp(IntPredicate::Ne, flag.value(), flag.ty().null());
                self.call_hook(Builder::before(self.fork(call.inst(), is_set, ["stop", "go_on"])[0]), hook, &[]);
            }
            (_, Some(hook)) => self.call_hook(at, hook, &[]),
            (&Poll::Page { offset }, _) => {
                // Root placement sees the intrinsic, and final lowering makes it the read.
                let page = at.load(module.pointer_type(0), self.thread_field(at, offset), self.word_bytes());
                let page = at.cast(Kind::AddrSpaceCast, page.value(), call.operand(0).ty());
                at.fence(Ordering::SequentiallyConsistent, true);
                at.copy(call.inst()).set_operand(0, page);
                at.fence(Ordering::SequentiallyConsistent, true);
            }
            _ => {}
        }
    }

    pub(super) fn call_hook(&self, at: Builder<'ir>, hook: &Declaration<'ir>, pointers: &[Value<'ir>]) {
        let mut arguments = List::from_slice(&[self.thread_field(at, 0)]);
        arguments.extend(pointers.iter().map(|&pointer| at.to_address_space(pointer, 0)));
        at.call(hook.get(), &arguments);
    }
}
