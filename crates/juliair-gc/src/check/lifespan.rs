//! Which values outlive the function without its help, by the promises of the unlowered IR.

use juliair_core::PassContext;
use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Behaviour, Intrinsic, address_space};
use juliair_core::ir::{Call, HandleMap, Inst, Kind, TypeKind, Value};

use crate::contract::immutability::Immutability;
use crate::contract::parameters::is_read_only;
use crate::contract::references::is_gc_pointer;

/// How long an object lives if the function does not root it. For an untracked pointer, how long
/// the objects live that constant memory behind it refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lifespan {
    /// Until the next safepoint.
    Mortal,
    /// Until the function returns.
    Caller,
    /// For ever, and it counts as old and marked.
    Permanent,
}

pub(super) struct Lifespans<'ir> {
    /// Mortal instructions are left out, or have become so.
    of_instructions: HandleMap<Value<'ir>, Lifespan>,
    pub(super) immutability: Immutability<'ir>,
    is_read_only: HandleMap<Value<'ir>, bool>,
}

impl<'ir> Lifespans<'ir> {
    /// The greatest solution, so that a loop over permanent objects stays permanent.
    pub(super) fn new(cfg: &Cfg<'ir>, cx: &PassContext<'ir>) -> Self {
        let mut this = Self {
            of_instructions: HandleMap::default(),
            immutability: Immutability::new(cx),
            is_read_only: HandleMap::default(),
        };
        let mut merges = Vec::new();
        for inst in cfg.ids().flat_map(|id| cfg.block(id).instructions()) {
            let ty = inst.ty();
            if ty.address_space().is_none() && !matches!(ty.kind(), TypeKind::Struct | TypeKind::Array) {
                continue;
            }
            let lifespan = if inst.kind() == Kind::Phi {
                merges.push(inst);
                Lifespan::Permanent
            } else {
                this.evaluate(inst, cx)
            };
            if lifespan != Lifespan::Mortal {
                this.of_instructions.insert(inst.value(), lifespan);
            }
        }

        let mut pending = merges;
        while let Some(inst) = pending.pop() {
            let assumed = this.of(inst.value());
            if assumed == Lifespan::Mortal {
                continue;
            }
            let lifespan = match inst.as_phi() {
                Some(phi) => this.shortest(phi.incoming().filter_map(|(value, from)| cfg.id(from).map(|_| value))),
                None => this.evaluate(inst, cx),
            };
            if lifespan < assumed {
                this.of_instructions.insert(inst.value(), lifespan);
                pending.extend(inst.users().filter_map(Value::as_inst));
            }
        }
        this
    }

    pub(super) fn of(&self, value: Value<'ir>) -> Lifespan {
        match value.kind() {
            Kind::Argument if value.ty().address_space() == Some(address_space::CALLEE_ROOTED) => Lifespan::Mortal,
            Kind::Argument => Lifespan::Caller,
            kind if kind.is_constant() => Lifespan::Permanent,
            _ => self.of_instructions.get(&value).copied().unwrap_or(Lifespan::Mortal),
        }
    }

    fn shortest(&self, values: impl Iterator<Item = Value<'ir>>) -> Lifespan {
        values.map(|value| self.of(value)).min().unwrap_or(Lifespan::Permanent)
    }

    fn evaluate(&mut self, inst: Inst<'ir>, cx: &PassContext<'ir>) -> Lifespan {
        match inst.kind() {
            Kind::Load => self.of_load(inst, cx),
            // A caller vouches for what a raw argument points to, but not for the argument itself.
            Kind::AddrSpaceCast
                if inst.ty().address_space() == Some(address_space::TRACKED)
                    && inst.operand(0).kind() == Kind::Argument
                    && !is_gc_pointer(inst.operand(0).ty()) =>
            {
                Lifespan::Mortal
            }
            Kind::AddrSpaceCast | Kind::BitCast | Kind::Gep | Kind::Freeze => self.of(inst.operand(0)),
            Kind::IntToPtr if inst.operand(0).kind().is_constant() => Lifespan::Permanent,
            Kind::Select => self.shortest(inst.operands().skip(1)),
            Kind::Call => match inst.as_call().and_then(Call::intrinsic) {
                Some(Intrinsic::Typeof) => Lifespan::Permanent,
                Some(Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew) => Lifespan::Caller,
                Some(Intrinsic::GcLoaded) => self.of(inst.operand(0)),
                _ => Lifespan::Mortal,
            },
            _ => Lifespan::Mortal,
        }
    }

    fn of_load(&mut self, load: Inst<'ir>, cx: &PassContext<'ir>) -> Lifespan {
        let address = load.operand(0);
        let memory = self.of(address);
        if memory == Lifespan::Mortal || self.immutability.is_immutable(load) {
            return memory;
        }
        let base = address.strip_inbounds_offsets();
        let is_constant_global = self.immutability.is_constant_global(base);
        let is_argument_array = base.kind() == Kind::Argument
            && cx.has(Behaviour::ARGUMENT_ARRAYS_ARE_ROOTED)
            && is_gc_pointer(load.ty())
            && !is_gc_pointer(address.ty())
            && !is_gc_pointer(base.ty())
            && *self.is_read_only.entry(base).or_insert_with(|| is_read_only(base, load.function()));
        match (is_constant_global, is_argument_array) {
            (true, _) => Lifespan::Permanent,
            (_, true) => Lifespan::Caller,
            _ => Lifespan::Mortal,
        }
    }
}
