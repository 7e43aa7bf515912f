//! The one call from a front end's module to ordinary IR.

use juliair_core::dialect::{Collector, WriteBarrier};
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::TargetMachine;
use juliair_core::{Error, PassManager, Report, Runtime};

use super::prepare::PrepareGc;
use crate::addrspaces::{GcInvariantVerifier, PropagateAddrspaces, RemoveJuliaAddrspaces, RemoveNi};
use crate::escape::{AllocOpt, Licm, ProtectObjects, SinkAllocs};
use crate::roots::LateLowerGcFrame;
use crate::runtime::custom::{ExpandRuntime, LowerThreadState};
use crate::runtime::julia::{FinalLowerGc, LowerPtls};

const TIDY: &str = "sroa,early-cse<memssa>,instcombine,simplifycfg";

/// Takes a module with tracked pointers to ordinary IR, for a JIT or an object file.
///
/// By default it first optimises: it inlines, removes the allocations that do not escape, moves
/// others to the paths where they do, and simplifies loops. Any pipeline of LLVM's may follow it,
/// but none that works across functions may come before, as it would not know what lowering adds.
/// See the [crate's example](crate).
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LowerGc {
    only_lowers: bool,
    is_checked: bool,
}

impl LowerGc {
    /// Only lowers: every allocation stays, and so does every variable.
    pub fn unoptimized(self) -> Self {
        Self { only_lowers: true, ..self }
    }

    /// Has the root checker prove that each function's frame and barriers are right.
    pub fn checked(self) -> Self {
        Self { is_checked: true, ..self }
    }

    /// Lowers `module`. Like inkwell's `run_passes`, this invalidates your handles to its functions
    /// and other values: look them up again afterwards.
    ///
    /// # Errors
    /// If the module is not valid, breaks a rule of tracked pointers, barriers or raw addresses, declares a function of the
    /// runtime with another type, or uses an intrinsic that another crate lowers.
    pub fn run(self, runtime: &Runtime, module: &Module<'_>) -> Result<Report, Error> {
        self.add_to(PassManager::new(runtime)).run(module)
    }

    /// [`LowerGc::run`] with a target machine, whose costs guide the optimisers.
    ///
    /// # Errors
    /// As [`LowerGc::run`].
    pub fn run_for(self, runtime: &Runtime, module: &Module<'_>, target: &TargetMachine) -> Result<Report, Error> {
        self.add_to(PassManager::new(runtime)).run_for(module, target)
    }

    /// Appends the passes to a pipeline of your own.
    pub fn add_to(self, manager: PassManager) -> PassManager {
        let manager = manager.add(PrepareGc).add(GcInvariantVerifier::default());
        if self.only_lowers {
            return self.lower(manager);
        }
        self.lower(optimize(manager)).add_llvm("function(early-cse<memssa>,instcombine,simplifycfg,dse,adce)")
    }

    fn lower(self, manager: PassManager) -> PassManager {
        let late = LateLowerGcFrame::default().tuned();
        let late = if self.is_checked { late.checked() } else { late };
        let frames = |manager: PassManager| manager.add(RemoveNi).add(late).add(FinalLowerGc::default());
        let manager = match manager.runtime().collector() {
            Some(_) => frames(manager.add(ExpandRuntime { is_checked: self.is_checked })).add(LowerThreadState),
            None => frames(manager).add(LowerPtls::default()),
        };
        manager.add(RemoveJuliaAddrspaces)
    }
}

/// No pass here infers attributes or changes a signature: until frames exist, a function seems
/// neither to write the thread's state nor to need the parameter that holds it.
fn optimize(manager: PassManager) -> PassManager {
    let alloc_opt = AllocOpt::default().with_exact_fields(true);
    let manager = manager
        .add(ProtectObjects::default())
        .add_llvm(&format!("function({TIDY})"))
        .add(PropagateAddrspaces::default())
        .add_llvm(&format!("cgscc(devirt<4>(inline,function({TIDY},gvn)))"))
        .add(alloc_opt)
        .add_llvm(&format!("function({TIDY},jump-threading,correlated-propagation,reassociate)"))
        .add_llvm("function(loop-mssa(loop-rotate,licm))")
        .add(Licm::default())
        .add_llvm("function(loop(indvars,loop-deletion),gvn,sccp,instcombine,dse)");
    // Sinking fills a new object without barriers, which only a generational collector can spare.
    let barrier = manager.runtime().collector().map(Collector::barrier);
    let sees_every_store = matches!(barrier, Some(WriteBarrier::Before(_) | WriteBarrier::After(_)));
    let manager = if sees_every_store { manager.add(alloc_opt) } else { manager.add(SinkAllocs::default()) };
    manager.add_llvm(&format!("function({TIDY},adce)"))
}
