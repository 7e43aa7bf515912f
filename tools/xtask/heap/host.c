// Runs `trees.ll`, and each function of juliair_heap.h. It needs no C library, so that it also runs on wasm32.

#include <juliair_heap.h>

#define STRING JULIAIR_KIND(1, 0, 0, JULIAIR_BYTES)
#define REQUIRE(condition)                                                                                             \
  if (!(condition))                                                                                                    \
  return __LINE__

juliair_value tree(juliair_thread *thread, int32_t depth);
extern juliair_value kept;

_Static_assert(JULIAIR_KIND(0, 0, 2, JULIAIR_RECORD) == 32768, "`trees.ll` has this tag");

juliair_value make_leaf(juliair_thread *thread) { return juliair_heap_intern(thread, STRING, "leaf", 4); }

static int32_t count_leaves(juliair_value tree, juliair_value leaf) {
  juliair_value *children = tree;
  return tree == leaf ? 1 : count_leaves(children[0], leaf) + count_leaves(children[1], leaf);
}

static int finalized;
static void finalize(juliair_thread *thread, juliair_value object) { finalized += object != NULL && thread != NULL; }
static intptr_t identity(void *argument) { return (intptr_t)argument; }

// Returns 0, or the line of what is wrong.
static intptr_t check(juliair_thread *thread, void *argument) {
  int32_t depth = (intptr_t)argument;
  struct {
    size_t encoded_count;
    void *previous;
    juliair_value leaf, table, weak, other;
  } frame = {4 << 2, *(void **)thread, NULL, NULL, NULL, NULL};
  *(void **)thread = &frame;

  frame.leaf = make_leaf(thread);
  kept = tree(thread, depth);
  size_t hash = juliair_heap_identity_hash(thread, kept);
  frame.weak = juliair_heap_weak_new(thread, kept);
  frame.table = juliair_heap_table_new(thread);
  juliair_heap_table_insert(thread, frame.table, kept, frame.leaf);
  juliair_heap_add_finalizer(thread, kept, finalize);
  for (int round = 0; round < 4; round++) {
    frame.other = tree(thread, depth);
    REQUIRE(count_leaves(frame.other, frame.leaf) == 1 << depth);
  }
  juliair_heap_poll(thread);
  juliair_heap_collect(thread);
  REQUIRE(juliair_heap_call_blocking(thread, identity, argument) == depth);
  REQUIRE(count_leaves(kept, frame.leaf) == 1 << depth && juliair_heap_identity_hash(thread, kept) == hash);
  REQUIRE(juliair_heap_weak_get(thread, frame.weak, NULL) == kept && juliair_heap_run_finalizers(thread) == 0);
  REQUIRE(juliair_heap_table_get(thread, frame.table, kept, NULL) == frame.leaf);
  juliair_heap_table_remove(thread, frame.table, kept);
  REQUIRE(juliair_heap_table_get(thread, frame.table, kept, NULL) == NULL);

  kept = NULL;
  juliair_heap_collect(thread);
  REQUIRE(juliair_heap_run_finalizers(thread) == 1 && finalized == 1);
  juliair_heap_collect(thread);
  REQUIRE(juliair_heap_weak_get(thread, frame.weak, NULL) == NULL);
  *(void **)thread = frame.previous;
  return 0;
}

#ifdef __wasm__
void __wasm_call_ctors(void);

__attribute__((export_name("run"))) int run(intptr_t depth) {
  __wasm_call_ctors();
  return juliair_heap_run(juliair_heap_start(NULL), check, (void *)depth);
}
#else
int atoi(const char *);

int main(int count, char **arguments) {
  juliair_heap_config config = {
      .representation = JULIAIR_SMALL_INTEGERS, .tag_bits = 1, .integer_tag = 1, .limit = 256 << 20};
  return count == 2 ? juliair_heap_run(juliair_heap_start(&config), check, (void *)(intptr_t)atoi(arguments[1])) : 1;
}
#endif
