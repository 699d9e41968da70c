/* What the REPL says about names: help and completion. */
#include "base/diagnostic.h"
#include "base/map.h"
#include "base/text.h"
#include "cli/repl.h"
#include "io/file.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LIST_WIDTH = 80 };

const char *definition_text(Context *cx, const SessionName *name) {
    if (strcmp(name->kind, "variable") == 0)
        return format(cx, "%s: %s", name->name, name->description);
    if (strcmp(name->kind, "const") == 0)
        return format(cx, "const %s: %s", name->name, name->description);
    return format(cx, "%s %s", name->kind, name->description);
}

static Strings known_names(Context *cx, const Repl *repl) {
    Strings names = {0};
    NameMap own = {0};
    SessionNames defined = defined_names(cx, repl->session);
    FOR_EACH(name, defined) {
        PUSH(cx, names, name.name);
        name_put(cx, &own, name.name, name.name);
    }
    LibraryEntries entries = library_entries(cx);
    FOR_EACH(entry, entries)
        if (!name_get(&own, entry.name)) PUSH(cx, names, entry.name);
    return names;
}

static void print_command_help(Context *cx, const ReplCommand *command) {
    printf("  %-19s %s\n", format(cx, ":%s %s", command->name, command->operand), command->help);
}

static void print_overview(Context *cx) {
    puts("Type declarations, statements or expressions, as in a .gd file:\n"
         "  x = [1.0, 2.0]\n"
         "  y = sum(x^3)\n"
         "  grad(y, x)\n");
    for (const ReplCommand *command = repl_commands; command->name; command++)
        print_command_help(cx, command);
    puts("\nWithout an EXPR, a command takes the last one. Tab completes a name, and Ctrl-C\n"
         "stops an evaluation.");
}

static void print_library(Context *cx) {
    LibraryEntries entries = library_entries(cx);
    const char *file = "";
    int column = 0;
    FOR_EACH_INDEXED(entry_index, entry, entries) {
        if (strcmp(entry.file, file) != 0) {
            file = entry.file;
            printf("%s%.*s:", entry_index ? "\n" : "", (int)strcspn(file, "."), file);
            column = LIST_WIDTH;
        }
        if (column + (int)strlen(entry.name) >= LIST_WIDTH) column = printf("\n ");
        column += printf(" %s", entry.name);
    }
    printf("\n");
}

static void print_described(const char *definition, const char *comment) {
    puts(definition);
    while (comment && *comment) {
        comment += strspn(comment, " ");
        int length = (int)strcspn(comment, "\n");
        printf("  %.*s\n", length, comment);
        comment += length + (comment[length] == '\n');
    }
}

static bool describe_name(Context *cx, const Repl *repl, const char *wanted) {
    SessionNames defined = defined_names(cx, repl->session);
    FOR_EACH(name, defined) {
        if (strcmp(name.name, wanted) != 0) continue;
        print_described(definition_text(cx, &name), name.comment);
        return true;
    }
    LibraryEntries entries = library_entries(cx);
    FOR_EACH(entry, entries) {
        if (strcmp(entry.name, wanted) != 0) continue;
        print_described(entry.signature, entry.comment);
        return true;
    }
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        if (strcmp(command->name, wanted + (*wanted == ':')) != 0) continue;
        print_command_help(cx, command);
        return true;
    }
    return false;
}

Outcome print_repl_help(Context *cx, const void *subject) {
    const ReplRequest *request = subject;
    const char *name = request->operand;
    if (!*name) {
        print_overview(cx);
    } else if (strcmp(name, "library") == 0) {
        print_library(cx);
    } else if (!describe_name(cx, request->repl, name)) {
        const char *nearest = nearest_name(name, known_names(cx, request->repl));
        fail_at(cx, NOWHERE, "unknown name '%s'%s\nhelp: ':help library' lists the library", name,
                nearest ? format(cx, "; did you mean '%s'?", nearest) : "");
    }
    return WORK_DONE;
}

const char *with_home(Context *cx, const char *path) {
    const char *home = getenv("HOME");
    return home && strncmp(path, "~/", 2) == 0 ? format(cx, "%s%s", home, path + 1) : path;
}

static void release_paths(void *paths) {
    globfree(paths);
}

/* The folders and models whose paths begin with `start`, without that. */
static Strings path_endings(Context *cx, const char *start) {
    Strings endings = {0};
    glob_t *paths = NEW(cx, glob_t);
    if (strpbrk(start, "*?[\\") || glob(format(cx, "%s*", start), GLOB_MARK, NULL, paths) != 0)
        return endings;
    context_defer(cx, release_paths, paths);
    for (size_t i = 0; i < paths->gl_pathc; i++)
        if (has_extension(paths->gl_pathv[i], "/") || has_extension(paths->gl_pathv[i], ".gd"))
            PUSH(cx, endings, paths->gl_pathv[i] + strlen(start));
    return endings;
}

Strings complete_in_repl(Context *cx, void *state, const char *before) {
    static const char LOAD[] = ":load ";
    if (strncmp(before, LOAD, strlen(LOAD)) == 0)
        return path_endings(cx, with_home(cx, before + strlen(LOAD)));
    if (strcmp(before, ":") != 0) return known_names(cx, state);
    Strings names = {0};
    for (const ReplCommand *command = repl_commands; command->name; command++)
        PUSH(cx, names, command->name);
    return names;
}
