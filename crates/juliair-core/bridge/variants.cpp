// Copies of a function with other parameters, and what an instruction yields for other operands.
#include "scope.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;
using namespace juliair;

extern "C" {

uint32_t jlir_function_instruction_count(Function *F) { return F->getInstructionCount(); }

bool jlir_function_has_variants(Function *F) {
  if (F->isDeclaration() || F->isVarArg() || F->hasPrefixData() || F->hasPrologueData())
    return false;
  auto IsUnique = [](const Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call && (Call->cannotDuplicate() || Call->getIntrinsicID() == Intrinsic::localescape);
  };
  return none_of(*F, [&](const BasicBlock &Block) { return Block.hasAddressTaken() || any_of(Block, IsUnique); });
}

// The parameter at `Dropped`, if there is one, becomes the first instruction.
Function *jlir_function_add_variant(Function *F, uint32_t Dropped, Slice<Type *> Added) {
  REQUIRE(false, "only juliair's own passes may make a variant");
  SmallVector<Type *> Types;
  for (Argument &Parameter : F->args())
    if (Parameter.getArgNo() != Dropped)
      Types.push_back(Parameter.getType());
  append_range(Types, Added.array());
  Function *Variant = Function::Create(FunctionType::get(F->getReturnType(), Types, false),
                                       GlobalValue::ExternalLinkage, F->getAddressSpace(), "", F->getParent());
  ValueToValueMapTy Map(F->getInstructionCount() + F->size() + F->arg_size());
  Instruction *Placeholder = nullptr;
  Argument *New = Variant->arg_begin();
  for (Argument &Old : F->args()) {
    if (Old.getArgNo() == Dropped) {
      Map[&Old] = Placeholder = new FreezeInst(PoisonValue::get(Old.getType()));
    } else {
      New->setName(Old.getName());
      Map[&Old] = New++;
    }
  }
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Variant, F, Map, CloneFunctionChangeType::GlobalChanges, Returns);
  if (Placeholder)
    Placeholder->insertInto(&Variant->getEntryBlock(), Variant->getEntryBlock().begin());
  Variant->setVisibility(GlobalValue::DefaultVisibility);
  Variant->setDLLStorageClass(GlobalValue::DefaultStorageClass);
  Variant->setLinkage(GlobalValue::InternalLinkage);
  return Variant;
}

Value *jlir_inst_simplify_with(Instruction *I, Slice<Value *> Operands) {
  REQUIRE(false, "only juliair's own passes may simplify with other operands");
  SimplifyQuery Query(I->getModule()->getDataLayout());
  return simplifyInstructionWithOperands(I, Operands.array(), Query.getWithoutUndef());
}

BasicBlock *jlir_inst_successor_for(Instruction *I, Value *Condition) {
  auto *Number = dyn_cast<ConstantInt>(Condition);
  if (!Number || !I->getParent())
    return nullptr;
  if (auto *Switch = dyn_cast<SwitchInst>(I))
    return Switch->findCaseValue(Number)->getCaseSuccessor();
  auto *Branch = dyn_cast<BranchInst>(I);
  return Branch && Branch->isConditional() ? Branch->getSuccessor(Number->isZero()) : nullptr;
}

} // extern "C"
