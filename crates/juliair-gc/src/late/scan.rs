//! The one walk over a function's instructions. Every later step reads what it notes.

use std::ops::Range;

use juliair_core::Error;
use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Call, Function, HandleMap, Inst, Kind, LlvmIntrinsic, Value};

use super::calls::{Role, Roles, has_gc_transition};
use super::objects::{ObjectId, Objects};
use super::shapes::is_special;

/// What an instruction does that matters to root placement.
#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Define(ObjectId),
    Use(ObjectId),
    /// Two addresses are compared, so neither may have been freed and given to the other.
    Compare(ObjectId, ObjectId),
    /// An index in [`Scan::safepoints`].
    Safepoint(u32),
    /// An index in [`Scan::regions`].
    BeginPreserve(u32),
    EndPreserve(u32),
    /// An index in [`Sites::intrinsics`].
    Barrier(u32),
}

pub(super) struct Safepoint<'ir> {
    pub(super) call: Call<'ir>,
    pub(super) block: BlockId,
    pub(super) returns_twice: bool,
    /// In [`Scan::listed`]: the arguments that the callee roots.
    callee_rooted: Range<u32>,
}

/// The instructions that lowering changes or builds on, each list in the order of the walk.
#[derive(Default)]
pub(super) struct Sites<'ir> {
    pub(super) intrinsics: Vec<(Call<'ir>, Intrinsic)>,
    /// Calls with operand bundles.
    pub(super) bundled: Vec<Call<'ir>>,
    /// Loads and stores with metadata.
    pub(super) accesses: Vec<Inst<'ir>>,
    /// The rest are reachable.
    pub(super) allocas: Vec<Inst<'ir>>,
    /// Instructions that write tracked pointers through a pointer that is not the collector's.
    pub(super) tracked_writes: Vec<Inst<'ir>>,
    pub(super) ordinary_calls: Vec<Call<'ir>>,
    pub(super) masked_loads: Vec<Call<'ir>>,
    /// Each `insertvalue` into `undef` or `poison`.
    pub(super) partial_aggregates: Vec<Inst<'ir>>,
    pub(super) exits: Vec<Inst<'ir>>,
    pub(super) pads: Vec<Inst<'ir>>,
}

/// A function as root placement sees it. Unreachable blocks have sites, but no events.
pub(super) struct Scan<'ir> {
    pub(super) function: Function<'ir>,
    pub(super) cfg: Cfg<'ir>,
    pub(super) objects: Objects<'ir>,
    /// In reverse postorder.
    pub(super) safepoints: Vec<Safepoint<'ir>>,
    pub(super) sites: Sites<'ir>,
    /// In `listed`: the objects of each preserve region.
    regions: Vec<Range<u32>>,
    listed: Vec<ObjectId>,
    events: Vec<Event>,
    /// For each block and one more, its first event and its first safepoint.
    starts: Vec<(u32, u32)>,
}

impl<'ir> Scan<'ir> {
    /// Walks a function that has a body.
    ///
    /// # Errors
    /// If an intrinsic is called wrongly, or a value has too many lanes.
    pub(super) fn new(function: Function<'ir>) -> Result<Self, Error> {
        let cfg = Cfg::new(function);
        let entry = cfg.ids().next().expect("the function has a body");
        // Enough for most functions, which are too small to pay for growing.
        let expected = 24 + 2 * cfg.len();
        let scan = Scan {
            function,
            objects: Objects::new(function.value(), entry, expected),
            safepoints: Vec::with_capacity(expected / 2),
            sites: Sites {
                accesses: Vec::with_capacity(expected),
                intrinsics: Vec::with_capacity(expected / 2),
                ordinary_calls: Vec::with_capacity(expected / 2),
                ..Sites::default()
            },
            regions: Vec::new(),
            listed: Vec::new(),
            events: Vec::with_capacity(2 * expected),
            starts: Vec::with_capacity(cfg.len() + 1),
            cfg,
        };
        let mut walk = Walk { scan, roles: Roles::default(), region_of: HandleMap::default() };
        for id in walk.scan.cfg.ids() {
            walk.mark_block_start();
            for inst in walk.scan.cfg.block(id).instructions() {
                walk.visit(inst, id)?;
            }
        }
        walk.mark_block_start();
        for block in function.blocks() {
            if walk.scan.cfg.id(block).is_none() {
                block.instructions().try_for_each(|inst| walk.note_site(inst, inst.kind()).map(drop))?;
            }
        }
        let mut scan = walk.scan;
        scan.objects.connect_phis(&scan.cfg)?;
        Ok(scan)
    }

    pub(super) fn events(&self, block: BlockId) -> &[Event] {
        &self.events[self.starts[block.index()].0 as usize..self.starts[block.index() + 1].0 as usize]
    }

    /// The indices of a block's safepoints.
    pub(super) fn safepoints_in(&self, block: BlockId) -> Range<usize> {
        self.starts[block.index()].1 as usize..self.starts[block.index() + 1].1 as usize
    }

    pub(super) fn callee_rooted(&self, safepoint: usize) -> &[ObjectId] {
        self.list(&self.safepoints[safepoint].callee_rooted)
    }

    /// Whether the function handles exceptions, in either way.
    pub(super) fn catches(&self) -> bool {
        !self.sites.pads.is_empty() || self.safepoints.iter().any(|safepoint| safepoint.returns_twice)
    }

    pub(super) fn region_count(&self) -> usize {
        self.regions.len()
    }

    pub(super) fn preserved_by(&self, region: u32) -> &[ObjectId] {
        self.list(&self.regions[region as usize])
    }

    fn list(&self, range: &Range<u32>) -> &[ObjectId] {
        &self.listed[range.start as usize..range.end as usize]
    }
}

struct Walk<'ir> {
    scan: Scan<'ir>,
    roles: Roles<'ir>,
    region_of: HandleMap<Value<'ir>, u32>,
}

impl<'ir> Walk<'ir> {
    fn mark_block_start(&mut self) {
        self.scan.starts.push((self.scan.events.len() as u32, self.scan.safepoints.len() as u32));
    }

    /// Notes `inst` if it is rewritten whether or not it is reachable.
    #[inline]
    fn note_site(&mut self, inst: Inst<'ir>, kind: Kind) -> Result<Role, Error> {
        let sites = &mut self.scan.sites;
        if matches!(kind, Kind::Load | Kind::Store) && inst.has_metadata() {
            sites.accesses.push(inst);
        }
        let Some(call) = kind.is_call().then(|| inst.as_call()).flatten() else { return Ok(Role::Ordinary) };
        let role = self.roles.of(call);
        if let Role::Julia(intrinsic) = role {
            call.check_intrinsic(intrinsic)?;
            sites.intrinsics.push((call, intrinsic));
        }
        if call.bundle_count() > 0 {
            sites.bundled.push(call);
        }
        Ok(role)
    }

    fn visit(&mut self, inst: Inst<'ir>, block: BlockId) -> Result<(), Error> {
        let kind = inst.kind();
        let role = self.note_site(inst, kind)?;
        match kind {
            Kind::Load | Kind::VaArg => self.use_value(inst.operand(0)),
            Kind::Store => self.visit_write(inst, inst.operand(1), inst.operand(0)),
            Kind::AtomicRmw => self.visit_write(inst, inst.operand(0), inst.operand(1)),
            Kind::CmpXchg => {
                self.use_value(inst.operand(1));
                self.visit_write(inst, inst.operand(0), inst.operand(2));
            }
            Kind::Call | Kind::Invoke | Kind::CallBr => self.visit_call(inst.as_call().expect("a call"), role, block),
            Kind::ICmp => self.visit_comparison(inst),
            Kind::InsertValue if matches!(inst.operand(0).kind(), Kind::Undef | Kind::Poison) => {
                self.scan.sites.partial_aggregates.push(inst);
            }
            Kind::Alloca => self.scan.sites.allocas.push(inst),
            Kind::Ret | Kind::Resume => {
                inst.operands().for_each(|operand| self.use_value(operand));
                self.scan.sites.exits.push(inst);
            }
            Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad | Kind::CatchSwitch => self.scan.sites.pads.push(inst),
            _ => {}
        }
        let Scan { objects, events, .. } = &mut self.scan;
        let created = objects.define(inst, kind, role, block)?.map(ObjectId);
        let inputs = created.clone().flat_map(|id| objects.inputs(id));
        events.extend(inputs.filter(|input| input.object.is_defined()).map(|input| Event::Use(input.object)));
        events.extend(created.map(Event::Define));
        Ok(())
    }

    #[inline]
    fn use_value(&mut self, value: Value<'ir>) {
        let Scan { objects, events, .. } = &mut self.scan;
        let used = objects.known_bases(value).iter().map(|base| base.object);
        events.extend(used.filter(|object| object.is_defined()).map(Event::Use));
    }

    fn visit_write(&mut self, inst: Inst<'ir>, address: Value<'ir>, value: Value<'ir>) {
        self.use_value(address);
        self.use_value(value);
        if self.scan.objects.shapes.of(value.ty()).tracked > 0 && !is_special(address.ty()) {
            self.scan.sites.tracked_writes.push(inst);
        }
    }

    fn visit_comparison(&mut self, inst: Inst<'ir>) {
        let Scan { objects, events, .. } = &mut self.scan;
        let lefts = objects.known_bases(inst.operand(0));
        if !lefts.is_empty() {
            let pairs = std::iter::zip(lefts, objects.known_bases(inst.operand(1)));
            let distinct = pairs.filter(|(left, right)| left.object != right.object);
            events.extend(distinct.map(|(left, right)| Event::Compare(left.object, right.object)));
        }
    }

    fn visit_call(&mut self, call: Call<'ir>, role: Role, block: BlockId) {
        let is_transition = self.scan.sites.bundled.last() == Some(&call) && has_gc_transition(call);
        let is_safepoint = is_transition || role.may_collect(call);
        let returns_twice = is_safepoint && role.returns_twice(call);
        let first_listed = self.scan.listed.len() as u32;
        if is_safepoint {
            if !returns_twice {
                self.list_callee_rooted(call);
            }
            let callee_rooted = first_listed..self.scan.listed.len() as u32;
            self.scan.events.push(Event::Safepoint(self.scan.safepoints.len() as u32));
            self.scan.safepoints.push(Safepoint { call, block, returns_twice, callee_rooted });
        }
        // After the safepoint, since arguments must outlast the call.
        if role.uses_arguments() {
            call.operands().for_each(|operand| self.use_value(operand));
        }
        match role {
            Role::Julia(Intrinsic::GcPreserveBegin) => self.begin_region(call),
            Role::Julia(Intrinsic::GcPreserveEnd) => {
                self.scan.events.extend(self.region_of.get(&call.operand(0)).copied().map(Event::EndPreserve));
            }
            Role::Julia(intrinsic) if intrinsic.is_write_barrier() => {
                self.scan.events.push(Event::Barrier(self.scan.sites.intrinsics.len() as u32 - 1));
            }
            Role::Ordinary | Role::Leaf => self.scan.sites.ordinary_calls.push(call),
            Role::Llvm(LlvmIntrinsic::MaskedStore | LlvmIntrinsic::MaskedScatter) => {
                self.visit_write(call.inst(), call.operand(1), call.operand(0));
            }
            _ if role.is_load() && is_special(call.ty()) => self.scan.sites.masked_loads.push(call),
            _ => {}
        }
    }

    fn list_callee_rooted(&mut self, call: Call<'ir>) {
        for argument in call.arguments() {
            if argument.ty().address_space() == Some(address_space::CALLEE_ROOTED)
                && let [base] = self.scan.objects.known_bases(argument)
                && base.is_exact
                && base.object.is_defined()
                && argument.strip_pointer_casts().ty().address_space() == Some(address_space::TRACKED)
            {
                self.scan.listed.push(base.object);
            }
        }
    }

    fn begin_region(&mut self, call: Call<'ir>) {
        let Scan { objects, listed, regions, events, .. } = &mut self.scan;
        let first = listed.len() as u32;
        let preserved = call.arguments().flat_map(|argument| objects.known_bases(argument)).map(|base| base.object);
        listed.extend(preserved.filter(|object| object.is_defined()));
        if listed.len() as u32 > first {
            self.region_of.insert(call.value(), regions.len() as u32);
            events.push(Event::BeginPreserve(regions.len() as u32));
            regions.push(first..listed.len() as u32);
        }
    }
}
