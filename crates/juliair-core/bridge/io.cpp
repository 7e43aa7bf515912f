// Reading, verifying and writing modules, without the calls that exit on bad input.
#include "bridge.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Bitcode/LLVMBitCodes.h>
#include <llvm/Bitstream/BitstreamReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;
using namespace juliair;

namespace {

// The counterparts of these two are in src/io/read.rs.
enum class Failure : uint8_t { Syntax, Invalid };

// Given the module's triple, appends the data layout for a module that states none.
struct LayoutChooser {
  const void *State;
  void (*Choose)(const void *, Text Triple, std::string *Layout);
};

bool isBroken(Module &M, raw_ostream &Problem, bool &BadDebugInfo) { return verifyModule(M, &Problem, &BadDebugInfo); }

// Like LLVM's tools, drops debug information that is broken or outdated.
bool verifyAndUpgrade(Module &M, raw_ostream &Problem) {
  bool BadDebugInfo = false;
  if (isBroken(M, Problem, BadDebugInfo))
    return false;
  if (BadDebugInfo || getDebugMetadataVersionFromModule(M) != DEBUG_METADATA_VERSION)
    StripDebugInfo(M);
  return true;
}

// The data layout as bitcode states it, or nothing if the file is damaged, which the reader then reports.
std::string statedLayout(MemoryBufferRef Buffer) {
  const unsigned char *Begin = Buffer.getBuffer().bytes_begin(), *End = Buffer.getBuffer().bytes_end();
  if (isBitcodeWrapper(Begin, End) && SkipBitcodeWrapperHeader(Begin, End, true))
    return "";
  BitstreamCursor Cursor(ArrayRef(Begin, End));
  if (!expectedToOptional(Cursor.Read(32)))
    return "";
  while (std::optional<BitstreamEntry> Entry = expectedToOptional(Cursor.advance())) {
    if (Entry->Kind == BitstreamEntry::SubBlock) {
      if (errorToBool(Entry->ID == bitc::MODULE_BLOCK_ID ? Cursor.EnterSubBlock(Entry->ID) : Cursor.SkipBlock()))
        break;
      continue;
    }
    if (Entry->Kind != BitstreamEntry::Record)
      break;
    SmallVector<uint64_t> Fields;
    std::optional<unsigned> Code = expectedToOptional(Cursor.readRecord(Entry->ID, Fields));
    if (Code == bitc::MODULE_CODE_DATALAYOUT)
      return std::string(Fields.begin(), Fields.end());
    if (!Code || Code == bitc::MODULE_CODE_FUNCTION)
      break;
  }
  return "";
}

struct Reader {
  LLVMContext &Context;
  DataLayoutCallbackFuncTy Layout;
  raw_ostream &Problem;
  Failure &Why;

  std::unique_ptr<Module> invalid() {
    Why = Failure::Invalid;
    return nullptr;
  }

  std::unique_ptr<Module> text(std::unique_ptr<MemoryBuffer> Buffer) {
    auto M = std::make_unique<Module>(Buffer->getBufferIdentifier(), Context);
    StringRef Source = Buffer->getBuffer();
    SourceMgr Sources;
    Sources.AddNewSourceBuffer(std::move(Buffer), SMLoc());
    SMDiagnostic Diagnostic;
    // The parser's own upgrade of debug information aborts on a broken module.
    if (LLParser(Source, Sources, Diagnostic, M.get(), nullptr, Context).Run(false, Layout)) {
      Diagnostic.print(nullptr, Problem, false, false);
      return nullptr;
    }
    return verifyAndUpgrade(*M, Problem) ? std::move(M) : invalid();
  }

  std::unique_ptr<Module> bitcode(MemoryBufferRef Buffer) {
    auto Unreadable = [&](Error Cause) {
      Problem << Buffer.getBufferIdentifier()
              << ": damaged bitcode, or that of a newer LLVM: " << toString(std::move(Cause));
      return nullptr;
    };
    // The reader would upgrade the layout: it aligns the i128 of Julia 1.10 and 1.11 to 16 bytes, which moves fields.
    std::string Stated = statedLayout(Buffer);
    auto Keep = [&](StringRef Triple, StringRef Upgraded) {
      return Stated.empty() ? Layout(Triple, Upgraded) : std::optional(Stated);
    };
    Expected<std::unique_ptr<Module>> Lazy = getLazyBitcodeModule(Buffer, Context, false, false, ParserCallbacks(Keep));
    if (!Lazy)
      return Unreadable(Lazy.takeError());
    Module &M = **Lazy;
    for (Function &F : M)
      if (Error Cause = F.materialize())
        return Unreadable(std::move(Cause));
    // The reader's last step verifies a module that has debug information, and aborts if it is broken.
    bool ReaderVerifies = getDebugMetadataVersionFromModule(M) == DEBUG_METADATA_VERSION, BadDebugInfo = false;
    if (ReaderVerifies && isBroken(M, Problem, BadDebugInfo))
      return invalid();
    // That step upgrades the layout once more.
    DataLayout Kept = M.getDataLayout();
    if (Error Cause = M.materializeAll())
      return Unreadable(std::move(Cause));
    M.setDataLayout(Kept);
    return ReaderVerifies || verifyAndUpgrade(M, Problem) ? std::move(*Lazy) : invalid();
  }
};

// Hands what LLVM writes to Rust in large pieces.
struct SinkStream final : raw_ostream {
  Sink<char> Out;
  uint64_t Written = 0;

  explicit SinkStream(Sink<char> Out) : Out(Out) { SetBufferSize(1 << 16); }
  ~SinkStream() override { flush(); }
  void write_impl(const char *Data, size_t Size) override {
    Out.Append(Out.Collection, Data, Size);
    Written += Size;
  }
  uint64_t current_pos() const override { return Written; }
};

} // namespace

extern "C" {

void jlir_string_assign(std::string *String, Text Contents) { String->assign(Contents.Data, Contents.Size); }

Module *jlir_parse(LLVMContext *Context, Text Contents, Text Name, LayoutChooser Chooser, Failure *Why,
                   Sink<char> Out) {
  auto Layout = [&](StringRef Triple, StringRef Stated) -> std::optional<std::string> {
    std::string Chosen;
    if (Stated.empty())
      Chooser.Choose(Chooser.State, text(Triple), &Chosen);
    return Chosen.empty() ? std::nullopt : std::optional(Chosen);
  };
  std::string Message;
  raw_string_ostream Problem(Message);
  Reader Read{*Context, Layout, Problem, *Why};
  auto *Bytes = reinterpret_cast<const unsigned char *>(Contents.Data);
  std::unique_ptr<Module> M = Contents.Size >= 4 && isBitcode(Bytes, Bytes + Contents.Size)
                                  ? Read.bitcode(MemoryBufferRef(Contents.ref(), Name.ref()))
                                  : Read.text(MemoryBuffer::getMemBufferCopy(Contents.ref(), Name.ref()));
  write(Out, Message);
  return M.release();
}

// Writes nothing for a valid module.
void jlir_verify(Module *M, Sink<char> Out) {
  std::string Message;
  raw_string_ostream Problem(Message);
  if (verifyModule(*M, &Problem))
    write(Out, Message.empty() ? "the module is broken" : Message);
}

void jlir_write(Module *M, bool AsText, Sink<char> Out) {
  SinkStream Stream(Out);
  AsText ? M->print(Stream, nullptr) : WriteBitcodeToFile(*M, Stream);
}

} // extern "C"
