//! Joining summaries as a linker would join their modules.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::body::{Body, Effect};
use super::callees::{CallTarget, Library};
use super::names::original_of_clone;
use super::slots::{CLONE_SLOT_SUFFIX, Slots};
use super::summary::AllocationSummary;

/// A body, whose position among all modules' is its number.
pub(super) struct Linked<'a> {
    pub(super) module: usize,
    pub(super) body: &'a Body,
    /// One for each site.
    pub(super) links: Vec<Link>,
}

#[derive(Default)]
pub(super) struct Link {
    /// The definitions that the site may call.
    pub(super) targets: SmallVec<[usize; 1]>,
    /// Whether it may run other code than the callee's name says.
    pub(super) is_replaceable: bool,
}

#[derive(Default)]
struct Symbols<'a> {
    exported: FxHashMap<&'a str, SmallVec<[usize; 1]>>,
    /// Each function with its clones.
    versions: FxHashMap<&'a str, SmallVec<[usize; 1]>>,
    opaque: FxHashSet<&'a str>,
    slots: Slots,
}

pub(super) fn link<'a>(summaries: impl IntoIterator<Item = &'a AllocationSummary>) -> Vec<Linked<'a>> {
    let (mut bodies, mut symbols) = (Vec::new(), Symbols::default());
    for (module, summary) in summaries.into_iter().enumerate() {
        let first = bodies.len();
        bodies.extend(summary.bodies.iter().map(|body| (module, first, body)));
        symbols.opaque.extend(summary.opaque_symbols.iter().map(String::as_str));
        symbols.slots.merge(&summary.shared_slots);
    }
    symbols.slots.settle();
    for (index, (.., body)) in bodies.iter().enumerate().filter(|(_, (.., body))| body.inlined.is_none()) {
        if body.is_exported {
            symbols.exported.entry(&body.symbol).or_default().push(index);
        }
        for symbol in std::iter::once(body.symbol.as_str()).chain(original_of_clone(&body.symbol)) {
            symbols.versions.entry(symbol).or_default().push(index);
        }
    }
    let linked = |&(module, first, body): &(usize, usize, &'a Body)| Linked {
        module,
        body,
        links: body.sites.iter().map(|site| symbols.resolve(&site.effect, first)).collect(),
    };
    bodies.iter().map(linked).collect()
}

impl Symbols<'_> {
    /// `first` is the number of the first body of the caller's module.
    fn resolve(&self, effect: &Effect, first: usize) -> Link {
        let exported = |symbol: &str| {
            let targets = self.exported.get(symbol).cloned().unwrap_or_default();
            Link { is_replaceable: targets.is_empty() && self.opaque.contains(symbol), targets }
        };
        match effect {
            Effect::Calls(CallTarget::Local(index)) => Link { targets: [first + index].into(), is_replaceable: false },
            Effect::Calls(CallTarget::Declared(symbol)) => exported(symbol),
            Effect::Calls(CallTarget::Multiversioned(symbol)) => Link {
                targets: self.versions.get(symbol.as_str()).cloned().unwrap_or_default(),
                is_replaceable: self.slots.is_tainted(&format!("{symbol}{CLONE_SLOT_SUFFIX}")),
            },
            Effect::Calls(CallTarget::Foreign(symbol, library)) => {
                let mut link = exported(symbol);
                link.is_replaceable |= match library {
                    Library::Known => false,
                    Library::Other => true,
                    Library::OfSlot(slot) => !self.slots.vouches_for(slot, symbol),
                };
                link
            }
            _ => Link::default(),
        }
    }
}
