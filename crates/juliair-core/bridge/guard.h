// The checks on code that juliair does not vouch for: a user's pass, or the body of an inspection.
//
// LLVM only asserts its preconditions, and trusts a pass to leave valid IR and to say what it changed. So under a guard
// each entry point checks its arguments before it changes anything, and records what it edits.
//
// Between two edits the IR may be unfinished, but each operand is live and of the class that its place calls for.
// LLVM's accessors need no more than that. Its utilities do, so they get a function only once it is verified.
#pragma once

#include "bridge.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/Twine.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <optional>

// Does nothing for trusted code.
#define GUARD(Check)                                                                                                   \
  do {                                                                                                                 \
    if (LLVM_UNLIKELY(juliair::Guard::Active))                                                                         \
      juliair::Guard::Active->Check;                                                                                   \
  } while (false)
#define REQUIRE(Condition, Rule) GUARD(require(Condition, Rule))

namespace juliair {

// Starts a Rust panic. It unwinds through the bridge, so no check may stand in a callback of LLVM's.
using Panic = void (*)(Text);

// What the guarded code may edit.
enum class Reach : uint8_t { Nothing, Loop, Function, Module };

class Guard {
public:
  // That of the code which this thread runs; null if it is trusted.
  static inline __thread Guard *Active = nullptr;

  // `Own` is the function of a function or loop pass, and `InCallGraph` says that it runs inside `cgscc(…)`.
  Guard(Panic Raise, Reach Limit, llvm::ArrayRef<llvm::Module *> Modules, llvm::Function *Own = nullptr,
        bool InCallGraph = false)
      : Raise(Raise), Limit(Limit), Modules(Modules), Own(Own), InCallGraph(InCallGraph) {}

  [[noreturn]] void refuse(const llvm::Twine &Rule) const;
  void require(bool Holds, const char *Rule) const {
    if (!Holds)
      refuse(Rule);
  }

  // What the code may edit. Each of these records the edit.
  void editModule();
  void editGlobals();
  void editGlobal(llvm::GlobalValue *G);
  void editBody(llvm::Function *F);
  void editBlock(llvm::BasicBlock *Block);
  void editInstruction(llvm::Instruction *I);
  void editControlFlow(llvm::Function *F);
  // While there is a reason, every edit is refused with it.
  void freeze(const char *Reason) { FrozenBy = Reason; }

  // Operands, in guard_operands.cpp. `In` is the function of the instruction that gets them.
  void operand(llvm::Function *In, llvm::Value *V) const;
  void successor(llvm::Function *In, llvm::BasicBlock *Block) const;
  void references(llvm::Value *V) const;
  void insert(llvm::BasicBlock *Block, llvm::ArrayRef<llvm::Value *> Operands);
  void insertTerminator(llvm::BasicBlock *Block, llvm::ArrayRef<llvm::BasicBlock *> Successors);
  void insertCall(llvm::BasicBlock *Block, llvm::FunctionType *Signature, llvm::Value *Target,
                  llvm::ArrayRef<llvm::Value *> Arguments);
  void insertCopy(llvm::BasicBlock *Block, llvm::Instruction *Original);
  void setOperand(llvm::Instruction *I, unsigned Index, llvm::Value *V);
  void setCallee(llvm::CallBase *Call, llvm::Function *Callee);
  void setType(llvm::Instruction *I, llvm::Type *T);
  void addIncoming(llvm::PHINode *Phi, llvm::Value *V, llvm::BasicBlock *From);
  void replaceUses(llvm::Instruction *I, llvm::Value *With);
  void move(llvm::Instruction *I, llvm::Instruction *Next);
  void inlineCall(llvm::CallBase *Call);
  void erase(llvm::Instruction *I);
  void setMetadata(llvm::Instruction *I, unsigned Kind, llvm::Metadata *Node);
  void setAttributes(llvm::Value *Owner, llvm::AttributeList List);

  // Names and globals.
  void rename(llvm::Value *V, llvm::StringRef Name);
  void addGlobal(llvm::Module *M, llvm::StringRef Name, llvm::FunctionType *Signature = nullptr);
  void initialize(llvm::Value *Initial) const;
  void eraseGlobal(llvm::GlobalValue *G);
  void markErased(llvm::GlobalValue *G) { Erased.insert(G); }
  bool isErased(const llvm::GlobalValue *G) const { return Erased.contains(G); }

  // Whether a user of something that the context owns is none of another module's.
  bool isOurs(const llvm::User *U) const;
  // Takes time in the size of a function that was edited since the last call.
  bool isValid(llvm::Function *F);
  void markValid(llvm::Function *F) { Unverified.erase(F); }
  void requireValid(llvm::Function *F, const char *Rule);
  // Each block ends in its only terminator, and leads to no erased one.
  void requireFinished(llvm::Function *F) const;
  void requireFinished(llvm::ArrayRef<llvm::BasicBlock *> Blocks) const;

  bool isInCallGraph() const { return InCallGraph; }
  bool hasEdited() const { return EditedGlobals || !Edited.empty(); }
  bool hasEditedGlobals() const { return EditedGlobals; }
  bool hasEditedControlFlow() const { return EditedControlFlow; }
  // Leaves no pointer to what the scope is about to free.
  void releaseErased(llvm::ArrayRef<llvm::BasicBlock *> Blocks);
  // Once the scope has ended: what is wrong with the module or, after a smaller pass, with the functions that it
  // edited.
  std::string findProblem() const;

private:
  void requireThawed() const;
  void checkCall(llvm::Function *In, llvm::FunctionType *Signature, llvm::Value *Target,
                 llvm::ArrayRef<llvm::Value *> Arguments) const;

  Panic Raise;
  Reach Limit;
  llvm::SmallVector<llvm::Module *, 2> Modules;
  llvm::Function *Own;
  bool InCallGraph;
  const char *FrozenBy = nullptr;
  bool EditedGlobals = false, EditedControlFlow = false;
  llvm::SmallSetVector<llvm::Function *, 4> Edited;
  // Everything is valid when the scope begins.
  llvm::SmallPtrSet<llvm::Function *, 4> Unverified;
  llvm::SmallPtrSet<llvm::Function *, 2> NewlyDefined;
  llvm::SmallPtrSet<const llvm::GlobalValue *, 2> Erased;
  // Inside `cgscc(…)`, the defined functions that `Own` referred to before its first edit.
  std::optional<llvm::SmallPtrSet<llvm::Function *, 8>> Referred;
};

// Whether instructions can compute with values of the type, and memory can hold them.
inline bool isData(llvm::Type *T) { return T->isSized(); }

// The context keeps debug records that lost their terminator, under the address of their block.
void dropTrailingRecords(llvm::BasicBlock &Block);

} // namespace juliair
