//! The pass that replaces linked frames by maps.

use juliair_core::dialect::address_space::TRACKED;
use juliair_core::dialect::{Intrinsic, Poll};
use juliair_core::ir::{Attr, Builder, Call, Function, Kind, Module, Place, TailKind, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, ModulePass, Options, Pass, PassContext, PassInfo};

use super::anchor::{Thunks, anchor_function, chain};
use super::classify::{Classified, Frame, classify, has_odd_frame};
use super::live::{SlotSet, Slots};
use super::{LIVE_SLOTS, MAPPED, SLOTS_PER_NUMBER, require_stack_maps};
use crate::contract::conventions::Target;
use crate::contract::stages::Stage;
use crate::runtime::custom::declarations::declare;
use crate::runtime::custom::expand::offset;

const WORD: u64 = 8;

pub(crate) struct MapRoots;

impl Pass for MapRoots {
    const INFO: PassInfo =
        PassInfo::new("jl-map-roots", "Tell each safepoint its live slots, in the place of a linked frame").required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        require_stack_maps(options).map(|()| Self)
    }
}

impl ModulePass for MapRoots {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let target = Target::of(cx)?;
        let defined: Vec<_> = module.functions().into_iter().filter(|function| !function.is_declaration()).collect();
        defined.iter().copied().try_for_each(Stage::require_finished)?;
        let getter = declare(module, Intrinsic::GetPgcstack)?;
        let classified = classify(&defined, target, cx)?;

        // It would bring its odd frame into a function with a map.
        defined.into_iter().filter(|&function| has_odd_frame(function)).for_each(forbid_inlining);
        let (mut thunks, mut fixed) = (Thunks::new(cx, target), Vec::new());
        for Classified { function, frame, safepoints, popped_bytes } in classified {
            // `tail` promises that the callee reads no `alloca` of ours.
            safepoints.iter().filter(|it| it.0.kind() == Kind::Call).for_each(|it| it.0.set_tail_kind(TailKind::None));
            match frame {
                Frame::Mapped(slots) => map(function, &slots, &safepoints, &mut thunks, &getter, cx),
                Frame::Linked => {
                    anchor_function(function, popped_bytes, chain(function, &getter), target);
                    fixed.extend((popped_bytes > 0).then_some(*function));
                    cx.count("linked functions", 1);
                }
                Frame::Foreign => {}
            }
            // Its calls would have neither records nor an anchor in another function.
            forbid_inlining(function);
        }
        module.keep_as_they_are(&fixed);
        Ok(Changed::ControlFlow)
    }
}

fn forbid_inlining(function: Function<'_>) {
    let module = function.module();
    function.set_attributes(function.attributes().without_kind(module, Place::Function, Attr::AlwaysInline));
    function.add_attributes(Place::Function, &[module.attribute(Attr::NoInline)]);
    for call in function.calls() {
        call.set_attributes(call.attributes().without_kind(module, Place::Function, Attr::AlwaysInline));
    }
}

fn map<'ir>(
    function: Function<'ir>,
    slots: &Slots<'ir>,
    safepoints: &[(Call<'ir>, bool)],
    thunks: &mut Thunks<'_, 'ir>,
    getter: &Declaration<'ir>,
    cx: &PassContext<'ir>,
) {
    let (module, chain) = (cx.module(), chain(function, getter));
    let (raw, tracked, at) = (module.pointer_type(0), module.pointer_type(TRACKED), Builder::after(chain.inst()));
    let memory = at.with_location(None).alloca(tracked.array(slots.count.max(1) as u64), None).named("roots");
    let address =
        |at: Builder<'ir>, slot: usize| offset(at.with_location(None), memory, slot as i64 * WORD.cast_signed());

    // Unwinding skips what would unlink the anchors and frames of callees.
    let pads: Vec<_> = function.instructions().filter(|inst| inst.kind() == Kind::LandingPad).collect();
    if !pads.is_empty() {
        let on_entry = at.load(raw, chain.value(), WORD).named("chain_on_entry");
        pads.into_iter().for_each(|pad| _ = Builder::after(pad).store(on_entry, chain.value(), WORD));
    }
    for &(zeroing, live) in &slots.zeroings {
        let at = Builder::before(zeroing);
        live.iter().for_each(|slot| _ = at.store(tracked.null(), address(at, slot), WORD));
    }
    slots.dead_stores.iter().for_each(|&store| cx.erase(store));
    for &(call, slot) in &slots.addresses {
        call.replace_uses_with(address(Builder::before(call.inst()), slot));
    }
    slots
        .addresses
        .iter()
        .map(|it| it.0)
        .chain(slots.upkeep.iter().rev().copied())
        .for_each(|call| cx.erase(call.inst()));

    for &(call, leaves_maps) in safepoints {
        let live = slots.live_at.get(&call.inst()).copied().unwrap_or_default();
        let call = if leaves_maps { thunks.reroute(call, chain.value(), is_slow_path(call, cx)) } else { call };
        let mapped = call.copy_with_only_bundle(LIVE_SLOTS, &bundle(memory, live, module));
        mapped.take_name(call.value());
        call.replace_uses_with(mapped.value());
        cx.erase(call.inst());
    }
    function.add_attributes(Place::Function, &[module.string_attribute(MAPPED, "")]);
    cx.count("mapped functions", 1);
}

fn is_slow_path<'ir>(call: Call<'ir>, cx: &PassContext<'ir>) -> bool {
    let collector = cx.runtime().collector().expect("the pass has required one");
    collector.bump_pointer().is_some() && call.target().is_named(collector.allocator())
        || matches!(collector.poll(), Poll::Flag { function, .. } if call.target().is_named(function))
}

/// A call with no live slot does not mention them, so that a function which needs none has none.
fn bundle<'ir>(memory: Value<'ir>, live: SlotSet, module: Module<'ir>) -> Vec<Value<'ir>> {
    let Some(highest) = live.iter().last() else { return Vec::new() };
    let mut numbers = vec![0; highest / SLOTS_PER_NUMBER + 1];
    live.iter().for_each(|slot| numbers[slot / SLOTS_PER_NUMBER] |= 1 << (slot % SLOTS_PER_NUMBER));
    [memory].into_iter().chain(numbers.into_iter().map(|number| module.int(32, number))).collect()
}
