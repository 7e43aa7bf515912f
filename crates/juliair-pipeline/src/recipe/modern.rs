//! The optimising stages from Julia 1.13 on.

use juliair_core::dialect::Behaviour;

use super::{ALLOC_OPT, INSTCOMBINE, LICM, Recipe, SIMD_LOOP, SIMPLIFY_CFG, UNSWITCH};
use crate::text::{function, nest};

const SROA: &str = "sroa<modify-cfg>";

fn is_trimmed(recipe: &Recipe<'_>) -> bool {
    recipe.has(Behaviour::PIPELINE_IS_TRIMMED)
}

pub(super) fn early_simplification(recipe: &Recipe<'_>) -> String {
    passes![
        recipe.tidy(&passes![recipe.split_locals(SROA), "early-cse"]),
        recipe.level >= 1 => passes!["globalopt", is_trimmed(recipe) => function(passes!["mem2reg", INSTCOMBINE])],
    ]
}

pub(super) fn early_optimization(recipe: &Recipe<'_>) -> String {
    let combine = match recipe.level {
        0 => String::new(),
        1 => passes!["early-cse", INSTCOMBINE],
        _ => passes![
            recipe.is_tuned() => recipe.first_removal(),
            recipe.split_locals(SROA),
            "early-cse<memssa>",
            INSTCOMBINE,
            "aggressive-instcombine,jump-threading,correlated-propagation",
            !is_trimmed(recipe) => "libcalls-shrinkwrap",
            "reassociate,constraint-elimination",
            recipe.julia(ALLOC_OPT),
        ],
    };
    let combine = if is_trimmed(recipe) { recipe.each_function(combine) } else { nest("function<eager-inv>", combine) };
    passes![recipe.specialise(), combine, "globalopt,globaldce"]
}

pub(super) fn loops(recipe: &Recipe<'_>) -> String {
    let (optimises, trimmed, julia_licm) = (recipe.level >= 2, is_trimmed(recipe), recipe.name(LICM));
    let hoist = passes![
        "loop-instsimplify,loop-simplifycfg,BeforeLICM,licm<no-allowspeculation>",
        julia_licm,
        "loop-rotate,licm",
        julia_licm,
        "AfterLICM",
        UNSWITCH,
    ];
    let tidy = passes![SIMPLIFY_CFG, INSTCOMBINE];
    recipe.for_loops(passes![
        nest("loop-mssa", passes![recipe.name(SIMD_LOOP), optimises => hoist]),
        optimises => if trimmed { "loop(loop-unroll-full)" } else { "irce" },
        optimises && recipe.has(Behaviour::PIPELINE_FORWARDS_STORES) => "invalidate<memoryssa>,early-cse<memssa>",
        &tidy,
        optimises && trimmed => nest("if-changed", passes!["irce", &tidy]),
        nest("loop", passes![
            "BeforeLoopSimplification",
            optimises => passes!["loop-idiom,indvars", UNSWITCH, "loop-deletion,loop-unroll-full"],
            "AfterLoopSimplification",
        ]),
    ])
}

pub(super) fn scalars(recipe: &Recipe<'_>) -> String {
    let (alloc_opt, merge_branches) = (recipe.remove_allocations(), recipe.merge_branches());
    match recipe.level {
        0 => String::new(),
        1 => passes![alloc_opt, recipe.split_locals(SROA), "memcpyopt,sccp,bdce", INSTCOMBINE, "adce", merge_branches],
        level => passes![
            &alloc_opt,
            recipe.split_locals(SROA),
            "vector-combine<early>,mldst-motion",
            recipe.number_values(),
            "sccp,bdce",
            INSTCOMBINE,
            "correlated-propagation,adce,memcpyopt,dse",
            recipe.for_loops("irce"),
            "jump-threading,constraint-elimination",
            !is_trimmed(recipe) => passes![level >= 3 => recipe.number_values(), "dse"],
            &merge_branches,
            &alloc_opt,
            recipe.for_loops(passes![nest("loop-mssa", passes!["licm", recipe.name(LICM)]), &merge_branches]),
            INSTCOMBINE,
        ],
    }
}

/// What the vector stage does even when it is turned off.
pub(super) fn before_vectors(recipe: &Recipe<'_>) -> String {
    passes![is_trimmed(recipe) && recipe.level >= 2 => "float2int,lower-constant-intrinsics"]
}

pub(super) fn vectors(recipe: &Recipe<'_>) -> String {
    let trimmed = is_trimmed(recipe);
    passes![
        recipe.for_loops("loop(loop-rotate,loop-idiom,loop-deletion),loop-distribute"),
        "inject-tli-mappings",
        recipe.for_loops("loop-vectorize"),
        trimmed => "infer-alignment",
        recipe.for_loops(passes![
            "loop-load-elim",
            recipe.merge_branches(),
            "loop-mssa(licm),early-cse,correlated-propagation",
            INSTCOMBINE,
            trimmed => recipe.merge_branches(),
        ]),
        format!("slp-vectorizer,vector-combine,loop-unroll<O{}>", recipe.level),
        recipe.split_locals("sroa<preserve-cfg>"),
        trimmed => "infer-alignment",
        "instsimplify",
        // Julia 1.13 has this marker twice.
        !trimmed => "AfterVectorization",
    ]
}
