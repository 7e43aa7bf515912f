//! Collectors as JSON files. The types here are the file's layout, which stays as it is when the public ones change.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::barrier::SavedBarrier;
use crate::representation::SavedRepresentation;
use crate::{BumpPointer, Collector, DialectError, Poll, ThreadState, WriteBarrier};

/// The version of the file's layout.
const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u64,
    allocator: String,
    #[serde(with = "SavedThreadState")]
    thread_state: ThreadState,
    #[serde(default)]
    frame_chain: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    size_classes: Option<SizeClasses>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bump_pointer: Option<SavedBumpPointer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    granule: Option<u32>,
    #[serde(default)]
    zeroed_cells: bool,
    header: Option<Header>,
    #[serde(skip_serializing_if = "Option::is_none")]
    representation: Option<SavedRepresentation>,
    #[serde(default, with = "SavedBarrier")]
    barrier: WriteBarrier,
    #[serde(default, with = "SavedPoll")]
    poll: Poll,
    #[serde(default)]
    leaves: Vec<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    moving_objects: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pinning: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    callee_rooted_arguments: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    globals: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack_maps: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    argument_area: Option<ArgumentArea>,
    #[serde(default, skip_serializing_if = "Not::not")]
    merged_allocations: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    unwinding_allocator: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ThreadState", rename_all = "snake_case")]
enum SavedThreadState {
    ThreadLocal(String),
    Getter(String),
    Argument,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SizeClasses {
    function: String,
    cell_sizes: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedBumpPointer {
    cursor: u32,
    limit: u32,
    largest_cell: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ArgumentArea {
    offset: u32,
    bytes: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    words: u32,
    collector_bits: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Poll", rename_all = "snake_case", deny_unknown_fields)]
enum SavedPoll {
    None,
    Call(String),
    Flag { offset: u32, function: String },
    Page { offset: u32 },
}

impl Collector {
    /// The description as JSON, for [`Collector::from_json`], `jlopt --collector`, the plugin and the C API.
    pub fn to_json(&self) -> String {
        let file = File {
            format: FORMAT,
            allocator: self.allocator().to_owned(),
            thread_state: self.thread_state().clone(),
            frame_chain: self.frame_chain(),
            size_classes: self
                .size_classes()
                .map(|(function, sizes)| SizeClasses { function: function.to_owned(), cell_sizes: sizes.to_vec() }),
            bump_pointer: self.bump_pointer().map(|bump| SavedBumpPointer {
                cursor: bump.cursor(),
                limit: bump.limit(),
                largest_cell: bump.largest_cell(),
            }),
            granule: self.granule(),
            zeroed_cells: self.zeroes_cells(),
            header: Some(Header { words: self.header_words(), collector_bits: self.collector_bits() }),
            representation: SavedRepresentation::of(self.representation()),
            barrier: self.barrier().clone(),
            poll: self.poll().clone(),
            leaves: self.leaves().to_vec(),
            moving_objects: self.moves,
            pinning: self.pins,
            callee_rooted_arguments: self.callee_roots.then_some(true),
            globals: self.globals().map(str::to_owned),
            stack_maps: self.stack_maps().map(str::to_owned),
            argument_area: self.argument_area().map(|(offset, bytes)| ArgumentArea { offset, bytes }),
            merged_allocations: self.merges_allocations(),
            unwinding_allocator: self.allocator_unwinds(),
        };
        serde_json::to_string_pretty(&file).expect("numbers and strings always serialise") + "\n"
    }

    /// The collector that a file describes. What it leaves out is as in [`Collector::new`].
    ///
    /// ```
    /// use juliair_dialect::{Collector, ThreadState};
    ///
    /// let collector = Collector::from_json(r#"{"format": 1, "allocator": "allocate", "thread_state": "argument"}"#)?;
    /// assert_eq!(collector, Collector::new("allocate", ThreadState::Argument));
    /// # Ok::<(), juliair_dialect::DialectError>(())
    /// ```
    ///
    /// # Errors
    /// If the text is of another format, has an unknown field, or describes what
    /// [`Runtime::custom`](crate::Runtime::custom) refuses.
    pub fn from_json(json: &str) -> Result<Self, DialectError> {
        let json = json.trim_start_matches('\u{feff}');
        // Another kind or format of file has other fields, so that is the better complaint.
        let fields: Value = serde_json::from_str(json).map_err(malformed)?;
        if fields.get("julia").is_some() {
            return Err(malformed("this file is about a Julia, as a runtime profile is"));
        }
        match fields["format"].as_u64() {
            Some(FORMAT) => {}
            Some(found) => return Err(DialectError::UnsupportedCollectorFormat { found, supported: FORMAT }),
            None => return Err(malformed(format!("it must be an object with `\"format\": {FORMAT}`"))),
        }
        let file = serde_json::from_str::<File>(json).map_err(malformed)?;
        if (file.moving_objects || file.stack_maps.is_some()) && file.callee_rooted_arguments == Some(false) {
            let (first, second) =
                (if file.moving_objects { "moving objects" } else { "stack maps" }, "arguments that the caller roots");
            return Err(DialectError::ConflictingChoices {
                first,
                second,
                remedy: "leave out `callee_rooted_arguments`",
            });
        }
        let collector = file.into_collector();
        collector.validate()?;
        Ok(collector)
    }
}

impl File {
    fn into_collector(self) -> Collector {
        let mut collector = Collector::new(self.allocator, self.thread_state)
            .with_frame_chain_at(self.frame_chain)
            .with_barrier(self.barrier)
            .with_poll(self.poll)
            .with_leaves(self.leaves);
        collector.moves = self.moving_objects;
        collector.pins = self.pinning;
        collector.callee_roots = self.callee_rooted_arguments.unwrap_or_default();
        if let Some(SizeClasses { function, cell_sizes }) = self.size_classes {
            collector = collector.with_size_classes(function, cell_sizes);
        }
        if let Some(SavedBumpPointer { cursor, limit, largest_cell }) = self.bump_pointer {
            collector = collector.with_bump_pointer(BumpPointer::new(cursor, limit, largest_cell));
        }
        if let Some(bytes) = self.granule {
            collector = collector.with_granule(bytes);
        }
        if let Some(saved) = self.representation {
            collector = collector.with_representation(saved.load());
        }
        if let Some(function) = self.globals {
            collector = collector.with_globals(function);
        }
        if let Some(function) = self.stack_maps {
            collector = collector.with_stack_maps(function);
        }
        if let Some(ArgumentArea { offset, bytes }) = self.argument_area {
            collector = collector.with_argument_area(offset, bytes);
        }
        if self.merged_allocations {
            collector = collector.with_merged_allocations();
        }
        if self.unwinding_allocator {
            collector = collector.with_unwinding_allocator();
        }
        if self.zeroed_cells {
            collector = collector.with_zeroed_cells();
        }
        if let Some(Header { words, collector_bits }) = self.header {
            collector = collector.with_header(words, collector_bits);
        }
        collector
    }
}

fn malformed(problem: impl ToString) -> DialectError {
    DialectError::MalformedCollector { problem: problem.to_string() }
}
