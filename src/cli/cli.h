/* What a command is. main.c parses its flags, runs it in a context and the "C" numeric locale, and
 * then prints the diagnostics, so a command reports an error by fail_at. */
#ifndef GRADC_CLI_CLI_H
#define GRADC_CLI_CLI_H

#include "api/settings.h"

typedef enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE } ExitStatus;

typedef struct {
    const char *name;  /* as it is typed: "--steps", "-o" */
    const char *value; /* what the help calls its value, or NULL if it takes none */
    const char *help;
} Flag;

typedef struct Invocation Invocation;

typedef struct {
    const char *name;
    const char *usage;                 /* its operands: "MODEL.gd [FUNCTION] [INPUT...]" */
    const char *summary;               /* one line, for the list of commands */
    const char *details;               /* the end of its help, with a final newline, or NULL */
    const Flag *flags;                 /* ends with a zeroed one */
    bool reads_model;                  /* and so also takes -D, -I and --float */
    int least_operands, most_operands; /* the second may be INT_MAX */
    ExitStatus (*run)(Context *cx, const Invocation *invocation);
} Command;

typedef struct {
    const Flag *flag;
    const char *value;
} GivenFlag;

struct Invocation {
    const Command *command;
    Strings operands;
    Settings settings; /* from -D, -I, --float, --target, --max-ram, --prefix and --jit */
    VECTOR(GivenFlag) flags;
};

extern const Command build_command, run_command, fit_command, check_command, show_command,
    repl_command, import_command;

/* Rows for a command's table, which the functions below read. */
#define JIT_FLAG                                                                                   \
    { "--jit", "ENGINE", "tcc, cc (the system compiler, cached) or auto (the default)" }
#define LINK_FLAG                                                                                  \
    { "--link", "FILE", "a .c, .o or .so file that defines extern functions" }
#define TARGET_FLAG                                                                                \
    {                                                                                              \
        "--target", "NAME",                                                                        \
            "portable (the default), native, avx2, avx512, neon, mcu, cortex-m4 or cortex-m55"     \
    }
#define THREADS_FLAG                                                                               \
    { "--threads", "N", "share large kernels among up to N OpenMP threads" }
#define MAX_RAM_FLAG                                                                               \
    { "--max-ram", "BYTES", "recompute until every workspace fits: 4096, 64K, 1M" }

bool has_flag(const Invocation *invocation, const char *name);

/* The last value given, or NULL. */
const char *flag_value(const Invocation *invocation, const char *name);
Strings flag_values(Context *cx, const Invocation *invocation, const char *name);

/* A whole number no less than `least`; `otherwise` if the flag was not given. */
int64_t flag_number(const Invocation *invocation, const char *name, int64_t least,
                    int64_t otherwise);

/* The path that -o asks for, without its `extension`. By default, or if -o names a folder, the file
 * is named after the first operand. */
const char *output_base(Context *cx, const Invocation *invocation, const char *extension);

/* Prints the message and where to find help, and exits with EXIT_USAGE. */
_Noreturn void fail_usage(const Invocation *invocation, const char *pattern, ...) PRINTF_LIKE(2);

/* Prints the context's diagnostics to standard error and forgets them. */
void print_diagnostics(Context *cx);

#endif
