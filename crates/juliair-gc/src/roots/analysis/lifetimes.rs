//! Which loads yield objects that need no root, because a global or the caller keeps them alive.

use juliair_core::PassContext;
use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Function, HandleMap, Inst, Kind, List, Value};

use super::objects::Lifetime;
use super::origins::{Origins, reachable_inputs};
use crate::contract::immutability::Immutability;
use crate::contract::parameters::is_read_only;
use crate::contract::references::is_gc_pointer;

/// How many values one search for constant sources looks at. Giving up costs only a root.
const SEARCH_BUDGET: usize = 64;

pub(crate) struct Lifetimes<'a, 'ir> {
    function: Function<'ir>,
    cfg: &'a Cfg<'ir>,
    immutability: Immutability<'ir>,
    arguments_are_rooted: bool,
    roots_literals: bool,
    is_read_only: HandleMap<Value<'ir>, bool>,
    origins: Origins<'ir>,
}

impl<'a, 'ir> Lifetimes<'a, 'ir> {
    pub(crate) fn new(function: Function<'ir>, cx: &PassContext<'ir>, cfg: &'a Cfg<'ir>) -> Self {
        Self {
            function,
            cfg,
            immutability: Immutability::new(cx),
            arguments_are_rooted: cx.has(Behaviour::ARGUMENT_ARRAYS_ARE_ROOTED),
            roots_literals: cx.has(Behaviour::ROOTS_LOADS_FROM_LITERALS),
            is_read_only: HandleMap::default(),
            origins: Origins::default(),
        }
    }

    pub(crate) fn is_immutable(&mut self, load: Inst<'ir>) -> bool {
        self.immutability.is_immutable(load)
    }

    /// Whether `load` reads an array of roots that the caller passed.
    pub(crate) fn reads_argument_array(&mut self, load: Inst<'ir>) -> bool {
        let (origin, function) = (self.origins.of(load.operand(0)), self.function);
        self.arguments_are_rooted
            && origin.is_inbounds
            && origin.pointer.kind() == Kind::Argument
            && *self.is_read_only.entry(origin.pointer).or_insert_with(|| is_read_only(origin.pointer, function))
    }

    /// How long the object that `load` yields lives, judged by where a chain of immutable loads starts.
    pub(crate) fn lifetime_by_source(&mut self, load: Inst<'ir>) -> Lifetime {
        let mut lifetime = Lifetime::Permanent;
        let mut found: List<Value<'ir>> = List::from_slice(&[load.value()]);
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            let mut sources = List::new();
            lifetime = lifetime.min(self.examine(value, &mut sources));
            if lifetime == Lifetime::Local || found.len() + sources.len() > SEARCH_BUDGET {
                return Lifetime::Local;
            }
            for source in sources {
                let origin = self.origins.of(source);
                if !origin.is_inbounds {
                    return Lifetime::Local;
                } else if !found.contains(&origin.pointer) {
                    found.push(origin.pointer);
                }
            }
            next += 1;
        }
        lifetime
    }

    /// The longest that `value` can live, provided that the `sources` that this adds do.
    fn examine(&mut self, value: Value<'ir>, sources: &mut List<Value<'ir>>) -> Lifetime {
        let permanent_if = |condition| if condition { Lifetime::Permanent } else { Lifetime::Local };
        match value.kind() {
            Kind::Load => {
                let load = value.as_inst().expect("a load");
                let origin = self.origins.of(load.operand(0));
                let is_immutable = self.is_immutable(load);
                if origin.pointer.kind() == Kind::GlobalVariable {
                    return permanent_if(
                        origin.is_inbounds && (is_immutable || self.immutability.is_constant_global(origin.pointer)),
                    );
                }
                sources.push(load.operand(0));
                let is_literal =
                    || load.operand(0).kind() == Kind::ConstantExpr && !is_gc_pointer(load.operand(0).ty());
                return permanent_if(is_immutable && !(self.roots_literals && is_literal()));
            }
            Kind::GlobalVariable => return permanent_if(self.immutability.is_constant_global(value)),
            Kind::Null | Kind::Undef | Kind::Poison => {}
            Kind::ConstantExpr => return permanent_if(value.operator() == Kind::IntToPtr),
            Kind::Argument => return Lifetime::Call,
            Kind::Select => sources.extend(value.operands().skip(1)),
            Kind::Phi if value.operand_count() as usize <= SEARCH_BUDGET => {
                sources.extend(reachable_inputs(value.as_phi().expect("a phi"), self.cfg));
            }
            Kind::Call => match value.as_call().and_then(|call| call.intrinsic()) {
                Some(Intrinsic::Typeof) => {}
                Some(Intrinsic::GetPgcstack) => return Lifetime::Call,
                Some(Intrinsic::GcLoaded) => sources.extend(value.operands().take(2)),
                _ => return Lifetime::Local,
            },
            _ => return Lifetime::Local,
        }
        Lifetime::Permanent
    }
}
