//! Sorting the uses of one object in one function: those that its fields could serve, the calls that might take the
//! fields, and the rest.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Block, Call, Function, HandleSet, Inst, Kind, List, Value};

use super::blueprint::Blueprint;
use super::either::only_reads;
use super::known::{Code, Known};
use crate::escape::alloc_opt::writes_no_hidden_reference;
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Extent, Role, Site, Via};
use crate::escape::budget::Budget;
use crate::escape::fields::covered_range;
use crate::escape::paths::ThrowingPaths;

/// The object whose uses are sorted.
pub(super) struct Subject<'a, 'ir> {
    pub(super) function: Function<'ir>,
    /// The values that stand for it: a parameter, a call, or several with the phis and selects in which they meet.
    pub(super) names: &'a [Value<'ir>],
    /// The returns and merges that may be given it, since they are about to be given its fields.
    pub(super) exits: &'a HandleSet<Inst<'ir>>,
    pub(super) blueprint: &'a Blueprint<'ir>,
    pub(super) code: &'a Code<'ir>,
}

/// A call that is given the object, on a path that may return.
#[derive(Clone, Copy)]
pub(super) struct Handover<'ir> {
    pub(super) call: Call<'ir>,
    pub(super) callee: Function<'ir>,
    pub(super) index: u32,
    pub(super) name: Value<'ir>,
}

pub(super) struct Uses<'ir> {
    pub(super) function: Function<'ir>,
    /// The block that defines the object, if it has one name, which is an instruction.
    pub(super) home: Option<Block<'ir>>,
    /// Where each of its names starts.
    pub(super) starts: List<Block<'ir>>,
    pub(super) known: Known<'ir>,
    pub(super) accesses: Vec<Site<'ir>>,
    pub(super) handovers: Vec<Handover<'ir>>,
    /// Where it must be on the heap.
    pub(super) escapes: Vec<Inst<'ir>>,
    /// Each use to which it matters whether this is the one object.
    pub(super) all: Vec<Inst<'ir>>,
    pub(super) is_preserved: bool,
    /// The barrier of the stores into it.
    pub(super) barrier: Option<Function<'ir>>,
}

impl<'ir> Uses<'ir> {
    pub(super) fn of(
        subject: &Subject<'_, 'ir>,
        paths: &ThrowingPaths<'ir>,
        budget: &mut Budget,
        cx: &PassContext<'ir>,
    ) -> Option<Self> {
        let (mut sites, mut names) = (Vec::new(), Vec::new());
        for &name in subject.names {
            let found = EscapeAnalysis::walk(name, cx.module(), Extent::default()).sites;
            budget.spend(1 + found.len())?;
            sites.extend(found);
            names.resize(sites.len(), name);
        }
        let start_of = |name: &Value<'ir>| name.as_inst().map(Inst::block).or(subject.function.entry());
        let mut uses = Self {
            function: subject.function,
            home: subject.names[0].as_inst().filter(|_| subject.names.len() == 1).map(Inst::block),
            starts: subject.names.iter().filter_map(start_of).collect(),
            known: Known::of(&sites, subject.blueprint, subject.code, budget, cx)?,
            accesses: Vec::new(),
            handovers: Vec::new(),
            escapes: Vec::new(),
            all: Vec::new(),
            is_preserved: false,
            barrier: None,
        };
        for (site, name) in sites.into_iter().zip(names) {
            if site.via == Via::Object && uses.known.needs(&site) {
                uses.add(site, name, subject, paths, cx);
            }
        }
        uses.all.extend(uses.known.loads());
        Some(uses)
    }

    fn add(
        &mut self,
        site: Site<'ir>,
        name: Value<'ir>,
        subject: &Subject<'_, 'ir>,
        paths: &ThrowingPaths<'ir>,
        cx: &PassContext<'ir>,
    ) {
        match site.role {
            Role::Derives | Role::Hint | Role::Typeof | Role::WordTest => return,
            Role::Barrier if site.operand == 0 => {
                let barrier = site.inst.as_call().and_then(Call::callee);
                self.barrier =
                    barrier.filter(|it| it.intrinsic() != Some(Intrinsic::LoadedFieldWriteBarrier)).or(self.barrier);
                return;
            }
            Role::Barrier => return,
            Role::Preserve | Role::Roots => self.is_preserved = true,
            _ if is_field_access(&site, cx) => self.accesses.push(site),
            _ if site.compared_with().is_some() => {}
            _ if site.is_whole() && subject.exits.contains(&site.inst) => {}
            _ if site.is_whole_merge() && subject.names.contains(&site.inst.value()) => {}
            _ if self.add_shared_reads(&site, name, paths, cx).is_some() => {}
            _ => match self.handover(&site, name).filter(|_| !paths.contains(site.inst.block())) {
                Some(handover) => self.handovers.push(handover),
                None => self.escapes.push(site.point()),
            },
        }
        self.all.push(site.point());
    }

    /// A parameter may meet another object in a merge that is only read, as Julia's `unalias` has it do. Its worker parts them.
    fn add_shared_reads(
        &mut self,
        merge: &Site<'ir>,
        name: Value<'ir>,
        paths: &ThrowingPaths<'ir>,
        cx: &PassContext<'ir>,
    ) -> Option<()> {
        (merge.is_whole_merge() && merge.parent.is_none() && name.kind() == Kind::Argument).then_some(())?;
        for site in only_reads(merge.inst, &HandleSet::default(), paths, cx)? {
            match site.role {
                Role::Load | Role::Transfer if is_field_access(&site, cx) => self.accesses.push(site),
                Role::Escapes(_) if site.compared_with().is_none() => self.escapes.push(site.inst),
                _ => continue,
            }
            self.all.push(site.inst);
        }
        Some(())
    }

    fn handover(&self, site: &Site<'ir>, name: Value<'ir>) -> Option<Handover<'ir>> {
        let is_passed = matches!(site.role, Role::Escapes(EscapeReason::Passed | EscapeReason::Thrown));
        let call = site.inst.as_call().filter(|call| is_passed && site.operand < call.argument_count())?;
        let callee = self.known.value_of(call.target()).as_function().filter(|_| site.is_whole())?;
        Some(Handover { call, callee, index: site.operand, name })
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = &Site<'ir>> {
        self.accesses.iter().filter(|site| site.writes())
    }
}

/// Whether a use only reads or writes bytes at a fixed place, which are what their type says.
pub(super) fn is_field_access<'ir>(site: &Site<'ir>, cx: &PassContext<'ir>) -> bool {
    let is_access = match site.role {
        Role::Fill => site.inst.operand(1).as_u64().is_some(),
        role => matches!(role, Role::Load | Role::Store | Role::Transfer),
    };
    is_access
        && !site.inst.is_volatile()
        && covered_range(site, cx.module()).is_some()
        && writes_no_hidden_reference(site, cx)
}
