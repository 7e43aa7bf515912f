//! The symbols that compiled programs link to: those of `runtime.ll`, and those that lowering calls in Julia.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;

use juliair_core::dialect::{Collector, Dialect, Version};
use juliair_core::inkwell::llvm_sys::support::LLVMAddSymbol;

use super::heap::{Address, Fault};
use super::layout::tagged_layouts;
use super::node::MEMORY_HEADER;
use super::task::{SAVED_CHAIN, SAVED_REGISTERS};
use super::{Event, Machine, VSCALE, holding, kept, memory, observers, with};

type Stop = extern "C" fn() -> c_int;

unsafe extern "C-unwind" {
    fn siglongjmp(buffer: *mut c_void, value: c_int) -> !;
    fn _Unwind_ForcedUnwind(exception: *mut c_void, stop: Stop, argument: *mut c_void) -> c_int;
}

/// Tells LLVM's JIT where each symbol is.
pub fn export(dialect: Dialect, collector: Option<&Collector>) {
    static GETTER: extern "C" fn() -> Address = get_pgcstack;
    static ZERO: i64 = 0;
    static MINUS_ONE: i64 = -1;
    macro_rules! functions {
        ($($name:literal => $function:expr,)+) => { [$(($name, $function as *const () as Address)),+] };
    }
    let functions = functions! {
        c"make" => make, c"idle" => idle, c"observe" => observe, c"consume" => consume, c"peek" => peek,
        c"touch" => touch, c"check_aligned" => check_aligned, c"block" => block, c"pick" => pick, c"apply" => apply,
        c"may_unwind" => may_unwind, c"may_throw" => may_throw, c"allocate" => allocate_with_tag,
        c"enter_handler" => enter_handler, c"may_cancel" => may_cancel,
        c"may_throw_to_caller" => may_throw_to_caller, c"throw" => throw, c"throw_object" => throw_object,
        c"last_thrown_node" => last_thrown_node, c"recursion_depth" => recursion_depth,
        c"vscale.i32" => vscale, c"vscale.i64" => vscale,
        c"box" => memory::make_record, c"box_quietly" => memory::make_record, c"box_reading" => memory::make_record,
        c"box_like_malloc" => memory::make_record, c"fill" => memory::fill, c"fill_at_once" => memory::fill_at_once,
        c"inspect" => memory::inspect, c"observe_words" => memory::observe_words, c"launder" => memory::launder,
        c"read_first" => memory::read_first, c"differ" => memory::differ, c"soil_stack" => memory::soil_stack,
        c"ijl_gc_small_alloc_reset_safe" => allocate_in_pool_in_region,
        c"ijl_gc_big_alloc_reset_safe" => allocate_in_region, c"ijl_gc_queue_root_reset_safe" => queue_root_in_region,
        c"jl_alloc_genericmemory_unchecked" => allocate_memory, c"jl_alloc_genericmemory" => allocate_words,
        c"observe_memory" => memory::observe_memory, c"keep" => kept::keep, c"disturb_kept" => kept::disturb_kept,
        c"last_kept_parcel" => kept::last_kept_parcel, c"raise" => kept::raise, c"may_raise" => kept::may_raise,
        c"make_watched" => observers::make_watched, c"expect_watched_alive" => observers::expect_watched_alive,
        c"expect_watched_dead" => observers::expect_watched_dead, c"check_stack_level" => observers::check_stack_level,
        c"jl_get_pgcstack" => get_pgcstack, c"ijl_get_pgcstack" => get_pgcstack,
        c"ijl_gc_pool_alloc" => allocate_in_pool, c"ijl_gc_pool_alloc_instrumented" => allocate_in_pool,
        c"ijl_gc_small_alloc" => allocate_in_pool, c"ijl_gc_big_alloc" => allocate,
        c"ijl_gc_big_alloc_instrumented" => allocate, c"ijl_gc_queue_root" => queue_root,
        c"ijl_enter_handler" => enter_handler_of_task, c"ijl_pop_handler" => pop_handler,
    };
    let without_task = functions! { c"ijl_enter_handler" => enter_handler, };
    fn address<T>(variable: &T) -> Address {
        ptr::from_ref(variable).expose_provenance() as Address
    }
    let variables = with(|machine| {
        Ok([
            (c"digest", address(&machine.globals.digest)),
            (c"cursor", address(&machine.globals.cursor)),
            (c"tape", address(&machine.globals.tape)),
            (c"permanent", address(&machine.globals.permanent)),
            (c"scratch", address(&machine.globals.scratch)),
            (c"catcher", address(&machine.globals.catcher)),
            (c"fuel", address(&machine.globals.fuel)),
            (c"type.node", machine.heap.node_type),
            (c"type.cell", machine.heap.cell_type),
            (c"jl_pgcstack_func_slot", address(&GETTER)),
            (c"jl_pgcstack_key_slot", address(&ZERO)),
            (c"jl_tls_offset", address(&ZERO)),
            (c"jl_image_tls_offset", address(&MINUS_ONE)),
        ])
    });
    let add = |(name, address): (&CStr, Address)| {
        // SAFETY: LLVM copies the name, and only stores the address.
        unsafe { LLVMAddSymbol(name.as_ptr(), ptr::with_exposed_provenance_mut(address as usize)) }
    };
    functions.into_iter().chain(variables).for_each(add);
    for (layout, ty) in tagged_layouts().zip(with(|machine| Ok(machine.heap.record_types))) {
        add((&CString::new(layout.tag).expect("a name has no NUL"), ty));
    }
    for (name, address) in collector.into_iter().flat_map(super::custom::symbols) {
        add((&CString::new(name).expect("a name has no NUL"), address));
    }
    if dialect.version() == Version::V1_10 {
        without_task.into_iter().for_each(add);
    }
}

/// Collects, and then does `work`.
pub fn after_safepoint<R>(work: impl FnOnce(&mut Machine) -> Result<R, Fault>) -> R {
    with(|machine| {
        if machine.task.is_gc_safe() {
            return Err("the thread is still GC-safe after a GC transition".to_owned());
        }
        expect_no_region(machine)?;
        machine.safepoint(&mut [])?;
        work(machine)
    })
}

fn expect_no_region(machine: &Machine) -> Result<(), Fault> {
    match machine.task.reset_context().get() {
        0 => Ok(()),
        _ => Err("a function that is not reset-safe is called in an open reset region".to_owned()),
    }
}

/// Runs the reset-safe form of `function`, which closes any region while it runs.
fn outside_region<R>(function: impl FnOnce() -> R) -> R {
    let context = with(|machine| Ok(machine.task.reset_context().replace(0)));
    let result = function();
    with(|machine| {
        machine.task.reset_context().set(context);
        Ok(())
    });
    result
}

extern "C" fn make() -> Address {
    after_safepoint(Machine::make)
}

extern "C" fn idle() {
    after_safepoint(|_| Ok(()));
}

pub extern "C" fn observe(object: Address) {
    let object = survive(object);
    with(|machine| machine.note_object(object));
}

/// Collects, and returns where the argument of a runtime function is afterwards.
pub fn survive(object: Address) -> Address {
    holding(&[object], || after_safepoint(|_| Ok(()))).1[0]
}

/// Roots its argument itself.
extern "C" fn consume(object: Address) {
    let mut root = [object];
    with(|machine| machine.safepoint(&mut root).and_then(|()| machine.note_object(root[0])));
}

extern "C" fn peek(number: *const u64) {
    after_safepoint(|machine| {
        // SAFETY: programs pass the address of a number in an object, and freed objects stay mapped.
        machine.note(unsafe { number.read() });
        Ok(())
    });
}

extern "C" fn touch(number: *mut u64) {
    peek(number);
    // SAFETY: as in `peek`.
    unsafe { number.write(number.read().wrapping_add(1)) };
}

extern "C" fn check_aligned(address: Address, alignment: u64) {
    after_safepoint(|_| match address % alignment {
        0 => Ok(()),
        _ => Err(format!("memory has lost its alignment of {alignment}")),
    });
}

extern "C" fn block() {
    with(|machine| match machine.task.is_gc_safe() {
        true => machine.safepoint(&mut []),
        false => Err("the thread is not GC-safe during a GC transition".to_owned()),
    });
}

pub extern "C" fn pick(first: Address, second: Address) -> Address {
    let objects = observe_each(vec![first, second]);
    with(|machine| Ok(objects[usize::from(machine.input() % 2)]))
}

/// Collects before it reads each, and returns where they are afterwards.
fn observe_each(mut objects: Vec<Address>) -> Vec<Address> {
    for index in 0..objects.len() {
        objects = holding(&objects, || observe(objects[index])).1;
    }
    objects
}

extern "C" fn apply(function: Address, arguments: *const Address, count: u32) -> Address {
    // SAFETY: the calling convention gives this many arguments.
    let arguments = (0..count as usize).map(|index| unsafe { arguments.add(index).read() });
    observe_each([function].into_iter().chain(arguments).collect());
    make()
}

extern "C-unwind" fn may_unwind(object: Address) -> Address {
    observe(object);
    if with(|machine| Ok(machine.input() % 2 == 1)) {
        unwind();
    }
    make()
}

/// A forced unwind runs each cleanup pad, and ends at the first that does not resume.
pub fn unwind() -> ! {
    #[repr(C, align(16))]
    struct Exception([u64; 8]);
    extern "C" fn go_on() -> c_int {
        0
    }
    let exception = Box::into_raw(Box::new(Exception([0; 8])));
    // SAFETY: the exception is never freed, and no frame of the runtime's that is left has anything to drop.
    unsafe { _Unwind_ForcedUnwind(exception.cast(), go_on, ptr::null_mut()) };
    crate::isolate::fail("an exception found no landing pad")
}

extern "C-unwind" fn may_throw() {
    if after_safepoint(|machine| Ok(machine.input() % 2 == 1)) {
        jump_to_handler();
    }
}

/// The same, but it does nothing where there is no handler.
extern "C-unwind" fn may_throw_to_caller() {
    if after_safepoint(|machine| Ok(!machine.handlers.is_empty())) {
        may_throw();
    }
}

extern "C-unwind" fn throw() -> ! {
    idle();
    jump_to_handler()
}

extern "C-unwind" fn throw_object(object: Address) -> ! {
    let object = survive(object);
    with(|machine| {
        machine.events.count(Event::ObjectThrown);
        machine.kept.push(object);
        machine.heap.expect_live(object, "what is thrown")
    });
    jump_to_handler()
}

pub fn jump_to_handler() -> ! {
    let buffer = with(|machine| {
        let &(buffer, chain) = machine.handlers.last().ok_or("a try block has no handler")?;
        machine.task.chain().set(chain);
        Ok(buffer)
    });
    // SAFETY: a caller gave the buffer to setjmp, and no frame in between has anything to drop.
    unsafe { siglongjmp(buffer, 1) }
}

extern "C" fn last_thrown_node() -> Address {
    after_safepoint(|Machine { heap, kept, .. }| {
        Ok(kept.iter().copied().rfind(|&object| heap.tag(object) == heap.node_type).unwrap_or(heap.permanent))
    })
}

/// Only a run's first recursion is as deep as it asks, so that nested ones do not multiply.
extern "C" fn recursion_depth(wanted: u64) -> u64 {
    after_safepoint(|machine| {
        if std::mem::replace(&mut machine.has_recursed, true) {
            return Ok(0);
        }
        machine.events.count(Event::DeepRecursion);
        Ok(wanted)
    })
}

extern "C" fn vscale() -> usize {
    VSCALE
}

/// Collects, and then often delivers a cancellation if a region is open. Programs behave the same either way.
extern "C-unwind" fn may_cancel(object: Address) {
    let registers = with(|machine| {
        machine.safepoint(&mut [])?;
        machine.heap.expect_live(object, "an argument")?;
        if machine.dice.one_in(3) {
            return Ok(None);
        }
        let context = machine.task.reset_context().replace(0) as usize;
        if context == 0 {
            machine.events.count(Event::CancellationDeferred);
            return Ok(None);
        }
        machine.events.count(Event::CancellationDelivered);
        // SAFETY: a published context lies in a caller's frame.
        machine.task.chain().set(unsafe { ptr::with_exposed_provenance::<u64>(context + SAVED_CHAIN).read() });
        Ok(Some(ptr::with_exposed_provenance_mut(context + SAVED_REGISTERS)))
    });
    if let Some(registers) = registers {
        // SAFETY: the cancellation point gave the buffer to setjmp, and this frame has nothing to drop.
        unsafe { siglongjmp(registers, 1) }
    }
}

extern "C" fn enter_handler(buffer: *mut c_void) {
    with(|machine| {
        machine.handlers.push((buffer, machine.task.chain().get()));
        Ok(())
    });
}

extern "C" fn enter_handler_of_task(_: Address, buffer: *mut c_void) {
    enter_handler(buffer);
}

/// Programs leave one handler at a time, so the arguments, which differ between dialects, say nothing.
extern "C" fn pop_handler() {
    after_safepoint(|machine| machine.handlers.pop().map(drop).ok_or_else(|| "no handler is left to pop".to_owned()));
}

extern "C" fn get_pgcstack() -> Address {
    with(|machine| Ok(machine.task.pgcstack()))
}

/// The caller stores the tag.
extern "C" fn allocate(thread_state: Address, bytes: usize) -> Address {
    after_safepoint(|machine| match thread_state == machine.task.thread_state() {
        true => machine.heap.allocate(bytes),
        false => Err("an allocation does not pass the thread's state".to_owned()),
    })
}

extern "C" fn allocate_in_pool(thread_state: Address, _pool: u32, bytes: u32) -> Address {
    allocate(thread_state, bytes as usize)
}

extern "C" fn allocate_with_tag(bytes: usize, ty: Address) -> Address {
    after_safepoint(|machine| machine.heap.allocate(bytes).inspect(|&object| machine.heap.set_tag(object, ty)))
}

extern "C" fn allocate_in_region(thread_state: Address, bytes: usize) -> Address {
    outside_region(|| allocate(thread_state, bytes))
}

extern "C" fn allocate_in_pool_in_region(thread_state: Address, _pool: u32, bytes: u32) -> Address {
    allocate_in_region(thread_state, bytes as usize)
}

/// The caller stores the length.
extern "C" fn allocate_memory(thread_state: Address, bytes: usize, ty: Address) -> Address {
    let memory = allocate(thread_state, MEMORY_HEADER + bytes);
    with(|machine| {
        machine.heap.initialise_memory(memory, ty);
        Ok(())
    });
    memory
}

/// A `Memory` of words, with its length. Only `jl-stack-buffers` calls it.
extern "C" fn allocate_words(ty: Address, length: u64) -> Address {
    let memory = allocate_memory(with(|machine| Ok(machine.task.thread_state())), 8 * length as usize, ty);
    with(|machine| {
        machine.events.count(Event::BufferCopied);
        machine.heap.write(memory, length);
        Ok(())
    });
    memory
}

extern "C" fn queue_root(parent: Address) {
    with(|machine| {
        expect_no_region(machine)?;
        let is_in_image = machine.heap.is_unscanned(parent);
        machine.events.count(if is_in_image { Event::ImageObjectQueued } else { Event::OldObjectQueued });
        machine.heap.remember(parent)
    });
}

extern "C" fn queue_root_in_region(parent: Address) {
    outside_region(|| queue_root(parent));
}
