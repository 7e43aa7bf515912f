//! The proof for a collector that updates its roots: no stale address is used.
//!
//! | Claim | Shown by |
//! | --- | --- |
//! | No GC pointer is used after a safepoint that follows its definition | `freshness` |
//! | Each operand is a reload of the reference that it used to be, from a frame that every collection since has seen | `identities` |
//! | The collector is told of all references in stack memory, and of the objects of preserve regions | `prefix` |
//!
//! The first claim needs only the lowered function. For the others, [`Operands`] records the function beforehand.

mod freshness;
mod identities;
mod prefix;

use juliair_core::analysis::Cfg;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Block, Function, HandleMap, Inst, Kind, List, Place, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::layout::Layout;
use super::source::StackMemory;
use crate::contract::calls::{is_safepoint, is_thunk};
use crate::contract::references::{is_immediate, is_reference};

fn fault(message: &str, culprit: Value<'_>) -> Error {
    Error::new(ErrorKind::Rooting, message).at(culprit)
}

fn mismatch(culprit: Value<'_>) -> Error {
    Error::new(ErrorKind::UnsupportedInput, "the function is not a lowering of the earlier one by `jl-reload-roots`")
        .at(culprit)
        .with_remedy("give the module just before that pass, with every value named, and then the same one after it")
}

/// Whether a value is a reference that a collection may change.
fn may_move(value: Value<'_>) -> bool {
    is_reference(value.ty()) && !value.kind().is_constant() && !is_immediate(value)
}

fn references_of(inst: Inst<'_>) -> List<(u32, Value<'_>)> {
    (0..).zip(inst.operands()).filter(|&(_, operand)| may_move(operand)).collect()
}

/// An instruction other than a phi, by its kind and the references among its operands.
type User<'ir> = (Kind, List<(u32, Value<'ir>)>);

/// The references that each instruction of a function uses before lowering, and its stack memory.
pub(crate) struct Operands<'ir> {
    blocks: Vec<(Block<'ir>, Vec<User<'ir>>)>,
    phis: Vec<(Value<'ir>, Vec<(Value<'ir>, Block<'ir>)>)>,
    memory: Vec<(Value<'ir>, StackMemory)>,
}

/// The same in terms of the lowered function.
#[derive(Default)]
struct Expected<'ir> {
    /// An operand, and the reference that it must stand for.
    operands: HandleMap<(Inst<'ir>, u32), Value<'ir>>,
    /// The phis of references that lowering has added.
    new_phis: Vec<Value<'ir>>,
}

impl<'old> Operands<'old> {
    pub(crate) fn read(function: Function<'old>, cx: &PassContext<'old>) -> Self {
        let (cfg, module) = (Cfg::new(function), cx.module());
        let mut this = Self { blocks: Vec::new(), phis: Vec::new(), memory: Vec::new() };
        for (index, parameter) in (0..).zip(function.parameters()) {
            let copied = function.attributes().get(Place::Parameter(index), Attr::ByVal).and_then(|byval| byval.ty());
            this.memory.extend(copied.map(|ty| (parameter, StackMemory::new(ty, Some(1), module))));
        }
        for block in cfg.ids().map(|id| cfg.block(id)) {
            let mut users = Vec::new();
            for inst in block.instructions() {
                if let Some(ty) = inst.allocated_type() {
                    this.memory.push((inst.value(), StackMemory::new(ty, inst.operand(0).as_u64(), module)));
                }
                match inst.as_phi() {
                    Some(phi) if is_reference(phi.ty()) => {
                        let is_followed = |&(value, from): &(_, _)| may_move(value) && cfg.id(from).is_some();
                        this.phis.push((phi.value(), phi.incoming().filter(is_followed).collect()));
                    }
                    _ => users.push((inst.kind(), references_of(inst))),
                }
            }
            users.retain(|user| !user.1.is_empty());
            this.blocks.push((block, users));
        }
        this
    }

    /// Checks the function that this was read from, now that lowering has put each new value of `replaced` in the place
    /// of an old one.
    pub(crate) fn check_in_place(
        &self,
        function: Function<'old>,
        replaced: Vec<(Value<'old>, Value<'old>)>,
        cx: &PassContext<'old>,
    ) -> Result<(), Error> {
        let replaced = HandleMap::from_iter(replaced);
        cx.count("functions checked", 1);
        self.check(&|old| Some(replaced.get(&old).copied().unwrap_or(old)), function, cx)
    }

    /// Checks `lowered`, given what each value of the unlowered function has become.
    pub(super) fn check<'ir>(
        &self,
        counterpart: &dyn Fn(Value<'old>) -> Option<Value<'ir>>,
        lowered: Function<'ir>,
        cx: &PassContext<'ir>,
    ) -> Result<(), Error> {
        if is_thunk(lowered) {
            return Ok(());
        }
        let find = |old| counterpart(old).ok_or_else(|| mismatch(lowered.value()));
        let cfg = Cfg::new(lowered);
        freshness::check(lowered, &cfg)?;

        let memory =
            self.memory.iter().map(|(old, memory)| Ok((find(*old)?, memory))).collect::<Result<Vec<_>, Error>>()?;
        let sizes: Vec<_> = memory.iter().map(|&(address, memory)| (address, memory.bytes)).collect();
        let mut layout = Layout::new(cx.module(), &sizes)?;
        let instructions = || cfg.ids().flat_map(|id| cfg.block(id).instructions());
        for call in instructions().filter_map(|inst| inst.as_call()) {
            use Intrinsic::{GetGcFrameSlot, NewGcFrame, PopGcFrame, PushGcFrame};
            if let Some(intrinsic @ (NewGcFrame | PushGcFrame | PopGcFrame | GetGcFrameSlot)) = call.intrinsic() {
                layout.read(call, intrinsic)?;
            }
        }
        let collects = instructions().any(is_safepoint);
        let needs_frame_throughout = collects && prefix::check(&cfg, &layout, &memory, cx)?;
        identities::check(&cfg, &layout, &self.expected(&find, &cfg, &layout)?, needs_frame_throughout)
    }

    /// Lines each block up with its lowered form, which differs only by what concerns the frame.
    fn expected<'ir>(
        &self,
        find: &dyn Fn(Value<'old>) -> Result<Value<'ir>, Error>,
        cfg: &Cfg<'ir>,
        layout: &Layout<'ir>,
    ) -> Result<Expected<'ir>, Error> {
        let mut expected = Expected::default();
        let blocks = self.blocks.iter().map(|(block, users)| Ok((find(block.value())?, users)));
        let blocks: HandleMap<_, _> = blocks.collect::<Result<_, Error>>()?;
        let phis: HandleMap<_, _> =
            self.phis.iter().map(|(phi, inputs)| Ok((find(*phi)?, inputs))).collect::<Result<_, Error>>()?;
        for block in cfg.ids().map(|id| cfg.block(id)) {
            let mut users = blocks.get(&block.value()).into_iter().copied().flatten();
            for inst in block.instructions() {
                let references = references_of(inst);
                if let Some(phi) = inst.as_phi().filter(|phi| is_reference(phi.ty())) {
                    let Some(inputs) = phis.get(&phi.value()) else {
                        expected.new_phis.push(phi.value());
                        continue;
                    };
                    let inputs = inputs.iter().map(|&(value, from)| Ok((find(from.value())?, find(value)?)));
                    let inputs: HandleMap<_, _> = inputs.collect::<Result<_, Error>>()?;
                    for (index, (_, from)) in (0..).zip(phi.incoming()) {
                        // Lowering may have put a block on the edge.
                        let is_old = blocks.contains_key(&from.value());
                        let from = if is_old { Some(from) } else { from.predecessors().first().copied() };
                        if let Some(&value) = from.and_then(|from| inputs.get(&from.value())) {
                            expected.operands.insert((inst, index), value);
                        }
                    }
                } else if !references.is_empty() && !is_spill(inst, layout) {
                    let is_same = |user: &&User<'old>| user.0 == inst.kind() && user.1.len() == references.len();
                    for &(index, value) in &users.next().filter(is_same).ok_or_else(|| mismatch(inst.value()))?.1 {
                        expected.operands.insert((inst, index), find(value)?);
                    }
                }
            }
            if users.next().is_some() {
                return Err(mismatch(block.terminator().value()));
            }
        }
        Ok(expected)
    }
}

fn is_spill<'ir>(inst: Inst<'ir>, layout: &Layout<'ir>) -> bool {
    inst.kind() == Kind::Store && layout.spill_slot(inst.operand(1)).is_some()
}
