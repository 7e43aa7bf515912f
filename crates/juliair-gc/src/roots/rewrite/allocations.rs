//! Allocating objects and `Memory` blocks: a call for the bytes, then the stores that make them valid.

use std::ops::Range;

use juliair_core::dialect::{Behaviour, Intrinsic, MEMORY_DATA_OFFSET, address_space};
use juliair_core::ir::{
    Attr, Builder, Call, Function, HandleMap, HandleSet, Kind, List, MemoryEffects, MetadataKind, Ordering, Place,
    Value,
};
use juliair_core::julia::{Declaration, ThreadStateAccess};
use juliair_core::{Error, ErrorKind, PassContext};

use super::bundles::{POINTER_OFFSETS, initialise, is_foreign};
use super::field_address;
use crate::escape::{Unset, unset_references};
use crate::roots::analysis::scan::Scan;
use crate::runtime::julia::barrier::TagReader;

/// LLVM's number for `allockind("alloc")`.
const ALLOCATES: u64 = 1;
const OBJECT_ALIGNMENT: u64 = 16;

#[derive(Default)]
pub(super) struct Allocations<'ir> {
    thread: Option<ThreadStateAccess<'ir>>,
    bytes: Option<Declaration<'ir>>,
    memory: Option<Declaration<'ir>>,
    takes_tag: bool,
    is_described: bool,
    /// Whether LLVM is told that a tag has none of the collector's bits, which lets it fold a new object's barriers.
    promises_clean_tags: bool,
    /// The mark by which final lowering chooses a reset-safe allocator.
    reset_region: Option<MetadataKind>,
    /// The bytes that must be zeroed although no bundle says so.
    unset: HandleMap<Call<'ir>, Unset>,
}

impl<'ir> Allocations<'ir> {
    /// # Errors
    /// If an allocation yields no tracked pointer, or a fact or declaration that it needs is amiss.
    pub(super) fn new(scan: &Scan<'ir>, cx: &PassContext<'ir>, promises_clean_tags: bool) -> Result<Self, Error> {
        let module = cx.module();
        let mut plan = Self {
            takes_tag: cx.has(Behaviour::ALLOC_BYTES_TAKES_TAG),
            promises_clean_tags,
            reset_region: cx.has(Behaviour::HAS_RESET_REGIONS).then(|| module.metadata_kind("julia.reset_region")),
            is_described: cx.has(Behaviour::DESCRIBES_ALLOCATORS),
            ..Self::default()
        };
        let is_allocation = |intrinsic| matches!(intrinsic, Intrinsic::GcAllocObj | Intrinsic::GcAllocMemory);
        for &(call, intrinsic) in scan.sites.intrinsics.iter().filter(|site| is_allocation(site.1)) {
            if call.ty().address_space() != Some(address_space::TRACKED) {
                return Err(Error::new(
                    ErrorKind::Intrinsic,
                    format!("`{}` yields no tracked pointer", intrinsic.name()),
                )
                .at(call.value())
                .with_remedy("declare it to return `ptr addrspace(10)`"));
            }
            let (pointer, size) = (|| module.pointer_type(0), || module.size_type());
            if plan.bytes.is_none() {
                let parameters = &[pointer(), size(), size()][..if plan.takes_tag { 3 } else { 2 }];
                let signature = call.ty().function(parameters, false);
                let describe = if plan.is_described { describe_result_and_effects } else { describe_result };
                plan.bytes = Some(Declaration::new(module, Intrinsic::GcAllocBytes.name(), signature, describe)?);
                plan.thread = Some(ThreadStateAccess::new(cx)?);
            }
            if intrinsic == Intrinsic::GcAllocMemory && pooled_size(call, cx)?.is_none() && plan.memory.is_none() {
                let signature = call.ty().function(&[pointer(), size(), pointer()], false);
                plan.memory = Some(Declaration::new(module, "jl_alloc_genericmemory_unchecked", signature, |_| {})?);
            }
        }
        for (index, allocation) in scan.safepoints.iter().enumerate().filter(|_| plan.bytes.is_some()) {
            let call = allocation.call;
            if call.intrinsic() == Some(Intrinsic::GcAllocObj) {
                let next = scan.safepoints.get(index + 1).filter(|next| next.block == allocation.block);
                let mut unset = unset_references(call.inst(), next.map(|next| next.call.inst()));
                if let Unset::Ranges(ranges) = &mut unset {
                    ranges.retain(|bytes| !is_zeroed_by_bundle(call, bytes));
                }
                if !matches!(&unset, Unset::Ranges(ranges) if ranges.is_empty()) {
                    plan.unset.insert(call, unset);
                }
            }
        }
        Ok(plan)
    }

    /// Emits what `julia.gc_alloc_obj(task, size, type)` does before `call`.
    pub(super) fn lower_object(&self, call: Call<'ir>, tags: TagReader<'ir>) -> Value<'ir> {
        let at = Builder::before(call.inst());
        let known = call.attributes().get(Place::Return, Attr::Dereferenceable).map(|bytes| bytes.number());
        let object = self.allocate(call, call.operand(1), known, tags);
        initialise(at, call, object);
        let (module, size) = (at.module(), at.module().size_type());
        let zero = |start: u32, length| {
            let derived = at.to_address_space(object, address_space::DERIVED);
            at.memset(field_address(at, derived, size.constant(start.into())), module.int(8, 0), length, 1);
        };
        match self.unset.get(&call) {
            Some(Unset::Whole) => zero(0, at.resize_unsigned(call.operand(1), size)),
            Some(Unset::Ranges(ranges)) => ranges.iter().for_each(|it| zero(it.start, size.constant(it.len() as i64))),
            None => {}
        }
        object
    }

    /// Emits what `julia.gc_alloc_memory(task, bytes, type, length, is_zeroed)` does before `call`.
    pub(super) fn lower_memory(&self, call: Call<'ir>, tags: TagReader<'ir>, cx: &PassContext<'ir>) -> Value<'ir> {
        let (at, module) = (Builder::before(call.inst()), cx.module());
        let (size, word) = (module.size_type(), u64::from(module.pointer_size(0)));
        let bytes = at.resize_unsigned(call.operand(1), size);
        let pooled = pooled_size(call, cx).expect("the plan has asked the same");
        let memory = match pooled {
            Some(total) => self.allocate(call, size.constant(total as i64), Some(total), tags),
            None => self.allocate_in_runtime(call, bytes),
        };
        let derived = at.to_address_space(memory, address_space::DERIVED);
        let data_field = || field_address(at, derived, size.constant(word as i64));
        let inline_data = pooled.map(|_| {
            let data = at.inbounds_gep(
                module.int_type(8),
                at.to_address_space(derived, 0),
                &[size.constant(MEMORY_DATA_OFFSET as i64)],
            );
            at.store(data, data_field(), word);
            data
        });
        let flag = call.operand(4);
        if !flag.is_null() && !bytes.is_null() {
            let data = inline_data.unwrap_or_else(|| at.load(module.pointer_type(0), data_field(), word).value());
            let is_zeroed = at.resize_unsigned(flag, module.int_type(1));
            let zeroed = if flag.as_u64().is_some() { bytes } else { at.select(is_zeroed, bytes, size.null()) };
            at.memset(data, module.int(8, 0), zeroed, word);
        }
        at.store(at.resize_unsigned(call.operand(3), size), field_address(at, derived, size.null()), word);
        memory
    }

    fn thread_state(&self, call: Call<'ir>) -> Value<'ir> {
        self.thread.expect("the allocation was planned").load(Builder::before(call.inst()), call.operand(0)).value()
    }

    /// Allocates `size` bytes, of which `dereferenceable` are known, and tags them with the type of `call`.
    fn allocate(
        &self,
        call: Call<'ir>,
        size: Value<'ir>,
        dereferenceable: Option<u64>,
        tags: TagReader<'ir>,
    ) -> Value<'ir> {
        let at = Builder::before(call.inst());
        let module = at.module();
        let tag = undecorated(call.operand(2), module.size_type());
        // The promise comes just before the tag's first use.
        let promise = || {
            if self.promises_clean_tags && tag.ty().is_pointer() && tag.pointer_alignment(module) < OBJECT_ALIGNMENT {
                at.assume_aligned(tag, OBJECT_ALIGNMENT as u32);
            }
        };
        if self.takes_tag {
            promise();
        }
        let mut arguments = List::from_slice(&[self.thread_state(call), at.resize_unsigned(size, module.size_type())]);
        if self.takes_tag {
            arguments.push(if tag.ty().is_pointer() { at.cast(Kind::PtrToInt, tag, module.size_type()) } else { tag });
        }
        let callee = self.bytes.as_ref().expect("the allocation was planned").get();
        let object = at.call_like(call, callee.signature(), callee.value(), &arguments, is_foreign);
        object.set_calling_convention(callee.calling_convention());
        let dereferenceable = dereferenceable.map(|bytes| module.number_attribute(Attr::Dereferenceable, bytes));
        if self.is_described {
            object.set_attributes(callee.attributes().with(module, Place::Return, dereferenceable.as_slice()));
        }
        object.take_name(call.value());
        if let Some(kind) = self.reset_region {
            object.set_metadata(kind, call.metadata(kind));
        }
        if !self.takes_tag {
            promise();
        }
        let store = at.store(tag, tags.tag_address_as(at, object.value(), tag.ty()), module.pointer_size(0).into());
        store.set_ordering(Ordering::Unordered);
        store.set_metadata(MetadataKind::TBAA, Some(tags.tbaa()));
        object.value()
    }

    fn allocate_in_runtime(&self, call: Call<'ir>, bytes: Value<'ir>) -> Value<'ir> {
        let at = Builder::before(call.inst());
        let module = at.module();
        let arguments = [self.thread_state(call), bytes, at.to_address_space(call.operand(2).strip_pointer_casts(), 0)];
        let memory = at.call(self.memory.as_ref().expect("the allocation was planned").get(), &arguments);
        let known = [
            module.attribute(Attr::NoAlias),
            module.attribute(Attr::NonNull),
            module.number_attribute(Attr::Align, OBJECT_ALIGNMENT),
            module.number_attribute(Attr::Dereferenceable, MEMORY_DATA_OFFSET),
        ];
        memory.add_attributes(Place::Return, &known);
        memory.take_name(call.value());
        memory.value()
    }
}

fn describe_result(function: Function<'_>) {
    let module = function.module();
    function.add_attributes(Place::Return, &[Attr::NoAlias, Attr::NonNull].map(|attr| module.attribute(attr)));
    function.add_attributes(Place::Function, &[module.alloc_size_attribute(1)]);
}

fn describe_result_and_effects(function: Function<'_>) {
    describe_result(function);
    let module = function.module();
    let behaviour = [
        module.attribute(Attr::NoUnwind),
        module.attribute(Attr::WillReturn),
        module.number_attribute(Attr::AllocKind, ALLOCATES),
        module.memory_attribute(MemoryEffects::READ_ARGUMENTS | MemoryEffects::INACCESSIBLE),
    ];
    function.add_attributes(Place::Function, &behaviour);
}

/// The size of a `Memory` with its data inside it, if that is constant and fits a pool.
fn pooled_size<'ir>(call: Call<'ir>, cx: &PassContext<'ir>) -> Result<Option<u64>, Error> {
    let Some(total) = call.operand(1).as_u64().and_then(|bytes| bytes.checked_add(MEMORY_DATA_OFFSET)) else {
        return Ok(None);
    };
    Ok(cx.pool_class(total)?.map(|_| total))
}

/// A type's address without the casts that make it tracked, so that LLVM can compute with it.
fn undecorated<'ir>(ty: Value<'ir>, word: juliair_core::ir::Type<'ir>) -> Value<'ir> {
    let mut pointer = ty.strip_pointer_casts();
    // JIT code names an object by an alias of its address.
    if pointer.kind() == Kind::GlobalAlias {
        pointer = pointer.operand(0).strip_pointer_casts();
    }
    let is_literal = pointer.kind() == Kind::ConstantExpr && pointer.operator() == Kind::IntToPtr;
    if is_literal && pointer.operand(0).ty() == word { pointer.operand(0) } else { pointer }
}

/// Whether each word of `bytes` is one that a bundle of the allocation lists as a reference. It may list only some.
fn is_zeroed_by_bundle(allocation: Call<'_>, bytes: &Range<u32>) -> bool {
    let lists = allocation.bundles().filter(|bundle| bundle.tag() == POINTER_OFFSETS);
    let offsets: HandleSet<u64> = lists.flat_map(|bundle| bundle.values()).filter_map(Value::as_u64).collect();
    let word = allocation.function().module().pointer_size(0) as usize;
    bytes.clone().step_by(word).all(|offset| offsets.contains(&offset.into()))
}
