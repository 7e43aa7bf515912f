// Printing a value in time that does not depend on the size of its module.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/ModuleSlotTracker.h>

#include <optional>

namespace juliair {

// Numbers the unnamed values of a function once, and again only for one that is newer. Attribute groups and metadata
// are numbered within the function.
class Printer {
public:
  explicit Printer(llvm::LLVMContext &Context) : Empty("", Context) {}
  std::string print(llvm::Value *V);

private:
  std::string printAlone(llvm::Value *V, llvm::Function *F);
  bool hasNumbers(llvm::Value *V);

  llvm::Module Empty;
  std::optional<llvm::ModuleSlotTracker> Alone, InModule;
};

} // namespace juliair
