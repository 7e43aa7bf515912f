//! Tracked pointers that live in stack memory. An alloca of nothing else moves into the frame; a
//! store into any other is repeated in slots of its own.

use std::cell::OnceCell;

use juliair_core::analysis::BlockId;
use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{Attr, Call, HandleMap, HandleSet, Inst, Kind, List, MemoryEffects, Place, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::origins::{Origins, reachable_inputs};
use super::paths::cycle_heads;
use super::scan::Scan;
use super::shapes::Shapes;

/// An alloca that moves into the frame.
pub(super) struct RootArray<'ir> {
    pub(super) alloca: Inst<'ir>,
    pub(super) words: u64,
}

/// A write whose tracked lanes are also stored in the frame.
pub(super) struct Shadow<'ir> {
    pub(super) write: Inst<'ir>,
    pub(super) value: Value<'ir>,
    pub(super) lanes: List<u32>,
}

#[derive(Default)]
pub(super) struct StackRoots<'ir> {
    /// In the order of the function.
    pub(super) arrays: Vec<RootArray<'ir>>,
    pub(super) shadows: Vec<Shadow<'ir>>,
    /// Operands that are `undef`, and would reach the frame.
    pub(super) undefined: Vec<(Inst<'ir>, u32)>,
}

impl<'ir> StackRoots<'ir> {
    /// # Errors
    /// If no fixed number of slots can hold what an alloca does.
    pub(super) fn new(scan: &mut Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        if scan.sites.allocas.is_empty() && scan.sites.tracked_writes.is_empty() {
            return Ok(Self::default());
        }
        let mut shapes = std::mem::take(&mut scan.objects.shapes);
        let search = Search {
            scan,
            cx,
            shapes: &mut shapes,
            origins: Origins::default(),
            behind_merge: HandleMap::default(),
            words: HandleMap::default(),
            cycle_heads: OnceCell::new(),
        };
        let roots = search.run();
        scan.objects.shapes = shapes;
        roots
    }
}

struct Search<'a, 'ir> {
    scan: &'a Scan<'ir>,
    cx: &'a PassContext<'ir>,
    shapes: &'a mut Shapes<'ir>,
    origins: Origins<'ir>,
    behind_merge: HandleMap<Value<'ir>, List<Inst<'ir>>>,
    /// The size of each alloca that moves into the frame.
    words: HandleMap<Inst<'ir>, u64>,
    cycle_heads: OnceCell<Vec<Option<BlockId>>>,
}

impl<'ir> Search<'_, 'ir> {
    fn run(mut self) -> Result<StackRoots<'ir>, Error> {
        let sites = &self.scan.sites;
        let mut roots = StackRoots::default();
        for &alloca in &sites.allocas {
            if allocated(alloca).address_space() == Some(address_space::TRACKED) && self.is_fixed(alloca) {
                self.claim(alloca, 1)?;
            }
        }
        sites.ordinary_calls.iter().try_for_each(|&call| self.claim_returned(call))?;
        if self.cx.runtime().collector().is_some() {
            sites.ordinary_calls.iter().try_for_each(|&call| self.claim_written(call))?;
        }
        sites.tracked_writes.iter().try_for_each(|&write| self.visit_write(write, &mut roots))?;
        let claimed = |&alloca| Some(RootArray { alloca, words: *self.words.get(&alloca)? });
        roots.arrays = sites.allocas.iter().filter_map(claimed).collect();
        Ok(roots)
    }

    /// Claims the memory in which a callee returns tracked pointers.
    fn claim_returned(&mut self, call: Call<'ir>) -> Result<(), Error> {
        let mut returned: List<(u32, u64)> = List::new();
        let by_attribute = self.cx.has(Behaviour::RETURN_ROOTS_ATTRIBUTE);
        if let Some(ty) = call.attribute(Place::Parameter(0), Attr::StructRet).and_then(|sret| sret.ty()) {
            let shape = self.shapes.of(ty);
            if shape.is_all_tracked() || shape.tracked > 0 && !by_attribute {
                returned.push((shape.is_mixed.into(), shape.tracked.into()));
            }
        }
        for index in (0..call.argument_count()).filter(|_| by_attribute) {
            if let Some(count) = call.string_attribute(Place::Parameter(index), "julia.return_roots") {
                let count = count.string().parse().map_err(|_| {
                    Error::new(ErrorKind::Intrinsic, "`\"julia.return_roots\"` is not a number")
                        .at(call.value())
                        .with_remedy("give it the number of roots that the callee returns there")
                })?;
                returned.push((index, count));
            }
        }
        for (index, count) in returned {
            let memory =
                call.arguments().nth(index as usize).filter(|memory| memory.ty().is_pointer()).ok_or_else(|| {
                    Error::new(ErrorKind::GcInvariant, "the call returns objects and other data, and no roots for them")
                        .at(call.value())
                        .with_remedy("pass an array for the roots as the second argument")
                })?;
            self.allocas_behind(memory).into_iter().try_for_each(|alloca| self.claim(alloca, count))?;
        }
        Ok(())
    }

    /// Claims the references that a callee may write. Julia's code returns objects in marked memory alone, but
    /// another front end's may in any.
    fn claim_written(&mut self, call: Call<'ir>) -> Result<(), Error> {
        for memory in written_arguments(call) {
            for alloca in self.allocas_behind(memory) {
                let shape = self.shapes.of(allocated(alloca));
                if shape.is_all_tracked() {
                    self.claim(alloca, shape.tracked.into())?;
                } else if shape.tracked > 0 {
                    let message = "a call may write objects among other data on the stack, where they get no root";
                    return Err(Error::new(ErrorKind::UnsupportedInput, message).at(call.value()).with_remedy(
                        "pass and return the struct by value, give its references an alloca of their own, \
                         or mark the parameter `readonly`",
                    ));
                }
            }
        }
        Ok(())
    }

    fn visit_write(&mut self, write: Inst<'ir>, roots: &mut StackRoots<'ir>) -> Result<(), Error> {
        let (address, stored) = match write.kind() {
            Kind::AtomicRmw => (0, 1),
            Kind::CmpXchg => (0, 2),
            _ => (1, 0),
        };
        let (address, value) = (write.operand(address), write.operand(stored));
        let (mut is_in_frame, mut needs_shadow) = (false, self.is_copied_parameter(address));
        for alloca in self.allocas_behind(address) {
            let shape = self.shapes.of(allocated(alloca));
            if shape.is_all_tracked() && !self.words.contains_key(&alloca) {
                self.claim(alloca, shape.tracked.into())?;
            }
            *if self.words.contains_key(&alloca) { &mut is_in_frame } else { &mut needs_shadow } = true;
        }
        if is_in_frame {
            roots.undefined.extend(undefined_source(write, stored));
        }
        if needs_shadow && !value.kind().is_constant() {
            self.check_shadow(write, address)?;
            let lanes = self.shapes.of(value.ty()).lanes;
            self.scan.objects.reserve(write.value(), lanes)?;
            let lanes = (0..lanes).filter(|&lane| self.shapes.path(value.ty(), lane).is_tracked).collect();
            roots.shadows.push(Shadow { write, value, lanes });
        }
        Ok(())
    }

    /// A shadow holds only what its write wrote last, so a later turn must overwrite the same place.
    fn check_shadow(&mut self, write: Inst<'ir>, mut address: Value<'ir>) -> Result<(), Error> {
        if self.scan.safepoints.is_empty() || !self.repeats(write) {
            return Ok(());
        }
        const LONGEST_WALK: usize = 64;
        for _ in 0..LONGEST_WALK {
            let Some(inst) = address.as_inst().filter(|&inst| self.repeats(inst)) else { return Ok(()) };
            let is_fixed_offset = matches!(inst.kind(), Kind::Gep | Kind::BitCast | Kind::AddrSpaceCast)
                && inst.operands().skip(1).all(|index| index.as_inst().is_none_or(|index| !self.repeats(index)));
            if !is_fixed_offset {
                break;
            }
            address = inst.operand(0);
        }
        Err(Error::new(
            ErrorKind::UnsupportedInput,
            "a loop stores objects at varying places among other data on the stack",
        )
        .at(write.value())
        .with_remedy("keep the objects in an alloca of tracked pointers alone"))
    }

    /// Moves `alloca` into the frame, with room for `per_element` roots in each of its elements.
    fn claim(&mut self, alloca: Inst<'ir>, per_element: u64) -> Result<(), Error> {
        let module = self.cx.module();
        let word = u64::from(module.pointer_size(address_space::TRACKED));
        let refuse = |message, remedy| {
            Err(Error::new(ErrorKind::UnsupportedInput, message).at(alloca.value()).with_remedy(remedy))
        };
        let size = module.alloc_size(allocated(alloca)).filter(|_| self.is_fixed(alloca));
        let (Some(size), Some(elements)) = (size, alloca.operand(0).as_u64()) else {
            return refuse("objects are kept in a dynamic alloca", "give it a constant size, outside any loop");
        };
        let words = size.div_ceil(word).saturating_mul(elements).max(per_element);
        let is_all_roots =
            self.shapes.of(allocated(alloca)).is_all_tracked() || size <= per_element.saturating_mul(word);
        if !is_all_roots {
            return refuse("returned roots share an alloca with other data", "give them an alloca of tracked pointers");
        }
        let claimed = self.words.entry(alloca).or_default();
        *claimed = words.max(*claimed);
        Ok(())
    }

    /// Whether `pointer` is into a `byval` parameter, whose copy the caller's roots know nothing of.
    fn is_copied_parameter(&mut self, pointer: Value<'ir>) -> bool {
        let (origin, function) = (self.origins.of(pointer).pointer, self.scan.function);
        let is_copied = |index| function.attributes().get(Place::Parameter(index), Attr::ByVal).is_some();
        origin.kind() == Kind::Argument
            && (0..).zip(function.parameters()).any(|(index, parameter)| parameter == origin && is_copied(index))
    }

    fn is_fixed(&self, alloca: Inst<'ir>) -> bool {
        alloca.is_static_alloca() || alloca.operand(0).as_u64().is_some() && !self.repeats(alloca)
    }

    fn repeats(&self, inst: Inst<'ir>) -> bool {
        let heads = self.cycle_heads.get_or_init(|| cycle_heads(&self.scan.cfg));
        self.scan.cfg.id(inst.block()).is_some_and(|block| heads[block.index()].is_some())
    }

    /// The allocas that `pointer` may point into.
    fn allocas_behind(&mut self, pointer: Value<'ir>) -> List<Inst<'ir>> {
        let origin = self.origins.of(pointer).pointer;
        match origin.kind() {
            Kind::Alloca => origin.as_inst().into_iter().collect(),
            Kind::Phi | Kind::Select | Kind::Freeze => {
                let allocas = self.behind_merge.get(&origin).cloned().unwrap_or_else(|| self.search_merges(origin));
                self.behind_merge.insert(origin, allocas.clone());
                allocas
            }
            _ => List::new(),
        }
    }

    fn search_merges(&mut self, merge: Value<'ir>) -> List<Inst<'ir>> {
        let mut allocas = List::new();
        let mut seen = HandleSet::default();
        let mut pending = vec![merge];
        while let Some(pointer) = pending.pop() {
            let origin = self.origins.of(pointer).pointer;
            if !seen.insert(origin) {
                continue;
            }
            match (origin.kind(), self.behind_merge.get(&origin)) {
                (_, Some(known)) => pending.extend(known.iter().map(|alloca| alloca.value())),
                (Kind::Alloca, _) => allocas.extend(origin.as_inst()),
                (Kind::Phi, _) => pending.extend(reachable_inputs(origin.as_phi().expect("a phi"), &self.scan.cfg)),
                (Kind::Select, _) => pending.extend(origin.operands().skip(1)),
                (Kind::Freeze, _) => pending.push(origin.operand(0)),
                _ => {}
            }
        }
        allocas
    }
}

/// The pointers through which `call` may write.
fn written_arguments(call: Call<'_>) -> impl Iterator<Item = Value<'_>> {
    let is_written = move |index| {
        let promises = [Attr::ReadOnly, Attr::ReadNone, Attr::ByVal];
        call.memory_effects().contains(MemoryEffects::WRITE_ARGUMENTS)
            && promises.into_iter().all(|promise| call.attribute(Place::Parameter(index), promise).is_none())
    };
    (0..).zip(call.arguments()).filter(move |&(index, it)| it.ty().is_pointer() && is_written(index)).map(|it| it.1)
}

fn allocated(alloca: Inst<'_>) -> juliair_core::ir::Type<'_> {
    alloca.allocated_type().expect("an alloca")
}

/// The `undef` that operand `index` of `user` is, or that it is built on by insertions.
fn undefined_source(mut user: Inst<'_>, mut index: u32) -> Option<(Inst<'_>, u32)> {
    loop {
        let source = user.operand(index);
        match source.kind() {
            Kind::Undef | Kind::Poison => return Some((user, index)),
            Kind::InsertValue | Kind::InsertElement => (user, index) = (source.as_inst()?, 0),
            _ => return None,
        }
    }
}
