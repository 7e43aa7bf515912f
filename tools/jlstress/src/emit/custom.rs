//! What a front end emits for a custom collector, where that differs from Julia's dialect.
//!
//! Nothing here throws the dice, as the plain form has no counterpart of it.

use juliair_core::dialect::{Collector, ThreadState, WriteBarrier};

use super::place_scopes::Contents;
use super::places::{Home, Place, Pointer};
use super::{DERIVED, Emitter, OBJECT};

/// The intrinsics are as `GcBuilder` declares them. The rest is the runtime's.
pub const DECLARATIONS: &str = r#"
declare ptr @julia.get_pgcstack() nounwind willreturn memory(none)
declare nonnull align 8 ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
  nounwind willreturn allockind("alloc,zeroed") memory(read, inaccessiblemem: readwrite)
declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)
  nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
declare ptr @julia.pointer_from_objref(ptr addrspace(11)) nounwind willreturn memory(inaccessiblemem: read)
declare ptr @julia.typeof(ptr addrspace(10)) nounwind willreturn memory(none)
declare void @julia.safepoint(ptr) nounwind willreturn memory(read, inaccessiblemem: readwrite)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare nonnull ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
declare nonnull ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) nocapture readnone, ptr readnone)
  norecurse nosync nounwind speculatable willreturn memory(none)

declare void @glance(ptr addrspace(10))
declare void @fill_as_leaf(ptr, ptr) "gc-leaf-function"
declare ptr @launder_as_leaf(ptr) "gc-leaf-function"
declare ptr @tag_of(ptr addrspace(10)) "gc-leaf-function"
declare void @register_object(ptr addrspace(10), i64, ptr) "gc-leaf-function"
declare ptr addrspace(10) @pick_on_thread(ptr, ptr addrspace(10), ptr addrspace(10))

"#;

/// How a function's parameters start, and the arguments of a call to it.
pub fn thread_parameter(collector: Option<&Collector>) -> &'static str {
    match collector.map(Collector::thread_state) {
        Some(ThreadState::Argument) => "ptr \"gc-thread\" %thread, ",
        _ => "",
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn collector(&self) -> Option<&'a Collector> {
        self.program.form.collector()
    }

    pub(super) fn thread_parameter(&self) -> &'static str {
        thread_parameter(self.collector())
    }

    /// What the fields of an object are aligned to.
    pub(super) fn object_alignment(&self) -> usize {
        if self.collector().is_some() { 8 } else { 16 }
    }

    /// Whether only a leaf may get the address of `place`, if that is outside the module and may write.
    pub(super) fn needs_leaf(&self, place: &Place) -> bool {
        self.collector().is_some() && place.layout.has_numbers()
    }

    pub(super) fn allocate_for(&mut self, collector: &Collector, bytes: &str, ty: &str) -> String {
        let object = value!(self, "call {OBJECT} @julia.gc_alloc_obj(ptr null, i64 {bytes}, ptr {ty})");
        // Nothing else would tell the runtime what lies in its buffer.
        if collector.header_words() == 0 && collector.bump_pointer().is_some() {
            emit!(self, "call void @register_object({OBJECT} {object}, i64 {bytes}, ptr {ty})");
        }
        object
    }

    pub(super) fn tag_for(&mut self, collector: &Collector, object: &str) -> String {
        let reader = if collector.header_words() == 0 { "@tag_of" } else { "@julia.typeof" };
        let tag = value!(self, "call ptr {reader}({OBJECT} {object})");
        value!(self, "ptrtoint ptr {tag} to i64")
    }

    /// One call for each store, as `GcBuilder` emits, or one for all if a mask decides which of them happen.
    fn field_barriers(&mut self, parent: &str, stores: &[(&str, &str)], is_masked: bool) {
        let ty = format!("void ({OBJECT}, {DERIVED}, {OBJECT}, ...)");
        for group in stores.chunks(if is_masked { usize::MAX } else { 1 }) {
            let pairs: String =
                group.iter().map(|(field, child)| format!(", {DERIVED} {field}, {OBJECT} {child}")).collect();
            emit!(self, "call {ty} @julia.field_write_barrier.p11({OBJECT} {parent}{pairs})");
        }
    }

    /// Announces a masked write to these words of a place, if this side of it is the collector's. Before the write, each
    /// is named with the child that it has.
    pub(super) fn masked_barrier(&mut self, place: &Place, indices: &[usize], is_ahead: bool) {
        let has_barrier = self.collector().is_some_and(|collector| *collector.barrier() != WriteBarrier::None);
        if !has_barrier || place.home != Home::Heap || is_ahead != self.barriers_come_first() {
            return;
        }
        let fields: Vec<_> = indices.iter().map(|index| self.field(&place.start, 8 * index)).collect();
        let children: Vec<_> =
            fields.iter().map(|field| value!(self, "load {OBJECT}, {DERIVED} {field}, align 8")).collect();
        let stores: Vec<_> = fields.iter().zip(&children).map(|(field, child)| (&field[..], &child[..])).collect();
        self.field_barriers(&place.start, &stores, true);
    }

    /// Announces stores that have just been made, unless the collector has no barrier or heard of them before.
    pub(super) fn barrier_behind(&mut self, collector: &Collector, parent: &str, stores: &[(&str, &str)]) {
        if matches!(collector.barrier(), WriteBarrier::Generational(_) | WriteBarrier::After(_)) {
            self.field_barriers(parent, stores, false);
        }
    }

    fn barriers_come_first(&self) -> bool {
        matches!(self.collector().map(Collector::barrier), Some(WriteBarrier::Before(_)))
    }

    /// Announces a store that comes next, if the collector wants to hear of it before.
    pub(super) fn barrier_ahead(&mut self, parent: &str, field: &str, child: &str) {
        if self.barriers_come_first() {
            self.field_barriers(parent, &[(field, child)], false);
        }
    }

    /// The same for words of a place, with the child that `child_for` gives for each index.
    pub(super) fn barriers_ahead(
        &mut self,
        place: &Place,
        indices: impl Iterator<Item = usize>,
        child_for: impl Fn(&mut Self, usize) -> String,
    ) {
        if !self.barriers_come_first() || place.home != Home::Heap {
            return;
        }
        for index in indices.filter(|index| place.layout.references().any(|reference| reference == *index)) {
            let (field, child) = (self.field(&place.start, 8 * index), child_for(self, index));
            self.barrier_ahead(&place.start, &field, &child);
        }
    }

    pub(super) fn load_reference(&mut self, start: &Pointer, index: usize) -> String {
        let address = value!(self, "getelementptr inbounds i64, {start}, i64 {index}");
        value!(self, "load {OBJECT}, {} {address}, align 8", start.ty)
    }

    pub(super) fn barriers_ahead_of_fill(&mut self, record: &Place, contents: &Contents) {
        self.barriers_ahead(record, record.layout.references(), |emitter, index| match contents {
            Contents::Words(words) => words[index].clone(),
            Contents::Copy(source) => emitter.load_reference(source, index),
        });
    }
}
