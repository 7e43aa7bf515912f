// Finding and moving calls, and keeping MemorySSA valid while a loop pass does so.
#include "scope.h"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/MemorySSAUpdater.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;
using namespace juliair;

namespace {

bool callsAnyOf(const Instruction &I, ArrayRef<Function *> Callees) {
  auto *Call = dyn_cast<CallBase>(&I);
  return Call && is_contained(Callees, Call->getCalledOperand());
}

// An upper bound on the calls in the blocks that `IsInside` accepts. Use lists span the module, so only short ones are
// read.
template <typename Predicate> size_t mostCalls(ArrayRef<Function *> Callees, Predicate IsInside) {
  size_t Steps = 0, Found = 0;
  for (Function *Callee : Callees)
    for (User *U : Callee->users()) {
      if (++Steps > 64)
        return SIZE_MAX;
      auto *Call = dyn_cast<CallBase>(U);
      Found += Call && Call->getParent() && IsInside(Call->getParent());
    }
  return Found;
}

void collectCalls(BasicBlock &Block, ArrayRef<Function *> Callees, size_t &Left, Sink<Instruction *> Out) {
  for (auto I = Block.begin(); Left && I != Block.end(); ++I)
    if (callsAnyOf(*I, Callees)) {
      Out.push(&*I);
      --Left;
    }
}

// After a guarded pass, it is built anew.
MemorySSA *memorySSA(Scope *S) { return S->LoopAnalyses && !S->Checks ? S->LoopAnalyses->MSSA : nullptr; }

MemoryUseOrDef *nextAccess(MemorySSA &Memory, Instruction *I) {
  while ((I = I->getNextNode()))
    if (MemoryUseOrDef *Access = Memory.getMemoryAccess(I))
      return Access;
  return nullptr;
}

} // namespace

extern "C" {

void jlir_function_calls_to(Function *F, Slice<Function *> Callees, Sink<Instruction *> Out) {
  size_t Left = mostCalls(Callees.array(), [&](BasicBlock *Block) { return Block->getParent() == F; });
  for (auto Block = F->begin(); Left && Block != F->end(); ++Block)
    collectCalls(*Block, Callees.array(), Left, Out);
}
void jlir_loops_calls_to(LoopInfo *Loops, Loop *L, Slice<Function *> Callees, Sink<Instruction *> Out) {
  REQUIRE(Loops->getLoopFor(L->getHeader()) == L, "the loop is not one of these");
  size_t Left = mostCalls(Callees.array(), [&](BasicBlock *Block) { return L->contains(Block); });
  auto HasCall = [&](BasicBlock *Block) {
    return any_of(*Block, [&](Instruction &I) { return callsAnyOf(I, Callees.array()); });
  };
  if (!Left || (Left == SIZE_MAX && none_of(L->blocks(), HasCall)))
    return;
  // LLVM's walk would miss the blocks that the header no longer reaches.
  if (Guard::Active && Guard::Active->hasEditedControlFlow()) {
    for (BasicBlock *Block : L->blocks())
      collectCalls(*Block, Callees.array(), Left, Out);
    return;
  }
  GUARD(requireFinished(L->getBlocks()));
  LoopBlocksRPO Order(L);
  Order.perform(Loops);
  for (BasicBlock *Block : Order)
    collectCalls(*Block, Callees.array(), Left, Out);
}
void jlir_function_stack_sensitive_calls(Function *F, Sink<Instruction *> Out) {
  for (BasicBlock &Block : *F)
    for (Instruction &I : Block)
      if (auto *Call = dyn_cast<CallBase>(&I))
        if (Call->isTailCall() || Call->hasFnAttr(Attribute::ReturnsTwice))
          Out.push(Call);
}

bool jlir_inst_is_speculatable(Instruction *I) {
  // For a load, LLVM reasons about all that leads to its address.
  if (!I->getParent() || (Guard::Active && isa<LoadInst>(I) && !Guard::Active->isValid(I->getFunction())))
    return false;
  return isSafeToSpeculativelyExecute(I);
}
void jlir_inst_drop_metadata(Instruction *I) {
  GUARD(editInstruction(I));
  I->dropUnknownNonDebugMetadata();
}
bool jlir_layout_is_legal_integer(Module *M, uint64_t Bits) { return M->getDataLayout().isLegalInteger(Bits); }

Value *jlir_call_copy_with_bundle(CallBase *Call, uint32_t Index, Slice<Value *> Operands) {
  if (!Call->getParent() || Index >= Call->getNumOperandBundles())
    return nullptr;
  GUARD(insert(Call->getParent(), Operands.array()));
  GUARD(insertCopy(Call->getParent(), Call));
  SmallVector<OperandBundleDef, 2> Bundles;
  Call->getOperandBundlesAsDefs(Bundles);
  Bundles[Index] = OperandBundleDef(Bundles[Index].getTag().str(), Operands.array());
  CallBase *Copy = CallBase::Create(Call, Bundles);
  Copy->insertInto(Call->getParent(), Call->getIterator());
  Copy->copyMetadata(*Call);
  return Copy;
}
Value *jlir_call_copy_with_only_bundle(CallBase *Call, Text Tag, Slice<Value *> Operands) {
  REQUIRE(Call->getParent(), "an erased call cannot be copied");
  GUARD(insert(Call->getParent(), Operands.array()));
  GUARD(insertCopy(Call->getParent(), Call));
  OperandBundleDef Bundle(Tag.ref().str(), Operands.array());
  CallBase *Copy = CallBase::Create(Call, ArrayRef(Bundle));
  Copy->insertInto(Call->getParent(), Call->getIterator());
  Copy->copyMetadata(*Call);
  return Copy;
}
Value *jlir_call_copy_into_funclet(CallBase *Call, Instruction *Pad) {
  if (!Call->getParent() || !isa<FuncletPadInst>(Pad) || Call->getOperandBundle(LLVMContext::OB_funclet))
    return nullptr;
  GUARD(insert(Call->getParent(), {Pad}));
  GUARD(insertCopy(Call->getParent(), Call));
  SmallVector<OperandBundleDef, 2> Bundles;
  Call->getOperandBundlesAsDefs(Bundles);
  Bundles.emplace_back("funclet", Pad);
  CallBase *Copy = CallBase::Create(Call, Bundles);
  Copy->insertInto(Call->getParent(), Call->getIterator());
  Copy->copyMetadata(*Call);
  return Copy;
}

void jlir_scope_move(Scope *S, Instruction *I, Instruction *Next) {
  if (I == Next || !I->getParent() || !Next->getParent())
    return;
  GUARD(move(I, Next));
  I->moveBefore(*Next->getParent(), Next->getIterator());
  if (S->LoopAnalyses && !S->Checks)
    S->LoopAnalyses->SE.forgetBlockAndLoopDispositions(I);
  MemorySSA *Memory = memorySSA(S);
  MemoryUseOrDef *Access = Memory ? Memory->getMemoryAccess(I) : nullptr;
  if (!Access)
    return;
  MemorySSAUpdater Updater(Memory);
  if (MemoryUseOrDef *Later = nextAccess(*Memory, I))
    Updater.moveBefore(Access, Later);
  else
    Updater.moveToPlace(Access, I->getParent(), MemorySSA::End);
}
void jlir_scope_record(Scope *S, Instruction *I) {
  MemorySSA *Memory = memorySSA(S);
  if (!Memory || !I->getParent() || Memory->getMemoryAccess(I) ||
      isNoModRef(S->LoopAnalyses->AA.getModRefInfo(I, std::nullopt)) || !I->mayReadOrWriteMemory())
    return;
  MemorySSAUpdater Updater(Memory);
  MemoryUseOrDef *Later = nextAccess(*Memory, I);
  MemoryAccess *Access = Later ? Updater.createMemoryAccessBefore(I, nullptr, Later)
                               : Updater.createMemoryAccessInBB(I, nullptr, I->getParent(), MemorySSA::End);
  if (auto *Definition = dyn_cast<MemoryDef>(Access))
    Updater.insertDef(Definition, true);
  else
    Updater.insertUse(cast<MemoryUse>(Access), true);
}
void jlir_scope_forget(Scope *S, Instruction *I) {
  if (MemorySSA *Memory = memorySSA(S))
    MemorySSAUpdater(Memory).removeMemoryAccess(I);
}

} // extern "C"
