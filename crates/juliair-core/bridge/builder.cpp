// Creating instructions and splitting blocks.
#include "bridge.h"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

using namespace llvm;
using namespace juliair;

extern "C" uint32_t jlir_llvm_opcode(uint8_t Kind);

namespace juliair {

// `Builder` in src/ir/builder.rs.
struct Position {
  BasicBlock *Block;
  Instruction *Before;
  DILocation *Location;
};

} // namespace juliair

namespace {

struct At : IRBuilder<> {
  explicit At(const Position &P) : IRBuilder<>(P.Block->getContext()) {
    // The instruction may have moved to another block since, or have been erased.
    if (P.Before && P.Before->getParent())
      SetInsertPoint(P.Before->getParent(), P.Before->getIterator());
    else
      SetInsertPoint(P.Block);
    SetCurrentDebugLocation(P.Location);
  }
};

MaybeAlign alignment(uint64_t Bytes) {
  return Bytes ? MaybeAlign(std::min<uint64_t>(bit_floor(Bytes), Value::MaximumAlignment)) : MaybeAlign();
}

} // namespace

extern "C" {

Value *jlir_build_alloca(Position P, Type *T, Value *Count) { return At(P).CreateAlloca(T, Count); }
Value *jlir_build_load(Position P, Type *T, Value *Address, uint64_t Align) {
  return At(P).CreateAlignedLoad(T, Address, alignment(Align));
}
Value *jlir_build_store(Position P, Value *V, Value *Address, uint64_t Align) {
  return At(P).CreateAlignedStore(V, Address, alignment(Align));
}
Value *jlir_build_gep(Position P, Type *T, Value *Base, Slice<Value *> Indices) {
  return At(P).CreateGEP(T, Base, Indices.array());
}
Value *jlir_build_inbounds_gep(Position P, Type *T, Value *Base, Slice<Value *> Indices) {
  return At(P).CreateInBoundsGEP(T, Base, Indices.array());
}
Value *jlir_build_cast(Position P, uint8_t Kind, Value *V, Type *To) {
  unsigned Opcode = jlir_llvm_opcode(Kind);
  if (V->getType() == To)
    return V;
  if (!Instruction::isCast(Opcode) || !CastInst::castIsValid(Instruction::CastOps(Opcode), V, To))
    return nullptr;
  return At(P).CreateCast(Instruction::CastOps(Opcode), V, To);
}
Value *jlir_build_binary(Position P, uint8_t Kind, Value *Left, Value *Right) {
  unsigned Opcode = jlir_llvm_opcode(Kind);
  if (!Instruction::isBinaryOp(Opcode) || Left->getType() != Right->getType())
    return nullptr;
  return At(P).CreateBinOp(Instruction::BinaryOps(Opcode), Left, Right);
}
Value *jlir_build_fneg(Position P, Value *V) { return At(P).CreateFNeg(V); }
Value *jlir_build_freeze(Position P, Value *V) { return At(P).CreateFreeze(V); }
static_assert(CmpInst::ICMP_EQ == 32 && CmpInst::ICMP_UGT == 34 && CmpInst::ICMP_ULE == 37 && CmpInst::ICMP_SLE == 41);
Value *jlir_build_compare(Position P, uint32_t Predicate, Value *Left, Value *Right) {
  return At(P).CreateCmp(CmpInst::Predicate(Predicate), Left, Right);
}
Value *jlir_build_select(Position P, Value *Condition, Value *Then, Value *Else) {
  return At(P).CreateSelect(Condition, Then, Else);
}
Value *jlir_build_phi(Position P, Type *T) {
  At Builder(P);
  // Debug records must stay after every phi.
  BasicBlock *Block = Builder.GetInsertBlock();
  if (Builder.GetInsertPoint() != Block->end() && !isa<PHINode>(*Builder.GetInsertPoint())) {
    Builder.SetInsertPoint(Block, Block->getFirstNonPHIIt());
    Builder.SetCurrentDebugLocation(P.Location);
  }
  return Builder.CreatePHI(T, 2);
}
Value *jlir_build_extract_value(Position P, Value *V, Slice<uint32_t> Path) {
  return Path.Size && ExtractValueInst::getIndexedType(V->getType(), Path.array())
             ? At(P).CreateExtractValue(V, Path.array())
             : nullptr;
}
Value *jlir_build_insert_value(Position P, Value *V, Value *Field, Slice<uint32_t> Path) {
  return At(P).CreateInsertValue(V, Field, Path.array());
}
Value *jlir_build_extract_element(Position P, Value *V, Value *Lane) {
  return V->getType()->isVectorTy() ? At(P).CreateExtractElement(V, Lane) : nullptr;
}
Value *jlir_build_insert_element(Position P, Value *V, Value *Element, Value *Lane) {
  return At(P).CreateInsertElement(V, Element, Lane);
}
Value *jlir_build_call(Position P, Type *Signature, Value *Target, Slice<Value *> Arguments) {
  auto *T = dyn_cast<FunctionType>(Signature);
  if (!T || Arguments.Size < T->getNumParams() || (Arguments.Size > T->getNumParams() && !T->isVarArg()))
    return nullptr;
  return At(P).CreateCall(T, Target, Arguments.array());
}
// A call or invoke like `Original`, with its successors and the bundles that `Keep` marks.
Value *jlir_build_call_like(Position P, CallBase *Original, Type *Signature, Value *Target, Slice<Value *> Arguments,
                            Slice<bool> Keep) {
  auto *T = dyn_cast<FunctionType>(Signature);
  if (!T || !Original->getParent() || isa<CallBrInst>(Original))
    return nullptr;
  SmallVector<OperandBundleDef, 2> Bundles;
  for (unsigned Index = 0; Index < Original->getNumOperandBundles() && Index < Keep.Size; ++Index)
    if (Keep.Data[Index])
      Bundles.emplace_back(Original->getOperandBundleAt(Index));
  CallBase *New;
  if (auto *Invoke = dyn_cast<InvokeInst>(Original)) {
    New = At(P).CreateInvoke(T, Target, Invoke->getNormalDest(), Invoke->getUnwindDest(), Arguments.array(), Bundles);
  } else {
    New = At(P).CreateCall(T, Target, Arguments.array(), Bundles);
    cast<CallInst>(New)->setTailCallKind(cast<CallInst>(Original)->getTailCallKind());
  }
  New->setCallingConv(Original->getCallingConv());
  if (New->getType() == Original->getType())
    New->copyIRFlags(Original);
  return New;
}
Value *jlir_build_memset(Position P, Value *Address, Value *Byte, Value *Size, uint64_t Align) {
  return At(P).CreateMemSet(Address, Byte, Size, alignment(Align));
}
Value *jlir_build_assume_aligned(Position P, Value *Pointer, uint32_t Align) {
  At Builder(P);
  return Builder.CreateAlignmentAssumption(Builder.GetInsertBlock()->getModule()->getDataLayout(), Pointer, Align);
}
Value *jlir_build_lifetime(Position P, bool Start, Value *Alloca, int64_t Size) {
  At Builder(P);
#if LLVM_VERSION_MAJOR >= 22
  (void)Size;
  return Start ? Builder.CreateLifetimeStart(Alloca) : Builder.CreateLifetimeEnd(Alloca);
#else
  return Start ? Builder.CreateLifetimeStart(Alloca, Builder.getInt64(Size))
               : Builder.CreateLifetimeEnd(Alloca, Builder.getInt64(Size));
#endif
}
Value *jlir_build_fence(Position P, uint8_t Ordering, bool SingleThread) {
  return At(P).CreateFence(AtomicOrdering(Ordering), SingleThread ? SyncScope::SingleThread : SyncScope::System);
}
Value *jlir_build_atomic_rmw(Position P, Text Operation, Value *Address, Value *V, uint64_t Align, uint8_t Ordering) {
  for (unsigned Op = AtomicRMWInst::FIRST_BINOP; Op <= AtomicRMWInst::LAST_BINOP; ++Op)
    if (AtomicRMWInst::getOperationName(AtomicRMWInst::BinOp(Op)) == Operation.ref())
      return At(P).CreateAtomicRMW(AtomicRMWInst::BinOp(Op), Address, V, alignment(Align), AtomicOrdering(Ordering));
  return nullptr;
}
Value *jlir_build_compare_exchange(Position P, Value *Address, Value *Expected, Value *New, uint64_t Align,
                                   uint8_t Ordering) {
  auto Success = AtomicOrdering(Ordering);
  if (!AtomicCmpXchgInst::isValidSuccessOrdering(Success))
    return nullptr;
  return At(P).CreateAtomicCmpXchg(Address, Expected, New, alignment(Align), Success,
                                   AtomicCmpXchgInst::getStrongestFailureOrdering(Success));
}
uint32_t jlir_module_sync_scope_count(Module *M) {
  SmallVector<StringRef, 8> Names;
  M->getContext().getSyncScopeNames(Names);
  return Names.size();
}
void jlir_inst_set_sync_scope(Instruction *I, uint8_t Scope) {
  if (I->getParent() && I->isAtomic() && Scope < jlir_module_sync_scope_count(I->getModule()))
    TypeSwitch<Instruction *>(I).Case<LoadInst, StoreInst, FenceInst, AtomicRMWInst, AtomicCmpXchgInst>(
        [&](auto *Atomic) { Atomic->setSyncScopeID(Scope); });
}
bool jlir_inst_is_single_threaded(Instruction *I) { return getAtomicSyncScopeID(I) == SyncScope::SingleThread; }
Value *jlir_build_branch(Position P, BasicBlock *To) { return At(P).CreateBr(To); }
Value *jlir_build_branch_if(Position P, Value *Condition, BasicBlock *Then, BasicBlock *Else) {
  return At(P).CreateCondBr(Condition, Then, Else);
}
Value *jlir_build_return(Position P, Value *V) { return V ? At(P).CreateRet(V) : At(P).CreateRetVoid(); }
Value *jlir_build_unreachable(Position P) { return At(P).CreateUnreachable(); }
Value *jlir_build_clone(Position P, Instruction *I) {
  if (!I->getParent())
    return nullptr;
  Instruction *Clone = At(P).Insert(I->clone());
  Clone->setDebugLoc(I->getDebugLoc());
  return Clone;
}
bool jlir_constraints_fit(FunctionType *Signature, Text Constraints) {
  return !errorToBool(InlineAsm::verify(Signature, Constraints.ref()));
}
Value *jlir_inline_asm(Type *Signature, Text Code, Text Constraints, bool SideEffects) {
  auto *T = dyn_cast<FunctionType>(Signature);
  if (!T || !jlir_constraints_fit(T, Constraints))
    return nullptr;
  return InlineAsm::get(T, Code.ref(), Constraints.ref(), SideEffects);
}
BasicBlock *jlir_inst_split_block(Instruction *I, Text Name) {
  if (!I->getParent() || !I->getParent()->back().isTerminator() || isa<PHINode>(I))
    return nullptr;
  return I->getParent()->splitBasicBlock(I->getIterator(), Name.ref());
}
BasicBlock *jlir_block_split_edges(BasicBlock *From, BasicBlock *To) {
  Instruction *Last = From->getTerminator();
  if (!Last || !isa<BranchInst, SwitchInst>(Last) || !is_contained(successors(From), To))
    return nullptr;
  auto *Middle = BasicBlock::Create(From->getContext(), "", From->getParent(), To);
  BranchInst::Create(To, Middle)->setDebugLoc(Last->getDebugLoc());
  for (auto Edges = count(successors(From), To); Edges > 1; --Edges)
    To->removePredecessor(From, /*KeepOneInputPHIs=*/true);
  Last->replaceSuccessorWith(To, Middle);
  To->replacePhiUsesWith(From, Middle);
  return Middle;
}

} // extern "C"
