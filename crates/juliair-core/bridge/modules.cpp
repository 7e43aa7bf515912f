// Modules, functions and global variables.
#include "guard.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

using namespace llvm;
using namespace juliair;

namespace juliair {

// `DirectCall` in src/ir/function.rs.
struct DirectCall {
  CallBase *Call;
  Function *Callee;
};

} // namespace juliair

namespace {

// Whether an intrinsic is overloaded on just such types. Those that `LlvmIntrinsic` names derive none from another's
// shape.
bool takesOverloads(Intrinsic::ID Id, ArrayRef<Type *> Overloads) {
  using Descriptor = Intrinsic::IITDescriptor;
  SmallVector<Descriptor, 8> Table;
  Intrinsic::getIntrinsicInfoTableEntries(Id, Table);
  size_t Count = 0;
  for (const Descriptor &Entry : Table) {
    bool IsPointers = Entry.Kind == Descriptor::VecOfAnyPtrsToElt;
    if (!IsPointers && (Entry.Kind != Descriptor::Argument || Entry.getArgumentKind() == Descriptor::AK_MatchType))
      continue;
    if (Count == Overloads.size())
      return false;
    Type *T = Overloads[Count++];
    auto Is = [&](Descriptor::ArgKind Kind) { return !IsPointers && Entry.getArgumentKind() == Kind; };
    if (!isData(T) || (IsPointers && !(T->isVectorTy() && T->isPtrOrPtrVectorTy())) ||
        (Is(Descriptor::AK_AnyInteger) && !T->isIntOrIntVectorTy()) ||
        (Is(Descriptor::AK_AnyFloat) && !T->isFPOrFPVectorTy()) || (Is(Descriptor::AK_AnyVector) && !T->isVectorTy()) ||
        (Is(Descriptor::AK_AnyPointer) && !T->isPointerTy()))
      return false;
  }
  return Count == Overloads.size();
}

} // namespace

extern "C" {

void jlir_module_assembly(Module *M, Sink<char> Out) { write(Out, M->getModuleInlineAsm()); }
Text jlir_module_triple(Module *M) {
#if LLVM_VERSION_MAJOR >= 21
  return text(M->getTargetTriple().str());
#else
  return text(M->getTargetTriple());
#endif
}
void jlir_module_data_layout(Module *M, Sink<char> Out) { write(Out, M->getDataLayoutStr()); }
bool jlir_module_set_data_layout(Module *M, Text Description) {
  Expected<DataLayout> Layout = DataLayout::parse(Description.ref());
  if (!Layout)
    return consumeError(Layout.takeError()), false;
  GUARD(editModule());
  M->setDataLayout(*Layout);
  return true;
}
// These four are for `LayoutLoan` in src/io/layout.rs. Moving a string keeps its characters where they are, and those
// of a short one lie in the module itself.
std::string *jlir_layout_set_aside(Module *M) {
  auto &Current = const_cast<std::string &>(M->getDataLayoutStr());
  auto *Old = new std::string(std::move(Current));
  Current = std::string(*Old);
  return Old;
}
bool jlir_layout_differs(Module *M, std::string *Old, Sink<char> New) {
  if (M->getDataLayoutStr() == *Old)
    return false;
  write(New, M->getDataLayoutStr());
  return true;
}
void jlir_layout_put_back(Module *M, std::string *Old) {
  if (M->getDataLayoutStr() != *Old)
    M->setDataLayout(*Old);
  const_cast<std::string &>(M->getDataLayoutStr()).swap(*Old);
  delete Old;
}
void jlir_layout_discard(std::string *Old) { delete Old; }
GlobalValue *jlir_module_global(Module *M, Text Name) { return M->getNamedValue(Name.ref()); }
void jlir_module_functions(Module *M, Sink<Function *> Out) {
  for (Function &F : *M)
    Out.push(&F);
}
void jlir_module_globals(Module *M, Sink<GlobalValue *> Out) {
  for (GlobalValue &G : M->global_values())
    Out.push(&G);
}
Function *jlir_module_add_function(Module *M, Text Name, Type *Signature) {
  auto *T = dyn_cast<FunctionType>(Signature);
  if (!T)
    return nullptr;
  GUARD(addGlobal(M, Name.ref(), T));
  Function *F = Function::Create(T, GlobalValue::ExternalLinkage, Name.ref(), M);
  GUARD(editGlobal(F));
  return F;
}
GlobalValue *jlir_module_add_variable(Module *M, Text Name, Type *Contents) {
  REQUIRE(isData(Contents) || Contents->isStructTy(), "a variable cannot hold that type");
  GUARD(addGlobal(M, Name.ref()));
  return new GlobalVariable(*M, Contents, false, GlobalValue::ExternalLinkage, nullptr, Name.ref());
}
Metadata *jlir_module_flag(Module *M, Text Key) { return M->getModuleFlag(Key.ref()); }
uint32_t jlir_llvm_intrinsic_id(Text Name) {
#if LLVM_VERSION_MAJOR >= 20
  return Intrinsic::lookupIntrinsicID(Name.ref());
#else
  return Function::lookupIntrinsicID(Name.ref());
#endif
}
Function *jlir_module_llvm_intrinsic(Module *M, uint32_t Id, Slice<Type *> Overloads) {
  if (Guard::Active && !takesOverloads(Id, Overloads.array()))
    return nullptr;
  GUARD(editGlobals());
#if LLVM_VERSION_MAJOR >= 20
  return Intrinsic::getOrInsertDeclaration(M, Id, Overloads.array());
#else
  return Intrinsic::getDeclaration(M, Id, Overloads.array());
#endif
}
uint32_t jlir_llvm_major_version() { return LLVM_VERSION_MAJOR; }

Module *jlir_global_module(GlobalValue *G) { return G->getParent(); }
Type *jlir_global_contents_type(GlobalValue *G) { return G->getValueType(); }
bool jlir_global_is_declaration(GlobalValue *G) { return G->isDeclaration(); }
bool jlir_global_is_local(GlobalValue *G) { return G->hasLocalLinkage(); }
bool jlir_global_is_interposable(GlobalValue *G) { return G->isInterposable(); }
bool jlir_global_is_constant(GlobalValue *G) { return isa<GlobalVariable>(G) && cast<GlobalVariable>(G)->isConstant(); }
Text jlir_global_variable_attribute(GlobalValue *G, Text Key) {
  auto *Variable = dyn_cast<GlobalVariable>(G);
  return text(Variable ? Variable->getAttribute(Key.ref()).getValueAsString() : "");
}
Value *jlir_global_initializer(GlobalValue *G) {
  return isa<GlobalVariable>(G) && !G->isDeclaration() ? cast<GlobalVariable>(G)->getInitializer() : nullptr;
}
MDNode *jlir_global_metadata(GlobalValue *G, uint32_t Kind) {
  return isa<GlobalObject>(G) ? cast<GlobalObject>(G)->getMetadata(Kind) : nullptr;
}

BasicBlock *jlir_function_entry(Function *F) { return F->empty() ? nullptr : &F->front(); }
Value *jlir_function_parameter(Function *F, uint32_t Index) {
  return Index < F->arg_size() ? F->getArg(Index) : nullptr;
}
uint32_t jlir_function_parameter_count(Function *F) { return F->arg_size(); }
uint32_t jlir_argument_index(Value *V) { return isa<Argument>(V) ? cast<Argument>(V)->getArgNo() : ~0u; }
uint32_t jlir_function_convention(Function *F) { return F->getCallingConv(); }
void jlir_function_set_convention(Function *F, uint32_t Convention) {
  GUARD(editGlobal(F));
  REQUIRE(Convention <= CallingConv::MaxID, "a calling convention is at most 1023");
  F->setCallingConv(Convention);
}
void jlir_function_direct_calls(Function *F, Sink<DirectCall> Out) {
  SmallVector<DirectCall, 256> Calls;
  for (BasicBlock &Block : *F)
    for (Instruction &I : Block)
      if (auto *Call = dyn_cast<CallBase>(&I))
        if (auto *Callee = dyn_cast<Function>(Call->getCalledOperand()))
          Calls.push_back({Call, Callee});
  Out.extend(Calls);
}
uint32_t jlir_function_intrinsic_id(Function *F) { return F->getIntrinsicID(); }
BasicBlock *jlir_function_add_block(Function *F, Text Name, BasicBlock *Before) {
  REQUIRE(!Name.ref().contains('\0'), "a name holds no null character");
  GUARD(editControlFlow(F));
  return BasicBlock::Create(F->getContext(), Name.ref(), F, Before && Before->getParent() == F ? Before : nullptr);
}

} // extern "C"
