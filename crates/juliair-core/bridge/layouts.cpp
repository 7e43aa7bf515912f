// The types, constants and edits that spell a data layout out.
#include "bridge.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;
using namespace juliair;

extern "C" {

bool jlir_type_is_packed(Type *T) { return T->isStructTy() && cast<StructType>(T)->isPacked(); }
// An identified struct gives one, since literal structs that nest would be written out in full at each use.
Type *jlir_type_packed_like(Type *Model, Slice<Type *> Fields) {
  auto *Struct = cast<StructType>(Model);
  if (Struct->isLiteral())
    return StructType::get(Model->getContext(), Fields.array(), true);
  return StructType::create(Model->getContext(), Fields.array(), (Struct->getName() + ".packed").str(), true);
}

// The bytes that an integer occupies in memory, or null if it is not a plain number.
Value *jlir_constant_bytes(Value *V, Module *M) {
  auto *Number = dyn_cast<ConstantInt>(V);
  if (!Number)
    return nullptr;
  const DataLayout &Layout = M->getDataLayout();
  uint64_t Stored = Layout.getTypeStoreSize(V->getType());
  APInt Bits = Number->getValue().zext(8 * Stored);
  SmallVector<uint8_t> Bytes(Layout.getTypeAllocSize(V->getType()));
  for (uint64_t Index = 0; Index < Stored; ++Index)
    Bytes[Layout.isBigEndian() ? Stored - 1 - Index : Index] = Bits.extractBitsAsZExtValue(8, 8 * Index);
  return ConstantDataArray::get(V->getContext(), Bytes);
}

void jlir_variable_set_alignment(GlobalVariable *Variable, uint64_t Bytes) { Variable->setAlignment(Align(Bytes)); }
// For use outside a pass, where no handle to it is left.
void jlir_inst_delete(Instruction *I) { I->eraseFromParent(); }

} // extern "C"
