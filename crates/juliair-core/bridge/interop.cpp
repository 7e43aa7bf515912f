// Checks on what a front end passes from inkwell, whose lifetimes do not keep contexts or modules apart.
#include "bridge.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>

#include <mutex>
#include <unordered_map>

using namespace llvm;
using namespace juliair;

namespace {

// The tokens that are alive, by numbers that are never used again. A module may be freed on any thread.
struct Tokens {
  struct Watch final : CallbackVH {
    uint64_t Number;
    Watch(Value *Token, uint64_t Number) : CallbackVH(Token), Number(Number) {}
    void deleted() override {
      std::lock_guard Hold(all().Lock);
      all().Live.erase(uint64_t(Number));
    }
  };

  // Never destroyed, as a module may outlive the program's static objects.
  static Tokens &all() {
    static auto *All = new Tokens;
    return *All;
  }

  std::mutex Lock;
  uint64_t Next = 0;
  std::unordered_map<uint64_t, Watch> Live;
};

StringRef problemWith(Value *V, Function *In) {
  if (&V->getContext() != &In->getContext())
    return "a value is of another LLVM context than the module";
  if (!V->getType()->isSized() && !V->getType()->isTokenTy())
    return "a value's type has no size";
  if (auto *G = dyn_cast<GlobalValue>(V); G && G->getParent() != In->getParent())
    return "a global is of another module than the builder is in";
  auto *I = dyn_cast<Instruction>(V);
  if ((I && (!I->getParent() || I->getFunction() != In)) || (isa<Argument>(V) && cast<Argument>(V)->getParent() != In))
    return "a value is of another function than the builder is in";
  return "";
}

} // namespace

extern "C" {

// The builder has a block. A null `M` stands for any module.
Text jlir_interop_problem(IRBuilder<> *Builder, Module *M, Slice<Value *> Operands) {
  Function *In = Builder->GetInsertBlock()->getParent();
  if (!In || (M && In->getParent() != M))
    return text("the builder is not in a function of the module");
  if (&Builder->getContext() != &In->getContext())
    return text("the builder is of another LLVM context than the module");
  for (Value *V : Operands.array())
    if (StringRef Problem = problemWith(V, In); !Problem.empty())
      return text(Problem);
  return text("");
}

bool jlir_interop_arguments_fit(Function *Callee, Slice<Value *> Arguments) {
  size_t Fixed = Callee->arg_size();
  return (Arguments.Size == Fixed || (Arguments.Size > Fixed && Callee->isVarArg())) &&
         all_of(Callee->args(), [&](Argument &A) { return A.getType() == Arguments.Data[A.getArgNo()]->getType(); });
}

uint64_t jlir_token_watch(Value *Token) {
  Tokens &All = Tokens::all();
  std::lock_guard Hold(All.Lock);
  All.Live.try_emplace(All.Next, Token, All.Next);
  return All.Next++;
}
Value *jlir_token_find(uint64_t Number) {
  Tokens &All = Tokens::all();
  std::lock_guard Hold(All.Lock);
  auto Entry = All.Live.find(Number);
  return Entry == All.Live.end() ? nullptr : static_cast<Value *>(Entry->second);
}

} // extern "C"
