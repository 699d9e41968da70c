/* The gradc program: finds the command, runs it and prints its diagnostics. */
#include "api/gradc.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/options.h"
#include "jit/link.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Command *const commands[] = {&build_command, &run_command,  &fit_command,
                                          &check_command, &show_command, &repl_command,
                                          &import_command};

typedef struct {
    char **words; /* after the program's name */
    ExitStatus status;
} Process;

void print_diagnostics(Context *cx) {
    fflush(stdout);
    for (const Diagnostic *diagnostic = cx->diagnostics; diagnostic; diagnostic = diagnostic->next)
        fputs(diagnostic->rendered, stderr);
    if (cx->out_of_memory) fputs("gradc: error: " OUT_OF_MEMORY "\n", stderr);
    keep_diagnostics_to(cx, NULL);
    cx->out_of_memory = false;
}

static void print_help(void) {
    puts("usage: gradc COMMAND [ARGUMENT...]\n\n"
         "Compiles tensor programs (.gd) and their derivatives to standalone C.\n");
    for (int i = 0; i < COUNT_OF(commands); i++)
        printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
    puts("\n'gradc COMMAND --help' lists a command's flags; 'gradc --version' prints the version.\n"
         "With no command, gradc starts the REPL.");
}

static const Command *find_command(Context *cx, const char *name) {
    Strings names = {0};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0) return commands[i];
        PUSH(cx, names, commands[i]->name);
    }
    const Invocation none = {0};
    const char *nearest = nearest_name(name, names);
    if (nearest) fail_usage(&none, "unknown command '%s'; did you mean '%s'?", name, nearest);
    fail_usage(&none, "expected a command (%s), not '%s'", join(cx, names, ", "), name);
}

static const Linkage *linked_files(Context *cx, const Invocation *invocation) {
    Linkage *linkage = NEW(cx, Linkage);
    linkage->help = "\nhelp: name the file that defines it: --link FILE.c, or a .o or .so file";
    link_files(cx, linkage, flag_values(cx, invocation, "--link"));
    return linkage;
}

static void dispatch(Context *cx, void *state) {
    Process *process = state;
    const char *first = process->words[0];
    if (first && (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)) {
        print_help();
    } else if (first && strcmp(first, "help") == 0) {
        if (process->words[1])
            print_command_help(cx, find_command(cx, process->words[1]));
        else
            print_help();
    } else if (first && strcmp(first, "--version") == 0) {
        printf("gradc %s\n", gradc_version());
    } else {
        const Command *command = first ? find_command(cx, first) : &repl_command;
        Invocation invocation = parse_invocation(cx, command, process->words + (first != NULL));
        if (command->reads_model) invocation.settings.model.library = index_library(cx);
        invocation.settings.model.linkage = linked_files(cx, &invocation);
        if (has_flag(&invocation, "--help"))
            print_command_help(cx, command);
        else
            process->status = command->run(cx, &invocation);
    }
}

int main(int argc, char **argv) {
    /* Static, so that its memory is still reachable when a usage error exits. */
    static Context cx;
    Process process = {.words = argv + (argc > 0)};
    if (!context_try(&cx, dispatch, &process)) process.status = EXIT_FAILED;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "gradc: error: cannot write to standard output: %s\n", strerror(errno));
        process.status = EXIT_FAILED;
    }
    print_diagnostics(&cx);
    context_release(&cx);
    obey_interrupt();
    return (int)process.status;
}
