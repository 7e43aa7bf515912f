// LLVM's verifier, behind the checks that it leaves out or would crash on.
#pragma once

#include <cstdint>
#include <string>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace juliair {

// `Problem` in src/io/mod.rs.
enum class Problem : uint8_t { None, Syntax, Invalid, DeepType, DeepConstant, DeepMetadata };

// LLVM recurses on each of these. The counterparts are in src/io/nesting.rs.
constexpr unsigned MostNesting = 1000, MostMetadataNesting = 5000;

// How many kinds of metadata LLVM itself defines.
constexpr unsigned FixedMetadataKinds = 0
#define LLVM_FIXED_MD_KIND(Enumerator, Name, Value) +1
#include <llvm/IR/FixedMetadataKinds.def>
#undef LLVM_FIXED_MD_KIND
    ;

struct Verdict {
  Problem Kind = Problem::None;
  // Empty only for valid IR.
  std::string Explanation;
  bool isValid() const { return Kind == Problem::None; }
};

// With `BadDebugInfo`, broken debug information is reported there alone.
Verdict verify(const llvm::Module &M, bool *BadDebugInfo = nullptr);
Verdict verify(const llvm::Function &F);

} // namespace juliair
