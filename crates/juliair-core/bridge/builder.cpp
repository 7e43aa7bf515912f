// Creating instructions and splitting blocks.
#include "guard.h"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

using namespace llvm;
using namespace juliair;

extern "C" uint32_t jlir_llvm_opcode(uint8_t Kind);
extern "C" void jlir_block_remove_predecessor(BasicBlock *Block, BasicBlock *Predecessor);

namespace juliair {

// `Builder` in src/ir/builder.rs.
struct Position {
  BasicBlock *Block;
  Instruction *Before;
  DILocation *Location;

  // The instruction may have moved to another block since, or have been erased.
  bool isBefore() const { return Before && Before->getParent(); }
  BasicBlock *block() const { return isBefore() ? Before->getParent() : Block; }
};

} // namespace juliair

namespace {

struct At : IRBuilder<> {
  explicit At(const Position &P) : IRBuilder<>(P.Block->getContext()) {
    if (P.isBefore())
      SetInsertPoint(P.Before->getParent(), P.Before->getIterator());
    else
      SetInsertPoint(P.Block);
    SetCurrentDebugLocation(P.Location);
  }
};

// For the commonest instructions, to whose cost an `IRBuilder` would add a good part.
template <typename Created> Created *place(const Position &P, Created *I) {
  I->insertInto(P.block(), P.isBefore() ? P.Before->getIterator() : P.Block->end());
  if (P.Location)
    I->setDebugLoc(P.Location);
  return I;
}

MaybeAlign alignment(uint64_t Bytes) {
  return Bytes ? MaybeAlign(std::min<uint64_t>(bit_floor(Bytes), Value::MaximumAlignment)) : MaybeAlign();
}

Align alignment(uint64_t Bytes, const Position &P, Type *T) {
  return Bytes ? *alignment(Bytes) : P.block()->getModule()->getDataLayout().getABITypeAlign(T);
}

bool isPointer(Value *V) { return V->getType()->isPointerTy(); }
bool isInteger(Value *V) { return V->getType()->isIntegerTy(); }

bool indexes(Type *T, Value *Base, ArrayRef<Value *> Indices) {
  auto *Lanes = dyn_cast<VectorType>(Base->getType());
  for (Value *Index : Indices) {
    auto *Vector = dyn_cast<VectorType>(Index->getType());
    if (!Index->getType()->isIntOrIntVectorTy() ||
        (Vector && Lanes && Vector->getElementCount() != Lanes->getElementCount()))
      return false;
    Lanes = Vector ? Vector : Lanes;
  }
  return isData(T) && Base->getType()->isPtrOrPtrVectorTy() && GetElementPtrInst::getIndexedType(T, Indices);
}

void checkGep(const Position &P, Type *T, Value *Base, ArrayRef<Value *> Indices) {
  GUARD(insert(P.block(), Base));
  GUARD(insert(P.block(), Indices));
  REQUIRE(indexes(T, Base, Indices), "a GEP takes a sized type, a pointer, and integers that lead into that type");
}

bool computesWithFloats(unsigned Opcode) {
  return is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul, Instruction::FDiv, Instruction::FRem},
                      Instruction::BinaryOps(Opcode));
}

// Without an alignment, LLVM takes the size for one.
bool fitsAtomic(BasicBlock *Block, Value *Address, Value *V) {
  Type *T = V->getType();
  return isPointer(Address) && isData(T) && !T->isScalableTy() &&
         isPowerOf2_64(Block->getModule()->getDataLayout().getTypeStoreSize(T));
}

} // namespace

extern "C" {

Value *jlir_build_alloca(Position P, Type *T, Value *Count) {
  GUARD(insert(P.block(), {Count}));
  REQUIRE(isData(T) && (!Count || isInteger(Count)), "an `alloca` takes a sized type and an integer");
  return At(P).CreateAlloca(T, Count);
}
Value *jlir_build_load(Position P, Type *T, Value *Address, uint64_t Align) {
  GUARD(insert(P.block(), {Address}));
  REQUIRE(isData(T) && isPointer(Address), "a `load` takes a sized type and a pointer");
  return place(P, new LoadInst(T, Address, "", false, alignment(Align, P, T)));
}
Value *jlir_build_store(Position P, Value *V, Value *Address, uint64_t Align) {
  GUARD(insert(P.block(), {V, Address}));
  REQUIRE(isData(V->getType()) && isPointer(Address), "a `store` takes a sized value and a pointer");
  return place(P, new StoreInst(V, Address, false, alignment(Align, P, V->getType())));
}
Value *jlir_build_gep(Position P, Type *T, Value *Base, Slice<Value *> Indices) {
  if (Guard::Active)
    checkGep(P, T, Base, Indices.array());
  return At(P).CreateGEP(T, Base, Indices.array());
}
Value *jlir_build_inbounds_gep(Position P, Type *T, Value *Base, Slice<Value *> Indices) {
  if (Guard::Active)
    checkGep(P, T, Base, Indices.array());
  if (isa<Constant>(Base))
    return At(P).CreateInBoundsGEP(T, Base, Indices.array());
  return place(P, GetElementPtrInst::CreateInBounds(T, Base, Indices.array()));
}
Value *jlir_build_cast(Position P, uint8_t Kind, Value *V, Type *To) {
  unsigned Opcode = jlir_llvm_opcode(Kind);
  if (V->getType() == To)
    return V;
  if (!Instruction::isCast(Opcode) || !CastInst::castIsValid(Instruction::CastOps(Opcode), V, To))
    return nullptr;
  GUARD(insert(P.block(), {V}));
  REQUIRE(isData(V->getType()) && isData(To), "a cast is between sized types");
  return At(P).CreateCast(Instruction::CastOps(Opcode), V, To);
}
Value *jlir_build_binary(Position P, uint8_t Kind, Value *Left, Value *Right) {
  unsigned Opcode = jlir_llvm_opcode(Kind);
  if (!Instruction::isBinaryOp(Opcode) || Left->getType() != Right->getType())
    return nullptr;
  GUARD(insert(P.block(), {Left, Right}));
  REQUIRE(computesWithFloats(Opcode) ? Left->getType()->isFPOrFPVectorTy() : Left->getType()->isIntOrIntVectorTy(),
          "the operation is not one of that type");
  return At(P).CreateBinOp(Instruction::BinaryOps(Opcode), Left, Right);
}
Value *jlir_build_fneg(Position P, Value *V) {
  GUARD(insert(P.block(), {V}));
  REQUIRE(V->getType()->isFPOrFPVectorTy(), "`fneg` takes a floating-point value");
  return At(P).CreateFNeg(V);
}
Value *jlir_build_freeze(Position P, Value *V) {
  GUARD(insert(P.block(), {V}));
  REQUIRE(isData(V->getType()), "`freeze` takes a sized value");
  return At(P).CreateFreeze(V);
}
static_assert(CmpInst::ICMP_EQ == 32 && CmpInst::ICMP_UGT == 34 && CmpInst::ICMP_ULE == 37 && CmpInst::ICMP_SLE == 41);
Value *jlir_build_compare(Position P, uint32_t Predicate, Value *Left, Value *Right) {
  GUARD(insert(P.block(), {Left, Right}));
  REQUIRE(Left->getType() == Right->getType() && Left->getType()->getScalarType()->isIntOrPtrTy(),
          "`icmp` takes two integers or pointers of one type");
  return At(P).CreateCmp(CmpInst::Predicate(Predicate), Left, Right);
}
Value *jlir_build_select(Position P, Value *Condition, Value *Then, Value *Else) {
  GUARD(insert(P.block(), {Condition, Then, Else}));
  REQUIRE(isData(Then->getType()) && !SelectInst::areInvalidOperands(Condition, Then, Else),
          "`select` takes a condition and two values of one type");
  return At(P).CreateSelect(Condition, Then, Else);
}
Value *jlir_build_phi(Position P, Type *T) {
  GUARD(insert(P.block(), {}));
  REQUIRE(isData(T), "a phi has a sized type");
  At Builder(P);
  // Debug records must stay after every phi.
  BasicBlock *Block = Builder.GetInsertBlock();
  if (Builder.GetInsertPoint() != Block->end() && !isa<PHINode>(*Builder.GetInsertPoint())) {
    // Finding the end of the phis passes them all.
    BasicBlock::iterator Here = Builder.GetInsertPoint();
    Here.setHeadBit(true);
    Builder.SetInsertPoint(Block, isa_and_nonnull<PHINode>(Here->getPrevNode()) ? Here : Block->getFirstNonPHIIt());
    Builder.SetCurrentDebugLocation(P.Location);
  }
  return Builder.CreatePHI(T, 2);
}
Value *jlir_build_extract_value(Position P, Value *V, Slice<uint32_t> Path) {
  GUARD(insert(P.block(), {V}));
  REQUIRE(isData(V->getType()), "`extractvalue` takes a sized aggregate");
  return Path.Size && ExtractValueInst::getIndexedType(V->getType(), Path.array())
             ? At(P).CreateExtractValue(V, Path.array())
             : nullptr;
}
Value *jlir_build_insert_value(Position P, Value *V, Value *Field, Slice<uint32_t> Path) {
  GUARD(insert(P.block(), {V, Field}));
  REQUIRE(Path.Size && isData(V->getType()) &&
              ExtractValueInst::getIndexedType(V->getType(), Path.array()) == Field->getType(),
          "the aggregate has no such field of that type");
  return At(P).CreateInsertValue(V, Field, Path.array());
}
Value *jlir_build_extract_element(Position P, Value *V, Value *Lane) {
  GUARD(insert(P.block(), {V, Lane}));
  REQUIRE(isInteger(Lane), "a lane is an integer");
  return V->getType()->isVectorTy() ? At(P).CreateExtractElement(V, Lane) : nullptr;
}
Value *jlir_build_insert_element(Position P, Value *V, Value *Element, Value *Lane) {
  GUARD(insert(P.block(), {V, Element, Lane}));
  REQUIRE(InsertElementInst::isValidOperands(V, Element, Lane),
          "`insertelement` takes a vector, one of its elements and an integer");
  return At(P).CreateInsertElement(V, Element, Lane);
}
Value *jlir_build_call(Position P, Type *Signature, Value *Target, Slice<Value *> Arguments) {
  auto *T = dyn_cast<FunctionType>(Signature);
  if (!T || Arguments.Size < T->getNumParams() || (Arguments.Size > T->getNumParams() && !T->isVarArg()))
    return nullptr;
  GUARD(insertCall(P.block(), T, Target, Arguments.array()));
  return place(P, CallInst::Create(T, Target, Arguments.array()));
}
// A call or invoke like `Original`, with its successors and the bundles that `Keep` marks.
Value *jlir_build_call_like(Position P, CallBase *Original, Type *Signature, Value *Target, Slice<Value *> Arguments,
                            Slice<bool> Keep) {
  auto *T = dyn_cast<FunctionType>(Signature);
  if (!T || !Original->getParent() || isa<CallBrInst>(Original))
    return nullptr;
  GUARD(insertCopy(P.block(), Original));
  GUARD(insertCall(P.block(), T, Target, Arguments.array()));
  SmallVector<OperandBundleDef, 2> Bundles;
  for (unsigned Index = 0; Index < Original->getNumOperandBundles() && Index < Keep.Size; ++Index)
    if (Keep.Data[Index])
      Bundles.emplace_back(Original->getOperandBundleAt(Index));
  CallBase *New;
  if (auto *Invoke = dyn_cast<InvokeInst>(Original)) {
    New = At(P).CreateInvoke(T, Target, Invoke->getNormalDest(), Invoke->getUnwindDest(), Arguments.array(), Bundles);
  } else {
    New = At(P).CreateCall(T, Target, Arguments.array(), Bundles);
    cast<CallInst>(New)->setTailCallKind(cast<CallInst>(Original)->getTailCallKind());
  }
  New->setCallingConv(Original->getCallingConv());
  if (New->getType() == Original->getType())
    New->copyIRFlags(Original);
  return New;
}
Value *jlir_build_memset(Position P, Value *Address, Value *Byte, Value *Size, uint64_t Align) {
  GUARD(insert(P.block(), {Address, Byte, Size}));
  REQUIRE(isPointer(Address) && Byte->getType()->isIntegerTy(8) && isInteger(Size),
          "`memset` takes a pointer, an `i8` and an integer");
  // LLVM would spell the declaration's name and build its type each time.
  bool IsUsual = Address->getType()->getPointerAddressSpace() == 0 && Size->getType()->isIntegerTy(64);
  Function *Declared = IsUsual ? P.block()->getModule()->getFunction("llvm.memset.p0.i64") : nullptr;
  Value *Arguments[] = {Address, Byte, Size, ConstantInt::getFalse(Byte->getContext())};
  auto Takes = [](Type *T, Value *V) { return T == V->getType(); };
  ArrayRef<Type *> Parameters = Declared ? Declared->getFunctionType()->params() : ArrayRef<Type *>();
  if (!std::equal(Parameters.begin(), Parameters.end(), std::begin(Arguments), std::end(Arguments), Takes))
    return At(P).CreateMemSet(Address, Byte, Size, alignment(Align));
  CallInst *Call = place(P, CallInst::Create(Declared, Arguments));
  if (Align)
    Call->addParamAttr(0, Attribute::getWithAlignment(Call->getContext(), *alignment(Align)));
  return Call;
}
Value *jlir_build_assume_aligned(Position P, Value *Pointer, uint32_t Align) {
  GUARD(insert(P.block(), {Pointer}));
  REQUIRE(isPointer(Pointer) && isPowerOf2_32(Align), "a pointer is aligned to a power of two");
  At Builder(P);
  return Builder.CreateAlignmentAssumption(Builder.GetInsertBlock()->getModule()->getDataLayout(), Pointer, Align);
}
Value *jlir_build_lifetime(Position P, bool Start, Value *Alloca, int64_t Size) {
  GUARD(insert(P.block(), {Alloca}));
  REQUIRE(isPointer(Alloca), "a lifetime is that of a pointer");
  At Builder(P);
#if LLVM_VERSION_MAJOR >= 22
  (void)Size;
  return Start ? Builder.CreateLifetimeStart(Alloca) : Builder.CreateLifetimeEnd(Alloca);
#else
  return Start ? Builder.CreateLifetimeStart(Alloca, Builder.getInt64(Size))
               : Builder.CreateLifetimeEnd(Alloca, Builder.getInt64(Size));
#endif
}
Value *jlir_build_fence(Position P, uint8_t Ordering, bool SingleThread) {
  GUARD(insert(P.block(), {}));
  return At(P).CreateFence(AtomicOrdering(Ordering), SingleThread ? SyncScope::SingleThread : SyncScope::System);
}
Value *jlir_build_atomic_rmw(Position P, Text Operation, Value *Address, Value *V, uint64_t Align, uint8_t Ordering) {
  GUARD(insert(P.block(), {Address, V}));
  REQUIRE(fitsAtomic(P.block(), Address, V) && isStrongerThanUnordered(AtomicOrdering(Ordering)),
          "`atomicrmw` takes a pointer, a value whose size is a power of two, and at least `monotonic`");
  for (unsigned Op = AtomicRMWInst::FIRST_BINOP; Op <= AtomicRMWInst::LAST_BINOP; ++Op)
    if (AtomicRMWInst::getOperationName(AtomicRMWInst::BinOp(Op)) == Operation.ref())
      return At(P).CreateAtomicRMW(AtomicRMWInst::BinOp(Op), Address, V, alignment(Align), AtomicOrdering(Ordering));
  return nullptr;
}
Value *jlir_build_compare_exchange(Position P, Value *Address, Value *Expected, Value *New, uint64_t Align,
                                   uint8_t Ordering) {
  auto Success = AtomicOrdering(Ordering);
  if (!AtomicCmpXchgInst::isValidSuccessOrdering(Success))
    return nullptr;
  GUARD(insert(P.block(), {Address, Expected, New}));
  REQUIRE(fitsAtomic(P.block(), Address, New) && Expected->getType() == New->getType(),
          "`cmpxchg` takes a pointer and two values of one type, whose size is a power of two");
  return At(P).CreateAtomicCmpXchg(Address, Expected, New, alignment(Align), Success,
                                   AtomicCmpXchgInst::getStrongestFailureOrdering(Success));
}
uint32_t jlir_module_sync_scope_count(Module *M) {
  SmallVector<StringRef, 8> Names;
  M->getContext().getSyncScopeNames(Names);
  return Names.size();
}
void jlir_inst_set_sync_scope(Instruction *I, uint8_t Scope) {
  GUARD(editInstruction(I));
  if (I->getParent() && I->isAtomic() && Scope < jlir_module_sync_scope_count(I->getModule()))
    TypeSwitch<Instruction *>(I).Case<LoadInst, StoreInst, FenceInst, AtomicRMWInst, AtomicCmpXchgInst>(
        [&](auto *Atomic) { Atomic->setSyncScopeID(Scope); });
}
bool jlir_inst_is_single_threaded(Instruction *I) { return getAtomicSyncScopeID(I) == SyncScope::SingleThread; }
Value *jlir_build_branch(Position P, BasicBlock *To) {
  GUARD(insertTerminator(P.block(), To));
  return At(P).CreateBr(To);
}
Value *jlir_build_branch_if(Position P, Value *Condition, BasicBlock *Then, BasicBlock *Else) {
  GUARD(insert(P.block(), {Condition}));
  REQUIRE(Condition->getType()->isIntegerTy(1), "a condition is an `i1`");
  GUARD(insertTerminator(P.block(), {Then, Else}));
  return At(P).CreateCondBr(Condition, Then, Else);
}
Value *jlir_build_return(Position P, Value *V) {
  GUARD(insert(P.block(), {V}));
  REQUIRE(!V || isData(V->getType()), "`ret` takes a sized value");
  GUARD(insertTerminator(P.block(), {}));
  return V ? At(P).CreateRet(V) : At(P).CreateRetVoid();
}
Value *jlir_build_unreachable(Position P) {
  GUARD(insertTerminator(P.block(), {}));
  return At(P).CreateUnreachable();
}
// With `T`, the copy has that type.
Value *jlir_build_clone(Position P, Instruction *I, Type *T) {
  if (!I->getParent())
    return nullptr;
  if (T)
    GUARD(setType(I, T));
  GUARD(insertCopy(P.block(), I));
  Instruction *Clone = At(P).Insert(I->clone());
  Clone->setDebugLoc(I->getDebugLoc());
  if (T)
    Clone->mutateType(T);
  return Clone;
}
bool jlir_constraints_fit(FunctionType *Signature, Text Constraints) {
  return !errorToBool(InlineAsm::verify(Signature, Constraints.ref()));
}
Value *jlir_inline_asm(Type *Signature, Text Code, Text Constraints, bool SideEffects) {
  auto *T = dyn_cast<FunctionType>(Signature);
  if (!T || !jlir_constraints_fit(T, Constraints))
    return nullptr;
  return InlineAsm::get(T, Code.ref(), Constraints.ref(), SideEffects);
}
BasicBlock *jlir_inst_split_block(Instruction *I, Text Name) {
  if (!I->getParent() || !I->getParent()->back().isTerminator() || isa<PHINode>(I))
    return nullptr;
  GUARD(editControlFlow(I->getFunction()));
  GUARD(rename(I, Name.ref()));
  return I->getParent()->splitBasicBlock(I->getIterator(), Name.ref());
}
BasicBlock *jlir_block_split_edges(BasicBlock *From, BasicBlock *To) {
  Instruction *Last = From->getTerminator();
  if (!Last || !isa<BranchInst, SwitchInst, InvokeInst>(Last) || !is_contained(successors(From), To))
    return nullptr;
  GUARD(successor(From->getParent(), To));
  GUARD(editControlFlow(From->getParent()));
  auto *Middle = BasicBlock::Create(From->getContext(), "", From->getParent(), To);
  BranchInst::Create(To, Middle)->setDebugLoc(Last->getDebugLoc());
  for (auto Edges = count(successors(From), To); Edges > 1; --Edges)
    jlir_block_remove_predecessor(To, From);
  Last->replaceSuccessorWith(To, Middle);
  To->replacePhiUsesWith(From, Middle);
  return Middle;
}

} // extern "C"
