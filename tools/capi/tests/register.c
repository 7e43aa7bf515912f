/* A plugin for opt that registers the passes for Julia 1.10, whatever the environment says. */
#include <juliair.h>

#include <assert.h>
#include <llvm/Config/llvm-config.h>
#include <stddef.h>

/* llvm::PassPluginLibraryInfo. Before LLVM 22 the caller has no room for the last field. */
typedef struct {
  uint32_t api_version;
  const char *name, *version;
  void (*register_callbacks)(void *);
#if LLVM_VERSION_MAJOR >= 22
  void *before_code_generation;
#endif
} PluginInfo;

static void register_callbacks(void *pass_builder) {
  JuliairRuntime *runtime;
  assert(!juliair_runtime_new("1.10", &runtime));
  assert(!juliair_register_passes(runtime, pass_builder));
  juliair_runtime_free(runtime);
}

PluginInfo llvmGetPassPluginInfo(void) {
  return (PluginInfo){.api_version = LLVM_VERSION_MAJOR >= 22 ? 2 : 1,
                      .name = "register",
                      .version = "0",
                      .register_callbacks = register_callbacks};
}
