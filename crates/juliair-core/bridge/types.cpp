// Types, constants, metadata and attributes: what a context owns.
#include "guard.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/ModRef.h>

using namespace llvm;
using namespace juliair;

namespace {

// A list is one pointer to storage that the context owns, and null when empty.
static_assert(sizeof(AttributeList) == sizeof(void *));
AttributeList list(void *Raw) {
  AttributeList List;
  std::memcpy(static_cast<void *>(&List), &Raw, sizeof Raw);
  return List;
}
void *raw(AttributeList List) { return List.getRawPointer(); }

// `MemoryEffects` in src/ir/attributes.rs: two bits each for argument, inaccessible and other memory.
uint8_t encode(MemoryEffects Effects) {
  MemoryEffects Other = Effects.getWithoutLoc(IRMemLocation::ArgMem).getWithoutLoc(IRMemLocation::InaccessibleMem);
  return uint8_t(Effects.getModRef(IRMemLocation::ArgMem)) |
         uint8_t(Effects.getModRef(IRMemLocation::InaccessibleMem)) << 2 | uint8_t(Other.getModRef()) << 4;
}
MemoryEffects decode(uint8_t Bits) {
  return MemoryEffects(ModRefInfo(Bits >> 4 & 3))
      .getWithModRef(IRMemLocation::ArgMem, ModRefInfo(Bits & 3))
      .getWithModRef(IRMemLocation::InaccessibleMem, ModRefInfo(Bits >> 2 & 3));
}
static_assert(uint8_t(ModRefInfo::Ref) == 1 && uint8_t(ModRefInfo::Mod) == 2);

bool hasFixedSize(Type *T) { return T->isSized() && !T->isScalableTy(); }

bool hasConstants(Type *T) { return isData(T) || T->isTokenTy(); }
bool hasZero(Type *T) {
  auto *Special = dyn_cast<TargetExtType>(T);
  return hasConstants(T) && !T->isX86_AMXTy() && (!Special || Special->hasProperty(TargetExtType::HasZeroInit));
}

bool isAttributeNumber(Attribute::AttrKind Kind, uint64_t Number) {
  if (Kind == Attribute::Alignment)
    return isPowerOf2_64(Number) && Number <= Value::MaximumAlignment;
  return Number != 0 || Kind == Attribute::Memory || !Attribute::isIntAttrKind(Kind);
}

} // namespace

extern "C" {

// `TypeKind` in src/ir/kind.rs.
uint8_t jlir_type_kind(Type *T) {
  switch (T->getTypeID()) {
  case Type::VoidTyID:
    return 1;
  case Type::IntegerTyID:
    return 2;
  case Type::PointerTyID:
    return 3;
  case Type::HalfTyID:
    return 4;
  case Type::BFloatTyID:
    return 5;
  case Type::FloatTyID:
    return 6;
  case Type::DoubleTyID:
    return 7;
  case Type::X86_FP80TyID:
  case Type::FP128TyID:
  case Type::PPC_FP128TyID:
    return 8;
  case Type::StructTyID:
    return 9;
  case Type::ArrayTyID:
    return 10;
  case Type::FixedVectorTyID:
    return 11;
  case Type::ScalableVectorTyID:
    return 12;
  case Type::FunctionTyID:
    return 13;
  case Type::TokenTyID:
    return 14;
  default:
    return 0;
  }
}
uint32_t jlir_type_address_space(Type *T) { return T->isPtrOrPtrVectorTy() ? T->getPointerAddressSpace() : ~0u; }
uint32_t jlir_type_int_width(Type *T) { return T->isIntegerTy() ? T->getIntegerBitWidth() : 0; }
Type *jlir_type_scalar(Type *T) { return T->getScalarType(); }
Type *jlir_type_with_scalar(Type *T, Type *Scalar) {
  REQUIRE(!T->isVectorTy() || VectorType::isValidElementType(Scalar), "a vector holds numbers or pointers");
  return T->getWithNewType(Scalar);
}
uint64_t jlir_type_element_count(Type *T) {
  if (auto *Vector = dyn_cast<FixedVectorType>(T))
    return Vector->getNumElements();
  return T->isArrayTy() ? T->getArrayNumElements() : T->isStructTy() ? T->getStructNumElements() : 0;
}
Type *jlir_type_element(Type *T, uint64_t Index) {
  if (T->isStructTy())
    return Index < T->getStructNumElements() ? T->getStructElementType(Index) : nullptr;
  return T->isArrayTy() || T->isVectorTy() ? T->getContainedType(0) : nullptr;
}
Type *jlir_type_result(Type *T) { return T->isFunctionTy() ? cast<FunctionType>(T)->getReturnType() : nullptr; }
void jlir_type_parameters(Type *T, Sink<Type *> Out) {
  if (auto *Signature = dyn_cast<FunctionType>(T))
    Out.extend(Signature->params());
}
bool jlir_type_is_variadic(Type *T) { return T->isFunctionTy() && T->isFunctionVarArg(); }
void jlir_type_print(Type *T, Sink<char> Out) {
  std::string Printed;
  raw_string_ostream Stream(Printed);
  T->print(Stream, false, true);
  write(Out, Printed);
}
Type *jlir_type_array(Type *T, uint64_t Count) {
  REQUIRE(ArrayType::isValidElementType(T), "an array cannot hold that type");
  return ArrayType::get(T, Count);
}
Type *jlir_type_vector(Type *T, uint32_t Count) {
  REQUIRE(Count > 0 && VectorType::isValidElementType(T), "a vector holds at least one number or pointer");
  return FixedVectorType::get(T, Count);
}
Type *jlir_type_function(Type *Result, Slice<Type *> Parameters, bool Variadic) {
  REQUIRE(
      FunctionType::isValidReturnType(Result) &&
          all_of(Parameters.array(), [](Type *T) { return FunctionType::isValidArgumentType(T) && !T->isLabelTy(); }),
      "a function cannot take or return that type");
  return FunctionType::get(Result, Parameters.array(), Variadic);
}
Type *jlir_void_type(Module *M) { return Type::getVoidTy(M->getContext()); }
Type *jlir_float_type(Module *M) { return Type::getFloatTy(M->getContext()); }
Type *jlir_double_type(Module *M) { return Type::getDoubleTy(M->getContext()); }
Type *jlir_token_type(Module *M) { return Type::getTokenTy(M->getContext()); }
Type *jlir_int_type(Module *M, uint32_t Bits) {
  REQUIRE(Bits >= IntegerType::MIN_INT_BITS && Bits <= IntegerType::MAX_INT_BITS, "an integer has 1 to 2^23 bits");
  return Type::getIntNTy(M->getContext(), Bits);
}
Type *jlir_pointer_type(Module *M, uint32_t Space) {
  REQUIRE(isUInt<24>(Space), "an address space is below 2^24");
  return PointerType::get(M->getContext(), Space);
}
Type *jlir_struct_type(Module *M, Slice<Type *> Fields) {
  REQUIRE(all_of(Fields.array(), StructType::isValidElementType), "a struct cannot hold that type");
  return StructType::get(M->getContext(), Fields.array());
}
Type *jlir_size_type(Module *M) { return M->getDataLayout().getIntPtrType(M->getContext()); }

uint32_t jlir_layout_pointer_size(Module *M, uint32_t Space) { return M->getDataLayout().getPointerSize(Space); }
uint32_t jlir_layout_alloca_space(Module *M) { return M->getDataLayout().getAllocaAddrSpace(); }
bool jlir_layout_is_big_endian(Module *M) { return M->getDataLayout().isBigEndian(); }
uint64_t jlir_layout_store_size(Module *M, Type *T) {
  return hasFixedSize(T) ? M->getDataLayout().getTypeStoreSize(T).getFixedValue() : ~0ull;
}
uint64_t jlir_layout_alloc_size(Module *M, Type *T) {
  return hasFixedSize(T) ? M->getDataLayout().getTypeAllocSize(T).getFixedValue() : ~0ull;
}
uint64_t jlir_layout_alignment(Module *M, Type *T) {
  return T->isSized() ? M->getDataLayout().getABITypeAlign(T).value() : 1;
}
uint64_t jlir_layout_field_offset(Module *M, Type *T, uint32_t Index) {
  if (!T->isStructTy() || !hasFixedSize(T) || Index >= T->getStructNumElements())
    return ~0ull;
  return M->getDataLayout().getStructLayout(cast<StructType>(T))->getElementOffset(Index).getFixedValue();
}

Value *jlir_constant_int(Type *T, int64_t Number) {
  if (!T->isIntOrIntVectorTy())
    return nullptr;
  if (auto *Narrow = dyn_cast<IntegerType>(T); Narrow && Narrow->getBitWidth() <= 64)
    return ConstantInt::get(T->getContext(), APInt(Narrow->getBitWidth(), Number & Narrow->getBitMask()));
  return ConstantInt::get(T, APInt(64, Number, true).sextOrTrunc(T->getScalarSizeInBits()));
}
Value *jlir_constant_null(Type *T) {
  REQUIRE(hasZero(T), "the type has no zero");
  return Constant::getNullValue(T);
}
Value *jlir_constant_undef(Type *T) {
  REQUIRE(hasConstants(T), "the type has no constants");
  return UndefValue::get(T);
}
Value *jlir_constant_poison(Type *T) {
  REQUIRE(hasConstants(T), "the type has no constants");
  return PoisonValue::get(T);
}
Value *jlir_constant_aggregate(Type *T, Slice<Value *> Elements) {
  if (Elements.Size != jlir_type_element_count(T) || !(T->isAggregateType() || isa<FixedVectorType>(T)))
    return nullptr;
  SmallVector<Constant *> Constants;
  for (Value *Element : Elements.array()) {
    if (!isa<Constant>(Element) || Element->getType() != jlir_type_element(T, Constants.size()))
      return nullptr;
    Constants.push_back(cast<Constant>(Element));
  }
  if (auto *Struct = dyn_cast<StructType>(T))
    return ConstantStruct::get(Struct, Constants);
  return T->isArrayTy() ? ConstantArray::get(cast<ArrayType>(T), Constants) : ConstantVector::get(Constants);
}

uint32_t jlir_metadata_kind(Module *M, Text Name) { return M->getContext().getMDKindID(Name.ref()); }
uint32_t jlir_metadata_operand_count(Metadata *Node) {
  return isa<MDNode>(Node) ? cast<MDNode>(Node)->getNumOperands() : 0;
}
Metadata *jlir_metadata_operand(Metadata *Node, uint32_t Index) {
  return Index < jlir_metadata_operand_count(Node) ? cast<MDNode>(Node)->getOperand(Index).get() : nullptr;
}
Text jlir_metadata_string(Metadata *Node) {
  return isa<MDString>(Node) ? text(cast<MDString>(Node)->getString()) : Text{nullptr, 0};
}
Value *jlir_metadata_value(Metadata *Node) {
  return isa<ValueAsMetadata>(Node) ? cast<ValueAsMetadata>(Node)->getValue() : nullptr;
}
Metadata *jlir_metadata_new_string(Module *M, Text String) { return MDString::get(M->getContext(), String.ref()); }
Metadata *jlir_metadata_new_constant(Value *V) {
  // A context frees its `none` after its metadata, and would then read that.
  return isa<Constant>(V) && !isa<ConstantTokenNone>(V) ? ConstantAsMetadata::get(cast<Constant>(V)) : nullptr;
}
Metadata *jlir_metadata_new_node(Module *M, Slice<Metadata *> Operands) {
  return MDNode::get(M->getContext(), Operands.array());
}
Metadata *jlir_metadata_new_loop_id(Module *M, Slice<Metadata *> Properties) {
  SmallVector<Metadata *> Operands{nullptr};
  Operands.append(Properties.Data, Properties.Data + Properties.Size);
  MDNode *Id = MDNode::getDistinct(M->getContext(), Operands);
  Id->replaceOperandWith(0, Id);
  return Id;
}

uint32_t jlir_attribute_kind(Text Name) { return Attribute::getAttrKindFromName(Name.ref()); }
void *jlir_attribute_new(Module *M, uint32_t Kind, uint64_t Number) {
  auto Known = Attribute::AttrKind(Kind);
  REQUIRE(isAttributeNumber(Known, Number), "the attribute takes a positive number, and `align` a power of two");
  if (Attribute::isEnumAttrKind(Known))
    return Attribute::get(M->getContext(), Known).getRawPointer();
  return Attribute::isIntAttrKind(Known) ? Attribute::get(M->getContext(), Known, Number).getRawPointer() : nullptr;
}
void *jlir_attribute_new_string(Module *M, Text Key, Text String) {
  return Attribute::get(M->getContext(), Key.ref(), String.ref()).getRawPointer();
}
void *jlir_attribute_new_memory(Module *M, uint8_t Effects) {
  return Attribute::getWithMemoryEffects(M->getContext(), decode(Effects)).getRawPointer();
}
void *jlir_attribute_new_alloc_size(Module *M, uint32_t Index) {
  return Attribute::getWithAllocSizeArgs(M->getContext(), Index, {}).getRawPointer();
}
uint64_t jlir_attribute_number(void *Raw) {
  Attribute A = Attribute::fromRawPointer(Raw);
  return A.isIntAttribute() ? A.getValueAsInt() : 0;
}
Type *jlir_attribute_type(void *Raw) {
  Attribute A = Attribute::fromRawPointer(Raw);
  return A.isTypeAttribute() ? A.getValueAsType() : nullptr;
}
Text jlir_attribute_string(void *Raw) {
  Attribute A = Attribute::fromRawPointer(Raw);
  return text(A.isStringAttribute() ? A.getValueAsString() : "");
}
void *jlir_attributes_get(void *List, uint32_t Place, uint32_t Kind) {
  return Kind ? list(List).getAttributeAtIndex(Place, Attribute::AttrKind(Kind)).getRawPointer() : nullptr;
}
void *jlir_attributes_get_string(void *List, uint32_t Place, Text Key) {
  return list(List).getAttributeAtIndex(Place, Key.ref()).getRawPointer();
}
void jlir_attributes_at(void *List, uint32_t Place, Sink<void *> Out) {
  for (Attribute A : list(List).getAttributes(Place))
    Out.push(A.getRawPointer());
}
void *jlir_attributes_with(void *List, Module *M, uint32_t Place, Slice<void *> Added) {
  // A list has an entry for each parameter before the last that it mentions.
  REQUIRE(Place == AttributeList::FunctionIndex || Place < (1 << 20),
          "the attributes are of a parameter that does not exist");
  AttrBuilder Builder(M->getContext());
  for (void *Raw : Added.array())
    Builder.addAttribute(Attribute::fromRawPointer(Raw));
  return raw(list(List).addAttributesAtIndex(M->getContext(), Place, Builder));
}
void *jlir_attributes_without(void *List, Module *M, uint32_t Place, void *Raw) {
  Attribute A = Attribute::fromRawPointer(Raw);
  return raw(A.isStringAttribute() ? list(List).removeAttributeAtIndex(M->getContext(), Place, A.getKindAsString())
                                   : list(List).removeAttributeAtIndex(M->getContext(), Place, A.getKindAsEnum()));
}
void *jlir_call_attributes(CallBase *Call) { return raw(Call->getAttributes()); }
void jlir_call_set_attributes(CallBase *Call, void *List) {
  GUARD(setAttributes(Call, list(List)));
  Call->setAttributes(list(List));
}
void *jlir_function_attributes(Function *F) { return raw(F->getAttributes()); }
void jlir_function_set_attributes(Function *F, void *List) {
  GUARD(setAttributes(F, list(List)));
  F->setAttributes(list(List));
}
uint8_t jlir_call_memory(CallBase *Call) {
  return encode(Call->getParent() ? Call->getMemoryEffects() : MemoryEffects::unknown());
}
uint8_t jlir_attributes_memory(void *List) { return encode(list(List).getMemoryEffects()); }

} // extern "C"
