/* Minimises a formula in x and y that is only known at run time, with libgradc.
 *
 *     cc embed.c $(pkg-config --cflags --libs gradc) -o embed
 *     ./embed '(x - 3)^2 + cosh(y + 1)'
 */
#include <gradc.h>

#include <stdio.h>

enum { STEPS = 1000, SOURCE_BYTES = 4096 };

static const double rate = 0.05;

/* Returns NULL after printing what is wrong with the formula. */
static gradc_function *compile(const char *formula) {
    char source[SOURCE_BYTES];
    int length = snprintf(source, sizeof source,
                          "export fn cost(param x: f64, param y: f64) -> f64 = %s", formula);
    if (length >= SOURCE_BYTES) {
        fputs("the formula is too long\n", stderr);
        return NULL;
    }
    gradc_model *model = gradc_model_new();
    if (!model) return NULL;

    gradc_function *cost = NULL;
    if (gradc_compile_string(model, "formula", source) == GRADC_OK)
        gradc_jit(model, "cost", GRADC_VALUE_AND_GRADIENT, &cost);
    for (size_t i = 0; gradc_get_diagnostic(model, i); i++)
        fputs(gradc_get_diagnostic(model, i)->text, stderr);
    gradc_model_free(model);
    return cost;
}

static gradc_status descend(gradc_function *cost) {
    double *x = gradc_data(cost, "x");
    double *y = gradc_data(cost, "y");
    const double *d_x = gradc_data(cost, "d_x");
    const double *d_y = gradc_data(cost, "d_y");
    const double *value = gradc_data(cost, "out");

    for (int step = 0; step < STEPS; step++) {
        *x -= rate * *d_x;
        *y -= rate * *d_y;
        gradc_status status = gradc_call(cost);
        if (status != GRADC_OK) {
            fputs(gradc_call_error(cost)->text, stderr);
            return status;
        }
    }
    printf("%.4f at x = %.4f, y = %.4f\n", *value, *x, *y);
    return GRADC_OK;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: embed FORMULA\n", stderr);
        return 2;
    }
    gradc_function *cost = compile(argv[1]);
    if (!cost) return 1;
    gradc_status status = descend(cost);
    gradc_function_free(cost);
    return status != GRADC_OK;
}
