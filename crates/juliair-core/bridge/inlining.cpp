// Inlining calls.
#include "scope.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;
using namespace juliair;

extern "C" {

void jlir_scope_erase(Scope *S, Instruction *I);

bool jlir_function_is_inlinable(Function *F) {
  if (Guard::Active && !Guard::Active->isValid(F))
    return false;
  return !F->isDeclaration() && !F->isInterposable() && isInlineViable(*F).isSuccess();
}

// LLVM frees the call that it inlines, so it gets a copy: Rust may still hold the original.
bool jlir_scope_inline(Scope *S, CallBase *Call) {
  if (!Call->getParent() || !isa<CallInst>(Call) || cast<CallInst>(Call)->isMustTailCall())
    return false;
  Function *Callee = Call->getCalledFunction();
  if (!Callee || Callee == Call->getFunction() || !jlir_function_is_inlinable(Callee))
    return false;
  GUARD(inlineCall(Call));
  auto *Copy = cast<CallBase>(Call->clone());
  Copy->insertInto(Call->getParent(), Call->getIterator());
  replaceUses(Call, Copy);
  Function *Caller = Call->getFunction();
  InlineFunctionInfo Info;
  if (InlineFunction(*Copy, Info).isSuccess()) {
    jlir_scope_erase(S, Call);
    GUARD(markValid(Caller));
    return true;
  }
  Copy->replaceAllUsesWith(Call);
  Copy->eraseFromParent();
  return false;
}

} // extern "C"
