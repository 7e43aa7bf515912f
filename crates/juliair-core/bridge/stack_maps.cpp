// Writes the table that `juliair_runtime::StackMaps` reads, in the place of LLVM's `.llvm_stackmaps`.
//
// Code generation calls this for functions with `gc "juliair"`, whichever API drives it. Each of their safepoints has a
// "deopt" bundle from `jl-record-roots`: the arguments that the call pops and those that the function pops, in bytes;
// the live slots, 28 to a number; and last, if there is one, the `alloca` of the slots.
#include "scope.h"

#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/AsmPrinterHandler.h>
#include <llvm/CodeGen/GCMetadataPrinter.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/StackMaps.h>
#include <llvm/CodeGen/TargetFrameLowering.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetOpcodes.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/GCStrategy.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCExpr.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/Target/TargetLoweringObjectFile.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;
using namespace juliair;

namespace {

constexpr const char *StrategyName = "juliair", *TableName = "juliair.stack_maps", *SlotsMark = "gc.slots";
constexpr unsigned TableFormat = 1, WordBytes = 8, SlotsPerNumber = 28;
// A statepoint's record starts with its calling convention, its flags and the number of its operands.
constexpr unsigned FirstOperand = 3;

// The places in a function's frame, from the stack pointer that its caller had before the call.
struct MappedFrame {
  int64_t ReturnAddress = 0, Slots = 0;
  // The stack pointer at each call, unless arguments are pushed.
  std::optional<int64_t> Bottom;
};

using MappedFrames = DenseMap<const MCSymbol *, MappedFrame>;

void refuseMap(AsmPrinter &Printer, StringRef Function, const char *Problem) {
  Printer.OutContext.reportError(SMLoc(),
                                 "`" + Function + "` cannot have a stack map: " + Problem +
                                     ". Run no pass after `LowerGc`, or describe a collector without stack maps");
}

// A statepoint cannot call through memory, as x86 would for a closure. This makes `call [rdi]` and a bare record of
// `mov rax, [rdi]` and a statepoint of `rax`. It comes so late that nothing can get between the two.
void foldLoadOfCallee(MachineInstr &Point, unsigned CallThroughMemory) {
  const TargetSubtargetInfo &Subtarget = Point.getMF()->getSubtarget();
  const TargetInstrInfo &Instructions = *Subtarget.getInstrInfo();
  const TargetRegisterInfo *Registers = Subtarget.getRegisterInfo();
  StatepointOpers Operands(&Point);
  const MachineOperand &Callee = Operands.getCallTarget();
  MachineInstr *Load = Point.getPrevNode();
  if (!Callee.isReg() || !Load || Instructions.getName(Load->getOpcode()) != "MOV64rm" ||
      Load->getOperand(0).getReg() != Callee.getReg())
    return;
  auto ReadsIt = [&](const MachineOperand &Use) { return Registers->regsOverlap(Use.getReg(), Callee.getReg()); };
  if (count_if(Point.all_uses(), ReadsIt) != 1 || !Point.modifiesRegister(Callee.getReg(), Registers))
    return;

  auto Add = [&](unsigned Opcode) {
    return BuildMI(*Point.getParent(), Point, Point.getDebugLoc(), Instructions.get(Opcode));
  };
  MachineInstrBuilder Call = Add(CallThroughMemory), Record = Add(TargetOpcode::STACKMAP);
  for (const MachineOperand &Address : Load->explicit_uses())
    Call.add(Address);
  Record.addImm(Operands.getID()).addImm(0);
  for (unsigned Index = Operands.getVarIdx(), End = Operands.getNumGCPtrIdx() - 1; Index < End; ++Index)
    Record.add(Point.getOperand(Index));
  Load->eraseFromParent();
  Point.eraseFromParent();
}

// Sees each function's machine code, which is gone by the time that the table is written.
struct FrameObserver final : AsmPrinterHandler {
  AsmPrinter &Printer;
  MappedFrames &Frames;
  // LLVM installs no header with the numbers of x86's instructions.
  std::optional<unsigned> CallThroughMemory;

  FrameObserver(AsmPrinter &Printer, MappedFrames &Frames) : Printer(Printer), Frames(Frames) {
    const MCInstrInfo &Instructions = *Printer.TM.getMCInstrInfo();
    for (unsigned Opcode = 0; Opcode < Instructions.getNumOpcodes() && !CallThroughMemory; ++Opcode)
      if (Instructions.getName(Opcode) == "CALL64m")
        CallThroughMemory = Opcode;
  }

  void beginFunction(const MachineFunction *MF) override {
    const Function &F = MF->getFunction();
    if (!F.hasGC() || F.getGC() != StrategyName)
      return;
    if (const char *Problem = observe(*MF))
      return refuseMap(Printer, F.getName(), Problem);
    // What writes debug information has taken note of the instructions by now.
    if (CallThroughMemory && !F.getSubprogram())
      for (MachineBasicBlock &Block : *Printer.MF)
        for (MachineInstr &I : make_early_inc_range(Block))
          if (I.getOpcode() == TargetOpcode::STATEPOINT)
            foldLoadOfCallee(I, *CallThroughMemory);
  }

  const char *observe(const MachineFunction &MF) {
    auto IsSafepoint = [](const Instruction &I) {
      return isa<CallBase>(I) && cast<CallBase>(I).getOperandBundle(LLVMContext::OB_deopt);
    };
    size_t Safepoints = count_if(instructions(MF.getFunction()), IsSafepoint), Records = 0, OtherCalls = 0;
    for (const MachineBasicBlock &Block : MF)
      for (const MachineInstr &I : Block)
        if (I.isCall() && !I.isReturn()) {
          // `jl-record-roots` marks the calls that have no record because they are jumps.
          if (I.getFlag(MachineInstr::NoMerge))
            return "a guaranteed tail call has not become a jump";
          ++(I.getOpcode() == TargetOpcode::STATEPOINT ? Records : OtherCalls);
        }
    // The counts may differ otherwise, as blocks are merged and duplicated.
    if (Records == 0)
      return Safepoints > 0 && OtherCalls >= Safepoints ? "instruction selection has dropped its records" : nullptr;

    const MachineFrameInfo &Info = MF.getFrameInfo();
    const TargetRegisterInfo &Registers = *MF.getSubtarget().getRegisterInfo();
    const TargetFrameLowering &Lowering = *MF.getSubtarget().getFrameLowering();
    if (Info.hasVarSizedObjects() || Info.hasOpaqueSPAdjustment() || Registers.hasStackRealignment(MF))
      return "its frame has no fixed size";
    if (MF.getTarget().Options.GuaranteedTailCallOpt)
      return "`-tailcallopt` changes which calls pop their arguments";
    MappedFrame &Frame = Frames[Printer.CurrentFnSym];
    Frame.ReturnAddress = Lowering.getOffsetOfLocalArea();
    for (const CalleeSavedInfo &Saved : Info.getCalleeSavedInfo())
      if (Saved.getReg() == Registers.getRARegister() && !Saved.isSpilledToReg())
        Frame.ReturnAddress = Info.getObjectOffset(Saved.getFrameIdx());
    if (Lowering.hasReservedCallFrame(MF))
      Frame.Bottom = Lowering.getOffsetOfLocalArea() - int64_t(Info.getStackSize());
    for (int Index = 0; Index < Info.getObjectIndexEnd(); ++Index) {
      if (Info.isDeadObjectIndex(Index))
        continue;
      if (Info.getStackID(Index) != TargetStackID::Default)
        return "it keeps scalable vectors on the stack";
      if (const AllocaInst *Alloca = Info.getObjectAllocation(Index); Alloca && Alloca->getMetadata(SlotsMark))
        Frame.Slots = Info.getObjectOffset(Index);
    }
    return Frame.ReturnAddress < 0 ? nullptr : "it does not save its return address";
  }

  void endFunction(const MachineFunction *) override {}
  void endModule() override {}
#if LLVM_VERSION_MAJOR < 19
  void setSymbolSize(const MCSymbol *, uint64_t) override {}
  void beginInstruction(const MachineInstr *) override {}
  void endInstruction() override {}
#endif
};

struct MapPrinter final : GCMetadataPrinter {
  MappedFrames Frames;
  const MCSymbol *LastReturn = nullptr;
  std::optional<std::array<int64_t, 3>> LastShape;

  void beginAssembly(Module &, GCModuleInfo &, AsmPrinter &Printer) override {
    auto Observer = std::make_unique<FrameObserver>(Printer, Frames);
#if LLVM_VERSION_MAJOR < 19
    Printer.addAsmPrinterHandler({std::move(Observer), "emit", "Stack maps", StrategyName, StrategyName});
#else
    Printer.addAsmPrinterHandler(std::move(Observer));
#endif
  }

  // Returns false if other code has records too, for LLVM to write its own section.
  bool emitStackMaps(StackMaps &Maps, AsmPrinter &Printer) override {
    SmallVector<std::pair<const MCSymbol *, const StackMaps::CallsiteInfo *>> Ours;
    const StackMaps::CallsiteInfo *Next = Maps.getCSInfos().data();
    for (auto &[Symbol, Function] : Maps.getFnInfos())
      for (uint64_t Left = Function.RecordCount; Left > 0; --Left, ++Next)
        if (Frames.count(Symbol))
          Ours.emplace_back(Symbol, Next);

    // Among the code, so that its distances from that are known or short, and it needs no relocation when it is loaded.
    MCStreamer &Out = *Printer.OutStreamer;
    Out.switchSection(Printer.getObjFileLowering().getTextSection());
    MCSymbol *Table = Printer.OutContext.getOrCreateSymbol(TableName), *End = Printer.OutContext.createTempSymbol();
    Out.emitSymbolAttribute(Table, MCSA_ELF_TypeObject);
    Out.emitLabel(Table);
    Out.emitInt8(TableFormat);
    Out.emitULEB128IntValue(Ours.size());
    for (auto [Symbol, Call] : Ours)
      if (!emitRecord(Printer, Frames[Symbol], *Call))
        refuseMap(Printer, Symbol->getName(), "its slots are not where the stack pointer leads");
    Out.emitLabel(End);
    Out.emitELFSize(Table, distance(Printer, Table, End));
    return Ours.size() == Maps.getCSInfos().size();
  }

  static const MCExpr *distance(AsmPrinter &Printer, const MCSymbol *From, const MCSymbol *To) {
    MCContext &Context = Printer.OutContext;
    return MCBinaryExpr::createSub(MCSymbolRefExpr::create(To, Context), MCSymbolRefExpr::create(From, Context),
                                   Context);
  }

  bool emitRecord(AsmPrinter &Printer, const MappedFrame &Frame, const StackMaps::CallsiteInfo &Call) {
    using Location = StackMaps::Location;
    ArrayRef<Location> Numbers = ArrayRef<Location>(Call.Locations).drop_front(FirstOperand);
    std::optional<int64_t> Bottom = Frame.Bottom;
    if (!Numbers.empty() && Numbers.back().Type == Location::Direct) {
      constexpr unsigned StackPointerOfX86 = 7, StackPointerOfAArch64 = 31;
      if (!Bottom && is_contained({StackPointerOfX86, StackPointerOfAArch64}, unsigned(Numbers.back().Reg)))
        Bottom = Frame.Slots - Numbers.back().Offset;
      Numbers = Numbers.drop_back();
    }
    auto IsNumber = [](const Location &Operand) { return Operand.Type == Location::Constant; };
    if (!Bottom || Numbers.size() < 2 || !all_of(Numbers, IsNumber) || (Numbers.size() > 2 && Frame.Slots == 0))
      return false;

    MCStreamer &Out = *Printer.OutStreamer;
    const MCSymbol &Return = cast<MCSymbolRefExpr>(cast<MCBinaryExpr>(Call.CSOffsetExpr)->getLHS())->getSymbol();
    if (LastReturn && &LastReturn->getSection() == &Return.getSection()) {
      Out.emitULEB128Value(distance(Printer, LastReturn, &Return));
    } else {
      MCSymbol *Here = Printer.OutContext.createTempSymbol();
      Out.emitInt8(0);
      Out.emitLabel(Here);
      Out.emitValue(distance(Printer, Here, &Return), 4);
    }
    LastReturn = &Return;

    int64_t AfterCall = *Bottom + Numbers[0].Offset;
    std::array<int64_t, 3> Shape = {Frame.ReturnAddress - AfterCall, Numbers[1].Offset - AfterCall,
                                    Frame.Slots - AfterCall};
    bool HasShape = std::exchange(LastShape, Shape) != Shape;
    APInt Bits(1 + SlotsPerNumber * Numbers.size(), HasShape);
    for (auto [Index, Number] : enumerate(Numbers.drop_front(2)))
      Bits.insertBits(Number.Offset, 1 + SlotsPerNumber * Index, SlotsPerNumber);
    do {
      uint8_t Low = Bits.extractBitsAsZExtValue(7, 0);
      Bits.lshrInPlace(7);
      Out.emitInt8(Low | (Bits.isZero() ? 0 : 0x80));
    } while (!Bits.isZero());
    if (HasShape)
      for (int64_t Bytes : Shape)
        Out.emitSLEB128IntValue(Bytes / int64_t(WordBytes));
    return true;
  }
};

struct MapStrategy final : GCStrategy {
  MapStrategy() { UsesMetadata = true; }
  // The slots are in memory already, so nothing is left for LLVM to spill.
  std::optional<bool> isGCManagedPointer(const Type *) const override { return false; }
};

const GCRegistry::Add<MapStrategy> RegisteredStrategy(StrategyName, "juliair's stack maps");
const GCMetadataPrinterRegistry::Add<MapPrinter> RegisteredPrinter(StrategyName, "juliair's stack maps");

} // namespace

extern "C" {

bool jlir_function_has_gc_strategy(Function *F) { return F->hasGC(); }
void jlir_function_use_stack_maps(Function *F) {
  GUARD(editGlobal(F));
  F->setGC(StrategyName);
}
bool jlir_global_is_exact(GlobalValue *G) { return G->hasExactDefinition() && !G->isInterposable() && !G->hasComdat(); }
void jlir_module_keep_as_they_are(Module *M, Slice<GlobalValue *> Globals) {
  GUARD(editGlobals());
  appendToCompilerUsed(*M, Globals.array());
}

} // extern "C"
