//! Serving the uses of an element that may not have been boxed.

use juliair_core::PassContext;
use juliair_core::dialect::address_space::DERIVED;
use juliair_core::ir::{Builder, Call, Inst, Kind, List, Value};
use juliair_core::julia::Declaration;

use crate::contract::immutability::allow_writes;
use crate::contract::references::holds_gc_pointer;
use crate::escape::alloc_opt::{SafePoints, redeclare};
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Role, Site, Via};
use crate::escape::budget::Budget;
use crate::escape::choice::{fork, join};
use crate::escape::order::Order;
use crate::escape::paths::Aftermath;

/// Each repeats the boxing.
const MOST_ESCAPES: usize = 8;
const STEPS: usize = 1 << 14;

pub(super) struct Element<'ir> {
    /// Whether it is plain data at `address`, whose box would have `tag`.
    pub(super) is_inline: Value<'ir>,
    /// Its type if so, and otherwise the element itself.
    pub(super) object: Value<'ir>,
    pub(super) address: Value<'ir>,
    pub(super) tag: Value<'ir>,
}

impl<'ir> Element<'ir> {
    /// Puts the element in the place of `lookup`. Plain data has no identity, so each escape may get a box of its own.
    pub(super) fn replace_uses(
        &self,
        lookup: Call<'ir>,
        boxes: &Declaration<'ir>,
        has_setjmp: bool,
        cx: &PassContext<'ir>,
    ) {
        let sites = EscapeAnalysis::of(lookup.inst()).sites;
        let escapes: List<_> = sites.iter().filter(|site| !is_served_in_place(site)).collect();
        let Some(places) = places_of_boxes(lookup, &escapes, cx).filter(|_| !has_setjmp) else {
            lookup.replace_uses_with(self.boxed(lookup.inst(), boxes, cx));
            return cx.erase(lookup.inst());
        };
        let here = Builder::before(lookup.inst());
        let [inline, boxed] = [self.address, self.object].map(|pointer| here.to_address_space(pointer, DERIVED));
        let data = here.select(self.is_inline, inline, boxed);
        for site in sites.iter().filter(|site| is_served_in_place(site)) {
            let here = Builder::before(site.inst);
            match site.role {
                Role::Derives | Role::Preserve | Role::Roots => {}
                Role::Typeof => {
                    let tag = here.to_address_space(self.tag, site.inst.ty().address_space().unwrap_or_default());
                    let query = here.copy(site.inst);
                    site.inst.replace_uses_with(here.select(self.is_inline, tag, query.value()));
                    cx.erase(site.inst);
                }
                // Plain data has no references, so this reads an object.
                Role::Load if holds_gc_pointer(site.inst.ty()) => {}
                _ => {
                    site.inst
                        .set_operand(site.operand, here.offset_bytes(data, site.offset.unwrap_or_default().into()));
                    site.inst.as_call().filter(|_| site.role == Role::Transfer).into_iter().for_each(redeclare);
                    allow_writes(site.inst);
                }
            }
        }
        for (site, place) in escapes.into_iter().zip(places) {
            let (boxed, ty) = (self.boxed(place, boxes, cx), site.inst.operand(site.operand).ty());
            let space = ty.address_space().unwrap_or_default();
            site.inst.set_operand(site.operand, Builder::before(site.inst).to_address_space(boxed, space));
        }
        lookup.replace_uses_with(self.object);
        cx.erase(lookup.inst());
    }

    fn boxed(&self, place: Inst<'ir>, boxes: &Declaration<'ir>, cx: &PassContext<'ir>) -> Value<'ir> {
        let arms = fork(self.is_inline, place, cx);
        let here = Builder::before(arms[0]);
        let boxed = here.call(boxes.get(), &[self.object, here.to_address_space(self.address, 0)]);
        join(arms, [boxed.value(), self.object])
    }
}

fn is_served_in_place(site: &Site<'_>) -> bool {
    let is_fixed = site.via == Via::Object && site.offset.is_some();
    match site.role {
        Role::Derives | Role::Typeof | Role::Preserve | Role::Roots => true,
        Role::Load => is_fixed,
        Role::Transfer => is_fixed && site.operand == 1,
        // A callee cannot keep a derived pointer.
        Role::Escapes(EscapeReason::Passed | EscapeReason::Thrown) => {
            is_fixed
                && site.inst.operand(site.operand).ty().address_space() == Some(DERIVED)
                && site
                    .inst
                    .as_call()
                    .is_some_and(|call| call.intrinsic().is_none() && site.operand < call.argument_count())
        }
        _ => false,
    }
}

/// Where each escape gets its box. `None` if one box at the lookup is better, or the only one that is right.
fn places_of_boxes<'ir>(lookup: Call<'ir>, escapes: &[&Site<'ir>], cx: &PassContext<'ir>) -> Option<List<Inst<'ir>>> {
    let is_call =
        |site: &&Site<'ir>| matches!(site.role, Role::Escapes(_)) && site.is_whole() && site.inst.kind() == Kind::Call;
    if escapes.is_empty() {
        return Some(List::new());
    }
    (escapes.len() <= MOST_ESCAPES && escapes.iter().all(is_call)).then_some(())?;
    let (mut order, mut budget) = (Order::default(), Budget::new(STEPS));
    let after = Aftermath::of(escapes.iter().map(|site| site.inst), Some(lookup.block()), &mut order, &mut budget)?;
    (!escapes.iter().any(|site| after.contains(site.inst, &mut order))).then_some(())?;
    let points = Some(SafePoints::new(lookup.function(), cx)).filter(|points| !points.pins_allocations)?;
    escapes.iter().map(|site| points.latest(site.inst, lookup.inst(), &mut budget)).collect()
}
