// Erasing, analyses and remarks: what needs the state of a running pass.
#include "scope.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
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

// LLVM 21 would name the callee, which it finds only if the signatures agree.
bool miscallsIntrinsic(Value *V) {
  auto *Call = dyn_cast<CallInst>(V);
  auto *Callee = Call ? dyn_cast_or_null<Function>(Call->getCalledOperand()) : nullptr;
  return Callee && Callee->isIntrinsic() && !Call->getCalledFunction();
}

// Points the users of one piece of metadata at another. Both stay alive.
template <typename Holder> void retarget(Holder *Old, function_ref<Metadata *()> New, Instruction *From, Value *To) {
  LLVMContext &Context = From->getContext();
  if (auto *Wrapper = MetadataAsValue::getIfExists(Context, Old); Wrapper && !Wrapper->use_empty())
    Wrapper->replaceAllUsesWith(MetadataAsValue::get(Context, New()));
#if LLVM_VERSION_MAJOR >= 19
  for (DbgVariableRecord *Record : Old->getAllDbgVariableRecordUsers())
    Record->replaceVariableLocationOp(From, To, /*AllowEmpty=*/true);
#else
  (void)To;
#endif
}

void replaceMetadataUses(Instruction *Old, Value *New) {
  LocalAsMetadata *Local = LocalAsMetadata::getIfExists(Old);
  for (Metadata *User : Local->getAllArgListUsers()) {
    auto *List = cast<DIArgList>(User);
    auto Rebuilt = [&] {
      SmallVector<ValueAsMetadata *, 4> Arguments(List->getArgs());
      std::replace(Arguments.begin(), Arguments.end(), cast<ValueAsMetadata>(Local), ValueAsMetadata::get(New));
      return DIArgList::get(Old->getContext(), Arguments);
    };
    retarget(List, Rebuilt, Old, New);
  }
  auto Wrapped = [&] { return ValueAsMetadata::get(New); };
  retarget(Local, Wrapped, Old, New);
}

// A guard's analyses must describe the function as it is now.
bool isCached(Scope *S, Function *F) { return F == S->Current && !(S->Checks && S->Checks->hasEditedControlFlow()); }

struct TreeFunction : DominatorTree {
  static Function *of(DominatorTree &Tree) { return Tree.*&TreeFunction::Parent; }
};

bool describes(DominatorTree *Tree, BasicBlock *Block) {
  return Block->getParent() && Block->getParent() == TreeFunction::of(*Tree);
}

// LLVM finds a loop's edges by the terminators of its blocks.
Loop *finished(Loop *L) {
  GUARD(requireFinished(L->getBlocks()));
  return L;
}

} // namespace

void juliair::replaceUses(Instruction *Old, Value *New) {
  // A context frees `none` before the metadata that wraps it. What describes a token just goes with it.
  if (Old->isUsedByMetadata())
    replaceMetadataUses(Old, isa<ConstantTokenNone>(New) ? PoisonValue::get(Type::getInt1Ty(Old->getContext())) : New);
  Old->replaceNonMetadataUsesWith(New);
}

Scope::~Scope() {
  Active = Outer;
  Guard::Active = Outer ? Outer->Checks : nullptr;
  ForRemarks.reset();
  if (Checks)
    Checks->releaseErased(ErasedBlocks);
  OwnLoops.clear();
  OwnTrees.clear();
  // A pass may have used something again after erasing it.
  for (Instruction *I : ErasedInstructions)
    detach(I);
  for (Instruction *I : ErasedInstructions)
    I->deleteValue();
  for (BasicBlock *Block : ErasedBlocks)
    if (!Block->getParent() && all_of(Block->users(), [](User *U) { return isa<BlockAddress>(U); }))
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

// With no modules, the scope is for trusted code; with two, for reading.
Scope *jlir_scope_new(Slice<Module *> Guarded, Panic Raise) {
  Reach Limit = Guarded.Size == 1 ? Reach::Module : Reach::Nothing;
  return new Scope(Guarded.Size ? new Guard(Raise, Limit, Guarded.array()) : nullptr);
}
void jlir_scope_free(Scope *S) {
  std::unique_ptr<Guard> Checks(S->Checks);
  delete S;
}

void jlir_scope_erase(Scope *S, Instruction *I) {
  if (!I->getParent())
    return;
  GUARD(erase(I));
  // The verifier, which a guard may call at any time, rejects metadata of an erased instruction.
  if (!I->use_empty() || (S->Checks && I->isUsedByMetadata()))
    replaceUses(I, PoisonValue::get(I->getType()));
  I->removeFromParent();
  I->dropAllReferences();
  S->ErasedInstructions.push_back(I);
}
void jlir_scope_erase_block(Scope *S, BasicBlock *Block) {
  if (!Block->getParent())
    return;
  REQUIRE(!Block->hasAddressTaken(), "a block whose address is taken cannot be erased");
  GUARD(editControlFlow(Block->getParent()));
  while (!Block->empty())
    jlir_scope_erase(S, &Block->back());
  dropTrailingRecords(*Block);
  Block->removeFromParent();
  S->ErasedBlocks.push_back(Block);
}
// The global gives up its name and contents at once, and leaves its module with the scope.
void jlir_scope_erase_global(Scope *S, GlobalValue *G) {
  if (!G->hasName() && is_contained(S->ErasedGlobals, G))
    return;
  GUARD(eraseGlobal(G));
  if (G == S->Current)
    return;
  if (auto *F = dyn_cast<Function>(G)) {
    while (!F->empty())
      jlir_scope_erase_block(S, &F->back());
  } else if (auto *Variable = dyn_cast<GlobalVariable>(G)) {
    Variable->setInitializer(nullptr);
  }
  GUARD(markErased(G));
  G->setName("");
  S->ErasedGlobals.push_back(G);
}

DominatorTree *jlir_scope_dominators(Scope *S, Function *F) {
  if (F->empty())
    return nullptr;
  if (isCached(S, F) && S->LoopAnalyses)
    return &S->LoopAnalyses->DT;
  if (S->Checks && !(isCached(S, F) && S->FunctionAnalyses->getCachedResult<DominatorTreeAnalysis>(*F)))
    S->Checks->requireFinished(F);
  if (isCached(S, F))
    return &S->FunctionAnalyses->getResult<DominatorTreeAnalysis>(*F);
  return S->OwnTrees.emplace_back(std::make_unique<DominatorTree>(*F)).get();
}
LoopInfo *jlir_scope_loops(Scope *S, Function *F) {
  if (F->empty())
    return nullptr;
  if (!isCached(S, F)) {
    DominatorTree *Tree = jlir_scope_dominators(S, F);
    return S->OwnLoops.emplace_back(std::make_unique<LoopInfo>(*Tree)).get();
  }
  if (S->LoopAnalyses)
    return &S->LoopAnalyses->LI;
  if (S->Checks && !S->FunctionAnalyses->getCachedResult<LoopAnalysis>(*F))
    S->Checks->requireFinished(F);
  return &S->FunctionAnalyses->getResult<LoopAnalysis>(*F);
}

bool jlir_dominators_reachable(DominatorTree *Tree, BasicBlock *Block) {
  return describes(Tree, Block) && Tree->isReachableFromEntry(Block);
}
bool jlir_dominators_blocks(DominatorTree *Tree, BasicBlock *First, BasicBlock *Second) {
  return describes(Tree, First) && describes(Tree, Second) && Tree->dominates(First, Second);
}
bool jlir_dominators_value(DominatorTree *Tree, Value *Definition, Instruction *User) {
  auto *I = dyn_cast<Instruction>(Definition);
  if (!I)
    return true;
  if (!I->getParent() || !User->getParent() || !describes(Tree, I->getParent()) || !describes(Tree, User->getParent()))
    return false;
  // LLVM follows the edge on which such a result is defined.
  if (I->isTerminator())
    GUARD(requireFinished(I->getParent()));
  return Tree->dominates(I, User);
}
BasicBlock *jlir_dominators_immediate(DominatorTree *Tree, BasicBlock *Block) {
  DomTreeNode *Node = describes(Tree, Block) ? Tree->getNode(Block) : nullptr;
  return Node && Node->getIDom() ? Node->getIDom()->getBlock() : nullptr;
}

Loop *jlir_loops_innermost(LoopInfo *Loops, BasicBlock *Block) { return Loops->getLoopFor(Block); }
void jlir_loops_all(LoopInfo *Loops, Sink<Loop *> Out) { Out.extend(Loops->getLoopsInPreorder()); }
BasicBlock *jlir_loop_header(Loop *L) { return L->getHeader(); }
BasicBlock *jlir_loop_preheader(Loop *L) { return finished(L)->getLoopPreheader(); }
BasicBlock *jlir_loop_latch(Loop *L) { return finished(L)->getLoopLatch(); }
Loop *jlir_loop_parent(Loop *L) { return L->getParentLoop(); }
void jlir_loop_children(Loop *L, Sink<Loop *> Out) { Out.extend(L->getSubLoops()); }
bool jlir_loop_contains(Loop *L, BasicBlock *Block) { return L->contains(Block); }
void jlir_loop_blocks(Loop *L, Sink<BasicBlock *> Out) { Out.extend(L->getBlocks()); }
void jlir_loop_exits(Loop *L, Sink<BasicBlock *> Out) {
  SmallVector<BasicBlock *> Exits;
  finished(L)->getUniqueExitBlocks(Exits);
  Out.extend(Exits);
}
MDNode *jlir_loop_id(Loop *L) { return finished(L)->getLoopID(); }
void jlir_loop_set_id(Loop *L, Metadata *Id) {
  auto *Node = dyn_cast_or_null<MDNode>(Id);
  REQUIRE(!Node || (Node->getNumOperands() && Node->getOperand(0) == Node), "a loop's id is its own first operand");
  GUARD(editBlock(L->getHeader()));
  finished(L)->setLoopID(Node);
}

bool jlir_remarks_enabled(Module *M, const char *Pass) {
  LLVMContext &Context = M->getContext();
  return Context.getLLVMRemarkStreamer() || Context.getDiagHandlerPtr()->isAnyRemarkEnabled(Pass);
}
// `Kind` is `RemarkKind` in src/pass/remark.rs.
void jlir_remark(Instruction *I, uint8_t Kind, const char *Pass, Text Name, Slice<RemarkPart> Parts) {
  auto Emit = [&](auto Remark) {
    using Argument = DiagnosticInfoOptimizationBase::Argument;
    for (const RemarkPart &Part : Parts.array())
      if (Part.Subject && miscallsIntrinsic(Part.Subject))
        Remark.insert(Argument(Part.Key.ref(), StringRef("call")));
      else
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
