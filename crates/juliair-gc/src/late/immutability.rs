//! Which loads read memory that never changes, and which of them yield objects that need no root.

use juliair_core::PassContext;
use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{HandleMap, Inst, Kind, List, Metadata, MetadataKind, Value};

use super::objects::Lifetime;
use super::origins::{Origins, reachable_inputs};
use super::shapes::is_special;

const IMMUTABLE_CLASSES: [&str; 6] =
    ["jtbaa_immut", "jtbaa_const", "jtbaa_datatype", "jtbaa_memoryptr", "jtbaa_memorylen", "jtbaa_memoryown"];
const IMMUTABLE_SCOPES: [&str; 2] = ["jnoalias_immutdata", "jnoalias_mutconstdata"];
/// Julia's alias classes nest five deep; the bound ends a walk round a cycle.
const DEEPEST_CLASS: usize = 16;
/// How many values one search for constant sources looks at. Giving up costs only a root.
const SEARCH_BUDGET: usize = 64;

pub(super) struct Immutability<'a, 'ir> {
    cfg: &'a Cfg<'ir>,
    constant_global: MetadataKind,
    arguments_are_rooted: bool,
    roots_literals: bool,
    by_scope: bool,
    is_immutable_node: HandleMap<Metadata<'ir>, bool>,
    origins: Origins<'ir>,
}

impl<'a, 'ir> Immutability<'a, 'ir> {
    pub(super) fn new(cx: &PassContext<'ir>, cfg: &'a Cfg<'ir>) -> Self {
        Self {
            cfg,
            constant_global: cx.module().metadata_kind("julia.constgv"),
            arguments_are_rooted: cx.has(Behaviour::ARGUMENT_ARRAYS_ARE_ROOTED),
            roots_literals: cx.has(Behaviour::ROOTS_LOADS_FROM_LITERALS),
            by_scope: cx.has(Behaviour::IMMUTABILITY_BY_ALIAS_SCOPE),
            is_immutable_node: HandleMap::default(),
            origins: Origins::default(),
        }
    }

    /// Whether the memory that `load` reads keeps its value as long as it lives.
    pub(super) fn is_immutable(&mut self, load: Inst<'ir>) -> bool {
        let by_scope = self.by_scope;
        let judge = |node| if by_scope { has_immutable_scopes(node) } else { is_in_class(node, &IMMUTABLE_CLASSES) };
        let node = load.metadata(if by_scope { MetadataKind::ALIAS_SCOPE } else { MetadataKind::TBAA });
        load.metadata(MetadataKind::INVARIANT_LOAD).is_some()
            || node.is_some_and(|node| *self.is_immutable_node.entry(node).or_insert_with(|| judge(node)))
    }

    /// Whether `load` reads an array of roots that the caller passed.
    pub(super) fn reads_argument_array(&mut self, load: Inst<'ir>) -> bool {
        let origin = self.origins.of(load.operand(0));
        self.arguments_are_rooted && origin.is_inbounds && origin.pointer.kind() == Kind::Argument
    }

    /// How long the object that `load` yields lives, judged by where a chain of immutable loads starts.
    pub(super) fn lifetime_by_source(&mut self, load: Inst<'ir>) -> Lifetime {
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
                    return permanent_if(origin.is_inbounds && (is_immutable || self.is_constant(origin.pointer)));
                }
                sources.push(load.operand(0));
                let is_literal = || load.operand(0).kind() == Kind::ConstantExpr && !is_special(load.operand(0).ty());
                return permanent_if(is_immutable && !(self.roots_literals && is_literal()));
            }
            Kind::GlobalVariable => return permanent_if(self.is_constant(value)),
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

    fn is_constant(&self, variable: Value<'ir>) -> bool {
        variable
            .as_global()
            .is_some_and(|global| global.is_constant_variable() || global.metadata(self.constant_global).is_some())
    }
}

/// Whether the access tag `tag` is of one of the alias classes `names`, or of a class within one.
pub(super) fn is_in_class(tag: Metadata<'_>, names: &[&str]) -> bool {
    let classes = std::iter::successors(tag.operand(1), |class| class.operand(1)).take(DEEPEST_CLASS);
    classes.filter_map(|class| class.operand(0)?.as_string()).any(|name| names.contains(&name))
}

/// Whether a list of alias scopes has some of Julia's, and all of those are of immutable memory.
fn has_immutable_scopes(scopes: Metadata<'_>) -> bool {
    fn name(node: Metadata<'_>) -> Option<&str> {
        node.operands().flatten().find_map(Metadata::as_string)
    }
    let julias = scopes.operands().flatten().filter(|scope| scope.operand(1).and_then(name) == Some("jnoalias"));
    let mut verdicts = julias.map(|scope| name(scope).is_some_and(|name| IMMUTABLE_SCOPES.contains(&name))).peekable();
    verdicts.peek().is_some() && verdicts.all(|is_immutable| is_immutable)
}
