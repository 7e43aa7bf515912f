// What the Rust passes of one pipeline share, and how the pipeline stops once one has left invalid IR.
#pragma once

#include "scope.h"

#include <llvm/IR/PassManager.h>

namespace llvm {
class PassBuilder;
}

namespace juliair {

// The counterparts of these two are in src/pass/definition.rs and src/pass/session.rs.
enum class Changed : uint8_t { Nothing, NoFunction, Instructions, Anything };

struct Callbacks {
  void *State;
  Changed (*Run)(void *, size_t, Scope *, llvm::Module *, void *);
  Panic Raise;
  // The pass at an index has left invalid IR.
  void (*Reject)(void *, size_t, llvm::Module *, Text);
  void (*Enter)(void *, Text);
  void (*Leave)(void *, bool);
  bool (*HasFailed)(void *);
};

struct Supervisor {
  Callbacks Rust;
  bool InCallGraph = false;
  // A function or loop pass that has edited globals. The module is verified once, before the next module pass.
  std::optional<size_t> GlobalsEditor = std::nullopt;

  // Says whether the IR is valid after the guarded pass at `Index`, whose scope has ended.
  bool accept(size_t Index, llvm::Module &M, const Guard &Checks, Reach Limit);

  // LLVM runs its required passes whatever has happened. These make them optional after a failure: the manager's passes
  // so far, and those before the element `rust-pass-guard`, which Rust puts last in each list around a guarded pass.
  void superviseAll(llvm::ModulePassManager &Passes);
  void registerGuardElement(llvm::PassBuilder &Builder);
};

} // namespace juliair
