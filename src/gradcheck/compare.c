#include "gradcheck/compare.h"

#include <math.h>
#include <string.h>

enum {
    MOST_COORDINATES = 32, /* a larger leaf of x gets random directions */
    RANDOM_DIRECTIONS = 4,
    MOST_READINGS = 1024, /* of single elements of y */
    MOST_GRADIENTS = 64,  /* of those, by reverse mode */
    MOST_GRADIENT_ELEMENTS = 1 << 22,
};

/* Nearly every smooth function agrees at this step, which saves the rest of the ladder.
 */
#define FIRST_STEP 1e-5

/* What odeint's default tolerance comes to over many steps. */
#define SOLVER_ERROR 1e-5

/* A scalar function of y: one element, or a random combination of them all. */
typedef struct {
    int64_t element;        /* -1 for the combination */
    const double *gradient; /* or NULL */
    Samples samples;
    double claims[MODE_COUNT];
} ScalarOutput;

/* Zero but in `first` .. `first + count - 1`, where it has about the size of x. */
typedef struct {
    int64_t first, count;
    const double *components;
} Direction;

typedef struct {
    Context *cx;
    const CheckedFunction *subject;
    Random *random;
    int64_t x_size, y_size;
    double *weights; /* of the combination; 0 where y is not finite */
    bool is_all_finite;
    VECTOR(ScalarOutput) readings;
} Comparison;

int64_t total_elements(Leaves leaves) {
    int64_t total = 0;
    FOR_EACH(leaf, leaves) total += element_count(leaf.type);
    return total;
}

int64_t expected_evaluations(Leaves xs) {
    int64_t directions = 0;
    FOR_EACH(leaf, xs) {
        int64_t count = element_count(leaf.type);
        directions += count <= MOST_COORDINATES ? count : RANDOM_DIRECTIONS;
    }
    return directions * MOST_STEPS / 2;
}

static LeafElement place_of(Leaves leaves, int64_t position) {
    LeafElement place = {0, position};
    while (place.index >= element_count(leaves.items[place.leaf].type))
        place.index -= element_count(leaves.items[place.leaf++].type);
    return place;
}

/* The mean magnitude of those that are finite, or 1 if that is 0. */
static double typical_size(const double *values, int64_t count) {
    double mean = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(values[i])) mean += fabs(values[i]) / (double)count;
    return isnormal(mean) ? mean : 1;
}

static double random_weight(Random *random) {
    double weight = random_between(random, -0.5, 0.5);
    return weight + copysign(0.5, weight);
}

static double scalar_output_of(const Comparison *c, const ScalarOutput *reading, const double *y) {
    if (reading->element >= 0) return y[reading->element];
    double sum = 0;
    for (int64_t i = 0; i < c->y_size; i++)
        if (c->weights[i] != 0) sum += c->weights[i] * y[i];
    return sum;
}

static const double *gradient_of(const Comparison *c, int64_t element) {
    const Routine *reverse = &c->subject->reverse;
    for (int64_t i = 0; i < c->y_size; i++)
        reverse->input[i] = element < 0 ? c->weights[i] : i == element;
    REQUIRE(c->cx, reverse->run(reverse->code));
    return duplicate(c->cx, reverse->output, (size_t)c->x_size, sizeof(double));
}

/* Each leaf of y counts alike in the combination, whatever its scale. Returns its terms' size. */
static double choose_weights(Comparison *c, const double *y) {
    int64_t first = 0;
    double size = 0;
    c->weights = NEW_ARRAY(c->cx, double, c->y_size);
    c->is_all_finite = true;
    FOR_EACH(leaf, c->subject->ys) {
        int64_t count = element_count(leaf.type);
        double typical = typical_size(y + first, count);
        for (int64_t i = first; i < first + count; i++) {
            c->is_all_finite &= isfinite(y[i]) != 0;
            if (!isfinite(y[i])) continue;
            c->weights[i] = random_weight(c->random) / typical;
            size = hypot(size, c->weights[i] * y[i]);
        }
        first += count;
    }
    return size;
}

static void add_reading(Comparison *c, int64_t element, double size, bool has_gradient) {
    ScalarOutput reading = {.element = element,
                            .gradient = has_gradient ? gradient_of(c, element) : NULL};
    reading.samples.centre = scalar_output_of(c, &reading, c->subject->value.output);
    reading.samples.size = size;
    if (c->subject->has_solver) reading.samples.solver_error = SOLVER_ERROR * (size + 1e-3);
    PUSH(c->cx, c->readings, reading);
}

static void choose_readings(Comparison *c) {
    const Routine *value = &c->subject->value;
    REQUIRE(c->cx, value->run(value->code));
    const double *y = value->output;
    double size = choose_weights(c, y);
    bool is_small = c->y_size <= MOST_GRADIENTS && c->y_size * c->x_size <= MOST_GRADIENT_ELEMENTS;
    int64_t stride = (c->y_size + MOST_READINGS - 1) / MOST_READINGS;
    for (int64_t first = 0; first < c->y_size; first += stride) {
        int64_t i = first + (int64_t)random_between(c->random, 0, (double)stride);
        if (i < c->y_size && isfinite(y[i])) add_reading(c, i, fabs(y[i]), is_small);
    }
    if (!is_small) add_reading(c, -1, size, true);
}

/* Leaves the routine's input as zeros again. */
static bool run_along(const Routine *routine, Direction direction, double step) {
    double *input = routine->input + direction.first;
    for (int64_t i = 0; i < direction.count; i++) input[i] = step * direction.components[i];
    bool succeeded = routine->run(routine->code);
    memset(input, 0, (size_t)direction.count * sizeof *input);
    return succeeded;
}

static bool has_claim(const Comparison *c, const ScalarOutput *reading, CheckedMode mode) {
    if (mode != MODE_REVERSE && !c->subject->forward.run) return false;
    if (mode == MODE_REVERSE && !reading->gradient) return false;
    if (mode == MODE_JACOBIAN && !c->subject->jacobian_product) return false;
    /* Where part of the value is NaN, even a zero cotangent spreads it. */
    return c->is_all_finite || isfinite(reading->claims[mode]);
}

/* The claim with which the others are compared. */
static double leading_claim(const Comparison *c, const ScalarOutput *reading) {
    return reading->claims[c->subject->forward.run ? MODE_FORWARD : MODE_REVERSE];
}

static void evaluate_derivatives(Comparison *c, Direction direction) {
    const CheckedFunction *subject = c->subject;
    REQUIRE(c->cx, !subject->forward.run || run_along(&subject->forward, direction, 1));
    for (ScalarOutput *r = c->readings.items; r < c->readings.items + c->readings.count; r++) {
        memset(r->claims, 0, sizeof r->claims);
        r->claims[MODE_FORWARD] = scalar_output_of(c, r, subject->forward.output);
        if (subject->jacobian_product)
            r->claims[MODE_JACOBIAN] = scalar_output_of(c, r, subject->jacobian_product);
        for (int64_t i = 0; r->gradient && i < direction.count; i++)
            r->claims[MODE_REVERSE] += r->gradient[direction.first + i] * direction.components[i];
    }
}

static void take_samples(Comparison *c, Direction direction, double largest, int count,
                         double reach) {
    const Routine *value = &c->subject->value;
    for (int k = 0; k < count; k++) {
        double step = largest * pow(10, -k);
        for (int sign = -1; sign <= 1; sign += 2) {
            bool succeeded = run_along(value, direction, sign * step);
            for (ScalarOutput *r = c->readings.items; r < c->readings.items + c->readings.count;
                 r++) {
                Samples *s = &r->samples;
                (sign > 0 ? s->above : s->below)[k] =
                    succeeded ? scalar_output_of(c, r, value->output) : NAN;
                s->steps[k] = step;
                s->count = count;
                s->reach = reach;
            }
        }
    }
}

/* From a tenth of x, or of 1 if x is smaller, down to where rounding swallows the step. */
static void sample_all_steps(Comparison *c, Direction direction) {
    double length = typical_size(direction.components, direction.count);
    int above_x = (int)fmin(fmax(-log10(length), 0), 10);
    bool is_at_zero = true;
    for (int64_t i = 0; i < direction.count; i++)
        is_at_zero &= c->subject->point[direction.first + i] == 0;
    take_samples(c, direction, pow(10, above_x - 1), is_at_zero ? 20 : 13 + above_x, !is_at_zero);
}

static bool agrees_at_first_step(const Comparison *c) {
    for (const ScalarOutput *r = c->readings.items; r < c->readings.items + c->readings.count;
         r++) {
        double slope = central_difference(&r->samples, 0);
        for (CheckedMode mode = 0; mode < MODE_COUNT; mode++)
            if (has_claim(c, r, mode) &&
                !(fabs(slope - r->claims[mode]) <= SLOPE_TOLERANCE * fabs(slope)))
                return false;
    }
    return true;
}

static void keep_worse(Finding *worst, Finding other) {
    bool disagree = worst->modes_disagree || other.modes_disagree;
    if (other.verdict > worst->verdict ||
        (other.verdict == worst->verdict && other.error > worst->error))
        *worst = other;
    worst->modes_disagree = disagree;
}

/* `steepest` is the largest claim along this direction, for any element of y. */
static Finding judge_reading(const Comparison *c, const ScalarOutput *reading, double steepest) {
    Finding worst = {.error = -1};
    double negligible = 1e-10 * steepest + 1e-13;
    for (CheckedMode mode = 0; mode < MODE_COUNT; mode++) {
        if (!has_claim(c, reading, mode)) continue;
        double claim = reading->claims[mode];
        SlopeJudgement judged =
            reading->samples.count > 1
                ? judge_slope(&reading->samples, claim, negligible)
                : (SlopeJudgement){VERDICT_RIGHT, central_difference(&reading->samples, 0),
                                   claim != 0};
        Finding finding = {.verdict = judged.verdict, .differences = judged.slope};
        double miss = fabs(claim - judged.slope), size = fmax(fabs(claim), fabs(judged.slope));
        if (judged.verdict != VERDICT_RIGHT) {
            double apart = fabs(claim - leading_claim(c, reading));
            finding.error = miss / size;
            finding.modes_disagree =
                judged.verdict != VERDICT_UNCLEAR && apart > SLOPE_TOLERANCE * size + negligible;
        } else if (judged.is_measured) {
            finding.error = miss / fmax(size, steepest);
        }
        keep_worse(&worst, finding);
    }
    for (CheckedMode mode = 0; mode < MODE_COUNT; mode++) {
        worst.claims[mode] = reading->claims[mode];
        worst.has_claim[mode] = has_claim(c, reading, mode);
    }
    worst.y =
        reading->element < 0 ? (LeafElement){0, -1} : place_of(c->subject->ys, reading->element);
    return worst;
}

static Finding examine(Comparison *c, Direction direction) {
    evaluate_derivatives(c, direction);
    take_samples(c, direction, FIRST_STEP, 1, 1);
    if (!agrees_at_first_step(c)) sample_all_steps(c, direction);

    const ScalarOutput *begin = c->readings.items, *end = begin + c->readings.count;
    double steepest = 0;
    for (const ScalarOutput *r = begin; r < end; r++)
        if (r->element >= 0 && isfinite(leading_claim(c, r)))
            steepest = fmax(steepest, fabs(leading_claim(c, r)));
    Finding worst = {.error = -1};
    for (const ScalarOutput *r = begin; r < end; r++) {
        Finding finding = judge_reading(c, r, steepest);
        /* An element is a better place to name than the combination. */
        if (r->element >= 0 || finding.verdict > worst.verdict) keep_worse(&worst, finding);
    }

    worst.x = place_of(c->subject->xs, direction.first);
    double unit = direction.count == 1 ? direction.components[0] : 1;
    if (direction.count > 1) worst.x.index = -1;
    worst.differences /= unit;
    for (CheckedMode mode = 0; mode < MODE_COUNT; mode++) worst.claims[mode] /= unit;
    return worst;
}

/* Halves a direction that failed until one element is left, or neither half fails alone. */
static Finding narrow_down(Comparison *c, Direction direction, Finding finding) {
    while (direction.count > 1) {
        int64_t half = direction.count / 2;
        Direction part = {direction.first, half, direction.components};
        Finding in_part = examine(c, part);
        if (in_part.verdict < finding.verdict) {
            part = (Direction){direction.first + half, direction.count - half,
                               direction.components + half};
            in_part = examine(c, part);
        }
        if (in_part.verdict < finding.verdict) break;
        direction = part;
        finding = in_part;
    }
    return finding;
}

static Finding examine_coordinates(Comparison *c, int64_t first, int64_t count) {
    Finding worst = {.error = -1};
    for (int64_t i = first; i < first + count; i++) {
        double size = typical_size(c->subject->point + i, 1);
        if (isfinite(c->subject->point[i]))
            keep_worse(&worst, examine(c, (Direction){i, 1, &size}));
    }
    return worst;
}

static Finding examine_directions(Comparison *c, int64_t first, int64_t count) {
    const double *x = c->subject->point + first;
    double typical = typical_size(x, count), *components = NEW_ARRAY(c->cx, double, count);
    Direction direction = {first, count, components};
    Finding worst = {.error = -1};
    for (int n = 0; n < RANDOM_DIRECTIONS; n++) {
        for (int64_t i = 0; i < count; i++)
            components[i] = isfinite(x[i]) ? random_weight(c->random) * (fabs(x[i]) + typical) : 0;
        keep_worse(&worst, examine(c, direction));
        if (worst.verdict >= VERDICT_NOT_FINITE) return narrow_down(c, direction, worst);
    }
    return worst;
}

Finding *compare_derivatives(Context *cx, const CheckedFunction *subject, Random *random) {
    Comparison c = {.cx = cx, .subject = subject, .random = random};
    c.x_size = total_elements(subject->xs);
    c.y_size = total_elements(subject->ys);
    choose_readings(&c);

    Finding *findings = NEW_ARRAY(cx, Finding, subject->xs.count);
    int64_t first = 0;
    FOR_EACH_INDEXED(leaf_index, leaf, subject->xs) {
        int64_t count = element_count(leaf.type);
        findings[leaf_index] = count <= MOST_COORDINATES ? examine_coordinates(&c, first, count)
                                                         : examine_directions(&c, first, count);
        first += count;
    }
    return findings;
}
