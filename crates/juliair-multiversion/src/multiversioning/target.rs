//! The targets of an image, and their encodings in the module flag `julia.mv.specs`.

use juliair_core::dialect::{Behaviour, Dialect};
use juliair_core::ir::Metadata;
use juliair_core::transform::FlagMerge;
use juliair_core::{Error, PassContext, Runtime, inkwell};

use super::problem;

const SPECS: &str = "julia.mv.specs";

bitflags::bitflags! {
    /// What a function may contain that makes it worth cloning for a target.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CloneReasons: u8 {
        /// A loop. From Julia 1.14 every target clones for this.
        const LOOP = 1 << 0;
        /// A vector.
        const SIMD = 1 << 1;
        /// Fused or fast floating-point arithmetic.
        const MATH = 1 << 2;
        /// A query of the CPU's features. From Julia 1.14 every target clones for this.
        const CPU = 1 << 3;
        /// A `half` value.
        const FLOAT16 = 1 << 4;
        /// A `bfloat` value. Julia 1.10 never clones for this.
        const BFLOAT16 = 1 << 5;
    }
}

/// A CPU that [`MultiVersioning`](super::MultiVersioning) clones functions for. The first target of
/// a list is the least that the image needs, and keeps the original functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloneTarget {
    cpu: String,
    features: String,
    base: u32,
    clones_all: bool,
    opt_size: bool,
    min_size: bool,
    reasons: CloneReasons,
}

impl CloneTarget {
    /// A target with these `target-cpu` and `target-features`, which clones nothing yet.
    pub fn new(cpu: impl Into<String>, features: impl Into<String>) -> Self {
        let (cpu, features, reasons) = (cpu.into(), features.into(), CloneReasons::empty());
        Self { cpu, features, base: 0, clones_all: false, opt_size: false, min_size: false, reasons }
    }

    /// Clones every function, so that other targets can be based on this one.
    #[must_use]
    pub fn cloning_all(self) -> Self {
        Self { clones_all: true, ..self }
    }

    /// Clones the functions that contain any of `reasons`, and those between them in the call graph.
    #[must_use]
    pub fn cloning(self, reasons: CloneReasons) -> Self {
        Self { reasons, ..self }
    }

    /// Takes the functions that it does not clone from an earlier target: the first, which is the
    /// default, or one that clones every function.
    #[must_use]
    pub fn based_on(self, base: u32) -> Self {
        Self { base, ..self }
    }

    /// Marks the target's functions `optsize`.
    #[must_use]
    pub fn with_opt_size(self) -> Self {
        Self { opt_size: true, ..self }
    }

    /// Marks the target's functions `minsize`, unless they are marked `optsize`.
    #[must_use]
    pub fn with_min_size(self) -> Self {
        Self { min_size: true, ..self }
    }

    /// The CPU's name.
    pub fn cpu(&self) -> &str {
        &self.cpu
    }

    /// The features, such as `+avx2,-fma`.
    pub fn features(&self) -> &str {
        &self.features
    }

    /// The index of the target whose functions stand in for those that this one does not clone.
    pub fn base(&self) -> u32 {
        self.base
    }

    /// Whether the target clones every function.
    pub fn clones_all(&self) -> bool {
        self.clones_all
    }

    /// What else makes it clone a function.
    pub fn reasons(&self) -> CloneReasons {
        self.reasons
    }

    /// Whether its functions are optimised for size.
    pub fn opt_size(&self) -> bool {
        self.opt_size
    }

    /// Whether its functions are optimised for the least size.
    pub fn min_size(&self) -> bool {
        self.min_size
    }
}

/// The targets in a module's `julia.mv.specs` flag, if it has one, decoded for `runtime`'s dialect.
///
/// # Errors
/// [`ErrorKind::MultiVersioning`](juliair_core::ErrorKind::MultiVersioning) if the flag is malformed, and
/// [`ErrorKind::InvalidIr`](juliair_core::ErrorKind::InvalidIr) if the module is.
pub fn target_specs(
    module: &inkwell::module::Module<'_>,
    runtime: &Runtime,
) -> Result<Option<Vec<CloneTarget>>, Error> {
    juliair_core::verify_module(module)?;
    juliair_core::inspect_trusted(module, runtime, read)
}

/// The index of the target that leads the group of the target at `index`.
pub(super) fn leader(targets: &[CloneTarget], index: usize) -> usize {
    if index == 0 || targets[index].clones_all { index } else { targets[index].base as usize }
}

/// The module's targets, or else those that the pass was given.
pub(super) fn resolve(given: Option<&[CloneTarget]>, cx: &PassContext<'_>) -> Result<Vec<CloneTarget>, Error> {
    let encoding = Encoding::of(cx.dialect());
    // A dialect may imply some reasons and lack others.
    let as_stored = |target: &CloneTarget| encoding.decode(target.clone(), encoding.encode(target));
    let given = given.map(|given| given.iter().map(as_stored).collect::<Vec<_>>());
    match (read(cx)?, given) {
        (Some(own), Some(given)) if own != given => Err(problem(
            format!("the module's `{SPECS}` flag lists other targets than the pass was given"),
            "give the pass no targets, or remove the flag",
        )),
        (Some(own), _) => Ok(own),
        (None, Some(given)) => validate(given, cx.dialect()),
        (None, None) => Err(problem(
            format!("the module has `julia.mv.enable`, but no targets in a `{SPECS}` flag"),
            "add that flag, or give the targets with `MultiVersioning::with_targets`",
        )),
    }
}

/// Stores the targets in the module, unless it has them.
pub(super) fn record(targets: &[CloneTarget], cx: &PassContext<'_>) {
    let (module, encoding) = (cx.module(), Encoding::of(cx.dialect()));
    let text = |text| Some(module.metadata_string(text));
    let number = |number: u32| module.int(32, number.into()).to_metadata();
    let nodes: Vec<_> = targets
        .iter()
        .map(|target| [text(&target.cpu), text(&target.features), number(target.base), number(encoding.encode(target))])
        .map(|fields| Some(module.metadata_node(&fields)))
        .collect();
    module.add_flag(FlagMerge::MustMatch, SPECS, module.metadata_node(&nodes));
}

fn read(cx: &PassContext<'_>) -> Result<Option<Vec<CloneTarget>>, Error> {
    let Some(list) = cx.module().flag(SPECS) else { return Ok(None) };
    let encoding = Encoding::of(cx.dialect());
    let targets = list.operands().enumerate().map(|(index, node)| {
        node.and_then(|node| parse(node, &encoding)).ok_or_else(|| {
            problem(
                format!("target {index} of the `{SPECS}` flag is malformed"),
                r#"write each as `!{!"cpu", !"features", i32 base, i32 flags}`"#,
            )
        })
    });
    validate(targets.collect::<Result<_, _>>()?, cx.dialect()).map(Some)
}

fn parse(node: Metadata<'_>, encoding: &Encoding) -> Option<CloneTarget> {
    let text = |index| node.operand(index)?.as_string();
    let number = |index| u32::try_from(node.operand(index)?.as_value()?.as_u64()?).ok();
    let target = encoding.decode(CloneTarget::new(text(0)?, text(1)?).based_on(number(2)?), number(3)?);
    (node.operand_count() == 4).then_some(target)
}

fn validate(targets: Vec<CloneTarget>, dialect: Dialect) -> Result<Vec<CloneTarget>, Error> {
    if targets.is_empty() {
        return Err(problem(
            "the list of targets is empty",
            "list at least the CPU that the original functions are for",
        ));
    }
    let is_leader = |index: usize| index == 0 || targets[index].clones_all;
    let misplaced = (1..targets.len()).filter(|&index| !targets[index].clones_all).find(|&index| {
        let base = leader(&targets, index);
        base >= index || !is_leader(base)
    });
    match misplaced {
        None => Ok(targets),
        Some(index) => Err(problem(
            format!(
                "target {index} (`{}`) is based on target {}, which is not an earlier one that clones every function",
                targets[index].cpu, targets[index].base
            ),
            format!("base it on target 0 or on such a target, and check that the IR is Julia {}'s", dialect.version()),
        )),
    }
}

/// The bits of a target's flags.
struct Encoding {
    clones_all: u32,
    opt_size: u32,
    min_size: u32,
    reasons: &'static [(CloneReasons, u32)],
    implied: CloneReasons,
    lacking: CloneReasons,
}

impl Encoding {
    fn of(dialect: Dialect) -> Self {
        use CloneReasons as R;
        let lacking = if dialect.has(Behaviour::HAS_BFLOAT) { R::empty() } else { R::BFLOAT16 };
        if dialect.has(Behaviour::PACKED_TARGET_FLAGS) {
            let reasons = &[(R::MATH, 8), (R::SIMD, 16), (R::FLOAT16, 32), (R::BFLOAT16, 64)];
            Self { clones_all: 1, opt_size: 2, min_size: 4, reasons, implied: R::LOOP | R::CPU, lacking }
        } else {
            let reasons =
                &[(R::MATH, 4), (R::LOOP, 8), (R::SIMD, 16), (R::CPU, 256), (R::FLOAT16, 512), (R::BFLOAT16, 1024)];
            Self { clones_all: 2, opt_size: 64, min_size: 128, reasons, implied: R::empty(), lacking }
        }
    }

    fn encode(&self, target: &CloneTarget) -> u32 {
        let switches =
            [(target.clones_all, self.clones_all), (target.opt_size, self.opt_size), (target.min_size, self.min_size)];
        let reasons = self.reasons.iter().map(|&(reason, bit)| ((target.reasons - self.lacking).contains(reason), bit));
        switches.into_iter().chain(reasons).filter(|&(is_set, _)| is_set).map(|(_, bit)| bit).sum()
    }

    /// `target` with these flags. Bits that only Julia's loader reads are ignored.
    fn decode(&self, target: CloneTarget, flags: u32) -> CloneTarget {
        let has = |bit: u32| flags & bit != 0;
        let reasons: CloneReasons =
            self.reasons.iter().filter(|(_, bit)| has(*bit)).map(|(reason, _)| *reason).collect();
        CloneTarget {
            clones_all: has(self.clones_all),
            opt_size: has(self.opt_size),
            min_size: has(self.min_size),
            reasons: (reasons | self.implied) - self.lacking,
            ..target
        }
    }
}
