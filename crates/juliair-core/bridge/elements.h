// Elements of pipeline text that LLVM's parser lacks.
#pragma once

#include <string>

namespace llvm {
class PassBuilder;
}

namespace juliair {

// A parsing callback can only decline, so the reason for declining an inner pipeline goes to `Problem`.
void registerElements(llvm::PassBuilder &Builder, std::string &Problem);

} // namespace juliair
