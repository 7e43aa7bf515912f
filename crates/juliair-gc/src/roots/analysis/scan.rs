//! The one walk over a function's instructions. Every later step reads what it notes.

mod calls;
mod values;

use std::ops::Range;

use juliair_core::Error;
use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Call, Function, HandleMap, Inst, Kind, Type, Value};

use self::calls::{CallFacts, KnownCalls};
use super::objects::{ObjectId, Objects, passthrough, points_into_first_argument};
use crate::contract::calls::Callee;
use crate::contract::lanes::is_scalable;
use crate::contract::references::{holds_reference, is_gc_pointer};

/// What an instruction does that matters to root placement.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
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

pub(crate) struct Safepoint<'ir> {
    pub(crate) call: Call<'ir>,
    pub(crate) block: BlockId,
    pub(crate) returns_twice: bool,
    /// Whether its attributes deny some access to memory.
    pub(crate) is_restricted: bool,
    /// In [`Scan::listed`]: the arguments that the callee roots.
    callee_rooted: Range<u32>,
}

/// The instructions that lowering changes or builds on, each list in the order of the walk.
#[derive(Default)]
pub(crate) struct Sites<'ir> {
    pub(crate) intrinsics: Vec<(Call<'ir>, Intrinsic)>,
    /// Calls with operand bundles.
    pub(crate) bundled: Vec<Call<'ir>>,
    /// Loads and stores with metadata.
    pub(crate) accesses: Vec<Inst<'ir>>,
    /// The rest are reachable.
    pub(crate) allocas: Vec<Inst<'ir>>,
    /// The stores of references through a plain pointer, each with its block and the index of the next safepoint.
    pub(crate) reference_stores: Vec<(Inst<'ir>, BlockId, u32)>,
    pub(crate) masked_loads: Vec<Call<'ir>>,
    /// Each `insertvalue` into `undef` or `poison`.
    pub(crate) partial_aggregates: Vec<Inst<'ir>>,
    /// Each `inttoptr` that gives a GC pointer.
    pub(crate) from_integers: Vec<Inst<'ir>>,
    pub(crate) exits: Vec<Inst<'ir>>,
    pub(crate) pads: Vec<Inst<'ir>>,
    pub(crate) suspension: Option<Call<'ir>>,
}

/// A function as root placement sees it. Unreachable blocks have sites, but no events.
pub(crate) struct Scan<'ir> {
    pub(crate) function: Function<'ir>,
    pub(crate) cfg: Cfg<'ir>,
    pub(crate) objects: Objects<'ir>,
    /// In reverse postorder.
    pub(crate) safepoints: Vec<Safepoint<'ir>>,
    pub(crate) sites: Sites<'ir>,
    /// The first block that has a call that returns twice.
    pub(crate) first_returning_twice: Option<BlockId>,
    pub(crate) region_starts: Vec<Call<'ir>>,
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
    pub(crate) fn new(function: Function<'ir>) -> Result<Self, Error> {
        Self::walk(function, |_| false, Walk::visit)
    }

    /// The same for a function that roots its own arguments, and whose objects may move.
    pub(crate) fn with_arguments(function: Function<'ir>) -> Result<Self, Error> {
        Self::walk(function, holds_reference, |walk, inst, block| {
            walk.scan.objects.is_strict = true;
            walk.visit(inst, block)
        })
    }

    /// Makes objects of the parameters whose type `is_rooted`, and then visits each reachable instruction.
    fn walk(
        function: Function<'ir>,
        is_rooted: fn(Type<'ir>) -> bool,
        visit: impl Fn(&mut Walk<'ir>, Inst<'ir>, BlockId) -> Result<(), Error>,
    ) -> Result<Self, Error> {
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
                ..Sites::default()
            },
            first_returning_twice: None,
            region_starts: Vec::new(),
            regions: Vec::new(),
            listed: Vec::new(),
            events: Vec::with_capacity(2 * expected),
            starts: Vec::with_capacity(cfg.len() + 1),
            cfg,
        };
        let mut walk = Walk { scan, calls: KnownCalls::with_capacity(expected / 2), region_of: HandleMap::default() };
        for id in walk.scan.cfg.ids() {
            walk.mark_block_start();
            if id == entry {
                function.parameters().filter(|it| is_rooted(it.ty())).try_for_each(|it| walk.define_anew(it, id))?;
            }
            for inst in walk.scan.cfg.block(id).instructions() {
                visit(&mut walk, inst, id)?;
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

    pub(crate) fn events(&self, block: BlockId) -> &[Event] {
        &self.events[self.starts[block.index()].0 as usize..self.starts[block.index() + 1].0 as usize]
    }

    /// The indices of a block's safepoints.
    pub(crate) fn safepoints_in(&self, block: BlockId) -> Range<usize> {
        self.starts[block.index()].1 as usize..self.starts[block.index() + 1].1 as usize
    }

    pub(crate) fn callee_rooted(&self, safepoint: usize) -> &[ObjectId] {
        self.list(&self.safepoints[safepoint].callee_rooted)
    }

    /// Whether the function handles exceptions, in either way.
    pub(crate) fn catches(&self) -> bool {
        !self.sites.pads.is_empty() || self.first_returning_twice.is_some()
    }

    pub(crate) fn region_count(&self) -> usize {
        self.regions.len()
    }

    pub(crate) fn preserved_by(&self, region: u32) -> &[ObjectId] {
        self.list(&self.regions[region as usize])
    }

    fn list(&self, range: &Range<u32>) -> &[ObjectId] {
        &self.listed[range.start as usize..range.end as usize]
    }
}

/// The commonest such instructions, which spare a look at their type.
fn yields_no_pointer(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Store | Br | Ret | Unreachable | Fence | ICmp | PtrToInt | ZExt | SExt | Trunc)
        || matches!(kind, Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr)
}

struct Walk<'ir> {
    scan: Scan<'ir>,
    calls: KnownCalls<'ir>,
    region_of: HandleMap<Value<'ir>, u32>,
}

impl<'ir> Walk<'ir> {
    fn mark_block_start(&mut self) {
        self.scan.starts.push((self.scan.events.len() as u32, self.scan.safepoints.len() as u32));
    }

    fn define_anew(&mut self, value: Value<'ir>, block: BlockId) -> Result<(), Error> {
        let created = self.scan.objects.define_anew(value, block)?;
        self.scan.events.extend(created.map(ObjectId).map(Event::Define));
        Ok(())
    }

    /// Notes `inst` if it is rewritten whether or not it is reachable, and returns it if it is a call.
    #[inline]
    fn note_site(&mut self, inst: Inst<'ir>, kind: Kind) -> Result<Option<(Call<'ir>, CallFacts)>, Error> {
        let sites = &mut self.scan.sites;
        if matches!(kind, Kind::Load | Kind::Store) && inst.has_metadata() {
            sites.accesses.push(inst);
        }
        let Some(call) = kind.is_call().then(|| inst.as_call()).flatten() else { return Ok(None) };
        let facts = self.calls.facts_of(call, kind)?;
        if let Callee::Julia(intrinsic) = facts.callee {
            sites.intrinsics.push((call, intrinsic));
        }
        if facts.has_bundles {
            sites.bundled.push(call);
        }
        Ok(Some((call, facts)))
    }

    fn visit(&mut self, inst: Inst<'ir>, block: BlockId) -> Result<(), Error> {
        let kind = inst.kind();
        let mut callee = Callee::Unknown;
        if let Some((call, facts)) = self.note_site(inst, kind)? {
            callee = facts.callee;
            self.visit_call(call, facts, block);
        }
        match kind {
            Kind::Load | Kind::VaArg => self.use_value(inst.operand(0)),
            Kind::Store => self.visit_store(inst, block),
            Kind::AtomicRmw | Kind::CmpXchg => inst.operands().for_each(|operand| self.use_value(operand)),
            // The lanes of a scalable vector have no objects of their own, so the result may be a new object.
            Kind::ExtractElement | Kind::InsertElement | Kind::ShuffleVector | Kind::Select
                if is_scalable(inst.operand(0).ty()) =>
            {
                inst.operands().for_each(|operand| self.use_value(operand));
            }
            Kind::ICmp => self.visit_comparison(inst),
            Kind::IntToPtr if is_gc_pointer(inst.ty()) => self.scan.sites.from_integers.push(inst),
            Kind::InsertValue if matches!(inst.operand(0).kind(), Kind::Undef | Kind::Poison) => {
                self.scan.sites.partial_aggregates.push(inst);
            }
            Kind::Ret | Kind::Resume => {
                inst.operands().for_each(|operand| self.use_value(operand));
                self.note_landmark(inst, kind);
            }
            _ => self.note_landmark(inst, kind),
        }
        if yields_no_pointer(kind) {
            return Ok(());
        }
        let Scan { objects, events, .. } = &mut self.scan;
        let created = objects.define(inst, kind, callee, block)?.map(ObjectId);
        let inputs = created.clone().flat_map(|id| objects.inputs(id));
        events.extend(inputs.filter(|input| input.object.is_defined()).map(|input| Event::Use(input.object)));
        events.extend(created.map(Event::Define));
        Ok(())
    }

    /// Notes `inst` if a frame is built round it.
    #[inline]
    fn note_landmark(&mut self, inst: Inst<'ir>, kind: Kind) {
        let sites = &mut self.scan.sites;
        match kind {
            Kind::Alloca => sites.allocas.push(inst),
            Kind::Ret | Kind::Resume => sites.exits.push(inst),
            Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad | Kind::CatchSwitch => sites.pads.push(inst),
            _ => {}
        }
    }

    #[inline]
    fn use_value(&mut self, value: Value<'ir>) {
        let Scan { objects, events, .. } = &mut self.scan;
        let used = objects.known_bases(value).iter().map(|base| base.object);
        events.extend(used.filter(|object| object.is_defined()).map(Event::Use));
    }

    fn visit_store(&mut self, store: Inst<'ir>, block: BlockId) {
        let (value, address) = (store.operand(0), store.operand(1));
        self.use_value(address);
        self.use_value(value);
        if self.scan.objects.shapes.of(value.ty()).tracked > 0 && !is_gc_pointer(address.ty()) {
            self.scan.sites.reference_stores.push((store, block, self.scan.safepoints.len() as u32));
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

    fn visit_call(&mut self, call: Call<'ir>, facts: CallFacts, block: BlockId) {
        self.note_if_safepoint(call, facts, block);
        // After the safepoint, since arguments must outlast the call.
        if !facts.callee.is_annotation() && !points_into_first_argument(facts.callee) {
            call.operands().for_each(|operand| self.use_value(operand));
        }
        self.note_call(call, facts);
    }

    fn note_if_safepoint(&mut self, call: Call<'ir>, facts: CallFacts, block: BlockId) {
        let CallFacts { is_safepoint, returns_twice, is_restricted, .. } = facts;
        let first_listed = self.scan.listed.len() as u32;
        if is_safepoint {
            if returns_twice {
                self.scan.first_returning_twice.get_or_insert(block);
            } else {
                self.list_callee_rooted(call);
            }
            let callee_rooted = first_listed..self.scan.listed.len() as u32;
            self.scan.events.push(Event::Safepoint(self.scan.safepoints.len() as u32));
            self.scan.safepoints.push(Safepoint { call, block, returns_twice, is_restricted, callee_rooted });
        }
    }

    fn note_call(&mut self, call: Call<'ir>, CallFacts { callee, is_suspension, .. }: CallFacts) {
        match callee {
            Callee::Julia(Intrinsic::GcPreserveBegin) => self.begin_region(call),
            Callee::Julia(Intrinsic::GcPreserveEnd) => {
                self.scan.events.extend(self.region_of.get(&call.operand(0)).copied().map(Event::EndPreserve));
            }
            Callee::Julia(intrinsic) if intrinsic.is_write_barrier() => {
                self.scan.events.push(Event::Barrier(self.scan.sites.intrinsics.len() as u32 - 1));
            }
            Callee::Unknown if is_suspension => self.scan.sites.suspension = Some(call),
            Callee::Llvm(_) if is_gc_pointer(call.ty()) && passthrough(call, callee).is_some() => {
                self.scan.sites.masked_loads.push(call);
            }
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
            self.scan.region_starts.push(call);
        }
    }
}
