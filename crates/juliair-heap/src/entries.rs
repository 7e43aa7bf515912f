//! The heap's functions for compiled code, and for a runtime in C. `include/juliair_heap.h` declares them.

use std::ffi::c_void;
use std::mem::transmute;
use std::{ptr, slice};

use juliair_runtime::{GlobalTable, Kind, Representation, TagSet};

use crate::modules::{self, Table};
use crate::object::pointer;
use crate::{Handle, Heap, HeapConfig, OutOfMemory, Thread, Weak, WeakTable};

/// Those that never collect.
pub(crate) const LEAVES: [&str; 5] = [
    "juliair_heap_identity_hash",
    "juliair_heap_weak_get",
    "juliair_heap_table_get",
    "juliair_heap_table_remove",
    "juliair_heap_add_finalizer",
];

type Entry = unsafe extern "C-unwind" fn(&Thread, *mut c_void) -> isize;

fn table(handle: Handle<'_>) -> WeakTable<'_> {
    WeakTable::from_handle(handle).expect("the value is no weak table")
}

crate::runtime_functions! {
    @with [
        ("juliair_heap_allocate", juliair_heap_allocate as *const ()),
        ("juliair_heap_poll", juliair_heap_poll as _),
        ("juliair_heap_remember", juliair_heap_remember as _),
        ("juliair_heap_add_globals", juliair_heap_add_globals as _),
        ("juliair_heap_add_stack_maps", juliair_heap_add_stack_maps as _),
        ("juliair_heap_intern", juliair_heap_intern as _),
        ("juliair_heap_add_finalizer", juliair_heap_add_finalizer as _),
        ("juliair_heap_call_blocking", juliair_heap_call_blocking as _),
        ("juliair_heap_start", juliair_heap_start as _),
        ("juliair_heap_run", juliair_heap_run as _),
    ]
    .map(|(name, function)| (name, function as usize));

    /// The name and address of each of the heap's functions, for a JIT. Give it those that the module declares:
    ///
    /// ```ignore
    /// for (name, address) in juliair_heap::symbols() {
    ///     module.get_function(name).inspect(|function| engine.add_global_mapping(function, address));
    /// }
    /// ```
    pub fn symbols();

    fn juliair_heap_collect(thread: &Thread) {
        thread.collect();
    }

    fn juliair_heap_run_finalizers(thread: &Thread) -> usize {
        thread.run_finalizers()
    }

    fn juliair_heap_identity_hash(_thread: &Thread, value: Handle<'_>) -> usize {
        value.identity_hash()
    }

    fn juliair_heap_weak_new<'t>(_thread: &'t Thread, target: Handle<'t>) -> Result<Handle<'t>, OutOfMemory> {
        Ok(Weak::new(&target)?.handle().clone())
    }

    fn juliair_heap_weak_get<'t>(_thread: &'t Thread, weak: Handle<'t>, otherwise: Handle<'t>) -> Handle<'t> {
        Weak::from_handle(weak).expect("the value is no weak reference").get().unwrap_or(otherwise)
    }

    fn juliair_heap_table_new(thread: &Thread) -> Result<Handle<'_>, OutOfMemory> {
        Ok(WeakTable::new(thread)?.handle().clone())
    }

    fn juliair_heap_table_get<'t>(_thread: &'t Thread, of: Handle<'t>, key: Handle<'t>, otherwise: Handle<'t>) -> Handle<'t> {
        table(of).get(&key).unwrap_or(otherwise)
    }

    fn juliair_heap_table_insert(_thread: &Thread, of: Handle<'_>, key: Handle<'_>, value: Handle<'_>) -> Result<(), OutOfMemory> {
        table(of).insert(&key, &value)
    }

    fn juliair_heap_table_remove(_thread: &Thread, of: Handle<'_>, key: Handle<'_>) {
        table(of).remove(&key);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn juliair_heap_allocate(thread: &Thread, bytes: usize, _tag: usize) -> *mut u8 {
    pointer(thread.allocate_cell(bytes).unwrap_or_else(|OutOfMemory| thread.exhausted()))
}

#[unsafe(no_mangle)]
extern "C" fn juliair_heap_poll(thread: &Thread) {
    thread.poll();
}

#[unsafe(no_mangle)]
extern "C" fn juliair_heap_remember(thread: &Thread, _parent: *mut u8, slot: *mut u8, _child: *mut u8) {
    thread.remember(slot.expose_provenance());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn juliair_heap_add_globals(table: *mut GlobalTable) {
    // SAFETY: a module's constructor passes its table.
    unsafe { modules::add(Table::Globals(table)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn juliair_heap_add_stack_maps(table: *const u8) {
    // SAFETY: a module's constructor passes its table.
    unsafe { modules::add(Table::StackMaps(table)) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn juliair_heap_intern(
    thread: &Thread,
    tag: usize,
    bytes: *const u8,
    count: usize,
) -> *mut u8 {
    // SAFETY: the caller passes so many bytes, which do not move.
    let bytes = if count == 0 { &[] } else { unsafe { slice::from_raw_parts(bytes, count) } };
    crate::Returned::send(thread.intern(Kind::from_tag(tag as u64), bytes), thread)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn juliair_heap_add_finalizer(
    thread: &Thread,
    object: *mut u8,
    action: unsafe extern "C-unwind" fn(&Thread, *mut u8),
) {
    // SAFETY: the caller passes a value, and a function that roots its argument.
    unsafe { thread.adopt(object).add_finalizer(move |object| action(object.thread(), object.to_raw())) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn juliair_heap_call_blocking(
    thread: &Thread,
    call: unsafe extern "C-unwind" fn(*mut c_void) -> isize,
    argument: *mut c_void,
) -> isize {
    let argument = argument.expose_provenance();
    // SAFETY: the caller passes a function that takes this argument, and leaves the heap alone.
    thread.blocking(|| unsafe { call(ptr::with_exposed_provenance_mut(argument)) })
}

/// `juliair_heap_config` in the header.
#[repr(C)]
struct Config {
    representation: u32,
    tag_bits: u32,
    integer_tag: u32,
    object_tags: u32,
    limit: usize,
    on_exhaustion: Option<extern "C-unwind" fn(&Thread)>,
}

/// The heap lasts as long as the process. Returns null, after printing why, if it cannot start.
#[unsafe(no_mangle)]
extern "C" fn juliair_heap_start(config: Option<&Config>) -> Option<&'static Heap> {
    let started = config.map_or(Some(HeapConfig::new()), Config::read)?.start();
    Some(Box::leak(Box::new(started.inspect_err(|error| eprintln!("error: {error}")).ok()?)))
}

impl Config {
    fn read(&self) -> Option<HeapConfig> {
        let Self { tag_bits: bits, integer_tag, .. } = *self;
        let object_tags = TagSet::of(&(0..32).filter(|tag| self.object_tags >> tag & 1 == 1).collect::<Vec<_>>());
        let mut config = HeapConfig::new().with_representation(match self.representation {
            0 => Representation::Pointers,
            1 => Representation::SmallIntegers { bits, tag: integer_tag },
            2 => Representation::Tagged { bits, integer_tag, object_tags },
            3 => Representation::NanBoxed { integer_tag, object_tags },
            other => {
                eprintln!("error: there is no representation {other}: use one of juliair_heap.h");
                return None;
            }
        });
        config.limit = Some(self.limit).filter(|&limit| limit != 0);
        // SAFETY: the header says that it must not return, which C's types cannot.
        config.on_exhaustion =
            self.on_exhaustion.map(|handler| unsafe { transmute::<_, extern "C-unwind" fn(&Thread) -> !>(handler) });
        Some(config)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn juliair_heap_run(heap: &Heap, entry: Entry, argument: *mut c_void) -> isize {
    // SAFETY: the caller passes a function that takes this argument.
    heap.attach(|thread| unsafe { entry(thread, argument) })
}
