// What LLVM knows about architectures and CPUs.
#include "bridge.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

using namespace llvm;
using namespace juliair;

extern "C" {

Text jlir_triple_architecture(Text Name) { return text(Triple::getArchTypeName(Triple(Name.ref()).getArch())); }

Text jlir_machine_triple(TargetMachine *Machine) { return text(Machine->getTargetTriple().str()); }
Text jlir_machine_cpu(TargetMachine *Machine) { return text(Machine->getTargetCPU()); }
Text jlir_machine_features(TargetMachine *Machine) { return text(Machine->getTargetFeatureString()); }

// Each name ends with a comma. An empty triple stands for this host's.
void jlir_enabled_features(Text Name, Text Cpu, Text Features, Sink<char> Out) {
  Triple Parsed(Name.Size ? Name.ref().str() : sys::getProcessTriple());
  std::string Problem;
  const Target *Backend = TargetRegistry::lookupTarget("", Parsed, Problem);
  auto Describe = [&](StringRef Processor, StringRef Settings) {
#if LLVM_VERSION_MAJOR >= 22
    return std::unique_ptr<MCSubtargetInfo>(Backend->createMCSubtargetInfo(Parsed, Processor, Settings));
#else
    return std::unique_ptr<MCSubtargetInfo>(Backend->createMCSubtargetInfo(Parsed.str(), Processor, Settings));
#endif
  };
  std::unique_ptr<MCSubtargetInfo> Generic = Backend ? Describe("", "") : nullptr;
  if (!Generic)
    return;
  // LLVM ignores unknown names too, but prints about them.
  ArrayRef<SubtargetFeatureKV> Known = Generic->getAllProcessorFeatures();
  SmallVector<StringRef, 64> Settings;
  for (StringRef Setting : split(Features.ref(), ','))
    if (Setting.starts_with("+") || Setting.starts_with("-"))
      if (auto Entry = lower_bound(Known, Setting.drop_front());
          Entry != Known.end() && Entry->Key == Setting.drop_front())
        Settings.push_back(Setting);
  auto Chosen = Describe(Generic->isCPUStringValid(Cpu.ref()) ? Cpu.ref() : "", join(Settings, ","));
  for (const SubtargetFeatureKV &Feature : Known)
    if (Chosen && Chosen->getFeatureBits()[Feature.Value]) {
      write(Out, Feature.Key);
      write(Out, ",");
    }
}

} // extern "C"
