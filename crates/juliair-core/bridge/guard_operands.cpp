// What guarded code may put into an instruction.
#include "guard.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;
using namespace juliair;

namespace {

// An instruction is retyped one operand at a time, so widths, lanes and address spaces may disagree for a while.
bool isOfClass(Type *T, Type *Model) {
  if (Model->isIntOrIntVectorTy())
    return T->isIntOrIntVectorTy();
  if (Model->isFPOrFPVectorTy())
    return T->isFPOrFPVectorTy();
  if (Model->isPtrOrPtrVectorTy())
    return T->isPtrOrPtrVectorTy();
  return T == Model || (Model->isAggregateType() && T->isAggregateType() && isData(T));
}

bool takesAnyData(Instruction *I, unsigned Index) {
  if (auto *Call = dyn_cast<CallBase>(I))
    return Index >= Call->getFunctionType()->getNumParams() && Index < Call->data_operands_size();
  return isa<ReturnInst, PHINode, FreezeInst>(I) || (isa<InsertValueInst, InsertElementInst>(I) && Index == 1) ||
         (isa<StoreInst>(I) && Index == 0) || (isa<SelectInst>(I) && Index > 0);
}

// Tokens, such as exception pads, are cast to the class that their user expects.
bool canStandFor(Value *New, Value *Old) {
  return !Old->getType()->isTokenTy() || isa<Constant>(New) || New->getValueID() == Old->getValueID() ||
         (isa<CallBase>(New) && isa<CallBase>(Old));
}

bool isIntrinsic(Value *V) { return isa<Function>(V) && cast<Function>(V)->getIntrinsicID(); }

bool mustBeNumber(Value *Target, unsigned Index) {
  return isIntrinsic(Target) && cast<Function>(Target)->hasParamAttribute(Index, Attribute::ImmArg);
}

bool isAlignment(MDNode *Node) {
  auto *Bytes = Node->getNumOperands() == 1 ? mdconst::dyn_extract_or_null<ConstantInt>(Node->getOperand(0)) : nullptr;
  return Bytes && Bytes->getValue().isPowerOf2() && Bytes->getValue().ule(Value::MaximumAlignment);
}

} // namespace

void Guard::operand(Function *In, Value *V) const {
  require(!V->getType()->isVoidTy() && !isa<BasicBlock>(V), "neither a block nor a `void` value can be this operand");
  require(!isIntrinsic(V) && !isa<InlineAsm>(V), "an intrinsic or inline assembly can only be called");
  if (auto *I = dyn_cast<Instruction>(V)) {
    require(I->getParent(), "the operand was erased");
    require(I->getFunction() == In, "the operand is of another function");
  } else if (auto *Parameter = dyn_cast<Argument>(V)) {
    require(Parameter->getParent() == In, "the operand is of another function");
  }
  references(V);
}

void Guard::successor(Function *In, BasicBlock *Block) const {
  require(Block->getParent(), "the block was erased");
  require(Block->getParent() == In, "the block is of another function");
}

void Guard::insert(BasicBlock *Block, ArrayRef<Value *> Operands) {
  editBlock(Block);
  for (Value *V : Operands)
    if (V)
      operand(Block->getParent(), V);
}

void Guard::insertTerminator(BasicBlock *Block, ArrayRef<BasicBlock *> Successors) {
  editBlock(Block);
  for (BasicBlock *To : Successors)
    successor(Block->getParent(), To);
  bool KeepsEdges = !Block->empty() && Block->back().isTerminator() && equal(successors(Block), Successors);
  if (!KeepsEdges)
    editControlFlow(Block->getParent());
}

void Guard::checkCall(Function *In, FunctionType *Signature, Value *Target, ArrayRef<Value *> Arguments) const {
  if (auto *Assembly = dyn_cast<InlineAsm>(Target))
    require(Assembly->getFunctionType() == Signature, "inline assembly is called with its own signature");
  else if (isIntrinsic(Target))
    require(cast<Function>(Target)->getFunctionType() == Signature, "an intrinsic is called with its own signature");
  else
    operand(In, Target);
  require(Target->getType()->isPointerTy(), "only a pointer can be called");
  size_t Fixed = Signature->getNumParams();
  require(Arguments.size() == Fixed || (Arguments.size() > Fixed && Signature->isVarArg()),
          "the signature does not take that many arguments");
  for (auto [Index, V] : enumerate(Arguments))
    require(!mustBeNumber(Target, Index) || isa<ConstantInt, ConstantFP>(V),
            "the intrinsic takes only a constant number for that argument");
}

void Guard::insertCall(BasicBlock *Block, FunctionType *Signature, Value *Target, ArrayRef<Value *> Arguments) {
  insert(Block, Arguments);
  checkCall(Block->getParent(), Signature, Target, Arguments);
  for (auto [Parameter, V] : zip(Signature->params(), Arguments))
    require(V->getType() == Parameter, "an argument is not of its parameter's type");
}

// A copy in another function has operands of the first until they are replaced.
void Guard::insertCopy(BasicBlock *Block, Instruction *Original) {
  editBlock(Block);
  if (Original->isTerminator())
    insertTerminator(Block, SmallVector<BasicBlock *, 2>(successors(Original)));
  require(!isa<PHINode>(Original) || Original->getFunction() == Block->getParent(), "a phi stays in its function");
  for (Value *V : Original->operand_values())
    references(V);
}

void Guard::setOperand(Instruction *I, unsigned Index, Value *V) {
  editInstruction(I);
  Function *In = I->getFunction();
  Value *Old = I->getOperand(Index);
  if (isa<BasicBlock>(Old)) {
    require(isa<BasicBlock>(V), "only a block can replace a block");
    successor(In, cast<BasicBlock>(V));
    if (V != Old)
      editControlFlow(In);
    return;
  }
  auto *Call = dyn_cast<CallBase>(I);
  if (Call && Call->isCallee(&I->getOperandUse(Index)))
    return checkCall(In, Call->getFunctionType(), V, SmallVector<Value *, 8>(Call->args()));
  operand(In, V);
  bool IsFree = takesAnyData(I, Index) && isData(V->getType()) && isData(Old->getType());
  require(IsFree || (isOfClass(V->getType(), Old->getType()) && canStandFor(V, Old)),
          "the operand's type is of another class than the instruction takes there");
  require(!Call || !mustBeNumber(Call->getCalledOperand(), Index) || isa<ConstantInt, ConstantFP>(V),
          "the intrinsic takes only a constant number for that argument");
  require(!isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(I) ||
              V->getType()->isVectorTy() == Old->getType()->isVectorTy(),
          "the operand's type is of another class than the instruction takes there");
  require(!isa<SwitchInst>(I) || Index == 0 || isa<ConstantInt>(V), "a case of a `switch` is a constant integer");
  require(!isa<LandingPadInst>(I) || isa<Constant>(V), "a clause of a `landingpad` is a constant");
  if (auto *Gep = dyn_cast<GetElementPtrInst>(I); Gep && Index > 0) {
    SmallVector<Value *, 4> Indices(Gep->indices());
    Indices[Index - 1] = V;
    require(GetElementPtrInst::getIndexedType(Gep->getSourceElementType(), Indices) == Gep->getResultElementType(),
            "the index leads to no field, or to one of another type; build a new GEP");
  }
}

void Guard::setCallee(CallBase *Call, Function *Callee) {
  editInstruction(Call);
  FunctionType *Signature = Callee->getFunctionType();
  checkCall(Call->getFunction(), Signature, Callee, SmallVector<Value *, 8>(Call->args()));
  require(Signature->getReturnType() == Call->getType(), "the function returns another type than the call");
  for (auto [Parameter, V] : zip(Signature->params(), Call->args()))
    require(isOfClass(V->getType(), Parameter) || (!isIntrinsic(Callee) && isData(V->getType()) && isData(Parameter)),
            "an argument's type is of another class than its parameter's");
}

void Guard::setType(Instruction *I, Type *T) {
  bool IsFree = isa<LoadInst, PHINode, FreezeInst, SelectInst, CallBase>(I) && isData(T) && isData(I->getType());
  require(IsFree || isOfClass(T, I->getType()), "the instruction cannot yield a type of that class");
}

void Guard::addIncoming(PHINode *Phi, Value *V, BasicBlock *From) {
  editInstruction(Phi);
  operand(Phi->getFunction(), V);
  successor(Phi->getFunction(), From);
  require(V->getType() == Phi->getType(), "the value is not of the phi's type");
}

void Guard::replaceUses(Instruction *I, Value *With) {
  require(I->getType() == With->getType(), "a value is replaced by one of its type");
  if (I->use_empty() && !I->isUsedByMetadata())
    return;
  editInstruction(I);
  operand(I->getFunction(), With);
  require(canStandFor(With, I), "a token is replaced by one of its kind");
}

void Guard::move(Instruction *I, Instruction *Next) {
  editInstruction(I);
  editInstruction(Next);
  if (I->getFunction() != Next->getFunction())
    require(!I->isTerminator() && !isa<PHINode>(I), "a phi or a terminator stays in its function");
  if (I->isTerminator())
    editControlFlow(I->getFunction());
}

void Guard::inlineCall(CallBase *Call) {
  requireValid(Call->getFunction(), "a call is inlined only into a valid function");
  editControlFlow(Call->getFunction());
  if (InCallGraph)
    for (Instruction &I : instructions(Call->getCalledFunction()))
      for (Value *V : I.operand_values())
        references(V);
}

void Guard::erase(Instruction *I) {
  editInstruction(I);
  auto IsTerminator = [](Instruction *Other) { return Other && Other->isTerminator(); };
  // One beside it has the same edges, or inserting it was recorded.
  if (I->isTerminator() && !IsTerminator(I->getPrevNode()) && !IsTerminator(I->getNextNode()))
    editControlFlow(I->getFunction());
}

void Guard::setMetadata(Instruction *I, unsigned Kind, Metadata *Attached) {
  editInstruction(I);
  auto *Node = dyn_cast_or_null<MDNode>(Attached);
  if (!Node)
    return;
  require(Kind != LLVMContext::MD_dbg || isa<DILocation>(Node), "`!dbg` is a source location");
  require(Kind != LLVMContext::MD_DIAssignID || isa<DIAssignID>(Node), "`!DIAssignID` is a node of that class");
  require(Kind != LLVMContext::MD_align || isAlignment(Node), "`!align` holds one power of two");
}

void Guard::setAttributes(Value *Owner, AttributeList List) {
  auto *Call = dyn_cast<CallBase>(Owner);
  auto *F = dyn_cast<Function>(Owner);
  Call ? editInstruction(Call) : editGlobal(F);
  // The first two sets are the function's and the result's.
  require(List.getNumAttrSets() <= (Call ? Call->arg_size() : F->arg_size()) + 2,
          "the attributes are of a parameter that does not exist");
  require(!List.hasFnAttr(Attribute::Returned) && !List.hasRetAttr(Attribute::Returned),
          "`returned` marks a parameter");
  for (unsigned Index = 0; F && Index < F->arg_size(); ++Index)
    require(List.hasParamAttr(Index, Attribute::ImmArg) || !mustBeNumber(F, Index), "an intrinsic keeps its `immarg`");
}
