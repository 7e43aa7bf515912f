//! Which memory never changes, by the marks of the dialect.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{HandleMap, Inst, Metadata, MetadataKind, Value};

const IMMUTABLE_CLASSES: [&str; 6] =
    ["jtbaa_immut", "jtbaa_const", "jtbaa_datatype", "jtbaa_memoryptr", "jtbaa_memorylen", "jtbaa_memoryown"];
/// The domain of Julia's alias scopes, and the scope that [`GcBuilder`](crate::GcBuilder) uses too.
pub(crate) const SCOPE_DOMAIN: &str = "jnoalias";
pub(crate) const IMMUTABLE_SCOPE: &str = "jnoalias_immutdata";
const IMMUTABLE_SCOPES: [&str; 2] = [IMMUTABLE_SCOPE, "jnoalias_mutconstdata"];
/// Julia's alias classes nest five deep; the bound ends a walk round a cycle.
const DEEPEST_CLASS: usize = 16;

/// Reads the marks, and remembers what each node says.
pub(crate) struct Immutability<'ir> {
    constant_global: MetadataKind,
    by_scope: bool,
    is_immutable_node: HandleMap<Metadata<'ir>, bool>,
}

impl<'ir> Immutability<'ir> {
    pub(crate) fn new(cx: &PassContext<'ir>) -> Self {
        Self {
            constant_global: cx.module().metadata_kind("julia.constgv"),
            by_scope: cx.has(Behaviour::IMMUTABILITY_BY_ALIAS_SCOPE),
            is_immutable_node: HandleMap::default(),
        }
    }

    /// Whether the memory that `load` reads keeps its value as long as it lives.
    pub(crate) fn is_immutable(&mut self, load: Inst<'ir>) -> bool {
        let by_scope = self.by_scope;
        let judge = |node| if by_scope { has_immutable_scopes(node) } else { is_in_class(node, &IMMUTABLE_CLASSES) };
        let node = load.metadata(if by_scope { MetadataKind::ALIAS_SCOPE } else { MetadataKind::TBAA });
        load.metadata(MetadataKind::INVARIANT_LOAD).is_some()
            || node.is_some_and(|node| *self.is_immutable_node.entry(node).or_insert_with(|| judge(node)))
    }

    /// Whether `value` is a global variable that the program never writes.
    pub(crate) fn is_constant_global(&self, value: Value<'ir>) -> bool {
        value
            .as_global()
            .is_some_and(|global| global.is_constant_variable() || global.metadata(self.constant_global).is_some())
    }
}

/// Removes the marks by which LLVM would move `access` above the stores that fill its memory.
pub(crate) fn allow_writes(access: Inst<'_>) {
    let is_constant =
        |tag: Metadata<'_>| tag.operand(3).and_then(Metadata::as_value).is_some_and(|flag| !flag.is_null());
    access.set_metadata(MetadataKind::INVARIANT_LOAD, None);
    if access.metadata(MetadataKind::TBAA).is_some_and(is_constant) {
        access.set_metadata(MetadataKind::TBAA, None);
    }
}

/// Whether the access tag `tag` is of one of the alias classes `names`, or of a class within one.
pub(crate) fn is_in_class(tag: Metadata<'_>, names: &[&str]) -> bool {
    let classes = std::iter::successors(tag.operand(1), |class| class.operand(1)).take(DEEPEST_CLASS);
    classes.filter_map(|class| class.operand(0)?.as_string()).any(|name| names.contains(&name))
}

/// Whether Julia's code generator emitted an access, so that its type is that of the field.
pub(crate) fn is_typed_by_julia(access: Inst<'_>) -> bool {
    access.metadata(MetadataKind::TBAA).is_some_and(|tag| is_in_class(tag, &["jtbaa"]))
}

/// Whether Julia's code generator emitted an access to a field of a mutable struct.
pub(crate) fn is_of_mutable_object(access: Inst<'_>) -> bool {
    access.metadata(MetadataKind::TBAA).is_some_and(|tag| is_in_class(tag, &["jtbaa_mutab"]))
}

/// Whether it emitted an access to one field of an `Array` or a `Memory`, which has that field's own type.
pub(crate) fn is_of_array_header(access: Inst<'_>) -> bool {
    const CLASSES: [&str; 5] =
        ["jtbaa_arrayptr", "jtbaa_arraysize", "jtbaa_arraylen", "jtbaa_memoryptr", "jtbaa_memorylen"];
    access.metadata(MetadataKind::TBAA).is_some_and(|tag| is_in_class(tag, &CLASSES))
}

/// Whether a list of alias scopes has some of Julia's, and all of those are of immutable memory.
fn has_immutable_scopes(scopes: Metadata<'_>) -> bool {
    fn name(node: Metadata<'_>) -> Option<&str> {
        node.operands().flatten().find_map(Metadata::as_string)
    }
    let julias = scopes.operands().flatten().filter(|scope| scope.operand(1).and_then(name) == Some(SCOPE_DOMAIN));
    let mut verdicts = julias.map(|scope| name(scope).is_some_and(|name| IMMUTABLE_SCOPES.contains(&name))).peekable();
    verdicts.peek().is_some() && verdicts.all(|is_immutable| is_immutable)
}
