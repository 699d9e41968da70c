#include "base/periodic.h"

enum { LONGEST_SAMPLE = 1 << 16, LEAST_SAVING = 128, MOST_PERIODIC_STRETCHES = 32 };

typedef struct {
    Context *cx;
    const int32_t *one, *other;
    int least_saving;
    int *borders;
    Stretches found;
} PeriodSearch;

/* Whether the tables change alike after these two items. */
static bool same_step(const PeriodSearch *s, int i, int j) {
    return (int64_t)s->one[i + 1] - s->one[i] == (int64_t)s->one[j + 1] - s->one[j] &&
           (int64_t)s->other[i + 1] - s->other[i] == (int64_t)s->other[j + 1] - s->other[j];
}

/* The period that saves the most of the steps from `first` on, by Knuth, Morris and Pratt's table
 * of borders; or 0. */
static int best_period(const PeriodSearch *s, int first, int steps) {
    int best = 0, most_saved = 0;
    for (int i = 1, border = s->borders[0] = 0; i < steps && i < LONGEST_SAMPLE; i++) {
        while (border && !same_step(s, first + i, first + border)) border = s->borders[border - 1];
        s->borders[i] = border += same_step(s, first + i, first + border);
        int period = i + 1 - border;
        if (border - period <= most_saved) continue;
        most_saved = border - period;
        best = period;
    }
    return best;
}

static void add_irregular(PeriodSearch *s, int first, int count) {
    if (s->found.count && LAST(s->found).period == LAST(s->found).count)
        LAST(s->found).period = LAST(s->found).count += count;
    else if (count)
        PUSH(s->cx, s->found, (Stretch){first, count, count});
}

static void search(PeriodSearch *s, int first, int end) {
    if (end - first <= s->least_saving) {
        add_irregular(s, first, end - first);
        return;
    }
    int middle = first + (end - first) / 2;
    int period = best_period(s, middle, end - 1 - middle);
    int from = middle, to = middle + period;
    while (period && from > first && same_step(s, from - 1, from - 1 + period)) from--;
    while (period && to < end - 1 && same_step(s, to, to - period)) to++;
    int count = period ? (to + 1 - from) / period * period : 0;
    if (count - period < s->least_saving) {
        search(s, first, middle);
        search(s, middle, end);
        return;
    }
    search(s, first, from);
    PUSH(s->cx, s->found, (Stretch){from, count, period});
    search(s, from + count, end);
}

Stretches find_stretches(Context *cx, const int32_t *one, const int32_t *other, int count) {
    Context *scratch = open_scratch(cx);
    PeriodSearch s = {cx, one, other, .least_saving = count / MOST_PERIODIC_STRETCHES};
    if (s.least_saving < LEAST_SAVING) s.least_saving = LEAST_SAVING;
    s.borders = NEW_ARRAY(scratch, int, count < LONGEST_SAMPLE ? count : LONGEST_SAMPLE);
    search(&s, 0, count);
    close_scratch(scratch);
    return s.found;
}
