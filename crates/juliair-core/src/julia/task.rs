//! Emitting the accesses to a task and to its thread's state.

use juliair_dialect::{Behaviour, Fact, Intrinsic};

use super::Declaration;
use crate::ir::{
    Builder, Function, Inst, IntPredicate, Kind, MemoryEffects, Metadata, MetadataKind, Module, Ordering, Place, Value,
};
use crate::{Error, PassContext};

/// The GC state of a thread that may touch collected objects.
pub const GC_STATE_UNSAFE: i64 = 0;
/// The GC state of a thread that a collection need not wait for.
pub const GC_STATE_SAFE: i64 = 2;

impl<'ir> Module<'ir> {
    /// The access tag of one of Julia's alias classes, given its path below the root `jtbaa`,
    /// such as `["jtbaa_data", "jtbaa_tag"]`.
    #[doc(hidden)]
    pub fn julia_tbaa(self, path: &[&str], is_constant: bool) -> Metadata<'ir> {
        let zero = self.int(64, 0).to_metadata();
        let root = self.metadata_node(&[Some(self.metadata_string("jtbaa"))]);
        let class = std::iter::once(&"jtbaa")
            .chain(path)
            .fold(root, |parent, name| self.metadata_node(&[Some(self.metadata_string(name)), Some(parent), zero]));
        if is_constant {
            self.metadata_node(&[Some(class), Some(class), zero, self.int(64, 1).to_metadata()])
        } else {
            self.metadata_node(&[Some(class), Some(class), zero])
        }
    }
}

impl<'ir> Function<'ir> {
    /// The parameter that is marked `"gcstack"`, in the dialects that have the mark.
    #[doc(hidden)]
    pub fn gc_stack_parameter(self, cx: &PassContext<'ir>) -> Option<Value<'ir>> {
        let attributes = cx.has(Behaviour::GCSTACK_ATTRIBUTE).then(|| self.attributes())?;
        let is_marked = |&index: &u32| attributes.get_string(Place::Parameter(index), "gcstack").is_some();
        self.parameter((0..self.parameter_count()).find(is_marked)?).filter(|parameter| parameter.ty().is_pointer())
    }
}

/// The offset of a pointer in a task or a thread's state.
#[derive(Clone, Copy)]
struct Field {
    bytes: i64,
    counts_words: bool,
}

impl Field {
    fn new(cx: &PassContext<'_>, bytes: i64) -> Self {
        let is_whole = bytes % i64::from(cx.module().pointer_size(0)) == 0;
        Self { bytes, counts_words: is_whole && cx.has(Behaviour::TASK_OFFSETS_COUNT_WORDS) }
    }

    fn address<'ir>(self, at: Builder<'ir>, base: Value<'ir>) -> Value<'ir> {
        if !self.counts_words {
            return at.offset_bytes(base, self.bytes);
        }
        let module = at.module();
        let words = module.size_type().constant(self.bytes / i64::from(module.pointer_size(0)));
        at.inbounds_gep(module.pointer_type(0), base, &[words])
    }
}

/// How to get from a task to its thread's state. Each type here resolves its facts when it is
/// made, so that emitting cannot fail.
#[derive(Clone, Copy)]
pub struct ThreadStateAccess<'ir> {
    field: Field,
    tbaa: Metadata<'ir>,
}

impl<'ir> ThreadStateAccess<'ir> {
    /// Resolves `task_ptls`.
    ///
    /// # Errors
    /// If it is not known.
    pub fn new(cx: &PassContext<'ir>) -> Result<Self, Error> {
        let field = Field::new(cx, cx.integer_fact(Fact::TaskPtls)?);
        Ok(Self { field, tbaa: cx.module().julia_tbaa(&["jtbaa_gcframe"], false) })
    }

    /// Loads the address of the state of the thread that runs `task`.
    pub fn load(self, at: Builder<'ir>, task: Value<'ir>) -> Inst<'ir> {
        let module = at.module();
        let field = self.field.address(at, task).named("ptls_field");
        let state = at.load(module.pointer_type(0), field, module.pointer_size(0).into());
        state.set_name("ptls_load");
        state.set_metadata(MetadataKind::TBAA, Some(self.tbaa));
        state
    }
}

/// How to get from the address of a task's frame chain, its `pgcstack`, to the task.
#[derive(Clone, Copy)]
pub struct TaskAccess(Field);

impl TaskAccess {
    /// Resolves `task_gcstack`.
    ///
    /// # Errors
    /// If it is not known.
    pub fn new(cx: &PassContext<'_>) -> Result<Self, Error> {
        Ok(Self(Field::new(cx, -cx.integer_fact(Fact::TaskGcstack)?)))
    }

    /// Computes the task's address.
    pub fn task<'ir>(self, at: Builder<'ir>, pgcstack: Value<'ir>) -> Value<'ir> {
        self.0.address(at, pgcstack).named("current_task")
    }
}

/// How to poll for a collection.
pub struct SafepointPoll<'ir> {
    page: Field,
    is_atomic: bool,
    is_page_constant: bool,
    /// The intrinsic to call, unless final lowering has run already.
    intrinsic: Option<Declaration<'ir>>,
}

impl<'ir> SafepointPoll<'ir> {
    /// A poll that calls `julia.safepoint`, for passes before final lowering.
    ///
    /// # Errors
    /// If `tls_safepoint` is not known, or the intrinsic is declared wrongly.
    pub fn intrinsic(cx: &PassContext<'ir>) -> Result<Self, Error> {
        fn decorate(function: Function<'_>) {
            let effects = MemoryEffects::ARGUMENTS | MemoryEffects::INACCESSIBLE;
            function.add_attributes(Place::Function, &[function.module().memory_attribute(effects)]);
        }
        let module = cx.module();
        let signature = module.void_type().function(&[module.pointer_type(0)], false);
        let intrinsic = Some(Declaration::new(module, Intrinsic::Safepoint.name(), signature, decorate)?);
        Ok(Self { intrinsic, ..Self::lowered(cx)? })
    }

    /// A poll that reads the page itself, for passes after final lowering.
    ///
    /// # Errors
    /// If `tls_safepoint` is not known.
    pub fn lowered(cx: &PassContext<'ir>) -> Result<Self, Error> {
        let page = Field::new(cx, cx.integer_fact(Fact::TlsSafepoint)?);
        let is_atomic = cx.has(Behaviour::ATOMIC_SAFEPOINT_PAGE_LOAD);
        Ok(Self { page, is_atomic, is_page_constant: true, intrinsic: None })
    }

    /// The same poll, but one that reads the page's address afresh, as it must once the thread
    /// may have left the runtime.
    #[must_use]
    pub fn rereading_page(self) -> Self {
        Self { is_page_constant: false, ..self }
    }

    /// Emits the poll, fenced so that no access moves across it.
    pub fn emit(&self, at: Builder<'ir>, thread_state: Value<'ir>) {
        let module = at.module();
        let field = self.page.address(at, thread_state);
        let page = at.load(module.pointer_type(0), field, 0);
        page.set_name("safepoint");
        if self.is_atomic {
            page.set_ordering(Ordering::Monotonic);
        }
        if self.is_page_constant {
            page.set_metadata(MetadataKind::TBAA, Some(module.julia_tbaa(&["jtbaa_const"], true)));
            page.set_metadata(MetadataKind::INVARIANT_LOAD, Some(module.metadata_node(&[])));
        } else {
            page.set_metadata(MetadataKind::TBAA, Some(module.julia_tbaa(&["jtbaa_gcframe"], false)));
        }
        at.fence(Ordering::SequentiallyConsistent, true);
        match &self.intrinsic {
            Some(intrinsic) => {
                at.call(intrinsic.get(), &[page.value()]);
            }
            None => at.load(module.size_type(), page.value(), 0).set_volatile(true),
        }
        at.fence(Ordering::SequentiallyConsistent, true);
    }
}

/// How to switch a thread's GC state.
pub struct GcStateSwitch<'ir> {
    state_offset: i64,
    poll: SafepointPoll<'ir>,
}

impl<'ir> GcStateSwitch<'ir> {
    /// Resolves `tls_gc_state`.
    ///
    /// # Errors
    /// If it is not known.
    pub fn new(cx: &PassContext<'ir>, poll: SafepointPoll<'ir>) -> Result<Self, Error> {
        Ok(Self { state_offset: cx.integer_fact(Fact::TlsGcState)?, poll })
    }

    /// Stores the `i8` state `new`, without a poll.
    pub fn store(&self, at: Builder<'ir>, thread_state: Value<'ir>, new: Value<'ir>) {
        let field = at.offset_bytes(thread_state, self.state_offset).named("gc_state");
        at.store(new, field, 1).set_ordering(Ordering::Release);
    }

    /// Before `next`, which may end up in a new block, stores the `i8` state `new` and polls if
    /// the dialect does for that change. Returns the old state, which is loaded unless `old` gives it.
    pub fn emit(
        &self,
        cx: &PassContext<'ir>,
        next: Inst<'ir>,
        thread_state: Value<'ir>,
        new: Value<'ir>,
        old: Option<Value<'ir>>,
    ) -> Value<'ir> {
        let at = Builder::before(next);
        let module = at.module();
        let byte = module.int_type(8);
        let field = at.offset_bytes(thread_state, self.state_offset).named("gc_state");
        let old = old.unwrap_or_else(|| {
            let load = at.load(byte, field, 1);
            load.set_ordering(Ordering::Monotonic);
            load.named("old_state")
        });
        at.store(new, field, 1).set_ordering(Ordering::Release);
        let changed = if cx.has(Behaviour::POLLS_IF_EITHER_STATE_IS_UNSAFE) {
            let is_unsafe = |state| at.icmp(IntPredicate::Eq, state, byte.constant(GC_STATE_UNSAFE));
            at.binary(Kind::Or, is_unsafe(old), is_unsafe(new))
        } else {
            at.icmp(IntPredicate::Ne, old, new).named("is_new_state")
        };
        match changed.as_u64() {
            Some(0) => {}
            Some(_) => self.poll.emit(at, thread_state),
            None => {
                let head = next.block();
                let rest = next.split_block("after_safepoint");
                let polling = head.function().add_block("safepoint", Some(rest));
                let onward = head.terminator();
                Builder::before(onward).branch_if(changed, polling, rest);
                cx.erase(onward);
                let at = Builder::at_end(polling).with_location(next.location());
                self.poll.emit(at, thread_state);
                at.branch(rest);
            }
        }
        old
    }
}
