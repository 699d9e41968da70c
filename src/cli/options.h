/* From the words of a command line to an Invocation. */
#ifndef GRADC_CLI_OPTIONS_H
#define GRADC_CLI_OPTIONS_H

#include "cli/cli.h"

/* `words` follow the command's name, and end with NULL. Exits after a mistake. */
Invocation parse_invocation(Context *cx, const Command *command, char **words);

void print_command_help(Context *cx, const Command *command);

#endif
