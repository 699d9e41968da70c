/* libgradc: compiles .gd models to C, or to machine code in this process.
 *
 * Nothing here exits, prints, or depends on the locale. A model, or a function, may be used by one
 * thread at a time; different ones may be used at once. Strings that are passed in are copied. The
 * structs below are only ever handed out by pointer, so later versions may add fields at the end.
 */
#ifndef GRADC_H
#define GRADC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GRADC_VERSION "2.0.0"

/* The version of the library that is linked. */
const char *gradc_version(void);

/* Any status but GRADC_OK is a failure, and has a diagnostic. */
typedef enum {
    GRADC_OK = 0,
    GRADC_RANGE_ERROR = 1, /* this and the next are as in generated C */
    GRADC_ASSERT_FAILED = 2,
    GRADC_ERROR = 3,
    GRADC_OUT_OF_MEMORY = 4
} gradc_status;

typedef struct {
    int is_error;        /* or else a warning */
    const char *file;    /* NULL if it concerns no place */
    int line, column;    /* from 1, or 0 with no file; columns count characters */
    const char *message; /* lines after the first begin "note: " or "help: " */
    const char *text;    /* all of it, as the command line prints it */
} gradc_diagnostic;

/* Models */

typedef struct gradc_model gradc_model;

/* An empty model, or NULL if there is no memory. */
gradc_model *gradc_model_new(void);

/* Takes NULL too. Functions made from the model stay usable. */
void gradc_model_free(gradc_model *model);

typedef enum {
    /* For gradc_compile_*, so set them first. The first two may be set many times. */
    GRADC_OPTION_DEFINE = 0,  /* "NAME=VALUE", as for -D */
    GRADC_OPTION_INCLUDE = 1, /* a folder, as for -I */
    GRADC_OPTION_FLOAT = 2,   /* "f32" or "f64" */

    /* For gradc_generate. */
    GRADC_OPTION_TARGET = 3,  /* "portable" (the default), "native", "mcu", ... */
    GRADC_OPTION_MAX_RAM = 4, /* "4096", "64K", "1M" */
    GRADC_OPTION_PREFIX = 5,  /* of every C name; by default, from the header's name */
    GRADC_OPTION_HEADER = 6,  /* as the .c includes it; by default, the model's stem and ".h" */

    /* For gradc_jit. */
    GRADC_OPTION_ENGINE = 7,         /* "tcc", "cc" or "auto" (the default) */
    GRADC_OPTION_EXPECTED_CALLS = 8, /* "100000": for "auto" to weigh; the default is "1" */

    /* For both. */
    GRADC_OPTION_THREADS = 9, /* "4": that share large kernels, by OpenMP; the default is "1" */

    /* For gradc_compile_* again. */
    GRADC_OPTION_EXPORT = 10, /* the only one to compile; by default, all */

    /* For gradc_generate. */
    GRADC_OPTION_INTERFACE = 11 /* "c" (the default) or "casadi" */
} gradc_option;

gradc_status gradc_set_option(gradc_model *model, gradc_option option, const char *value);

/* Reads and checks the source. A model takes one source, but may try again after a failure.
 * `name` stands for the path of `text`, in diagnostics and for its imports. */
gradc_status gradc_compile_file(gradc_model *model, const char *path);
gradc_status gradc_compile_string(gradc_model *model, const char *name, const char *text);

/* What the last call on this model that returned a status had to say, in order, and NULL past the
 * end. An error is last. They last until the next such call. */
const gradc_diagnostic *gradc_get_diagnostic(const gradc_model *model, size_t index);

/* The .c and the .h. They last until the next gradc_generate, or as long as the model. */
gradc_status gradc_generate(gradc_model *model, const char **source, const char **header);

/* Exports. Their descriptions last as long as the model. */

typedef struct {
    const char *name;
    const char *comment;     /* the one above it in the source, or "" */
    int has_gradient;        /* it has a `param` argument */
    const char *declaration; /* in an outline, as it is written; otherwise NULL */
} gradc_export;

typedef enum {
    GRADC_BOOL = 0, /* stored as uint8_t, 0 or 1 */
    GRADC_I8 = 1,
    GRADC_U8 = 2,
    GRADC_I16 = 3,
    GRADC_I32 = 4,
    GRADC_I64 = 5,
    GRADC_F32 = 6,
    GRADC_F64 = 7
} gradc_type;

typedef enum {
    GRADC_INPUT = 0,
    GRADC_PARAM = 1,
    GRADC_INOUT = 2,
    GRADC_RESULT = 3,
    GRADC_COTANGENT = 4, /* of a float result: an input to the backward pass */
    GRADC_GRADIENT = 5   /* of a `param` */
} gradc_role;

/* In compressed columns: those of column j are the entries from column_starts[j] up to
 * column_starts[j + 1], by rising row. */
typedef struct {
    int64_t row_count, column_count;
    const int32_t *column_starts, *rows;
} gradc_pattern;

/* A struct counts as the tensors that it holds, each named by its path. An array of structs has one
 * for each field, with the array's axes first. */
typedef struct {
    const char *name; /* "x", "net.w1", "out", "d_out", "d_net.w1" */
    gradc_role role;
    gradc_type type;
    int rank;
    const int64_t *shape;
    size_t bytes;
    /* The argument that is its first size, or NULL. Then `shape[0]` and `bytes` are 0. */
    const char *length;
    size_t row_bytes; /* if it has such a length */
    /* Of a `sparse` result and its cotangent, which are the vectors of their entries; or NULL. */
    const gradc_pattern *pattern;
} gradc_tensor;

/* In the order of the source, and NULL past the end. */
const gradc_export *gradc_get_export(const gradc_model *model, size_t index);

/* Arguments, results, then any cotangents and gradients; NULL past the end. */
const gradc_tensor *gradc_get_tensor(const gradc_export *exported, size_t index);

/* Sizes that come from data: outline the model, give the shapes, then compile. */

typedef struct {
    const char *text;    /* the source, for gradc_compile_string */
    const char *comment; /* the one that opens it, or "" */
    size_t export_count;
    /* Their tensors are only the arguments. A size that needs a `const N` with no value is -1, and
     * `bytes` and `row_bytes` are 0. */
    const gradc_export *const *exports;
} gradc_outline;

/* Reads the declarations in `text`, or if that is NULL in the file `name`. The outline lasts until
 * the next, or as long as the model; on a failure it is NULL. */
gradc_status gradc_read_outline(gradc_model *model, const char *name, const char *text,
                                const gradc_outline **outline);

/* Has gradc_compile_* work out each `const N` with no value from the shape that an argument's
 * tensor is to have. The first shape to settle a size wins, so compare the shapes afterwards. */
gradc_status gradc_give_shape(gradc_model *model, const char *tensor, int rank,
                              const int64_t *shape);

/* Functions: an export as machine code, with its own storage for all its tensors. */

typedef struct gradc_function gradc_function;

typedef enum {
    GRADC_VALUE = 0,             /* a call computes the results */
    GRADC_VALUE_AND_GRADIENT = 1 /* and the gradients */
} gradc_mode;

typedef void (*gradc_c_function)(void);

/* Supplies the C function that the model declares as `extern fn name`, cast to this type, for each
 * later gradc_jit. It must last as long as those functions. One of libm needs no such call. */
gradc_status gradc_define_extern(gradc_model *model, const char *name, gradc_c_function address);

/* `name` may be NULL if there is just one export. On a failure `*function` is NULL. */
gradc_status gradc_jit(gradc_model *model, const char *name, gradc_mode mode,
                       gradc_function **function);

/* Takes NULL too. */
void gradc_function_free(gradc_function *function);

/* Sets the argument `name`, a run-time length, and gives each tensor of that length that many rows.
 * There are none at first. Those tensors move, and keep the rows that remain. To use fewer rows
 * without moving them, write the argument itself; a call with more is a range error.
 * gradc_call_error explains a failure. */
gradc_status gradc_set_length(gradc_function *function, const char *name, int64_t rows);

/* The row-major elements of a tensor, to write before a call or read after one. Only
 * gradc_set_length changes the address. Elements start as 0, but a cotangent's as 1. NULL unless
 * just one tensor has the name: a model may give an argument that of a result or a gradient. */
void *gradc_data(gradc_function *function, const char *name);

/* Likewise by its index for gradc_get_tensor; NULL if the function has no such tensor. */
void *gradc_data_at(gradc_function *function, size_t index);

/* An `inout` argument then holds its new value, or after a failure its old one. A call that
 * succeeds takes no lock and allocates nothing. */
gradc_status gradc_call(gradc_function *function);

/* Why the last call failed, or NULL if it did not. It lasts until the next. */
const gradc_diagnostic *gradc_call_error(const gradc_function *function);

/* Code: an export as machine code that works in the caller's memory, on many threads at once. */

typedef struct gradc_code gradc_code;

/* `wanted` is NULL, or has a byte for each tensor of the arguments: not 0 for each float one whose
 * gradient gradc_backward is to give, `param` or not. Otherwise as for gradc_jit. */
gradc_status gradc_jit_code(gradc_model *model, const char *name, const uint8_t *wanted,
                            gradc_code **code);

/* Takes NULL too. */
void gradc_code_free(gradc_code *code);

/* A workspace needs no initialisation. It must be aligned as by malloc, and is best at 64 bytes. */
size_t gradc_workspace_bytes(const gradc_code *code);

/* `tensors` has the address of each argument's and result's row-major elements, by its index for
 * gradc_get_tensor. What is written must overlap nothing else. Returns 0, or a failure's number. */
int gradc_forward(const gradc_code *code, void *workspace, void *const *tensors);

/* Follows gradc_forward, any number of times, with the same workspace and arguments. By the same
 * index, `derivatives` has the cotangent of each float result and room for each wanted gradient. */
int gradc_backward(const gradc_code *code, void *workspace, void *const *tensors,
                   void *const *derivatives);

/* The check that failed, or NULL for 0. This alone is for one thread at a time, and what it gives
 * lasts until the next. */
const gradc_diagnostic *gradc_explain_failure(gradc_code *code, int failure);

#ifdef __cplusplus
}
#endif

#endif
