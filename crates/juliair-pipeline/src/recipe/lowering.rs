//! The stages that turn Julia's dialect into IR for a back end.

use juliair_core::dialect::Behaviour;

use super::{INSTCOMBINE, JuliaPass, Recipe};
use crate::Switch;
use crate::text::{function, join, nest};

const ATOMIC_MODIFY: JuliaPass = JuliaPass("jl-expand-atomic-modify", "ExpandAtomicModify");
const CANCELLATION: JuliaPass = JuliaPass("jl-cancellation-lowering", "CancellationLowering");
const COMBINE_MULADD: JuliaPass = JuliaPass("jl-combine-muladd", "CombineMulAdd");
const DEMOTE_FLOAT16: JuliaPass = JuliaPass("jl-demote-float16", "DemoteFloat16");
const FINAL_GC: JuliaPass = JuliaPass("jl-final-lower-gc", "FinalLowerGC");
const HANDLERS: JuliaPass = JuliaPass("jl-lower-exc-handlers", "LowerExcHandlers");
const LATE_GC: JuliaPass = JuliaPass("jl-late-lower-gc-frame", "LateLowerGCFrame");
const PTLS: JuliaPass = JuliaPass("jl-lower-ptls", "LowerPTLSPass");
const REMOVE_ADDRSPACES: JuliaPass = JuliaPass("jl-remove-addrspaces", "RemoveJuliaAddrspaces");
const REMOVE_NI: JuliaPass = JuliaPass("jl-remove-ni", "RemoveNI");
const VERIFIER: JuliaPass = JuliaPass("jl-gc-invariant-verifier", "GCInvariantVerifier");

pub(super) fn intrinsics(recipe: &Recipe<'_>) -> String {
    let trimmed = recipe.has(Behaviour::PIPELINE_IS_TRIMMED);
    // Lowered code has few redundancies, and one cheap pass at the very end finds nearly all of them.
    let is_tuned = recipe.is_tuned();
    let redundancies = passes![recipe.level >= 2 && !is_tuned => passes![
        recipe.has(Behaviour::PIPELINE_REMOVES_LOWERED_STORES) => "dse",
        if trimmed { "early-cse<memssa>" } else { "gvn" },
        "sccp,dce",
    ]];
    // Redundancies go either right after GC lowering, or once the address spaces have.
    let (after_gc, at_end) = if recipe.has(Behaviour::PIPELINE_FOLLOWS_LLVM) {
        (String::new(), redundancies)
    } else {
        (redundancies, String::new())
    };
    let late = passes![
        recipe.has(Behaviour::HAS_RESET_REGIONS) => recipe.julia(CANCELLATION),
        recipe.julia_with(LATE_GC, &[("check", Switch::CheckRoots), ("tuned", Switch::Tuned)]),
    ];
    let gc = if recipe.has(Behaviour::FINAL_LOWERING_IS_MODULE_PASS) {
        passes![recipe.each_function(late), recipe.julia(FINAL_GC), function(after_gc)]
    } else {
        let atomics = passes![recipe.has(Behaviour::HAS_ATOMIC_MODIFY) => recipe.julia(ATOMIC_MODIFY)];
        recipe.each_function(passes![late, recipe.julia(FINAL_GC), atomics, after_gc])
    };
    passes![
        function(passes![
            recipe.has(Behaviour::HAS_EXCEPT_ENTER) => recipe.julia(HANDLERS),
            recipe.julia(VERIFIER),
        ]),
        recipe.julia(REMOVE_NI),
        gc,
        recipe.julia_with(PTLS, &[("imaging", Switch::DumpNative)]),
        recipe.has(Behaviour::PIPELINE_REMOVES_ADDRESS_SPACES) => recipe.name(REMOVE_ADDRSPACES),
        recipe.level >= 1 => recipe.each_function(passes![
            at_end,
            INSTCOMBINE,
            recipe.merge_branches(),
            recipe.level >= 2 && is_tuned => "early-cse<memssa>",
            trimmed => "infer-alignment",
        ]),
    ]
}

/// What stands in for [`intrinsics`] when that is turned off.
pub(super) fn without_intrinsics(recipe: &Recipe<'_>) -> String {
    let removes = !recipe.has(Behaviour::PIPELINE_HAS_STAGE_SWITCHES) || !recipe.is_on(Switch::RemoveNi);
    passes![removes => recipe.julia(REMOVE_NI)]
}

pub(super) fn cleanup(recipe: &Recipe<'_>) -> String {
    let optimises = recipe.level >= 2;
    let demotion = recipe.julia(DEMOTE_FLOAT16);
    let tidy = passes![optimises && !recipe.has(Behaviour::PIPELINE_IS_TRIMMED) => "gvn"];
    let is_conditional = recipe.is_tuned() && !demotion.is_empty() && !tidy.is_empty();
    let steps = [
        passes![optimises => passes![
            recipe.has(Behaviour::COMBINES_MULADD) => recipe.julia(COMBINE_MULADD),
            "div-rem-pairs",
        ]],
        "annotation-remarks".to_owned(),
        if is_conditional { nest("if-changed", passes![demotion, tidy]) } else { passes![demotion, tidy] },
    ];
    if recipe.is_tuned() { recipe.each_function(join(steps)) } else { join(steps.map(function)) }
}
