#include "jit/cache.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { KEPT_SECONDS = 14 * 24 * 60 * 60 };

static const char *const entry_files[] = {ENTRY_SOURCE, ENTRY_LIBRARY, ENTRY_CHECKSUM, ENTRY_LOG};

static const char *absolute_path_in(const char *variable) {
    const char *path = secure_getenv(variable);
    return path && path[0] == '/' ? path : NULL;
}

const char *cache_folder(Context *cx) {
    const char *root = absolute_path_in("XDG_CACHE_HOME");
    const char *home = absolute_path_in("HOME");
    if (!root && !home) return NULL;
    if (!root) root = format(cx, "%s/.cache", home);
    const char *folder = format(cx, "%s/gradc", root);
    mkdir(root, S_IRWXU);
    mkdir(folder, S_IRWXU);
    struct stat status;
    bool is_private = lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
                      status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
    return is_private && access(folder, W_OK | X_OK) == 0 ? folder : NULL;
}

/* Only the files that an entry holds, so that nothing else in the folder is ever lost. */
static void remove_entry_at(int parent, const char *name) {
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    for (int i = 0; i < COUNT_OF(entry_files); i++) unlinkat(folder, entry_files[i], 0);
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void remove_entry(const char *path) {
    remove_entry_at(AT_FDCWD, path);
}

const char *new_entry(Context *cx, const char *cache) {
    const char *parent = cache ? cache : absolute_path_in("TMPDIR");
    if (!parent) parent = P_tmpdir;
    char *path = (char *)format(cx, "%s/gradc-XXXXXX", parent);
    if (!mkdtemp(path))
        fail_at(cx, NOWHERE, "cannot make a folder in %s: %s", parent, strerror(errno));
    return path;
}

void touch_entry(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

void prune_cache(const char *cache) {
    DIR *folder = opendir(cache);
    if (!folder) return;
    time_t oldest_kept = time(NULL) - KEPT_SECONDS;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (entry->d_name[0] != '.' && fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
            status.st_mtime < oldest_kept)
            remove_entry_at(dirfd(folder), entry->d_name);
    }
    closedir(folder);
}
