/* Matches a command line's inputs to an export's arguments: infers sizes, checks names and shapes,
 * and copies the values in. */
#ifndef GRADC_CLI_BIND_INPUTS_H
#define GRADC_CLI_BIND_INPUTS_H

#include "cli/cli.h"
#include "cli/read_inputs.h"
#include "driver/callable.h"

/* Rows for a command's table of flags, and a paragraph for its help. */
#define INPUTS_FLAG                                                                                \
    { "--inputs", "FILE", "many inputs: a .json object, a .npz, or a folder of NAME.npy" }
#define DATA_FLAG                                                                                  \
    { "--data", "FILE.csv", "binds columns to the arguments that their headers name" }
#define MISSING_FLAG                                                                               \
    { "--missing", "VALUE", "what an empty cell, NA or null stands for, such as nan" }
#define INPUTS_HELP                                                                                \
    "An INPUT is NAME=VALUE: a constant (x=2, 'x=[[1, 2], [3, 4]]'), or a .npy, .csv, .json or\n"  \
    ".npz file. Fields go by their paths, as in net.w1=w1.npy, and net=0 fills them all. An "      \
    "INPUT\n"                                                                                      \
    "overrides --inputs and --data. In place of a file, - is standard input.\n"

typedef struct {
    const Program *program;
    const Export *export;
    Inputs *inputs;
} RunRequest;

/* What becomes of run-time lengths. A fixed one leaves the export with plain tensors. */
typedef enum {
    LENGTHS_OPEN,
    LENGTHS_FIXED,
    LENGTHS_FIXED_OR_DRAWN,
    LENGTHS_FIXED_FOR_BATCHES, /* an input may have other rows than its argument, until it is bound
                                */
} LengthUse;

/* For the operands MODEL.gd [FUNCTION] [INPUT...]: reads the inputs, and loads the model with the
 * sizes that they imply. It goes by `invocation->settings`, so pass a copy to load it another way.
 */
RunRequest read_request(Context *cx, const Invocation *invocation, LengthUse lengths);

/* Its first and last steps, for a caller that gives the inputs itself. */
Inputs *open_inputs(Context *cx, const Invocation *invocation);
RunRequest settle_request(Context *cx, Inputs *inputs, LengthUse lengths);

/* Among the run-time lengths that are given; 0 if there is none. */
int64_t longest_length(Context *cx, const RunRequest *request);

/* Sets the callable's run-time lengths. Its arrays move, so this comes before any other use. */
void bind_lengths(Context *cx, const RunRequest *request, const Callable *callable);

/* Writes the given value into each of `leaves` (a Callable's arguments or cotangents) that has one,
 * and returns the others, which still share their data with `leaves`. Fails if a value has the
 * wrong shape or does not fit the type. Unknown names were refused by read_request. */
NamedArrays bind_inputs(Context *cx, const RunRequest *request, NamedArrays leaves);

/* The input for a tensor argument, with as many rows as it has and in its own type. It is not
 * copied, but fails as bind_inputs would for any other fault. */
Array input_with_all_rows(Context *cx, const RunRequest *request, Leaf argument);

/* Fails if there are any, and names them with their types. */
void refuse_missing(Context *cx, const RunRequest *request, NamedArrays missing);

/* Whether an operand NAME=VALUE gave a cotangent. */
bool gives_cotangent(const RunRequest *request);

#endif
