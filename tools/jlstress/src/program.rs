//! Random programs, as trees that mean something whatever is removed from them, so that any shrinking is valid.
//!
//! Statements read and assign a few variables of each sort: objects, derived pointers, vectors, aggregates. LLVM's
//! `mem2reg` later turns those into phis.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::dice::Dice;
use crate::feature::{Feature, Selection};
use crate::subject::Subject;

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
    ThrowObject,
    ReadPlace,
    WritePlace,
    CopyMemory,
    MaskedAccess,
    Exchange,
    CalleeWrite,
    Gather,
    LaneIntrinsic,
    Scalable,
    ScalableObjects,
    BareAddress,
    Padding,
    Buffer,
    MemoryBuffer,
    WatchChild,
    TailCallLoop,
}

/// What a routine does, mostly to one of the objects that it has. Those are called parcels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Read,
    Safepoint,
    WriteNumber,
    WriteChild,
    /// Stores one parcel in another.
    WriteInner,
    WriteBytes,
    ReadType,
    Compare,
    New,
    Merge,
    Call,
    Return,
    CallCode,
    WriteCode,
    Keep,
    /// On some paths, lets a parcel escape and then passes it.
    KeepAndCall,
    /// Passes a new parcel that it never uses again, often to a routine that may keep it.
    GiveAway,
    /// Passes a new parcel that then may escape in two places, and so is not worth sinking.
    CallAndKeep,
    /// Has the runtime change the last parcel that it has kept.
    Disturb,
    /// Asks the runtime for that parcel.
    Fetch,
    Raise,
    /// Calls a function that may raise no object.
    MayRaise,
    /// Passes a derived pointer.
    Lend,
}

#[derive(Clone, Debug)]
pub struct Routine {
    /// Chooses its result, its linkage and how it returns.
    pub dice: Dice,
    pub steps: Vec<(Step, Dice)>,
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
    Loop,
    /// Its body has a new stack struct.
    StackStruct,
    /// Its body has new stack memory of no type.
    UntypedStack,
    /// Its body has a new record.
    Record,
    /// It zeroes a record and later fills it. Its body runs in between, or has the record.
    LateRecord,
    /// Its body is in a loop that may fill a stack struct.
    UnfilledStack,
    /// Its body is that of a new function, at the bottom of a recursion.
    Recursion,
    /// Its body runs while objects are preserved, whose addresses are then compared.
    Identity,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Op(Op, Dice),
    Scope(Scope, Dice, Vec<Statement>),
    /// Blocks that each go on to the next, unless the program's input sends them elsewhere.
    Graph(Vec<Block>),
    /// Routines that may call each other. The steps of the first are taken in place, and it calls the second.
    Family(Vec<Routine>),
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
const OPS: [(Op, usize, Option<Feature>); 43] = [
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
    (Op::ThrowObject, 2, Some(Feature::ThrownObjects)),
    (Op::ReadPlace, 3, None),
    (Op::WritePlace, 3, None),
    (Op::CopyMemory, 4, Some(Feature::Copies)),
    (Op::MaskedAccess, 3, Some(Feature::MaskedAccesses)),
    (Op::Exchange, 3, Some(Feature::Exchanges)),
    (Op::CalleeWrite, 2, Some(Feature::CalleeWrites)),
    (Op::Gather, 2, Some(Feature::Gathers)),
    (Op::LaneIntrinsic, 2, Some(Feature::LaneIntrinsics)),
    (Op::Scalable, 3, Some(Feature::Scalable)),
    (Op::ScalableObjects, 3, Some(Feature::ScalableObjects)),
    (Op::BareAddress, 2, Some(Feature::BareAddresses)),
    (Op::Padding, 3, Some(Feature::Padding)),
    (Op::Buffer, 2, Some(Feature::Buffers)),
    (Op::MemoryBuffer, 2, Some(Feature::MemoryBuffers)),
    (Op::WatchChild, 1, Some(Feature::WeakReferences)),
    (Op::TailCallLoop, 1, Some(Feature::TailCalls)),
];

const STEPS: [(Step, usize, Option<Feature>); 23] = [
    (Step::Read, 4, None),
    (Step::Safepoint, 1, None),
    (Step::WriteNumber, 4, None),
    (Step::WriteChild, 4, None),
    (Step::WriteInner, 1, None),
    (Step::WriteBytes, 1, None),
    (Step::ReadType, 1, None),
    (Step::Compare, 3, None),
    (Step::New, 1, None),
    (Step::Merge, 1, None),
    (Step::Call, 5, None),
    (Step::Return, 1, None),
    (Step::CallCode, 5, Some(Feature::Closures)),
    (Step::WriteCode, 2, Some(Feature::Closures)),
    (Step::Keep, 3, Some(Feature::KeptParcels)),
    (Step::GiveAway, 2, Some(Feature::KeptParcels)),
    (Step::KeepAndCall, 1, Some(Feature::KeptParcels)),
    (Step::CallAndKeep, 2, Some(Feature::KeptParcels)),
    (Step::Disturb, 3, Some(Feature::KeptParcels)),
    (Step::Fetch, 1, Some(Feature::KeptParcels)),
    (Step::Raise, 4, Some(Feature::Raises)),
    (Step::MayRaise, 2, Some(Feature::Raises)),
    (Step::Lend, 2, Some(Feature::DerivedArguments)),
];

const SCOPES: [(Scope, usize, Option<Feature>); 15] = [
    (Scope::Node, 3, Some(Feature::Nodes)),
    (Scope::Cell, 4, Some(Feature::Cells)),
    (Scope::Memory, 2, Some(Feature::Memory)),
    (Scope::Preserve, 3, Some(Feature::Preserve)),
    (Scope::Try, 2, Some(Feature::Setjmp)),
    (Scope::Invoke, 2, Some(Feature::Invoke)),
    (Scope::Unreachable, 1, Some(Feature::Unreachable)),
    (Scope::Loop, 5, Some(Feature::CountedLoops)),
    (Scope::StackStruct, 4, Some(Feature::StackStructs)),
    (Scope::UntypedStack, 2, Some(Feature::UntypedStack)),
    (Scope::Record, 4, Some(Feature::Records)),
    (Scope::LateRecord, 3, Some(Feature::DirtyCells)),
    (Scope::UnfilledStack, 2, Some(Feature::DirtyStacks)),
    (Scope::Recursion, 1, Some(Feature::Recursion)),
    (Scope::Identity, 1, Some(Feature::Identity)),
];

/// How deep statements nest.
const DEPTH: u32 = 3;
/// How many times more frequent a campaign makes the statements that it aims at.
const FAVOUR: usize = 3;
/// A family is as large as dozens of other statements.
const OPS_PER_FAMILY: u32 = 30;

/// Whether a program of these features may have `choice`.
fn allows<T: PartialEq>(table: &[(T, usize, Option<Feature>)], choice: T, features: &[Feature]) -> bool {
    table.iter().any(|(its, _, feature)| *its == choice && feature.is_none_or(|feature| features.contains(&feature)))
}

impl Op {
    pub fn is_allowed_by(self, features: &[Feature]) -> bool {
        allows(&OPS, self, features)
    }
}

impl Step {
    pub fn is_allowed_by(self, features: &[Feature]) -> bool {
        allows(&STEPS, self, features)
    }
}

impl Scope {
    pub fn is_allowed_by(self, features: &[Feature]) -> bool {
        allows(&SCOPES, self, features)
    }
}

/// The program of this seed, and the ways to shrink it.
pub fn generate(seed: u64, subject: &Subject, selection: &Selection) -> impl ValueTree<Value = Program> + use<> {
    let key = [seed.to_le_bytes(); 4].concat();
    let mut runner = TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &key));
    let features = selection.choose(Dice::new(runner.rng().random()), |feature| subject.has(feature));
    let (ops, scopes) = (weighted(&OPS, &features, selection), weighted(&SCOPES, &features, selection));

    let op = (select(ops), dice()).prop_map(|(op, dice)| Statement::Op(op, dice));
    let simple = if features.contains(&Feature::Routines) {
        let weight = if selection.favours(Feature::Routines) { FAVOUR as u32 } else { 1 };
        prop_oneof![OPS_PER_FAMILY => op, weight => family(weighted(&STEPS, &features, selection))].boxed()
    } else {
        op.boxed()
    };
    let body = vec(statement(&simple, &scopes, DEPTH), 0..12);
    let function = (dice(), body).prop_map(|(dice, body)| Function { dice, body });
    let program = vec(function, 1..4).prop_map(move |functions| Program { features: features.clone(), functions });
    program.new_tree(&mut runner).expect("no strategy here rejects a value")
}

fn dice() -> impl Strategy<Value = Dice> {
    any::<u32>().prop_map(|seed| Dice::new(seed.into())).no_shrink()
}

fn weighted<T: Copy>(table: &[(T, usize, Option<Feature>)], features: &[Feature], selection: &Selection) -> Vec<T> {
    let mut choices = Vec::new();
    for &(choice, weight, feature) in table {
        let weight = match feature {
            Some(feature) if !features.contains(&feature) => 0,
            Some(feature) if selection.favours(feature) => FAVOUR * weight,
            _ => weight,
        };
        choices.extend(std::iter::repeat_n(choice, weight));
    }
    choices
}

fn family(steps: Vec<Step>) -> impl Strategy<Value = Statement> {
    let routine = (dice(), vec((select(steps), dice()), 0..5)).prop_map(|(dice, steps)| Routine { dice, steps });
    vec(routine, 2..6).prop_map(Statement::Family)
}

/// `simple` gives the statements that have no others inside.
fn statement(simple: &BoxedStrategy<Statement>, scopes: &[Scope], depth: u32) -> BoxedStrategy<Statement> {
    let op = simple.clone();
    let Some(inner) = depth.checked_sub(1).map(|depth| statement(simple, scopes, depth)) else { return op };
    let block = (vec(inner.clone(), 0..4), vec(0..12u8, 0..3)).prop_map(|(body, jumps)| Block { body, jumps });
    let graph = vec(block, 1..5).prop_map(Statement::Graph);
    if scopes.is_empty() {
        return prop_oneof![10 => op, 2 => graph].boxed();
    }
    let scope = (select(scopes.to_vec()), dice(), vec(inner, 0..6))
        .prop_map(|(scope, dice, body)| Statement::Scope(scope, dice, body));
    prop_oneof![20 => op, 3 => graph, 6 => scope].boxed()
}
