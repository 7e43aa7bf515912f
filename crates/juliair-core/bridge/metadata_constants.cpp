// Finding and replacing the constants that a module's metadata holds.
#include "bridge.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;
using namespace juliair;

namespace {

using Attachments = SmallVector<std::pair<unsigned, MDNode *>, 8>;

// Other intrinsics than LLVM's cannot take metadata.
template <typename Visitor> void forEachMetadataArgument(Instruction &I, Visitor Visit) {
  auto *Call = dyn_cast<CallBase>(&I);
  auto *Callee = Call ? dyn_cast<Function>(Call->getCalledOperand()) : nullptr;
  if (Callee && Callee->isIntrinsic())
    for (Use &Argument : Call->args())
      if (auto *Wrapper = dyn_cast<MetadataAsValue>(Argument.get()))
        Visit(Argument, Wrapper);
}

// These are most attachments, and their only constants are integers.
bool describesAliasing(unsigned Kind) {
  return Kind == LLVMContext::MD_tbaa || Kind == LLVMContext::MD_alias_scope || Kind == LLVMContext::MD_noalias;
}

struct ConstantFinder {
  Sink<Value *> Out;
  SmallPtrSet<Metadata *, 32> Seen;
  SmallVector<MDNode *, 32> Pending;

  void add(Metadata *Item) {
    if (auto *Wrapped = dyn_cast_or_null<ConstantAsMetadata>(Item)) {
      if (!isa<ConstantInt>(Wrapped->getValue()))
        Out.push(Wrapped->getValue());
    } else if (auto *Arguments = dyn_cast_or_null<DIArgList>(Item)) {
      for (ValueAsMetadata *Argument : Arguments->getArgs())
        add(Argument);
    } else if (auto *Node = dyn_cast_or_null<MDNode>(Item); Node && Seen.insert(Node).second) {
      Pending.push_back(Node);
    }
  }

  void add(const Attachments &Attached) {
    for (auto [Kind, Node] : Attached)
      if (!describesAliasing(Kind))
        add(Node);
  }

  void finish() {
    while (!Pending.empty())
      for (const MDOperand &Operand : Pending.pop_back_val()->operands())
        add(Operand.get());
  }
};

} // namespace

extern "C" {

// Integers are left out, and others may come more than once.
void jlir_module_metadata_constants(Module *M, bool ThroughLocations, Sink<Value *> Out) {
  ConstantFinder Finder{Out, {}, {}};
  Attachments Attached;
  for (NamedMDNode &Named : M->named_metadata())
    for (MDNode *Node : Named.operands())
      Finder.add(Node);
  for (GlobalObject &Global : M->global_objects()) {
    Attached.clear();
    Global.getAllMetadata(Attached);
    Finder.add(Attached);
  }
  for (Function &F : *M)
    for (BasicBlock &Block : F)
      for (Instruction &I : Block) {
        if (I.hasMetadataOtherThanDebugLoc()) {
          Attached.clear();
          I.getAllMetadataOtherThanDebugLoc(Attached);
          Finder.add(Attached);
        }
        if (ThroughLocations)
          Finder.add(I.getDebugLoc().get());
        forEachMetadataArgument(I, [&](Use &, MetadataAsValue *Wrapper) { Finder.add(Wrapper->getMetadata()); });
#if LLVM_VERSION_MAJOR >= 19
        if (I.hasDbgRecords())
          for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
            for (Metadata *Item :
                 {Record.getRawLocation(), Record.getRawAddress(), static_cast<Metadata *>(Record.getRawVariable())})
              Finder.add(Item);
#endif
      }
  Finder.finish();
}

// Distinct nodes change in place. Uniqued ones, which other modules may share, are rebuilt.
void jlir_module_replace_metadata_constants(Module *M, Slice<Value *> Old, Slice<Value *> New) {
  ValueToValueMapTy Replacements;
  for (auto [From, To] : zip(Old.array(), New.array()))
    Replacements[From] = To;
  ValueMapper Mapper(Replacements, RF_ReuseAndMutateDistinctMDs | RF_IgnoreMissingLocals);
  Attachments Attached;
  for (NamedMDNode &Named : M->named_metadata())
    for (unsigned Index = 0; Index < Named.getNumOperands(); ++Index)
      Named.setOperand(Index, Mapper.mapMDNode(*Named.getOperand(Index)));
  for (GlobalObject &Global : M->global_objects())
    Mapper.remapGlobalObjectMetadata(Global);
  for (Function &F : *M)
    for (Instruction &I : instructions(F)) {
      Attached.clear();
      I.getAllMetadata(Attached);
      for (auto [Kind, Node] : Attached)
        I.setMetadata(Kind, Mapper.mapMDNode(*Node));
      forEachMetadataArgument(I, [&](Use &Argument, MetadataAsValue *Wrapper) {
        if (Value *Mapped = Mapper.mapValue(*Wrapper))
          Argument.set(Mapped);
      });
#if LLVM_VERSION_MAJOR >= 19
      Mapper.remapDbgRecordRange(M, I.getDbgRecordRange());
#endif
    }
}

} // extern "C"
