//! Which handlers are live where, so that those which never overlap can share a buffer.

use std::ops::Range;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{Call, Function};
use juliair_core::{Error, ErrorKind};

/// What a call does to the task's stack of handlers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// Enters a handler that needs a buffer.
    Enter,
    /// Enters a handler that has its buffer already.
    EnterLowered,
    /// Leaves this many.
    Leave(u32),
}

impl Action {
    fn change(self) -> i64 {
        match self {
            Self::Enter | Self::EnterLowered => 1,
            Self::Leave(count) => -i64::from(count),
        }
    }
}

/// How many of a function's handlers are live at some place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// No path leads there.
    Unreached,
    Exactly(i64),
    /// Paths disagree. Some may be infeasible, so the function need not be wrong.
    Varying,
}

impl Depth {
    fn after(self, change: i64) -> Self {
        if let Self::Exactly(depth) = self { Self::Exactly(depth.saturating_add(change)) } else { self }
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unreached, depth) | (depth, Self::Unreached) => depth,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }
}

/// The depth just before each of `events`, which are in the layout order of `function`.
///
/// # Errors
/// If one leaves more handlers than every path to it has entered.
pub(super) fn depths<'ir>(function: Function<'ir>, events: &[(Call<'ir>, Action)]) -> Result<Vec<Depth>, Error> {
    let cfg = Cfg::new(function);
    let mut events_of: Vec<Range<usize>> = vec![0..0; cfg.len()];
    let mut change_of = vec![0_i64; cfg.len()];
    for (index, (call, action)) in events.iter().enumerate() {
        if let Some(block) = cfg.id(call.block()).map(BlockId::index) {
            let start = if events_of[block].is_empty() { index } else { events_of[block].start };
            events_of[block] = start..index + 1;
            change_of[block] += action.change();
        }
    }

    // A block's depth rises at most twice, so this is linear.
    let mut on_entry = vec![Depth::Unreached; cfg.len()];
    on_entry[BlockId::ENTRY.index()] = Depth::Exactly(0);
    let mut pending = vec![BlockId::ENTRY];
    while let Some(block) = pending.pop() {
        let on_exit = on_entry[block.index()].after(change_of[block.index()]);
        for &successor in cfg.successors(block) {
            let joined = on_entry[successor.index()].join(on_exit);
            if std::mem::replace(&mut on_entry[successor.index()], joined) != joined {
                pending.push(successor);
            }
        }
    }

    let mut depths = vec![Depth::Unreached; events.len()];
    for (range, mut depth) in events_of.into_iter().zip(on_entry) {
        for index in range {
            let (call, action) = events[index];
            depths[index] = depth;
            if let (Depth::Exactly(live), Action::Leave(count)) = (depth, action)
                && live < i64::from(count)
            {
                let message = format!("{count} exception handlers are left where {live} have been entered");
                return Err(Error::new(ErrorKind::HandlerNesting, message)
                    .at(call.value())
                    .with_remedy("leave each handler once, in the function that entered it"));
            }
            depth = depth.after(action.change());
        }
    }
    Ok(depths)
}
