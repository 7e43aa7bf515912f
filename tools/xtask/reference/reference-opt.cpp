// Julia's C++ passes as an `opt`: a driver on Julia's own libLLVM and libjulia-codegen.
//
// Beyond `opt`, it takes many inputs, times each pass, and saves the IR that chosen passes get inside a pipeline.
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <ctime>
#include <map>
#include <sys/resource.h>

namespace llvm {
extern cl::opt<bool> PrintPipelinePasses;
}

using namespace llvm;

namespace {

cl::list<std::string> Inputs(cl::Positional, cl::desc("<inputs, or @listfile>"));
cl::opt<std::string> Passes("passes", cl::desc("The pipeline to run"));
cl::opt<std::string> Output("o", cl::init("-"), cl::desc("The output file"));
cl::opt<std::string> OutDir("out-dir", cl::desc("Write one output per input into this directory"));
cl::opt<std::string> CPU("mcpu", cl::desc("The CPU for cost models"));
// CPUFeatures asks Julia's JIT about a function without target-features, and crashes as there is none here.
cl::opt<std::string> Features("mattr", cl::desc("The target-features of definitions that have none"));
cl::opt<bool> Text("S"), NoOutput("disable-output"), NoVerify("disable-verify");
cl::opt<std::string> ReportFile("report", cl::desc("Write the time of each pass, as jlopt's --report does"));
cl::list<std::string> SnapshotPasses("snapshot", cl::CommaSeparated, cl::desc("Save the inputs of these pass classes"));
cl::opt<std::string> SnapshotDir("snapshot-dir", cl::desc("Where to save them, in a directory per class"));
cl::list<std::string> Plugins("load-pass-plugin", cl::desc("Ignored"));
cl::opt<std::string> Dialect("julia", cl::desc("Ignored"));

ExitOnError Check("reference-opt: ");

void writeFile(const Twine &Path, function_ref<void(raw_ostream &)> Write) {
  std::error_code Failure;
  raw_fd_ostream Out(Path.str(), Failure);
  if (Failure)
    Check(createFileError(Path, Failure));
  Write(Out);
}

/// Charges thread CPU time to the innermost running pass, so a pass pays for the analyses that it asks for.
class Profile {
  struct Entry {
    double Seconds = 0;
    int64_t Runs = 0;
  };
  std::map<std::string, Entry, std::less<>> Entries;
  std::vector<Entry *> Running;
  double Last = 0;

  void charge() {
    timespec Clock;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &Clock);
    double Now = Clock.tv_sec + Clock.tv_nsec * 1e-9;
    if (!Running.empty())
      Running.back()->Seconds += Now - Last;
    Last = Now;
  }

  void leave() {
    charge();
    Running.pop_back();
  }

public:
  void watch(PassInstrumentationCallbacks &Callbacks) {
    Callbacks.registerBeforeNonSkippedPassCallback([this](StringRef Pass, Any) {
      // The look-up comes first so that its time goes to the enclosing pass manager.
      Entry &Entered = Entries[Pass.str()];
      Entered.Runs++;
      charge();
      Running.push_back(&Entered);
    });
    Callbacks.registerAfterPassCallback([this](StringRef, Any, const PreservedAnalyses &) { leave(); });
    Callbacks.registerAfterPassInvalidatedCallback([this](StringRef, const PreservedAnalyses &) { leave(); });
  }

  json::Value report() const {
    json::Array Rows;
    double Total = 0;
    for (const auto &[Name, Pass] : Entries) {
      Rows.push_back(json::Object{{"name", Name}, {"runs", Pass.Runs}, {"seconds", Pass.Seconds}});
      Total += Pass.Seconds;
    }
    rusage Usage;
    getrusage(RUSAGE_SELF, &Usage);
    return json::Object{{"passes", std::move(Rows)}, {"seconds", Total}, {"peak_rss_bytes", Usage.ru_maxrss * 1024}};
  }
};

/// A module with `F` as it is now, and what it refers to. Its neighbours are at other stages of the pipeline.
std::unique_ptr<Module> isolate(const Function &F) {
  ValueToValueMapTy Copies;
  std::unique_ptr<Module> Alone = CloneModule(*F.getParent(), Copies, [&](const GlobalValue *G) {
    return G->getAliaseeObject() == &F || !isa_and_nonnull<Function>(G->getAliaseeObject());
  });
  auto EraseIfUnused = [&](const GlobalValue &Original) {
    auto *Copy = cast<GlobalValue>(Copies[&Original]);
    Copy->removeDeadConstantUsers();
    if (Copy->use_empty())
      Copy->eraseFromParent();
  };
  for (const GlobalVariable &G : reverse(F.getParent()->globals()))
    EraseIfUnused(G);
  // Unused declarations stay, as passes look intrinsics up by name.
  for (const Function &Other : *F.getParent())
    if (&Other != &F && !Other.isDeclaration())
      EraseIfUnused(Other);
  return Alone;
}

/// The IR that a pass runs on, if it is a `T`.
template <typename T> const T *unitAs(const Any &Unit) {
#if LLVM_VERSION_MAJOR >= 16
  bool Holds = any_cast<const T *>(&Unit);
#else
  bool Holds = any_isa<const T *>(Unit);
#endif
  return Holds ? any_cast<const T *>(Unit) : nullptr;
}

/// Saves each distinct input of the chosen passes as `<class>/<module>.<number>.ll`.
class Snapshots {
  std::string ModuleName;
  StringMap<StringSet<>> Saved;

  void save(StringRef Pass, const Module &M) {
    std::string IR;
    raw_string_ostream(IR) << M;
    StringSet<> &Seen = Saved[Pass];
    if (!Seen.insert(IR).second)
      return;
    std::string Dir = SnapshotDir + "/" + Pass.str();
    Check(errorCodeToError(sys::fs::create_directories(Dir)));
    writeFile(Dir + "/" + ModuleName + "." + Twine(Seen.size()) + ".ll", [&](raw_ostream &Out) { Out << IR; });
  }

public:
  explicit Snapshots(StringRef Input) : ModuleName(sys::path::stem(Input)) {}

  void watch(PassInstrumentationCallbacks &Callbacks) {
    Callbacks.registerBeforeNonSkippedPassCallback([this](StringRef Pass, Any Unit) {
      if (!is_contained(SnapshotPasses, Pass))
        return;
      if (const auto *M = unitAs<Module>(Unit))
        save(Pass, *M);
      else if (const auto *F = unitAs<Function>(Unit))
        save(Pass, *isolate(*F));
      else
        save(Pass, *isolate(*unitAs<Loop>(Unit)->getHeader()->getParent()));
    });
  }
};

void optimise(Module &M, PassPlugin &Julia, PassInstrumentationCallbacks &Callbacks) {
  std::unique_ptr<TargetMachine> Machine;
  std::string NoTarget;
  if (const Target *T = TargetRegistry::lookupTarget(M.getTargetTriple(), NoTarget))
    Machine.reset(T->createTargetMachine(M.getTargetTriple(), CPU, "", TargetOptions(), Reloc::PIC_));

  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
#if LLVM_VERSION_MAJOR >= 17
  StandardInstrumentations Standard(M.getContext(), false);
  Standard.registerCallbacks(Callbacks, &Modules);
#else
  StandardInstrumentations Standard(false);
  Standard.registerCallbacks(Callbacks, &Functions);
#endif
  PassBuilder Builder(Machine.get(), PipelineTuningOptions(), {}, &Callbacks);
  Julia.registerPassBuilderCallbacks(Builder);
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  ModulePassManager Pipeline;
  Check(Builder.parsePassPipeline(Pipeline, Passes));
  if (PrintPipelinePasses)
    Pipeline.printPipeline(outs(), [&](StringRef Class) {
      StringRef Name = Callbacks.getPassNameForClassName(Class);
      return Name.empty() ? Class : Name;
    });
  else
    Pipeline.run(M, Modules);
}

bool isValid(const Module &M, const Twine &What) {
  if (NoVerify || !verifyModule(M, &errs()))
    return true;
  errs() << What << " is broken\n";
  return false;
}

bool process(const std::string &Input, PassPlugin &Julia, Profile &Times) {
  LLVMContext Context;
  SMDiagnostic Diagnostic;
  std::unique_ptr<Module> M = parseIRFile(Input, Diagnostic, Context);
  if (!M) {
    Diagnostic.print("reference-opt", errs());
    return false;
  }
  if (!isValid(*M, Input + ": the input"))
    return false;
  for (Function &F : *M)
    if (!Features.empty() && !F.isDeclaration() && !F.hasFnAttribute("target-features"))
      F.addFnAttr("target-features", Features);

  if (!Passes.empty()) {
    PassInstrumentationCallbacks Callbacks;
    Snapshots Saver(Input);
    if (!SnapshotPasses.empty())
      Saver.watch(Callbacks);
    if (!ReportFile.empty())
      Times.watch(Callbacks);
    optimise(*M, Julia, Callbacks);
    if (!isValid(*M, Input + ": the output"))
      return false;
  }
  if (NoOutput)
    return true;
  std::string Path = OutDir.empty() ? Output : OutDir + "/" + sys::path::stem(Input).str() + (Text ? ".ll" : ".bc");
  writeFile(Path, [&](raw_ostream &Out) { Text ? M->print(Out, nullptr) : WriteBitcodeToFile(*M, Out); });
  return true;
}

} // namespace

int main(int Count, char **Arguments) {
  InitializeNativeTarget();
  PassPlugin Julia = Check(PassPlugin::Load(JULIA_CODEGEN));
  cl::ParseCommandLineOptions(Count, Arguments, "Julia's C++ passes, as an opt\n");
  if (Inputs.empty())
    Inputs.push_back("-");
  if (Inputs.size() > 1 && OutDir.empty() && !NoOutput) {
    errs() << "several inputs need -out-dir or -disable-output\n";
    return 2;
  }
  if (!OutDir.empty())
    Check(errorCodeToError(sys::fs::create_directories(OutDir)));

  Profile Times;
  bool Failed = false;
  for (const std::string &Input : Inputs)
    Failed |= !process(Input, Julia, Times);
  if (!ReportFile.empty())
    writeFile(ReportFile, [&](raw_ostream &Out) { Out << Times.report(); });
  return Failed;
}
