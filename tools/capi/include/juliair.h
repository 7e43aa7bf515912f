/* Julia's LLVM passes and pipeline, for a module of the calling process.
 *
 * Strings are UTF-8 and end with a null byte. A function that can fail returns NULL when it succeeds, and otherwise an
 * error that the caller frees. Threads may share a runtime, except while one changes or frees it. */
#ifndef JULIAIR_H
#define JULIAIR_H

#include <llvm-c/TargetMachine.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The runtime that will execute the code: a Julia version with what is known of it, or a collector of your own. */
typedef struct JuliairRuntime JuliairRuntime;
typedef struct JuliairError JuliairError;

/* The major version of the LLVM that the library was built for. */
unsigned juliair_llvm_major_version(void);

/* Makes the stock runtime of a version such as "1.12". On failure, *out is NULL. */
JuliairError *juliair_runtime_new(const char *julia_version, JuliairRuntime **out);

/* Makes a runtime from the text of a profile, as `jlopt --probe-julia` prints it. On failure, *out is NULL. */
JuliairError *juliair_runtime_from_profile(const char *json, JuliairRuntime **out);

/* Makes a runtime that is not Julia's from the JSON text that describes its collector. Lower a module for it with
 * juliair_run and the passes "jl-lower-gc". On failure, *out is NULL. */
JuliairError *juliair_runtime_from_collector(const char *json, JuliairRuntime **out);

/* Gives one fact, such as "tls_offset" and "-8", ahead of any profile. */
JuliairError *juliair_runtime_set_fact(JuliairRuntime *runtime, const char *name, const char *value);

/* Lets IR through that looks like another version's, as that of a development build may. */
JuliairError *juliair_runtime_disable_dialect_check(JuliairRuntime *runtime);

/* Accepts NULL. */
void juliair_runtime_free(JuliairRuntime *runtime);

/* Runs passes, written as for `jlopt -passes`. The machine may be NULL.
 *
 * The module is verified first, and refused if it visibly is another Julia version's. Afterwards, references to its
 * values may be invalid: look them up again by name. A pass that fails leaves its function or module unchanged, and
 * what ran before it stays. */
JuliairError *juliair_run(const JuliairRuntime *runtime, const char *passes, LLVMModuleRef module,
                          LLVMTargetMachineRef machine);

/* Like juliair_run for `julia<options>`, with the alias analyses that Julia uses. An example of options is
 * "level=2;dump_native". */
JuliairError *juliair_optimize(const JuliairRuntime *runtime, const char *options, LLVMModuleRef module,
                               LLVMTargetMachineRef machine);

/* Lets the pipeline text of an llvm::PassBuilder name the passes, as the plugin does, with a copy of the runtime.
 *
 * The builder and its pipelines must be used by one thread at a time. A pass that fails is an error diagnostic of the
 * module's context, after which the builder's other juliair passes do nothing; the diagnostic handler must return or
 * end the process, and not throw or jump. What each call allocates is never freed, as passes may outlive a builder. */
JuliairError *juliair_register_passes(const JuliairRuntime *runtime, void *pass_builder);

/* What went wrong, where, and what to do about it. The text lives as long as the error. */
const char *juliair_error_message(const JuliairError *error);

/* The name of the error's kind: one of Rust's `ErrorKind`, such as "GcInvariant", or "Argument" or "Panic". */
const char *juliair_error_kind(const JuliairError *error);

/* Accepts NULL. */
void juliair_error_free(JuliairError *error);

#ifdef __cplusplus
}
#endif

#endif
