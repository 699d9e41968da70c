/* Allocations fail in turn, libtcc's among them. The linker sends each through the wrappers here.
 */
#include "api/gradc.h"
#include "base/text.h"
#include "support/test.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_BLOCKS = 4096, ARENA_SAMPLES = 200 };

/* The allocation numbered `fails_at` fails; 0 spares them all. */
typedef struct {
    long count, fails_at;
} Fault;

static Fault heap, arena;
static void *live_blocks[MOST_BLOCKS];
static int live_count;

static bool is_due(Fault *fault) {
    return ++fault->count == fault->fails_at;
}

static void *remember(void *block) {
    assert_true(live_count < MOST_BLOCKS);
    if (block) live_blocks[live_count++] = block;
    return block;
}

static void forget(const void *block) {
    for (int i = 0; i < live_count; i++)
        if (live_blocks[i] == block) {
            live_blocks[i] = live_blocks[--live_count];
            return;
        }
}

#define WRAPS(type, name, ...)                                                                     \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

WRAPS(void *, malloc, size_t size) {
    return is_due(&heap) ? NULL : remember(real_malloc(size));
}

WRAPS(void *, calloc, size_t count, size_t size) {
    return is_due(&heap) ? NULL : remember(real_calloc(count, size));
}

WRAPS(void *, realloc, void *old, size_t size) {
    if (is_due(&heap)) return NULL;
    forget(old);
    return remember(real_realloc(old, size));
}

WRAPS(void, free, void *block) {
    forget(block);
    real_free(block);
}

/* The arena seldom goes to the heap, so this fails it in the many places between. */
WRAPS(void *, allocate, Context *cx, size_t count, size_t size) {
    return real_allocate(cx, is_due(&arena) ? SIZE_MAX : count, size ? size : 1);
}

static gradc_status use_library(gradc_model *model, const char *path, const char *engine) {
    const char *text;
    gradc_function *f = NULL;
    gradc_status status = gradc_set_option(model, GRADC_OPTION_ENGINE, engine);
    if (!status) status = gradc_compile_file(model, path);
    if (!status) status = gradc_generate(model, &text, &text);
    if (!status) status = gradc_jit(model, NULL, GRADC_VALUE_AND_GRADIENT, &f);
    if (status) {
        assert_contains(gradc_get_diagnostic(model, 0)->text,
                        status == GRADC_OUT_OF_MEMORY ? "out of memory" : "the compiler's memory");
        return status;
    }
    assert_int_equal(gradc_call(f), GRADC_OK);
    assert_close(((double *)gradc_data(f, "d_x"))[0], 0.25, 1e-15);
    *(int32_t *)gradc_data(f, "i") = 2;
    assert_int_equal(gradc_call(f), GRADC_RANGE_ERROR);
    assert_non_null(gradc_call_error(f));
    gradc_function_free(f);
    return GRADC_OK;
}

static int lowest_free_descriptor(void) {
    int descriptor = open("/dev/null", O_RDONLY);
    close(descriptor);
    return descriptor;
}

static gradc_status attempt(const char *path, const char *engine, Fault *fault, long fails_at) {
    int blocks = live_count;
    int descriptor = lowest_free_descriptor();
    *fault = (Fault){.fails_at = fails_at};
    gradc_model *model = gradc_model_new();
    gradc_status status = model ? use_library(model, path, engine) : GRADC_OUT_OF_MEMORY;
    gradc_model_free(model);
    fault->fails_at = 0;
    assert_int_equal(live_count, blocks);
    assert_int_equal(lowest_free_descriptor(), descriptor);
    return status;
}

static void fail_in_turn(Context *cx, Fault *fault, const char *engine) {
    const char *path =
        scratch_file(cx, "m.gd", "export fn f(param x: f64[2], i: i32) -> f64 = softmax(x)[i]");
    assert_int_equal(attempt(path, engine, fault, 0), GRADC_OK);
    long total = fault->count;
    long step = fault == &arena ? total / ARENA_SAMPLES + 1 : 1;
    long failures = 0;
    for (long at = 1; at <= total; at += step) {
        gradc_status status = attempt(path, engine, fault, at);
        /* The arena fails by meeting its limit, which is mostly an error in the model. */
        if (status != GRADC_OK && fault == &heap) assert_int_equal(status, GRADC_OUT_OF_MEMORY);
        failures += status != GRADC_OK;
    }
    assert_true(failures > total / step / 2);
    assert_int_equal(attempt(path, engine, fault, 0), GRADC_OK);
}

static void the_heap_fails_under_tcc(Context *cx) {
    fail_in_turn(cx, &heap, "tcc");
}

static void the_heap_fails_under_cc(Context *cx) {
    fail_in_turn(cx, &heap, "cc");
}

static void the_arena_fails(Context *cx) {
    fail_in_turn(cx, &arena, "tcc");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(the_heap_fails_under_tcc),
                                       TEST(the_heap_fails_under_cc), TEST(the_arena_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
