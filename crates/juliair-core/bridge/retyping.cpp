// Changing the types of values in place, and rebuilding the types and constants that cannot change.
#include "scope.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Operator.h>

using namespace llvm;
using namespace juliair;

namespace {

// LLVM has no setter for what a global points to.
struct GlobalContents : GlobalValue {
  static void set(GlobalValue &Global, Type *Contents) { Global.*&GlobalContents::ValueType = Contents; }
};

AttributeList attributesOf(Value *V) {
  return isa<Function>(V) ? cast<Function>(V)->getAttributes() : cast<CallBase>(V)->getAttributes();
}

template <typename Visitor> void forEachTypeAttribute(AttributeList List, Visitor Visit) {
  for (unsigned Place : List.indexes())
    for (Attribute A : List.getAttributes(Place))
      if (A.isTypeAttribute() && A.getValueAsType())
        Visit(Place, A);
}

Constant *rebuildExpression(ConstantExpr *Old, Type *NewType, Type *Inner, ArrayRef<Constant *> Operands) {
  if (Old->getOpcode() == Instruction::AddrSpaceCast && Operands[0]->getType() == NewType)
    return Operands[0];
  // `getWithOperands` overlooks a GEP of which only the source type changes.
  if (auto *Gep = dyn_cast<GEPOperator>(Old))
#if LLVM_VERSION_MAJOR >= 19
    return ConstantExpr::getGetElementPtr(Inner, Operands[0], Operands.drop_front(), Gep->getNoWrapFlags(),
                                          Gep->getInRange());
#else
    return ConstantExpr::getGetElementPtr(Inner, Operands[0], Operands.drop_front(), Gep->isInBounds(),
                                          Gep->getInRangeIndex());
#endif
  return Old->getWithOperands(Operands, NewType);
}

} // namespace

extern "C" {

// The mapping is the caller's code, and the plan would not know of its edits.
void jlir_scope_begin_retyping(Scope *) {
  GUARD(editModule());
  GUARD(freeze("the module cannot be edited while its address spaces are mapped"));
}
void jlir_scope_end_planning(Scope *) { GUARD(freeze(nullptr)); }
// The caller may hold constants that are ill typed now.
void jlir_scope_note_moved_global(Scope *) {
  GUARD(freeze("moving a global to another address space is a pass's last edit"));
}

// The parameters of a target's own type are left out: only the target knows what they mean.
void jlir_type_parts(Type *T, Sink<Type *> Out) {
  if (!T->isTargetExtTy())
    Out.extend(T->subtypes());
}
// An identified struct gives a new one, which has no name yet.
Type *jlir_type_with_parts(Type *T, Slice<Type *> Given) {
  ArrayRef<Type *> Parts = Given.array();
  if (auto *Signature = dyn_cast<FunctionType>(T))
    return FunctionType::get(Parts[0], Parts.drop_front(), Signature->isVarArg());
  if (auto *Array = dyn_cast<ArrayType>(T))
    return ArrayType::get(Parts[0], Array->getNumElements());
  if (auto *Vector = dyn_cast<VectorType>(T))
    return VectorType::get(Parts[0], Vector);
  auto *Struct = cast<StructType>(T);
  return Struct->isLiteral() ? StructType::get(T->getContext(), Parts, Struct->isPacked())
                             : StructType::create(T->getContext(), Parts, "", Struct->isPacked());
}
void jlir_type_take_name(Type *New, Type *Old) {
  auto *Struct = dyn_cast<StructType>(Old);
  if (!Struct || !Struct->hasName())
    return;
  std::string Name = Struct->getName().str();
  Struct->setName(Name + ".bad");
  cast<StructType>(New)->setName(Name);
}

void jlir_value_set_type(Value *V, Type *T) { V->mutateType(T); }
// The second type that some values carry.
Type *jlir_value_inner_type(Value *V) {
  if (auto *Call = dyn_cast<CallBase>(V))
    return Call->getFunctionType();
  if (auto *Gep = dyn_cast<GEPOperator>(V))
    return Gep->getSourceElementType();
  if (auto *Alloca = dyn_cast<AllocaInst>(V))
    return Alloca->getAllocatedType();
  if (auto *Global = dyn_cast<GlobalValue>(V))
    return Global->getValueType();
  return isa<InlineAsm>(V) ? cast<InlineAsm>(V)->getFunctionType() : nullptr;
}
void jlir_value_set_inner_type(Value *V, Type *T) {
  if (auto *Call = dyn_cast<CallBase>(V)) {
    Call->mutateFunctionType(cast<FunctionType>(T));
  } else if (auto *Gep = dyn_cast<GetElementPtrInst>(V)) {
    Gep->setSourceElementType(T);
    Gep->setResultElementType(GetElementPtrInst::getIndexedType(T, SmallVector<Value *>(Gep->indices())));
  } else if (auto *Alloca = dyn_cast<AllocaInst>(V)) {
    Alloca->setAllocatedType(T);
  } else {
    GlobalContents::set(*cast<GlobalValue>(V), T);
  }
}
// The first operand from `*Index` on that is inline assembly, or a constant other than a number or a global.
Value *jlir_value_next_built_operand(Value *V, uint32_t *Index) {
  auto *U = cast<User>(V);
  for (; *Index < U->getNumOperands(); ++*Index) {
    Value *Operand = U->getOperand(*Index);
    if (Operand && isa<Constant, InlineAsm>(Operand) && !isa<ConstantInt, ConstantFP, GlobalValue>(Operand))
      return Operand;
  }
  return nullptr;
}
void jlir_value_set_operand(Value *V, uint32_t Index, Value *Operand) { cast<User>(V)->setOperand(Index, Operand); }

void jlir_value_attribute_types(Value *V, Sink<Type *> Out) {
  forEachTypeAttribute(attributesOf(V), [&](unsigned, Attribute A) { Out.push(A.getValueAsType()); });
}
void *jlir_value_attributes_with_types(Value *V, Slice<Type *> Types) {
  AttributeList List = attributesOf(V);
  const Type *const *End = Types.Data + Types.Size;
  Type *const *Next = Types.Data;
  forEachTypeAttribute(List, [&](unsigned Place, Attribute A) {
    if (Next != End)
      List = List.replaceAttributeTypeAtIndex(V->getContext(), Place, A.getKindAsEnum(), *Next++);
  });
  return List.getRawPointer();
}

// `Old` is a constant or inline assembly. What stands for a global or a block is unique to it, and changes in place.
Value *jlir_constant_rebuild(Value *Old, Type *NewType, Type *Inner, Slice<Value *> Given) {
  if (auto *Asm = dyn_cast<InlineAsm>(Old))
    return InlineAsm::get(cast<FunctionType>(Inner), Asm->getAsmString(), Asm->getConstraintString(),
                          Asm->hasSideEffects(), Asm->isAlignStack(), Asm->getDialect(), Asm->canThrow());
  if (isa<GlobalValue, BlockAddress, DSOLocalEquivalent, NoCFIValue>(Old))
    return Old->mutateType(NewType), Old;
  if (isa<UndefValue>(Old))
    return isa<PoisonValue>(Old) ? PoisonValue::get(NewType) : UndefValue::get(NewType);
  SmallVector<Constant *, 8> Operands;
  for (Value *Operand : Given.array())
    Operands.push_back(cast<Constant>(Operand));
  if (auto *Expression = dyn_cast<ConstantExpr>(Old))
    return rebuildExpression(Expression, NewType, Inner, Operands);
  if (isa<ConstantArray>(Old))
    return ConstantArray::get(cast<ArrayType>(NewType), Operands);
  if (isa<ConstantStruct>(Old))
    return ConstantStruct::get(cast<StructType>(NewType), Operands);
  if (isa<ConstantVector>(Old))
    return ConstantVector::get(Operands);
#if LLVM_VERSION_MAJOR >= 22
  if (auto *Signed = dyn_cast<ConstantPtrAuth>(Old))
    return ConstantPtrAuth::get(Operands[0], Signed->getKey(), Signed->getDiscriminator(), Operands[3], Operands[4]);
#elif LLVM_VERSION_MAJOR >= 19
  if (auto *Signed = dyn_cast<ConstantPtrAuth>(Old))
    return ConstantPtrAuth::get(Operands[0], Signed->getKey(), Signed->getDiscriminator(), Operands[3]);
#endif
  return Constant::getNullValue(NewType);
}
void jlir_scope_retire_constant(Scope *S, Value *Old) { S->RetiredConstants.emplace_back(Old); }

bool jlir_intrinsic_accepts(Function *F, Type *Signature) {
  SmallVector<Intrinsic::IITDescriptor, 8> Table;
  Intrinsic::getIntrinsicInfoTableEntries(F->getIntrinsicID(), Table);
  ArrayRef<Intrinsic::IITDescriptor> Rest = Table;
  SmallVector<Type *, 4> Overloads;
  return Intrinsic::matchIntrinsicSignature(cast<FunctionType>(Signature), Rest, Overloads) ==
         Intrinsic::MatchIntrinsicTypes_Match;
}
// Moves the uses of an intrinsic whose name does not fit its types to the one that does, and says whether it did.
bool jlir_intrinsic_remangle(Function *F) {
  std::optional<Function *> Fitting = Intrinsic::remangleIntrinsicFunction(F);
  if (!Fitting)
    return false;
  // A new declaration is in the data layout's space for code, wherever the old one has moved.
  (*Fitting)->mutateType(F->getType());
  F->replaceUsesWithIf(*Fitting, [](Use &U) { return isa<Instruction>(U.getUser()); });
  return true;
}

} // extern "C"
