// What guarded code may edit, and what is checked once it has finished.
#include "guard.h"
#include "verify.h"

#include <llvm/Analysis/LazyCallGraph.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Intrinsics.h>

using namespace llvm;
using namespace juliair;

extern "C" uint32_t jlir_llvm_intrinsic_id(Text Name);

namespace {

// The defined functions that constants lead to, as LLVM's call graph finds them.
template <typename Values> SmallPtrSet<Function *, 8> definitionsBehind(const Values &Roots) {
  SmallVector<Constant *, 16> Pending;
  SmallPtrSet<Constant *, 16> Seen;
  for (Value *Root : Roots)
    if (auto *C = dyn_cast<Constant>(Root); C && Seen.insert(C).second)
      Pending.push_back(C);
  SmallPtrSet<Function *, 8> Found;
  LazyCallGraph::visitReferences(Pending, Seen, [&](Function &F) { Found.insert(&F); });
  return Found;
}

bool namesIntrinsic(StringRef Name) { return Name.starts_with("llvm.") && jlir_llvm_intrinsic_id(text(Name)); }

// LLVM's builders find an intrinsic by its name, and its accessors index a call's arguments by that.
bool declaresIntrinsic(Module *M, StringRef Name, FunctionType *Signature) {
  Intrinsic::ID Id = jlir_llvm_intrinsic_id(text(Name));
  SmallVector<Intrinsic::IITDescriptor, 8> Table;
  Intrinsic::getIntrinsicInfoTableEntries(Id, Table);
  ArrayRef<Intrinsic::IITDescriptor> Rest = Table;
  SmallVector<Type *, 4> Overloads;
  return Intrinsic::matchIntrinsicSignature(Signature, Rest, Overloads) == Intrinsic::MatchIntrinsicTypes_Match &&
         !Intrinsic::matchIntrinsicVarArg(Signature->isVarArg(), Rest) && !M->getNamedValue(Name) &&
         Intrinsic::getName(Id, Overloads, M, Signature) == Name;
}

// A module frees its functions one by one, so even an invalid one must not use another's values.
bool cutForeignUses(Function &F) {
  bool Found = false;
  for (Instruction &I : instructions(F))
    for (Use &Operand : I.operands()) {
      auto *Other = dyn_cast<Instruction>(Operand);
      auto *Parameter = dyn_cast<Argument>(Operand);
      if ((Other && Other->getFunction() != &F) || (Parameter && Parameter->getParent() != &F)) {
        Operand.set(PoisonValue::get(Operand->getType()));
        Found = true;
      }
    }
  return Found;
}

} // namespace

void juliair::dropTrailingRecords([[maybe_unused]] BasicBlock &Block) {
#if LLVM_VERSION_MAJOR >= 19
  if (DbgMarker *Trailing = Block.getTrailingDbgRecords()) {
    Trailing->eraseFromParent();
    Block.deleteTrailingDbgRecords();
  }
#endif
}

void Guard::refuse(const Twine &Rule) const {
  Raise(text(Rule.str()));
  std::abort();
}

void Guard::requireThawed() const {
  require(Limit != Reach::Nothing, "two modules that are inspected together can only be read");
  require(!FrozenBy, FrozenBy);
}

void Guard::editModule() {
  editGlobals();
  require(Limit == Reach::Module, "only a module pass may erase globals, or change their types or the data layout");
  for (Function &F : *Modules.front())
    Unverified.insert(&F);
}

void Guard::editGlobals() {
  requireThawed();
  EditedGlobals = true;
}

void Guard::editGlobal(GlobalValue *G) {
  require(!isErased(G), "the global was erased");
  editGlobals();
  if (auto *F = dyn_cast<Function>(G)) {
    Edited.insert(F);
    Unverified.insert(F);
  }
}

void Guard::editBody(Function *F) {
  requireThawed();
  require(!isErased(F), "the function was erased");
  if (Limit != Reach::Module && F != Own && !NewlyDefined.contains(F)) {
    require(F->empty(), "a function or loop pass changes no body but its own");
    require(!InCallGraph, "a pass inside `cgscc(…)` cannot define a function");
    NewlyDefined.insert(F);
    EditedGlobals = true;
  }
  if (InCallGraph && !Referred) {
    SmallVector<Value *, 64> Operands;
    for (Instruction &I : instructions(*Own))
      Operands.append(I.value_op_begin(), I.value_op_end());
    Referred = definitionsBehind(Operands);
  }
  Edited.insert(F);
  Unverified.insert(F);
}

void Guard::editBlock(BasicBlock *Block) {
  require(Block->getParent(), "the block was erased");
  editBody(Block->getParent());
}

void Guard::editInstruction(Instruction *I) {
  require(I->getParent(), "the instruction was erased");
  editBlock(I->getParent());
}

void Guard::editControlFlow(Function *F) {
  require(Limit != Reach::Loop || F != Own, "a loop pass changes no block or edge; make it a function pass");
  editBody(F);
  EditedControlFlow = true;
}

// LLVM's call graph can follow a function pass that drops or promotes references, but not one that adds any.
void Guard::references(Value *V) const {
  if (!InCallGraph || !isa<Constant>(V))
    return;
  for (Function *F : definitionsBehind(ArrayRef(V)))
    require(Referred && Referred->contains(F), "a pass inside `cgscc(…)` cannot add a reference to a defined function");
}

void Guard::rename(Value *V, StringRef Name) {
  require(!Name.contains('\0'), "a name holds no null character");
  if (auto *G = dyn_cast<GlobalValue>(V)) {
    require(!namesIntrinsic(Name), "no global can be renamed to one of LLVM's intrinsics");
    editGlobal(G);
  } else if (auto *I = dyn_cast<Instruction>(V); I && I->getParent()) {
    editInstruction(I);
  } else if (auto *Block = dyn_cast<BasicBlock>(V); Block && Block->getParent()) {
    editBlock(Block);
  } else if (auto *Parameter = dyn_cast<Argument>(V)) {
    editGlobal(Parameter->getParent());
  }
}

void Guard::addGlobal(Module *M, StringRef Name, FunctionType *Signature) {
  require(!Name.contains('\0'), "a name holds no null character");
  require(!namesIntrinsic(Name) || (Signature && declaresIntrinsic(M, Name, Signature)),
          "the name is that of one of LLVM's intrinsics, which is declared already or has another type");
  editGlobals();
}

void Guard::initialize(Value *Initial) const {
  require(!InCallGraph || definitionsBehind(ArrayRef(Initial)).empty(),
          "a pass inside `cgscc(…)` cannot add a reference to a defined function");
}

void Guard::eraseGlobal(GlobalValue *G) {
  editGlobals();
  require(Limit == Reach::Module, "only a module pass may erase a global");
  require(none_of(G->users(), [](User *U) { return isa<DSOLocalEquivalent, NoCFIValue>(U); }),
          "a global that `dso_local_equivalent` or `no_cfi` names cannot be erased");
  if (auto *F = dyn_cast<Function>(G))
    require(none_of(*F, std::mem_fn(&BasicBlock::hasAddressTaken)), "a block whose address is taken cannot be erased");
}

bool Guard::isOurs(const User *U) const {
  if (auto *I = dyn_cast<Instruction>(U))
    return I->getParent() && I->getFunction() && is_contained(Modules, I->getModule());
  SmallVector<const Value *, 8> Pending{U};
  SmallPtrSet<const Value *, 8> Seen{U};
  while (!Pending.empty()) {
    const Value *V = Pending.pop_back_val();
    if (auto *G = dyn_cast<GlobalValue>(V)) {
      if (!is_contained(Modules, G->getParent()))
        return false;
    } else if (auto *Block = dyn_cast<BasicBlock>(V)) {
      if (!Block->getParent() || !is_contained(Modules, Block->getModule()))
        return false;
    } else if (auto *C = dyn_cast<Constant>(V)) {
      for (const Value *Part : C->operand_values())
        if (Seen.insert(Part).second)
          Pending.push_back(Part);
    }
  }
  return true;
}

bool Guard::isValid(Function *F) {
  if (Unverified.contains(F) && verify(*F).isValid())
    Unverified.erase(F);
  return !Unverified.contains(F);
}

void Guard::requireValid(Function *F, const char *Rule) {
  if (!isValid(F))
    refuse(Twine(Rule) + ": " + verify(*F).Explanation);
}

void Guard::requireFinished(ArrayRef<BasicBlock *> Blocks) const {
  for (BasicBlock *Block : Blocks) {
    if (Block->getParent() && !Edited.contains(Block->getParent()))
      return;
    require(Block->getParent(), "a block of the loop was erased");
    require(!Block->empty() && Block->back().isTerminator(), "the analysis needs each block to end in a terminator");
    for (BasicBlock *Successor : successors(Block))
      require(Successor->getParent(), "the analysis meets a branch to an erased block");
    for (User *U : Block->users())
      require(!isa<Instruction>(U) || !cast<Instruction>(U)->getNextNode(), "a terminator is not last in its block");
  }
}

void Guard::requireFinished(Function *F) const {
  if (Edited.contains(F))
    requireFinished(SmallVector<BasicBlock *, 32>(make_pointer_range(*F)));
}

void Guard::releaseErased(ArrayRef<BasicBlock *> Blocks) {
  // A function that is repaired here gets an empty block, so that it stays invalid and the verifier says why.
  for (BasicBlock *Block : Blocks) {
    auto Branch = find_if(Block->users(), [](User *U) { return isa<Instruction>(U); });
    if (Branch != Block->user_end()) {
      Block->setName("erased");
      Block->insertInto(cast<Instruction>(*Branch)->getFunction());
    }
  }
  for (Function *F : Edited)
    if (cutForeignUses(*F))
      BasicBlock::Create(F->getContext(), "used a value of another function", F);
  for (Function *F : Edited)
    for (BasicBlock &Block : *F) {
      dropTrailingRecords(Block);
      // A phi is no user of its blocks.
      if (!Blocks.empty())
        for (Instruction &I : Block)
          if (auto *Phi = dyn_cast<PHINode>(&I))
            for (unsigned Index = Phi->getNumIncomingValues(); Index-- > 0;)
              if (!Phi->getIncomingBlock(Index)->getParent())
                Phi->removeIncomingValue(Index, false);
    }
  // What was built of a global before it moved to another address space is ill typed.
  if (FrozenBy)
    for (GlobalValue &G : Modules.front()->global_values())
      G.removeDeadConstantUsers();
}

std::string Guard::findProblem() const {
  if (Limit == Reach::Module)
    return verify(*Modules.front()).Explanation;
  if (Own->empty())
    return "its function has no body any more";
  for (Function *F : Edited)
    if (Verdict Found = verify(*F); !Found.isValid())
      return Found.Explanation;
  return "";
}
