// Runs Rust passes inside LLVM's new pass manager.
#include "elements.h"
#include "supervisor.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/LLVMRemarkStreamer.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Remarks/RemarkStreamer.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <ctime>
#include <deque>

using namespace llvm;
using namespace juliair;

namespace juliair {

// The counterparts of these are in src/pass/session.rs.
enum class Level : uint8_t { Module, Function, Loop };

struct PassDescription {
  Text Name, ClassName, Spelling;
  Level Unit;
  bool Required, Guarded;
};

struct Debugging {
  bool LogsPasses, VerifiesEach;
};

} // namespace juliair

namespace {

// LLVM's own wrapper takes a pass's name from its C++ type, so this implements the interface behind that wrapper.
template <typename Unit, typename Manager, typename... Extra>
struct RustPass : detail::PassConcept<Unit, Manager, Extra...> {
  Supervisor &Over;
  const PassDescription &Description;
  size_t Index;

  RustPass(Supervisor &Over, const PassDescription &Description, size_t Index)
      : Over(Over), Description(Description), Index(Index) {}
  void printPipeline(raw_ostream &Stream, function_ref<StringRef(StringRef)>) override {
    Stream << Description.Spelling.ref();
  }
  StringRef name() const override { return Description.ClassName.ref(); }
  bool isRequired() const override { return Description.Required; }

  std::unique_ptr<Guard> guard(Reach Limit, Module *M, Function *Own) {
    return Description.Guarded ? std::make_unique<Guard>(Over.Rust.Raise, Limit, M, Own, Over.InCallGraph) : nullptr;
  }

  PreservedAnalyses call(Scope &S, Module *M, Unit &IR) {
    Changed Change = Over.Rust.Run(Over.Rust.State, Index, &S, M, &IR);
    // A guarded pass may say less than it did.
    if (S.Checks && S.Checks->hasEdited())
      Change = std::is_same_v<Unit, Module> || S.Checks->hasEditedControlFlow()
                   ? Changed::Anything
                   : std::max(Change, Changed::Instructions);
    if (Change == Changed::Nothing)
      return PreservedAnalyses::all();
    if (Change == Changed::Anything)
      return PreservedAnalyses::none();
    PreservedAnalyses Preserved = PreservedAnalyses::allInSet<CFGAnalyses>();
    if (Change == Changed::NoFunction && std::is_same_v<Unit, Module>)
      Preserved.preserveSet<AllAnalysesOn<Function>>();
    return Preserved;
  }
};

struct RustModulePass final : RustPass<Module, ModuleAnalysisManager> {
  using RustPass::RustPass;
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) override {
    std::unique_ptr<Guard> Checks = guard(Reach::Module, &M, nullptr);
    PreservedAnalyses Preserved = runInScope(M, Analyses, Checks.get());
    if (Checks && Checks->hasEdited())
      Over.accept(Index, M, *Checks, Reach::Module);
    return Preserved;
  }

  PreservedAnalyses runInScope(Module &M, ModuleAnalysisManager &Analyses, Guard *Checks) {
    Scope S(Checks);
    PreservedAnalyses Preserved = call(S, &M, M);
    auto *Functions = Analyses.getCachedResult<FunctionAnalysisManagerModuleProxy>(M);
    if (!Functions || !Preserved.allAnalysesInSetPreserved<CFGAnalyses>())
      return Preserved;
    // Unless told that no analysis outlives its function, LLVM would drop those of all functions.
    for (GlobalValue *Erased : S.ErasedGlobals)
      if (auto *F = dyn_cast<Function>(Erased))
        Functions->getManager().clear(*F, "");
    Preserved.preserve<FunctionAnalysisManagerModuleProxy>();
    return Preserved;
  }
};

struct RustFunctionPass final : RustPass<Function, FunctionAnalysisManager> {
  using RustPass::RustPass;
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) override {
    std::unique_ptr<Guard> Checks = guard(Reach::Function, F.getParent(), &F);
    PreservedAnalyses Preserved = runInScope(F, Analyses, Checks.get());
    if (Checks && Checks->hasEdited()) {
      // LLVM never invalidates this list of calls, which the pass may have turned into others.
      if (AssumptionCache *Assumptions = Analyses.getCachedResult<AssumptionAnalysis>(F))
        Assumptions->clear();
      Over.accept(Index, *F.getParent(), *Checks, Reach::Function);
    }
    return Preserved;
  }

  PreservedAnalyses runInScope(Function &F, FunctionAnalysisManager &Analyses, Guard *Checks) {
    Scope S(Checks);
    S.Current = &F;
    S.FunctionAnalyses = &Analyses;
    return call(S, F.getParent(), F);
  }
};

struct RustLoopPass final : RustPass<Loop, LoopAnalysisManager, LoopStandardAnalysisResults &, LPMUpdater &> {
  using RustPass::RustPass;
  PreservedAnalyses run(Loop &L, LoopAnalysisManager &Own, LoopStandardAnalysisResults &Analyses,
                        LPMUpdater &) override {
    Function &F = *L.getHeader()->getParent();
    std::unique_ptr<Guard> Checks = guard(Reach::Loop, F.getParent(), &F);
    if (!runInScope(L, Analyses, Checks.get()))
      return PreservedAnalyses::all();
    if (Checks && Checks->hasEdited() && Over.accept(Index, *F.getParent(), *Checks, Reach::Loop))
      refresh(F, Own, Analyses);
    // Only passes that keep MemorySSA valid are let into a manager that has it.
    PreservedAnalyses Preserved = getLoopPassPreservedAnalyses();
    Preserved.preserveSet<CFGAnalyses>();
    if (Analyses.MSSA)
      Preserved.preserve<MemorySSAAnalysis>();
    return Preserved;
  }

  // Says whether anything changed.
  bool runInScope(Loop &L, LoopStandardAnalysisResults &Analyses, Guard *Checks) {
    Scope S(Checks);
    S.Current = L.getHeader()->getParent();
    S.LoopAnalyses = &Analyses;
    return !call(S, S.Current->getParent(), L).areAllPreserved();
  }

  // The loop manager holds on to its analyses, so they are brought up to date where they are.
  static void refresh(Function &F, LoopAnalysisManager &Own, LoopStandardAnalysisResults &Analyses) {
    Own.clear();
    Analyses.AC.clear();
    Analyses.SE.forgetAllLoops();
    for (Loop *Outermost : Analyses.LI)
      formLCSSARecursively(*Outermost, Analyses.DT, &Analyses.LI, &Analyses.SE);
    if (MemorySSA *Memory = Analyses.MSSA) {
      Memory->~MemorySSA();
      new (Memory) MemorySSA(F, &Analyses.AA, &Analyses.DT);
    }
  }
};

// A manager's list of passes is protected.
template <typename Manager, typename Pass> struct Appender : Manager {
  static void append(Manager &To, std::unique_ptr<Pass> New) { (To.*&Appender::Passes).push_back(std::move(New)); }
};
template <> struct Appender<LoopPassManager, RustLoopPass> : LoopPassManager {
  static void append(LoopPassManager &To, std::unique_ptr<RustLoopPass> New) {
    (To.*&Appender::IsLoopNestPass).push_back(false);
    (To.*&Appender::LoopPasses).push_back(std::move(New));
  }
};

} // namespace

namespace juliair {

struct Session {
  Module &M;
  TargetMachine *Target;
  Supervisor Over;
  ArrayRef<PassDescription> Descriptions;
  PassInstrumentationCallbacks Instrumentation;
  StandardInstrumentations Standard;
  std::string InnerProblem;
  PassBuilder Builder;
  LoopAnalysisManager LoopAnalyses;
  FunctionAnalysisManager FunctionAnalyses;
  CGSCCAnalysisManager CallGraphAnalyses;
  ModuleAnalysisManager ModuleAnalyses;
  ModulePassManager Passes;
  std::string Remarks;
  raw_string_ostream RemarkStream{Remarks};
  bool RecordsRemarks = false;

  Session(Module &M, TargetMachine *Target, Callbacks Rust, ArrayRef<PassDescription> Descriptions, Debugging Debug)
      : M(M), Target(Target), Over{Rust}, Descriptions(Descriptions),
        Standard(M.getContext(), Debug.LogsPasses, Debug.VerifiesEach),
        Builder(Target, PipelineTuningOptions(), {}, &Instrumentation) {
    for (const PassDescription &Description : Descriptions)
      Instrumentation.addClassToPassName(Description.ClassName.ref(), Description.Name.ref());
    registerElements(Builder, InnerProblem);
    Over.registerGuardElement(Builder);
    accept<ModulePassManager, RustModulePass>(Level::Module);
    accept<FunctionPassManager, RustFunctionPass>(Level::Function);
    accept<LoopPassManager, RustLoopPass>(Level::Loop);
  }

  ~Session() {
    if (!RecordsRemarks)
      return;
#if LLVM_VERSION_MAJOR >= 22
    finalizeLLVMOptimizationRemarks(M.getContext());
#endif
    M.getContext().setLLVMRemarkStreamer(nullptr);
    M.getContext().setMainRemarkStreamer(nullptr);
  }

  // Rust has replaced each of its passes in the pipeline's text by `rust-pass-INDEX`.
  template <typename Manager, typename Pass> void accept(Level Unit) {
    Builder.registerPipelineParsingCallback(
        [this, Unit](StringRef Name, Manager &To, ArrayRef<PassBuilder::PipelineElement>) {
          size_t Index;
          if (!Name.consume_front("rust-pass-") || Name.getAsInteger(10, Index) || Index >= Descriptions.size() ||
              Descriptions[Index].Unit != Unit)
            return false;
          Appender<Manager, Pass>::append(To, std::make_unique<Pass>(Over, Descriptions[Index], Index));
          return true;
        });
  }
};

// `Callbacks` in src/pass/host.rs. Text that comes back lasts until the next call.
struct HostCallbacks {
  void *State;
  decltype(Callbacks::Run) Run;
  Panic Raise;
  decltype(Callbacks::Reject) Reject;
  Text (*Resolve)(void *, Text, Level);
  Text (*ResolveStart)(void *);
  Text (*Refuse)(void *, Text, Level);
  bool (*Describe)(void *, size_t, PassDescription *);
};

// Another program's pass builder. Rust rewrites each element that is its own as for a session, and the builder parses
// that in its place.
struct Host {
  PassBuilder &Builder;
  HostCallbacks Plugin;
  Supervisor Over;
  std::deque<PassDescription> Descriptions;
  std::string InnerProblem;
  // Another plugin may have placeholders of the same names.
  bool IsParsing = false;

  Host(PassBuilder &Builder, HostCallbacks Plugin)
      : Builder(Builder),
        Plugin(Plugin), Over{{Plugin.State, Plugin.Run, Plugin.Raise, Plugin.Reject, nullptr, nullptr, nullptr}} {
    registerElements(Builder, InnerProblem);
    Over.registerGuardElement(Builder);
    accept<ModulePassManager, RustModulePass>(Level::Module);
    accept<FunctionPassManager, RustFunctionPass>(Level::Function);
    accept<LoopPassManager, RustLoopPass>(Level::Loop);
    Builder.registerPipelineStartEPCallback([this](ModulePassManager &To, OptimizationLevel) {
      parse(To, this->Plugin.ResolveStart(this->Plugin.State), Level::Module);
    });
  }

  template <typename Manager, typename Pass> void accept(Level Unit) {
    Builder.registerPipelineParsingCallback([this, Unit](StringRef Name, Manager &To,
                                                         ArrayRef<PassBuilder::PipelineElement> Inner) {
      size_t Index;
      PassDescription Description;
      if (!IsParsing)
        return Inner.empty() && parse(To, Plugin.Resolve(Plugin.State, text(Name), Unit), Unit);
      if (!Name.consume_front("rust-pass-") || Name.getAsInteger(10, Index) ||
          !Plugin.Describe(Plugin.State, Index, &Description) || Description.Unit != Unit)
        return false;
      if (PassInstrumentationCallbacks *Instrumentation = Builder.getPassInstrumentationCallbacks())
        Instrumentation->addClassToPassName(Description.ClassName.ref(), Description.Name.ref());
      Appender<Manager, Pass>::append(To, std::make_unique<Pass>(Over, Descriptions.emplace_back(Description), Index));
      return true;
    });
  }

  // A callback cannot say why it declines, so a mistake becomes a pass that reports it.
  template <typename Manager> bool parse(Manager &To, Text Resolved, Level Unit) {
    if (!Resolved.Size)
      return Resolved.Data != nullptr;
    SaveAndRestore Parsing(IsParsing, true);
    Error Failure = Builder.parsePassPipeline(To, Resolved.ref().str());
    if (Failure) {
      Text Refusal = Plugin.Refuse(Plugin.State, text(toString(std::move(Failure))), Unit);
      cantFail(Builder.parsePassPipeline(To, Refusal.ref().str()));
    }
    return true;
  }
};

} // namespace juliair

extern "C" {

// Passes may outlive their builder, so the host is never freed.
void jlir_host_new(PassBuilder *Builder, HostCallbacks Plugin) { new Host(*Builder, Plugin); }
void jlir_module_emit_error(Module *M, Text Message) { M->getContext().emitError(Message.ref()); }

Session *jlir_session_new(Module *M, TargetMachine *Target, Callbacks Rust, Slice<PassDescription> Descriptions,
                          Debugging Debug) {
  return new Session(*M, Target, Rust, Descriptions.array(), Debug);
}
void jlir_session_free(Session *S) { delete S; }

// These three write nothing when they succeed.
void jlir_session_add(Session *S, Text Pipeline, Sink<char> Problem) {
  ModulePassManager Parsed;
  S->InnerProblem.clear();
  if (Error Failure = S->Builder.parsePassPipeline(Parsed, Pipeline.ref())) {
    std::string Message = toString(std::move(Failure));
    return write(Problem, S->InnerProblem.empty() ? Message : S->InnerProblem);
  }
  S->Passes.addPass(std::move(Parsed));
}
void jlir_session_set_alias_analyses(Session *S, Text Names, Sink<char> Problem) {
  AAManager Chosen;
  if (Error Failure = S->Builder.parseAAPipeline(Chosen, Names.ref()))
    return write(Problem, toString(std::move(Failure)));
  if (S->Target && Names.ref() != "default")
    S->Target->registerDefaultAliasAnalyses(Chosen);
  S->FunctionAnalyses.registerPass([&] { return std::move(Chosen); });
}

void jlir_session_record_remarks(Session *S, Text Filter, Sink<char> Problem) {
  LLVMContext &Context = S->M.getContext();
  if (Context.getMainRemarkStreamer())
    return write(Problem, "the module's context already records remarks");
  S->RecordsRemarks = true;
  if (Error Failure = setupLLVMOptimizationRemarks(Context, S->RemarkStream, Filter.ref(), "yaml", false))
    write(Problem, "the filter of remarks is not a valid regular expression: " + toString(std::move(Failure)));
}

void jlir_session_remarks(Session *S, Sink<char> Out) { write(Out, S->Remarks); }

void jlir_session_print(Session *S, Sink<char> Out) {
  std::string Printed;
  raw_string_ostream Stream(Printed);
  S->Passes.printPipeline(Stream, [&](StringRef Class) {
    StringRef Name = S->Instrumentation.getPassNameForClassName(Class);
    return Name.empty() ? Class : Name;
  });
  write(Out, Printed);
}

void jlir_session_run(Session *S) {
  const Callbacks &Rust = S->Over.Rust;
  if (any_of(S->Descriptions, [](const PassDescription &Description) { return Description.Guarded; }))
    S->Over.superviseAll(S->Passes);
  // The clock runs inside LLVM's own instrumentation, so that printing is charged to no pass.
  S->Instrumentation.registerAfterPassCallback([&](StringRef, Any, const PreservedAnalyses &Preserved) {
    Rust.Leave(Rust.State, !Preserved.areAllPreserved());
  });
  S->Instrumentation.registerAfterPassInvalidatedCallback(
      [&](StringRef, const PreservedAnalyses &) { Rust.Leave(Rust.State, true); });
  S->Standard.registerCallbacks(S->Instrumentation, &S->ModuleAnalyses);
  S->Instrumentation.registerBeforeNonSkippedPassCallback(
      [&](StringRef Name, Any) { Rust.Enter(Rust.State, text(Name)); });
  S->Instrumentation.registerShouldRunOptionalPassCallback([&](StringRef, Any) { return !Rust.HasFailed(Rust.State); });
  S->Builder.registerModuleAnalyses(S->ModuleAnalyses);
  S->Builder.registerCGSCCAnalyses(S->CallGraphAnalyses);
  S->Builder.registerFunctionAnalyses(S->FunctionAnalyses);
  S->Builder.registerLoopAnalyses(S->LoopAnalyses);
  S->Builder.crossRegisterProxies(S->LoopAnalyses, S->FunctionAnalyses, S->CallGraphAnalyses, S->ModuleAnalyses);
  S->Passes.run(S->M, S->ModuleAnalyses);
  // Newer LLVMs print the timers of -time-passes only when the process shuts LLVM down.
  S->Standard.getTimePasses().print();
}

uint64_t jlir_thread_cpu_nanoseconds() {
  timespec Now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &Now);
  return uint64_t(Now.tv_sec) * 1000000000 + Now.tv_nsec;
}

} // extern "C"
