//! Creating instructions.

use super::{Block, Call, Function, Inst, IntPredicate, Kind, List, Location, Module, Ordering, Phi, Type, Value};

/// A place where instructions are inserted, in the order in which they are built.
///
/// Like LLVM's own builder it folds constants, so what may fold is returned as a [`Value`]. An
/// alignment of 0 stands for the type's own.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Builder<'ir> {
    block: Block<'ir>,
    before: Option<Inst<'ir>>,
    location: Option<Location<'ir>>,
}

bridged! { impl Builder {
    /// `alloca`, in the stack's address space.
    pub fn alloca(self, ty: Type<'ir>, count: Option<Value<'ir>>) -> Inst<'ir> = jlir_build_alloca;
    /// `load`.
    pub fn load(self, ty: Type<'ir>, address: Value<'ir>, alignment: u64) -> Inst<'ir> = jlir_build_load;
    /// `store`.
    pub fn store(self, value: Value<'ir>, address: Value<'ir>, alignment: u64) -> Inst<'ir> = jlir_build_store;
    /// `getelementptr`.
    pub fn gep(self, ty: Type<'ir>, base: Value<'ir>, indices: &[Value<'ir>]) -> Value<'ir> = jlir_build_gep;
    /// `getelementptr inbounds`.
    pub fn inbounds_gep(self, ty: Type<'ir>, base: Value<'ir>, indices: &[Value<'ir>]) -> Value<'ir> = jlir_build_inbounds_gep;
    fn try_cast(self, kind: Kind, value: Value<'ir>, to: Type<'ir>) -> Option<Value<'ir>> = jlir_build_cast;
    fn try_binary(self, kind: Kind, left: Value<'ir>, right: Value<'ir>) -> Option<Value<'ir>> = jlir_build_binary;
    /// `fneg`.
    pub fn fneg(self, value: Value<'ir>) -> Value<'ir> = jlir_build_fneg;
    /// `freeze`.
    pub fn freeze(self, value: Value<'ir>) -> Value<'ir> = jlir_build_freeze;
    /// `icmp`.
    pub fn icmp(self, predicate: IntPredicate, left: Value<'ir>, right: Value<'ir>) -> Value<'ir> = jlir_build_compare;
    /// `select`.
    pub fn select(self, condition: Value<'ir>, then: Value<'ir>, otherwise: Value<'ir>) -> Value<'ir> = jlir_build_select;
    /// A phi without incoming values. Unless the builder is before a phi, it becomes the last one.
    pub fn phi(self, ty: Type<'ir>) -> Phi<'ir> = jlir_build_phi;
    fn try_extract_value(self, aggregate: Value<'ir>, path: &[u32]) -> Option<Value<'ir>> = jlir_build_extract_value;
    /// `insertvalue`.
    pub fn insert_value(self, aggregate: Value<'ir>, field: Value<'ir>, path: &[u32]) -> Value<'ir> = jlir_build_insert_value;
    fn try_extract_element(self, vector: Value<'ir>, lane: Value<'ir>) -> Option<Value<'ir>> = jlir_build_extract_element;
    /// `insertelement`.
    pub fn insert_element(self, vector: Value<'ir>, element: Value<'ir>, lane: Value<'ir>) -> Value<'ir> = jlir_build_insert_element;
    fn try_call(self, signature: Type<'ir>, target: Value<'ir>, arguments: &[Value<'ir>]) -> Option<Call<'ir>> = jlir_build_call;
    fn try_call_like(self, original: Call<'ir>, signature: Type<'ir>, target: Value<'ir>, arguments: &[Value<'ir>], keep: &[bool]) -> Option<Call<'ir>> = jlir_build_call_like;
    /// `llvm.memset`.
    pub fn memset(self, address: Value<'ir>, byte: Value<'ir>, size: Value<'ir>, alignment: u64) -> Call<'ir> = jlir_build_memset;
    /// A call of `llvm.assume` that promises a pointer's alignment, a power of two.
    pub fn assume_aligned(self, pointer: Value<'ir>, alignment: u32) -> Call<'ir> = jlir_build_assume_aligned;
    fn lifetime(self, start: bool, alloca: Inst<'ir>, size: i64) -> Call<'ir> = jlir_build_lifetime;
    /// `fence`, between threads or only against signal handlers of this one.
    pub fn fence(self, ordering: Ordering, single_thread: bool) -> Inst<'ir> = jlir_build_fence;
    /// `atomicrmw`, if the linked LLVM has an operation of that name, such as `add` or `usub_sat`.
    pub fn atomic_rmw(self, operation: &str, address: Value<'ir>, value: Value<'ir>, alignment: u64, ordering: Ordering) -> Option<Inst<'ir>> = jlir_build_atomic_rmw;
    /// A strong `cmpxchg` with the strongest ordering on failure, if `ordering` is at least monotonic.
    pub fn compare_exchange(self, address: Value<'ir>, expected: Value<'ir>, new: Value<'ir>, alignment: u64, ordering: Ordering) -> Option<Inst<'ir>> = jlir_build_compare_exchange;
    /// An unconditional `br`.
    pub fn branch(self, to: Block<'ir>) -> Inst<'ir> = jlir_build_branch;
    /// A conditional `br`.
    pub fn branch_if(self, condition: Value<'ir>, then: Block<'ir>, otherwise: Block<'ir>) -> Inst<'ir> = jlir_build_branch_if;
    /// `ret`.
    pub fn ret(self, value: Option<Value<'ir>>) -> Inst<'ir> = jlir_build_return;
    /// `unreachable`.
    pub fn unreachable(self) -> Inst<'ir> = jlir_build_unreachable;
    pub(crate) fn try_copy(self, inst: Inst<'ir>, ty: Option<Type<'ir>>) -> Option<Inst<'ir>> = jlir_build_clone;
}}

impl<'ir> Builder<'ir> {
    /// Inserts before `inst`, with its source location.
    #[inline]
    #[track_caller]
    pub fn before(inst: Inst<'ir>) -> Self {
        Self { block: inst.block(), before: Some(inst), location: inst.location() }
    }

    /// Inserts after `inst`, or after the last phi if it is one, with its source location.
    #[inline]
    #[track_caller]
    pub fn after(inst: Inst<'ir>) -> Self {
        let block = inst.block();
        let before = if inst.kind() == Kind::Phi { block.insertion_point() } else { inst.next() };
        Self { block, before, location: inst.location() }
    }

    /// Inserts at the start of a block, after any phis and exception pad, without a location.
    #[inline]
    pub fn at_start(block: Block<'ir>) -> Self {
        Self { block, before: block.insertion_point(), location: None }
    }

    /// Appends to a block that has no terminator yet, without a location.
    #[inline]
    pub fn at_end(block: Block<'ir>) -> Self {
        Self { block, before: None, location: None }
    }

    /// The same place, with another source location.
    #[inline]
    #[must_use]
    pub fn with_location(self, location: Option<Location<'ir>>) -> Self {
        Self { location, ..self }
    }

    /// The module that is built into.
    #[inline]
    pub fn module(self) -> Module<'ir> {
        self.block.function().module()
    }

    /// An `inbounds` GEP that adds a number of bytes.
    pub fn offset_bytes(self, base: Value<'ir>, bytes: i64) -> Value<'ir> {
        let module = self.module();
        self.inbounds_gep(
            module.int_type(8),
            base,
            &[module.int(if i32::try_from(bytes).is_ok() { 32 } else { 64 }, bytes)],
        )
    }

    /// A cast, or `value` itself if it has that type already.
    ///
    /// # Panics
    /// If `kind` is not a cast between these types.
    #[track_caller]
    pub fn cast(self, kind: Kind, value: Value<'ir>, to: Type<'ir>) -> Value<'ir> {
        self.try_cast(kind, value, to).expect("the cast is not valid")
    }

    /// A pointer, or vector of them, in another address space.
    #[track_caller]
    pub fn to_address_space(self, pointer: Value<'ir>, space: u32) -> Value<'ir> {
        self.cast(Kind::AddrSpaceCast, pointer, pointer.ty().with_scalar(self.module().pointer_type(space)))
    }

    /// An integer, zero-extended or truncated to another width.
    #[track_caller]
    pub fn resize_unsigned(self, value: Value<'ir>, to: Type<'ir>) -> Value<'ir> {
        self.cast(if value.ty().int_width() < to.int_width() { Kind::ZExt } else { Kind::Trunc }, value, to)
    }

    /// An operation on two values of one type.
    ///
    /// # Panics
    /// If `kind` is not such an operation, or the types differ.
    #[track_caller]
    pub fn binary(self, kind: Kind, left: Value<'ir>, right: Value<'ir>) -> Value<'ir> {
        self.try_binary(kind, left, right).expect("the binary operation is not valid")
    }

    /// `extractvalue`.
    ///
    /// # Panics
    /// If the path does not lead to a field.
    #[track_caller]
    pub fn extract_value(self, aggregate: Value<'ir>, path: &[u32]) -> Value<'ir> {
        self.try_extract_value(aggregate, path).expect("the aggregate has no such field")
    }

    /// `extractelement`.
    ///
    /// # Panics
    /// If `vector` is not one.
    #[track_caller]
    pub fn extract_element(self, vector: Value<'ir>, lane: Value<'ir>) -> Value<'ir> {
        self.try_extract_element(vector, lane).expect("the value is not a vector")
    }

    /// A call of a function, without attributes and with the C calling convention.
    #[track_caller]
    pub fn call(self, callee: Function<'ir>, arguments: &[Value<'ir>]) -> Call<'ir> {
        self.call_indirect(callee.signature(), callee.value(), arguments)
    }

    /// A call of any pointer or inline assembly.
    ///
    /// # Panics
    /// If the signature does not take that many arguments.
    #[track_caller]
    pub fn call_indirect(self, signature: Type<'ir>, target: Value<'ir>, arguments: &[Value<'ir>]) -> Call<'ir> {
        self.try_call(signature, target, arguments).expect("the arguments do not fit the signature")
    }

    /// A call to replace `original`: an `invoke` to the same blocks if that is one, with its
    /// calling convention, tail marker and the bundles whose tags `keep_bundle` accepts.
    /// Attributes and metadata are left to the caller.
    ///
    /// # Panics
    /// If `original` is a `callbr`, or was erased.
    #[track_caller]
    pub fn call_like(
        self,
        original: Call<'ir>,
        signature: Type<'ir>,
        target: Value<'ir>,
        arguments: &[Value<'ir>],
        keep_bundle: impl Fn(&str) -> bool,
    ) -> Call<'ir> {
        let keep: List<bool> = original.bundles().map(|bundle| keep_bundle(bundle.tag())).collect();
        self.try_call_like(original, signature, target, arguments, &keep).expect("the call cannot be rebuilt")
    }

    /// `llvm.lifetime.start`. `size` is dropped where LLVM no longer takes it; -1 is the whole.
    pub fn lifetime_start(self, alloca: Inst<'ir>, size: i64) -> Call<'ir> {
        self.lifetime(true, alloca, size)
    }

    /// `llvm.lifetime.end`; see [`Builder::lifetime_start`].
    pub fn lifetime_end(self, alloca: Inst<'ir>, size: i64) -> Call<'ir> {
        self.lifetime(false, alloca, size)
    }

    /// An unnamed copy of an instruction, with its operands, flags, metadata and location.
    ///
    /// # Panics
    /// If it was erased.
    #[track_caller]
    pub fn copy(self, inst: Inst<'ir>) -> Inst<'ir> {
        self.try_copy(inst, None).expect("the instruction was erased")
    }
}
