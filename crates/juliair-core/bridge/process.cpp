// What LLVM keeps for the whole process: its command-line options, targets and fatal errors.
#include "bridge.h"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/TargetParser/Triple.h>

#include <cstdlib>
#ifndef _WIN32
#include <fcntl.h>
#endif

using namespace llvm;
using namespace juliair;

namespace {

bool isUsable([[maybe_unused]] int Descriptor) {
#ifdef _WIN32
  return true;
#else
  int Flags = fcntl(Descriptor, F_GETFL);
  return Flags != -1 && (Flags & O_ACCMODE) != (Descriptor == 0 ? O_WRONLY : O_RDONLY);
#endif
}

// Rust's runtime opens /dev/null in the place of a closed stream, so these are read before it starts.
const bool WasUsable[] = {isUsable(0), isUsable(1), isUsable(2)};

} // namespace

extern "C" {

bool jlir_stream_was_closed(uint32_t Descriptor) { return Descriptor < 3 && !WasUsable[Descriptor]; }

// 0 for an unknown option, 2 for one that needs a value, and 1 for any other.
uint8_t jlir_option_arity(Text Name) {
  cl::Option *Known = cl::getRegisteredOptions().lookup(Name.ref());
  return !Known ? 0 : Known->getValueExpectedFlag() == cl::ValueRequired ? 2 : 1;
}

bool jlir_options_set(Slice<const char *> Arguments, Sink<char> Problem) {
  std::string Message;
  raw_string_ostream Stream(Message);
  bool Accepted = cl::ParseCommandLineOptions(Arguments.Size, Arguments.Data, "", &Stream);
  write(Problem, Message);
  return Accepted;
}

void jlir_option_reset(Text Name) {
  if (cl::Option *Known = cl::getRegisteredOptions().lookup(Name.ref()))
    Known->reset();
}

void jlir_exit_on_fatal_error(const char *Program) {
  remove_fatal_error_handler();
  install_fatal_error_handler(
      [](void *Program, const char *Reason, bool) {
        errs() << static_cast<const char *>(Program) << ": LLVM cannot go on: " << Reason << "\n";
        // Other threads may still be using what destructors would free.
        std::_Exit(1);
      },
      const_cast<char *>(Program));
}

bool jlir_target_has_cpu(const Target *Chosen, Text TripleText, Text Cpu) {
#if LLVM_VERSION_MAJOR >= 22
  Triple Machine(TripleText.ref());
#else
  StringRef Machine = TripleText.ref();
#endif
  std::unique_ptr<MCSubtargetInfo> Tables(Chosen->createMCSubtargetInfo(Machine, "", ""));
  if (!Tables || !Tables->isCPUStringValid(Cpu.ref()))
    return false;
  if (Triple(TripleText.ref()).getArch() != Triple::x86_64)
    return true;
  // The back end ends the process when it meets a 32-bit CPU.
  Tables->setDefaultFeatures(Cpu.ref(), Cpu.ref(), "");
  return Tables->checkFeatures("+64bit");
}

} // extern "C"
