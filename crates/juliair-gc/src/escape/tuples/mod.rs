//! Indexing a tuple of mixed types by a variable, without boxing the tuple.
//!
//! Julia boxes it, and has the runtime box the element. The IR does not say what types the fields have, so the new code reads
//! that from the tuple's type, as the runtime would. An element of plain data is then read where it lies.

mod element;
mod lookup;

use juliair_core::dialect::Intrinsic;
use juliair_core::dialect::address_space::TRACKED;
use juliair_core::ir::{Builder, Call, Function, HandleMap, Inst, IntPredicate, Kind, List, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

use self::element::Element;
use self::lookup::{LARGEST_TUPLE, Layouts};
use super::alloc_opt::{prologue, redeclare};
use super::allocation::Allocation;
use super::analysis::{EscapeAnalysis, Role, Site};
use super::choice::{fork, join};
use super::fields::covered_range;
use super::handlers::StackLimits;
use crate::contract::calls::Callee;
use crate::contract::references::{holds_gc_pointer, is_reference};
use crate::contract::symbols::calls_runtime;
use crate::contract::words::constant_bits;

const GET_FIELD: [&str; 2] = ["ijl_get_nth_field_checked", "jl_get_nth_field_checked"];
/// How many instructions may fill a tuple, and how many elements one of boxed values may have.
const MOST_INSTRUCTIONS: usize = 96;
const MOST_ELEMENTS: u32 = 16;
/// Each costs time in the size of its function.
const MOST_LOOKUPS: usize = 64;

/// Indexes a tuple or struct of mixed types by a variable without boxing it, and boxes the element only if that escapes
/// (`jl-index-tuples`). Julia has no such pass. It does nothing unless the runtime's profile has the layout of types.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct IndexTuples {}

impl Pass for IndexTuples {
    const INFO: PassInfo = PassInfo::new("jl-index-tuples", "Index tuples of mixed types without boxing them");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl FunctionPass for IndexTuples {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let module = cx.module();
        let (object, size) = (module.pointer_type(TRACKED), module.size_type());
        let getters = GET_FIELD.iter().filter_map(|name| module.function(name)).filter(|it| it.is_declaration());
        let getters: List<_> = getters.filter(|it| it.signature() == object.function(&[object, size], false)).collect();
        let mut lookups = function.calls_to(&getters);
        lookups.retain(|call| {
            call.kind() == Kind::Call
                && call.bundle_count() == 0
                && call.callee().is_some_and(|it| it.signature() == call.signature())
        });
        if lookups.is_empty() || cx.runtime().collector().is_some() {
            return Ok(Changed::Nothing);
        }
        let mut limits = StackLimits::of(function);
        if limits.has_required_tail_call {
            return Ok(Changed::Nothing);
        }
        let boxes =
            Declaration::new(module, "ijl_new_bits", object.function(&[object, module.pointer_type(0)], false), |_| {});
        let layouts = Layouts::of(cx).zip(boxes.ok());
        let mut indexed = 0;
        for lookup in lookups.into_iter().take(MOST_LOOKUPS).filter(|lookup| !lookup.is_erased()) {
            if let Some(((layouts, boxes), boxing)) = layouts.as_ref().zip(Boxing::before(lookup, cx)) {
                limits.forbid_tail_calls();
                boxing.replace(layouts, cx).replace_uses(lookup, boxes, limits.returns_twice(), cx);
                indexed += 1;
            } else if let Some(tuple) = tuple_of_boxes(lookup) {
                indexed += choose_among_boxes(tuple, cx);
            }
        }
        cx.count("tuples indexed", indexed);
        Ok(if indexed > 0 { Changed::ControlFlow } else { Changed::Nothing })
    }
}

/// The instructions that box a tuple just for one lookup.
struct Boxing<'ir> {
    allocation: Allocation<'ir>,
    size: u32,
    /// Those after the allocation that give the index and the references, which the new code needs first.
    inputs: Vec<Inst<'ir>>,
    /// The others, from the allocation to the lookup.
    range: Vec<Inst<'ir>>,
    sites: Vec<Site<'ir>>,
    /// The references that it ends up with, by their offsets.
    references: List<(u32, Value<'ir>)>,
}

impl<'ir> Boxing<'ir> {
    fn before(lookup: Call<'ir>, cx: &PassContext<'ir>) -> Option<Self> {
        let allocation = Allocation::replaceable(lookup.operand(0)).filter(|it| it.call.block() == lookup.block())?;
        let size = allocation.stack_size().filter(|size| (1..=LARGEST_TUPLE).contains(size))?;
        // A small tag is no pointer to a type.
        constant_bits(allocation.tag()).is_none_or(|bits| bits >= 1 << 12).then_some(())?;
        let following = std::iter::successors(Some(allocation.call.inst()), |inst| inst.next()).take(MOST_INSTRUCTIONS);
        let mut range: Vec<_> = following.collect();
        range.truncate(range.iter().position(|&inst| inst == lookup.inst())? + 1);

        let sites = EscapeAnalysis::of(allocation.call.inst()).sites.into_vec();
        let fills = |site: &Site<'ir>| {
            site.role == Role::Derives && site.inst.kind() != Kind::Call || site.writes() && site.role != Role::Modify
        };
        sites
            .iter()
            .all(|site| range.contains(&site.inst) && (fills(site) || site.inst == lookup.inst()))
            .then_some(())?;
        let mut references = List::<(u32, Value<'ir>)>::new();
        for &inst in &range[1..range.len() - 1] {
            let Some(write) = sites.iter().find(|site| site.inst == inst && site.writes()) else {
                let is_annotation = inst.as_call().is_some_and(|call| Callee::of(call).is_annotation());
                (is_annotation || !inst.has_side_effects() && inst.kind() != Kind::Alloca).then_some(())?;
                continue;
            };
            let bytes = covered_range(write, cx.module()).filter(|bytes| bytes.end <= size)?;
            let word = cx.module().pointer_size(0);
            references.retain(|&mut (offset, _)| offset >= bytes.end || offset + word <= bytes.start);
            if write.accessed_type().is_some_and(holds_gc_pointer) {
                is_reference(inst.operand(0).ty()).then(|| references.push((bytes.start, inst.operand(0))))?;
            }
        }
        // The tuple is only written, so nothing that these need depends on it.
        let mut needed: List<_> = references.iter().map(|it| it.1).chain([lookup.operand(1)]).collect();
        let mut inputs = Vec::new();
        for index in (1..range.len()).rev() {
            if needed.contains(&range[index].value()) {
                needed.extend(range[index].operands());
                inputs.insert(0, range.remove(index));
            }
        }
        Some(Self { allocation, size, inputs, range, sites, references })
    }

    /// Looks the field up first. Only if that fails does a copy of the old code run; the old code then fills stack memory.
    fn replace(&self, layouts: &Layouts, cx: &PassContext<'ir>) -> Element<'ir> {
        let (module, start, lookup) = (cx.module(), self.allocation.call.inst(), self.range[self.range.len() - 1]);
        self.inputs.iter().for_each(|input| input.move_before(start));
        let field = layouts.look_up(self.allocation.tag(), lookup.operand(1), &self.references, Builder::before(start));
        let arms = fork(field.is_found, start, cx);
        let mut copies = HandleMap::default();
        for &inst in &self.range {
            let copy = Builder::before(arms[1]).copy(inst);
            for (index, operand) in (0..).zip(inst.operands()) {
                copy.set_operand(index, copies.get(&operand).copied().unwrap_or(operand));
            }
            copies.insert(inst.value(), copy.value());
        }
        let object = join(arms, [field.object, copies[&lookup.value()]]);

        let data = prologue(start.function()).alloca(module.int_type(64).array(self.size.div_ceil(8).into()), None);
        data.set_alignment(self.allocation.alignment().max(16));
        for site in self.sites.iter().filter(|site| site.writes()) {
            if site.stores_reference() {
                cx.erase(site.inst);
                continue;
            }
            let address = Builder::before(site.inst).offset_bytes(data.value(), site.offset.unwrap_or_default().into());
            site.inst.set_operand(site.operand, address);
            site.inst.drop_metadata();
            site.inst.as_call().into_iter().for_each(redeclare);
        }
        self.sites.iter().rev().filter(|site| site.role == Role::Derives).for_each(|site| cx.erase(site.inst));
        cx.erase(start);
        let address = Builder::before(lookup).inbounds_gep(module.int_type(8), data.value(), &[field.offset]);
        Element { is_inline: field.is_inline, object, address, tag: field.tag }
    }
}

/// The call of the builtin `tuple` that `lookup` indexes, if only lookups use it.
fn tuple_of_boxes<'ir>(lookup: Call<'ir>) -> Option<Call<'ir>> {
    let tuple = lookup.operand(0).as_call().filter(|call| call.intrinsic() == Some(Intrinsic::Call))?;
    let is_lookup = |user: Value<'ir>| {
        user.as_call()
            .is_some_and(|it| it.kind() == Kind::Call && it.callee() == lookup.callee() && it.bundle_count() == 0)
    };
    ((3..=2 + MOST_ELEMENTS).contains(&tuple.argument_count())
        && tuple.bundle_count() == 0
        && tuple.arguments().skip(2).all(|element| is_reference(element.ty()))
        && calls_runtime(tuple, "f_tuple")
        && tuple.users().take(MOST_LOOKUPS + 1).count() <= MOST_LOOKUPS
        && tuple.users().all(is_lookup))
    .then_some(tuple)
}

/// Such a tuple is made only for the error that an index is out of bounds. Returns the number of its lookups.
fn choose_among_boxes<'ir>(tuple: Call<'ir>, cx: &PassContext<'ir>) -> usize {
    let lookups: List<_> = tuple.users().filter_map(Value::as_inst).collect();
    let elements: List<_> = tuple.arguments().skip(2).collect();
    for &lookup in &lookups {
        let (here, index) = (Builder::before(lookup), lookup.operand(1));
        let is = |predicate, number: usize| here.icmp(predicate, index, index.ty().constant(number as i64));
        let choose = |rest, (number, &element)| here.select(is(IntPredicate::Eq, number), element, rest);
        let chosen = elements.iter().enumerate().skip(1).fold(elements[0], choose);
        let arms = fork(is(IntPredicate::Ult, elements.len()), lookup, cx);
        let [whole, failing] = [tuple.inst(), lookup].map(|inst| Builder::before(arms[1]).copy(inst));
        failing.set_operand(0, whole.value());
        Builder::before(arms[1]).unreachable();
        cx.erase(arms[1]);
        lookup.replace_uses_with(chosen);
        cx.erase(lookup);
    }
    cx.erase(tuple.inst());
    lookups.len()
}
