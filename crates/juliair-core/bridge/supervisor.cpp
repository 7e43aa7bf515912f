#include "supervisor.h"
#include "verify.h"

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SaveAndRestore.h>

using namespace llvm;
using namespace juliair;

namespace {

template <typename Concept> struct Supervised;

template <typename Unit, typename Analyses, typename... Extra>
struct Supervised<detail::PassConcept<Unit, Analyses, Extra...>> final : detail::PassConcept<Unit, Analyses, Extra...> {
  using Concept = detail::PassConcept<Unit, Analyses, Extra...>;
  std::unique_ptr<Concept> Inner;
  Supervisor &Over;

  Supervised(std::unique_ptr<Concept> Inner, Supervisor &Over) : Inner(std::move(Inner)), Over(Over) {}
  void printPipeline(raw_ostream &Stream, function_ref<StringRef(StringRef)> NameOf) override {
    Inner->printPipeline(Stream, NameOf);
  }
  StringRef name() const override { return Inner->name(); }
  bool isRequired() const override { return Inner->isRequired() && !Over.Rust.HasFailed(Over.Rust.State); }

  PreservedAnalyses run(Unit &IR, Analyses &Manager, Extra... Rest) override {
    SaveAndRestore Nest(Over.InCallGraph, Over.InCallGraph || std::is_same_v<Unit, LazyCallGraph::SCC>);
    PreservedAnalyses Preserved = Inner->run(IR, Manager, Rest...);
    if constexpr (std::is_same_v<Unit, Module>)
      if (std::optional<size_t> Editor = std::exchange(Over.GlobalsEditor, std::nullopt))
        if (Verdict Found = verify(IR); !Found.isValid())
          Over.Rust.Reject(Over.Rust.State, *Editor, &IR, text(Found.Explanation));
    return Preserved;
  }
};

template <typename Concept> void supervise(std::vector<std::unique_ptr<Concept>> &Passes, Supervisor &Over) {
  for (std::unique_ptr<Concept> &Pass : Passes)
    Pass = std::make_unique<Supervised<Concept>>(std::move(Pass), Over);
}

// A manager's list of passes is protected.
template <typename Manager> struct Opened : Manager {
  static void superviseAll(Manager &Passes, Supervisor &Over) { supervise(Passes.*&Opened::Passes, Over); }
};
template <> struct Opened<LoopPassManager> : LoopPassManager {
  static void superviseAll(LoopPassManager &Passes, Supervisor &Over) {
    supervise(Passes.*&Opened::LoopPasses, Over);
    supervise(Passes.*&Opened::LoopNestPasses, Over);
  }
};

template <typename Manager> void registerFor(PassBuilder &Builder, Supervisor &Over) {
  Builder.registerPipelineParsingCallback([&Over](StringRef Name, Manager &To, ArrayRef<PassBuilder::PipelineElement>) {
    if (Name != "rust-pass-guard")
      return false;
    // Another program's pipeline cannot be stopped.
    if (Over.Rust.HasFailed)
      Opened<Manager>::superviseAll(To, Over);
    return true;
  });
}

} // namespace

bool Supervisor::accept(size_t Index, Module &M, const Guard &Checks, Reach Limit) {
  if (Limit != Reach::Module && Checks.hasEditedGlobals())
    GlobalsEditor = Index;
  std::string Problem = Checks.findProblem();
  if (!Problem.empty())
    Rust.Reject(Rust.State, Index, &M, text(Problem));
  return Problem.empty();
}

void Supervisor::superviseAll(ModulePassManager &Passes) { Opened<ModulePassManager>::superviseAll(Passes, *this); }

void Supervisor::registerGuardElement(PassBuilder &Builder) {
  registerFor<ModulePassManager>(Builder, *this);
  registerFor<CGSCCPassManager>(Builder, *this);
  registerFor<FunctionPassManager>(Builder, *this);
  registerFor<LoopPassManager>(Builder, *this);
}
