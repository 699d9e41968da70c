/* Random models with structure, whose sparse results must equal the dense ones: so no element
 * outside the pattern is ever other than zero. `tests/sparse/random FIRST COUNT` tries those seeds.
 */
#include "base/text.h"
#include "driver/pipeline.h"
#include "gradcheck/random_inputs.h"
#include "gradcheck/sparse_check.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each makes the vector R of N elements from two earlier ones, A and B. N is a multiple of 6. */
static const char *const STEPS[] = {
    "R = sin(A) * B",
    "R = A - 2 * B",
    "R = A * p",
    "R = A * (arange(N) % 3)",
    "R = where(A > 0, B, A^2)",
    "R = where(arange(N) < 4, sin(B), A)",
    "R = maximum(A, roll(B, 1))",
    "R = concat([A[1:] * B[:-1], [sum(A^2) / N]])",
    "R = A * B[0]",
    "R = flip(A, 0) * stop_gradient(B)",
    "R = with_gradient(round(A), sin(B))",
    "R = A[TABLE] * B",
    "R = A * B[ids]",
    "R = A * B[ids[0]]",
    "R = [reshape(A, [N // 3, 3])[k // 3, ids[k] % 3] * B[k] for k in range(N)]",
    ("R = [reshape(A, [3, N // 3])[ids[k] % 3, k // 3] * B[abs(ids[k] % 5 - 2) + 3] for k in "
     "range(N)]"),
    "R = flatten(sort(reshape(A, [N // 3, 3]))) * B[ids % 3 - 2 + TABLE % 3 + 2]",
    "R = flatten(reshape(A, [N // 3, 3]) * reshape(B, [N // 3, 3])[ids[1] % 2])",
    "R = A\nR[TABLE] += sin(B)",
    "R = A\nR[TABLE] = sin(B)",
    "R = A\nR[ids[:2]] = B[:2]^2",
    "R = flatten(reshape(A, [N // 2, 2]) @ [[1, 0], [p, 2]])",
    "R = flatten(softmax(reshape(A, [N // 3, 3])))",
    "R = repeat(max(reshape(A, [N // 2, 2]), axis = 1), 2)",
    "R = flatten(cumsum(reshape(A, [N // 3, 3])))",
    "R = convolve(A, [1, p, 2], \"same\")",
    "R = concat([solve(diag(2 + B[:3]^2), A[:3]), A[3:]])",
    "R = concat([solve_triangular(3 * eye(3) + outer(sin(B[:3]), sin(A[:3])), A[:3]), A[3:]])",
    "R = concat([[det(reshape(A[:4], [2, 2]))], B[1:]])",
    "R = checkpoint(tanh(A) * B)",
    "R = ruled(A) + B",
    "R = A\nif p > 0 { R = sin(B) * roll(A, 2) }",
    "R = [A[k] * sin(B[(k + 1) % N]) for k in range(N)]",
    "R = [A[TABLE[k]] * B[k] * (k % 2) for k in range(N)]",
    "R = [A[ids[k]] * B[k] for k in range(N)]",
    "R = [A[k] * B[0] * sum(B[:2]) for k in range(N)]",
    "R = flatten([cross(A[3 * k:3 * k + 3], sin(B[3 * k:3 * k + 3])) for k in range(N // 3)])",
    "R = flatten([tanh(row) * row[0] for row in reshape(A, [N // 2, 2])])",
    "R = flatten([[A[k]^2, 1.0] for k in range(N // 2)])",
    "R = flatten([solve([[3, sin(A[k])], [0, 2]], B[2 * k:2 * k + 2]) for k in range(N // 2)])",
    "R = flatten([grad(fn(x) = sin(x[0] * x[1]))(A[2 * k:2 * k + 2]) for k in range(N // 2)])",
    "R = zeros(N)\nfor k in range(N) { R[k] = A[k] * B[N - 1 - k] }",
    "R = zeros(N)\nfor k in range(N - 1) { R[k:k + 2] = A[k] * B[k:k + 2] }",
    "R = B\nfor k in range(N // 2) { R[2 * k] = sin(A[k]) }",
    "R = B\nfor k in range(N - 1) { R[k:k + 2] += sin(A[k] - A[k + 1]) * [1, -1] }",
    "R = zeros(N)\nfor k in range(N) { R[TABLE[k]] -= A[k]^2 }",
    "R = zeros(N)\nfor k in range(N) { if k > 0 { R[k] = A[k - 1] * B[k] } else { R[k] = B[k] } }",
    "R = zeros(N)\nfor k in range(N - 1) { if A[k] > 0 { R[k + 1] += A[k] * B[k] } }",
    ("R = zeros(N)\nfor k in range(N) { x = A[k]\nfor _ in range(3) { x = sin(x) * B[k] }\nR[k] = "
     "x "
     "}"),
    ("R = zeros(N)\nfor k in range(N // 3) { for j in range(3) { R[3 * k + j] = A[3 * k] * B[3 * k "
     "+ j] } }"),
    "R = zeros(N)\nat = 0\nfor k in range(N // 2) { R[at] = A[at + 1] * B[k]\nat += 2 }",
    ("R = zeros(N)\ntotal = 0\nfor k in range(N) { R[k] = sin(A[k])\ntotal += B[k]^2 }\nR[1] = "
     "total / N"),
    ("R = A\nfor k in range(N) { old = R\nif k % 3 > 0 { R[k] = B[k] } else { R[k // 2] = old[k]^2 "
     "}\n"
     "if k % 2 > 0 { if B[k] > 0 { R[k - 1] = sin(old[k]) } } }"),
    "R = A\nfor k in range(1, 5) { R[k] = sin(R[k - 1]) * B[k] }",
    "R = A\nother = B\nfor _ in range(2) { R, other = other * sin(roll(R, 1)), R }",
    "R = A\nfor _ in range(ids[0] % 3) { R = sin(R) * B }",
    "R = A\nleft = ids[1] % 3\nwhile left > 0 { R[1:4] = sin(R[:3])\nleft -= 1 }",
    "R = A\nfor k in range(N - 1) { if B[k] > 0.8 { break }\nR[k] *= B[k + 1] }",
};

/* Matrices of the last vector R, which may use an earlier one A. */
static const char *const RESULTS[] = {
    "jacobian(R, z)",
    "jacobian(R, z).T",
    "hessian(dot(w, R), z)",
    "triu(hessian(dot(w, R) + p * sum(z^2), z))",
    "tril(hessian(sum(R^2), z), -1)",
    "eye(N) - p * jacobian(R, z)",
    "jacobian(R, z) * w[:, None] + diag(A)",
    "jacobian(R, z).T @ jacobian(A, z)",
    ("block([[jacobian(R, z)[:2, :2], jacobian(A, z)[2:4, 2:]], [zeros([N - 2, 2]), jacobian(R, "
     "z)[2:, 2:]]])"),
    "pad(jacobian(R, z)[TABLE][1:, ::2], [[1, 0], [N // 2, 0]])",
    "where(w > 0, jacobian(R, z), jacobian(A, z)^2)",
    "jacobian(R, A) / 2",
    "reshape(jacobian(reshape(R, [2, N // 2]), z), [N, N])",
    "outer(R, w * (arange(N) % 2))",
};

static const char OPENING[] = "const TABLE = arange(N) * arange(N) * 5 // 3 %% N\n"
                              "fn ruled(x) = x^3\nfn ruled.%s(x, d) = 3 * x^2 * d\n"
                              "export fn f(z: f64[N], w: f64[N], p: f64, picks: i32[N]) -> (r: "
                              "f64[N], m: sparse f64[N, N]) {\n"
                              "ids = abs(picks) %% N\nv0 = z\n";

static int first_seed, seed_count;

static int below(unsigned *state, int limit) {
    return rand_r(state) % limit;
}

/* Tables turn into loops at the middle size, and cells are updated in place at the largest. */
static int size_for(unsigned *state) {
    if (below(state, 6)) return 6 + 6 * below(state, 3);
    return below(state, by_depth(1000, 1000, 10)) ? 150 : 1026;
}

/* The names are capitals that stand alone. */
static void write_with_names(Context *cx, Text *text, const char *pattern, const int *numbers) {
    for (const char *c = pattern; *c; c++) {
        const char *name = strchr("RAB", *c);
        if (name && !(c > pattern && c[-1] >= 'A' && c[-1] <= 'Z'))
            text_printf(cx, text, "v%d", numbers[(*c == 'A') + 2 * (*c == 'B')]);
        else
            text_append(cx, text, c, 1);
    }
}

static const char *random_model(Context *cx, int seed) {
    unsigned state = (unsigned)seed * 2654435761U;
    Text text = {0};
    text_printf(cx, &text, "const N = %d\n", size_for(&state));
    text_printf(cx, &text, OPENING, below(&state, 3) ? "jvp" : "vjp");
    int steps = 1 + below(&state, 3);
    for (int i = 1; i <= steps; i++) {
        int step = i == 1 ? seed % COUNT_OF(STEPS) : below(&state, COUNT_OF(STEPS));
        write_with_names(cx, &text, STEPS[step], (int[]){i, i - 1, below(&state, i)});
        text_printf(cx, &text, "\n");
    }
    text_printf(cx, &text, "return v%d, ", steps);
    int result = below(&state, below(&state, 2) ? COUNT_OF(RESULTS) : 4);
    write_with_names(cx, &text, RESULTS[result], (int[]){steps, below(&state, steps), 0});
    text_printf(cx, &text, "\n}\n");
    return text_string(&text);
}

static void check_seed(Context *cx, void *state) {
    int seed = *(int *)state;
    const char *text = random_model(cx, seed);
    const Program *program =
        load_model_text(cx, "random.gd", text, strlen(text), &(ElabOptions){0});
    const Export *export = program->exports.items[0];
    CheckOptions options = {.engine = ENGINE_TCC};
    Random random = {(uint64_t)seed};
    FOR_EACH(argument, export->arguments) {
        Array array = new_array(cx, argument.layout->tensor);
        draw_input(&random, array.type, array.data, 0);
        for (int64_t i = 0; array.type.dtype == I32 && i < array.type.dims[0]; i++)
            ((int32_t *)array.data)[i] = (int32_t)((i + seed) * 7919 % 1009);
        PUSH(cx, options.arguments, (NamedArray){argument.name, array});
    }
    SparseFinding finding = check_sparse_results(cx, program, export, &options).items[0];
    if (finding.row >= 0)
        fail_at(cx, NOWHERE, "[%d, %d] is %g, not %g", (int)finding.row, (int)finding.column,
                finding.sparse, finding.dense);
}

static void sparse_results_equal_dense_ones(Context *cx) {
    int failures = 0;
    for (int seed = first_seed; seed < first_seed + seed_count; seed++) {
        Context own = {0};
        if (!context_try(&own, check_seed, &seed)) {
            fprintf(stderr, "seed %d: %s%s\n", seed,
                    own.out_of_memory ? "out of memory\n" : own.last_diagnostic->rendered,
                    random_model(cx, seed));
            failures++;
        }
        context_release(&own);
    }
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv) {
    first_seed = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    seed_count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : COUNT_OF(STEPS) * by_depth(1, 4, 40);
    const struct CMUnitTest tests[] = {TEST(sparse_results_equal_dense_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
