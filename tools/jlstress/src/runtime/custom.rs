//! The same runtime in the part of a custom collector: its allocators, its buffer, its barrier and its poll.

use std::ops::Range;

use juliair_core::dialect::{Collector, Poll, ThreadState, WriteBarrier};

use super::entries::{self, after_safepoint};
use super::field_log::FieldLog;
use super::heap::{Address, Fault};
use super::{Event, Machine, memory, with};

pub const ALLOCATOR: &str = "rt_allocate";
pub const CLASS_ALLOCATOR: &str = "rt_allocate_in_class";
pub const BARRIER: &str = "rt_barrier";
pub const POLL: &str = "rt_stop";
pub const GETTER: &str = "rt_get_thread";
pub const THREAD_LOCAL: &str = "rt_thread";
/// Reads an object. It collects first, unless the collector names it as a leaf.
pub const GLANCE: &str = "glance";
/// So many words at the start of the task are the collector's to lay out.
pub const STATE_WORDS: u32 = 8;
/// A tag is the address of a type, which is aligned to 16 bytes.
pub const MOST_COLLECTOR_BITS: u32 = 4;

pub struct Custom {
    collector: Collector,
    /// The part of the allocation buffer in which the heap knows of no object.
    buffer: Range<Address>,
    log: Option<FieldLog>,
}

impl Custom {
    pub fn new(collector: &Collector) -> Self {
        let log = match collector.barrier() {
            WriteBarrier::Before(_) => Some(FieldLog::new(true)),
            WriteBarrier::After(_) => Some(FieldLog::new(false)),
            _ => None,
        };
        Self { collector: collector.clone(), buffer: 0..0, log }
    }

    pub fn moves_objects(&self) -> bool {
        self.collector.moves_objects()
    }

    pub fn callee_roots_arguments(&self) -> bool {
        self.collector.callee_roots_arguments()
    }

    fn header_bytes(&self) -> u64 {
        8 * u64::from(self.collector.header_words())
    }
}

/// The symbols that lowering for `collector` may refer to, and those of `emit::custom`.
pub fn symbols(collector: &Collector) -> Vec<(&'static str, Address)> {
    let is_generational = matches!(collector.barrier(), WriteBarrier::Generational(_));
    let is_leaf = collector.leaves().iter().any(|leaf| leaf == GLANCE);
    let functions = [
        (ALLOCATOR, allocate as *const ()),
        (CLASS_ALLOCATOR, allocate_in_class as *const ()),
        (BARRIER, if is_generational { remember as *const () } else { log_store as *const () }),
        (POLL, stop as *const ()),
        (GETTER, get_thread as *const ()),
        (GLANCE, if is_leaf { glance as *const () } else { entries::observe as *const () }),
        ("fill_as_leaf", memory::fill_as_leaf as *const ()),
        ("launder_as_leaf", memory::launder_as_leaf as *const ()),
        ("tag_of", tag_of as *const ()),
        ("register_object", register_object as *const ()),
        ("pick_on_thread", pick_on_thread as *const ()),
    ];
    let functions = functions.into_iter().map(|(name, function)| (name, function as Address));
    functions.chain([(THREAD_LOCAL, get_thread())]).collect()
}

impl Machine {
    fn custom(&mut self) -> &mut Custom {
        self.custom.as_mut().expect("only a custom collector's programs call its functions")
    }

    /// The first argument of a generated function, if it takes the thread's state.
    pub(super) fn thread_argument(&self) -> Option<Address> {
        let takes_thread = *self.custom.as_ref()?.collector.thread_state() == ThreadState::Argument;
        takes_thread.then(|| self.task.start())
    }

    fn expect_thread(&self, thread: Address) -> Result<(), Fault> {
        if thread == self.task.start() { Ok(()) } else { Err("a call does not pass the thread's state".to_owned()) }
    }

    /// Tells the heap of the objects that compiled code has allocated inline. Only a tag is ever the address of a type.
    pub(super) fn adopt_buffer(&mut self) -> Result<(), Fault> {
        let Some(custom) = &mut self.custom else { return Ok(()) };
        let Some(bump) = custom.collector.bump_pointer() else { return Ok(()) };
        let (cursor, header) = (self.task.word(bump.cursor()).get(), custom.header_bytes());
        if !(custom.buffer.start..=custom.buffer.end).contains(&cursor) {
            return Err("the cursor has left the allocation buffer".to_owned());
        }
        let used = std::mem::replace(&mut custom.buffer.start, cursor)..cursor;
        if header == 0 {
            return Ok(());
        }
        let tags = used.clone().step_by(8).filter(|&word| self.heap.is_type(self.heap.read(word)));
        let mut bounds: Vec<_> = tags.map(|tag| tag + 8 - header).collect();
        bounds.push(cursor);
        if bounds[0] != used.start {
            return Err("a cell of the allocation buffer has no tag in its place".to_owned());
        }
        for cell in bounds.windows(2) {
            let (object, bytes) = (cell[0] + header, cell[1] - cell[0]);
            if bytes > bump.largest_cell().into() {
                return Err("a cell is too large for the allocation buffer".to_owned());
            }
            self.check_size(bytes, self.heap.read(object - 8))?;
            self.heap.adopt(object, (bytes - header) as usize);
            self.events.count(Event::InlineAllocation);
        }
        Ok(())
    }

    fn check_size(&mut self, bytes: u64, tag: Address) -> Result<(), Fault> {
        let fields = self.heap.layout(tag).map_or(0, |layout| layout.bytes() as u64);
        let custom = self.custom();
        let granule = custom.collector.granule().map_or(8, u64::from).max(8);
        if !bytes.is_multiple_of(granule) || bytes < (custom.header_bytes() + fields).max(1) {
            return Err(format!("a cell of {bytes} bytes is too small, or no multiple of the granule"));
        }
        Ok(())
    }

    pub(super) fn check_field_log(&mut self) -> Result<(), Fault> {
        let log = self.custom.as_mut().and_then(|custom| custom.log.as_mut()).filter(|_| self.heap.collects());
        log.map_or(Ok(()), |log| log.check(self.heap.fields().collect()))
    }

    /// Takes note of the fields anew, now that the collector has changed them.
    pub(super) fn restart_field_log(&mut self) {
        if let Some(log) = self.custom.as_mut().and_then(|custom| custom.log.as_mut()) {
            log.restart(self.heap.fields().collect());
        }
    }

    /// Does a custom collector's own part of a safepoint, once the heap is collected.
    pub(super) fn resume_custom(&mut self) -> Result<(), Fault> {
        let Some(custom) = &mut self.custom else { return Ok(()) };
        match *custom.collector.poll() {
            Poll::Flag { offset, .. } => {
                let flag: u64 = self.dice.pick(&[0, 1, 2, 128]);
                let shift = 8 * (offset % 8);
                // A flag that is clear has neighbours that are not.
                let others = if flag == 0 { !(0xff << shift) } else { 0 };
                self.task.word(offset).set(flag << shift | others);
            }
            Poll::Page { offset } => self.task.word(offset).set(self.page.address()),
            _ => {}
        }
        let Some(bump) = custom.collector.bump_pointer().filter(|_| self.dice.one_in(2)) else { return Ok(()) };
        let bytes = self.dice.pick(&[0, 8, 24, 56, 64, 128, 256, 512, 2560]);
        let start = if bytes == 0 { 0 } else { self.heap.reserve(bytes, custom.collector.zeroes_cells())? };
        custom.buffer = start..start + bytes as u64;
        self.task.word(bump.cursor()).set(start);
        self.task.word(bump.limit()).set(custom.buffer.end);
        Ok(())
    }

    fn new_cell(&mut self, bytes: u64, tag: Address) -> Result<Address, Fault> {
        if !self.heap.is_type(tag) {
            return Err("an allocation does not pass its tag".to_owned());
        }
        let (header, is_zeroed) = (self.custom().header_bytes(), self.custom().collector.zeroes_cells());
        let cell = self.heap.reserve(bytes as usize, is_zeroed)?;
        self.heap.adopt(cell + header, bytes.saturating_sub(header) as usize);
        // Otherwise that is for compiled code to do.
        if header == 0 {
            self.heap.set_tag(cell, tag);
        }
        Ok(cell)
    }
}

/// Runs a function that never collects.
fn as_leaf<R>(work: impl FnOnce(&mut Machine) -> Result<R, Fault>) -> R {
    with(|machine| {
        machine.adopt_buffer()?;
        work(machine)
    })
}

extern "C" fn allocate(thread: Address, bytes: u64, tag: Address) -> Address {
    after_safepoint(|machine| {
        machine.expect_thread(thread)?;
        machine.check_size(bytes, tag)?;
        machine.new_cell(bytes, tag)
    })
}

extern "C" fn allocate_in_class(thread: Address, class: usize, tag: Address) -> Address {
    after_safepoint(|machine| {
        machine.expect_thread(thread)?;
        let sizes = machine.custom().collector.size_classes().map_or(&[][..], |(_, sizes)| sizes);
        let bytes = *sizes.get(class).ok_or("an allocation names no size class")?;
        machine.events.count(Event::ClassAllocation);
        machine.new_cell(bytes.into(), tag)
    })
}

extern "C" fn register_object(object: Address, bytes: usize, tag: Address) {
    as_leaf(|machine| {
        if machine.heap.expect_live(object, "it").is_err() {
            machine.heap.adopt(object, bytes);
            machine.heap.set_tag(object, tag);
            machine.events.count(Event::InlineAllocation);
        }
        Ok(())
    });
}

extern "C" fn remember(thread: Address, parent: Address) {
    as_leaf(|machine| {
        machine.expect_thread(thread)?;
        machine.events.count(Event::OldObjectQueued);
        machine.heap.remember(parent)
    });
}

extern "C" fn log_store(thread: Address, parent: Address, field: Address, child: Address) {
    as_leaf(|machine| {
        machine.expect_thread(thread)?;
        machine.heap.expect_live(parent, "a barrier's parent")?;
        machine.heap.expect_live(child, "a barrier's child")?;
        if !machine.heap.fields_of(parent).any(|(its, _)| its == field) {
            return Err("a barrier's slot is no reference in its parent".to_owned());
        }
        let content = machine.heap.read(field);
        machine.custom().log.as_mut().expect("this barrier has a log").see(field, content);
        machine.events.count(Event::StoreLogged);
        Ok(())
    });
}

extern "C" fn stop(thread: Address) {
    after_safepoint(|machine| {
        machine.events.count(Event::PollCalled);
        machine.expect_thread(thread)
    });
}

extern "C" fn get_thread() -> Address {
    with(|machine| Ok(machine.task.start()))
}

extern "C" fn glance(object: Address) {
    as_leaf(|machine| machine.note_object(object));
}

extern "C" fn tag_of(object: Address) -> Address {
    as_leaf(|machine| machine.heap.expect_live(object, "an argument").map(|()| machine.heap.tag(object)))
}

extern "C" fn pick_on_thread(thread: Address, first: Address, second: Address) -> Address {
    with(|machine| machine.expect_thread(thread));
    entries::pick(first, second)
}
