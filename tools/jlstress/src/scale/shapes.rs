//! The shapes of huge input, each of which repeats one step N times.

use clap::ValueEnum;
use juliair_core::dialect::{Behaviour, Collector, Version, WriteBarrier};

use super::{calls, chains, crowds};
use crate::emit;
use crate::feature::Feature;
use crate::subject::Subject;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Shape {
    /// 2N blocks: N diamonds, each with a safepoint and a phi of objects
    Diamonds,
    /// 2N blocks: N loops in a row, each with a preserve region
    Loops,
    /// 2N blocks: a switch whose N cases make an object each, for one phi
    Switch,
    /// N objects, all live across N safepoints
    Safepoints,
    /// A chain of N GEPs from an allocation
    Geps,
    /// A chain of N GEPs from an untracked pointer
    RawGeps,
    /// A chain of N phis of derived pointers
    Phis,
    /// A chain of N phis of pointers that were untracked
    RawPhis,
    /// A chain of N loads of immutable fields
    Fields,
    /// N allocations, each stored into an object, with a barrier
    Stores,
    /// N allocations that do not escape
    Temporaries,
    /// N exception handlers in a row, in Julia 1.12
    Handlers,
    /// A reduction of N products of halves, and N queries of the CPU
    Arithmetic,
    /// N atomic modifications, from Julia 1.13
    Modifications,
    /// N safepoints, with a cancellation point before every tenth, from Julia 1.14
    Cancellations,
    /// N objects that are live together, and N exits that throw one each
    SinkAllLive,
    /// One preserve region of N allocations
    PreserveWide,
    /// A loop with N boxes that each turn replaces
    SinkLoopBoxes,
    /// N allocations that each hold the one before, of which the last is thrown
    SinkChain,
    /// N loops inside each other, round an allocation and a preserve region
    LoopNest,
    /// A chain of N selects of allocas, with an object stored through each
    AllocaSelects,
    /// A switch whose N cases each need a frame, and may fall into the next
    SwitchPushes,
    /// N objects that are live together, each then stored with a barrier
    Barriers,
    /// N exception handlers in a row, each with an object that outlives it, in Julia 1.12
    HandlersSeq,
    /// N allocas in which callees return roots, on one side of a branch
    SretAllocas,
    /// N small functions, on each of which the passes remark
    SmallFunctions,
    /// A chain of N functions that each pass their parameter and a new object to the next
    ArgumentChain,
    /// A chain of N functions that each return a new object or that of the next
    ResultChain,
    /// A cycle of N functions that each pass their parameter and a new object to the next
    RecursionCycle,
    /// N calls in one function that are each given a new object
    ManyArguments,
    /// N calls that are all given the same new object
    OneArgument,
    /// N calls that each return a new object
    ManyResults,
    /// N calls that each return a new object or null
    ManyMixedResults,
    /// N temporaries of variable size
    ManyBuffers,
    /// N new objects that are each compared with another before they may escape
    IdentityTests,
}

impl Shape {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn exists_in(self, subject: &Subject) -> bool {
        let dialect = subject.dialect();
        match self {
            Self::Arithmetic => subject.collector().is_none(),
            Self::Loops => subject.has(Feature::Preserve),
            Self::ManyBuffers => subject.has(Feature::Buffers) || subject.has(Feature::MemoryBuffers),
            Self::Modifications => subject.has(Feature::AtomicModify),
            Self::Cancellations => subject.has(Feature::Cancellation),
            Self::Handlers | Self::HandlersSeq => dialect.version() == Version::V1_12,
            _ => true,
        }
    }

    /// An N at whose tenth a pass's work already outweighs its fixed costs.
    pub fn default_size(self) -> usize {
        match self {
            // LLVM's own description of a nest of loops is quadratic in its depth.
            Self::LoopNest => 1000,
            // Each step is a whole function, of which copies are tried.
            Self::ArgumentChain | Self::ResultChain | Self::RecursionCycle => 5000,
            _ if crowds::module(self, 1, "").or_else(|| calls::module(self, 1)).is_some() => 20_000,
            _ => 100_000,
        }
    }

    pub fn module(self, steps: usize, subject: &Subject) -> String {
        let (dialect, collector) = (subject.dialect(), subject.collector());
        let has_object_barriers = dialect.has(Behaviour::BARRIERS_LOWERED_FINALLY);
        let buffer = match collector {
            Some(_) => "call OBJECT @julia.gc_alloc_obj(ptr %task, i64 %n, OBJECT TYPE)",
            None => "call OBJECT @jl_alloc_genericmemory_unchecked(ptr %task, i64 %n, ptr @type.cell)",
        };
        let words = [
            ("ALLOCATE_BUFFER", buffer),
            ("ALLOCATE_PAIR", "call OBJECT @julia.gc_alloc_obj(ptr %task, i64 16, OBJECT TYPE)"),
            ("ALLOCATE", "call OBJECT @julia.gc_alloc_obj(ptr %task, i64 8, OBJECT TYPE)"),
            (
                "OBJECT TYPE",
                if collector.is_some() { "ptr @type.cell" } else { "OBJECT addrspacecast (ptr @type.cell to OBJECT)" },
            ),
            ("THREAD ", emit::custom::thread_parameter(collector)),
            ("BARRIER", if has_object_barriers { "julia.object_write_barrier" } else { "julia.write_barrier" }),
            ("CLONE_ALL", if dialect.version() < Version::V1_14 { "2" } else { "1" }),
            ("OBJECT", "ptr addrspace(10)"),
            ("DERIVED", "ptr addrspace(11)"),
        ];
        let store = store_with_barrier(collector);
        let body = crowds::module(self, steps, &store).or_else(|| calls::module(self, steps));
        let body = body.or_else(|| chains::module(self, steps, &store)).expect("one of these has each shape");
        let body = words.iter().fold(body, |text, (word, meaning)| text.replace(word, meaning));
        emit::prelude(dialect, subject.form(), collector.is_none()) + &body
    }
}

/// The step that stores `%o{i}` in `PARENT`.
fn store_with_barrier(collector: Option<&Collector>) -> String {
    let store = "store OBJECT %o{i}, OBJECT PARENT\n";
    let Some(collector) = collector else {
        return [store, "call void (OBJECT, ...) @BARRIER(OBJECT PARENT, OBJECT %o{i})\n"].concat();
    };
    let barrier = "%slot{i} = addrspacecast OBJECT PARENT to DERIVED
        call void (OBJECT, DERIVED, OBJECT, ...)
        @julia.field_write_barrier.p11(OBJECT PARENT, DERIVED %slot{i}, OBJECT %o{i})\n";
    if matches!(collector.barrier(), WriteBarrier::Before(_)) { [barrier, store] } else { [store, barrier] }.concat()
}

/// The text of `step` for each of `numbers`. In it `{i}` is that number, and `{h}` the one before.
pub fn repeated(step: &str, numbers: impl Iterator<Item = usize>) -> String {
    numbers.map(|i| step.replace("{i}", &i.to_string()).replace("{h}", &(i - 1).to_string())).collect()
}
