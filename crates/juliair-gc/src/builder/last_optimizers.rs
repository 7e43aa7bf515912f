//! What `LowerGc` runs on lowered code for a collector after whose last pass none of LLVM's may come.
//!
//! These are the passes of `default<O2>`, in its order. That pipeline expects a front end's raw output, and tidies again
//! and again. Here the code has been through the optimisers once, so most of that is left out, and a function without a
//! loop skips the loop passes with their clean-up.

const SIMPLIFY_CFG: &str = "simplifycfg<switch-range-to-icmp>";

pub(super) fn text() -> String {
    [
        "inferattrs,coro-early,function<eager-inv>(lower-expect,simplifycfg,sroa,early-cse,instcombine)",
        "ipsccp,globalopt,require<globals-aa>,function(invalidate<aa>),require<profile-summary>",
        &format!(
            "cgscc(devirt<4>(inline,function-attrs<skip-non-recursive-function-attrs>,function<eager-inv;no-rerun>({}),\
             function-attrs,function(require<should-not-run-function-passes>),coro-split))",
            simplification()
        ),
        "deadargelim,coro-cleanup,globalopt,globaldce,elim-avail-extern,rpo-function-attrs,recompute-globalsaa",
        &format!("function<eager-inv>({})", vectorization()),
        "globaldce,constmerge,rel-lookup-table-converter",
    ]
    .join(",")
}

/// What each function gets once its callees are inlined.
fn simplification() -> String {
    format!(
        "sroa,jump-threading,correlated-propagation,{SIMPLIFY_CFG},\
         aggressive-instcombine,libcalls-shrinkwrap,tailcallelim,reassociate,constraint-elimination,\
         if-loops(\
             loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),\
             {SIMPLIFY_CFG},instcombine,loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),sroa),\
         mldst-motion,gvn,sccp,bdce,instcombine,jump-threading,adce,memcpyopt,dse,if-loops(loop-mssa(licm)),coro-elide,\
         simplifycfg<switch-range-to-icmp;hoist-common-insts;sink-common-insts>"
    )
}

fn vectorization() -> String {
    format!(
        "float2int,lower-constant-intrinsics,inject-tli-mappings,\
         if-loops(loop(loop-rotate,loop-deletion),loop-distribute,if-changed(loop-vectorize,instcombine),loop-load-elim),\
         simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;no-keep-loops;hoist-common-insts;sink-common-insts>,\
         if-changed(slp-vectorizer,instcombine),vector-combine,\
         if-loops(loop-unroll<O2>,transform-warning,sroa<preserve-cfg>,instcombine,loop-mssa(licm),alignment-from-assumptions),\
         infer-alignment,instsimplify,div-rem-pairs,tailcallelim,{SIMPLIFY_CFG}"
    )
}
