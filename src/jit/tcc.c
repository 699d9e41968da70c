/* libtcc keeps its state in globals, leaks after an error, and exits when memory runs out. So the
 * build renames what it takes from libc to the functions below, and each use has a scratch arena,
 * holds a lock, and ends by zeroing those globals: however it ends, nothing of it is left. */
#include "jit/jit.h"

#include "base/text.h"
#include "host/symbols.h"

#include <errno.h>
#include <libtcc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    char *start;
    size_t bytes;
} Mapping;

typedef struct {
    const JitUnit *unit;
    Text messages;
    Mapping code; /* empty unless `address` is in it */
    void *address;
} TccJob;

typedef struct {
    size_t capacity;
    _Alignas(16) char bytes[];
} TccAllocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context scratch;

/* tcc_relocate puts the code in one of the blocks that it allocates. While it runs, each block has
 * pages of its own, so that this one can be made executable and outlive the arena. */
static bool is_relocating;
static VECTOR(Mapping) mappings;

static void *map_block(size_t bytes) {
    PUSH(&scratch, mappings, (Mapping){0});
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        scratch.out_of_memory = true;
        context_unwind(&scratch);
    }
    LAST(mappings) = (Mapping){start, bytes};
    return start;
}

static void unmap(void *state) {
    const Mapping *mapping = state;
    if (mapping->start) munmap(mapping->start, mapping->bytes);
}

#pragma GCC visibility push(hidden)

/* The linker makes these for the section that holds libtcc's globals. */
extern char globals_begin[] __asm__("__start_libtcc_globals");
extern char globals_end[] __asm__("__stop_libtcc_globals");

FILE *libtcc_stdout, *libtcc_stderr;
char **libtcc_environ;

void *libtcc_calloc(size_t count, size_t size) {
    size_t bytes = sizeof(TccAllocation) + count * size;
    TccAllocation *allocation = is_relocating ? map_block(bytes) : allocate(&scratch, 1, bytes);
    allocation->capacity = count * size;
    return allocation->bytes;
}

void *libtcc_malloc(size_t size) {
    return libtcc_calloc(1, size);
}

void *libtcc_realloc(void *old, size_t size) {
    if (!old) return libtcc_malloc(size);
    size_t capacity = ((TccAllocation *)old - 1)->capacity;
    if (size <= capacity) return old;
    return memcpy(libtcc_malloc(size > 2 * capacity ? size : 2 * capacity), old, capacity);
}

void libtcc_free(void *memory) {
    (void)memory;
}

_Noreturn void libtcc_exit(int status) {
    (void)status;
    context_unwind(&scratch);
}

#pragma GCC visibility pop

static void note_message(void *state, const char *message) {
    TccJob *job = state;
    text_printf(&scratch, &job->messages, "\nnote: %s", message);
}

static void relocate(Context *cx, TCCState *tcc) {
    is_relocating = true;
#ifdef TCC_RELOCATE_AUTO /* until February 2024 */
    int status = tcc_relocate(tcc, TCC_RELOCATE_AUTO);
#else
    int status = tcc_relocate(tcc);
#endif
    if (status < 0) context_unwind(cx);
}

static void keep_code(Context *cx, TccJob *job) {
    FOR_EACH_INDEXED(mapping_index, mapping, mappings) {
        if ((uintptr_t)job->address - (uintptr_t)mapping.start >= mapping.bytes) continue;
        job->code = mapping;
        mappings.items[mapping_index] = (Mapping){0};
        /* libtcc leaves the pages writable, but generated code has no mutable globals. */
        if (mprotect(mapping.start, mapping.bytes, PROT_READ | PROT_EXEC) != 0) {
            note_message(job, strerror(errno));
            context_unwind(cx);
        }
    }
}

static void compile(Context *cx, void *state) {
    TccJob *job = state;
    TCCState *tcc = tcc_new();
    tcc_set_error_func(tcc, job, note_message);
    tcc_set_options(tcc, "-nostdlib -nostdinc -w");
    tcc_set_output_type(tcc, TCC_OUTPUT_MEMORY);
    if (tcc_compile_string(tcc, job->unit->source) < 0) context_unwind(cx);
    FOR_EACH(import, job->unit->imports) tcc_add_symbol(tcc, import.name, import.address);
    for (const HostSymbol *symbol = host_symbols; symbol->name; symbol++)
        if (!has_import(job->unit, symbol->name))
            tcc_add_symbol(tcc, symbol->name, symbol->address);
    relocate(cx, tcc);
    job->address = tcc_get_symbol(tcc, job->unit->symbol);
    keep_code(cx, job);
}

static void forget_compiler(void) {
    FOR_EACH(mapping, mappings) unmap(&mapping);
    memset(&mappings, 0, sizeof mappings);
    is_relocating = false;
    context_release(&scratch);
    memset(globals_begin, 0, (uintptr_t)globals_end - (uintptr_t)globals_begin);
}

static void compile_or_fail(Context *cx, void *state) {
    TccJob *job = state;
    if (context_try(&scratch, compile, job)) return;
    if (scratch.out_of_memory) {
        cx->out_of_memory = true;
        context_unwind(cx);
    }
    fail_at(cx, NOWHERE, "libtcc could not compile this model%s\nhelp: try --jit cc",
            text_string(&job->messages));
}

void *load_with_tcc(Context *cx, const JitUnit *unit) {
    TccJob *job = NEW(cx, TccJob);
    job->unit = unit;
    context_defer(cx, unmap, &job->code);

    pthread_mutex_lock(&lock);
    libtcc_stdout = stdout;
    libtcc_stderr = stderr;
    bool succeeded = context_try(cx, compile_or_fail, job);
    forget_compiler();
    pthread_mutex_unlock(&lock);

    if (!succeeded) context_unwind(cx);
    REQUIRE(cx, job->address);
    return job->address;
}
