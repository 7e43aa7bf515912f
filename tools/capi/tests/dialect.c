/* Prints what Julia 1.10's passes make of standard input: by either function, and then without the dialect check. */
#include <juliair.h>

#include <assert.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>

static void print(JuliairError *error) {
  puts(error ? juliair_error_kind(error) : "accepted");
  juliair_error_free(error);
}

int main(void) {
  LLVMMemoryBufferRef input;
  LLVMModuleRef module;
  JuliairRuntime *runtime;
  char *problem;
  assert(!LLVMCreateMemoryBufferWithSTDIN(&input, &problem));
  assert(!LLVMParseIRInContext(LLVMContextCreate(), input, &module, &problem));
  assert(!juliair_runtime_new("1.10", &runtime));

  print(juliair_run(runtime, "jl-alloc-opt", module, NULL));
  print(juliair_optimize(runtime, "level=0", module, NULL));
  assert(!juliair_runtime_disable_dialect_check(runtime));
  print(juliair_run(runtime, "jl-alloc-opt", module, NULL));
  juliair_runtime_free(runtime);
}
