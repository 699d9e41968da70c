#include "io/file.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "io/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_READ_BYTES = 4096, MILLISECONDS_FOR_LOCK = 5000 };

typedef struct {
    Span at;
    const char *path;
    size_t limit;
    int descriptor;
    Bytes bytes;
} FileRead;

static _Noreturn void fail_to_read(Context *cx, const FileRead *reading) {
    fail_at(cx, reading->at, "cannot read '%s': %s", reading->path, strerror(errno));
}

static void check_length(Context *cx, const FileRead *reading, uint64_t length) {
    if (length > reading->limit)
        fail_at(cx, reading->at, "'%s' is larger than the limit of %zu MiB", reading->path,
                reading->limit >> 20);
}

static void read_to_end(Context *cx, void *state) {
    FileRead *reading = state;
    struct stat status;
    if (fstat(reading->descriptor, &status) != 0) fail_to_read(cx, reading);
    check_length(cx, reading, (uint64_t)status.st_size);

    size_t capacity = (size_t)status.st_size + FIRST_READ_BYTES;
    char *data = allocate(cx, capacity + 1, 1);
    size_t length = 0;
    for (;;) {
        ssize_t count = read(reading->descriptor, data + length, capacity - length);
        if (count == 0) break;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail_to_read(cx, reading);
        length += (size_t)count;
        check_length(cx, reading, length);
        if (length < capacity) continue;
        capacity = capacity > reading->limit / 2 ? reading->limit + 1 : 2 * capacity;
        data = memcpy(allocate(cx, capacity + 1, 1), data, length);
    }
    reading->bytes = (Bytes){data, length};
}

Bytes read_file(Context *cx, Span at, const char *path, size_t limit) {
    FileRead reading = {at, path, limit, open(path, O_RDONLY | O_CLOEXEC), {0}};
    if (reading.descriptor < 0) fail_to_read(cx, &reading);
    bool succeeded = context_try(cx, read_to_end, &reading);
    close(reading.descriptor);
    if (!succeeded) context_unwind(cx);
    return reading.bytes;
}

Bytes read_standard_input(Context *cx, size_t limit) {
    FileRead reading = {NOWHERE, STANDARD_INPUT, limit, STDIN_FILENO, {0}};
    read_to_end(cx, &reading);
    return reading.bytes;
}

/* A file on its way to its place. */
typedef struct {
    const char *draft; /* NULL unless it exists */
    const char *place; /* NULL for a device or a pipe */
} PendingRename;

typedef struct {
    const OutputFile *files;
    PendingRename *moves;
    int count;
    int locked_folder;
} FileWrite;

static _Noreturn void fail_to_write(Context *cx, const char *path, int error) {
    fail_at(cx, NOWHERE, "cannot write '%s': %s", path, strerror(error));
}

static void write_and_close(Context *cx, int descriptor, const OutputFile *file) {
    if (descriptor < 0) fail_to_write(cx, file->path, errno);
    int error = 0;
    for (size_t done = 0; done < file->contents.length && !error;) {
        ssize_t count = write(descriptor, file->contents.data + done, file->contents.length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            error = errno;
    }
    if (close(descriptor) != 0 && !error) error = errno;
    if (error) fail_to_write(cx, file->path, error);
}

/* A folder that cannot be made shows when the file in it is opened, with a better reason. */
static void make_folders_above(Context *cx, const char *path) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        (void)mkdir(copy_string(cx, path, (size_t)(slash - path)), 0777);
}

/* Unlike mkstemp, this gives the file the permissions that the umask asks for. */
static int create_draft(Context *cx, PendingRename *move) {
    const char *slash = strrchr(move->place, '/');
    int folder = slash ? (int)(slash + 1 - move->place) : 0;
    for (int attempt = 0;; attempt++) {
        const char *draft = format(cx, "%.*s.gradc-%ld-%p-%d", folder, move->place, (long)getpid(),
                                   (void *)move, attempt);
        int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) move->draft = draft;
        if (descriptor >= 0 || errno != EEXIST) return descriptor;
    }
}

/* Where the draft must go, so that a symbolic link stays one. NULL for a device or a pipe. */
static const char *place_for(Context *cx, const char *path) {
    struct stat old;
    if (stat(path, &old) != 0) {
        if (errno != ENOENT) fail_to_write(cx, path, errno);
        return path;
    }
    if (S_ISDIR(old.st_mode)) fail_to_write(cx, path, EISDIR);
    if (!S_ISREG(old.st_mode)) return NULL;
    char *target = realpath(path, NULL);
    if (!target) fail_to_write(cx, path, errno);
    context_defer(cx, free, target);
    return target;
}

static void write_draft(Context *cx, const OutputFile *file, PendingRename *move) {
    struct stat old;
    bool exists = stat(move->place, &old) == 0;
    if (exists && S_ISDIR(old.st_mode)) fail_to_write(cx, file->path, EISDIR);
    int descriptor = create_draft(cx, move);
    if (exists && descriptor >= 0) (void)fchmod(descriptor, old.st_mode & 0777);
    write_and_close(cx, descriptor, file);
}

/* Another gradc holds the lock only while it renames. Whoever holds it for long, as `flock . make`
 * does, may be waiting for us. */
static int lock_folder(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int waited = 0; folder >= 0 && waited < MILLISECONDS_FOR_LOCK; waited++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
        usleep(1000);
    }
    return folder;
}

static void write_then_move(Context *cx, void *state) {
    FileWrite *writing = state;
    for (int i = 0; i < writing->count; i++)
        if (writing->moves[i].place) make_folders_above(cx, writing->moves[i].place);
    for (int i = 0; i < writing->count; i++)
        if (writing->moves[i].place) write_draft(cx, &writing->files[i], &writing->moves[i]);
    if (writing->count > 1)
        writing->locked_folder = lock_folder(folder_of(cx, writing->files[0].path));
    for (int i = 0; i < writing->count; i++) {
        PendingRename *move = &writing->moves[i];
        if (move->draft && rename(move->draft, move->place) != 0)
            fail_to_write(cx, writing->files[i].path, errno);
        move->draft = NULL;
    }
}

void write_files(Context *cx, const OutputFile *files, int count) {
    FileWrite writing = {files, NEW_ARRAY(cx, PendingRename, count), count, -1};
    for (int i = 0; i < count; i++) writing.moves[i].place = place_for(cx, files[i].path);
    /* A pipe may block, so it comes before signals are held. */
    for (int i = 0; i < count; i++)
        if (!writing.moves[i].place)
            write_and_close(cx, open(files[i].path, O_WRONLY | O_CLOEXEC), &files[i]);

    HeldSignals signals = hold_signals();
    bool succeeded = context_try(cx, write_then_move, &writing);
    for (int i = 0; i < count; i++)
        if (writing.moves[i].draft) unlink(writing.moves[i].draft);
    if (writing.locked_folder >= 0) close(writing.locked_folder);
    release_signals(&signals);
    if (!succeeded) context_unwind(cx);
}

void check_writable(Context *cx, const char *path) {
    const char *place = place_for(cx, path);
    if (!place) return;
    const char *folder = folder_of(cx, place);
    struct stat status;
    while (lstat(folder, &status) != 0 && errno == ENOENT && strcmp(folder, ".") != 0)
        folder = folder_of(cx, folder);

    /* Only trying tells: access() passes some file systems that take no new file. */
    PendingRename trial = {.place = format(cx, "%s/", folder)};
    HeldSignals signals = hold_signals();
    int descriptor = create_draft(cx, &trial), error = errno;
    if (descriptor >= 0) {
        close(descriptor);
        unlink(trial.draft);
    }
    release_signals(&signals);
    if (descriptor < 0) fail_to_write(cx, path, error);
}

const char *folder_of(Context *cx, const char *path) {
    return dirname(duplicate(cx, path, strlen(path) + 1, 1));
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path);
    size_t ending = strlen(extension);
    return length >= ending && strcasecmp(path + length - ending, extension) == 0;
}
