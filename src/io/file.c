#include "io/file.h"

#include "base/diagnostic.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_READ_BYTES = 4096 };

typedef struct {
    Span at;
    const char *path;
    size_t limit;
    int descriptor;
    Bytes bytes;
} Reading;

static _Noreturn void fail_to_read(Context *cx, const Reading *reading) {
    fail_at(cx, reading->at, "cannot read '%s': %s", reading->path, strerror(errno));
}

static void check_length(Context *cx, const Reading *reading, uint64_t length) {
    if (length > reading->limit)
        fail_at(cx, reading->at, "'%s' is larger than the limit of %zu MiB", reading->path,
                reading->limit >> 20);
}

static void read_to_end(Context *cx, void *state) {
    Reading *reading = state;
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
    Reading reading = {at, path, limit, open(path, O_RDONLY | O_CLOEXEC), {0}};
    if (reading.descriptor < 0) fail_to_read(cx, &reading);
    bool succeeded = context_try(cx, read_to_end, &reading);
    close(reading.descriptor);
    if (!succeeded) context_unwind(cx);
    return reading.bytes;
}

/* A file on its way to its place. */
typedef struct {
    const char *draft; /* NULL unless it exists */
    const char *place;
} Move;

typedef struct {
    const OutputFile *files;
    Move *moves;
    int count;
} Writing;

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
static int create_draft(Context *cx, Move *move) {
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

static void write_draft(Context *cx, const OutputFile *file, Move *move) {
    struct stat old;
    bool exists = stat(file->path, &old) == 0;
    if (!exists && errno != ENOENT) fail_to_write(cx, file->path, errno);
    if (exists && !S_ISREG(old.st_mode)) {
        write_and_close(cx, open(file->path, O_WRONLY | O_CLOEXEC), file);
        return;
    }
    move->place = file->path;
    if (exists) {
        /* A symbolic link stays one. */
        char *target = realpath(file->path, NULL);
        if (!target) fail_to_write(cx, file->path, errno);
        context_defer(cx, free, target);
        move->place = target;
    } else {
        make_folders_above(cx, file->path);
    }
    int descriptor = create_draft(cx, move);
    if (exists && descriptor >= 0) (void)fchmod(descriptor, old.st_mode & 0777);
    write_and_close(cx, descriptor, file);
}

static void write_then_move(Context *cx, void *state) {
    Writing *writing = state;
    for (int i = 0; i < writing->count; i++)
        write_draft(cx, &writing->files[i], &writing->moves[i]);
    for (int i = 0; i < writing->count; i++) {
        Move *move = &writing->moves[i];
        if (move->draft && rename(move->draft, move->place) != 0)
            fail_to_write(cx, writing->files[i].path, errno);
        move->draft = NULL;
    }
}

void write_files(Context *cx, const OutputFile *files, int count) {
    Writing writing = {files, NEW_ARRAY(cx, Move, count), count};
    if (context_try(cx, write_then_move, &writing)) return;
    for (int i = 0; i < count; i++)
        if (writing.moves[i].draft) unlink(writing.moves[i].draft);
    context_unwind(cx);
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
