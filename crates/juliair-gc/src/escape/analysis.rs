//! Following the uses of an allocation, and classifying each once.
//!
//! Casts and GEPs have one pointer operand, so what is derived from an object is a tree, which a
//! walk visits without remembering where it has been. Every rewrite works from the resulting list.

use std::fmt;

use juliair_core::analysis::Loop;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Inst, IntPredicate, Kind, LlvmIntrinsic, Module, TailKind, Type, Value};
use smallvec::SmallVec;

use super::addresses::AddressUses;
use crate::contract::immutability::allow_writes;
use crate::contract::references::{holds_gc_pointer, is_reference};
use crate::contract::words::WordOp;

/// Why a use needs the object to be on the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EscapeReason {
    /// It is given to a function.
    Passed,
    /// It is given to a function in a block that ends in `unreachable`, as an exception is.
    Thrown,
    /// It is returned.
    Returned,
    /// It is written to memory.
    Stored,
    /// It meets another value in a phi or select.
    Merged,
    /// Its address is compared.
    Compared,
    /// The collector's header, which lies before it, is accessed.
    HeaderAccessed,
    /// Another instruction uses it.
    Other,
}

/// Completes "the object stays on the heap because".
impl fmt::Display for EscapeReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "it is passed to a function that was not inlined",
            Self::Thrown => "it is passed to a function that throws",
            Self::Returned => "it is returned",
            Self::Stored => "it is stored in another object or variable",
            Self::Merged => "it is one of several values that a variable may have",
            Self::Compared => "its identity is compared",
            Self::HeaderAccessed => "its header is accessed",
            Self::Other => "an instruction needs its address",
        })
    }
}

/// What one use does with the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A cast, a GEP or `juliair.fields_of`.
    Derives,
    Load,
    Store,
    /// `atomicrmw` or `cmpxchg`.
    Modify,
    /// `llvm.memset`.
    Fill,
    /// Either side of `llvm.memcpy` or `llvm.memmove`.
    Transfer,
    /// A hint that may be deleted.
    Hint,
    /// `llvm.julia.gc_preserve_begin`.
    Preserve,
    /// An operand of a `jl_roots` bundle.
    Roots,
    Barrier,
    Typeof,
    /// A test or unboxing of its word, which the allocation answers.
    WordTest,
    /// `juliair.same_word`. Unless the object escapes, no other word is the same.
    Identity,
    /// `julia.pointer_from_objref`.
    Address,
    /// The object that `julia.gc_loaded` keeps alive.
    Owner,
    Escapes(EscapeReason),
}

/// What the pointer of a use was derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Via {
    Object,
    /// The result of a [`Role::Address`].
    Address,
    /// The result of a [`Role::Owner`].
    Owner,
}

/// One use of the object, or of a pointer derived from it.
#[derive(Clone, Copy)]
pub(super) struct Site<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) operand: u32,
    pub(super) role: Role,
    pub(super) via: Via,
    /// The bytes from the object's start to the pointer that is used, if they are constant.
    pub(super) offset: Option<i32>,
    /// The earlier site whose result is used, or else the object itself is.
    pub(super) parent: Option<u32>,
}

impl<'ir> Site<'ir> {
    /// What a load, store or atomic operation transfers.
    pub(super) fn accessed_type(&self) -> Option<Type<'ir>> {
        match self.role {
            Role::Load => Some(self.inst.ty()),
            Role::Store => Some(self.inst.operand(0).ty()),
            Role::Modify => Some(self.inst.operand(1).ty()),
            _ => None,
        }
    }

    /// Whether the bytes matter to it. A volatile write must happen as if they did.
    pub(super) fn observes(&self) -> bool {
        match self.role {
            Role::Load | Role::Modify => true,
            Role::Store | Role::Fill => self.inst.is_volatile(),
            _ => false,
        }
    }

    pub(super) fn writes(&self) -> bool {
        matches!(self.role, Role::Store | Role::Modify | Role::Fill) || self.role == Role::Transfer && self.operand == 0
    }

    /// The instruction at which the use happens: for a phi, the end of the block that it comes from.
    pub(super) fn point(&self) -> Inst<'ir> {
        let from = self.inst.as_phi().and_then(|phi| phi.incoming_block(self.operand));
        from.map_or(self.inst, |block| block.terminator())
    }

    /// Whether the pointer that is used stands for the object itself.
    pub(super) fn is_whole(&self) -> bool {
        self.via == Via::Object && self.offset == Some(0)
    }

    pub(super) fn is_whole_merge(&self) -> bool {
        self.role == Role::Escapes(EscapeReason::Merged) && self.is_whole()
    }

    /// The other reference, if this asks whether the two are one object.
    pub(super) fn compared_with(&self) -> Option<Value<'ir>> {
        let is_test = match self.role {
            Role::Escapes(EscapeReason::Compared) => {
                self.is_whole() && matches!(self.inst.int_predicate(), Some(IntPredicate::Eq | IntPredicate::Ne))
            }
            role => role == Role::Identity,
        };
        let other = is_test.then(|| self.inst.operand(1 - self.operand).strip_pointer_casts())?;
        (is_reference(other.ty()) || other.kind().is_constant()).then_some(other)
    }

    pub(super) fn stores_reference(&self) -> bool {
        self.role != Role::Load && self.accessed_type().is_some_and(holds_gc_pointer)
    }
}

/// How far a walk goes.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent<'ir> {
    pub(super) stops_at_escape: bool,
    /// Uses outside this loop are ignored.
    pub(super) within: Option<Loop<'ir>>,
}

/// What a function does with one object, found from its uses alone.
///
/// The analysis follows casts, GEPs and `julia.gc_loaded`, takes time in the number of uses, and
/// describes the IR as it was when it ran.
///
/// ```
/// use juliair_core::{inspect, parse_module};
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{EscapeAnalysis, EscapeReason, Runtime};
///
/// let context = Context::create();
/// let module = parse_module(&context, "
///     declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
///     define ptr addrspace(10) @box(ptr %task, ptr addrspace(10) %type, i64 %x) {
///       %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
///       store i64 %x, ptr addrspace(10) %box
///       ret ptr addrspace(10) %box
///     }", "example")?;
/// inspect(&module, &Runtime::julia("1.12")?, |cx| {
///     let object = cx.module().function("box").unwrap().instructions().next().unwrap();
///     let analysis = EscapeAnalysis::of(object);
///     assert_eq!(analysis.escapes().map(|(_, reason)| reason).collect::<Vec<_>>(), [EscapeReason::Returned]);
///     assert!(!analysis.is_read());
/// });
/// # Ok::<(), juliair_gc::Error>(())
/// ```
pub struct EscapeAnalysis<'ir> {
    /// Each after its parent.
    pub(super) sites: SmallVec<[Site<'ir>; 12]>,
}

impl<'ir> EscapeAnalysis<'ir> {
    /// Analyses every use of the object that an instruction yields.
    ///
    /// # Panics
    /// If the instruction was erased.
    pub fn of(object: Inst<'ir>) -> Self {
        Self::walk(object.value(), object.function().module(), Extent::default())
    }

    /// Like [`EscapeAnalysis::of`], but ignores the uses outside a loop.
    pub fn within(object: Inst<'ir>, the_loop: Loop<'ir>) -> Self {
        Self::walk(object.value(), the_loop.function().module(), Extent { within: Some(the_loop), ..Extent::default() })
    }

    /// The uses that need the object to be on the heap.
    pub fn escapes(&self) -> impl Iterator<Item = (Inst<'ir>, EscapeReason)> {
        self.sites.iter().filter_map(|site| match site.role {
            Role::Escapes(reason) => Some((site.inst, reason)),
            _ => None,
        })
    }

    /// Whether accesses may happen that the analysis does not see, so that the object needs its
    /// layout, though not the heap.
    pub fn exposes_address(&self) -> bool {
        self.sites.iter().any(|site| matches!(site.role, Role::Address | Role::Transfer | Role::Owner))
    }

    /// Whether a load, or an atomic or volatile operation, needs its bytes.
    pub fn is_read(&self) -> bool {
        self.sites.iter().any(Site::observes)
    }

    /// Whether a preserve region or a `jl_roots` bundle keeps it alive.
    pub fn is_preserved(&self) -> bool {
        self.sites.iter().any(|site| matches!(site.role, Role::Preserve | Role::Roots))
    }

    /// Whether a reference to a collected object is stored into it.
    pub fn holds_references(&self) -> bool {
        self.sites.iter().any(Site::stores_reference)
    }

    pub(super) fn with_role(&self, role: Role) -> impl Iterator<Item = &Site<'ir>> {
        self.sites.iter().filter(move |site| site.role == role)
    }

    /// Visits uses depth first, in the order of LLVM's use lists.
    pub(super) fn walk(object: Value<'ir>, module: Module<'ir>, extent: Extent<'ir>) -> Self {
        let mut sites: SmallVec<[Site<'ir>; 12]> = SmallVec::new();
        let mut pending: SmallVec<[_; 12]> =
            object.uses().into_iter().rev().map(|used| (used, None, Via::Object, Some(0))).collect();
        while let Some((used, parent, via, offset)) = pending.pop() {
            let Some(inst) = used.user().as_inst() else { continue };
            if extent.within.is_some_and(|the_loop| !the_loop.contains(inst.block())) {
                continue;
            }
            let role = match classify(inst, used.index(), via, offset) {
                Role::Load | Role::Store | Role::Modify | Role::Fill | Role::Transfer | Role::Address
                    if offset.is_some_and(|offset| offset < 0) =>
                {
                    Role::Escapes(EscapeReason::HeaderAccessed)
                }
                role => role,
            };
            let site = Site { inst, operand: used.index(), role, via, offset, parent };
            sites.push(site);
            let (via, offset) = match role {
                Role::Escapes(_) if extent.stops_at_escape => break,
                Role::Derives if inst.kind() == Kind::Gep => (via, offset.and_then(|base| advance(base, inst, module))),
                Role::Derives => (via, offset),
                Role::Owner => (Via::Owner, None),
                Role::Address if may_become_reference(inst) => {
                    (if via == Via::Owner { via } else { Via::Address }, offset)
                }
                _ => continue,
            };
            let parent = Some(sites.len() as u32 - 1);
            pending.extend(inst.uses().into_iter().rev().map(|used| (used, parent, via, offset)));
        }
        Self { sites }
    }
}

fn advance<'ir>(base: i32, gep: Inst<'ir>, module: Module<'ir>) -> Option<i32> {
    base.checked_add(gep.gep_constant_offset(module)?.try_into().ok()?)
}

/// A second argument of `julia.pointer_from_objref` says that code which is given the address may
/// turn it back into a reference.
fn may_become_reference(address: Inst<'_>) -> bool {
    address.as_call().is_some_and(|call| call.argument_count() == 2 && !call.operand(1).is_null())
}

fn classify(inst: Inst<'_>, operand: u32, via: Via, offset: Option<i32>) -> Role {
    match inst.kind() {
        Kind::Load => Role::Load,
        Kind::Store if operand == 1 => Role::Store,
        Kind::AtomicRmw | Kind::CmpXchg if operand == 0 => Role::Modify,
        Kind::Store | Kind::AtomicRmw | Kind::CmpXchg => Role::Escapes(EscapeReason::Stored),
        Kind::AddrSpaceCast | Kind::BitCast | Kind::Gep if inst.ty().is_pointer() => Role::Derives,
        Kind::Ret => Role::Escapes(EscapeReason::Returned),
        Kind::Phi | Kind::Select => Role::Escapes(EscapeReason::Merged),
        Kind::ICmp => Role::Escapes(EscapeReason::Compared),
        _ => match inst.as_call() {
            Some(call) => classify_call(call, operand, via, offset).unwrap_or_else(|| {
                let throws = inst.block().terminator().kind() == Kind::Unreachable;
                Role::Escapes(if throws { EscapeReason::Thrown } else { EscapeReason::Passed })
            }),
            None => Role::Escapes(EscapeReason::Other),
        },
    }
}

/// `None` for a call that may keep the object. An intrinsic that is called wrongly is one of those.
fn classify_call(call: Call<'_>, operand: u32, via: Via, offset: Option<i32>) -> Option<Role> {
    if operand >= call.argument_count() {
        let bundle = call.bundles().find(|bundle| bundle.operand_range().contains(&operand))?;
        return match bundle.tag() {
            "jl_roots" if call.kind() != Kind::CallBr && call.tail_kind() != TailKind::MustTail => Some(Role::Roots),
            _ => (call.llvm_intrinsic()? == LlvmIntrinsic::Assume).then_some(Role::Hint),
        };
    }
    let callee = call.callee()?;
    if let Some(operation) = WordOp::of(call.value()).filter(|_| via == Via::Object && offset == Some(0)) {
        return match operation {
            WordOp::FieldsOf => Some(Role::Derives),
            WordOp::Tag | WordOp::IsObject | WordOp::Unbox | WordOp::UnboxFloat => Some(Role::WordTest),
            WordOp::Same => Some(Role::Identity),
            _ => Some(Role::Escapes(EscapeReason::Other)),
        };
    }
    let Some(intrinsic) = callee.intrinsic() else {
        use LlvmIntrinsic::*;
        return match callee.llvm_intrinsic()? {
            LifetimeStart | LifetimeEnd => Some(Role::Hint),
            Memset | MemsetInline => Some(Role::Fill),
            Memcpy | Memmove | MemcpyInline => Some(Role::Transfer),
            _ => None,
        };
    };
    let role = match (intrinsic, operand, via) {
        // Checking each argument, for each of them, would take quadratic time.
        (Intrinsic::GcPreserveBegin, ..) => {
            let takes_anything = call.signature() == callee.module().token_type().function(&[], true);
            return (call.kind() == Kind::Call && takes_anything).then_some(Role::Preserve);
        }
        _ if intrinsic.is_write_barrier() => {
            return (call.kind() == Kind::Call && call.ty().is_void()).then_some(Role::Barrier);
        }
        (Intrinsic::Typeof, _, Via::Object) if offset == Some(0) => Role::Typeof,
        (Intrinsic::PointerFromObjref, ..) => match AddressUses::of(call.inst()) {
            AddressUses { is_returned: true, .. } => Role::Escapes(EscapeReason::Returned),
            AddressUses { becomes_reference: true, .. } => Role::Escapes(EscapeReason::Other),
            _ => Role::Address,
        },
        (Intrinsic::GcLoaded, 0, Via::Object) => Role::Owner,
        (Intrinsic::GcLoaded, 1, Via::Object | Via::Address) => Role::Derives,
        _ => return None,
    };
    call.check_intrinsic(intrinsic).ok().map(|()| role)
}

/// Takes from the reads of `object` the promise that its memory never changes, as its own function now fills it.
pub(super) fn forget_constness(object: Inst<'_>) {
    let reads =
        EscapeAnalysis::of(object).sites.into_iter().filter(|it| matches!(it.role, Role::Load | Role::Transfer));
    reads.for_each(|read| allow_writes(read.inst));
}

/// The calls that close the region that `begin` opens.
pub(super) fn preserve_ends<'ir>(begin: Value<'ir>) -> impl Iterator<Item = Inst<'ir>> {
    let calls = begin.users().filter_map(Value::as_call);
    calls
        .filter(|call| call.kind() == Kind::Call && call.intrinsic() == Some(Intrinsic::GcPreserveEnd))
        .map(|call| call.inst())
}

/// Whether a call of `julia.typeof` is well formed, and about `object`.
pub(super) fn asks_type_of<'ir>(query: Call<'ir>, object: Value<'ir>) -> bool {
    query.try_operand(0) == Some(object) && query.check_intrinsic(Intrinsic::Typeof).is_ok()
}
