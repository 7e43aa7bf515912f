//! The intrinsics that every dialect has in some shape, and what stands for them in the plain form.

use juliair_core::dialect::{Behaviour, Dialect, Version};

use super::{DERIVED, Emitter, Form, OBJECT};
use crate::feature::Feature;
use crate::runtime::node::OWN_ADDRESS;
use crate::runtime::task::{GCSTACK, HANDLER_BYTES, PTLS, SAFEPOINT};

/// With the attributes that Julia gives them, which decide what LLVM's own passes may do.
const DECLARATIONS: &str = r#"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
  nounwind willreturn allockind("alloc") allocsize(1) memory(argmem: read, inaccessiblemem: readwrite)
declare nonnull ptr @julia.pointer_from_objref(ptr addrspace(11)) norecurse nosync nounwind speculatable willreturn memory(none)
declare nonnull ptr addrspace(10) @julia.typeof(ptr addrspace(10)) norecurse nounwind memory(none)
declare nonnull ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
declare void @julia.safepoint(ptr) memory(argmem: readwrite, inaccessiblemem: readwrite)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
"#;
const BARRIER_ATTRIBUTES: &str = "norecurse nounwind memory(inaccessiblemem: readwrite)";

/// What the allocation of an object sets to zero.
#[derive(Clone, Copy, PartialEq)]
pub enum Zeroed {
    Nothing,
    Field(usize),
    All,
}

/// How a module enters and leaves an exception handler.
#[derive(Clone, Copy, PartialEq)]
enum Handlers {
    WithoutTask,
    WithTask,
    ReturningBuffer,
    /// It calls the runtime and setjmp itself.
    Lowered,
}

impl Handlers {
    fn of(dialect: Dialect, form: Form<'_>) -> Self {
        match dialect.version() {
            _ if form != Form::Julia => Self::Lowered,
            Version::V1_10 => Self::WithoutTask,
            Version::V1_11 => Self::WithTask,
            Version::V1_12 => Self::ReturningBuffer,
            _ => Self::Lowered,
        }
    }
}

pub fn declarations(dialect: Dialect, form: Form<'_>) -> String {
    let mut text = String::from(match Handlers::of(dialect, form) {
        Handlers::WithoutTask => "declare i32 @julia.except_enter() returns_twice\n",
        Handlers::WithTask => "declare i32 @julia.except_enter(ptr) returns_twice\n",
        Handlers::ReturningBuffer => "declare { i32, ptr } @julia.except_enter(ptr) returns_twice\n",
        Handlers::Lowered => "declare void @enter_handler(ptr)\n",
    });
    let task = if Handlers::of(dialect, form) == Handlers::WithoutTask { "" } else { "ptr, " };
    text += &format!("declare void @ijl_pop_handler({task}i32)\n");
    if form == Form::Plain {
        return text + &format!("declare ptr @jl_get_pgcstack()\ndeclare {OBJECT} @allocate(i64, {OBJECT})\n\n");
    }
    if form != Form::Julia {
        return text + super::custom::DECLARATIONS;
    }
    text += DECLARATIONS;
    if dialect.version() > Version::V1_10 {
        text +=
            &format!("declare nonnull ptr addrspace(13) @julia.gc_loaded({OBJECT} nocapture readnone, ptr readnone)");
        text += " norecurse nosync nounwind speculatable willreturn memory(none)\n";
    }
    let later = [
        (Feature::AtomicModify, super::modify::DECLARATION),
        (Feature::Memory, super::memory::DECLARATION),
        (Feature::Cancellation, super::cancellation::DECLARATION),
    ];
    text.extend(later.iter().filter(|(feature, _)| feature.exists_in(dialect)).map(|(_, declaration)| *declaration));
    if dialect.has(Behaviour::BARRIERS_LOWERED_FINALLY) {
        text += &format!("declare void @julia.object_write_barrier({OBJECT} readonly, ...) {BARRIER_ATTRIBUTES}\n");
        let parameters = format!("{OBJECT} readonly, {DERIVED}, {OBJECT}, ...");
        text + &format!("declare void @julia.field_write_barrier.p11({parameters}) {BARRIER_ATTRIBUTES}\n\n")
    } else {
        text + &format!("declare void @julia.write_barrier({OBJECT} readonly, ...) {BARRIER_ATTRIBUTES}\n\n")
    }
}

fn typed(objects: &[String]) -> String {
    objects.iter().map(|object| format!("{OBJECT} {object}")).collect::<Vec<_>>().join(", ")
}

pub fn type_constant(global: &str) -> String {
    format!("addrspacecast (ptr {global} to {OBJECT})")
}

impl Emitter<'_> {
    pub(super) fn find_task(&mut self) {
        if self.collector().is_some() {
            return;
        }
        let getter = if self.is_plain() { "@jl_get_pgcstack" } else { "@julia.get_pgcstack" };
        if !self.takes_gc_stack {
            emit!(self, "%pgcstack = call ptr {getter}()");
        }
        emit!(self, "%task = getelementptr inbounds i8, ptr %pgcstack, i64 -{GCSTACK}");
    }

    pub(super) fn thread_state(&mut self) -> String {
        let field = value!(self, "getelementptr inbounds i8, ptr %task, i64 {PTLS}");
        value!(self, "load ptr, ptr {field}, align 8")
    }

    pub(super) fn allocate(&mut self, bytes: usize, ty: &str) -> String {
        self.allocate_zeroing(bytes, ty, Zeroed::Nothing)
    }

    pub(super) fn allocate_zeroing(&mut self, bytes: usize, ty: &str, zeroed: Zeroed) -> String {
        if let Some(collector) = self.collector() {
            return self.allocate_for(collector, &bytes.to_string(), ty);
        }
        let (bundle, start, length) = match zeroed {
            Zeroed::Nothing => (String::new(), 0, 0),
            Zeroed::Field(offset) => (format!("[ \"julia.gc_alloc_ptr_offsets\"(i64 {offset}) ]"), offset, 8),
            Zeroed::All => (format!("[ \"julia.gc_alloc_zeroinit\"(i64 0, i64 {bytes}) ]"), 0, bytes),
        };
        let arguments = format!("i64 {bytes}, {OBJECT} {}", type_constant(ty));
        if self.is_plain() {
            let object = value!(self, "call {OBJECT} @allocate({arguments})");
            if length > 0 {
                let start = self.field(&object, start);
                emit!(self, "call void @llvm.memset.p11.i64({DERIVED} {start}, i8 0, i64 {length}, i1 false)");
            }
            return object;
        }
        let extent = if bytes > 0 { format!("dereferenceable({bytes})") } else { String::new() };
        let promises = format!("noalias nonnull align {} {extent}", if bytes > 8 { 16 } else { 8 });
        // Julia's own calls say this, so that LLVM takes what is not yet written for undefined.
        let is_dirty = self.has(Feature::Allocators) && zeroed == Zeroed::Nothing;
        let kind = if is_dirty { "allockind(\"alloc,uninitialized\") " } else { "" };
        value!(self, "call {promises} {OBJECT} @julia.gc_alloc_obj(ptr %task, {arguments}) {kind}{bundle}")
    }

    /// Announces stores into `parent`, each a field and its new child.
    pub(super) fn barrier(&mut self, parent: &str, stores: &[(&str, &str)]) {
        let names_fields = self.dice.one_in(2);
        if self.is_plain() {
            return;
        }
        if let Some(collector) = self.collector() {
            return self.barrier_behind(collector, parent, stores);
        }
        let children: String = stores.iter().map(|(_, child)| format!(", {OBJECT} {child}")).collect();
        if !self.program.dialect.has(Behaviour::BARRIERS_LOWERED_FINALLY) {
            emit!(self, "call void ({OBJECT}, ...) @julia.write_barrier({OBJECT} {parent}{children})");
        } else if names_fields {
            let pairs: String =
                stores.iter().map(|(field, child)| format!(", {DERIVED} {field}, {OBJECT} {child}")).collect();
            let ty = format!("void ({OBJECT}, {DERIVED}, {OBJECT}, ...)");
            emit!(self, "call {ty} @julia.field_write_barrier.p11({OBJECT} {parent}{pairs})");
        } else {
            emit!(self, "call void ({OBJECT}, ...) @julia.object_write_barrier({OBJECT} {parent}{children})");
        }
    }

    pub(super) fn raw_address(&mut self, object: &str) -> String {
        let start = self.field(object, 0);
        if self.is_plain() {
            return value!(self, "addrspacecast {DERIVED} {start} to ptr");
        }
        value!(self, "call ptr @julia.pointer_from_objref({DERIVED} {start})")
    }

    /// Some node's own address, as a loaded pointer.
    pub(super) fn loaded_pointer(&mut self) -> String {
        if self.program.dialect.version() == Version::V1_10 {
            let object = value!(self, "call {OBJECT} @make()");
            let field = self.field(&object, OWN_ADDRESS);
            return value!(self, "load ptr addrspace(13), {DERIVED} {field}, align 8");
        }
        let object = self.object_or_new();
        let address = self.raw_address(&object);
        if self.is_plain() {
            return value!(self, "addrspacecast ptr {address} to ptr addrspace(13)");
        }
        value!(self, "call ptr addrspace(13) @julia.gc_loaded({OBJECT} {object}, ptr {address})")
    }

    pub(super) fn preserve_begin(&mut self, objects: &[String]) -> String {
        if self.is_plain() {
            return String::new();
        }
        value!(self, "call token (...) @llvm.julia.gc_preserve_begin({})", typed(objects))
    }

    pub(super) fn preserve_end(&mut self, region: &str) {
        if !self.is_plain() {
            emit!(self, "call void @llvm.julia.gc_preserve_end(token {region})");
        }
    }

    /// Returns the `i32` that is 0 the first time, and 1 after a throw.
    pub(super) fn enter_handler(&mut self) -> String {
        match Handlers::of(self.program.dialect, self.program.form) {
            Handlers::WithoutTask => value!(self, "call i32 @julia.except_enter() returns_twice"),
            Handlers::WithTask => value!(self, "call i32 @julia.except_enter(ptr %task) returns_twice"),
            Handlers::ReturningBuffer => {
                let pair = value!(self, "call {{ i32, ptr }} @julia.except_enter(ptr %task) returns_twice");
                value!(self, "extractvalue {{ i32, ptr }} {pair}, 0")
            }
            Handlers::Lowered => {
                let buffer = self.fresh("%handler");
                self.alloca(&buffer, &format!("[{HANDLER_BYTES} x i8], align 16"));
                emit!(self, "call void @enter_handler(ptr {buffer})");
                value!(self, "call i32 @__sigsetjmp(ptr {buffer}, i32 0) returns_twice")
            }
        }
    }

    pub(super) fn pop_handler(&mut self) {
        let task = match Handlers::of(self.program.dialect, self.program.form) {
            Handlers::WithoutTask => "",
            _ if self.collector().is_some() => "ptr null, ",
            _ => "ptr %task, ",
        };
        emit!(self, "call void @ijl_pop_handler({task}i32 1)");
    }

    /// Whether the type of `object` is the global `expected`.
    pub(super) fn has_type(&mut self, object: &str, expected: &str) -> String {
        match self.collector() {
            Some(collector) => {
                let tag = self.tag_for(collector, object);
                value!(self, "icmp eq i64 {tag}, ptrtoint (ptr {expected} to i64)")
            }
            None => {
                let ty = self.type_object_of(object);
                value!(self, "icmp eq {OBJECT} {ty}, {}", type_constant(expected))
            }
        }
    }

    pub(super) fn note_type_of(&mut self, object: &str) {
        let is_node = self.has_type(object, "@type.node");
        let number = value!(self, "zext i1 {is_node} to i64");
        self.note(&number);
    }

    fn type_object_of(&mut self, object: &str) -> String {
        if self.is_plain() {
            let header = value!(self, "getelementptr i8, {OBJECT} {object}, i64 -8");
            let word = value!(self, "load i64, {OBJECT} {header}");
            let tag = value!(self, "and i64 {word}, -16");
            value!(self, "inttoptr i64 {tag} to {OBJECT}")
        } else {
            value!(self, "call {OBJECT} @julia.typeof({OBJECT} {object})")
        }
    }

    pub(super) fn intrinsic(&mut self) {
        match self.dice.below(6) {
            0 | 1 => self.poll(),
            2 => self.blocking_call(),
            3 => {
                let object = self.owner();
                self.note_type_of(&object);
            }
            4 => {
                let object = self.object_or_new();
                let argument = value!(self, "addrspacecast {OBJECT} {object} to ptr addrspace(12)");
                emit!(self, "call void @consume(ptr addrspace(12) {argument})");
            }
            _ => self.generic_call(),
        }
    }

    fn poll(&mut self) {
        if self.collector().is_some() {
            emit!(self, "call void @julia.safepoint(ptr null)");
        } else if !self.is_plain() {
            let state = self.thread_state();
            let field = value!(self, "getelementptr inbounds i8, ptr {state}, i64 {SAFEPOINT}");
            let page = value!(self, "load ptr, ptr {field}, align 8, !tbaa !9, !invariant.load !{{}}");
            emit!(self, "fence syncscope(\"singlethread\") seq_cst");
            emit!(self, "call void @julia.safepoint(ptr {page})");
            emit!(self, "fence syncscope(\"singlethread\") seq_cst");
        }
    }

    /// A call during which the thread must be in the GC-safe state.
    fn blocking_call(&mut self) {
        if self.program.form != Form::Julia || self.program.dialect.version() < Version::V1_12 {
            self.safepoint();
        } else if self.program.dialect.version() == Version::V1_12 {
            emit!(self, "call void @block() [ \"gc-transition\"() ]");
        } else {
            let state = self.thread_state();
            emit!(self, "call void @block() [ \"gc-transition\"(ptr {state}) ]");
        }
    }

    fn generic_call(&mut self) {
        let objects: Vec<_> = (0..=self.dice.below(4)).map(|_| self.object_or_new()).collect();
        let result = if self.is_plain() {
            let array = self.fresh("%arguments");
            self.alloca(&array, &format!("{OBJECT}, i32 {}", objects.len()));
            for (index, object) in objects[1..].iter().enumerate() {
                let slot = value!(self, "getelementptr {OBJECT}, ptr {array}, i64 {index}");
                emit!(self, "store {OBJECT} {object}, ptr {slot}");
            }
            value!(self, "call {OBJECT} @apply({OBJECT} {}, ptr {array}, i32 {})", objects[0], objects.len() - 1)
        } else {
            value!(self, "call {OBJECT} (ptr, {OBJECT}, ...) @julia.call(ptr @apply, {})", typed(&objects))
        };
        self.take(&result);
    }
}
