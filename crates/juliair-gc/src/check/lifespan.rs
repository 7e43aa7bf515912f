//! Which values outlive the function without its help, by the promises of the unlowered IR.

use juliair_core::PassContext;
use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Behaviour, Intrinsic, address_space};
use juliair_core::ir::{Call, HandleMap, Inst, Kind, Metadata, MetadataKind, TypeKind, Value};

use super::lanes::is_gc_pointer;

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

const IMMUTABLE_TBAA: [&str; 6] =
    ["jtbaa_immut", "jtbaa_const", "jtbaa_datatype", "jtbaa_memoryptr", "jtbaa_memorylen", "jtbaa_memoryown"];
const IMMUTABLE_SCOPES: [&str; 2] = ["jnoalias_immutdata", "jnoalias_mutconstdata"];
/// The verifier does not look for cycles in every TBAA tree.
const DEEPEST_TBAA: usize = 64;

/// Whether `load` reads a field that never changes, so that its owner keeps the result alive.
pub(super) fn is_immutable_load(load: Inst<'_>, cx: &PassContext<'_>) -> bool {
    let classes = std::iter::successors(load.metadata(MetadataKind::TBAA), |node| node.operand(1));
    let mut names = classes.take(DEEPEST_TBAA).filter_map(|class| class.operand(0)?.as_string());
    load.metadata(MetadataKind::INVARIANT_LOAD).is_some()
        || names.any(|name| IMMUTABLE_TBAA.contains(&name))
        || cx.has(Behaviour::IMMUTABILITY_BY_ALIAS_SCOPE) && has_immutable_scope(load)
}

fn has_immutable_scope(load: Inst<'_>) -> bool {
    fn name(node: Metadata<'_>) -> Option<&str> {
        node.operands().flatten().find_map(Metadata::as_string)
    }
    let scopes = load.metadata(MetadataKind::ALIAS_SCOPE).into_iter().flat_map(Metadata::operands).flatten();
    let mut regions = scopes.filter(|scope| scope.operand(1).and_then(name) == Some("jnoalias")).peekable();
    regions.peek().is_some() && regions.all(|scope| name(scope).is_some_and(|name| IMMUTABLE_SCOPES.contains(&name)))
}

pub(super) struct Lifespans<'ir> {
    /// Mortal instructions are left out, or have become so.
    of_instructions: HandleMap<Value<'ir>, Lifespan>,
}

impl<'ir> Lifespans<'ir> {
    /// The greatest solution, so that a loop over permanent objects stays permanent.
    pub(super) fn new(cfg: &Cfg<'ir>, cx: &PassContext<'ir>) -> Self {
        let mut this = Self { of_instructions: HandleMap::default() };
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

    fn evaluate(&self, inst: Inst<'ir>, cx: &PassContext<'ir>) -> Lifespan {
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

    fn of_load(&self, load: Inst<'ir>, cx: &PassContext<'ir>) -> Lifespan {
        let address = load.operand(0);
        let memory = self.of(address);
        if memory == Lifespan::Mortal || is_immutable_load(load, cx) {
            return memory;
        }
        let base = address.strip_inbounds_offsets();
        let is_constant_global = base.as_global().is_some_and(|global| {
            global.is_constant_variable() || global.metadata(cx.module().metadata_kind("julia.constgv")).is_some()
        });
        let is_argument_array = base.kind() == Kind::Argument
            && cx.has(Behaviour::ARGUMENT_ARRAYS_ARE_ROOTED)
            && is_gc_pointer(load.ty())
            && !is_gc_pointer(address.ty())
            && !is_gc_pointer(base.ty());
        match (is_constant_global, is_argument_array) {
            (true, _) => Lifespan::Permanent,
            (_, true) => Lifespan::Caller,
            _ => Lifespan::Mortal,
        }
    }
}
