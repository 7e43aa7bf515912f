// A collector for any target, which runs at every safepoint. It moves each object that it may, poisons the old place
// and never reuses it. It also compares each field with what it held before, to see that the barrier told of the
// change.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t word;
enum { WORD = sizeof(word), ARENA_WORDS = 1 << 22, MOST_PROGRAMS = 1024, TAG_SHIFT = 4, BARRIER_FIELDS = 64 };
enum { ARGUMENT_BYTES = 256, MOST_RECORDS = 1 << 16, IS_ANCHOR = 2 };
enum barrier { NONE, GENERATIONAL, BEFORE, AFTER, CARD_TABLE, LOG_BIT, ADDRESS_RANGE, SNAPSHOT };

struct program {
  uint32_t (*run)(void *thread);
  uint32_t seed, is_nan_boxed, moves, zeroes, header_words, collector_bits, granule;
  // The offsets are into the thread's state. Cursor and limit are equal if there is no buffer.
  uint32_t tag_bits, object_tags, chain, cursor, limit, poll_flag, barrier, largest_young_cell;
  union {
    struct {
      uint32_t card_bytes, dirty, marks_slot;
    };
    uint32_t log_offset;
  };
};

// What is known of one word of the arena. An object goes by its first word, which holds its number.
struct note {
  // Of an object:
  uint32_t cell_words, reached_at, moved_to;
  bool is_live, is_new, is_shaded;
  // Of an object or a field: whether a barrier has named it since the last safepoint.
  bool is_recorded;
  // Of a field: what it held at the last safepoint, and when a barrier last named it.
  word before, seen;
};

static _Alignas(512) word arena[ARENA_WORDS];
static struct note notes[ARENA_WORDS];
// The cards, or the log bits.
static uint8_t table[ARENA_WORDS];
// Indices into the arena. An object is young from `young_start` on.
static uint32_t objects[ARENA_WORDS / 4], object_count, top, young_start, buffer_start;
static uint32_t safepoints, dice;

static const struct program *programs[MOST_PROGRAMS], *program;
static word *global_tables[MOST_PROGRAMS];
static uint32_t program_count, table_count;

_Thread_local _Alignas(8) uint8_t rt_thread[BARRIER_FIELDS + 16 + ARGUMENT_BYTES];
word rt_first_value, rt_second_value;

// The targets.

#ifdef __wasm__
__attribute__((import_name("put"))) void put(int character);
void __wasm_call_ctors(void);

void rt_throw(void) { __builtin_wasm_throw(0, NULL); }

// LLVM leaves the tag of C++'s exceptions to the unwinder.
__asm__(".tagtype __cpp_exception i32\n.globl __cpp_exception\n__cpp_exception:");
#else
#include <unistd.h>
#include <unwind.h>

static void put(int character) { write(STDOUT_FILENO, &(char){(char)character}, 1); }

static _Unwind_Reason_Code go_on(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                 struct _Unwind_Exception *exception, struct _Unwind_Context *context, void *unused) {
  return _URC_NO_REASON;
}

// C's personality runs each landing pad of a forced unwind, and one that does not resume has caught it.
void rt_throw(void) {
  static struct _Unwind_Exception exception;
  _Unwind_ForcedUnwind(&exception, go_on, NULL);
  __builtin_trap();
}
#endif

static void put_number(uint32_t number) {
  if (number >= 10)
    put_number(number / 10);
  put('0' + number % 10);
}

static void require(bool condition, const char *fault) {
  if (condition)
    return;
  while (*fault)
    put(*fault++);
  put('\n');
  __builtin_trap();
}

// Words and cells.

static uint32_t below(uint32_t limit) {
  dice = dice * 1664525 + 1013904223;
  return (dice >> 8) % limit;
}

static word *state(uint32_t offset) { return (word *)(rt_thread + offset); }

// The address of a word's object, or 0.
static word address_in(word value) {
  uint64_t tag = value & ((1u << program->tag_bits) - 1), address = value - tag;
  if (program->is_nan_boxed) {
    uint64_t high = (uint64_t)value >> 48;
    tag = high > 0xfff8 ? high - 0xfff8 : 0;
    address = value - (high << 48);
  }
  return program->object_tags >> tag & 1 ? address : 0;
}

// It reads as an object where there is none.
static word poison(void) {
  uint64_t tag = __builtin_ctz(program->object_tags);
  return 0xddddddd0 | (program->is_nan_boxed ? (0xfff8 + tag) << 48 : tag);
}

static uint32_t index_of(word address) {
  uint32_t index = (address - (word)arena) / WORD;
  require(address >= (word)arena && address < (word)(arena + top), "a reference points outside the heap");
  return index;
}

static uint32_t live_object_at(word address) {
  require(notes[index_of(address)].is_live, "a reference is to an object that has moved or died");
  return index_of(address);
}

static bool is_constant(word address) {
  for (word **each = global_tables; each < global_tables + table_count; each++) {
    word runs = (*each)[1], constants = (*each)[2];
    for (word index = 0; index < constants; index++)
      if ((*each)[3 + 2 * runs + index] == address)
        return true;
  }
  return false;
}

// The index of a word's object, or 0 if that is not in the heap.
static uint32_t object_in(word value) {
  word address = address_in(value);
  bool is_outside = address - (word)arena >= sizeof arena;
  return address == 0 || (is_outside && is_constant(address)) ? 0 : live_object_at(address);
}

static uint32_t fields_in(word tag) { return tag >> TAG_SHIFT >> 1; }

static uint32_t cell_bytes(word tag) {
  require(fields_in(tag) >= 2 && fields_in(tag) < 64, "an object has no tag");
  uint32_t bytes = WORD * (program->header_words + 1 + fields_in(tag));
  return (bytes + program->granule - 1) / program->granule * program->granule;
}

static void fill(uint32_t start, uint32_t words, word value) {
  while (words--)
    arena[start++] = value;
}

static uint32_t reserve(uint32_t bytes) {
  require(bytes / WORD < ARENA_WORDS - top, "the heap is exhausted");
  fill(top, bytes / WORD, program->zeroes ? 0 : poison());
  top += bytes / WORD;
  return top - bytes / WORD;
}

static uint32_t add_object(uint32_t cell, uint32_t bytes, bool is_new) {
  uint32_t object = cell + program->header_words;
  notes[object] = (struct note){.cell_words = bytes / WORD, .is_live = true, .is_new = is_new};
  return objects[object_count++] = object;
}

// Takes note of the objects that compiled code has allocated inline.
static void adopt_buffer(void) {
  if (program->cursor == program->limit)
    return;
  require(*state(program->cursor) <= *state(program->limit), "the cursor has left the buffer");
  while ((word)(arena + buffer_start) < *state(program->cursor)) {
    uint32_t bytes = cell_bytes(arena[buffer_start + program->header_words - 1]);
    add_object(buffer_start, bytes, true);
    buffer_start += bytes / WORD;
  }
}

// Barriers.

static uint8_t *card_of(uint32_t index) { return &table[index * WORD / program->card_bytes]; }

static void set_log_bit(uint32_t object, bool is_set) {
  uint32_t bit = object - program->header_words + program->log_offset / WORD;
  table[bit / 8] = (table[bit / 8] & ~(1 << bit % 8)) | is_set << bit % 8;
}

void rt_remember(void *thread, word parent) {
  adopt_buffer();
  uint32_t object = live_object_at(parent);
  require(object < young_start && !notes[object].is_recorded, "a barrier names a young or remembered parent");
  notes[object].is_recorded = true;
  if (program->barrier == LOG_BIT)
    set_log_bit(object, false);
  else
    arena[object - 1] &= ~(word)2;
}

void rt_see_store(void *thread, word parent, word *slot, word child) {
  adopt_buffer();
  uint32_t object = live_object_at(parent), field = index_of((word)slot);
  require(field > object && field <= object + fields_in(arena[object - 1]), "a barrier's slot is not in its parent");
  object_in(child);
  notes[field].is_recorded |= program->barrier != BEFORE || *slot == notes[field].before;
  notes[field].seen = *slot;
}

void rt_shade(void *thread, word object) {
  adopt_buffer();
  notes[object_in(object)].is_shaded = true;
}

static bool has_told(uint32_t object, uint32_t field) {
  bool is_harmless = object >= young_start || object_in(arena[field]) < young_start, is_new = notes[object].is_new;
  uint32_t overwritten = object_in(notes[field].before);
  switch (program->barrier) {
  case GENERATIONAL:
  case LOG_BIT:
    return is_harmless || notes[object].is_recorded;
  case CARD_TABLE:
    return is_harmless || *card_of(program->marks_slot ? field : object - program->header_words) == program->dirty;
  case ADDRESS_RANGE:
    return is_harmless || notes[field].is_recorded;
  case BEFORE:
    return is_new || notes[field].is_recorded;
  case AFTER:
    return is_new || (notes[field].is_recorded && notes[field].seen == arena[field]);
  case SNAPSHOT:
    return !rt_first_value || !overwritten || notes[overwritten].is_shaded;
  default:
    return true;
  }
}

static void check_barriers(void) {
  for (uint32_t *object = objects; object < objects + object_count; object++)
    for (uint32_t field = *object + fields_in(arena[*object - 1]); field > *object; field--)
      require(arena[field] == notes[field].before || has_told(*object, field), "a store has had no barrier");
}

static void arm_barrier(void) {
  for (uint32_t *each = objects; each < objects + object_count; each++) {
    uint32_t object = *each, cell = object - program->header_words;
    // A cell that is about to be returned has no header yet.
    uint32_t fields = notes[object].is_new ? 0 : fields_in(arena[object - 1]);
    for (uint32_t field = object + 1; field <= object + fields; field++)
      notes[field] = (struct note){.before = arena[field]};
    notes[object].is_recorded = notes[object].is_shaded = false;
    word own_bits = (1u << program->collector_bits) - 1;
    if (fields)
      arena[object - 1] = (arena[object - 1] | own_bits) ^ (object < young_start ? 0 : own_bits);
    if (program->barrier == LOG_BIT)
      set_log_bit(object, object < young_start);
    for (uint32_t index = 0; program->barrier == CARD_TABLE && index < notes[object].cell_words; index++)
      *card_of(cell + index) = ~program->dirty;
  }
  word start = (word)arena;
  rt_first_value = program->barrier == CARD_TABLE ? (word)table - start / program->card_bytes
                   : program->barrier == LOG_BIT  ? (word)table - start / WORD / 8
                   : program->barrier == SNAPSHOT ? below(3)
                                                  : (word)(arena + young_start);
  *state(BARRIER_FIELDS) = rt_first_value;
  *state(BARRIER_FIELDS + 8) = rt_second_value = (word)(arena + top);
}

// Collection.

static void reach(word *slot, bool stays) {
  uint32_t object = object_in(*slot);
  if (!object)
    return;
  struct note *note = &notes[object];
  if (note->reached_at != safepoints) {
    note->reached_at = safepoints;
    note->moved_to = object;
    if (program->moves && !stays) {
      uint32_t cell = reserve(note->cell_words * WORD);
      for (uint32_t index = 0; index < note->cell_words; index++)
        arena[cell + index] = arena[object - program->header_words + index];
      note->moved_to = add_object(cell, note->cell_words * WORD, false);
      notes[note->moved_to].reached_at = safepoints;
      notes[note->moved_to].moved_to = note->moved_to;
    } else {
      objects[object_count++] = object;
    }
  }
  *slot += (word)(note->moved_to - object) * WORD;
}

static void reach_run(word *slots, word count, bool stays) {
  while (count--)
    reach(slots++, stays);
}

// Stack maps, read by their documented format and with no code of juliair-runtime's.

static struct record {
  word return_address;
  const uint8_t *live;
  intptr_t shape[3];
} records[MOST_RECORDS];
static uint32_t record_count;

static intptr_t read_number(const uint8_t **next, bool is_signed) {
  word number = 0, shift = 0;
  do
    number |= (word)(**next & 127) << shift, shift += 7;
  while (*(*next)++ & 128);
  return is_signed && (*next)[-1] & 64 ? number | ~(word)0 << shift : number;
}

// The modules are linked into one, so each passes the same table.
void rt_add_stack_maps(const uint8_t *next) {
  require(*next++ == 1, "the stack maps have another format");
  record_count = read_number(&next, false);
  require(record_count <= MOST_RECORDS, "there are too many stack maps");
  struct record last = {};
  for (struct record *record = records; record < records + record_count; *record++ = last) {
    word distance = read_number(&next, false);
    last.return_address += distance;
    if (!distance) {
      last.return_address = (word)next + (int32_t)(next[0] | next[1] << 8 | next[2] << 16 | (uint32_t)next[3] << 24);
      next += 4;
    }
    for (last.live = next; *next++ & 128;)
      ;
    for (int index = 0; index < 3 && *last.live & 1; index++)
      last.shape[index] = read_number(&next, true);
  }
}

static const struct record *record_at(word return_address) {
  for (const struct record *record = records; record < records + record_count; record++)
    if (record->return_address == return_address)
      return record;
  return NULL;
}

static void reach_callers(const word *anchor) {
  word *link = (word *)anchor[2], *top = (word *)anchor[3];
  require(!(anchor[0] & 1) || record_at(*link), "a thunk's caller has no record");
  for (const struct record *record; (record = record_at(*link)); link = top + record->shape[0], top += record->shape[1])
    for (uint32_t bit = 1; bit < 7 || record->live[bit / 7 - 1] & 128; bit++)
      if (record->live[bit / 7] >> bit % 7 & 1)
        reach(top + record->shape[2] + bit - 1, false);
}

static void reach_frames(bool only_pinned) {
  for (word *frame = (word *)*state(program->chain); frame; frame = (word *)frame[1]) {
    if (frame[0] & IS_ANCHOR) {
      if (!only_pinned)
        reach_callers(frame);
      continue;
    }
    bool has_prefix = frame[0] & 1;
    word ranges = has_prefix ? frame[2] : 0, pinned = has_prefix ? frame[3] : 0;
    word skipped = has_prefix ? 2 + 2 * ranges : 0;
    reach_run(frame + 2 + skipped, only_pinned ? pinned : (frame[0] >> 2) - skipped, only_pinned);
    for (word range = 0; !only_pinned && range < ranges; range++)
      reach_run((word *)frame[4 + 2 * range], frame[5 + 2 * range], false);
  }
}

static void each_global_run(void (*visit)(word *, word, bool)) {
  for (word **each = global_tables; each < global_tables + table_count; each++)
    for (word run = 0; run < (*each)[1]; run++)
      visit((word *)(*each)[3 + 2 * run], (*each)[4 + 2 * run], false);
}

static void collect(void *thread) {
  require(thread == rt_thread, "a call does not pass the thread's state");
  adopt_buffer();
  check_barriers();
  safepoints++;
  // The survivors are listed behind the objects that there were.
  uint32_t former = object_count;
  reach_frames(true);
  reach_frames(false);
  each_global_run(reach_run);
  for (uint32_t index = former; index < object_count; index++)
    reach_run(arena + objects[index] + 1, fields_in(arena[objects[index] - 1]), false);
  for (uint32_t *object = objects; object < objects + former; object++) {
    struct note *note = &notes[*object];
    note->is_new = false;
    note->is_live = note->reached_at == safepoints && note->moved_to == *object;
    if (!note->is_live)
      fill(*object - program->header_words, note->cell_words, poison());
  }
  object_count -= former;
  for (uint32_t index = 0; index < object_count; index++)
    objects[index] = objects[former + index];
  uint32_t oldest_young = object_count && below(2) ? objects[below(object_count)] - program->header_words : top;
  young_start = oldest_young > young_start ? oldest_young : young_start;
}

static void resume(void) {
  if (program->cursor != program->limit) {
    buffer_start = reserve(program->granule * (below(2) ? below(16) : 0));
    *state(program->cursor) = (word)(arena + buffer_start);
    *state(program->limit) = (word)(arena + top);
  }
  if (program->poll_flag != UINT32_MAX)
    rt_thread[program->poll_flag] = below(3);
  arm_barrier();
}

// What compiled code calls.

void *rt_get_thread(void) { return rt_thread; }

void rt_poll(void *thread) {
  collect(thread);
  resume();
}

void rt_collect(void) { rt_poll(rt_thread); }

// They are a buffer that is used up, and so are adopted once they have their tags.
static void *allocate_merged(void *thread, size_t bytes) {
  collect(thread);
  resume();
  buffer_start = reserve(bytes);
  *state(program->cursor) = *state(program->limit) = (word)(arena + top);
  arm_barrier();
  return arena + buffer_start;
}

void *rt_allocate(void *thread, size_t bytes, word tag) {
  if (tag == 0)
    return allocate_merged(thread, bytes);
  require(bytes >= cell_bytes(tag) && bytes % program->granule == 0, "an allocation has the wrong size");
  collect(thread);
  uint32_t cell = reserve(bytes);
  add_object(cell, bytes, true);
  young_start = bytes > program->largest_young_cell ? top : young_start;
  resume();
  return arena + cell;
}

void *rt_allocate_in_class(void *thread, size_t class, word tag) { return rt_allocate(thread, 32 << class, tag); }

void rt_add_globals(word *globals) { global_tables[table_count++] = globals; }

void rt_add_program(const struct program *added) { programs[program_count++] = added; }

static void clear_run(word *slots, word count, bool unused) {
  while (count--)
    *slots++ = 0;
}

// Prints each program's seed, its digest and its number of safepoints.
__attribute__((visibility("default"))) int run_programs(void) {
#ifdef __wasm__
  __wasm_call_ctors();
#endif
  for (uint32_t index = 0; index < program_count; index++) {
    program = programs[index];
    for (uint32_t at = 0; at < top; at++)
      notes[at] = (struct note){}, table[at] = 0;
    each_global_run(clear_run);
    *state(program->chain) = object_count = safepoints = 0;
    // The index 0 stands for no object.
    young_start = top = 64;
    dice = program->seed;
    resume();
    put_number(program->seed), put(' ');
    uint32_t digest = program->run(rt_thread);
    require(*state(program->chain) == 0, "a frame is left on the chain");
    adopt_buffer();
    check_barriers();
    put_number(digest), put(' '), put_number(safepoints), put('\n');
  }
  return 0;
}

#ifndef __wasm__
int main(void) { return run_programs(); }
#endif
