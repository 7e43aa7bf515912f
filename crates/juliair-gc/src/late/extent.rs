//! Where a function's frame is on the task's chain.

use juliair_core::ir::{Inst, Kind};
use juliair_core::{Error, ErrorKind};

use super::frame::is_must_tail;
use super::scan::Scan;

pub(super) struct Extent<'ir> {
    /// The frame is popped before each of these.
    pub(super) pops: Vec<Inst<'ir>>,
    /// Landing pads. Unwinding skips the pops of callees, so the frame is made the newest again.
    pub(super) relinks: Vec<Inst<'ir>>,
}

impl<'ir> Extent<'ir> {
    /// From the entry to every exit.
    ///
    /// # Errors
    /// If the function handles exceptions in funclets.
    pub(super) fn whole_function(scan: &Scan<'ir>) -> Result<Self, Error> {
        if let Some(pad) = scan.sites.pads.iter().find(|pad| pad.kind() != Kind::LandingPad) {
            return Err(Error::new(
                ErrorKind::UnsupportedInput,
                "a function with a GC frame handles exceptions in funclets",
            )
            .at(pad.value())
            .with_remedy("use `landingpad`, or move the handler to a function without objects"));
        }
        Ok(Self {
            pops: scan.sites.exits.iter().map(|&exit| last_chance(exit)).collect(),
            relinks: scan.sites.pads.clone(),
        })
    }
}

/// The last place before `exit` where code may go: nothing may follow a `musttail` call but a cast.
fn last_chance(exit: Inst<'_>) -> Inst<'_> {
    let earlier = std::iter::successors(exit.previous(), |inst| inst.previous());
    earlier.take(2).find(|&inst| is_must_tail(inst)).unwrap_or(exit)
}
