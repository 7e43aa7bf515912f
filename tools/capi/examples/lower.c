/* usage: lower JULIA_VERSION PASSES < in.ll > out.ll */
#include <juliair.h>

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>

int main(int count, char **arguments) {
  if (count != 3) {
    fputs("usage: lower JULIA_VERSION PASSES < in.ll > out.ll\n", stderr);
    return 2;
  }
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef input;
  LLVMModuleRef module;
  char *text;
  if (LLVMCreateMemoryBufferWithSTDIN(&input, &text) || LLVMParseIRInContext(context, input, &module, &text)) {
    fputs(text, stderr);
    return 1;
  }

  JuliairRuntime *runtime;
  JuliairError *error = juliair_runtime_new(arguments[1], &runtime);
  if (!error)
    error = juliair_run(runtime, arguments[2], module, NULL);
  int status = error != NULL;
  if (error) {
    fprintf(stderr, "%s: %s\n", juliair_error_kind(error), juliair_error_message(error));
  } else {
    text = LLVMPrintModuleToString(module);
    fputs(text, stdout);
    LLVMDisposeMessage(text);
  }
  juliair_error_free(error);
  juliair_runtime_free(runtime);
  LLVMContextDispose(context);
  return status;
}
