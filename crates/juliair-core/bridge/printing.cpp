#include "printing.h"
#include "scope.h"

using namespace llvm;
using namespace juliair;

namespace {

// LLVM walks all the globals of a value's module each time that it prints one, so the function names another meanwhile.
struct Rehomed {
  struct Opened : GlobalValue {
    static Module *&parent(GlobalValue &G) { return G.*&Opened::Parent; }
  };
  Function &F;
  Module *Home;

  Rehomed(Function &F, Module &Other) : F(F), Home(std::exchange(Opened::parent(F), &Other)) {}
  ~Rehomed() { Opened::parent(F) = Home; }
};

Function *functionOf(Value *V) {
  if (auto *I = dyn_cast<Instruction>(V))
    return I->getParent() ? I->getFunction() : nullptr;
  if (auto *Block = dyn_cast<BasicBlock>(V))
    return Block->getParent();
  return isa<Argument>(V) ? cast<Argument>(V)->getParent() : nullptr;
}

std::string printWith(Value *V, ModuleSlotTracker &Slots) {
  std::string Text;
  raw_string_ostream Stream(Text);
  isa<Instruction>(V) ? V->print(Stream, Slots) : V->printAsOperand(Stream, true, Slots);
  return Text;
}

// How LLVM prints an attribute group or a metadata node that it has no number for.
bool lacksFunctionNumber(StringRef Text) { return Text.contains("#-1") || Text.contains("<0x"); }
// The same for an unnamed global or struct.
bool lacksModuleNumber(StringRef Text) { return Text.contains("<badref>") || Text.contains("\"type 0x"); }

} // namespace

bool Printer::hasNumbers(Value *V) {
  auto IsKnown = [&](Value *Part) {
    return !functionOf(Part) || Part->hasName() || Part->getType()->isVoidTy() || Alone->getLocalSlot(Part) >= 0;
  };
  if (auto *Phi = dyn_cast<PHINode>(V); Phi && !all_of(Phi->blocks(), IsKnown))
    return false;
  return IsKnown(V) && (!isa<Instruction>(V) || all_of(cast<Instruction>(V)->operand_values(), IsKnown));
}

std::string Printer::printAlone(Value *V, Function *F) {
  Rehomed Meanwhile(*F, Empty);
  if (Alone && Alone->getCurrentFunction() == F && hasNumbers(V))
    if (std::string Text = printWith(V, *Alone); !lacksFunctionNumber(Text))
      return Text;
  Alone.emplace(&Empty, false).incorporateFunction(*F);
  InModule.reset();
  return printWith(V, *Alone);
}

std::string Printer::print(Value *V) {
  Function *F = functionOf(V);
  if (!F && isa<Instruction>(V))
    return "<erased instruction>";
  if (!F) {
    std::string Text;
    raw_string_ostream Stream(Text);
    V->printAsOperand(Stream, !isa<GlobalValue>(V));
    return Text;
  }
  if (std::string Text = printAlone(V, F); !lacksModuleNumber(Text))
    return Text;
  if (!InModule)
    InModule.emplace(F->getParent(), false).incorporateFunction(*F);
  return printWith(V, *InModule);
}

extern "C" {

// Says whether the scope was remarking. The remarks of one pass share a printer, as there may be one for each
// instruction.
bool jlir_scope_set_remarking(Scope *S, bool IsRemarking) { return std::exchange(S->IsRemarking, IsRemarking); }

// Each text ends with a NUL.
void jlir_values_print(Slice<Value *> Values, Sink<char> Out) {
  std::unique_ptr<Printer> Own;
  std::unique_ptr<Printer> &Shared = Scope::Active && Scope::Active->IsRemarking ? Scope::Active->ForRemarks : Own;
  std::string Printed;
  for (Value *V : Values.array()) {
    if (!Shared)
      Shared = std::make_unique<Printer>(V->getContext());
    Printed += Shared->print(V);
    Printed += '\0';
  }
  write(Out, Printed);
}

} // extern "C"
