//! The runtime that generated programs run on. It collects at every safepoint.
//!
//! A program that is wrong may crash, and a fault ends the process, so only an isolated child runs one.

pub mod custom;
mod entries;
mod events;
mod field_log;
mod heap;
mod kept;
pub mod layout;
mod memory;
pub mod node;
mod observers;
mod poll;
pub mod task;

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;

use anyhow::{Result, anyhow, ensure};
use juliair_core::dialect::{self, Dialect};
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::execution_engine::ExecutionEngine;
use juliair_core::inkwell::module::Module;

use self::custom::Custom;
pub use self::events::{Event, Events};
pub use self::heap::Collector;
use self::heap::{Address, Fault, Headers, Heap};
pub use self::kept::Catcher;
pub use self::observers::{TAIL_CALLS, expect_jumps};
use self::poll::Page;
use self::task::Task;
use crate::dice::Dice;
use crate::isolate;

pub const TAPE_LENGTH: usize = 256;
/// How many times its least length a scalable vector has.
pub const VSCALE: usize = 2;
/// Ends the name of a function that is linked in the place of the one without this ending.
pub const REPLACEMENT: &str = ".replacement";

/// What `runtime.ll` declares as global variables.
struct Globals {
    digest: Cell<u64>,
    cursor: Cell<u64>,
    tape: Cell<[u8; TAPE_LENGTH]>,
    permanent: Cell<Address>,
    /// For the program's own use.
    scratch: Cell<Address>,
    /// A [`Catcher`].
    catcher: Cell<u64>,
    /// How many more recursive calls routines may make.
    fuel: Cell<u64>,
}

struct Machine {
    heap: Heap,
    task: Task,
    page: Page,
    /// None while it plays Julia's.
    custom: Option<Custom>,
    globals: Box<Globals>,
    /// Each exception handler's buffer, and the innermost frame when it was entered.
    handlers: Vec<(*mut c_void, Address)>,
    /// Every object that was thrown or given to the runtime to keep. Their contents are read last.
    kept: Vec<Address>,
    /// A weak reference.
    watched: Address,
    /// Where the stack ended early in a loop of tail calls.
    stack_level: Address,
    expects_jumps: bool,
    /// The arguments that the runtime's running functions root themselves.
    held: Vec<Address>,
    has_recursed: bool,
    stack_base: Address,
    nodes_made: u64,
    /// Decides what a program's behaviour must not depend on.
    dice: Dice,
    events: Events,
}

thread_local! {
    static MACHINE: RefCell<Machine> = RefCell::new(Machine::new());
}

/// Runs a step of the runtime, and ends the process if the program is at fault.
fn with<R>(step: impl FnOnce(&mut Machine) -> Result<R, Fault>) -> R {
    MACHINE.with_borrow_mut(step).unwrap_or_else(|fault| isolate::fail(&fault))
}

/// Runs `body`, and returns `objects` as they are afterwards. It roots them only if the collector has callees do that, so
/// that a caller which should have does not get away with it.
fn holding<R>(objects: &[Address], body: impl FnOnce() -> R) -> (R, Vec<Address>) {
    let first = with(|machine| {
        let first =
            machine.custom.as_ref().filter(|custom| custom.callee_roots_arguments()).map(|_| machine.held.len());
        machine.held.extend(objects.iter().filter(|_| first.is_some()));
        Ok(first)
    });
    let result = body();
    (result, with(|machine| Ok(first.map_or_else(|| objects.to_vec(), |first| machine.held.split_off(first)))))
}

/// What has happened in this process.
pub fn events() -> Events {
    with(|machine| Ok(machine.events))
}

impl Machine {
    fn new() -> Self {
        let (heap, page) = (Heap::new(), Page::new());
        let globals = Globals {
            digest: Cell::new(0),
            cursor: Cell::new(0),
            tape: Cell::new([0; TAPE_LENGTH]),
            permanent: Cell::new(heap.permanent),
            scratch: Cell::new(0),
            catcher: Cell::new(0),
            fuel: Cell::new(0),
        };
        let (task, globals) = (Task::new(page.address()), Box::new(globals));
        Self {
            heap,
            task,
            page,
            custom: None,
            globals,
            handlers: Vec::new(),
            kept: Vec::new(),
            watched: 0,
            stack_level: 0,
            expects_jumps: true,
            held: Vec::new(),
            has_recursed: false,
            stack_base: 0,
            nodes_made: 0,
            dice: Dice::new(0),
            events: Events::default(),
        }
    }

    /// Collects, keeping `extra_roots` too.
    fn safepoint(&mut self, extra_roots: &mut [Address]) -> Result<(), Fault> {
        self.page.arm();
        self.events.count(Event::Safepoint);
        self.adopt_buffer()?;
        let slots = self.task.slots(self.stack_base)?;
        let own = extra_roots.iter().chain(&self.kept).chain(&self.held).copied();
        self.heap.collect(slots.iter().map(|slot| slot.get()).chain(own).collect())?;
        self.check_field_log()?;
        if self.heap.collects() && self.custom.as_ref().is_some_and(Custom::moves_objects) {
            let moved =
                self.heap.evacuate(slots.iter().filter(|slot| slot.is_pinned).map(|slot| slot.get()).collect())?;
            let forward = |object| moved.get(&object).copied().unwrap_or(object);
            slots.iter().for_each(|slot| slot.set(forward(slot.get())));
            extra_roots.iter_mut().chain(&mut self.kept).chain(&mut self.held).for_each(|root| *root = forward(*root));
            self.watched = forward(self.watched);
            self.events.add(Event::ObjectMoved, moved.len());
            self.events.add(Event::ObjectPinned, slots.iter().filter(|slot| slot.is_pinned).count());
            self.restart_field_log();
        }
        self.resume_custom()
    }

    fn note(&self, number: u64) {
        self.globals.digest.set(self.globals.digest.get().wrapping_mul(0x100_0000_01b3).wrapping_add(number));
    }

    fn note_object(&self, object: Address) -> Result<(), Fault> {
        self.heap.numbers(object)?.into_iter().for_each(|number| self.note(number));
        Ok(())
    }

    fn input(&self) -> u8 {
        let cursor = self.globals.cursor.get() as usize;
        self.globals.cursor.set((cursor + 1).min(TAPE_LENGTH - 1) as u64);
        self.globals.tape.get()[cursor]
    }

    /// A node with three new children, which are their own.
    fn make(&mut self) -> Result<Address, Fault> {
        let mut node = |children: Option<[Address; 3]>| -> Result<Address, Fault> {
            let object = self.heap.allocate(node::BYTES)?;
            self.nodes_made += 1;
            self.heap.initialise_node(object, children.unwrap_or([object; 3]), 1000 + self.nodes_made);
            Ok(object)
        };
        let children = [node(None)?, node(None)?, node(None)?];
        node(Some(children))
    }

    /// A node that is its own child, and depends on `number` alone.
    fn leaf(&mut self, number: u64) -> Result<Address, Fault> {
        let object = self.heap.allocate(node::BYTES)?;
        self.heap.initialise_node(object, [object; 3], number);
        Ok(object)
    }
}

/// Does what a linker would that had another definition of each weak function.
fn link_replacements(module: &Module<'_>) {
    for replacement in module.get_functions() {
        let name = replacement.get_name().to_string_lossy();
        if let Some(weak) = name.strip_suffix(REPLACEMENT).and_then(|name| module.get_function(name)) {
            weak.replace_all_uses_with(replacement);
        }
    }
}

/// It takes two objects, after the thread's state if it needs that. Otherwise it ignores its third argument.
type Entry = unsafe extern "C-unwind" fn(Address, Address, Address) -> Address;

/// A compiled program.
pub struct Executable<'ctx> {
    entry: Entry,
    headers: Headers,
    custom: Option<dialect::Collector>,
    _engine: ExecutionEngine<'ctx>,
}

impl<'ctx> Executable<'ctx> {
    /// Compiles a generated module that has no intrinsic of Julia's left.
    pub fn compile(module: &Module<'ctx>, dialect: Dialect, custom: Option<&dialect::Collector>) -> Result<Self> {
        entries::export(dialect, custom);
        // The JIT has no thread-local variables, and the program has one thread.
        if let Some(state) = module.get_global(custom::THREAD_LOCAL) {
            ensure!(state.is_thread_local(), "the thread's state is not thread-local");
            state.set_thread_local(false);
        }
        link_replacements(module);
        // Without optimisation every value has its own stack slot, which setjmp's second return needs.
        let engine = module.create_jit_execution_engine(OptimizationLevel::None).map_err(|why| anyhow!("{why}"))?;
        // SAFETY: the generator gives its first function this signature, and the engine outlives the pointer.
        let entry = unsafe { engine.get_function::<unsafe extern "C" fn()>("function0")?.into_raw() };
        Ok(Self {
            // SAFETY: as above.
            entry: unsafe { std::mem::transmute::<unsafe extern "C" fn(), Entry>(entry) },
            headers: custom.map_or(Headers::of_julia(dialect), Headers::of_custom),
            custom: custom.cloned(),
            _engine: engine,
        })
    }

    /// Runs the program on the input of this seed, and returns the digest of all that it read.
    pub fn run(&self, input: u64, collector: Collector) -> u64 {
        // The arguments are rooted by the caller, in a frame above all of the program's.
        let frame = [const { Cell::new(0) }; 4];
        let frame_address = frame.as_ptr().expose_provenance() as Address;
        let [first, second] = with(|machine| {
            let mut dice = Dice::new(input);
            let tape = std::array::from_fn(|at| if at < TAPE_LENGTH - 1 { dice.below(256) as u8 } else { 0 });
            machine.globals.tape.set(tape);
            machine.globals.cursor.set(0);
            machine.globals.digest.set(0);
            machine.heap.reset(collector, self.headers, dice);
            machine.task.reset(self.custom.as_ref());
            machine.custom = self.custom.as_ref().map(Custom::new);
            machine.dice = dice;
            machine.nodes_made = 0;
            machine.kept.clear();
            machine.held.clear();
            machine.has_recursed = false;
            machine.stack_base = ptr::from_ref(&frame).wrapping_add(1).addr() as Address;
            let arguments = [machine.make()?, machine.make()?];
            frame.iter().zip([2 << 2, 0, arguments[0], arguments[1]]).for_each(|(word, value)| word.set(value));
            machine.task.chain().set(frame_address);
            machine.page.arm();
            machine.resume_custom()?;
            Ok(arguments)
        });
        let [a, b, c] = match with(|machine| Ok(machine.thread_argument())) {
            Some(thread) => [thread, first, second],
            None => [first, second, 0],
        };
        memory::soil_stack();
        // SAFETY: none can be promised for code that passes under test have changed. The process is a child that
        // does nothing else, and a crash is one of the results that its parent expects.
        let result = unsafe { (self.entry)(a, b, c) };
        with(|machine| {
            if machine.task.chain().get() != frame_address {
                return Err("a frame is still in the chain after the program returned".to_owned());
            }
            if machine.task.reset_context().get() != 0 {
                return Err("a reset region is still open after the program returned".to_owned());
            }
            let mut result = [result];
            machine.safepoint(&mut result)?;
            [result[0], frame[2].get(), frame[3].get()]
                .into_iter()
                .try_for_each(|object| machine.note_object(object))?;
            machine.kept.iter().try_for_each(|&object| machine.note_object(object))?;
            machine.heap.check_poison()?;
            Ok(machine.globals.digest.get())
        })
    }
}
