/* Lowers the example of docs/custom-ir.md for the collector below, and runs it with LLVM's JIT.
 *
 * usage: own_collector gc.json PASSES < tree.ll */
#include <juliair.h>

#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 512 };

typedef struct Pair {
  struct Pair *left, *right;
} Pair;

/* Compiled code sees the tag and the fields. */
typedef struct {
  size_t tag;
  Pair fields;
  bool is_used, is_marked;
} Cell;

typedef struct Frame {
  size_t shifted_count;
  struct Frame *previous;
  Pair *slots[];
} Frame;

typedef struct {
  Frame *frames;
  Cell heap[CELLS];
  size_t stores;
} Thread;

static void fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

/* Returns how many objects it has marked. */
static size_t mark(Pair *object) {
  if (!object)
    return 0;
  Cell *cell = (Cell *)((char *)object - offsetof(Cell, fields));
  if (!cell->is_used)
    fail("an object that is in use was freed");
  if (cell->is_marked)
    return 0;
  cell->is_marked = true;
  return 1 + mark(object->left) + mark(object->right);
}

/* Frees what is not marked, and returns how many objects that was. */
static size_t sweep(Thread *thread) {
  size_t freed = 0;
  for (Cell *cell = thread->heap; cell < thread->heap + CELLS; cell++) {
    freed += cell->is_used && !cell->is_marked;
    cell->is_used = cell->is_marked;
    cell->is_marked = false;
  }
  return freed;
}

/* It collects every time, which is the quickest way to find a missing root. */
static void *allocate(Thread *thread, size_t bytes, size_t tag) {
  if (bytes != sizeof(size_t) + sizeof(Pair) || tag != 2)
    fail("this collector knows only pairs");
  for (Frame *frame = thread->frames; frame; frame = frame->previous)
    for (size_t slot = 0; slot < frame->shifted_count >> 2; slot++)
      mark(frame->slots[slot]);
  sweep(thread);
  for (Cell *cell = thread->heap; cell < thread->heap + CELLS; cell++) {
    if (!cell->is_used) {
      cell->is_used = true;
      return cell;
    }
  }
  fail("out of memory");
  return NULL;
}

static void log_store(Thread *thread, Pair *parent, Pair **slot, Pair *child) {
  if ((slot != &parent->left && slot != &parent->right) || *slot != child)
    fail("a barrier does not follow its store");
  thread->stores++;
}

static void check(JuliairError *error) {
  if (error) {
    fprintf(stderr, "%s: ", juliair_error_kind(error));
    fail(juliair_error_message(error));
  }
}

int main(int count, char **arguments) {
  if (count != 3) {
    fputs("usage: own_collector gc.json PASSES < tree.ll\n", stderr);
    return 2;
  }
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef json, input;
  LLVMModuleRef module;
  char *problem;
  if (LLVMCreateMemoryBufferWithContentsOfFile(arguments[1], &json, &problem) ||
      LLVMCreateMemoryBufferWithSTDIN(&input, &problem) || LLVMParseIRInContext(context, input, &module, &problem))
    fail(problem);

  /* LLVM ends the contents of a file with a null byte. */
  JuliairRuntime *runtime;
  check(juliair_runtime_from_collector(LLVMGetBufferStart(json), &runtime));
  check(juliair_run(runtime, arguments[2], module, NULL));
  juliair_runtime_free(runtime);
  LLVMDisposeMemoryBuffer(json);

  LLVMLinkInMCJIT();
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMAddSymbol("allocate", (void *)allocate);
  LLVMAddSymbol("log_store", (void *)log_store);
  LLVMExecutionEngineRef engine;
  if (LLVMCreateMCJITCompilerForModule(&engine, module, NULL, 0, &problem))
    fail(problem);
  Pair *(*tree)(Thread *, size_t) = (Pair * (*)(Thread *, size_t)) LLVMGetFunctionAddress(engine, "tree");
  if (!tree)
    fail("the module defines no function `tree`");

  /* Together the trees are larger than the heap. */
  static Thread thread;
  for (size_t depth = 9; depth >= 7; depth--) {
    thread.stores = 0;
    size_t nodes = mark(tree(&thread, depth));
    printf("depth %zu: %zu nodes, %zu stores, %zu other objects\n", depth, nodes, thread.stores, sweep(&thread));
  }
  LLVMDisposeExecutionEngine(engine);
  LLVMContextDispose(context);
}
