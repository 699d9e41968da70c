#include "lower/row_schedule.h"

/* Rows are numbered on through all the images. */
typedef struct {
    int64_t first, last;
} RowSpan;

static int64_t held_within(int64_t row, int64_t height) {
    return row < 0 ? 0 : row < height ? row : height - 1;
}

/* What the link's next turn reads. Later turns read nothing before `first`. */
static RowSpan rows_needed(const ScheduledLink *link) {
    const IntegerLayer *layer = link->layer;
    int64_t height = layer->input.height, turns = layer_turns(layer) / layer->input.images;
    int64_t start = link->rows_made / turns * height;
    int64_t top = link->rows_made % turns * layer->down.stride - layer->down.padding;
    int64_t bottom = top + (layer->down.size - 1) * layer->down.dilation;
    return (RowSpan){start + held_within(top, height), start + held_within(bottom, height)};
}

static bool is_finished(const ScheduledLink *link) {
    return link->rows_made == layer_turns(link->layer);
}

static bool reads(const ScheduledLink *link, int source) {
    return link->sources[0] == source ||
           (layer_input_count(link->layer) == 2 && link->sources[1] == source);
}

static void check_overwriting(RowSchedule *schedule, const ScheduledLink *writer) {
    int64_t end = (writer->rows_made + 1) * row_bytes(writer->layer->result);
    for (int i = 0; i < schedule->link_count; i++) {
        const ScheduledLink *link = &schedule->links[i];
        IntegerLayerKind kind = link->layer->kind;
        bool reads_first = link == writer && (kind == LAYER_ADD || kind == LAYER_TABLE);
        if (reads(link, FROM_OVERWRITTEN) && !is_finished(link) && !reads_first &&
            rows_needed(link).first * row_bytes(link->layer->input) < end)
            schedule->overwrites_too_soon = true;
    }
}

static void make_row(RowSchedule *schedule, int number) {
    ScheduledLink *link = &schedule->links[number];
    for (int i = 0; i < layer_input_count(link->layer); i++)
        while (link->sources[i] >= 0 &&
               schedule->links[link->sources[i]].rows_made <= rows_needed(link).last)
            make_row(schedule, link->sources[i]);

    for (int i = number + 1; i < schedule->link_count; i++) {
        const ScheduledLink *reader = &schedule->links[i];
        if (!reads(reader, number) || is_finished(reader)) continue;
        int64_t kept = link->rows_made + 1 - rows_needed(reader).first;
        if (kept > link->ring_rows) link->ring_rows = kept;
    }
    if (number == schedule->overwriter) check_overwriting(schedule, link);
    if (schedule->link_count > 1) schedule->order[schedule->turn_count++] = (uint8_t)number;
    link->rows_made++;
}

/* Of the unfinished whole results, the one that is furthest behind; or -1. */
static int slowest_result(const RowSchedule *schedule) {
    int slowest = -1;
    double least = 1;
    for (int i = schedule->link_count - 1; i >= 0; i--) {
        const ScheduledLink *link = &schedule->links[i];
        double progress = (double)link->rows_made / (double)layer_turns(link->layer);
        if (!link->is_whole || progress >= least) continue;
        least = progress;
        slowest = i;
    }
    return slowest;
}

void schedule_rows(RowSchedule *schedule) {
    schedule->turn_count = 0;
    schedule->overwrites_too_soon = false;
    for (int i = 0; i < schedule->link_count; i++) {
        schedule->links[i].rows_made = 0;
        schedule->links[i].ring_rows = 1;
    }
    for (int next; (next = slowest_result(schedule)) >= 0;) make_row(schedule, next);
}
