//! Reading the lowered function into a [`Program`], in step with the events of its [`Source`].
//!
//! A block that lowering added continues the predecessor that got furthest, as others may have
//! skipped a poll. Only the order of safepoints matters, so what lowering erased is replayed just
//! before the next anchor or the block's end.

use std::ops::Range;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Call, Function, HandleMap, HandleSet, Inst, Kind, List, LlvmIntrinsic, Place, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::barriers::Barriers;
use super::calls;
use super::layout::{Layout, or_copy_in_frame};
use super::objects::{Definition, Object, Objects};
use super::program::{Need, Point, Program, Step};
use super::source::{Event, Origin, Source};
use super::stack::{ALL_BYTES, Access, Accesses, Area, Effect};
use super::unset::FieldWrite;
use crate::contract::calls::{is_leaf, is_required_tail_call, is_safepoint, returns_twice};
use crate::contract::frames::ZEROED_WHEN_PUSHED;
use crate::contract::lanes::is_scalable;
use crate::contract::pointers::{PointerUse, split_offset};
use crate::contract::references::{holds_reference, is_gc_pointer, is_reference};

/// What a value of the unlowered function has become, if anything.
pub(super) type Counterpart<'a, 'old, 'ir> = &'a dyn Fn(Value<'old>) -> Option<Value<'ir>>;

pub(super) fn scan<'old, 'ir>(
    source: &Source<'old>,
    counterpart: Counterpart<'_, 'old, 'ir>,
    function: Function<'ir>,
    cx: &PassContext<'ir>,
) -> Result<(Program<'ir>, Barriers<'ir>), Error> {
    let origins = source.origins.iter().filter_map(|&(value, origin)| {
        let origin = match origin {
            Origin::Outlives(lifespan) => Origin::Outlives(lifespan),
            Origin::ImmutableField => Origin::ImmutableField,
            Origin::OwnedBy(owner) => Origin::OwnedBy(counterpart(owner)?),
            Origin::Allocation { is_described } => Origin::Allocation { is_described },
        };
        Some((counterpart(value)?, origin))
    });
    let objects = Objects::new(function.value(), origins.collect());
    let mut allocas: Vec<_> =
        source.allocas.iter().filter_map(|(alloca, memory)| Some((counterpart(*alloca)?, memory))).collect();
    // The program itself may copy a parameter to one of its arrays.
    let own: HandleSet<Value<'_>> = allocas.iter().map(|&(address, _)| address).collect();
    for (address, _) in &mut allocas {
        *address = Some(or_copy_in_frame(*address)).filter(|copy| !own.contains(copy)).unwrap_or(*address);
    }
    let sizes: Vec<_> = allocas.iter().map(|&(address, memory)| (address, memory.bytes)).collect();

    let cfg = Cfg::new(function);
    let mut own_events = vec![None; cfg.len()];
    for (block, events) in &source.blocks {
        let lowered = counterpart(block.value()).and_then(Value::as_block).and_then(|block| cfg.id(block));
        let lowered = lowered.ok_or_else(|| mismatch("a block is missing", function.value()))?;
        own_events[lowered.index()] = Some(events.clone());
    }
    if own_events[0].is_none() {
        return Err(mismatch("the entry block is new", function.value()));
    }

    let layout = Layout::new(cx.module(), &sizes)?;
    let Accesses { by_instruction, lanes, unseen_write } = Accesses::new(function, &cfg, &allocas, cx)?;
    let mut scanner = Scanner {
        events: &source.events,
        counterpart,
        has_gc_stack: source.has_gc_stack,
        layout,
        accesses: by_instruction,
        last_load: None,
        barriers: Barriers::new(own_events.iter().map(Option::is_none).collect()),
        program: Program {
            cfg,
            steps: Vec::new(),
            starts: Vec::new(),
            objects,
            needs: Vec::new(),
            stack_lanes: lanes,
            field_writes: Vec::new(),
            slot_count: 0,
            starts_unzeroed: false,
        },
        ahead: 0..0,
        block: BlockId::ENTRY,
    };
    function.parameters().try_for_each(|value| scanner.program.objects.define(value, BlockId::ENTRY, Point::ENTRY))?;
    let mut left_over: Vec<Range<usize>> = Vec::with_capacity(own_events.len());
    for block in scanner.program.cfg.ids() {
        let cfg = &scanner.program.cfg;
        let earlier = cfg.predecessors(block).iter().filter_map(|from| left_over.get(from.index()));
        let own = own_events[block.index()].clone();
        let least = own.clone().or_else(|| earlier.clone().min_by_key(|events| events.start).cloned());
        scanner.ahead = own.or_else(|| earlier.max_by_key(|events| events.start).cloned()).unwrap_or_default();
        let skipped = least.unwrap_or_default().start..scanner.ahead.start;
        let successors = cfg.successors(block);
        let goes_on = !successors.is_empty() && successors.iter().all(|next| own_events[next.index()].is_none());
        scanner.block(block, skipped, goes_on)?;
        left_over.push(scanner.ahead.clone());
    }
    let Scanner { mut program, barriers, layout, .. } = scanner;
    source.writes.check(function, &allocas.iter().map(|&(address, _)| address).collect(), cx)?;
    let first_safepoint = program.steps.iter().find_map(|step| match *step {
        Step::Safepoint { call, returns_twice: false, .. } => Some(call),
        _ => None,
    });
    if let Some(call) = first_safepoint.filter(|_| is_leaf(function)) {
        return Err(
            Error::new(ErrorKind::Rooting, "callers root nothing for this leaf, which may collect").at(call.value())
        );
    }
    if let Some(error) = unseen_write.filter(|_| first_safepoint.is_some()) {
        return Err(error);
    }
    program.objects.connect_phis(&program.cfg);
    program.slot_count = layout.slot_count();
    Ok((program, barriers))
}

fn mismatch(how: &str, culprit: Value<'_>) -> Error {
    Error::new(ErrorKind::UnsupportedInput, format!("the function is not a lowering of the one before: {how}"))
        .at(culprit)
        .with_remedy("run `instnamer` before saving the first module, and only late lowering after that")
}

struct Scanner<'a, 'old, 'ir> {
    events: &'a [Event<'old>],
    counterpart: Counterpart<'a, 'old, 'ir>,
    has_gc_stack: bool,
    layout: Layout<'ir>,
    accesses: HandleMap<Inst<'ir>, Vec<Access<'ir>>>,
    /// The latest load of a reference from a known place on the stack, if no write or call has followed it.
    last_load: Option<(Value<'ir>, Area<'ir>, Range<i64>)>,
    barriers: Barriers<'ir>,
    program: Program<'ir>,
    /// The events that the unlowered block has yet to go through. Its start identifies the stretch
    /// between two anchors.
    ahead: Range<usize>,
    block: BlockId,
}

impl<'old, 'ir> Scanner<'_, 'old, 'ir> {
    fn point(&self) -> Point {
        Point(self.program.steps.len() as u32 - 1)
    }

    /// `skipped` are the events that only some of the paths to the block have gone through.
    fn block(&mut self, id: BlockId, skipped: Range<usize>, goes_on: bool) -> Result<(), Error> {
        (self.block, self.last_load) = (id, None);
        self.program.steps.push(Step::Enter(id));
        self.program.starts.push(self.point());
        let block = self.program.cfg.block(id);
        let events = self.events;
        events[skipped].iter().try_for_each(|event| self.replay_preserve(event, block.value()))?;
        for inst in block.instructions() {
            self.instruction(inst)?;
        }
        if !goes_on {
            let terminator = block.terminator().value();
            self.replay(terminator)?;
            if !self.ahead.is_empty() {
                return Err(mismatch("a call is missing from this block", terminator));
            }
        }
        Ok(())
    }

    fn instruction(&mut self, inst: Inst<'ir>) -> Result<(), Error> {
        match inst.kind() {
            Kind::Call | Kind::Invoke | Kind::CallBr => self.call(inst.as_call().expect("the kind is a call's"))?,
            Kind::Store => {
                self.write_slots(inst)?;
                self.need_operands(inst);
                self.access_stack(inst);
            }
            Kind::Load | Kind::AtomicRmw | Kind::CmpXchg | Kind::VaArg => {
                self.need_operands(inst);
                self.access_stack(inst);
            }
            Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad if self.has_gc_stack || self.layout.has_frame() => {
                self.program.steps.push(Step::Unwind)
            }
            Kind::Ret | Kind::Resume => {
                self.need_operands(inst);
                self.program.steps.push(Step::Exit(inst));
            }
            _ => {}
        }
        // A reference that is taken out of a scalable vector counts as a new object, so the old one must last until here.
        let has_scalable_operand = || inst.operands().any(|operand| is_scalable(operand.ty()));
        if holds_reference(inst.ty()) && !is_scalable(inst.ty()) && has_scalable_operand() {
            self.need_operands(inst);
        }
        // LLVM counts a volatile load as a write.
        let writes = inst.may_write_memory() && inst.kind() != Kind::Load;
        if writes && inst.as_call().and_then(Call::intrinsic) != Some(Intrinsic::GetGcFrameSlot) {
            self.last_load = None;
            self.note_field_write(inst);
        }
        let point = self.point();
        self.program.objects.define(inst.value(), self.block, point)
    }

    fn need(&mut self, objects: &[Object], user: Option<Value<'ir>>) {
        let point = self.point();
        let mortal = objects.iter().filter(|object| object.is_mortal());
        self.program.needs.extend(mortal.map(|&object| Need { object, point, user }));
    }

    fn need_operands(&mut self, inst: Inst<'ir>) {
        for operand in inst.operands() {
            let objects = self.program.objects.of(operand);
            self.need(&objects, Some(inst.value()));
        }
    }

    fn write_slots(&mut self, inst: Inst<'ir>) -> Result<(), Error> {
        let slots = self.layout.slots_written(inst)?;
        let (is_store, value) = (inst.kind() == Kind::Store, inst.operand((inst.kind() != Kind::Store).into()));
        if !slots.is_empty() && !holds_reference(value.ty()) && !value.is_null() {
            return Err(Error::new(ErrorKind::Rooting, "a slot is given what is no reference").at(inst.value()));
        }
        if !is_store && !slots.is_empty() {
            self.program.steps.push(Step::Clear(slots));
            return Ok(());
        }
        for slot in slots {
            // The collector takes a root to be the start of an object. An offset from a plain pointer may be that.
            let uncast = value.strip_pointer_casts();
            let is_root = value.ty().is_pointer()
                && value.ty().address_space() == Some(address_space::TRACKED)
                && !(uncast.kind() == Kind::Gep && is_gc_pointer(uncast.ty()));
            let object = if is_root { self.program.objects.of(value)[0] } else { Object::PERMANENT };
            self.program.steps.push(Step::Spill { slot, object });
            if let Some((_, area, bytes)) = self.last_load.take().filter(|load| load.0 == value) {
                let effect = Effect::Mirror { slot };
                self.program.steps.push(Step::Stack(Box::new(Access { inst, area, bytes, effect })));
            }
        }
        Ok(())
    }

    fn note_field_write(&mut self, inst: Inst<'ir>) {
        let index = u32::from(inst.kind() == Kind::Store);
        // What a loaded pointer reaches was initialised through a plain one, which names no object.
        let is_field = |address: &Value<'ir>| {
            address.ty().is_pointer() && address.ty().address_space() != Some(address_space::LOADED)
        };
        let Some(address) = inst.try_operand(index).filter(is_field) else { return };
        let Some(&object) = self.program.objects.of(address).first() else { return };
        let (node, module) = (&self.program.objects.nodes[object.index()], inst.function().module());
        if !matches!(node.definition, Definition::Allocation { is_described: false }) {
            return;
        }
        let ((base, offset), used) = (split_offset(address, module), PointerUse::of(inst, index, module));
        let may_be_reference = match used {
            PointerUse::Writes { value, .. } => holds_reference(inst.operand(value).ty()),
            _ => matches!(used, PointerUse::CopiesTo),
        };
        // Lowering zeroes an object of a size that varies for a length that varies too.
        let is_whole = matches!(used, PointerUse::Fills) && offset == 0;
        let bytes = used.bytes(inst, Some(offset), module).or(is_whole.then_some(0..i64::MAX));
        if let Some(bytes) = bytes.filter(|bytes| base == node.value && bytes.start >= 0) {
            let may_be_reference = may_be_reference && bytes.end - bytes.start >= module.pointer_size(0).into();
            self.program.field_writes.push(FieldWrite { inst, object, point: self.point(), bytes, may_be_reference });
        }
    }

    fn access_stack(&mut self, inst: Inst<'ir>) {
        let mut accesses = self.accesses.remove(&inst).unwrap_or_default();
        accesses.sort_by_key(|access| match access.effect {
            Effect::Read { .. } => 0,
            Effect::Overwrite | Effect::Undefine => 1,
            _ => 2,
        });
        for mut access in accesses {
            if let Effect::Put { value, objects } = &mut access.effect {
                *objects = self.program.objects.of(*value);
            }
            if inst.kind() == Kind::Load && is_reference(inst.ty()) && access.bytes != ALL_BYTES {
                self.last_load = Some((inst.value(), access.area, access.bytes.clone()));
            }
            self.program.steps.push(Step::Stack(Box::new(access)));
        }
    }

    fn call(&mut self, call: Call<'ir>) -> Result<(), Error> {
        use LlvmIntrinsic::*;
        let inst = call.inst();
        if is_required_tail_call(inst) {
            self.replay(inst.value())?;
            self.program.steps.push(Step::Exit(inst));
        }
        let llvm_intrinsic = call.llvm_intrinsic();
        if calls::is_anchor(call) {
            self.anchor(call)?;
        } else if let Some(intrinsic) = call.intrinsic() {
            self.intrinsic(call, intrinsic)?;
        } else if matches!(llvm_intrinsic, Some(Memset | MemsetInline)) {
            self.write_slots(inst)?;
        }
        if !matches!(llvm_intrinsic, Some(LifetimeStart | LifetimeEnd)) {
            self.need_operands(inst);
        }
        self.access_stack(inst);
        Ok(())
    }

    fn intrinsic(&mut self, call: Call<'ir>, intrinsic: Intrinsic) -> Result<(), Error> {
        let is_zeroed_when_pushed = || call.string_attribute(Place::Function, ZEROED_WHEN_PUSHED).is_some();
        match intrinsic {
            Intrinsic::GetGcFrameSlot => self.layout.read(call, intrinsic)?,
            Intrinsic::NewGcFrame => {
                self.layout.read(call, intrinsic)?;
                self.program.starts_unzeroed = is_zeroed_when_pushed();
            }
            Intrinsic::PushGcFrame => {
                self.layout.read(call, intrinsic)?;
                self.program.steps.push(Step::Push { call, zeroes: is_zeroed_when_pushed() });
            }
            Intrinsic::PopGcFrame => {
                self.layout.read(call, intrinsic)?;
                self.program.steps.push(Step::Pop(call.inst()));
            }
            _ if intrinsic == Intrinsic::QueueGcRoot || intrinsic.is_write_barrier() => {
                call.check_intrinsic(intrinsic)?;
                // A stretch without events starts where the next block's first one does.
                if !self.ahead.is_empty() {
                    self.barriers.found(self.ahead.start, call, self.block);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn anchor(&mut self, call: Call<'ir>) -> Result<(), Error> {
        let (value, events) = (call.value(), self.events);
        self.replay(value)?;
        let (collects, operands) = match self.ahead.next().map(|index| &events[index]) {
            Some(Event::Poll) if call.intrinsic() == Some(Intrinsic::Safepoint) => (true, &[][..]),
            Some(Event::Anchor { target, collects, is_required_tail_call: was_required, operands })
                if target.is_none_or(|target| (self.counterpart)(target) == Some(call.target())) =>
            {
                if *was_required && !is_required_tail_call(call.inst()) {
                    return Err(Error::new(ErrorKind::Rooting, "a required tail call has become a plain one").at(value));
                }
                (*collects, &operands[..])
            }
            _ => return Err(mismatch("this call is new, or one before it is missing", value)),
        };
        let objects = self.objects_of(operands, value)?;
        // Assembly is judged by the call that it came from, which may be `julia.blackbox`.
        if collects || call.target().kind() != Kind::InlineAsm && is_safepoint(call.inst()) {
            let by_callee = |argument: &Value<'_>| argument.ty().address_space() == Some(address_space::CALLEE_ROOTED);
            let arguments = call.arguments().filter(by_callee);
            let callee_rooted = arguments.flat_map(|argument| self.program.objects.of(argument)).collect();
            self.program.steps.push(Step::Safepoint { call, returns_twice: returns_twice(call), callee_rooted });
        }
        self.need(&objects, Some(value));
        Ok(())
    }

    fn lowered(&mut self, old: Value<'old>, near: Value<'ir>) -> Result<Value<'ir>, Error> {
        let new = (self.counterpart)(old).filter(|&new| self.program.objects.knows(new));
        new.ok_or_else(|| mismatch(&format!("`%{}` is missing before this", old.name()), near))
    }

    fn objects_of(&mut self, old: &[Value<'old>], near: Value<'ir>) -> Result<List<Object>, Error> {
        let mut objects = List::new();
        for &old in old {
            let new = self.lowered(old, near)?;
            objects.extend(self.program.objects.of(new));
        }
        Ok(objects)
    }

    fn replay_preserve(&mut self, event: &Event<'old>, near: Value<'ir>) -> Result<(), Error> {
        match *event {
            Event::BeginPreserve { region, ref operands } => {
                let objects = self.objects_of(operands, near)?;
                self.program.steps.push(Step::BeginPreserve { region, objects });
            }
            Event::EndPreserve { region } => self.program.steps.push(Step::EndPreserve { region }),
            _ => {}
        }
        Ok(())
    }

    /// Goes through the events up to the next anchor.
    fn replay(&mut self, near: Value<'ir>) -> Result<(), Error> {
        let (stretch, events) = (self.ahead.start, self.events);
        for event in &events[self.ahead.clone()] {
            match event {
                Event::Anchor { .. } | Event::Poll => break,
                Event::BeginPreserve { operands, .. } => {
                    let objects = self.objects_of(operands, near)?;
                    self.need(&objects, None);
                    self.replay_preserve(event, near)?;
                }
                Event::EndPreserve { .. } => self.replay_preserve(event, near)?,
                Event::Expose { object, result } => {
                    if let Some(address) = (self.counterpart)(*result) {
                        let objects = self.objects_of(&[*object], near)?;
                        self.need(&objects, Some(address));
                    }
                }
                Event::Barrier { parent, children } => {
                    let mut variable = |old: Option<Value<'old>>| old.map(|old| self.lowered(old, near)).transpose();
                    let parent = variable(*parent)?;
                    let children: List<_> = children.iter().map(|&child| variable(child)).collect::<Result<_, _>>()?;
                    self.barriers.require(stretch, self.point(), near, parent, children);
                }
            }
            self.ahead.start += 1;
        }
        Ok(())
    }
}
