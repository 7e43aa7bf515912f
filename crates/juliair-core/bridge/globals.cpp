// Editing globals and the constants that refer to them, and cloning functions.
#include "scope.h"

#include <llvm/IR/Constants.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;
using namespace juliair;

extern "C" uint32_t jlir_llvm_opcode(uint8_t Kind);

namespace {

struct FunctionPair {
  Function *From, *To;
};

// Answers for functions on demand, so that each body starts from an empty map: one that is shared grows with the whole
// module, and confuses a function's own debug information with that of its inlined copies.
struct Redirector final : ValueMaterializer {
  DenseMap<Value *, Value *> Targets;
  Value *materialize(Value *V) override { return isa<Function>(V) ? Targets.lookup(V) : nullptr; }
};

} // namespace

extern "C" {

void jlir_module_add_flag(Module *M, uint32_t Behaviour, Text Key, Metadata *Flag) {
  GUARD(editGlobals());
  static_assert(Module::Error == 1 && Module::Max == 7);
  if (!M->getModuleFlag(Key.ref()))
    M->addModuleFlag(Module::ModFlagBehavior(Behaviour), Key.ref(), Flag);
}
GlobalValue *jlir_module_add_alias(Module *M, Text Name, Type *Contents, GlobalValue *Aliasee) {
  REQUIRE(isData(Contents) || Contents->isFunctionTy() || Contents->isStructTy(), "an alias cannot have that type");
  GUARD(addGlobal(M, Name.ref()));
  return GlobalAlias::create(Contents, Aliasee->getAddressSpace(), GlobalValue::ExternalLinkage, Name.ref(), Aliasee,
                             M);
}

bool jlir_global_is_thread_local(GlobalValue *G) { return G->isThreadLocal(); }
void jlir_global_make_thread_local(GlobalValue *G) {
  GUARD(editGlobal(G));
  if (isa<GlobalVariable>(G))
    G->setThreadLocal(true);
}
bool jlir_global_set_initializer(GlobalValue *G, Value *Initial, bool IsConstant) {
  auto *Variable = dyn_cast<GlobalVariable>(G);
  if (!Variable || !isa<Constant>(Initial) || Initial->getType() != G->getValueType())
    return false;
  GUARD(editGlobal(G));
  GUARD(initialize(Initial));
  Variable->setInitializer(cast<Constant>(Initial));
  Variable->setConstant(IsConstant);
  return true;
}
void jlir_global_set_section(GlobalValue *G, Text Name) {
  GUARD(editGlobal(G));
  if (auto *Object = dyn_cast<GlobalObject>(G))
    Object->setSection(Name.ref());
}
void jlir_global_hide(GlobalValue *G) {
  GUARD(editGlobal(G));
  G->setLinkage(GlobalValue::ExternalLinkage);
  G->setDLLStorageClass(GlobalValue::DefaultStorageClass);
  G->setVisibility(GlobalValue::HiddenVisibility);
  G->setDSOLocal(true);
}
void jlir_global_assume_local(GlobalValue *G) {
  GUARD(editGlobal(G));
  G->setDSOLocal(!G->hasDLLImportStorageClass());
}
void jlir_global_link_like(GlobalValue *G, GlobalValue *Model) {
  GUARD(editGlobal(G));
  G->setVisibility(GlobalValue::DefaultVisibility);
  G->setDLLStorageClass(GlobalValue::DefaultStorageClass);
  G->setLinkage(Model->getLinkage());
  G->setVisibility(Model->getVisibility());
  G->setDLLStorageClass(Model->getDLLStorageClass());
  G->setDSOLocal(Model->isDSOLocal());
}
bool jlir_scope_replace_global(Scope *S, GlobalValue *Old, GlobalValue *New) {
  if (Old == New || Old->getType() != New->getType())
    return false;
  GUARD(eraseGlobal(Old));
  GUARD(rename(New, Old->getName()));
  REQUIRE(!New->getName().starts_with("llvm."), "no global is replaced by one of LLVM's");
  S->ReplacedGlobals.emplace_back(Old, New);
  return true;
}

Value *jlir_constant_cast(Value *V, uint8_t Kind, Type *To) {
  unsigned Opcode = jlir_llvm_opcode(Kind);
  if (V->getType() == To)
    return V;
  bool Valid = isa<Constant>(V) && isData(V->getType()) && isData(To) && Instruction::isCast(Opcode) &&
               ConstantExpr::isSupportedCastOp(Opcode) && CastInst::castIsValid(Instruction::CastOps(Opcode), V, To);
  return Valid ? ConstantExpr::getCast(Opcode, cast<Constant>(V), To) : nullptr;
}
Value *jlir_constant_binary(Value *Left, uint8_t Kind, Value *Right) {
  unsigned Opcode = jlir_llvm_opcode(Kind);
  bool Valid = isa<Constant>(Left) && isa<Constant>(Right) && Left->getType() == Right->getType() &&
               Left->getType()->isIntegerTy() && Instruction::isBinaryOp(Opcode) &&
               ConstantExpr::isSupportedBinOp(Opcode);
  return Valid ? ConstantExpr::get(Opcode, cast<Constant>(Left), cast<Constant>(Right)) : nullptr;
}
Instruction *jlir_constant_to_instruction(Value *V, Instruction *Before) {
  if (!isa<ConstantExpr>(V) || !Before->getParent())
    return nullptr;
  GUARD(insert(Before->getParent(), SmallVector<Value *, 4>(cast<User>(V)->operand_values())));
  Instruction *I = cast<ConstantExpr>(V)->getAsInstruction();
  I->insertInto(Before->getParent(), Before->getIterator());
  return I;
}

Function *jlir_function_declare_copy(Function *F, Slice<char> Name) {
  GUARD(addGlobal(F->getParent(), StringRef(Name.Data, Name.Size)));
  Function *Copy = Function::Create(F->getFunctionType(), F->getLinkage(), F->getAddressSpace(),
                                    StringRef(Name.Data, Name.Size), F->getParent());
  Copy->copyAttributesFrom(F);
  GUARD(editGlobal(Copy));
  return Copy;
}
void jlir_value_replace_parameter(Value *Parameter, Value *New) {
  REQUIRE(false, "only juliair's own passes may replace a parameter");
  Parameter->replaceAllUsesWith(New);
}
Function *jlir_function_move_to_narrower(Function *F, Slice<uint32_t> Kept) {
  REQUIRE(false, "only juliair's own passes may move a body");
  SmallVector<Type *> Types;
  SmallVector<AttributeSet> Attributes;
  AttributeList Old = F->getAttributes();
  for (uint32_t Index : Kept.array()) {
    Types.push_back(F->getArg(Index)->getType());
    Attributes.push_back(Old.getParamAttrs(Index));
  }
  Function *Narrower =
      Function::Create(FunctionType::get(F->getReturnType(), Types, false), F->getLinkage(), F->getAddressSpace());
  F->getParent()->getFunctionList().insert(F->getIterator(), Narrower);
  Narrower->copyAttributesFrom(F);
  Narrower->setComdat(F->getComdat());
  Narrower->setAttributes(AttributeList::get(F->getContext(), Old.getFnAttrs(), Old.getRetAttrs(), Attributes));
  Narrower->copyMetadata(F, 0);
  F->clearMetadata();
  Narrower->splice(Narrower->begin(), F);
  for (auto [Index, New] : zip(Kept.array(), Narrower->args())) {
    New.takeName(F->getArg(Index));
    F->getArg(Index)->replaceAllUsesWith(&New);
  }
  return Narrower;
}
bool jlir_module_clone_bodies(Module *, Slice<FunctionPair> Copies, Slice<FunctionPair> Redirects) {
  Redirector Functions;
  for (auto [From, To] : Redirects.array()) {
    if (From->getType() != To->getType())
      return false;
    REQUIRE(!From->isIntrinsic() && !To->isIntrinsic(), "an intrinsic cannot be redirected");
    Functions.Targets[From] = To;
  }
  for (auto [From, To] : Copies.array()) {
    if (From->empty() || !To->empty() || From->getFunctionType() != To->getFunctionType())
      return false;
    GUARD(requireValid(From, "only a valid function can be cloned"));
    REQUIRE(!To->isIntrinsic(), "an intrinsic has no body");
    GUARD(editGlobal(To));
    GUARD(editControlFlow(To));
    REQUIRE(!Guard::Active->isInCallGraph(), "a pass inside `cgscc(…)` cannot clone a function");
    ValueToValueMapTy Map(From->getInstructionCount() + From->size() + From->arg_size());
    for (auto [Old, New] : zip(From->args(), To->args())) {
      New.setName(Old.getName());
      Map[&Old] = &New;
    }
    SmallVector<ReturnInst *> Returns;
    CloneFunctionInto(To, From, Map, CloneFunctionChangeType::GlobalChanges, Returns, "", nullptr, nullptr, &Functions);
  }
  return true;
}

} // extern "C"
