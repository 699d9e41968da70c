/* Dynamic programming over a run of stages and the memory that is left, in coarse units. A run is
 * either computed and reversed whole, or cut: the later part is reversed while the cut is held. */
#include "diff/checkpoint_schedule.h"

#include <math.h>

enum { UNITS = 48, WHOLE = 0, TAPED = -1, FREED = -1 };

typedef struct {
    double cost;
    int cut; /* the first stage of the later part; or WHOLE, or TAPED */
} CutChoice;

typedef CutChoice ChoicesByRoom[UNITS + 1];

typedef struct {
    Context *cx;
    const ChainStage *stages;
    int count;
    double unit;
    double work_before[MOST_STAGES + 1], tape_before[MOST_STAGES + 1];
    ChoicesByRoom *runs; /* by first and last stage */
    /* For the stages from one to the end, where the original pass makes the cuts at no cost. */
    ChoicesByRoom tails[MOST_STAGES];
    int working_room; /* what is left beside originals that last; or FREED */
    CheckpointSchedule schedule;
    double work_again;
} CheckpointPlanner;

static CutChoice *run_choices(const CheckpointPlanner *p, int first, int last) {
    return p->runs[first * p->count + last];
}

static double units_to_hold(const CheckpointPlanner *p, int cut) {
    return cut ? round(p->stages[cut - 1].crossing / p->unit) : 0;
}

static double tape_units(const CheckpointPlanner *p, int first, int last) {
    return (p->tape_before[last + 1] - p->tape_before[first]) / p->unit;
}

static double cotangent_units(const CheckpointPlanner *p, int first, int last) {
    double most = 0;
    for (int i = first; i <= last; i++)
        most = fmax(most, units_to_hold(p, i) + units_to_hold(p, i + 1));
    return most;
}

/* A single stage is reversed however little room it has, but any shortfall outweighs all work. */
static double shortfall_cost(const CheckpointPlanner *p, double needed, int room) {
    return fmax(needed - room, 0) * p->work_before[p->count] * MOST_STAGES;
}

static int room_beside(const CheckpointPlanner *p, int cut, int room) {
    return (int)fmax(room - units_to_hold(p, cut), 0);
}

static void choose_for_run(CheckpointPlanner *p, int first, int last) {
    CutChoice *best = run_choices(p, first, last);
    double needed = tape_units(p, first, last) + cotangent_units(p, first, last);
    double work = p->work_before[last] - p->work_before[first];
    for (int room = 0; room <= UNITS; room++)
        best[room].cost = first == last    ? shortfall_cost(p, needed, room)
                          : needed <= room ? work
                                           : INFINITY;
    for (int cut = last; cut > first; cut--) {
        const CutChoice *later = run_choices(p, cut, last);
        const CutChoice *earlier = run_choices(p, first, cut - 1);
        double sweep = p->work_before[cut] - p->work_before[first];
        int held = (int)fmin(units_to_hold(p, cut), UNITS + 1);
        for (int room = cut == last ? 0 : held; room <= UNITS; room++) {
            double cost = sweep + later[room > held ? room - held : 0].cost + earlier[room].cost;
            if (cost < best[room].cost) best[room] = (CutChoice){cost, cut};
        }
    }
}

static int room_to_work(const CheckpointPlanner *p, int room) {
    return p->working_room == FREED ? room : p->working_room;
}

static void choose_for_tail(CheckpointPlanner *p, int first, int most_room) {
    int last = p->count - 1;
    CutChoice *best = p->tails[first];
    double cotangents = cotangent_units(p, first, last);
    bool lasts = p->working_room != FREED;
    for (int room = 0; room <= most_room; room++) {
        best[room] = (CutChoice){run_choices(p, first, last)[room_to_work(p, room)].cost, WHOLE};
        double cost = lasts ? shortfall_cost(p, cotangents, p->working_room) : 0;
        if (tape_units(p, first, last) + (lasts ? 0 : cotangents) <= room &&
            cost <= best[room].cost)
            best[room] = (CutChoice){cost, TAPED};
    }
    for (int cut = last; cut > first; cut--) {
        const CutChoice *earlier = run_choices(p, first, cut - 1);
        int held = (int)fmin(units_to_hold(p, cut), UNITS + 1);
        for (int room = held; room <= most_room; room++) {
            double cost = p->tails[cut][room - held].cost + earlier[room_to_work(p, room)].cost;
            if (cost < best[room].cost) best[room] = (CutChoice){cost, cut};
        }
    }
}

/* Returns the room for the originals. */
static int choose_for_tails(CheckpointPlanner *p, int working_room) {
    p->working_room = working_room;
    int room = working_room == FREED ? UNITS : UNITS - working_room;
    for (int first = p->count - 1; first >= 0; first--) choose_for_tail(p, first, room);
    return room;
}

static int best_working_room(CheckpointPlanner *p) {
    int best = UNITS;
    double least = INFINITY;
    for (int working_room = UNITS; working_room >= 0; working_room--) {
        int room = choose_for_tails(p, working_room);
        if (p->tails[0][room].cost >= least) continue;
        least = p->tails[0][room].cost;
        best = working_room;
    }
    return best;
}

static CutSet with_cut(CutSet held, int cut) {
    return held | (CutSet)1 << (cut - 1);
}

static void add_run(CheckpointPlanner *p, int first, int last, int room, CutSet held) {
    int cut = run_choices(p, first, last)[room].cut;
    p->work_again += p->work_before[cut == WHOLE ? last : cut] - p->work_before[first];
    if (cut == WHOLE) {
        PUSH(p->cx, p->schedule.segments, (ScheduledSegment){first, last, held});
        return;
    }
    add_run(p, cut, last, room_beside(p, cut, room), with_cut(held, cut));
    add_run(p, first, cut - 1, room, held);
}

static void add_tail(CheckpointPlanner *p, int first, int room, CutSet held) {
    int cut = p->tails[first][room].cut;
    p->schedule.held = held;
    if (cut == TAPED) {
        p->schedule.first_taped = first;
        PUSH(p->cx, p->schedule.segments, (ScheduledSegment){first, p->count - 1, held});
    } else if (cut == WHOLE) {
        add_run(p, first, p->count - 1, room_to_work(p, room), held);
    } else {
        add_tail(p, cut, room_beside(p, cut, room), with_cut(held, cut));
        add_run(p, first, cut - 1, room_to_work(p, room), held);
    }
}

static void plan_within(CheckpointPlanner *p, Originals originals, double bytes) {
    Context *scratch = open_scratch(p->cx);
    p->unit = bytes / UNITS;
    p->runs = NEW_ARRAY(scratch, ChoicesByRoom, (size_t)p->count * (size_t)p->count);
    p->schedule = (CheckpointSchedule){.first_taped = p->count};
    p->work_again = 0;
    for (int first = p->count - 1; first >= 0; first--)
        for (int last = first; last < p->count; last++) choose_for_run(p, first, last);
    if (originals == ORIGINALS_ARE_GONE)
        add_run(p, 0, p->count - 1, UNITS, 0);
    else
        add_tail(p, 0,
                 choose_for_tails(p, originals == ORIGINALS_LAST ? best_working_room(p) : FREED),
                 0);
    close_scratch(scratch);
}

CheckpointSchedule schedule_checkpoints(Context *cx, const ChainStage *stages, int count,
                                        Originals originals, double bytes, double most_sweeps) {
    CheckpointPlanner *p = NEW(cx, CheckpointPlanner);
    *p = (CheckpointPlanner){cx, stages, .count = count};
    for (int i = 0; i < count; i++) {
        p->work_before[i + 1] = p->work_before[i] + stages[i].work;
        p->tape_before[i + 1] = p->tape_before[i] + stages[i].tape;
    }
    plan_within(p, originals, bytes);
    while (p->work_again > most_sweeps * p->work_before[count]) {
        bytes = fmax(bytes * 1.25, p->tape_before[count] / count);
        plan_within(p, originals, bytes);
    }
    return p->schedule;
}
