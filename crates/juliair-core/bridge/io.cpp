// Reading and verifying modules, without the calls that exit on bad input.
#include "bridge.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/AutoUpgrade.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;
using namespace juliair;

namespace {

std::unique_ptr<Module> parseText(LLVMContext &Context, std::unique_ptr<MemoryBuffer> Buffer, raw_ostream &Problem) {
  auto M = std::make_unique<Module>(Buffer->getBufferIdentifier(), Context);
  StringRef Source = Buffer->getBuffer();
  SourceMgr Sources;
  Sources.AddNewSourceBuffer(std::move(Buffer), SMLoc());
  SMDiagnostic Diagnostic;
  // Upgrading debug information aborts on a broken module, so that waits for the verifier.
  if (!LLParser(Source, Sources, Diagnostic, M.get(), nullptr, Context).Run(false))
    return M;
  Diagnostic.print(nullptr, Problem, false, false);
  return nullptr;
}

std::unique_ptr<Module> parseBitcode(LLVMContext &Context, MemoryBufferRef Buffer, raw_ostream &Problem) {
  Expected<std::unique_ptr<Module>> M = parseBitcodeFile(Buffer, Context);
  if (M)
    return std::move(*M);
  Problem << Buffer.getBufferIdentifier() << ": " << toString(M.takeError());
  return nullptr;
}

} // namespace

extern "C" {

Module *jlir_parse(LLVMContext *Context, Text Contents, Text Name, Sink<char> Out) {
  std::string Message;
  raw_string_ostream Problem(Message);
  ArrayRef<unsigned char> Bytes(reinterpret_cast<const unsigned char *>(Contents.Data), Contents.Size);
  std::unique_ptr<Module> M =
      Bytes.size() >= 4 && isBitcode(Bytes.begin(), Bytes.end())
          ? parseBitcode(*Context, MemoryBufferRef(Contents.ref(), Name.ref()), Problem)
          : parseText(*Context, MemoryBuffer::getMemBufferCopy(Contents.ref(), Name.ref()), Problem);
  write(Out, Message);
  return M.release();
}

// Writes nothing for a valid module. Like LLVM's tools, it can drop debug information that is broken or outdated.
void jlir_verify(Module *M, bool DropBadDebugInfo, Sink<char> Out) {
  std::string Message;
  raw_string_ostream Problem(Message);
  bool BadDebugInfo = false;
  if (verifyModule(*M, &Problem, DropBadDebugInfo ? &BadDebugInfo : nullptr))
    return write(Out, Message.empty() ? "the module is broken" : Message);
  if (DropBadDebugInfo && (BadDebugInfo || getDebugMetadataVersionFromModule(*M) != DEBUG_METADATA_VERSION))
    StripDebugInfo(*M);
}

} // extern "C"
