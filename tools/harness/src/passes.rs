//! Julia's passes, as the harness names and runs them.

use crate::corpus::Mode;
use crate::tools::Julia;

/// One of Julia's passes, with the options that a pipeline gives it.
#[derive(Clone, Copy)]
pub struct Pass {
    /// Its name in pipeline text, which both `opt`s accept.
    pub name: &'static str,
    /// Its C++ class, as LLVM's instrumentation names it.
    pub class: &'static str,
    /// The class whose inputs it is checked on: its own, if Julia's pipeline runs it.
    pub inputs_of: &'static str,
    /// The pass managers that it runs in, outermost first.
    managers: &'static [&'static str],
    /// The kinds of compilation whose inputs it is checked on.
    pub modes: &'static [Mode],
}

impl Pass {
    const fn new(name: &'static str, class: &'static str, managers: &'static [&'static str]) -> Self {
        // An image's functions are large inputs, and most function passes see nothing new in them.
        let modes = if managers.is_empty() { BOTH } else { &[Mode::Jit] };
        Self { name, class, inputs_of: class, managers, modes }
    }

    /// The pipeline of this pass alone.
    pub fn pipeline(&self) -> String {
        self.managers.iter().rfold(self.name.to_owned(), |inner, manager| format!("{manager}({inner})"))
    }

    /// Its name without options.
    pub fn bare_name(&self) -> &'static str {
        self.name.split_once('<').map_or(self.name, |(bare, _)| bare)
    }
}

const BOTH: &[Mode] = &[Mode::Jit, Mode::Image];
const MODULE: &[&str] = &[];
const FUNCTION: &[&str] = &["function"];

/// The passes of an installable Julia, in the order of its pipeline.
pub fn of(julia: &Julia) -> Vec<Pass> {
    if julia.version != "1.10" {
        return PASSES.to_vec();
    }
    let adapt = |pass: Pass| match pass.name {
        "FinalLowerGC" => Pass { managers: MODULE, ..pass },
        // Its pipeline leaves this one out.
        "RemoveJuliaAddrspaces" => Pass { inputs_of: "DemoteFloat16Pass", modes: &[Mode::Jit], ..pass },
        _ => pass,
    };
    PASSES.map(adapt).into_iter().chain([Pass::new("CombineMulAdd", "CombineMulAddPass", FUNCTION)]).collect()
}

/// Julia 1.12's, in the order of its pipeline.
pub const PASSES: [Pass; 15] = [
    // Only Julia's debug builds run the verifier, at the start of the pipeline.
    Pass {
        inputs_of: "PropagateJuliaAddrspacesPass",
        ..Pass::new("GCInvariantVerifier", "GCInvariantVerifierPass", FUNCTION)
    },
    Pass::new("PropagateJuliaAddrspaces", "PropagateJuliaAddrspacesPass", FUNCTION),
    Pass::new("AllocOpt", "AllocOptPass", FUNCTION),
    Pass { modes: &[Mode::Image], ..Pass::new("JuliaMultiVersioning", "MultiVersioningPass", MODULE) },
    Pass::new("CPUFeatures", "CPUFeaturesPass", MODULE),
    Pass::new("LowerSIMDLoop", "LowerSIMDLoopPass", &["function", "loop"]),
    Pass::new("JuliaLICM", "JuliaLICMPass", &["function", "loop-mssa"]),
    Pass::new("LowerExcHandlers", "LowerExcHandlersPass", FUNCTION),
    Pass::new("RemoveNI", "RemoveNIPass", MODULE),
    Pass { modes: BOTH, ..Pass::new("LateLowerGCFrame", "LateLowerGCPass", FUNCTION) },
    Pass::new("FinalLowerGC", "FinalLowerGCPass", FUNCTION),
    Pass { modes: &[Mode::Jit], ..Pass::new("LowerPTLSPass", "LowerPTLSPass", MODULE) },
    Pass { modes: &[Mode::Image], ..Pass::new("LowerPTLSPass<imaging>", "LowerPTLSPass", MODULE) },
    Pass::new("RemoveJuliaAddrspaces", "RemoveJuliaAddrspacesPass", MODULE),
    Pass::new("DemoteFloat16", "DemoteFloat16Pass", FUNCTION),
];
