//! References that live in stack memory. A frame holds nothing but references, so each area gets them rooted in one
//! of three ways:
//!
//! | The area holds | And is written by | So |
//! | --- | --- | --- |
//! | References alone | Anything | It moves into the frame, as a *root array* |
//! | Other data too | Plain stores, each to one place | Each store is repeated in slots of its own, its *shadow* |
//! | Other data too | Copies, callees, or stores that vary | A *mirror* has a slot for each reference in its type |
//!
//! What none of these can root is refused. A collector that updates its roots must see the memory itself, so there it is
//! *exposed* instead of shadowed or mirrored.

mod areas;
mod effects;
mod exposed;
mod mirrors;
mod mixed;

use std::cell::OnceCell;
use std::cmp::Reverse;

use juliair_core::analysis::BlockId;
use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{HandleSet, Inst, Kind, List, Type, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use self::areas::{Access, Area, Areas, may_move_references};
use self::effects::Effects;
pub(crate) use self::exposed::{Exposed, References};
pub(crate) use self::mirrors::{Clearing, Mirror};
use super::paths::{Direction, cycle_heads, reached};
use super::scan::Scan;
use super::shapes::Shapes;
use super::undefined::Undefined;
use crate::contract::calls::{Callee, is_safepoint};
use crate::contract::lanes::is_scalable;
use crate::contract::parameters::is_kept_until_return;
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_reference, is_all_references, is_reference};

/// An alloca that moves into the frame, or a `byval` parameter that is copied there.
pub(crate) struct RootArray<'ir> {
    pub(crate) base: Value<'ir>,
    pub(crate) ty: Type<'ir>,
    pub(crate) alignment: u64,
    pub(crate) words: u64,
    pub(crate) lifetime_markers: Vec<Inst<'ir>>,
}

/// A write whose tracked lanes are also stored in the frame.
pub(crate) struct Shadow<'ir> {
    pub(crate) write: Inst<'ir>,
    pub(crate) value: Value<'ir>,
    pub(crate) lanes: List<u32>,
}

#[derive(Default)]
pub(crate) struct StackRoots<'ir> {
    /// In the order of the function.
    pub(crate) arrays: Vec<RootArray<'ir>>,
    pub(crate) shadows: Vec<Shadow<'ir>>,
    pub(crate) mirrors: Vec<Mirror<'ir>>,
    pub(crate) exposed: Vec<Exposed<'ir>>,
    pub(crate) clearings: Vec<Clearing<'ir>>,
    /// The instructions that use the root arrays, other than to compute an address.
    pub(crate) array_users: Vec<Inst<'ir>>,
    pub(crate) undefined: Undefined<'ir>,
}

impl<'ir> StackRoots<'ir> {
    /// # Errors
    /// If no fixed number of slots can hold what an area does.
    pub(crate) fn new(scan: &mut Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        Self::plan(scan, false, cx)
    }

    /// The same for a collector that updates its roots.
    pub(crate) fn updated_in_place(scan: &mut Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        if scan.safepoints.is_empty() { Ok(Self::default()) } else { Self::plan(scan, true, cx) }
    }

    fn plan(scan: &mut Scan<'ir>, exposes: bool, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let mut shapes = std::mem::take(&mut scan.objects.shapes);
        let mut planner = Planner {
            scan,
            cx,
            exposes,
            shapes: &mut shapes,
            cycle_heads: OnceCell::new(),
            shadowed: HandleSet::default(),
            refreshes_left: mixed::INITIAL_REFRESHES,
            roots: Self::default(),
        };
        let outcome = planner.run().map(|()| planner.roots);
        scan.objects.shapes = shapes;
        outcome
    }

    /// For a function that never collects. What it copies out of a variable that it never set may become a root
    /// elsewhere, so each starts as zeros.
    pub(crate) fn only_cleared(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> Self {
        // With a safepoint, its roots have been placed already.
        if cx.has(Behaviour::HANDS_ON_ONLY_SET_REFERENCES) || !scan.safepoints.is_empty() {
            return Self::default();
        }
        let clearing = |alloca: &Inst<'ir>| {
            let ty = alloca.allocated_type().filter(|&ty| holds_reference(ty))?;
            let markers = alloca.users().filter_map(Value::as_call).filter(|&call| Callee::of(call).is_annotation());
            let area = Area { base: alloca.value(), ty, count: alloca.operand(0).as_u64() };
            Some(Clearing { area, lifetime_markers: markers.map(|marker| marker.inst()).collect() })
        };
        Self { clearings: scan.sites.allocas.iter().filter_map(clearing).collect(), ..Self::default() }
    }

    pub(crate) fn has_roots(&self) -> bool {
        !(self.arrays.is_empty() && self.shadows.is_empty() && self.mirrors.is_empty() && self.exposed.is_empty())
    }

    /// The slots of the shadows, and then those of the mirrors.
    pub(crate) fn repeated_slots(&self) -> u64 {
        let shadows = self.shadows.iter().map(|shadow| shadow.lanes.len());
        shadows.chain(self.mirrors.iter().map(|mirror| mirror.offsets.len())).sum::<usize>() as u64
    }
}

struct Planner<'a, 'ir> {
    scan: &'a Scan<'ir>,
    cx: &'a PassContext<'ir>,
    exposes: bool,
    shapes: &'a mut Shapes<'ir>,
    cycle_heads: OnceCell<Vec<Option<BlockId>>>,
    shadowed: HandleSet<Inst<'ir>>,
    /// How many more slots may be refreshed, so that the output stays linear.
    refreshes_left: usize,
    roots: StackRoots<'ir>,
}

/// The accesses that may be to any area of a group.
struct Group<'ir> {
    effects: Effects<'ir>,
    /// Whether what concerns them alone has been done for a root array, and for another area.
    has_array: bool,
    has_shadows: bool,
}

impl<'ir> Planner<'_, 'ir> {
    fn run(&mut self) -> Result<(), Error> {
        if let Some(areas) = Areas::new(self.scan, self.cx) {
            let may_move_references = |access: &Access<'ir>| may_move_references(access, self.cx);
            let mut groups: Vec<Option<Box<Group<'ir>>>> = areas.groups.iter().map(|_| None).collect();
            let mut none = Group { effects: Effects::default(), has_array: true, has_shadows: true };
            let concerns_references: Vec<bool> =
                (0..groups.len()).map(|group| areas.shared_accesses(group).iter().any(may_move_references)).collect();
            for (index, &area) in areas.areas.iter().enumerate() {
                let (own, first) = (areas.own_accesses(index), areas.groups[index] as usize);
                if !(holds_reference(area.ty) || concerns_references[first] || own.iter().any(may_move_references)) {
                    continue;
                }
                let shared = areas.shared_accesses(first);
                if groups[first].is_none() && !shared.is_empty() {
                    let mut effects = Effects::of(shared, self.scan.catches(), self.cx)?;
                    effects.stores.sort_by_cached_key(|store| self.is_steady(store));
                    effects.copies.sort_by_key(|copy| Reverse((copy.is_unkept, copy.bytes)));
                    effects.reads.sort_by_key(|read| read.loaded.is_none());
                    self.refreshes_left += mixed::REFRESHES_PER_ACCESS * shared.len();
                    groups[first] = Some(Box::new(Group { effects, has_array: false, has_shadows: false }));
                }
                self.refreshes_left += mixed::REFRESHES_PER_ACCESS * own.len();
                let (effects, group) = (
                    Effects::of(own, self.scan.catches(), self.cx)?,
                    groups[first].as_deref_mut().unwrap_or(&mut none),
                );
                match self.words_in_frame(area, &effects, &group.effects)? {
                    Some(words) => self.add_array(area, words, (own, effects), (shared, group)),
                    None if self.exposes => self.expose(area, &effects, &group.effects)?,
                    None => self.plan_mixed(area, &effects, group)?,
                }
            }
        }
        self.keep_what_callers_cannot()
    }

    /// The size of `area` if it is to be a root array.
    fn words_in_frame(&self, area: Area<'ir>, own: &Effects<'ir>, shared: &Effects<'ir>) -> Result<Option<u64>, Error> {
        let is_all_roots = is_all_references(area.ty);
        if self.exposes && !(is_all_roots && area.base.kind() == Kind::Alloca && self.is_fixed(area)) {
            return Ok(None);
        }
        // SROA gives a piece the type that it is loaded with, although a masked load may have left a lane out.
        if own.stores_number && !is_reference(area.ty) && own.returned_roots.max(shared.returned_roots).is_none() {
            return Ok(None);
        }
        let is_written_unseen = |effects: &Effects<'ir>| {
            effects.escape.is_some() || effects.copies.iter().any(|copy| is_safepoint(copy.inst))
        };
        if area.base.kind() != Kind::Alloca && !(is_all_roots && (is_written_unseen(own) || is_written_unseen(shared)))
        {
            return Ok(None);
        }
        let returned = own.returned_roots.max(shared.returned_roots);
        let may_be_written = |effects: &Effects<'ir>| {
            !effects.stores.is_empty() || !effects.copies.is_empty() || effects.escape.is_some()
        };
        let moves = returned.is_some()
            || self.exposes
            || is_reference(area.ty) && self.is_fixed(area)
            || is_all_roots && (may_be_written(own) || may_be_written(shared));
        if !moves {
            return Ok(None);
        }
        let (module, returned) = (self.cx.module(), returned.unwrap_or(0));
        let word = u64::from(module.pointer_size(address_space::TRACKED));
        let refuse =
            |message, remedy| Err(Error::new(ErrorKind::UnsupportedInput, message).at(area.base).with_remedy(remedy));
        let (Some(size), Some(count)) = (module.alloc_size(area.ty).filter(|_| self.is_fixed(area)), area.count) else {
            return refuse("objects are kept in a dynamic alloca", "give it a constant size, outside any loop");
        };
        if !is_all_roots && size > returned.saturating_mul(word) {
            return refuse("returned roots share an alloca with other data", "give them an alloca of tracked pointers");
        }
        Ok(Some(size.div_ceil(word).saturating_mul(count).max(returned)))
    }

    fn add_array(
        &mut self,
        area: Area<'ir>,
        words: u64,
        (own, effects): (&[Access<'ir>], Effects<'ir>),
        (shared, group): (&[Access<'ir>], &mut Group<'ir>),
    ) {
        let is_first = !std::mem::replace(&mut group.has_array, true);
        let mut lifetime_markers = Vec::new();
        for (accesses, effects) in [(own, &effects)].into_iter().chain(is_first.then_some((shared, &group.effects))) {
            let users = accesses.iter().filter(|access| !matches!(access.used, PointerUse::Lifetime));
            self.roots.array_users.extend(users.map(|access| access.inst));
            lifetime_markers.extend(&effects.lifetime_markers);
            effects.stores.iter().for_each(|store| self.roots.undefined.find(store.inst, store.value));
        }
        let alignment = area.alignment(self.scan.function);
        if area.base.kind() != Kind::Alloca {
            self.roots.array_users.push(self.scan.cfg.block(BlockId::ENTRY).terminator());
        }
        self.roots.arrays.push(RootArray { base: area.base, ty: area.ty, alignment, words, lifetime_markers });
    }

    fn add_shadow(&mut self, write: Inst<'ir>, value: Value<'ir>) -> Result<(), Error> {
        if !value.kind().is_constant() && !is_scalable(value.ty()) && self.shadowed.insert(write) {
            let lanes = self.shapes.of(value.ty()).lanes;
            self.scan.objects.reserve(write.value(), lanes)?;
            let lanes = (0..lanes).filter(|&lane| self.shapes.path(value.ty(), lane).is_tracked).collect();
            self.roots.shadows.push(Shadow { write, value, lanes });
        }
        Ok(())
    }

    /// Shadows the references that the function puts in its caller's memory, where a safepoint may follow.
    fn keep_what_callers_cannot(&mut self) -> Result<(), Error> {
        let scan = self.scan;
        let before_safepoints = std::cell::LazyCell::new(|| {
            let has_safepoint: Vec<bool> = scan.cfg.ids().map(|block| !scan.safepoints_in(block).is_empty()).collect();
            reached(&scan.cfg, Direction::Backward, |block| has_safepoint[block], |_| true)
        });
        for &(store, block, next_safepoint) in &scan.sites.reference_stores {
            let may_collect_after = || {
                scan.first_returning_twice.is_some_and(|first| first <= block)
                    || scan.safepoints_in(block).contains(&(next_safepoint as usize))
                    || scan.cfg.successors(block).iter().any(|next| before_safepoints[next.index()])
            };
            let is_local = store.operand(1).strip_inbounds_offsets().kind() == Kind::Alloca;
            if !is_local && is_kept_until_return(store, self.cx) && may_collect_after() {
                self.add_shadow(store, store.operand(0))?;
            }
        }
        Ok(())
    }

    fn is_fixed(&self, area: Area<'ir>) -> bool {
        let is_once = |alloca: Inst<'ir>| alloca.is_static_alloca() || !self.is_in_cycle(alloca);
        area.count.is_some() && area.base.as_inst().is_none_or(is_once)
    }

    fn is_in_cycle(&self, inst: Inst<'ir>) -> bool {
        let heads = self.cycle_heads.get_or_init(|| cycle_heads(&self.scan.cfg));
        self.scan.cfg.id(inst.block()).is_some_and(|block| heads[block.index()].is_some())
    }

    /// Whether `inst` may run twice in one call, as what follows a call that returns twice may.
    fn repeats(&self, inst: Inst<'ir>) -> bool {
        let follows = |first| self.scan.cfg.id(inst.block()).is_some_and(|block| first <= block);
        self.is_in_cycle(inst) || self.scan.first_returning_twice.is_some_and(follows)
    }
}
