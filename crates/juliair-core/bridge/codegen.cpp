// Machine code, with the defaults of `llc`, which those of LLVM's C API are not.
#include "bridge.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;
using namespace juliair;

namespace {

// Without a handler, LLVM ends the process at an error such as a mistake in inline assembly.
struct BackEndErrors final : DiagnosticHandler {
  std::string &Messages;
  explicit BackEndErrors(std::string &Messages) : Messages(Messages) {}

  bool handleDiagnostics(const DiagnosticInfo &Diagnostic) override {
    if (Diagnostic.getSeverity() != DS_Error)
      return false;
    raw_string_ostream Stream(Messages);
    DiagnosticPrinterRawOStream Printer(Stream);
    Diagnostic.print(Printer);
    Stream << "\n";
    return true;
  }
};

} // namespace

extern "C" {

// Wide integers are left out, since every run of passes spells their places out.
bool jlir_machine_shares_layout(TargetMachine *Machine, Module *M) {
  const DataLayout &Own = M->getDataLayout(), Its = Machine->createDataLayout();
  LLVMContext &Context = M->getContext();
  Type *Float = Type::getFloatTy(Context);
  SmallVector<Type *> Samples{Type::getHalfTy(Context), Float, Type::getDoubleTy(Context), StructType::get(Context),
                              PointerType::get(Context, 0)};
  for (unsigned Bits : {8, 16, 32, 64})
    Samples.append({Type::getIntNTy(Context, Bits), FixedVectorType::get(Float, Bits / 4)});
  return Own.isBigEndian() == Its.isBigEndian() && all_of(Samples, [&](Type *T) {
           return Own.getTypeAllocSize(T) == Its.getTypeAllocSize(T) &&
                  Own.getABITypeAlign(T) == Its.getABITypeAlign(T);
         });
}

// Writes either the code or the problem.
void jlir_machine_compile(TargetMachine *Machine, Module *M, bool AsAssembly, Sink<char> Code, Sink<char> Problem) {
  const Triple &System = Machine->getTargetTriple();
  TargetOptions &Options = Machine->Options;
  // Today's loaders run nothing in `.ctors`.
  Options.UseInitArray = true;
  Options.EmulatedTLS = System.hasDefaultEmulatedTLS();
  Options.DataSections = System.hasDefaultDataSections();
  Options.MCOptions.AsmVerbose = true;
  if (std::optional<CodeModel::Model> Model = M->getCodeModel())
    Machine->setCodeModel(*Model);
  if (std::optional<uint64_t> Threshold = M->getLargeDataThreshold())
    Machine->setLargeDataThreshold(*Threshold);
  M->setDataLayout(Machine->createDataLayout());

  SmallString<0> Contents;
  raw_svector_ostream Stream(Contents);
  legacy::PassManager Passes;
  Passes.add(new TargetLibraryInfoWrapperPass(System));
  if (Machine->addPassesToEmitFile(Passes, Stream, nullptr,
                                   AsAssembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile))
    return write(Problem, "it writes no such files");

  std::string Messages;
  LLVMContext &Context = M->getContext();
  std::unique_ptr<DiagnosticHandler> Earlier = Context.getDiagnosticHandler();
  Context.setDiagnosticHandler(std::make_unique<BackEndErrors>(Messages));
  Passes.run(*M);
  Context.setDiagnosticHandler(std::move(Earlier));
  Messages.empty() ? write(Code, Contents) : write(Problem, Messages);
}

} // extern "C"
