/* juliair-heap for a runtime in C. Compiled code can call the same functions.
 *
 * A value is good until its thread next allocates, polls or blocks. To hold one across that, link a frame: the chain is
 * the first word of a thread's state. Each function that may collect roots its own arguments. */
#ifndef JULIAIR_HEAP_H
#define JULIAIR_HEAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct juliair_heap juliair_heap;
typedef struct juliair_thread juliair_thread;
typedef void *juliair_value;

enum { JULIAIR_POINTERS, JULIAIR_SMALL_INTEGERS, JULIAIR_TAGGED, JULIAIR_NAN_BOXED };

enum { JULIAIR_RECORD, JULIAIR_REFERENCES, JULIAIR_BYTES, JULIAIR_BITS16, JULIAIR_BITS32, JULIAIR_BITS64 };

/* The tag of a kind with this id, so many plain words and references, and one of the above as its elements. An object's
 * fields are its length if it has elements, then those three in that order. */
#define JULIAIR_KIND(id, words, references, elements)                                                                  \
  ((uint64_t)(elements) << 4 | (uint64_t)(words) % 128 << 7 | (uint64_t)(references) % 256 << 14 |                     \
   (uint64_t)(id) << 22 | (uint64_t)(words) / 128 << 46 | (uint64_t)(references) / 256 << 55)

/* All zeros is a heap of plain pointers without a limit. */
typedef struct {
  uint32_t representation;
  uint32_t tag_bits;
  uint32_t integer_tag;
  /* Bit N says that N is a word tag of objects. */
  uint32_t object_tags;
  /* In bytes; 0 for none. */
  size_t limit;
  /* Called when an allocation fails. It must not return. Without one, the process exits with 1. */
  void (*on_exhaustion)(juliair_thread *);
} juliair_heap_config;

/* A heap that lasts as long as the process, or null after a message. `config` may be null. */
const juliair_heap *juliair_heap_start(const juliair_heap_config *config);
/* Attaches this thread while `entry` runs, and returns its result. */
intptr_t juliair_heap_run(const juliair_heap *heap, intptr_t (*entry)(juliair_thread *, void *), void *argument);

/* These may collect. */

/* Lets other threads collect during `call`, which must leave the heap alone. */
intptr_t juliair_heap_call_blocking(juliair_thread *thread, intptr_t (*call)(void *), void *argument);
void juliair_heap_poll(juliair_thread *thread);
void juliair_heap_collect(juliair_thread *thread);
/* The one live array with this kind's tag and these bytes, which must not lie in the heap. */
juliair_value juliair_heap_intern(juliair_thread *thread, size_t tag, const void *bytes, size_t count);
juliair_value juliair_heap_weak_new(juliair_thread *thread, juliair_value target);
juliair_value juliair_heap_table_new(juliair_thread *thread);
void juliair_heap_table_insert(juliair_thread *thread, juliair_value table, juliair_value key, juliair_value value);
/* Returns how many were due. */
size_t juliair_heap_run_finalizers(juliair_thread *thread);

/* These never do. */

size_t juliair_heap_identity_hash(juliair_thread *thread, juliair_value value);
juliair_value juliair_heap_weak_get(juliair_thread *thread, juliair_value weak, juliair_value otherwise);
juliair_value juliair_heap_table_get(juliair_thread *thread, juliair_value table, juliair_value key,
                                     juliair_value otherwise);
void juliair_heap_table_remove(juliair_thread *thread, juliair_value table, juliair_value key);
void juliair_heap_add_finalizer(juliair_thread *thread, juliair_value object,
                                void (*action)(juliair_thread *, juliair_value));

#ifdef __cplusplus
}
#endif

#endif
