//! The enumerations that classify values and types. The bridge produces only these numbers.

use crate::ffi::Plain;

/// What a value is: its opcode, if it is an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Kind {
    /// A value of none of the other kinds.
    Other = 0,
    /// The `ret` instruction.
    Ret = 1,
    /// The `br` instruction.
    Br = 2,
    /// The `switch` instruction.
    Switch = 3,
    /// The `indirectbr` instruction.
    IndirectBr = 4,
    /// The `invoke` instruction.
    Invoke = 5,
    /// The `unreachable` instruction.
    Unreachable = 7,
    /// The `add` instruction.
    Add = 8,
    /// The `fadd` instruction.
    FAdd = 9,
    /// The `sub` instruction.
    Sub = 10,
    /// The `fsub` instruction.
    FSub = 11,
    /// The `mul` instruction.
    Mul = 12,
    /// The `fmul` instruction.
    FMul = 13,
    /// The `udiv` instruction.
    UDiv = 14,
    /// The `sdiv` instruction.
    SDiv = 15,
    /// The `fdiv` instruction.
    FDiv = 16,
    /// The `urem` instruction.
    URem = 17,
    /// The `srem` instruction.
    SRem = 18,
    /// The `frem` instruction.
    FRem = 19,
    /// The `shl` instruction.
    Shl = 20,
    /// The `lshr` instruction.
    LShr = 21,
    /// The `ashr` instruction.
    AShr = 22,
    /// The `and` instruction.
    And = 23,
    /// The `or` instruction.
    Or = 24,
    /// The `xor` instruction.
    Xor = 25,
    /// The `alloca` instruction.
    Alloca = 26,
    /// The `load` instruction.
    Load = 27,
    /// The `store` instruction.
    Store = 28,
    /// The `getelementptr` instruction.
    Gep = 29,
    /// The `trunc` instruction.
    Trunc = 30,
    /// The `zext` instruction.
    ZExt = 31,
    /// The `sext` instruction.
    SExt = 32,
    /// The `fptoui` instruction.
    FpToUi = 33,
    /// The `fptosi` instruction.
    FpToSi = 34,
    /// The `uitofp` instruction.
    UiToFp = 35,
    /// The `sitofp` instruction.
    SiToFp = 36,
    /// The `fptrunc` instruction.
    FpTrunc = 37,
    /// The `fpext` instruction.
    FpExt = 38,
    /// The `ptrtoint` instruction.
    PtrToInt = 39,
    /// The `inttoptr` instruction.
    IntToPtr = 40,
    /// The `bitcast` instruction.
    BitCast = 41,
    /// The `icmp` instruction.
    ICmp = 42,
    /// The `fcmp` instruction.
    FCmp = 43,
    /// The `phi` instruction.
    Phi = 44,
    /// The `call` instruction.
    Call = 45,
    /// The `select` instruction.
    Select = 46,
    /// The `va_arg` instruction.
    VaArg = 49,
    /// The `extractelement` instruction.
    ExtractElement = 50,
    /// The `insertelement` instruction.
    InsertElement = 51,
    /// The `shufflevector` instruction.
    ShuffleVector = 52,
    /// The `extractvalue` instruction.
    ExtractValue = 53,
    /// The `insertvalue` instruction.
    InsertValue = 54,
    /// The `fence` instruction.
    Fence = 55,
    /// The `cmpxchg` instruction.
    CmpXchg = 56,
    /// The `atomicrmw` instruction.
    AtomicRmw = 57,
    /// The `resume` instruction.
    Resume = 58,
    /// The `landingpad` instruction.
    LandingPad = 59,
    /// The `addrspacecast` instruction.
    AddrSpaceCast = 60,
    /// The `cleanupret` instruction.
    CleanupRet = 61,
    /// The `catchret` instruction.
    CatchRet = 62,
    /// The `catchpad` instruction.
    CatchPad = 63,
    /// The `cleanuppad` instruction.
    CleanupPad = 64,
    /// The `catchswitch` instruction.
    CatchSwitch = 65,
    /// The `fneg` instruction.
    FNeg = 66,
    /// The `callbr` instruction.
    CallBr = 67,
    /// The `freeze` instruction.
    Freeze = 68,
    /// An instruction that is newer than this list.
    OtherInstruction = 99,
    /// A function's parameter.
    Argument,
    /// A basic block, as an operand.
    Block,
    /// Inline assembly.
    InlineAsm,
    /// Metadata, as an operand.
    Metadata,
    /// A function.
    Function,
    /// A global variable.
    GlobalVariable,
    /// An alias.
    GlobalAlias,
    /// An indirect function.
    GlobalIfunc,
    /// An integer constant.
    ConstantInt,
    /// A floating-point constant.
    ConstantFloat,
    /// A null pointer.
    Null,
    /// `zeroinitializer`.
    Zero,
    /// `undef`.
    Undef,
    /// `poison`.
    Poison,
    /// A constant struct, array or vector whose operands are its elements.
    ConstantAggregate,
    /// A constant array or vector of plain numbers.
    ConstantData,
    /// A constant expression; see [`Value::operator`](super::Value::operator).
    ConstantExpr,
    /// Any other constant, such as a block's address.
    OtherConstant,
}

impl Kind {
    /// Whether values of this kind are instructions.
    #[inline]
    pub fn is_instruction(self) -> bool {
        (Self::Ret as u8..=Self::OtherInstruction as u8).contains(&(self as u8))
    }

    /// Whether values of this kind are constants, as globals are.
    #[inline]
    pub fn is_constant(self) -> bool {
        self as u8 >= Self::Function as u8
    }

    /// Whether values of this kind are functions, global variables, aliases or indirect functions.
    #[inline]
    pub fn is_global(self) -> bool {
        matches!(self, Self::Function | Self::GlobalVariable | Self::GlobalAlias | Self::GlobalIfunc)
    }

    /// Whether this is `call`, `invoke` or `callbr`.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }
}

/// What a type is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum TypeKind {
    /// A type of none of the other kinds.
    Other = 0,
    /// `void`.
    Void,
    /// An integer of any width.
    Integer,
    /// A pointer.
    Pointer,
    /// `half`.
    Half,
    /// `bfloat`.
    BFloat,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// A floating-point type wider than `double`.
    WideFloat,
    /// A struct.
    Struct,
    /// An array.
    Array,
    /// A vector of fixed length.
    Vector,
    /// A vector whose length depends on the CPU.
    ScalableVector,
    /// A function's signature.
    Function,
    /// `token`.
    Token,
}

/// The ordering of an atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Ordering {
    /// A plain access.
    NotAtomic = 0,
    /// `unordered`.
    Unordered = 1,
    /// `monotonic`.
    Monotonic = 2,
    /// `acquire`.
    Acquire = 4,
    /// `release`.
    Release = 5,
    /// `acq_rel`.
    AcquireRelease = 6,
    /// `seq_cst`.
    SequentiallyConsistent = 7,
}

/// How `icmp` compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum IntPredicate {
    /// `eq`.
    Eq = 32,
    /// `ne`.
    Ne,
    /// `ugt`.
    Ugt,
    /// `uge`.
    Uge,
    /// `ult`.
    Ult,
    /// `ule`.
    Ule,
    /// `sgt`.
    Sgt,
    /// `sge`.
    Sge,
    /// `slt`.
    Slt,
    /// `sle`.
    Sle,
}

bitflags::bitflags! {
    /// The liberties that a floating-point operation allows.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[repr(transparent)]
    pub struct FastMath: u32 {
        /// `reassoc`.
        const REASSOCIATE = 1 << 0;
        /// `nnan`.
        const NO_NANS = 1 << 1;
        /// `ninf`.
        const NO_INFINITIES = 1 << 2;
        /// `nsz`.
        const NO_SIGNED_ZEROS = 1 << 3;
        /// `arcp`.
        const RECIPROCAL = 1 << 4;
        /// `contract`.
        const CONTRACT = 1 << 5;
        /// `afn`.
        const APPROXIMATE = 1 << 6;
    }
}

impl Plain for Kind {}
impl Plain for TypeKind {}
impl Plain for Ordering {}
impl Plain for IntPredicate {}
impl Plain for FastMath {}
