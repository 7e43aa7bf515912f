//! Stack maps: roots that the collector finds by return addresses, so that a call links no frame.
//!
//! `jl-map-roots` starts from the frames that `jl-reload-roots` has built and the checker has proved. It keeps their slots,
//! stores and reloads, drops the linking and clearing, and tells each safepoint its `live` slots in a bundle that LLVM does
//! not know, and so takes to read and write them. Any optimiser may then run. `jl-record-roots` comes last, and turns the
//! bundles into those from which code generation writes the table.
//!
//! The collector walks from callee to caller until it meets a return address without a record. So each function is one of:
//!
//! | [`Frame`](classify::Frame) | Its roots | The walk |
//! | --- | --- | --- |
//! | Mapped | In its records | Goes through it. It calls code that may have no maps through a thunk, which is linked |
//! | Linked | In a linked frame, as without maps | Ends at it, and starts anew from its `anchor` |
//! | Foreign | None, like a C function | Ends at it. Its caller has an anchor |

mod anchor;
mod classify;
mod entries;
mod live;
mod map;
mod record;

pub(crate) use self::map::MapRoots;
pub(crate) use self::record::RecordRoots;
use juliair_core::{Error, ErrorKind, Options};

/// The bundle of a safepoint between the two passes: the slots, then those that are live, [`SLOTS_PER_NUMBER`] to a number.
const LIVE_SLOTS: &str = "gc-roots";
const SLOTS_PER_NUMBER: usize = 28;
/// The attribute of a mapped function between the two passes.
const MAPPED: &str = "gc-mapped";

fn require_stack_maps(options: &Options) -> Result<(), Error> {
    if options.runtime().collector().is_some_and(|collector| collector.stack_maps().is_some()) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Pipeline, "the pass is for a collector that reads stack maps")
        .with_remedy("leave it out, or say so in the collector's description"))
}

fn unknown_pop() -> Error {
    Error::new(ErrorKind::UnsupportedInput, "with stack maps, `tailcc` and `swifttailcc` take only scalars, and return at most two")
        .with_remedy("pass pointers, integers of up to 64 bits, `float` and `double`, with no attribute that places them; or use `fastcc`")
}
