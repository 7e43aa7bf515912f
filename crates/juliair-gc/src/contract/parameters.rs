//! What caller and callee promise each other about memory that is passed by its address.
//!
//! References alone need no promise: the caller keeps such memory in its frame, where the collector sees whatever is
//! written. References among other data get their roots only once the callee has returned. Until then the callee must
//! keep what it wrote alive, which it does for the stores that [`is_kept_until_return`] accepts.

use std::ops::Range;

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{
    Attr, Attribute, Block, Call, Function, HandleMap, HandleSet, Inst, Kind, List, MemoryEffects, Module, Place, Type,
    TypeKind, Value,
};

use super::calls::{is_required_tail_call, is_safepoint};
use super::copies::Bytes;
use super::lanes::is_scalable;
use super::pointers::{PointerUse, is_variable, may_hold_address, split_offset};
use super::references::{holds_reference, is_all_references, is_gc_pointer};

/// The attribute of the parameter that is the thread's state, in a custom runtime.
pub(crate) const THREAD_PARAMETER: &str = "gc-thread";
pub(crate) const RETURN_ROOTS: &str = "julia.return_roots";

/// How many uses and instructions of callees one question looks at, before it takes the worst case.
const STEPS: usize = 1 << 12;

/// A call or a function, whose parameters have the same attributes.
#[derive(Clone, Copy)]
pub(crate) enum Signature<'ir> {
    Call(Call<'ir>),
    Function(Function<'ir>),
}

/// What a callee returns through one parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Returned {
    /// This many references, in memory that the caller keeps in its frame.
    Roots(u64),
    /// A struct whose references are returned as roots too. Their places in it may hold anything.
    DataBesideRoots,
}

impl<'ir> Signature<'ir> {
    fn attribute(self, index: u32, attr: Attr) -> Option<Attribute<'ir>> {
        match self {
            Self::Call(call) => call.attribute(Place::Parameter(index), attr),
            Self::Function(function) => function.attributes().get(Place::Parameter(index), attr),
        }
    }

    pub(crate) fn string_attribute(self, index: u32, key: &str) -> Option<Attribute<'ir>> {
        match self {
            Self::Call(call) => call.string_attribute(Place::Parameter(index), key),
            Self::Function(function) => function.attributes().get_string(Place::Parameter(index), key),
        }
    }

    fn count(self) -> u32 {
        match self {
            Self::Call(call) => call.argument_count(),
            Self::Function(function) => function.parameter_count(),
        }
    }

    /// What the dialect's calling convention returns through parameter `index`, if any references.
    pub(crate) fn returned(self, index: u32, cx: &PassContext<'ir>) -> Option<Returned> {
        let by_attribute = cx.has(Behaviour::RETURN_ROOTS_ATTRIBUTE);
        if by_attribute && let Some(count) = self.string_attribute(index, RETURN_ROOTS) {
            return Some(Returned::Roots(count.string().parse().ok()?));
        }
        let result = (index < 2).then(|| self.attribute(0, Attr::StructRet)?.ty())??;
        if !holds_reference(result) {
            return None;
        }
        let roots = || Returned::Roots(count_references(result));
        if is_all_references(result) {
            return (index == 0).then(roots);
        }
        let has_roots = match by_attribute {
            true => (1..self.count()).any(|index| self.string_attribute(index, RETURN_ROOTS).is_some()),
            false => self.count() > 1,
        };
        match index {
            0 => has_roots.then_some(Returned::DataBesideRoots),
            _ => (!by_attribute).then(roots),
        }
    }
}

/// Whether a callee may write references through an `sret` of this type. A front end may give it any of the right size.
pub(crate) fn may_return_references<'ir>(result: Type<'ir>, cx: &PassContext<'ir>) -> bool {
    holds_reference(result) || !cx.has(Behaviour::PLACES_HAVE_ONE_TYPE)
}

fn count_references(ty: Type<'_>) -> u64 {
    let mut count = 0_u64;
    let mut pending = vec![(ty, 1_u64)];
    while let Some((ty, times)) = pending.pop() {
        match ty.element(0) {
            _ if !holds_reference(ty) => {}
            None => count = count.saturating_add(times),
            Some(_) if ty.kind() == TypeKind::Struct => {
                pending.extend((0..ty.element_count()).filter_map(|index| Some((ty.element(index)?, times))));
            }
            Some(element) => pending.push((element, times.saturating_mul(ty.element_count()))),
        }
    }
    count
}

/// Whether the function that has `store`, a store of references, keeps them alive until it returns: the store is at
/// a fixed place in memory that a parameter points to.
pub(crate) fn is_kept_until_return<'ir>(store: Inst<'ir>, cx: &PassContext<'ir>) -> bool {
    if store.kind() != Kind::Store || is_gc_pointer(store.operand(1).ty()) || is_scalable(store.operand(0).ty()) {
        return false;
    }
    let Some(index) = through_variable(split_offset(store.operand(1), cx.module()).0).parameter_index() else {
        return false;
    };
    let signature = Signature::Function(store.function());
    !is_thread_state(signature, index) && signature.returned(index, cx).is_none()
}

/// What unoptimised code has stored in the variable that it loads `pointer` from, if it stores nothing else there.
pub(crate) fn through_variable(pointer: Value<'_>) -> Value<'_> {
    const MOST_USES: usize = 64;
    let variable = Some(pointer).filter(|it| it.kind() == Kind::Load).map(|load| load.operand(0));
    let Some(variable) = variable.filter(|&it| it.users().nth(MOST_USES).is_none() && is_variable(it)) else {
        return pointer;
    };
    let mut stores = variable.users().filter(|user| user.kind() == Kind::Store);
    stores.next().filter(|_| stores.next().is_none()).map_or(pointer, |store| store.operand(0))
}

/// Whether a reference may be written through `address`, the raw address of an object. Julia's C code is given plain
/// data in that way, or else objects whose references show in their layout.
pub(crate) fn may_get_references<'ir>(address: Value<'ir>, cx: &PassContext<'ir>) -> bool {
    let writes = Writes::through(address, cx.module());
    !writes.references.is_empty()
        || !cx.has(Behaviour::FOREIGN_CODE_KEEPS_WHAT_IT_WRITES) && writes.may_put_references()
}

pub(crate) fn marked_parameter(function: Function<'_>) -> Option<Value<'_>> {
    let attributes = function.attributes();
    let is_marked = |&index: &u32| attributes.get_string(Place::Parameter(index), THREAD_PARAMETER).is_some();
    let marked = function.parameter((0..function.parameter_count()).find(is_marked)?);
    marked.filter(|thread| thread.ty() == function.module().pointer_type(0))
}

fn is_thread_state(signature: Signature<'_>, index: u32) -> bool {
    signature.attribute(index, Attr::SwiftSelf).is_some()
        || ["gcstack", THREAD_PARAMETER].iter().any(|key| signature.string_attribute(index, key).is_some())
}

/// Whether the memory that `parameter` points to is the caller's, and keeps its value throughout the call.
pub(crate) fn is_read_only<'ir>(parameter: Value<'ir>, function: Function<'ir>) -> bool {
    let Some(index) = parameter.parameter_index() else { return false };
    let signature = Signature::Function(function);
    let has = |index, attr| signature.attribute(index, attr).is_some();
    // The caller may have passed the same memory twice.
    let may_write_same = |(other, pointer): (u32, Value<'ir>)| {
        pointer.ty().is_pointer()
            && !is_gc_pointer(pointer.ty())
            && ![Attr::ReadOnly, Attr::ReadNone, Attr::NoAlias, Attr::ByVal].into_iter().any(|attr| has(other, attr))
            && !is_thread_state(signature, other)
            && Writes::through(pointer, function.module()).may_write()
    };
    let is_unwritten = || !has(index, Attr::ByVal) && !Writes::through(parameter, function.module()).may_write();
    (has(index, Attr::ReadOnly) || is_unwritten())
        && (has(index, Attr::NoAlias) || !(0..).zip(function.parameters()).any(may_write_same))
}

/// Whether `function` may put references in its caller's memory where they have no root until it has returned.
pub(crate) fn may_write_callers_references<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    let signature = Signature::Function(function);
    (0..).zip(function.parameters()).any(|(index, pointer)| {
        let result = || signature.attribute(index, Attr::StructRet)?.ty();
        pointer.ty().is_pointer()
            && !is_gc_pointer(pointer.ty())
            && signature.attribute(index, Attr::ReadOnly).is_none()
            && !is_thread_state(signature, index)
            && signature.returned(index, cx).is_none()
            && result().is_none_or(|ty| may_return_references(ty, cx))
            && Writes::through(pointer, cx.module()).may_put_references()
    })
}

/// What may be written through a pointer, by the function that has it and by those that it is passed on to.
#[derive(Default)]
pub(crate) struct Writes {
    /// The bytes that get references, where they are known.
    references: List<Option<Range<i64>>>,
    /// Those that get bytes from other memory, which may be references.
    copies: List<Option<Range<i64>>>,
    /// Those that get numbers.
    pub(crate) data: List<Option<Range<i64>>>,
    /// Some get zeros, or one byte throughout.
    clears: bool,
    /// The pointer goes to code that is not in the module.
    leaves_module: bool,
    /// That code may collect.
    may_collect_outside: bool,
    /// Code of the module may, after that has returned.
    is_collected_after_outside: bool,
    /// The pointer goes where it cannot be followed.
    pub(crate) escapes: bool,
    /// The bytes that may get references, with a safepoint at which nothing keeps those alive.
    unkept: List<Option<Range<i64>>>,
}

/// Bytes that a call may write through an argument.
pub(crate) struct CalleeWrite {
    /// Where, from the argument on, if that is known.
    pub(crate) span: Option<Range<i64>>,
    pub(crate) bytes: Bytes,
    /// Whether a collection may come between the write and the end of the call, with nothing to keep them alive.
    pub(crate) is_unkept: bool,
}

/// A pointer that is being followed.
#[derive(Clone, Copy)]
struct Alias<'ir> {
    pointer: Value<'ir>,
    offset: Option<i64>,
    /// Whether a function between the first caller and this one may collect after this one has returned.
    is_collected_after: bool,
}

impl Writes {
    /// What `call` may write through its argument `index`, with offsets from that argument.
    pub(crate) fn by_call<'ir>(call: Call<'ir>, index: u32, cx: &PassContext<'ir>) -> Self {
        let mut search = WriteSearch::new(cx.module(), Some(cx));
        search.enter(call, index, Some(0), false);
        search.run()
    }

    /// Each write that may be of references.
    pub(crate) fn of_references(&self, cx: &PassContext<'_>) -> Vec<CalleeWrite> {
        let write = |span: &Option<Range<i64>>, bytes, is_unkept| CalleeWrite { span: span.clone(), bytes, is_unkept };
        let mut writes: Vec<_> = self.references.iter().map(|span| write(span, Bytes::References, false)).collect();
        writes.extend(self.copies.iter().map(|span| write(span, Bytes::ReferencesIfTypedOrLoaded, false)));
        writes.extend(self.unkept.iter().map(|span| write(span, Bytes::ReferencesIfTypedOrLoaded, true)));
        // C code that Julia calls must itself keep alive what it has written, until it returns.
        if self.leaves_module && cx.has(Behaviour::FOREIGN_CODE_KEEPS_WHAT_IT_WRITES) {
            writes.push(write(&None, Bytes::ReferencesIfTyped, self.is_collected_after_outside));
        } else if self.leaves_module {
            writes.push(write(
                &None,
                Bytes::ReferencesIfTypedOrLoaded,
                self.may_collect_outside || self.is_collected_after_outside,
            ));
        }
        writes
    }

    fn through<'ir>(pointer: Value<'ir>, module: Module<'ir>) -> Self {
        let mut search = WriteSearch::new(module, None);
        search.pending.push(Alias { pointer, offset: Some(0), is_collected_after: false });
        search.run()
    }

    fn may_write(&self) -> bool {
        self.clears || !self.data.is_empty() || self.may_put_references()
    }

    fn may_put_references(&self) -> bool {
        !self.references.is_empty() || !self.copies.is_empty() || self.leaves_module || self.escapes
    }
}

struct WriteSearch<'a, 'ir> {
    module: Module<'ir>,
    /// Present if it matters what is kept alive.
    cx: Option<&'a PassContext<'ir>>,
    writes: Writes,
    pending: Vec<Alias<'ir>>,
    seen: HandleSet<(Value<'ir>, Option<i64>, bool)>,
    /// Taken along uses, and through the instructions after them.
    steps: usize,
    steps_ahead: usize,
    has_tail_call: HandleMap<Function<'ir>, bool>,
}

impl<'a, 'ir> WriteSearch<'a, 'ir> {
    fn new(module: Module<'ir>, cx: Option<&'a PassContext<'ir>>) -> Self {
        let (writes, seen, has_tail_call) = Default::default();
        Self { module, cx, writes, pending: Vec::new(), seen, steps: 0, steps_ahead: 0, has_tail_call }
    }

    fn run(mut self) -> Writes {
        while let Some(alias) = self.pending.pop() {
            if !self.seen.insert((alias.pointer, alias.offset, alias.is_collected_after)) {
                continue;
            }
            for site in alias.pointer.uses() {
                self.steps += 1;
                match site.user().as_inst() {
                    Some(user) if self.steps < STEPS => self.visit(user, site.index(), alias),
                    _ => return Writes { escapes: true, ..self.writes },
                }
            }
        }
        self.writes
    }

    fn enter(&mut self, call: Call<'ir>, index: u32, offset: Option<i64>, is_collected_after: bool) {
        let body = call.callee().filter(|callee| !callee.is_declaration() && callee.signature() == call.signature());
        match body.and_then(|callee| callee.parameter(index)) {
            Some(pointer) => {
                // A recursion may move the pointer on without end.
                let is_again = self.seen.iter().any(|seen| seen.0 == pointer && seen.1 != offset);
                self.steps += self.seen.len() / 16;
                self.pending.push(Alias { pointer, offset: offset.filter(|_| !is_again), is_collected_after });
            }
            None => {
                self.writes.leaves_module = true;
                self.writes.may_collect_outside |= is_safepoint(call.inst());
                self.writes.is_collected_after_outside |= is_collected_after;
            }
        }
    }

    fn visit(&mut self, user: Inst<'ir>, index: u32, alias: Alias<'ir>) {
        let used = PointerUse::of(user, index, self.module);
        let bytes = used.bytes(user, alias.offset, self.module);
        if matches!(used, PointerUse::Passes { .. }) && may_hold_address(user.ty()) {
            self.pending.push(Alias { pointer: user.value(), offset: None, ..alias });
        }
        match used {
            PointerUse::Offsets(step) => {
                let offset = alias.offset.zip(step).and_then(|(offset, step)| offset.checked_add(step));
                self.pending.push(Alias { pointer: user.value(), offset, ..alias });
            }
            PointerUse::Merges if user.kind() == Kind::Phi && user.operand_count() == 1 => {
                self.pending.push(Alias { pointer: user.value(), ..alias });
            }
            PointerUse::Merges => self.pending.push(Alias { pointer: user.value(), offset: None, ..alias }),
            PointerUse::IsStored if is_variable(user.operand(1)) => {
                let loads = user.operand(1).users().filter(|load| load.kind() == Kind::Load);
                self.pending.extend(loads.map(|pointer| Alias { pointer, offset: None, ..alias }));
            }
            PointerUse::IsStored | PointerUse::Escapes => self.writes.escapes = true,
            PointerUse::Writes { value, .. } if user.operand(value).is_null() => self.writes.clears = true,
            PointerUse::Fills => self.writes.clears = true,
            PointerUse::Writes { value, .. } if holds_reference(user.operand(value).ty()) => {
                let is_kept = self.cx.is_some_and(|cx| is_kept_until_return(user, cx));
                let mut may_be_lost = || match is_kept {
                    true => self.has_tail_call(user.function()) && self.follows(user, is_required_tail_call),
                    false => self.follows(user, is_safepoint),
                };
                if !user.operand(value).kind().is_constant() && (alias.is_collected_after || may_be_lost()) {
                    self.writes.unkept.push(bytes.clone());
                }
                self.writes.references.push(bytes);
            }
            PointerUse::Writes { value, .. } if !is_loaded_word(user.operand(value), self.module) => {
                self.writes.data.push(bytes);
            }
            PointerUse::Writes { .. } | PointerUse::CopiesTo => {
                if alias.is_collected_after || self.follows(user, is_safepoint) {
                    self.writes.unkept.push(bytes.clone());
                }
                self.writes.copies.push(bytes);
            }
            PointerUse::Passes { may_write: true } => {
                let is_collected_after = alias.is_collected_after || self.follows(user, is_safepoint);
                self.enter(
                    user.as_call().expect("only a call is passed anything"),
                    index,
                    alias.offset,
                    is_collected_after,
                );
            }
            _ => {}
        }
    }

    fn has_tail_call(&mut self, function: Function<'ir>) -> bool {
        *self.has_tail_call.entry(function).or_insert_with(|| {
            function.blocks().enumerate().any(|(index, block)| {
                // A cast may lie between the call and the return.
                let mut last = std::iter::successors(Some(block.terminator()), |inst| inst.previous()).take(3);
                index >= STEPS || block.terminator().kind() == Kind::Ret && last.any(is_required_tail_call)
            })
        })
    }

    /// Whether an instruction that `is_wanted` may run after `start`, in its function.
    fn follows(&mut self, start: Inst<'ir>, is_wanted: fn(Inst<'ir>) -> bool) -> bool {
        let mut entered: HandleSet<Block<'ir>> = HandleSet::default();
        let mut pending = List::from_slice(&[start]);
        while self.cx.is_some()
            && let Some(inst) = pending.pop()
        {
            self.steps_ahead += 1;
            let known = pending.len();
            match inst.next() {
                Some(next) => pending.push(next),
                None => {
                    let successors = inst.block().successors().into_iter();
                    pending.extend(successors.filter(|&block| entered.insert(block)).filter_map(Block::first));
                }
            }
            if self.steps_ahead >= STEPS || pending[known..].iter().any(|&next| is_wanted(next)) {
                return true;
            }
        }
        false
    }
}

/// Whether `value` is a word or more that was loaded as a number. LLVM makes such loads of short copies, whatever the
/// bytes are.
pub(crate) fn is_loaded_word<'ir>(value: Value<'ir>, module: Module<'ir>) -> bool {
    value.kind() == Kind::Load
        && value.ty().scalar().int_width().is_some()
        && module.store_size(value.ty()) >= Some(module.pointer_size(0).into())
}

/// Whether `call` may read what its argument `index` points to.
pub(crate) fn may_read(call: Call<'_>, index: u32) -> bool {
    let is_promised = |attr| call.attribute(Place::Parameter(index), attr).is_some();
    call.memory_effects().contains(MemoryEffects::READ_ARGUMENTS)
        && ![Attr::ReadNone, Attr::WriteOnly, Attr::StructRet].into_iter().any(is_promised)
}
