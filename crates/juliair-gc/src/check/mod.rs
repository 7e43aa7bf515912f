//! The root checker, which validates one run of late lowering and shares no analysis with it.
//!
//! Before lowering, [`Source`] records what will be erased: immutability, preserve regions and
//! barriers. Then the lowered function is reduced to steps (`scan`), its GC pointers to objects
//! (`objects`, `congruence`), and its frame to what each slot holds at each step (`frame`). From
//! these, `cover` says whether an object survives a safepoint, and `uses`, `stored` and `barriers`
//! ask wherever one must. `unset` shows that the collector reads nothing undefined, and `writes`
//! that nothing else touches the frame.
//!
//! `reloads` has the proof for a collector that updates its roots, and `summaries` that of what a function promises.

mod barriers;
mod calls;
mod congruence;
mod cover;
mod dominance;
mod frame;
pub(crate) mod hooks;
mod lanes;
mod layout;
mod lifespan;
mod matching;
mod model;
mod modules;
mod objects;
mod program;
pub(crate) mod reloads;
mod scan;
mod slots;
mod source;
mod stack;
mod stored;
mod summaries;
mod unset;
mod uses;
mod words;
mod world;
mod writes;

use juliair_core::ir::{Function, HandleMap, Inst, Value};
use juliair_core::{Error, PassContext};

pub(crate) use self::source::Source;
pub(crate) use self::summaries::check_summary;

pub use self::modules::{RootReport, check_roots};

impl<'old> Source<'old> {
    /// Checks the function that this was read from, now that lowering has put each new value of
    /// `replaced` in the place of an old one.
    pub(crate) fn check_in_place(
        &self,
        function: Function<'old>,
        replaced: Vec<(Value<'old>, Value<'old>)>,
        cx: &PassContext<'old>,
    ) -> Result<(), Error> {
        let replaced = HandleMap::from_iter(replaced);
        let counterpart = |old| {
            let mut forms = std::iter::successors(Some(old), |form| replaced.get(form).copied());
            forms.find(|form: &Value<'_>| !form.as_inst().is_some_and(Inst::is_erased))
        };
        cx.count("functions checked", 1);
        self.check(&counterpart, function, cx)
    }

    /// Checks `lowered`, given what each value of the unlowered function has become.
    fn check<'ir>(
        &self,
        counterpart: scan::Counterpart<'_, 'old, 'ir>,
        lowered: Function<'ir>,
        cx: &PassContext<'ir>,
    ) -> Result<(), Error> {
        if self.has_no_collector {
            return Ok(());
        }
        let (mut program, barriers) = scan::scan(self, counterpart, lowered, cx)?;
        program.rename(&congruence::leaders(&program.objects, &program.cfg)?);
        let mut coverage = cover::Coverage::new(&program, frame::Frames::interpret(&program)?);
        uses::check_uses(&mut coverage)?;
        uses::check_preserve_regions(&mut coverage)?;
        stored::check_stored(&mut coverage)?;
        unset::check_loaded_roots(&program)?;
        unset::check_new_objects(&program)?;
        barriers.check(&mut program, cx)
    }
}
