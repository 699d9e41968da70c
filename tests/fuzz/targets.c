#include "fuzz/targets.h"

#include "base/text.h"
#include "config.h"
#include "driver/pipeline.h"
#include "io/csv.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/npz.h"
#include "onnx/import.h"
#include "tflite/import.h"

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

/* The length of an input picks the options, so that a finding replays from its bytes alone. */
static const char *missing_for(Bytes bytes) {
    static const char *const numbers[] = {NULL, "nan", "-1"};
    return numbers[bytes.length % COUNT_OF(numbers)];
}

static bool is_named_x(const void *state, const char *name, int entry_count) {
    (void)state;
    return entry_count == 1 || name[0] == 'x';
}

static void read_collection(Context *cx, const char *path, Bytes bytes, typeof(select_json) *read) {
    read(cx, path, bytes, &(EntryFilter){.is_wanted = is_named_x, .missing = missing_for(bytes)});
    read(cx, path, bytes, &(EntryFilter){.missing = missing_for(bytes)});
}

static void read_npz_bytes(Context *cx, Bytes bytes) {
    read_collection(cx, "fuzz.npz", bytes, select_npz);
}

static void read_json_bytes(Context *cx, Bytes bytes) {
    read_collection(cx, "fuzz.json", bytes, select_json);
}

static void read_csv_bytes(Context *cx, Bytes bytes) {
    TableQuery query = {.missing = missing_for(bytes), .element_count = bytes.length % 2 ? 6 : 0};
    PUSH(cx, query.names, "x");
    Table table = query_table(cx, "fuzz.csv", bytes, &query);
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

static void read_tflite_bytes(Context *cx, Bytes bytes) {
    ImportOptions options = {.path = "fuzz.tflite", .stem = "fuzz"};
    if (bytes.length % 3 == 0) PUSH(cx, options.train, "[cdh]*2");
    import_tflite(cx, bytes, &options);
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
    {"tflite", read_tflite_bytes},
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
