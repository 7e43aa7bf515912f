//! The optimising stages of Julia 1.10 to 1.12.

use juliair_core::dialect::Behaviour;

use super::{ALLOC_OPT, INSTCOMBINE, LICM, Recipe, SIMD_LOOP, UNSWITCH};
use crate::text::nest;

const SROA: &str = "sroa<preserve-cfg>";

pub(super) fn early_simplification(recipe: &Recipe<'_>) -> String {
    recipe.tidy(&recipe.split_locals(SROA))
}

pub(super) fn early_optimization(recipe: &Recipe<'_>) -> String {
    let combine = match recipe.level {
        0 => String::new(),
        1 => passes![INSTCOMBINE, "early-cse"],
        _ => passes![
            recipe.is_tuned() => recipe.first_removal(),
            recipe.split_locals(SROA),
            INSTCOMBINE,
            "jump-threading,correlated-propagation,reassociate,early-cse",
            recipe.julia(ALLOC_OPT),
        ],
    };
    passes![
        recipe.specialise(),
        recipe.each_function(combine),
        recipe.has(Behaviour::PIPELINE_REMOVES_DEAD_GLOBALS) => "globaldce",
    ]
}

pub(super) fn loops(recipe: &Recipe<'_>) -> String {
    let optimises = recipe.level >= 2;
    let hoist = passes!["licm", recipe.name(LICM)];
    recipe.for_loops(passes![
        nest("loop", passes![recipe.name(SIMD_LOOP), optimises => "loop-rotate"]),
        optimises => nest("loop-mssa", passes!["BeforeLICM", &hoist, UNSWITCH, &hoist, "AfterLICM"]),
        optimises => "irce",
        nest("loop", passes![
            "BeforeLoopSimplification",
            optimises => "loop-instsimplify,loop-idiom,indvars,loop-deletion,loop-unroll-full",
            "AfterLoopSimplification",
        ]),
    ])
}

pub(super) fn scalars(recipe: &Recipe<'_>) -> String {
    let (alloc_opt, is_tuned) = (recipe.remove_allocations(), recipe.is_tuned());
    match recipe.level {
        1 if recipe.has(Behaviour::PIPELINE_HAS_EARLY_LEVEL_1_SCALARS) => {
            passes![alloc_opt, recipe.split_locals("sroa<modify-cfg>"), "memcpyopt,sccp", INSTCOMBINE, "adce"]
        }
        0 | 1 => String::new(),
        level => passes![
            &alloc_opt,
            recipe.split_locals(SROA),
            !is_tuned => "instsimplify",
            recipe.number_values(),
            !is_tuned => "memcpyopt",
            "sccp,correlated-propagation,dce",
            recipe.for_loops("irce"),
            INSTCOMBINE,
            "jump-threading",
            level >= 3 => recipe.number_values(),
            // Here it shares its analyses with `dse`.
            is_tuned => "memcpyopt",
            "dse",
            recipe.merge_branches(),
            &alloc_opt,
            recipe.for_loops("loop(loop-deletion,loop-instsimplify),loop-distribute"),
        ],
    }
}

pub(super) fn vectors(recipe: &Recipe<'_>) -> String {
    let vectorize = match recipe.is_tuned() {
        true => passes![nest("if-changed", passes!["loop-vectorize", INSTCOMBINE]), "loop-load-elim"],
        false => passes!["loop-vectorize,loop-load-elim", INSTCOMBINE],
    };
    passes![
        "inject-tli-mappings",
        recipe.for_loops(passes![vectorize, recipe.merge_branches()]),
        "slp-vectorizer,vector-combine",
        recipe.for_loops(format!("adce,loop-unroll<O{}>", recipe.level)),
    ]
}
