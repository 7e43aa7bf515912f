//! Turning the promises of `@simd` into what LLVM's vectoriser reads.

use std::ffi::CStr;

use juliair_core::analysis::Loop;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Block, FastMath, HandleMap, Inst, Kind, List, Metadata, MetadataKind};
use juliair_core::{Changed, Error, LoopPass, Options, Pass, PassContext, PassInfo, RemarkKind};

use crate::muladd::{allow_fusion, products};

const REMARKS: &CStr = c"lower_simd_loop";

/// Lowers the markers that `@simd` puts in a loop's `!llvm.loop` node (`jl-lower-simdloop`).
///
/// With `julia.simdloop`, the loop's floating-point sums and products may be reordered and fused.
/// With `julia.ivdep`, its memory accesses are marked as independent between iterations.
///
/// ```
/// # use juliair_core::{PassManager, Runtime, inkwell::context::Context, parse_module};
/// use juliair_multiversion::LowerSimdLoop;
///
/// let context = Context::create();
/// let module = parse_module(&context, r#"
///     declare i1 @more()
///     define double @sum(double %x) {
///     entry:
///       br label %loop
///     loop:
///       %total = phi double [ 0.0, %entry ], [ %next, %loop ]
///       %next = fadd double %total, %x
///       %again = call i1 @more()
///       br i1 %again, label %loop, label %done, !llvm.loop !0
///     done:
///       ret double %next
///     }
///     !0 = distinct !{!0, !"julia.simdloop"}"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(LowerSimdLoop::default()).run(&module)?;
/// assert!(module.to_string().contains("fadd reassoc contract"));
/// # Ok::<(), juliair_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LowerSimdLoop {}

impl Pass for LowerSimdLoop {
    const INFO: PassInfo = PassInfo::new("jl-lower-simdloop", "Lower the loop markers of @simd")
        .with_alias("LowerSIMDLoop")
        .with_class_name("LowerSIMDLoopPass")
        .preserving_memory_ssa();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl LoopPass for LowerSimdLoop {
    fn run<'ir>(&self, the_loop: Loop<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let Some(id) = the_loop.id() else { return Ok(Changed::Nothing) };
        let properties = || id.operands().skip(1);
        let has = |wanted| properties().any(|property| marker(property) == Some(wanted));
        let (simd, ivdep) = (has("julia.simdloop"), has("julia.ivdep"));
        if !simd && !ivdep {
            return Ok(Changed::Nothing);
        }
        let kept: List<_> = properties().filter(|&property| marker(property).is_none()).collect();
        let id = cx.module().loop_id(&kept);
        the_loop.set_id(Some(id));
        cx.count("loops lowered", 1);
        // Julia's loop nodes hold no location, so LLVM takes the preheader's as the loop's start.
        let start = the_loop.preheader().map(Block::terminator).filter(|branch| branch.location().is_some());
        let start = start.unwrap_or_else(|| the_loop.header().terminator());
        cx.remark(RemarkKind::Analysis, REMARKS, "Loop SIMD Flags", start, |remark| {
            remark
                .text("Loop marked for SIMD vectorization with flags { \"simd\": ")
                .text(simd.to_string())
                .text(", \"ivdep\": ")
                .text(ivdep.to_string())
                .text(" }")
        });
        if ivdep {
            let loops = cx.module().metadata_node(&[Some(id)]);
            let instructions = the_loop.blocks().into_iter().flat_map(Block::instructions);
            for access in instructions.filter(|inst| inst.may_read_memory() || inst.may_write_memory()) {
                access.set_metadata(MetadataKind::PARALLEL_LOOP_ACCESS, Some(loops));
            }
        }
        if simd {
            let mut chains = Chains { the_loop, stops: HandleMap::default() };
            for phi in the_loop.header().phis() {
                match chains.reduction(phi.inst()) {
                    Ok(operations) => relax(&operations, the_loop, cx),
                    Err(stop) => stop.explain(cx),
                }
            }
        }
        Ok(Changed::Instructions)
    }
}

/// The text of a loop property that is one of Julia's own.
fn marker(property: Option<Metadata<'_>>) -> Option<&str> {
    property?.as_string().filter(|text| text.starts_with("julia"))
}

fn relax<'ir>(reduction: &[Inst<'ir>], the_loop: Loop<'ir>, cx: &PassContext<'ir>) {
    for &operation in reduction {
        cx.remark(RemarkKind::Passed, REMARKS, "MarkedUnsafeAlgebra", operation, |remark| {
            remark.text("marked unsafe algebra on ").value("Instruction", operation.value())
        });
        operation.add_fast_math(FastMath::REASSOCIATE | FastMath::CONTRACT);
        if cx.has(Behaviour::SIMD_SUMS_FUSE_PRODUCTS) && matches!(operation.kind(), Kind::FAdd | Kind::FSub) {
            for product in products(operation).filter(|product| the_loop.contains(product.block())) {
                allow_fusion(product, REMARKS, cx);
            }
        }
    }
    cx.count("reductions relaxed", usize::from(!reduction.is_empty()));
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Accumulation {
    Sum,
    Product,
}

impl Accumulation {
    /// What `user` does to the running value `total`, if that can be reordered.
    fn of<'ir>(user: Inst<'ir>, total: Inst<'ir>) -> Option<Self> {
        let is_first = || user.operand(0) == total.value();
        match user.kind() {
            Kind::FAdd => Some(Self::Sum),
            Kind::FSub if is_first() => Some(Self::Sum),
            Kind::FMul => Some(Self::Product),
            Kind::FDiv if is_first() => Some(Self::Product),
            _ => None,
        }
    }
}

/// Why a chain of operations on a running value goes no further.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop<'ir> {
    /// This is a second user in the loop.
    SecondUser(Inst<'ir>),
    /// Nothing in the loop uses this.
    Unused(Inst<'ir>),
    /// The phi's user neither adds nor multiplies.
    NoAccumulation(Inst<'ir>),
    /// The next user is of another kind, such as the phi that closes the chain.
    Reaches(Inst<'ir>),
}

impl<'ir> Stop<'ir> {
    fn explain(self, cx: &PassContext<'ir>) {
        let missed = RemarkKind::Missed;
        match self {
            Self::SecondUser(at) => cx.remark(missed, REMARKS, "NotReductionVar", at, |remark| {
                remark.text("not a reduction variable because operation has two internal uses")
            }),
            Self::Unused(at) => cx.remark(missed, REMARKS, "ChainPrematurelyTerminated", at, |remark| {
                remark.text("chain prematurely terminated at ").value("Instruction", at.value())
            }),
            Self::NoAccumulation(at) => {
                cx.remark(missed, REMARKS, "FirstArithmeticOpInChainIsUninteresting", at, |remark| {
                    remark.text("first arithmetic op in chain is uninteresting")
                });
            }
            Self::Reaches(at) => cx.remark(missed, REMARKS, "ChainBroke", at, |remark| {
                remark.text("chain broke at ").value("Instruction", at.value()).text(" because of wrong opcode")
            }),
        }
    }
}

/// Finds a loop's reductions: cycles through a phi in which each value has one user in the loop.
struct Chains<'ir> {
    the_loop: Loop<'ir>,
    /// Where the chain through each operation stops. Many phis may feed one long chain.
    stops: HandleMap<Inst<'ir>, Stop<'ir>>,
}

impl<'ir> Chains<'ir> {
    /// The operations of the reduction through `phi`, in order.
    fn reduction(&mut self, phi: Inst<'ir>) -> Result<Vec<Inst<'ir>>, Stop<'ir>> {
        let first = self.only_user(phi)?;
        if first == phi {
            return Ok(Vec::new());
        }
        let accumulation = Accumulation::of(first, phi).ok_or(Stop::NoAccumulation(first))?;
        match self.stop_after(first, accumulation) {
            stop if stop != Stop::Reaches(phi) => Err(stop),
            _ => Ok(std::iter::successors(Some(first), |&total| self.step(total, accumulation).ok()).collect()),
        }
    }

    fn stop_after(&mut self, first: Inst<'ir>, accumulation: Accumulation) -> Stop<'ir> {
        let mut visited = List::new();
        let mut total = first;
        let stop = loop {
            if let Some(&known) = self.stops.get(&total) {
                break known;
            }
            visited.push(total);
            match self.step(total, accumulation) {
                Ok(next) => total = next,
                Err(stop) => break stop,
            }
        };
        self.stops.extend(visited.into_iter().map(|operation| (operation, stop)));
        stop
    }

    fn step(&self, total: Inst<'ir>, accumulation: Accumulation) -> Result<Inst<'ir>, Stop<'ir>> {
        let next = self.only_user(total)?;
        if Accumulation::of(next, total) == Some(accumulation) { Ok(next) } else { Err(Stop::Reaches(next)) }
    }

    fn only_user(&self, total: Inst<'ir>) -> Result<Inst<'ir>, Stop<'ir>> {
        let users = total.users().filter_map(|user| user.as_inst());
        let mut inside = users.filter(|user| self.the_loop.contains(user.block()));
        match (inside.next(), inside.next()) {
            (_, Some(second)) => Err(Stop::SecondUser(second)),
            (only, None) => only.ok_or(Stop::Unused(total)),
        }
    }
}
