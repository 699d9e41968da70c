#include "fuzz/targets.h"

#include "base/text.h"
#include "config.h"
#include "driver/pipeline.h"
#include "io/csv.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/npz.h"
#include "onnx/import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The path is in no real folder, so that a relative import finds nothing. */
static void read_model(Context *cx, Bytes bytes) {
    static const char *const targets[] = {"portable", "avx2", "mcu"};
    const Target *target = find_target(targets[bytes.length % COUNT_OF(targets)]);
    const Program *program =
        load_model_text(cx, "nowhere/fuzz.gd", bytes.data, bytes.length, &(ElabOptions){0});
    generate_c(cx, program, &(CompileOptions){.target = target}, "fuzz", "fuzz.h");
}

static void read_npy_bytes(Context *cx, Bytes bytes) {
    encode_npy(cx, parse_npy(cx, NOWHERE, "fuzz.npy", bytes));
}

static void read_npz_bytes(Context *cx, Bytes bytes) {
    parse_npz(cx, "fuzz.npz", bytes);
}

static void read_json_bytes(Context *cx, Bytes bytes) {
    parse_json(cx, "fuzz.json", bytes);
}

static void read_csv_bytes(Context *cx, Bytes bytes) {
    Strings names = {0};
    PUSH(cx, names, "x");
    Table table = find_table(cx, "fuzz.csv", bytes, names);
    if (table.named_columns[0] >= 0)
        read_columns(cx, &table, &(TableColumn){.position = table.named_columns[0], .dtype = I32},
                     1);
    else
        read_matrix(cx, &table, F32);
}

#ifdef HAVE_ONNX
static void read_onnx_bytes(Context *cx, Bytes bytes) {
    import_onnx(cx, bytes, &(ImportOptions){.path = "fuzz.onnx", .stem = "fuzz"});
}
#endif

const FuzzTarget fuzz_targets[] = {
    {"gd", read_model},
    {"npy", read_npy_bytes},
    {"npz", read_npz_bytes},
    {"json", read_json_bytes},
    {"csv", read_csv_bytes},
#ifdef HAVE_ONNX
    {"onnx", read_onnx_bytes},
#endif
    {0},
};

typedef struct {
    const FuzzTarget *target;
    Bytes bytes;
} Trial;

static void run_trial(Context *cx, void *state) {
    const Trial *trial = state;
    trial->target->read(cx, trial->bytes);
}

bool survives(const FuzzTarget *target, const void *bytes, size_t length) {
    /* As from read_file, a NUL follows. The heap, unlike the arena, lets a sanitizer see overruns.
     */
    char *copy = calloc(length + 1, 1);
    if (!copy) return false;
    memcpy(copy, bytes, length);
    Context cx = {0};
    bool is_sound = context_try(&cx, run_trial, &(Trial){target, {copy, length}}) ||
                    cx.out_of_memory ||
                    strncmp(cx.last_diagnostic->message, "internal error", 14) != 0;
    if (!is_sound) fputs(cx.last_diagnostic->rendered, stderr);
    context_release(&cx);
    free(copy);
    return is_sound;
}
