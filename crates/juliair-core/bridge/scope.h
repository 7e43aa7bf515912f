// The state of one run of one Rust pass.
#pragma once

#include "guard.h"
#include "printing.h"

#include <llvm/Analysis/LoopAnalysisManager.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>

namespace juliair {

// Rust's handles may point to anything that existed during the pass, so what the pass erases is only unlinked, and is
// freed with the scope.
struct Scope {
  // The innermost on this thread.
  static inline __thread Scope *Active = nullptr;

  // Null for trusted code.
  Guard *const Checks;
  // The function of a function or loop pass, whose analyses LLVM's managers cache.
  llvm::Function *Current = nullptr;
  llvm::FunctionAnalysisManager *FunctionAnalyses = nullptr;
  llvm::LoopStandardAnalysisResults *LoopAnalyses = nullptr;

  llvm::SmallVector<llvm::Instruction *, 32> ErasedInstructions;
  llvm::SmallVector<llvm::BasicBlock *, 2> ErasedBlocks;
  llvm::SmallVector<llvm::GlobalValue *, 2> ErasedGlobals;
  // Constants that may have lost their last use, each before its operands.
  llvm::SmallVector<llvm::WeakVH, 0> RetiredConstants;
  llvm::SmallVector<std::pair<llvm::GlobalValue *, llvm::GlobalValue *>, 0> ReplacedGlobals;
  llvm::SmallVector<std::unique_ptr<llvm::DominatorTree>, 1> OwnTrees;
  llvm::SmallVector<std::unique_ptr<llvm::LoopInfo>, 1> OwnLoops;
  bool IsRemarking = false;
  std::unique_ptr<Printer> ForRemarks;

  explicit Scope(Guard *Checks) : Checks(Checks), Outer(std::exchange(Active, this)) { Guard::Active = Checks; }
  Scope(const Scope &) = delete;
  ~Scope();

private:
  // A pass may run a pipeline on a module of its own.
  Scope *const Outer;
};

// Like `replaceAllUsesWith`, which may free a metadata operand that a handle points to.
void replaceUses(llvm::Instruction *Old, llvm::Value *New);

} // namespace juliair
