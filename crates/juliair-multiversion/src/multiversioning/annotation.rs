//! Deciding which targets clone each function, and which functions the loader must relocate.

use juliair_core::Error;
use juliair_core::analysis::Cfg;
use juliair_core::ir::{Function, HandleMap, HandleSet, Kind, List, LlvmIntrinsic, Module, Type, TypeKind};
use juliair_core::transform::FlagMerge;

use super::marks::Marked;
use super::{CloneReasons, CloneTarget, problem};
use crate::constants::ConstantUses;
use crate::cpu_features::{QUERY_PREFIX, always_have_fma};

const ANNOTATED: &str = "julia.mv.annotated";
const VECTOR_CALLS: &str = "julia.mv.veccall";

/// What annotation found out about the module as a whole.
pub(super) struct Annotation {
    /// Whether a vector crosses a call. How it does depends on the CPU, so the loader must know.
    has_vector_calls: bool,
}

impl Annotation {
    /// Completes the marks of `functions`, unless the module has been annotated.
    pub(super) fn of<'ir>(
        module: Module<'ir>,
        functions: &mut [Marked<'ir>],
        targets: &[CloneTarget],
    ) -> Result<Option<Self>, Error> {
        if module.flag(ANNOTATED).is_some() {
            return Ok(None);
        }
        let mut defined: Vec<_> = functions.iter_mut().filter(|marked| !marked.function.is_declaration()).collect();
        let partial_targets = targets.iter().skip(1).filter(|target| !target.clones_all());
        let survey = Survey::of(
            &defined.iter().map(|marked| marked.function).collect::<Vec<_>>(),
            partial_targets.map(CloneTarget::reasons).collect(),
        );
        let stated = module.flag(VECTOR_CALLS).map(|flag| flag.as_value().and_then(|value| value.as_u64()));
        if survey.has_vector_calls && stated.is_some_and(|number| number != Some(1)) {
            let message = format!("the module passes vectors in calls, but its `{VECTOR_CALLS}` flag is not 1");
            return Err(problem(message, "remove that flag"));
        }

        let mut clones = vec![List::new(); defined.len()];
        for (index, target) in targets.iter().enumerate().skip(1) {
            let selected =
                if target.clones_all() { vec![true; defined.len()] } else { survey.select(target.reasons()) };
            clones.iter_mut().zip(selected).filter(|(_, selected)| *selected).for_each(|(set, _)| set.push(index));
        }
        for (marked, clones) in defined.iter_mut().zip(clones).filter(|_| targets.len() > 1) {
            let uses = ConstantUses::of([marked.function.value()]);
            let is_used_by = |accept: fn(Kind) -> bool| uses.sites().iter().any(|site| accept(site.user().kind()));
            let differs_within_group = clones.iter().any(|&index| !targets[index].clones_all());
            let needs_slot = (differs_within_group && is_used_by(Kind::is_instruction))
                || is_used_by(|kind| kind == Kind::GlobalAlias);
            marked.needs_slot |= needs_slot;
            marked.in_initializer = !needs_slot && is_used_by(Kind::is_global);
            if !clones.is_empty() {
                marked.clones = Some(clones);
            }
        }
        Ok(Some(Self { has_vector_calls: survey.has_vector_calls }))
    }

    pub(super) fn write(self, module: Module<'_>, functions: &[Marked<'_>]) {
        functions.iter().for_each(Marked::write);
        let one = module.int(32, 1).to_metadata().expect("a number is a constant");
        if self.has_vector_calls {
            module.add_flag(FlagMerge::Largest, VECTOR_CALLS, one);
        }
        module.add_flag(FlagMerge::MustMatch, ANNOTATED, one);
    }
}

/// What each defined function contains, and which of them it calls.
#[derive(Default)]
struct Survey {
    contents: Vec<CloneReasons>,
    callees: Vec<Vec<usize>>,
    callers: Vec<Vec<usize>>,
    has_vector_calls: bool,
}

impl Survey {
    /// Looks for the dearer contents only if they are `wanted`.
    fn of(functions: &[Function<'_>], wanted: CloneReasons) -> Self {
        let indices: HandleMap<_, _> = functions.iter().copied().zip(0..).collect();
        let mut passes_vectors = HandleMap::default();
        let mut passes_vectors = |signature| *passes_vectors.entry(signature).or_insert_with(|| has_vector(signature));
        let mut survey = Self { callers: vec![Vec::new(); functions.len()], ..Self::default() };
        for (index, &function) in functions.iter().enumerate() {
            let mut contents = CloneReasons::empty();
            let mut has_vector_calls = passes_vectors(function.signature());
            let mut callees = Vec::new();
            for inst in function.instructions() {
                if let Some(call) = inst.as_call() {
                    has_vector_calls |= passes_vectors(call.signature());
                    if let Some(callee) = call.callee() {
                        contents |= reasons_to_call(callee);
                        callees.extend(indices.get(&callee));
                    }
                }
                if wanted.is_empty() {
                    continue;
                }
                if (if inst.kind() == Kind::Store { inst.operand(0).ty() } else { inst.ty() }).is_vector() {
                    contents |= CloneReasons::SIMD;
                }
                if !inst.fast_math().is_empty() {
                    contents |= CloneReasons::MATH;
                }
                if wanted.intersects(CloneReasons::FLOAT16 | CloneReasons::BFLOAT16) {
                    contents.extend(inst.operands().map(|operand| match operand.ty().kind() {
                        TypeKind::Half => CloneReasons::FLOAT16,
                        TypeKind::BFloat => CloneReasons::BFLOAT16,
                        _ => CloneReasons::empty(),
                    }));
                }
            }
            contents.set(CloneReasons::LOOP, wanted.contains(CloneReasons::LOOP) && has_cycle(function));
            survey.contents.push(if has_vector_calls { contents | CloneReasons::SIMD } else { contents });
            survey.has_vector_calls |= has_vector_calls;
            callees.iter().for_each(|&callee: &usize| survey.callers[callee].push(index));
            survey.callees.push(callees);
        }
        survey
    }

    /// The least set that has each function with one of `reasons`, and each that both calls and is
    /// called by a member. Cloning the latter keeps calls between members direct.
    fn select(&self, reasons: CloneReasons) -> Vec<bool> {
        let mut selected: Vec<bool> = self.contents.iter().map(|contents| contents.intersects(reasons)).collect();
        let mut pending: Vec<usize> = (0..selected.len()).filter(|&index| selected[index]).collect();
        let mut called_by_member = vec![false; selected.len()];
        let mut calls_member = vec![false; selected.len()];
        while let Some(member) = pending.pop() {
            let (callees, callers) = (&self.callees[member], &self.callers[member]);
            callees.iter().for_each(|&callee| called_by_member[callee] = true);
            callers.iter().for_each(|&caller| calls_member[caller] = true);
            for &neighbour in callees.iter().chain(callers) {
                if !selected[neighbour] && called_by_member[neighbour] && calls_member[neighbour] {
                    selected[neighbour] = true;
                    pending.push(neighbour);
                }
            }
        }
        selected
    }
}

/// Whether a call of this signature passes a vector, alone or in an aggregate.
fn has_vector(signature: Type<'_>) -> bool {
    let mut pending: List<_> = signature.result().into_iter().chain(signature.parameters()).collect();
    let mut seen = HandleSet::default();
    while let Some(ty) = pending.pop() {
        match ty.kind() {
            TypeKind::Vector | TypeKind::ScalableVector => return true,
            TypeKind::Array if seen.insert(ty) => pending.extend(ty.element(0)),
            TypeKind::Struct if seen.insert(ty) => {
                pending.extend((0..ty.element_count()).filter_map(|index| ty.element(index)));
            }
            _ => {}
        }
    }
    false
}

fn reasons_to_call(callee: Function<'_>) -> CloneReasons {
    if callee.llvm_intrinsic() == Some(LlvmIntrinsic::Fma) {
        CloneReasons::MATH
    } else if callee.name_starts_with(QUERY_PREFIX)
        && always_have_fma(&callee.name(), callee.module().triple()).is_none()
    {
        CloneReasons::CPU
    } else {
        CloneReasons::empty()
    }
}

/// In reverse postorder, only an edge that closes a cycle goes backwards.
fn has_cycle(function: Function<'_>) -> bool {
    let cfg = Cfg::new(function);
    cfg.ids().any(|block| cfg.successors(block).iter().any(|successor| successor.index() <= block.index()))
}
