//! What MMTk asks of a language. The plan is Immix, built never to move an object.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use mmtk::scheduler::GCWorker;
use mmtk::util::alloc::AllocationError;
use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::options::{GCTriggerSelector, PlanSelector};
use mmtk::util::{Address, ObjectReference, VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::slot::UnimplementedMemorySlice;
use mmtk::vm::*;
use mmtk::{MMTK, MMTKBuilder, Mutator, memory_manager};

use crate::object::{Field, WORD, cell_size, reference_fields};
use crate::settings::SETTINGS;
use crate::thread::Thread;
use crate::{fail, stress, world};

pub static HEAP: LazyLock<MMTK<Pebble>> = LazyLock::new(|| {
    let mut builder = MMTKBuilder::new_no_env_vars();
    let options = &mut builder.options;
    assert!(
        options.plan.set(PlanSelector::Immix)
            && options.gc_trigger.set(GCTriggerSelector::FixedHeapSize(SETTINGS.heap_bytes))
            && options.threads.set(1)
            && options.no_finalizer.set(true)
            && options.no_reference_types.set(true)
    );
    builder.build()
});

static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The most memory that the heap has used. It only shrinks in a collection, and each one calls this first.
pub fn peak_bytes() -> usize {
    let used = memory_manager::used_bytes(&HEAP);
    PEAK_BYTES.fetch_max(used, Ordering::Relaxed).max(used)
}

#[derive(Default)]
pub struct Pebble;

impl VMBinding for Pebble {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = Field;
    type VMMemorySlice = UnimplementedMemorySlice<Field>;

    const MIN_ALIGNMENT: usize = WORD;
    const MAX_ALIGNMENT: usize = WORD;
    const ALIGNMENT_VALUE: u8 = 0;
}

impl Scanning<Self> for Pebble {
    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        mutator: &'static mut Mutator<Self>,
        mut work: impl RootsWorkFactory<Field>,
    ) {
        // SAFETY: MMTk scans a thread only after `stop_all_mutators`.
        work.create_process_pinning_roots_work(unsafe { Thread::of(mutator.mutator_tls).roots() });
    }

    fn scan_object<V: SlotVisitor<Field>>(_: VMWorkerThread, object: ObjectReference, visitor: &mut V) {
        reference_fields(object).for_each(|field| visitor.visit_slot(field));
    }

    fn process_weak_refs(_: &mut GCWorker<Self>, _: impl ObjectTracerContext<Self>) -> bool {
        stress::poison_dead_objects();
        false
    }

    // Pebble has no global variables.
    fn scan_vm_specific_roots(_: VMWorkerThread, _: impl RootsWorkFactory<Field>) {}

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn prepare_for_roots_re_scanning() {}

    fn supports_return_barrier() -> bool {
        false
    }
}

impl Collection<Self> for Pebble {
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Self>)>(_: VMWorkerThread, visit: F) {
        world::stop();
        peak_bytes();
        Self::mutators().for_each(visit);
    }

    fn resume_mutators(_: VMWorkerThread) {
        world::restart();
    }

    fn block_for_gc(_: VMMutatorThread) {
        world::await_collection();
    }

    fn spawn_gc_thread(_: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Self>) {
        std::thread::spawn(|| memory_manager::start_worker(&HEAP, VMWorkerThread(VMThread::UNINITIALIZED), worker));
    }

    fn out_of_memory(_: VMThread, _: AllocationError) {
        fail(format_args!("the heap of {} MB is full: raise PEBBLE_HEAP_MB", SETTINGS.heap_bytes >> 20));
    }
}

impl ActivePlan<Self> for Pebble {
    fn is_mutator(thread: VMThread) -> bool {
        !thread.0.is_null()
    }

    fn mutator(handle: VMMutatorThread) -> &'static mut Mutator<Self> {
        // SAFETY: MMTk asks for the caller's own mutator, or for that of a stopped thread.
        unsafe { &mut *Thread::of(handle).mutator() }
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Self>> + 'a> {
        Box::new(world::threads().into_iter().map(|thread| Self::mutator(thread.handle())))
    }

    fn number_of_mutators() -> usize {
        world::threads().len()
    }
}

/// MMTk's bits are all in side tables, so the tag is Pebble's alone.
impl ObjectModel<Self> for Pebble {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec =
        VMLocalForwardingBitsSpec::side_after(Self::LOCAL_LOS_MARK_NURSERY_SPEC.as_spec());
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec = VMLocalForwardingPointerSpec::in_header(0);
    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    fn get_current_size(object: ObjectReference) -> usize {
        cell_size(object)
    }

    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn dump_object(object: ObjectReference) {
        eprintln!("{object}: {} bytes", cell_size(object));
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        &[]
    }

    fn copy(_: ObjectReference, _: CopySemantics, _: &mut GCWorkerCopyContext<Self>) -> ObjectReference {
        unreachable!("objects do not move")
    }

    fn copy_to(_: ObjectReference, _: ObjectReference, _: Address) -> Address {
        unreachable!("objects do not move")
    }

    fn get_reference_when_copied_to(_: ObjectReference, _: Address) -> ObjectReference {
        unreachable!("objects do not move")
    }

    fn get_size_when_copied(_: ObjectReference) -> usize {
        unreachable!("objects do not move")
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        unreachable!("objects do not move")
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        unreachable!("objects do not move")
    }
}

impl ReferenceGlue<Self> for Pebble {
    type FinalizableType = ObjectReference;

    fn get_referent(_: ObjectReference) -> Option<ObjectReference> {
        unreachable!("Pebble has no weak references")
    }

    fn set_referent(_: ObjectReference, _: ObjectReference) {
        unreachable!("Pebble has no weak references")
    }

    fn clear_referent(_: ObjectReference) {
        unreachable!("Pebble has no weak references")
    }

    fn enqueue_references(_: &[ObjectReference], _: VMWorkerThread) {
        unreachable!("Pebble has no weak references")
    }
}
