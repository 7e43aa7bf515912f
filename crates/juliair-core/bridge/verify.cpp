// The verifier recurses on types, constants and metadata, and assumes what only LLVM's constructors assert. A screen
// checks both first, in one walk.
#include "verify.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/Verifier.h>

using namespace llvm;
using namespace juliair;

namespace {

// Measures how deep the nodes of one graph nest, without recursion. A type that contains itself has no end; any other
// edge that closes a cycle counts for nothing.
template <typename Node> class Heights {
public:
  // `Expand` appends a node's children that have children themselves.
  template <typename Expander> bool exceeds(const Node *Root, unsigned Limit, Expander Expand) {
    if (!Known.try_emplace(Root, 0).second)
      return false;
    auto Enter = [&](const Node *N) {
      Path.push_back({N, Children.size(), 0});
      Expand(N, Children);
    };
    Enter(Root);
    while (!Path.empty()) {
      Step &Top = Path.back();
      if (Path.size() + Top.Below > Limit)
        return true;
      if (Children.size() > Top.FirstChild) {
        const Node *Child = Children.pop_back_val();
        if (auto [Entry, IsNew] = Known.try_emplace(Child, 0); IsNew)
          Enter(Child);
        else if (Entry->second == 0 && std::is_same_v<Node, Type>)
          return true;
        else
          Top.Below = std::max(Top.Below, Entry->second);
        continue;
      }
      unsigned Height = Known[Top.At] = Top.Below + 1;
      Path.pop_back();
      if (!Path.empty())
        Path.back().Below = std::max(Path.back().Below, Height);
    }
    return false;
  }

private:
  struct Step {
    const Node *At;
    size_t FirstChild;
    unsigned Below;
  };
  DenseMap<const Node *, unsigned> Known;
  SmallVector<Step, 16> Path;
  SmallVector<const Node *, 32> Children;
};

// The result and operand types that the verifier takes on trust.
bool hasFittingTypes(const Instruction &I) {
  Type *Result = I.getType();
  auto Operand = [&](unsigned Index) { return I.getOperand(Index)->getType(); };
  switch (I.getOpcode()) {
  case Instruction::ICmp:
  case Instruction::FCmp:
    return Result == CmpInst::makeCmpResultType(Operand(0));
  case Instruction::Freeze:
  case Instruction::InsertElement:
  case Instruction::InsertValue:
    return Result == Operand(0);
  case Instruction::ExtractElement:
    return Result == Operand(0)->getScalarType();
  case Instruction::ShuffleVector:
    return Result->isVectorTy() && Result->getTypeID() == Operand(0)->getTypeID() &&
           Result->getScalarType() == Operand(0)->getScalarType() &&
           cast<VectorType>(Result)->getElementCount().getKnownMinValue() ==
               cast<ShuffleVectorInst>(I).getShuffleMask().size();
  case Instruction::AtomicRMW:
    return Operand(0)->isPointerTy() && Result == Operand(1);
  case Instruction::AtomicCmpXchg:
    return Operand(0)->isPointerTy() && Operand(1) == Operand(2) &&
           Result == StructType::get(Operand(1), Type::getInt1Ty(I.getContext()));
  case Instruction::GetElementPtr:
    return Result->isVectorTy() == any_of(I.operand_values(), [](auto *V) { return V->getType()->isVectorTy(); });
  case Instruction::Alloca:
    return Result->isPointerTy();
  case Instruction::Switch:
    return Operand(0)->isIntegerTy();
  case Instruction::Call:
  case Instruction::Invoke:
  case Instruction::CallBr:
    return Result == cast<CallBase>(I).getFunctionType()->getReturnType();
  default:
    return true;
  }
}

// Whether LLVM gives a kind of attachment a form in which no operand is null.
bool hasFixedForm(unsigned Kind) {
  switch (Kind) {
  case LLVMContext::MD_loop:
  case LLVMContext::MD_callees:
  case LLVMContext::MD_func_sanitize:
  case LLVMContext::MD_pcsections:
  case LLVMContext::MD_preserve_access_index:
    return false;
  default:
    return Kind < FixedMetadataKinds;
  }
}

class Screen {
public:
  explicit Screen(const LLVMContext &Context) : Context(Context) {}

  Verdict Found;

  void module(const Module &M) {
    for (const GlobalValue &G : M.global_values())
      if (auto *F = dyn_cast<Function>(&G))
        function(*F);
      else
        global(G);
    Place = nullptr;
    for (const NamedMDNode &Named : M.named_metadata())
      for (const MDNode *Node : Named.operands())
        metadata(Node);
  }

  void function(const Function &F) {
    global(F);
    attributes(F.getAttributes());
    for (const BasicBlock &Block : F)
      for (const Instruction &I : Block)
        if (Found.isValid())
          instruction(I, F);
  }

private:
  void fail(Problem Kind, const Twine &What) {
    if (Found.isValid())
      Found = {Kind, (Place ? What + " in `" + Place->getName() + "`" : What).str()};
  }

  void global(const GlobalValue &G) {
    Place = &G;
    type(G.getValueType());
    if (isa<GlobalAlias>(G))
      constant(&G);
    for (const Value *Operand : G.operand_values())
      if (Operand)
        constant(cast<Constant>(Operand));
    if (auto *Object = dyn_cast<GlobalObject>(&G); Object && Object->hasMetadata()) {
      Attached.clear();
      Object->getAllMetadata(Attached);
      for (auto [Kind, Node] : Attached)
        metadata(Node);
    }
  }

  void instruction(const Instruction &I, const Function &F) {
    auto Invalid = [&](const char *What) { fail(Problem::Invalid, Twine("`") + I.getOpcodeName() + "` " + What); };
    auto IsOwnBlock = [&](const Value *V) { return isa<BasicBlock>(V) && cast<BasicBlock>(V)->getParent() == &F; };
    unsigned Blocks = 0;
    type(I.getType());
    for (const Value *V : I.operand_values()) {
      if (!V)
        return Invalid("lacks an operand");
      if (auto *Other = dyn_cast<Instruction>(V)) {
        if (!Other->getParent() || Other->getFunction() != &F)
          return Invalid("uses an instruction that is not of its function");
      } else if (auto *C = dyn_cast<Constant>(V)) {
        constant(C);
      } else if (isa<BasicBlock>(V)) {
        if (!IsOwnBlock(V))
          return Invalid("names a block that is not of its function");
        ++Blocks;
      } else if (auto *Wrapper = dyn_cast<MetadataAsValue>(V)) {
        metadata(Wrapper->getMetadata());
      }
    }
    if (I.isTerminator()) {
      for (unsigned Index = 0; Index < I.getNumSuccessors(); ++Index)
        if (Blocks != I.getNumSuccessors() || !IsOwnBlock(I.getSuccessor(Index)))
          return Invalid("leads to something other than a block");
    } else if (auto *Phi = dyn_cast<PHINode>(&I)) {
      if (!all_of(Phi->blocks(), IsOwnBlock))
        return Invalid("names a block that is not of its function");
      if (Phi->getParent() == &F.front())
        return Invalid("is in the entry block");
    }
    if (!hasFittingTypes(I))
      return Invalid("has types that do not fit each other");

    if (auto *Call = dyn_cast<CallBase>(&I)) {
      type(Call->getFunctionType());
      attributes(Call->getAttributes());
    } else if (auto *Gep = dyn_cast<GetElementPtrInst>(&I)) {
      type(Gep->getSourceElementType());
    } else if (auto *Alloca = dyn_cast<AllocaInst>(&I)) {
      type(Alloca->getAllocatedType());
    }
    metadata(I.getDebugLoc().getAsMDNode());
    if (I.hasMetadataOtherThanDebugLoc()) {
      Attached.clear();
      I.getAllMetadataOtherThanDebugLoc(Attached);
      for (auto [Kind, Node] : Attached) {
        if (lacksOperand(Kind, Node))
          return Invalid("has metadata of another form than its kind calls for");
        metadata(Node);
      }
    }
#if LLVM_VERSION_MAJOR >= 19
    for (const DbgRecord &Record : I.getDbgRecordRange()) {
      metadata(Record.getDebugLoc().getAsMDNode());
      if (auto *Variable = dyn_cast<DbgVariableRecord>(&Record)) {
        metadata(Variable->getRawVariable());
        metadata(Variable->getRawLocation());
      }
    }
#endif
  }

  // The verifier reads these operands without a test.
  bool lacksOperand(unsigned Kind, const MDNode *Root) {
    if (Kind == LLVMContext::MD_loop)
      return Root->getNumOperands() == 0;
    if (Kind == LLVMContext::MD_memprof && !all_of(Root->operands(), [](auto &Op) { return Op && isa<MDNode>(Op); }))
      return true;
    if (!hasFixedForm(Kind) || !Complete.insert(Root).second)
      return false;
    for (SmallVector<const MDNode *, 8> Pending{Root}; !Pending.empty();)
      for (const Metadata *Inner : Pending.pop_back_val()->operands()) {
        if (!Inner)
          return true;
        if (auto *Node = dyn_cast<MDNode>(Inner); Node && Complete.insert(Node).second)
          Pending.push_back(Node);
      }
    return false;
  }

  void attributes(AttributeList List) {
    if (List.isEmpty() || !Lists.insert(List.getRawPointer()).second)
      return;
    for (AttributeSet Set : List)
      for (Attribute A : Set)
        if (A.isTypeAttribute() && A.getValueAsType())
          type(A.getValueAsType());
  }

  void type(const Type *T) {
    if (&T->getContext() != &Context)
      return fail(Problem::Invalid, "a type is of another context");
    auto Expand = [](const Type *Outer, auto &Children) {
      for (Type *Inner : Outer->subtypes())
        if (Inner->getNumContainedTypes())
          Children.push_back(Inner);
    };
    if (T->getNumContainedTypes() && Found.isValid() && Types.exceeds(T, MostNesting, Expand))
      fail(Problem::DeepType, "a type nests too deep");
  }

  // An alias counts as an expression of what it stands for.
  void constant(const Constant *C) {
    auto IsBuilt = [](const Value *V) {
      return isa<GlobalAlias>(V) || (isa<Constant>(V) && !isa<ConstantData, GlobalValue>(V));
    };
    auto Expand = [&](const Constant *Outer, auto &Children) {
      if (auto *Gep = dyn_cast<GEPOperator>(Outer))
        type(Gep->getSourceElementType());
      for (const Value *Inner : Outer->operand_values())
        if (Inner && IsBuilt(Inner))
          Children.push_back(cast<Constant>(Inner));
    };
    type(C->getType());
    if (IsBuilt(C) && Found.isValid() && Constants.exceeds(C, MostNesting, Expand))
      fail(Problem::DeepConstant, "a constant nests too deep");
  }

  void metadata(const Metadata *Root) {
    auto Expand = [&](const MDNode *Outer, auto &Children) {
      // The first operand comes first, as it does in the verifier.
      for (const Metadata *Inner : reverse(Outer->operands()))
        if (auto *Node = dyn_cast_or_null<MDNode>(Inner))
          Children.push_back(Node);
        else if (auto *Wrapped = dyn_cast_or_null<ConstantAsMetadata>(Inner))
          constant(Wrapped->getValue());
    };
    if (auto *Wrapped = dyn_cast_or_null<ConstantAsMetadata>(Root))
      return constant(Wrapped->getValue());
    auto *Node = dyn_cast_or_null<MDNode>(Root);
    if (Node && Found.isValid() && Nodes.exceeds(Node, MostMetadataNesting, Expand))
      fail(Problem::DeepMetadata, "metadata nests too deep");
  }

  const LLVMContext &Context;
  const GlobalValue *Place = nullptr;
  Heights<Type> Types;
  Heights<Constant> Constants;
  Heights<MDNode> Nodes;
  SmallPtrSet<const MDNode *, 32> Complete;
  SmallPtrSet<void *, 16> Lists;
  SmallVector<std::pair<unsigned, MDNode *>, 8> Attached;
};

template <typename Verifier> Verdict judge(Verifier IsBroken) {
  std::string Message;
  raw_string_ostream Stream(Message);
  if (!IsBroken(Stream))
    return {};
  return {Problem::Invalid, Message.empty() ? "the module is broken" : Message};
}

} // namespace

Verdict juliair::verify(const Module &M, bool *BadDebugInfo) {
  Screen Walk(M.getContext());
  Walk.module(M);
  return Walk.Found.isValid() ? judge([&](raw_ostream &Out) { return verifyModule(M, &Out, BadDebugInfo); })
                              : Walk.Found;
}

Verdict juliair::verify(const Function &F) {
  Screen Walk(F.getContext());
  Walk.function(F);
  return Walk.Found.isValid() ? judge([&](raw_ostream &Out) { return verifyFunction(F, &Out); }) : Walk.Found;
}
