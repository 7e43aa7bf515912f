/* Prints the error for each bad argument, and then standard input as optimised for the profile in the one argument. */
#include <juliair.h>

#include <assert.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>

static void refused(JuliairError *error) {
  assert(error);
  printf("%s: %s\n", juliair_error_kind(error), juliair_error_message(error));
  juliair_error_free(error);
}

int main(int count, char **arguments) {
  LLVMMemoryBufferRef input;
  LLVMModuleRef module;
  JuliairRuntime *runtime;
  char *problem;
  assert(count == 2 && juliair_llvm_major_version() == LLVM_VERSION_MAJOR);
  assert(!LLVMCreateMemoryBufferWithSTDIN(&input, &problem));
  assert(!LLVMParseIRInContext(LLVMContextCreate(), input, &module, &problem));

  refused(juliair_runtime_new(NULL, &runtime));
  refused(juliair_runtime_new("1.12", NULL));
  refused(juliair_runtime_from_profile("{", &runtime));
  assert(!runtime);
  refused(juliair_run(runtime, "verify", module, NULL));

  assert(!juliair_runtime_from_profile(arguments[1], &runtime));
  refused(juliair_run(runtime, "verify", NULL, NULL));
  refused(juliair_register_passes(runtime, NULL));
  refused(juliair_run(runtime, "\xff", module, NULL));
  refused(juliair_optimize(runtime, "level=high", module, NULL));
  refused(juliair_runtime_set_fact(runtime, "nonsense", "8"));
  refused(juliair_runtime_set_fact(runtime, "tls_offset", "eight"));

  assert(!juliair_runtime_set_fact(runtime, "tls_offset", "-72"));
  assert(!juliair_optimize(runtime, "level=0", module, NULL));
  puts(LLVMPrintModuleToString(module));
  juliair_runtime_free(runtime);
  juliair_runtime_free(NULL);
  juliair_error_free(NULL);
}
