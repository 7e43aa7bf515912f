// Reading and editing values, instructions and blocks.
#include "scope.h"
#include "verify.h"

#include <llvm-c/Core.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <array>

using namespace llvm;
using namespace juliair;

namespace {

// `Kind` in src/ir/kind.rs. Instructions use the C API's stable opcode numbers.
enum Kind : uint8_t {
  KindOther = 0,
  KindOtherInstruction = 99,
  KindArgument,
  KindBlock,
  KindInlineAsm,
  KindMetadata,
  KindFunction,
  KindGlobalVariable,
  KindGlobalAlias,
  KindGlobalIfunc,
  KindConstantInt,
  KindConstantFloat,
  KindNull,
  KindZero,
  KindUndef,
  KindPoison,
  KindConstantAggregate,
  KindConstantData,
  KindConstantExpr,
  KindOtherConstant,
};

// clang-format off
#define JULIAIR_CASTS(X) \
  X(Trunc) X(ZExt) X(SExt) X(FPToUI) X(FPToSI) X(UIToFP) X(SIToFP) X(FPTrunc) X(FPExt) X(PtrToInt) X(IntToPtr) \
  X(BitCast) X(AddrSpaceCast)
#define JULIAIR_OPCODES(X) \
  X(Ret) X(Br) X(Switch) X(IndirectBr) X(Invoke) X(Unreachable) X(CallBr) X(FNeg) X(Add) X(FAdd) X(Sub) X(FSub) \
  X(Mul) X(FMul) X(UDiv) X(SDiv) X(FDiv) X(URem) X(SRem) X(FRem) X(Shl) X(LShr) X(AShr) X(And) X(Or) X(Xor) \
  X(Alloca) X(Load) X(Store) X(GetElementPtr) X(ICmp) X(FCmp) X(PHI) X(Call) X(Select) X(VAArg) X(ExtractElement) \
  X(InsertElement) X(ShuffleVector) X(ExtractValue) X(InsertValue) X(Freeze) X(Fence) X(AtomicCmpXchg) \
  X(AtomicRMW) X(Resume) X(LandingPad) X(CleanupRet) X(CatchRet) X(CatchPad) X(CleanupPad) X(CatchSwitch) \
  JULIAIR_CASTS(X)
// clang-format on

constexpr std::array<uint8_t, 256> kindsByValueId() {
  std::array<uint8_t, 256> Kinds{};
  for (unsigned Id = Value::ConstantFirstVal; Id <= Value::ConstantLastVal; ++Id)
    Kinds[Id] = KindOtherConstant;
  for (unsigned Id = Value::InstructionVal; Id < Kinds.size(); ++Id)
    Kinds[Id] = KindOtherInstruction;
#define X(Name) Kinds[Value::InstructionVal + Instruction::Name] = LLVM##Name;
  JULIAIR_OPCODES(X)
#undef X
  Kinds[Value::ArgumentVal] = KindArgument;
  Kinds[Value::BasicBlockVal] = KindBlock;
  Kinds[Value::InlineAsmVal] = KindInlineAsm;
  Kinds[Value::MetadataAsValueVal] = KindMetadata;
  Kinds[Value::FunctionVal] = KindFunction;
  Kinds[Value::GlobalVariableVal] = KindGlobalVariable;
  Kinds[Value::GlobalAliasVal] = KindGlobalAlias;
  Kinds[Value::GlobalIFuncVal] = KindGlobalIfunc;
  Kinds[Value::ConstantIntVal] = KindConstantInt;
  Kinds[Value::ConstantFPVal] = KindConstantFloat;
  Kinds[Value::ConstantPointerNullVal] = KindNull;
  Kinds[Value::ConstantAggregateZeroVal] = KindZero;
  Kinds[Value::UndefValueVal] = KindUndef;
  Kinds[Value::PoisonValueVal] = KindPoison;
  Kinds[Value::ConstantArrayVal] = Kinds[Value::ConstantStructVal] = Kinds[Value::ConstantVectorVal] =
      KindConstantAggregate;
  Kinds[Value::ConstantDataArrayVal] = Kinds[Value::ConstantDataVectorVal] = KindConstantData;
  Kinds[Value::ConstantExprVal] = KindConstantExpr;
  return Kinds;
}
constexpr std::array<uint8_t, 256> Kinds = kindsByValueId();

// From LLVM 21 on, plain constants keep no list of their uses; no version is asked for one.
bool hasUseList(const Value *V) { return !isa<ConstantData>(V); }

struct UseSite {
  Value *User;
  uint32_t Index;
};

struct Incoming {
  Value *Flowing;
  BasicBlock *From;
};

// An erased instruction has null operands.
bool isErased(const Value *V) { return isa<Instruction>(V) && !cast<Instruction>(V)->getParent(); }

bool takesName(const Value *V) {
  return isa<Instruction, BasicBlock, Argument, GlobalValue>(V) && !V->getType()->isVoidTy();
}

} // namespace

extern "C" {

uint8_t jlir_value_kind(Value *V) { return Kinds[V->getValueID()]; }
uint8_t jlir_value_operator(Value *V) {
  auto *Expression = dyn_cast<ConstantExpr>(V);
  return Kinds[Expression ? Value::InstructionVal + Expression->getOpcode() : V->getValueID()];
}
uint32_t jlir_llvm_opcode(uint8_t Kind) {
  switch (Kind) {
#define X(Name)                                                                                                        \
  case LLVM##Name:                                                                                                     \
    return Instruction::Name;
    JULIAIR_OPCODES(X)
#undef X
  default:
    return 0;
  }
}
Type *jlir_value_type(Value *V) { return V->getType(); }
Text jlir_value_name(Value *V) { return text(V->getName()); }
void jlir_value_assembly(Value *V, Sink<char> Out) {
  if (auto *Assembly = dyn_cast<InlineAsm>(V))
    write(Out, Assembly->getAsmString());
}
bool jlir_value_has_name(Value *V) { return V->hasName(); }
void jlir_value_set_name(Value *V, Text Name) {
  GUARD(rename(V, Name.ref()));
  if (takesName(V))
    V->setName(Name.ref());
}
void jlir_value_take_name(Value *V, Value *From) {
  if (V == From || !takesName(V) || !takesName(From))
    return;
  GUARD(rename(From, ""));
  GUARD(rename(V, From->getName()));
  if (!isa<Function>(V) && !isa<Function>(From))
    return V->takeName(From);
  // Only `setName` tells a function whether it is an intrinsic.
  std::string Name = From->getName().str();
  From->setName("");
  V->setName(Name);
}
uint32_t jlir_value_operand_count(Value *V) { return isa<User>(V) ? cast<User>(V)->getNumOperands() : 0; }
Value *jlir_value_operand(Value *V, uint32_t Index) {
  return Index < jlir_value_operand_count(V) ? cast<User>(V)->getOperand(Index) : nullptr;
}
bool jlir_value_is_used(Value *V) { return hasUseList(V) && !V->use_empty(); }
bool jlir_value_has_one_use(Value *V) { return hasUseList(V) && V->hasOneUse(); }
void jlir_value_uses(Value *V, Sink<UseSite> Out) {
  if (!hasUseList(V))
    return;
  if (Guard::Active && !isa<Instruction, Argument, BasicBlock, GlobalValue>(V)) {
    // The context's other modules share this value.
    for (Use &U : V->uses())
      if (Guard::Active->isOurs(U.getUser()))
        Out.push({U.getUser(), U.getOperandNo()});
    return;
  }
  for (Use &U : V->uses())
    Out.push({U.getUser(), U.getOperandNo()});
}
Value *jlir_value_strip_pointer_casts(Value *V) { return isErased(V) ? V : V->stripPointerCasts(); }
Value *jlir_value_strip_inbounds_offsets(Value *V) { return isErased(V) ? V : V->stripInBoundsOffsets(); }
Value *jlir_value_underlying_object(Value *V) { return isErased(V) ? V : getUnderlyingObject(V); }
bool jlir_value_is_null(Value *V) { return isa<Constant>(V) && cast<Constant>(V)->isNullValue(); }
bool jlir_value_constant_int(Value *V, bool Signed, uint64_t *Out) {
  auto *C = dyn_cast<ConstantInt>(V);
  if (!C || !C->getType()->isIntegerTy() || !(Signed ? C->getValue().isSignedIntN(64) : C->getValue().isIntN(64)))
    return false;
  *Out = Signed ? C->getSExtValue() : C->getZExtValue();
  return true;
}
Value *jlir_value_constant_element(Value *V, uint32_t Index) {
  bool HasElements = V->getType()->isAggregateType() || V->getType()->isVectorTy();
  return isa<Constant>(V) && HasElements ? cast<Constant>(V)->getAggregateElement(Index) : nullptr;
}
uint64_t jlir_value_pointer_alignment(Value *V, Module *M) {
  return V->getType()->isPointerTy() && !isErased(V) ? V->getPointerAlignment(M->getDataLayout()).value() : 1;
}
Type *jlir_gep_source_type(Value *V) {
  return isa<GEPOperator>(V) ? cast<GEPOperator>(V)->getSourceElementType() : nullptr;
}
bool jlir_gep_is_inbounds(Value *V) { return isa<GEPOperator>(V) && cast<GEPOperator>(V)->isInBounds(); }
bool jlir_gep_constant_offset(Value *V, Module *M, int64_t *Out) {
  auto *Gep = dyn_cast<GEPOperator>(V);
  if (!Gep || Gep->getType()->isVectorTy() || isErased(V))
    return false;
  APInt Offset(M->getDataLayout().getIndexSizeInBits(Gep->getPointerAddressSpace()), 0);
  // LLVM 19 reads the first index even if there is none.
  if ((Gep->getNumIndices() && !Gep->accumulateConstantOffset(M->getDataLayout(), Offset)) || !Offset.isSignedIntN(64))
    return false;
  *Out = Offset.getSExtValue();
  return true;
}

BasicBlock *jlir_inst_block(Instruction *I) { return I->getParent(); }
Instruction *jlir_inst_next(Instruction *I) { return I->getParent() ? I->getNextNode() : nullptr; }
Instruction *jlir_inst_previous(Instruction *I) { return I->getParent() ? I->getPrevNode() : nullptr; }
bool jlir_inst_comes_before(Instruction *I, Instruction *Other) {
  return I->getParent() && I->getParent() == Other->getParent() && I->comesBefore(Other);
}
bool jlir_inst_is_terminator(Instruction *I) { return I->isTerminator(); }
bool jlir_inst_may_read(Instruction *I) { return I->getParent() && I->mayReadFromMemory(); }
bool jlir_inst_may_write(Instruction *I) { return I->getParent() && I->mayWriteToMemory(); }
bool jlir_inst_has_side_effects(Instruction *I) {
  // LLVM looks for the pad that an `invoke` unwinds to.
  if (auto *Invoke = dyn_cast<InvokeInst>(I); Invoke && I->getParent())
    if (all_of(*Invoke->getUnwindDest(), [](Instruction &First) { return isa<PHINode>(First); }))
      return true;
  return I->getParent() && I->mayHaveSideEffects();
}
bool jlir_inst_is_volatile(Instruction *I) { return I->getParent() && I->isVolatile(); }
void jlir_inst_set_operand(Instruction *I, uint32_t Index, Value *V) {
  if (Index >= I->getNumOperands())
    return;
  GUARD(setOperand(I, Index, V));
  I->setOperand(Index, V);
}
void jlir_inst_replace_uses(Instruction *I, Value *With) {
  if (I == With)
    return;
  GUARD(replaceUses(I, With));
  replaceUses(I, With);
}
void jlir_inst_move_before(Instruction *I, Instruction *Next) {
  if (I == Next || !I->getParent() || !Next->getParent())
    return;
  GUARD(move(I, Next));
  I->moveBefore(*Next->getParent(), Next->getIterator());
}
void jlir_inst_set_volatile(Instruction *I, bool Volatile) {
  GUARD(editInstruction(I));
  if (isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(I))
    LLVMSetVolatile(wrap(I), Volatile);
}
uint64_t jlir_inst_alignment(Instruction *I) {
  if (auto *Alloca = dyn_cast<AllocaInst>(I))
    return Alloca->getAlign().value();
  if (auto *Modify = dyn_cast<AtomicRMWInst>(I))
    return Modify->getAlign().value();
  if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(I))
    return Exchange->getAlign().value();
  return isa<LoadInst, StoreInst>(I) ? getLoadStoreAlignment(I).value() : 1;
}
void jlir_inst_set_alignment(Instruction *I, uint64_t Bytes) {
  GUARD(editInstruction(I));
  Align Alignment(std::min<uint64_t>(std::max<uint64_t>(bit_floor(Bytes), 1), Value::MaximumAlignment));
  if (auto *Alloca = dyn_cast<AllocaInst>(I))
    Alloca->setAlignment(Alignment);
  else if (auto *Load = dyn_cast<LoadInst>(I))
    Load->setAlignment(Alignment);
  else if (auto *Store = dyn_cast<StoreInst>(I))
    Store->setAlignment(Alignment);
  else if (auto *Modify = dyn_cast<AtomicRMWInst>(I))
    Modify->setAlignment(Alignment);
  else if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(I))
    Exchange->setAlignment(Alignment);
}
// `Ordering` in src/ir/kind.rs has LLVM's numbers.
static_assert(uint8_t(AtomicOrdering::Monotonic) == 2 && uint8_t(AtomicOrdering::Acquire) == 4 &&
              uint8_t(AtomicOrdering::LAST) == 7);
uint8_t jlir_inst_ordering(Instruction *I) {
  if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(I))
    return uint8_t(Exchange->getSuccessOrdering());
  return isa<LoadInst, StoreInst, FenceInst, AtomicRMWInst>(I) ? uint8_t(LLVMGetOrdering(wrap(I))) : 0;
}
void jlir_inst_set_ordering(Instruction *I, uint8_t Ordering) {
  GUARD(editInstruction(I));
  if (auto *Load = dyn_cast<LoadInst>(I))
    Load->setAtomic(AtomicOrdering(Ordering), Ordering ? Load->getSyncScopeID() : SyncScope::ID(SyncScope::System));
  else if (auto *Store = dyn_cast<StoreInst>(I))
    Store->setAtomic(AtomicOrdering(Ordering), Ordering ? Store->getSyncScopeID() : SyncScope::ID(SyncScope::System));
}
uint32_t jlir_inst_predicate(Instruction *I) { return isa<CmpInst>(I) ? cast<CmpInst>(I)->getPredicate() : ~0u; }
uint32_t jlir_inst_fast_math(Instruction *I) { return isa<FPMathOperator>(I) ? LLVMGetFastMathFlags(wrap(I)) : 0; }
void jlir_inst_set_fast_math(Instruction *I, uint32_t Flags) {
  GUARD(editInstruction(I));
  if (isa<FPMathOperator>(I))
    LLVMSetFastMathFlags(wrap(I), Flags);
}
Type *jlir_inst_allocated_type(Instruction *I) {
  return isa<AllocaInst>(I) ? cast<AllocaInst>(I)->getAllocatedType() : nullptr;
}
bool jlir_inst_is_static_alloca(Instruction *I) {
  return isa<AllocaInst>(I) && I->getParent() && cast<AllocaInst>(I)->isStaticAlloca();
}
void jlir_inst_indices(Instruction *I, Sink<uint32_t> Out) {
  if (auto *Extract = dyn_cast<ExtractValueInst>(I))
    Out.extend(Extract->getIndices());
  else if (auto *Insert = dyn_cast<InsertValueInst>(I))
    Out.extend(Insert->getIndices());
}
void jlir_inst_shuffle_mask(Instruction *I, Sink<int> Out) {
  if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(I))
    Out.extend(Shuffle->getShuffleMask());
}
// `MetadataKind` in src/ir/metadata.rs.
static_assert(LLVMContext::MD_tbaa == 1 && LLVMContext::MD_prof == 2 && LLVMContext::MD_range == 4 &&
              LLVMContext::MD_invariant_load == 6 && LLVMContext::MD_alias_scope == 7 && LLVMContext::MD_noalias == 8 &&
              LLVMContext::MD_mem_parallel_loop_access == 10 && LLVMContext::MD_nonnull == 11 &&
              LLVMContext::MD_loop == 18);
MDNode *jlir_inst_metadata(Instruction *I, uint32_t Kind) { return I->getMetadata(Kind); }
bool jlir_inst_has_metadata(Instruction *I) { return I->hasMetadataOtherThanDebugLoc(); }
void jlir_inst_set_metadata(Instruction *I, uint32_t Kind, Metadata *Node) {
  GUARD(setMetadata(I, Kind, Node));
  I->setMetadata(Kind, dyn_cast_or_null<MDNode>(Node));
}
void jlir_inst_copy_metadata(Instruction *I, Instruction *From) {
  GUARD(editInstruction(I));
  I->copyMetadata(*From);
}
void jlir_inst_copy_custom_metadata(Instruction *I, Instruction *From) {
  GUARD(editInstruction(I));
  SmallVector<std::pair<unsigned, MDNode *>> All;
  From->getAllMetadataOtherThanDebugLoc(All);
  for (auto [Kind, Node] : All)
    if (Kind >= FixedMetadataKinds)
      I->setMetadata(Kind, Node);
}
DILocation *jlir_inst_debug_location(Instruction *I) { return I->getDebugLoc().get(); }
void jlir_inst_set_debug_location(Instruction *I, DILocation *Location) {
  GUARD(editInstruction(I));
  I->setDebugLoc(Location);
}

Text jlir_location_file(DILocation *Location) { return text(Location->getFilename()); }
void jlir_location_function(DILocation *Location, Sink<char> Out) {
  if (DISubprogram *Function = Location->getScope()->getSubprogram())
    write(Out, Function->getName());
}
uint32_t jlir_location_line(DILocation *Location) { return Location->getLine(); }
DILocation *jlir_location_inlined_at(DILocation *Location) { return Location->getInlinedAt(); }

void jlir_phi_incoming(PHINode *Phi, Sink<Incoming> Out) {
  for (unsigned Index = 0; Phi->getParent() && Index < Phi->getNumIncomingValues(); ++Index)
    Out.push({Phi->getIncomingValue(Index), Phi->getIncomingBlock(Index)});
}
void jlir_phi_add_incoming(PHINode *Phi, Value *V, BasicBlock *From) {
  GUARD(addIncoming(Phi, V, From));
  Phi->addIncoming(V, From);
}
BasicBlock *jlir_phi_incoming_block(PHINode *Phi, uint32_t Index) {
  return Index < Phi->getNumIncomingValues() ? Phi->getIncomingBlock(Index) : nullptr;
}

Value *jlir_call_target(CallBase *Call) { return Call->getCalledOperand(); }
Function *jlir_call_callee(CallBase *Call) { return dyn_cast_or_null<Function>(Call->getCalledOperand()); }
Type *jlir_call_function_type(CallBase *Call) { return Call->getFunctionType(); }
uint32_t jlir_call_argument_count(CallBase *Call) { return Call->arg_size(); }
uint32_t jlir_call_convention(CallBase *Call) { return Call->getCallingConv(); }
void jlir_call_set_convention(CallBase *Call, uint32_t Convention) {
  GUARD(editInstruction(Call));
  REQUIRE(Convention <= CallingConv::MaxID, "a calling convention is at most 1023");
  Call->setCallingConv(Convention);
}
void jlir_call_set_callee(CallBase *Call, Function *Callee) {
  GUARD(setCallee(Call, Callee));
  Call->setCalledFunction(Callee);
}
uint8_t jlir_call_tail_kind(CallBase *Call) {
  return isa<CallInst>(Call) ? cast<CallInst>(Call)->getTailCallKind() : CallInst::TCK_None;
}
static_assert(CallInst::TCK_Tail == 1 && CallInst::TCK_MustTail == 2 && CallInst::TCK_LAST == 3);
void jlir_call_set_tail_kind(CallBase *Call, uint8_t Kind) {
  GUARD(editInstruction(Call));
  if (auto *Plain = dyn_cast<CallInst>(Call))
    Plain->setTailCallKind(CallInst::TailCallKind(Kind));
}
uint32_t jlir_call_bundle_count(CallBase *Call) { return Call->getNumOperandBundles(); }
Text jlir_call_bundle(CallBase *Call, uint32_t Index, uint32_t *Begin, uint32_t *End) {
  if (Index >= Call->getNumOperandBundles())
    return text("");
  const CallBase::BundleOpInfo &Bundle = Call->bundle_op_info_begin()[Index];
  *Begin = Bundle.Begin;
  *End = Bundle.End;
  return text(Bundle.Tag->getKey());
}

Function *jlir_block_function(BasicBlock *Block) { return Block->getParent(); }
BasicBlock *jlir_block_next(BasicBlock *Block) { return Block->getParent() ? Block->getNextNode() : nullptr; }
Instruction *jlir_block_first(BasicBlock *Block) { return Block->empty() ? nullptr : &Block->front(); }
Instruction *jlir_block_last(BasicBlock *Block) { return Block->empty() ? nullptr : &Block->back(); }
Instruction *jlir_block_insertion_point(BasicBlock *Block) {
  if (Block->empty() || isa<PHINode>(Block->back()))
    return nullptr;
  auto Point = Block->getFirstInsertionPt();
  return Point == Block->end() ? nullptr : &*Point;
}
void jlir_block_successors(BasicBlock *Block, Sink<BasicBlock *> Out) {
  if (!Block->empty() && Block->back().isTerminator())
    for (BasicBlock *Successor : successors(&Block->back()))
      Out.push(Successor);
}
void jlir_block_predecessors(BasicBlock *Block, Sink<BasicBlock *> Out) {
  for (BasicBlock *Predecessor : predecessors(Block))
    Out.push(Predecessor);
}
void jlir_block_remove_predecessor(BasicBlock *Block, BasicBlock *Predecessor) {
  GUARD(editBlock(Block));
  // Unlike LLVM's own, this frees no phi that a handle may point to, and takes a block that ends in a phi.
  for (auto I = Block->begin(); I != Block->end() && isa<PHINode>(*I); ++I)
    if (int Index = cast<PHINode>(*I).getBasicBlockIndex(Predecessor); Index >= 0)
      cast<PHINode>(*I).removeIncomingValue(Index, false);
}

} // extern "C"
