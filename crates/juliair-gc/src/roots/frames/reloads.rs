//! Where references are loaded from their slots, and which load each stale use gets.
//!
//! An object has at most one *version* in each epoch, and only if something there asks for it. So the work follows the
//! uses, and not the objects times the safepoints. After a safepoint the version is a load. Where epochs meet it is a
//! load too, unless that would put one on a fast path: then it is a phi, and only the slow path loads.

use std::cell::OnceCell;

use juliair_core::analysis::BlockId;
use juliair_core::ir::{Builder, HandleMap, Inst, Kind, MetadataKind, Value};

use super::extent::FrameExtent;
use super::frame::Frame;
use super::slots::Slots;
use super::updates::{UpdateSite, Updates};
use crate::roots::analysis::epochs::{Epoch, Epochs, Uses};
use crate::roots::analysis::objects::ObjectId;
use crate::roots::analysis::paths::cycle_heads;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::Sets;

/// An index in [`Reloads::versions`]; `None` for the object as it was defined.
type VersionId = Option<usize>;

enum Version<'ir> {
    LoadAfter(Inst<'ir>),
    LoadBefore(Inst<'ir>),
    LoadAtStart(BlockId),
    /// With a version for each predecessor.
    Phi(BlockId, Vec<VersionId>),
}

#[derive(Default)]
pub(super) struct Reloads<'ir> {
    versions: Vec<(ObjectId, Version<'ir>)>,
    /// For each stale use, and for each update.
    of_uses: Vec<VersionId>,
    of_updates: Vec<VersionId>,
}

/// What the frame holds where.
pub(super) struct Stores<'a, 'ir> {
    pub(super) updates: &'a Updates<'ir>,
    pub(super) sets: &'a Sets,
    pub(super) extent: &'a FrameExtent<'ir>,
    /// In ascending order.
    pub(super) residents: &'a [ObjectId],
}

impl<'ir> Reloads<'ir> {
    /// `None` if that takes too many phis, as it never does if every object is a resident.
    pub(super) fn new(
        scan: &Scan<'ir>,
        epochs: &Epochs,
        uses: &Uses<'ir>,
        stores: &Stores<'_, 'ir>,
        most: usize,
    ) -> Option<Self> {
        let mut planner = Planner {
            scan,
            epochs,
            uses,
            stores,
            reloads: Self::default(),
            known: HandleMap::default(),
            unfilled: Vec::new(),
            inputs_left: most,
            is_hot: vec![None; scan.cfg.len()],
            cycle_heads: OnceCell::new(),
        };
        for stale in &uses.stale {
            let object = scan.objects.base(stale.value(), 0).object;
            let version = planner.read(object, stale.epoch, stale.block, stale.before)?;
            planner.reloads.of_uses.push(version);
        }
        let safepoints: HandleMap<_, _> =
            scan.safepoints.iter().map(|safepoint| safepoint.call.inst()).zip(0..).collect();
        for update in &stores.updates.list {
            let before = match update.site {
                UpdateSite::Before(inst) => Some(inst),
                UpdateSite::Edge(index) => Some(scan.cfg.block(stores.extent.edges[index].from).terminator()),
                UpdateSite::After(_) => None,
            };
            let mut version = None;
            if let Some((object, before)) = update.contents.object().zip(before) {
                let block = scan.cfg.id(before.block()).expect("an update is reachable");
                let epoch =
                    safepoints.get(&before).map_or(epochs.at_end[block.index()], |&index| epochs.before(scan, index));
                version = planner.read(object, epoch, block, before)?;
            }
            planner.reloads.of_updates.push(version);
        }
        planner.fill_phis()?;
        Some(planner.reloads)
    }

    pub(super) fn loads(&self) -> usize {
        self.versions.iter().filter(|version| !matches!(version.1, Version::Phi(..))).count()
    }

    /// Emits the versions and gives each stale use its own. Returns the one that each update stores, if not the original.
    ///
    /// The updates must be emitted afterwards, so that a slot is read before the next safepoint's object takes it.
    pub(super) fn apply(
        &self,
        scan: &Scan<'ir>,
        uses: &Uses<'ir>,
        frame: &Frame<'_, 'ir>,
        slots: &Slots,
        first_slot: u32,
    ) -> Vec<Option<Value<'ir>>> {
        let emit = |(object, version): &(ObjectId, Version<'ir>)| {
            let (original, slot) = (scan.objects[*object].value, first_slot + slots.of_demanded(object.0));
            let value = match *version {
                Version::LoadAfter(inst) => frame.load(Builder::after(inst), slot),
                Version::LoadBefore(inst) => frame.load(Builder::before(inst), slot),
                Version::LoadAtStart(block) => frame.load(Builder::at_start(scan.cfg.block(block)), slot),
                Version::Phi(block, _) => {
                    let first = scan.cfg.block(block).first().expect("a block has a terminator");
                    Builder::before(first).with_location(None).phi(original.ty()).value()
                }
            };
            value.set_name([&original.name_bytes()[..], b".reloaded"].concat());
            value
        };
        let values: Vec<_> = self.versions.iter().map(emit).collect();
        for ((object, version), value) in std::iter::zip(&self.versions, &values) {
            let (&Version::Phi(block, ref inputs), Some(phi)) = (version, value.as_phi()) else { continue };
            for (&from, input) in std::iter::zip(scan.cfg.predecessors(block), inputs) {
                phi.add_incoming(
                    input.map_or(scan.objects[*object].value, |index| values[index]),
                    scan.cfg.block(from),
                );
            }
            for from in phi.block().predecessors().into_iter().filter(|&from| scan.cfg.id(from).is_none()) {
                phi.add_incoming(phi.ty().null(), from);
            }
        }
        for (stale, version) in std::iter::zip(&uses.stale, &self.of_uses) {
            stale.user.set_operand(stale.index, values[version.expect("a stale use is not of the original")]);
        }
        self.of_updates.iter().map(|version| version.map(|index| values[index])).collect()
    }
}

struct Planner<'a, 'ir> {
    scan: &'a Scan<'ir>,
    epochs: &'a Epochs,
    uses: &'a Uses<'ir>,
    stores: &'a Stores<'a, 'ir>,
    reloads: Reloads<'ir>,
    /// By object and epoch, and by block for a version that serves one block alone.
    known: HandleMap<(u32, Epoch, Option<BlockId>), usize>,
    /// The phis that have no inputs yet.
    unfilled: Vec<usize>,
    inputs_left: usize,
    /// For each block, whether a usual path to it has just left a safepoint.
    is_hot: Vec<Option<bool>>,
    cycle_heads: OnceCell<Vec<Option<BlockId>>>,
}

impl<'ir> Planner<'_, 'ir> {
    /// The version of `object` for a use just before `before`.
    fn read(&mut self, object: ObjectId, epoch: Epoch, block: BlockId, before: Inst<'ir>) -> Option<VersionId> {
        let (cfg, start) = (&self.scan.cfg, self.block_of(epoch));
        let heads = self.cycle_heads.get_or_init(|| cycle_heads(cfg));
        // What is only used after a loop is not loaded on each turn.
        let has_left_loop = heads[start.index()].is_some() && heads[block.index()].is_none();
        let is_new = !self.is_original(object, epoch) && !self.known.contains_key(&(object.0, epoch, None));
        if is_new && has_left_loop && self.is_stored(object, block) {
            return Some(Some(self.version(object, (epoch, Some(block)), Version::LoadBefore(before))));
        }
        self.read_epoch(object, epoch, Some(before).filter(|_| start == block))
    }

    /// `first_use` is in the block where the epoch begins, so a load can wait until then.
    fn read_epoch(&mut self, object: ObjectId, epoch: Epoch, first_use: Option<Inst<'ir>>) -> Option<VersionId> {
        if self.is_original(object, epoch) {
            return Some(None);
        }
        if let Some(&known) = self.known.get(&(object.0, epoch, None)) {
            return Some(Some(known));
        }
        let block = self.block_of(epoch);
        let inputs = self.scan.cfg.predecessors(block).len();
        let version = match epoch {
            Epoch::Merge(_)
                if !(self.is_stored(object, block) && (inputs > self.inputs_left || self.is_hot(block))) =>
            {
                self.inputs_left = self.inputs_left.checked_sub(inputs)?;
                self.unfilled.push(self.reloads.versions.len());
                Version::Phi(block, Vec::new())
            }
            Epoch::After(index) => {
                first_use.map_or(Version::LoadAfter(self.scan.safepoints[index].call.inst()), Version::LoadBefore)
            }
            _ => first_use.map_or(Version::LoadAtStart(block), Version::LoadBefore),
        };
        Some(Some(self.version(object, (epoch, None), version)))
    }

    fn version(&mut self, object: ObjectId, (epoch, block): (Epoch, Option<BlockId>), version: Version<'ir>) -> usize {
        *self.known.entry((object.0, epoch, block)).or_insert_with(|| {
            self.reloads.versions.push((object, version));
            self.reloads.versions.len() - 1
        })
    }

    fn fill_phis(&mut self) -> Option<()> {
        let (cfg, epochs) = (&self.scan.cfg, self.epochs);
        while let Some(index) = self.unfilled.pop() {
            let (object, Version::Phi(block, _)) = self.reloads.versions[index] else { unreachable!("it is a phi") };
            let input = |from: &BlockId| self.read_epoch(object, epochs.at_end[from.index()], None);
            let inputs = cfg.predecessors(block).iter().map(input).collect::<Option<_>>()?;
            self.reloads.versions[index].1 = Version::Phi(block, inputs);
        }
        Some(())
    }

    fn is_original(&self, object: ObjectId, epoch: Epoch) -> bool {
        self.uses.defined_in.get(&self.scan.objects[object].value) == Some(&epoch)
    }

    /// Whether the object is in its slot as `block` starts.
    fn is_stored(&self, object: ObjectId, block: BlockId) -> bool {
        let Stores { updates, sets, residents, .. } = self.stores;
        residents.binary_search(&object).is_ok() || sets.contains(updates.stored_at_start[block.index()], object.0)
    }

    fn block_of(&self, epoch: Epoch) -> BlockId {
        match epoch {
            Epoch::Entry => BlockId::ENTRY,
            Epoch::After(index) => self.scan.safepoints[index].block,
            Epoch::Resumed(block) | Epoch::Merge(block) => block,
        }
    }

    fn is_hot(&mut self, block: BlockId) -> bool {
        let (scan, cfg, epochs) = (self.scan, &self.scan.cfg, self.epochs);
        // Each slow path of an allocation or a poll is one arm of a branch with weights.
        let is_slow_path = |block: BlockId| match cfg.predecessors(block) {
            &[head] => cfg.block(head).terminator().metadata(MetadataKind::PROF).is_some(),
            _ => false,
        };
        let follows_usual_call = |from: &BlockId| match epochs.at_end[from.index()] {
            Epoch::After(index) => !is_slow_path(scan.safepoints[index].block),
            Epoch::Resumed(block) => cfg.block(block).first().is_some_and(|first| first.kind() != Kind::LandingPad),
            Epoch::Entry | Epoch::Merge(_) => false,
        };
        *self.is_hot[block.index()].get_or_insert_with(|| cfg.predecessors(block).iter().any(follows_usual_call))
    }
}
