// Elements of pipeline text that LLVM's parser lacks: conditional managers, and options that only C++ can give.
#include "elements.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Vectorize/VectorCombine.h>

using namespace llvm;

namespace {

using Elements = ArrayRef<PassBuilder::PipelineElement>;

// `if-changed(first,rest…)` runs the rest if the first changes the function; `if-loops(…)` runs if it has a loop.
struct Conditional : PassInfoMixin<Conditional> {
  std::optional<FunctionPassManager> First;
  FunctionPassManager Body;

  // LLVM's instrumentation recognises managers by the end of their names.
  static StringRef name() { return "ConditionalPassManager"; }
  static bool isRequired() { return true; }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    if (!First)
      return Analyses.getResult<LoopAnalysis>(F).empty() ? PreservedAnalyses::all() : Body.run(F, Analyses);
    PreservedAnalyses Preserved = First->run(F, Analyses);
    if (!Preserved.areAllPreserved())
      Preserved.intersect(Body.run(F, Analyses));
    return Preserved;
  }

  void printPipeline(raw_ostream &Stream, function_ref<StringRef(StringRef)> NameOf) {
    Stream << (First ? "if-changed(" : "if-loops(");
    if (First) {
      First->printPipeline(Stream, NameOf);
      Stream << (Body.isEmpty() ? "" : ",");
    }
    Body.printPipeline(Stream, NameOf);
    Stream << ")";
  }
};

// The builder's parser of elements is private, so they go back to text. Rust has bounded their depth.
std::string spell(Elements List) {
  std::string Text;
  for (const PassBuilder::PipelineElement &Element : List) {
    Text += (Text.empty() ? "" : ",") + Element.Name.str();
    if (!Element.InnerPipeline.empty())
      Text += "(" + spell(Element.InnerPipeline) + ")";
  }
  return Text;
}

} // namespace

void juliair::registerElements(PassBuilder &Builder, std::string &Problem) {
  auto Parse = [&](FunctionPassManager &To, Elements List) {
    if (List.empty())
      return true;
    Error Failure = Builder.parsePassPipeline(To, "function(" + spell(List) + ")");
    if (!Failure)
      return true;
    std::string Message = toString(std::move(Failure));
    if (Problem.empty())
      Problem = Message;
    return false;
  };
  Builder.registerPipelineParsingCallback([Parse](StringRef Name, FunctionPassManager &To, Elements Inner) {
    if (Name == "vector-combine<early>" && Inner.empty()) {
      To.addPass(VectorCombinePass(/*TryEarlyFoldsOnly=*/true));
      return true;
    }
    if (Name != "if-changed" && Name != "if-loops")
      return false;
    Conditional Manager;
    size_t Tested = Name == "if-changed" && !Inner.empty();
    if (Tested && !Parse(Manager.First.emplace(), Inner.take_front()))
      return false;
    if (!Parse(Manager.Body, Inner.drop_front(Tested)))
      return false;
    To.addPass(std::move(Manager));
    return true;
  });
}
