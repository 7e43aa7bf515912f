//! What a function says before lowering that it no longer says after.

use crate::contract::barriers::stored_references;
use std::ops::Range;

use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Attr, Block, Call, Function, HandleMap, Inst, Kind, List, Module, Place, Type, Value};
use juliair_core::{Error, PassContext};

use super::calls;
use super::lanes::Lanes;
use super::lifespan::{Lifespan, Lifespans};
use super::writes::PlainWrites;
use crate::contract::calls::{has_gc_transition, has_no_collector, is_required_tail_call, is_safepoint};
use crate::contract::references::{is_gc_pointer, reference_offsets};

/// The references in the type of one `alloca` that are told apart.
const MOST_STACK_LANES: usize = 1 << 12;

/// An `alloca` or a `byval` parameter.
pub(super) struct StackMemory {
    /// Its size, if that is constant.
    pub(super) bytes: Option<u64>,
    /// Where its type has references, unless there are too many to list.
    pub(super) references: Option<Vec<i64>>,
}

impl StackMemory {
    pub(super) fn new<'ir>(ty: Type<'ir>, count: Option<u64>, module: Module<'ir>) -> Self {
        let references = reference_offsets(ty, count.unwrap_or(1), module, MOST_STACK_LANES);
        Self {
            bytes: module.alloc_size(ty).and_then(|size| size.checked_mul(count?)),
            references: references.filter(|offsets| count.is_some() || offsets.is_empty()),
        }
    }
}

/// What keeps an instruction's result alive, other than a root.
#[derive(Clone, Copy)]
pub(super) enum Origin<V> {
    Outlives(Lifespan),
    /// The object that it is loaded from, in which it is a field that never changes.
    ImmutableField,
    /// It points to memory that this object owns.
    OwnedBy(V),
    /// Nothing, but it is young until the next safepoint. Unless the call says what to zero, lowering must find that.
    Allocation {
        is_described: bool,
    },
}

/// Something that a block does. Values that outlive the function are left out of the lists.
pub(super) enum Event<'ir> {
    /// A call that [`calls::is_anchor`] accepts. Lowering moves some of its operands to memory,
    /// and drops those of its bundles.
    Anchor {
        target: Option<Value<'ir>>,
        collects: bool,
        is_required_tail_call: bool,
        operands: List<Value<'ir>>,
    },
    /// One of the polls that lowering puts on each side of a call that leaves the GC-unsafe state.
    Poll,
    BeginPreserve {
        region: u32,
        operands: List<Value<'ir>>,
    },
    EndPreserve {
        region: u32,
    },
    /// `result` is the raw address of `object`.
    Expose {
        object: Value<'ir>,
        result: Value<'ir>,
    },
    /// `None` stands for a constant.
    Barrier {
        parent: Option<Value<'ir>>,
        children: List<Option<Value<'ir>>>,
    },
}

/// The promises and demands of an unlowered function. It stays valid while that is lowered.
pub(crate) struct Source<'ir> {
    /// The reachable blocks, each with its part of `events`.
    pub(super) blocks: Vec<(Block<'ir>, Range<usize>)>,
    pub(super) events: Vec<Event<'ir>>,
    pub(super) origins: Vec<(Value<'ir>, Origin<Value<'ir>>)>,
    pub(super) allocas: Vec<(Value<'ir>, StackMemory)>,
    pub(super) writes: PlainWrites,
    pub(super) has_gc_stack: bool,
    /// Whether it is code for a device, where nothing needs a root.
    pub(super) has_no_collector: bool,
}

impl<'ir> Source<'ir> {
    /// # Errors
    /// If one of Julia's intrinsics is called with the wrong types.
    pub(crate) fn read(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let cfg = Cfg::new(function);
        let mut reader = Reader {
            cx,
            lifespans: Lifespans::new(&cfg, cx),
            lanes: Lanes::default(),
            regions: HandleMap::default(),
            source: Self {
                blocks: Vec::new(),
                events: Vec::new(),
                origins: Vec::new(),
                allocas: Vec::new(),
                writes: PlainWrites::before_lowering(function, cx),
                has_gc_stack: function.gc_stack_parameter(cx).is_some(),
                has_no_collector: false,
            },
        };
        for (index, parameter) in (0..).zip(function.parameters()) {
            let copied = function.attributes().get(Place::Parameter(index), Attr::ByVal).and_then(|byval| byval.ty());
            reader.source.allocas.extend(copied.map(|ty| (parameter, StackMemory::new(ty, Some(1), cx.module()))));
        }
        for block in cfg.ids().map(|id| cfg.block(id)) {
            let start = reader.source.events.len();
            block.instructions().try_for_each(|inst| reader.instruction(inst))?;
            reader.source.blocks.push((block, start..reader.source.events.len()));
        }
        reader.source.has_no_collector = !reader.source.has_gc_stack && has_no_collector(cx);
        Ok(reader.source)
    }
}

struct Reader<'a, 'ir> {
    cx: &'a PassContext<'ir>,
    lifespans: Lifespans<'ir>,
    lanes: Lanes<'ir>,
    /// The number of each preserve region, by its token.
    regions: HandleMap<Value<'ir>, u32>,
    source: Source<'ir>,
}

impl<'ir> Reader<'_, 'ir> {
    fn instruction(&mut self, inst: Inst<'ir>) -> Result<(), Error> {
        let value = inst.value();
        match inst.kind() {
            Kind::Alloca => {
                let ty = inst.allocated_type().expect("it is an `alloca`");
                self.source.allocas.push((value, StackMemory::new(ty, inst.operand(0).as_u64(), self.cx.module())));
            }
            Kind::Load if self.lanes.count(inst.ty()) > 0 => match self.lifespans.of(value) {
                Lifespan::Mortal
                    if is_gc_pointer(inst.operand(0).ty()) && self.lifespans.immutability.is_immutable(inst) =>
                {
                    self.source.origins.push((value, Origin::ImmutableField));
                }
                _ => self.note_lifespan(value),
            },
            Kind::AddrSpaceCast | Kind::IntToPtr
                if inst.ty().address_space() == Some(address_space::TRACKED)
                    && !is_gc_pointer(inst.operand(0).ty()) =>
            {
                self.note_lifespan(value);
            }
            _ => return inst.as_call().map_or(Ok(()), |call| self.call(call)),
        }
        Ok(())
    }

    fn note_lifespan(&mut self, value: Value<'ir>) {
        let lifespan = self.lifespans.of(value);
        if lifespan != Lifespan::Mortal {
            self.source.origins.push((value, Origin::Outlives(lifespan)));
        }
    }

    fn mortal_operands(&mut self, call: Call<'ir>) -> List<Value<'ir>> {
        let is_mortal =
            |&value: &Value<'ir>| self.lanes.count(value.ty()) > 0 && self.lifespans.of(value) == Lifespan::Mortal;
        call.operands().filter(is_mortal).collect()
    }

    fn call(&mut self, call: Call<'ir>) -> Result<(), Error> {
        if let Some(intrinsic) = call.intrinsic() {
            self.intrinsic(call, intrinsic)?;
        }
        if calls::is_anchor(call) {
            let operands = self.mortal_operands(call);
            let (target, collects) = (calls::lowered_target(call), is_safepoint(call.inst()));
            let is_required_tail_call = is_required_tail_call(call.inst());
            let poll = || has_gc_transition(call).then_some(Event::Poll);
            self.source.events.extend(poll());
            self.source.events.push(Event::Anchor { target, collects, is_required_tail_call, operands });
            self.source.events.extend(poll());
        }
        Ok(())
    }

    fn intrinsic(&mut self, call: Call<'ir>, intrinsic: Intrinsic) -> Result<(), Error> {
        let value = call.value();
        let check = || call.check_intrinsic(intrinsic);
        match intrinsic {
            Intrinsic::Typeof => self.note_lifespan(value),
            Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew => self.source.has_gc_stack = true,
            Intrinsic::GcAllocObj | Intrinsic::GcAllocMemory => {
                let is_described = intrinsic == Intrinsic::GcAllocMemory || call.bundle_count() > 0;
                self.source.origins.push((value, Origin::Allocation { is_described }));
            }
            Intrinsic::GcLoaded => {
                check()?;
                let origin = match self.lifespans.of(value) {
                    Lifespan::Mortal => Origin::OwnedBy(call.operand(0)),
                    lifespan => Origin::Outlives(lifespan),
                };
                self.source.origins.push((value, origin));
            }
            Intrinsic::PointerFromObjref => {
                let objects = self.mortal_operands(call);
                self.source.events.extend(objects.into_iter().map(|object| Event::Expose { object, result: value }));
            }
            Intrinsic::GcPreserveBegin => {
                let (region, operands) = (self.regions.len() as u32, self.mortal_operands(call));
                self.regions.insert(value, region);
                self.source.events.push(Event::BeginPreserve { region, operands });
            }
            Intrinsic::GcPreserveEnd => {
                let region = self.regions.get(&call.operand(0));
                self.source.events.extend(region.map(|&region| Event::EndPreserve { region }));
            }
            barrier if barrier.is_write_barrier() => {
                check()?;
                let is_snapshot = self.cx.dialect().gc_barrier().is_snapshot();
                let children = barrier_children(call, barrier);
                let children = children.filter(|&child| is_snapshot || self.lifespans.of(child) != Lifespan::Permanent);
                let (parent, children) = (variable(call.operand(0)), children.map(variable).collect());
                self.source.events.push(Event::Barrier { parent, children });
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn barrier_children(call: Call<'_>, barrier: Intrinsic) -> impl Iterator<Item = Value<'_>> {
    stored_references(call, barrier).map(|stored| stored.child)
}

/// A barrier's operand behind its casts, unless it is a constant, which has no name to match by.
pub(super) fn variable(mut operand: Value<'_>) -> Option<Value<'_>> {
    while matches!(operand.kind(), Kind::BitCast | Kind::AddrSpaceCast) && is_gc_pointer(operand.operand(0).ty()) {
        operand = operand.operand(0);
    }
    Some(operand).filter(|value| !value.kind().is_constant())
}
