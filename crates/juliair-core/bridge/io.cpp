// Reading, verifying and writing modules, without the calls that exit on bad input.
#include "bridge.h"
#include "verify.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Bitcode/LLVMBitCodes.h>
#include <llvm/Bitstream/BitstreamReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;
using namespace juliair;

namespace {

// `LayoutChooser` in src/io/read.rs. Given the module's triple, appends the data layout for a module that states none.
struct LayoutChooser {
  const void *State;
  void (*Choose)(const void *, Text Triple, std::string *Layout);
};

// What must be known of bitcode before LLVM reads it. A damaged file gives less, and the reader then reports it.
struct Preview {
  // As the file states it.
  std::string Layout;
  bool HasDeepType = false;

  explicit Preview(MemoryBufferRef Buffer) {
    const unsigned char *Begin = Buffer.getBuffer().bytes_begin(), *End = Buffer.getBuffer().bytes_end();
    if (isBitcodeWrapper(Begin, End) && SkipBitcodeWrapperHeader(Begin, End, true))
      return;
    BitstreamCursor Cursor(ArrayRef(Begin, End));
    if (!expectedToOptional(Cursor.Read(32)))
      return;
    while (std::optional<BitstreamEntry> Entry = expectedToOptional(Cursor.advance())) {
      if (Entry->Kind == BitstreamEntry::SubBlock) {
        bool IsWanted = Entry->ID == bitc::MODULE_BLOCK_ID || Entry->ID == bitc::TYPE_BLOCK_ID_NEW;
        if (errorToBool(IsWanted ? Cursor.EnterSubBlock(Entry->ID) : Cursor.SkipBlock()))
          return;
        if (Entry->ID == bitc::TYPE_BLOCK_ID_NEW && !readTypes(Cursor))
          return;
        continue;
      }
      if (Entry->Kind != BitstreamEntry::Record)
        return;
      SmallVector<uint64_t> Fields;
      std::optional<unsigned> Code = expectedToOptional(Cursor.readRecord(Entry->ID, Fields));
      if (Code == bitc::MODULE_CODE_DATALAYOUT)
        Layout.assign(Fields.begin(), Fields.end());
      if (!Code || Code == bitc::MODULE_CODE_DATALAYOUT || Code == bitc::MODULE_CODE_FUNCTION)
        return;
    }
  }

  // The reader takes quadratic time on a chain of structs. A type comes after its parts.
  bool readTypes(BitstreamCursor &Cursor) {
    std::vector<unsigned> Heights;
    while (std::optional<BitstreamEntry> Entry = expectedToOptional(Cursor.advanceSkippingSubblocks())) {
      if (Entry->Kind != BitstreamEntry::Record)
        return Entry->Kind == BitstreamEntry::EndBlock;
      SmallVector<uint64_t> Fields;
      std::optional<unsigned> Code = expectedToOptional(Cursor.readRecord(Entry->ID, Fields));
      if (!Code)
        return false;
      if (Code == bitc::TYPE_CODE_NUMENTRY || Code == bitc::TYPE_CODE_STRUCT_NAME)
        continue;
      unsigned Height = 0;
      if (Code == bitc::TYPE_CODE_ARRAY || Code == bitc::TYPE_CODE_STRUCT_ANON || Code == bitc::TYPE_CODE_STRUCT_NAMED)
        for (size_t Index = 1; Index < Fields.size(); ++Index)
          Height = std::max(Height, Fields[Index] < Heights.size() ? Heights[Fields[Index]] + 1 : 1);
      HasDeepType = Height > MostNesting;
      if (HasDeepType)
        return false;
      Heights.push_back(Height);
    }
    return false;
  }
};

struct Reader {
  LLVMContext &Context;
  DataLayoutCallbackFuncTy Layout;
  raw_ostream &Message;
  Problem &Why;

  bool accept(const Verdict &Found) {
    if (!Found.isValid()) {
      Why = Found.Kind;
      Message << Found.Explanation;
    }
    return Found.isValid();
  }

  // Like LLVM's tools, drops debug information that is broken or outdated.
  bool verifyAndUpgrade(Module &M) {
    bool BadDebugInfo = false;
    if (!accept(verify(M, &BadDebugInfo)))
      return false;
    if (BadDebugInfo || getDebugMetadataVersionFromModule(M) != DEBUG_METADATA_VERSION)
      StripDebugInfo(M);
    return true;
  }

  std::unique_ptr<Module> text(std::unique_ptr<MemoryBuffer> Buffer) {
    auto M = std::make_unique<Module>(Buffer->getBufferIdentifier(), Context);
    StringRef Source = Buffer->getBuffer();
    SourceMgr Sources;
    Sources.AddNewSourceBuffer(std::move(Buffer), SMLoc());
    SMDiagnostic Diagnostic;
    // The parser's own upgrade of debug information aborts on a broken module.
    if (LLParser(Source, Sources, Diagnostic, M.get(), nullptr, Context).Run(false, Layout)) {
      Diagnostic.print(nullptr, Message, false, false);
      return nullptr;
    }
    return verifyAndUpgrade(*M) ? std::move(M) : nullptr;
  }

  std::unique_ptr<Module> bitcode(MemoryBufferRef Buffer) {
    auto Unreadable = [&](Error Cause) {
      Message << Buffer.getBufferIdentifier()
              << ": damaged bitcode, or that of a newer LLVM: " << toString(std::move(Cause));
      return nullptr;
    };
    Preview Ahead(Buffer);
    if (Ahead.HasDeepType) {
      accept({Problem::DeepType, "a type nests too deep"});
      return nullptr;
    }
    // The reader would upgrade the layout: it aligns the i128 of Julia 1.10 and 1.11 to 16 bytes, which moves fields.
    auto Keep = [&](StringRef Triple, StringRef Upgraded) {
      return Ahead.Layout.empty() ? Layout(Triple, Upgraded) : std::optional(Ahead.Layout);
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
    if (ReaderVerifies && !accept(verify(M, &BadDebugInfo)))
      return nullptr;
    // That step upgrades the layout once more.
    DataLayout Kept = M.getDataLayout();
    if (Error Cause = M.materializeAll())
      return Unreadable(std::move(Cause));
    M.setDataLayout(Kept);
    return ReaderVerifies || verifyAndUpgrade(M) ? std::move(*Lazy) : nullptr;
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

Module *jlir_parse(LLVMContext *Context, Text Contents, Text Name, LayoutChooser Chooser, Problem *Why,
                   Sink<char> Out) {
  auto Layout = [&](StringRef Triple, StringRef Stated) -> std::optional<std::string> {
    std::string Chosen;
    if (Stated.empty())
      Chooser.Choose(Chooser.State, text(Triple), &Chosen);
    return Chosen.empty() ? std::nullopt : std::optional(Chosen);
  };
  std::string Message;
  raw_string_ostream Stream(Message);
  Reader Read{*Context, Layout, Stream, *Why};
  auto *Bytes = reinterpret_cast<const unsigned char *>(Contents.Data);
  std::unique_ptr<Module> M = Contents.Size >= 4 && isBitcode(Bytes, Bytes + Contents.Size)
                                  ? Read.bitcode(MemoryBufferRef(Contents.ref(), Name.ref()))
                                  : Read.text(MemoryBuffer::getMemBufferCopy(Contents.ref(), Name.ref()));
  write(Out, Message);
  return M.release();
}

Problem jlir_verify(Module *M, Sink<char> Out) {
  Verdict Found = verify(*M);
  write(Out, Found.Explanation);
  return Found.Kind;
}

void jlir_write(Module *M, bool AsText, Sink<char> Out) {
  SinkStream Stream(Out);
  AsText ? M->print(Stream, nullptr) : WriteBitcodeToFile(*M, Stream);
}

} // extern "C"
