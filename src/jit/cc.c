/* The system compiler makes a shared library, which is loaded and then kept in the cache. */
#include "jit/jit.h"

#include "base/limits.h"
#include "base/map.h"
#include "base/text.h"
#include "io/file.h"
#include "io/signals.h"
#include "jit/cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHOWN_LOG_BYTES = 2000, MICROSECONDS_BETWEEN_LOOKS = 1000 };

#define IMPORT_PREFIX "gradc_import_"

static const char common_flags[] =
    "-O2 -w -fno-fast-math -ffp-contract=fast -fno-math-errno -fPIC -shared -fvisibility=hidden";

static void push_words(Context *cx, Strings *words, const char *text) {
    static const char spaces[] = " \t\n";
    while (*(text += strspn(text, spaces))) {
        size_t length = strcspn(text, spaces);
        PUSH(cx, *words, copy_string(cx, text, length));
        text += length;
    }
}

/* As for Make, $CC may be several words: "ccache gcc". */
static Strings compiler_command(Context *cx, const JitUnit *unit) {
    Strings words = {0};
    const char *compiler = secure_getenv("CC");
    if (compiler) push_words(cx, &words, compiler);
    if (!words.count) PUSH(cx, words, "cc");
    push_words(cx, &words, common_flags);
    if (unit->flags) push_words(cx, &words, unit->flags);
    return words;
}

static const char *file_in(Context *cx, const char *entry, const char *name) {
    return format(cx, "%s/%s", entry, name);
}

static const char *entry_path(Context *cx, const char *cache, const JitUnit *unit) {
    const char *command = join(cx, compiler_command(cx, unit), " ");
    uint64_t hash = hash_bytes(1, command, strlen(command) + 1);
    hash = hash_bytes(hash, unit->source, strlen(unit->source));
    return format(cx, "%s/%016" PRIx64, cache, hash);
}

static bool file_holds(Context *cx, const char *path, const char *text) {
    return access(path, R_OK) == 0 &&
           strcmp(read_file(cx, NOWHERE, path, LIMIT_COMPILER_BYTES).data, text) == 0;
}

/* The source is compared too, so that two models with one hash can never be confused. */
static bool holds_unit(Context *cx, const char *entry, const JitUnit *unit) {
    return file_holds(cx, file_in(cx, entry, ENTRY_SOURCE), unit->source);
}

static const char *library_checksum(Context *cx, const char *entry) {
    Bytes library = read_file(cx, NOWHERE, file_in(cx, entry, ENTRY_LIBRARY), LIMIT_COMPILER_BYTES);
    return format(cx, "%016" PRIx64 "\n", hash_bytes(1, library.data, library.length));
}

/* dlopen maps a library that was cut short, and the process then dies of SIGBUS. */
static bool is_intact(Context *cx, const char *entry) {
    return access(file_in(cx, entry, ENTRY_LIBRARY), R_OK) == 0 &&
           file_holds(cx, file_in(cx, entry, ENTRY_CHECKSUM), library_checksum(cx, entry));
}

static void write_forwarder(Context *cx, Text *out, const JitImport *import) {
    Strings parameters = {0}, arguments = {0};
    FOR_EACH_INDEXED(position, type, import->parameters) {
        PUSH(cx, arguments, format(cx, "gradc_argument%d", position));
        PUSH(cx, parameters, format(cx, "%s %s", type, LAST(arguments)));
    }
    const char *name = import->name, *pointer = format(cx, IMPORT_PREFIX "%s", name);
    text_printf(cx, out, "\n__attribute__((visibility(\"default\"))) void *%s;\n", pointer);
    text_printf(cx, out, "%s (%s)(%s) { %s((__typeof__(&(%s)))%s)(%s); }\n",
                import->result ? import->result : "void", name, join(cx, parameters, ", "),
                import->result ? "return " : "", name, pointer, join(cx, arguments, ", "));
}

/* Each import that is not standard is called through a pointer, which is set once the library is
 * loaded: its address differs from run to run, and must not reach the cache. */
static JitUnit with_import_pointers(Context *cx, const JitUnit *unit) {
    Text forwarders = {0};
    FOR_EACH(import, unit->imports)
        if (!import.is_standard) write_forwarder(cx, &forwarders, &import);
    JitUnit indirect = *unit;
    if (forwarders.length)
        indirect.source = format(cx, "%s%s", unit->source, text_string(&forwarders));
    return indirect;
}

bool is_cached(Context *cx, const JitUnit *given) {
    JitUnit unit = with_import_pointers(cx, given);
    const char *cache = cache_folder(cx);
    return cache && holds_unit(cx, entry_path(cx, cache, &unit), &unit);
}

typedef struct {
    const JitUnit *unit;
    Strings files;            /* what is compiled if the unit has no source */
    const char *cache, *kept; /* NULL with no cache */
    const char *entry;        /* temporary */
    HeldSignals signals;
    void *address;
} Compilation;

/* Returns 0 or an errno. All that the program prints goes to `log`. */
static int spawn(pid_t *child, Strings words, const char *log, const sigset_t *mask) {
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error) return error;
    error = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT,
                                                 S_IRUSR | S_IWUSR);
    if (!error) error = posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    if (!error) error = posix_spawnattr_init(&attributes);
    if (!error) {
        posix_spawnattr_setsigmask(&attributes, mask);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
        error =
            posix_spawnp(child, words.items[0], &files, &attributes, (char **)words.items, environ);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* If the program that embeds gradc reaps children itself, the status is lost and counts as 0. A
 * failure then shows when there is no library to load. */
static int wait_for(pid_t child, const HeldSignals *signals) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (waiting_signal(signals)) kill(child, SIGTERM);
        usleep(MICROSECONDS_BETWEEN_LOOKS);
    }
    return status;
}

/* Makes the entry's library from `inputs`. */
static void run_compiler(Context *cx, const Compilation *compilation, Strings inputs) {
    const char *log = file_in(cx, compilation->entry, ENTRY_LOG);
    Strings words = compiler_command(cx, compilation->unit);
    FOR_EACH(input, inputs) PUSH(cx, words, input);
    const char *const rest[] = {"-o", file_in(cx, compilation->entry, ENTRY_LIBRARY), "-lm", NULL};
    for (int i = 0; i < COUNT_OF(rest); i++) PUSH(cx, words, rest[i]);

    pid_t child;
    int error = spawn(&child, words, log, &compilation->signals.mask_before);
    if (error)
        fail_at(cx, NOWHERE, "cannot run the C compiler '%s': %s\nhelp: name one in CC, or %s",
                words.items[0], strerror(error),
                compilation->unit->source ? "use --jit tcc" : "link a .so file, which needs none");
    if (wait_for(child, &compilation->signals) != 0)
        fail_at(cx, NOWHERE, "the C compiler '%s' failed\nnote: it printed: %.*s", words.items[0],
                SHOWN_LOG_BYTES, read_file(cx, NOWHERE, log, LIMIT_DATA_FILE_BYTES).data);
}

static void close_library(void *library) {
    dlclose(library);
}

void *open_library(Context *cx, const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library) context_defer(cx, close_library, library);
    return library;
}

/* NULL if it cannot be loaded. */
static void *load_symbol(Context *cx, const JitUnit *unit, const char *entry) {
    void *library = open_library(cx, file_in(cx, entry, ENTRY_LIBRARY));
    if (!library) return NULL;
    FOR_EACH(import, unit->imports) {
        if (import.is_standard) continue;
        const void **pointer = dlsym(library, format(cx, IMPORT_PREFIX "%s", import.name));
        if (!pointer) return NULL;
        *pointer = import.address;
    }
    return dlsym(library, unit->symbol);
}

static void load_entry(Context *cx, Compilation *compilation) {
    compilation->address = compilation->unit->source
                               ? load_symbol(cx, compilation->unit, compilation->entry)
                               : open_library(cx, file_in(cx, compilation->entry, ENTRY_LIBRARY));
    if (!compilation->address)
        fail_at(cx, NOWHERE, "cannot load what the C compiler made: %s", dlerror());
}

static void compile_and_keep(Context *cx, void *state) {
    Compilation *compilation = state;
    const char *entry = compilation->entry = new_entry(cx, compilation->cache);
    const char *path = file_in(cx, entry, ENTRY_SOURCE), *text = compilation->unit->source;
    write_files(cx, &(OutputFile){path, {text, strlen(text)}}, 1);
    run_compiler(cx, compilation, (Strings){&path, 1, 1});
    load_entry(cx, compilation);
    if (!compilation->kept) return;
    const char *checksum = library_checksum(cx, entry);
    write_files(cx, &(OutputFile){file_in(cx, entry, ENTRY_CHECKSUM), {checksum, strlen(checksum)}},
                1);
    prune_cache(compilation->cache);
    /* This fails if another run was first, whose entry serves as well. */
    rename(entry, compilation->kept);
}

/* dlopen gives all who open one file the same memory, but each has imports of its own. */
static void load_private_copy(Context *cx, void *state) {
    Compilation *compilation = state;
    const char *entry = compilation->entry = new_entry(cx, compilation->cache);
    Bytes library =
        read_file(cx, NOWHERE, file_in(cx, compilation->kept, ENTRY_LIBRARY), LIMIT_COMPILER_BYTES);
    write_files(cx, &(OutputFile){file_in(cx, entry, ENTRY_LIBRARY), library}, 1);
    compilation->address = load_symbol(cx, compilation->unit, entry);
}

static void compile_files(Context *cx, void *state) {
    Compilation *compilation = state;
    compilation->entry = new_entry(cx, compilation->cache);
    run_compiler(cx, compilation, compilation->files);
    load_entry(cx, compilation);
}

/* The entry that `work` makes is removed however it ends. */
static void *with_temporary_entry(Context *cx, void (*work)(Context *, void *),
                                  Compilation compilation) {
    compilation.signals = hold_signals();
    bool succeeded = context_try(cx, work, &compilation);
    if (compilation.entry) remove_entry(compilation.entry);
    release_signals(&compilation.signals);
    if (!succeeded) context_unwind(cx);
    return compilation.address;
}

void *build_library(Context *cx, Strings paths) {
    /* -Bsymbolic, so that a call between the files is not taken by a namesake in this process. */
    JitUnit unit = {.flags = "-fvisibility=default -Wl,-Bsymbolic"};
    return with_temporary_entry(
        cx, compile_files, (Compilation){.unit = &unit, .files = paths, .cache = cache_folder(cx)});
}

void *load_with_cc(Context *cx, const JitUnit *given) {
    JitUnit unit = with_import_pointers(cx, given);
    const char *cache = cache_folder(cx);
    const char *kept = cache ? entry_path(cx, cache, &unit) : NULL;
    Compilation compilation = {.unit = &unit, .cache = cache, .kept = kept};
    if (kept && is_folder(kept)) {
        touch_entry(kept);
        void *address = NULL;
        if (holds_unit(cx, kept, &unit) && is_intact(cx, kept))
            address = unit.source == given->source
                          ? load_symbol(cx, &unit, kept)
                          : with_temporary_entry(cx, load_private_copy, compilation);
        if (address) return address;
        remove_entry(kept);
    }
    return with_temporary_entry(cx, compile_and_keep, compilation);
}
