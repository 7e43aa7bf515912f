// Erasing, analyses and remarks: what needs the state of a running pass.
#include "scope.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;
using namespace juliair;

namespace {

void detach(Value *V) {
  if (!V->use_empty())
    V->replaceAllUsesWith(PoisonValue::get(V->getType()));
}

// `Part` in src/pass/remark.rs.
struct RemarkPart {
  Text Key, String;
  Value *Subject;
};

} // namespace

Scope::~Scope() {
  OwnLoops.clear();
  OwnTrees.clear();
  // A pass may have used something again after erasing it.
  for (Instruction *I : ErasedInstructions)
    detach(I);
  for (Instruction *I : ErasedInstructions)
    I->deleteValue();
  for (BasicBlock *Block : ErasedBlocks)
    if (Block->use_empty())
      delete Block;
  for (Value *Retired : RetiredConstants)
    if (Retired && Retired->use_empty())
      cast<Constant>(Retired)->destroyConstant();
  for (auto [Old, New] : ReplacedGlobals)
    Old->replaceAllUsesWith(New);
  for (GlobalValue *G : ErasedGlobals) {
    G->removeDeadConstantUsers();
    detach(G);
  }
  for (GlobalValue *G : ErasedGlobals)
    G->eraseFromParent();
}

extern "C" {

Scope *jlir_scope_new() { return new Scope; }
void jlir_scope_free(Scope *S) { delete S; }

void jlir_scope_erase(Scope *S, Instruction *I) {
  if (!I->getParent())
    return;
  detach(I);
  I->removeFromParent();
  I->dropAllReferences();
  S->ErasedInstructions.push_back(I);
}
void jlir_scope_erase_block(Scope *S, BasicBlock *Block) {
  if (!Block->getParent())
    return;
  while (!Block->empty())
    jlir_scope_erase(S, &Block->back());
  Block->removeFromParent();
  S->ErasedBlocks.push_back(Block);
}
// The global gives up its name and contents at once, and leaves its module with the scope.
void jlir_scope_erase_global(Scope *S, GlobalValue *G) {
  if (G == S->Current || (!G->hasName() && is_contained(S->ErasedGlobals, G)))
    return;
  if (auto *F = dyn_cast<Function>(G)) {
    while (!F->empty())
      jlir_scope_erase_block(S, &F->back());
  } else if (auto *Variable = dyn_cast<GlobalVariable>(G)) {
    Variable->setInitializer(nullptr);
  }
  G->setName("");
  S->ErasedGlobals.push_back(G);
}

DominatorTree *jlir_scope_dominators(Scope *S, Function *F) {
  if (F->empty())
    return nullptr;
  if (F != S->Current)
    return S->OwnTrees.emplace_back(std::make_unique<DominatorTree>(*F)).get();
  return S->LoopAnalyses ? &S->LoopAnalyses->DT : &S->FunctionAnalyses->getResult<DominatorTreeAnalysis>(*F);
}
LoopInfo *jlir_scope_loops(Scope *S, Function *F) {
  if (F->empty())
    return nullptr;
  if (F != S->Current) {
    DominatorTree *Tree = jlir_scope_dominators(S, F);
    return S->OwnLoops.emplace_back(std::make_unique<LoopInfo>(*Tree)).get();
  }
  return S->LoopAnalyses ? &S->LoopAnalyses->LI : &S->FunctionAnalyses->getResult<LoopAnalysis>(*F);
}

bool jlir_dominators_reachable(DominatorTree *Tree, BasicBlock *Block) {
  return Block->getParent() && Tree->isReachableFromEntry(Block);
}
bool jlir_dominators_blocks(DominatorTree *Tree, BasicBlock *First, BasicBlock *Second) {
  return First->getParent() && Second->getParent() && Tree->dominates(First, Second);
}
bool jlir_dominators_value(DominatorTree *Tree, Value *Definition, Instruction *User) {
  auto *I = dyn_cast<Instruction>(Definition);
  return !I || (I->getParent() && User->getParent() && Tree->dominates(I, User));
}
BasicBlock *jlir_dominators_immediate(DominatorTree *Tree, BasicBlock *Block) {
  DomTreeNode *Node = Block->getParent() ? Tree->getNode(Block) : nullptr;
  return Node && Node->getIDom() ? Node->getIDom()->getBlock() : nullptr;
}

Loop *jlir_loops_innermost(LoopInfo *Loops, BasicBlock *Block) { return Loops->getLoopFor(Block); }
void jlir_loops_all(LoopInfo *Loops, Sink<Loop *> Out) { Out.extend(Loops->getLoopsInPreorder()); }
BasicBlock *jlir_loop_header(Loop *L) { return L->getHeader(); }
BasicBlock *jlir_loop_preheader(Loop *L) { return L->getLoopPreheader(); }
BasicBlock *jlir_loop_latch(Loop *L) { return L->getLoopLatch(); }
Loop *jlir_loop_parent(Loop *L) { return L->getParentLoop(); }
bool jlir_loop_contains(Loop *L, BasicBlock *Block) { return L->contains(Block); }
void jlir_loop_blocks(Loop *L, Sink<BasicBlock *> Out) { Out.extend(L->getBlocks()); }
void jlir_loop_exits(Loop *L, Sink<BasicBlock *> Out) {
  SmallVector<BasicBlock *> Exits;
  L->getUniqueExitBlocks(Exits);
  Out.extend(Exits);
}
MDNode *jlir_loop_id(Loop *L) { return L->getLoopID(); }
void jlir_loop_set_id(Loop *L, Metadata *Id) { L->setLoopID(dyn_cast_or_null<MDNode>(Id)); }

bool jlir_remarks_enabled(Module *M, const char *Pass) {
  LLVMContext &Context = M->getContext();
  return Context.getLLVMRemarkStreamer() || Context.getDiagHandlerPtr()->isAnyRemarkEnabled(Pass);
}
// `Kind` is `RemarkKind` in src/pass/remark.rs.
void jlir_remark(Instruction *I, uint8_t Kind, const char *Pass, Text Name, Slice<RemarkPart> Parts) {
  auto Emit = [&](auto Remark) {
    using Argument = DiagnosticInfoOptimizationBase::Argument;
    for (const RemarkPart &Part : Parts.array())
      Remark.insert(Part.Subject ? Argument(Part.Key.ref(), Part.Subject)
                                 : Argument(Part.Key.ref(), Part.String.ref()));
    I->getContext().diagnose(Remark);
  };
  if (!I->getParent())
    return;
  if (Kind == 0)
    Emit(OptimizationRemark(Pass, Name.ref(), I));
  else if (Kind == 1)
    Emit(OptimizationRemarkMissed(Pass, Name.ref(), I));
  else
    Emit(OptimizationRemarkAnalysis(Pass, Name.ref(), I));
}

} // extern "C"
