//! Random programs, as trees that mean something whatever is removed from them, so that any shrinking is valid.
//!
//! Statements read and assign a few variables of each sort: objects, derived pointers, vectors, aggregates. LLVM's
//! `mem2reg` later turns those into phis.

use clap::ValueEnum;
use juliair_core::dialect::{Behaviour, Dialect, Version};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::dice::Dice;

/// A construct that programs may be generated without.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Feature {
    /// Edges between any two blocks of a graph, not only back to its first
    Irreducible,
    /// Blocks that nothing jumps to
    Unreachable,
    /// Pointers into objects
    Derived,
    /// Pointers from julia.gc_loaded
    Loaded,
    /// Vectors of objects
    Vectors,
    /// Vectors of derived pointers, and gathers through them
    DerivedVectors,
    /// Lanes chosen at run time
    VariableLanes,
    /// Structs and arrays that hold objects
    Aggregates,
    /// Objects in allocas
    StackRoots,
    /// Allocas of objects that are aligned above 16 bytes
    OverAligned,
    /// Selects and phis of allocas that hold objects
    AllocaChoices,
    /// Results through sret and returned roots
    Sret,
    /// Preserve regions
    Preserve,
    /// Preserve regions that do not end on every path, or that use an address taken before them
    LoosePreserve,
    /// Stores to fields, with their write barriers
    Barriers,
    /// Immutable fields and constant globals
    Immutables,
    /// Atomic and volatile accesses
    Atomics,
    /// Allocations with fields that hold objects
    Nodes,
    /// Allocations of plain bits
    Cells,
    /// Fields that stay null across a safepoint before they are set
    LateFields,
    /// Exception handlers
    Setjmp,
    /// invoke, landingpad and resume
    Invoke,
    /// musttail calls
    Musttail,
    /// Safepoint polls, GC transitions, julia.call, julia.typeof and callee-rooted arguments
    Intrinsics,
    /// julia.atomicmodify, from Julia 1.13
    AtomicModify,
    /// Bundles that zero a new object, from Julia 1.13
    Zeroing,
    /// The GC stack as a parameter, from Julia 1.13
    GcStackParameter,
    /// julia.gc_alloc_memory, from Julia 1.14
    Memory,
    /// Cancellation points, from Julia 1.14
    Cancellation,
}

impl Feature {
    pub fn exists_in(self, dialect: Dialect) -> bool {
        match self {
            Self::AtomicModify => dialect.has(Behaviour::HAS_ATOMIC_MODIFY),
            Self::Zeroing => dialect.version() >= Version::V1_13,
            Self::GcStackParameter => dialect.has(Behaviour::GCSTACK_ATTRIBUTE),
            Self::Memory => dialect.has(Behaviour::OPTIMISES_MEMORY_ALLOCATIONS),
            Self::Cancellation => dialect.has(Behaviour::HAS_RESET_REGIONS),
            _ => true,
        }
    }
}

/// A statement without statements inside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Safepoint,
    Make,
    Observe,
    ReadNumber,
    WriteNumber,
    Copy,
    Select,
    LoadField,
    StoreField,
    Call,
    Leave,
    Immutable,
    Allocate,
    AtomicField,
    Intrinsic,
    Derived,
    Loaded,
    Vector,
    DerivedVector,
    Aggregate,
    StackRoot,
    Cell,
    Raw,
    Throw,
    Modify,
    Cancel,
}

/// A statement around other statements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// Its body prefers a new object to the variables.
    Node,
    /// Its body has a new object of plain bits.
    Cell,
    /// Its body runs while a new `Memory` is in use.
    Memory,
    Preserve,
    Try,
    /// Its body is the landing pad.
    Invoke,
    Unreachable,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Op(Op, Dice),
    Scope(Scope, Dice, Vec<Statement>),
    /// Blocks that each go on to the next, unless the program's input sends them elsewhere.
    Graph(Vec<Block>),
}

#[derive(Clone, Debug)]
pub struct Block {
    pub body: Vec<Statement>,
    /// Other blocks that it may jump to, modulo their number.
    pub jumps: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Chooses its calling convention, the first values of its variables, and how it returns.
    pub dice: Dice,
    pub body: Vec<Statement>,
}

/// The first function is the entry. Each calls only later ones.
#[derive(Clone, Debug)]
pub struct Program {
    pub features: Vec<Feature>,
    pub functions: Vec<Function>,
}

/// Each operation with its weight and the feature that it needs.
const OPS: [(Op, usize, Option<Feature>); 26] = [
    (Op::Safepoint, 3, None),
    (Op::Make, 5, None),
    (Op::Observe, 2, None),
    (Op::ReadNumber, 3, None),
    (Op::WriteNumber, 1, None),
    (Op::Copy, 1, None),
    (Op::Select, 2, None),
    (Op::LoadField, 2, None),
    (Op::StoreField, 4, Some(Feature::Barriers)),
    (Op::Call, 2, None),
    (Op::Leave, 1, None),
    (Op::Immutable, 3, Some(Feature::Immutables)),
    (Op::Allocate, 2, Some(Feature::Nodes)),
    (Op::AtomicField, 1, Some(Feature::Atomics)),
    (Op::Intrinsic, 2, Some(Feature::Intrinsics)),
    (Op::Derived, 5, Some(Feature::Derived)),
    (Op::Loaded, 3, Some(Feature::Loaded)),
    (Op::Vector, 5, Some(Feature::Vectors)),
    (Op::DerivedVector, 4, Some(Feature::DerivedVectors)),
    (Op::Aggregate, 5, Some(Feature::Aggregates)),
    (Op::StackRoot, 4, Some(Feature::StackRoots)),
    (Op::Cell, 6, Some(Feature::Cells)),
    (Op::Raw, 2, Some(Feature::Preserve)),
    (Op::Throw, 1, Some(Feature::Setjmp)),
    (Op::Modify, 2, Some(Feature::AtomicModify)),
    (Op::Cancel, 2, Some(Feature::Cancellation)),
];

const SCOPES: [(Scope, usize, Option<Feature>); 7] = [
    (Scope::Node, 3, Some(Feature::Nodes)),
    (Scope::Cell, 4, Some(Feature::Cells)),
    (Scope::Memory, 2, Some(Feature::Memory)),
    (Scope::Preserve, 3, Some(Feature::Preserve)),
    (Scope::Try, 2, Some(Feature::Setjmp)),
    (Scope::Invoke, 2, Some(Feature::Invoke)),
    (Scope::Unreachable, 1, Some(Feature::Unreachable)),
];

/// How deep statements nest.
const DEPTH: u32 = 3;

/// The program of this seed, and the ways to shrink it.
pub fn generate(seed: u64, dialect: Dialect, without: &[Feature]) -> impl ValueTree<Value = Program> + use<> {
    let key = [seed.to_le_bytes(); 4].concat();
    let mut runner = TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &key));
    // With only some of the features, each is frequent enough to meet itself and the others.
    let mut features = Feature::value_variants().to_vec();
    features
        .retain(|feature| runner.rng().random_bool(0.55) && feature.exists_in(dialect) && !without.contains(feature));

    let function = (dice(), vec(statement(&features, DEPTH), 0..12)).prop_map(|(dice, body)| Function { dice, body });
    let program = vec(function, 1..4).prop_map(move |functions| Program { features: features.clone(), functions });
    program.new_tree(&mut runner).expect("no strategy here rejects a value")
}

fn dice() -> impl Strategy<Value = Dice> {
    any::<u32>().prop_map(|seed| Dice::new(seed.into())).no_shrink()
}

fn weighted<T: Copy>(table: &[(T, usize, Option<Feature>)], features: &[Feature]) -> Vec<T> {
    let allowed = table.iter().filter(|(.., feature)| feature.is_none_or(|feature| features.contains(&feature)));
    allowed.flat_map(|&(choice, weight, _)| std::iter::repeat_n(choice, weight)).collect()
}

fn statement(features: &[Feature], depth: u32) -> BoxedStrategy<Statement> {
    let op = (select(weighted(&OPS, features)), dice()).prop_map(|(op, dice)| Statement::Op(op, dice)).boxed();
    let Some(inner) = depth.checked_sub(1).map(|depth| statement(features, depth)) else { return op };
    let block = (vec(inner.clone(), 0..4), vec(0..12u8, 0..3)).prop_map(|(body, jumps)| Block { body, jumps });
    let graph = vec(block, 1..5).prop_map(Statement::Graph);
    let scopes = weighted(&SCOPES, features);
    if scopes.is_empty() {
        return prop_oneof![10 => op, 2 => graph].boxed();
    }
    let scope =
        (select(scopes), dice(), vec(inner, 0..7)).prop_map(|(scope, dice, body)| Statement::Scope(scope, dice, body));
    prop_oneof![10 => op, 2 => graph, 2 => scope].boxed()
}
