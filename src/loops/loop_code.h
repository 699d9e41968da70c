/* The loop IR: statements in nested blocks that read and write buffers. */
#ifndef GRADC_LOOPS_LOOP_CODE_H
#define GRADC_LOOPS_LOOP_CODE_H

#include "graph/callee.h"
#include "loops/kernel.h"
#include "loops/plan.h"

typedef struct LayerChain LayerChain;
typedef struct Statement Statement;
typedef VECTOR(Statement *) Block;

typedef enum {
    STATEMENT_KERNEL,
    STATEMENT_COPY,  /* a whole tensor; does nothing once the two buffers share a home */
    STATEMENT_CHECK, /* returns a failure unless `variable` is true */
    STATEMENT_LOOP,  /* over blocks[0], with `variable` as the counter */
    STATEMENT_BRANCH,
    STATEMENT_CALL,
    STATEMENT_FENCE, /* no kernel is fused backwards across it */
} StatementKind;

/* Its tensors are all row-major. */
typedef struct {
    const Callee *callee;
    const Plan *plan;        /* of the callee's body; or NULL */
    const LayerChain *chain; /* of integer layers, whose tables are among the arguments; or NULL */
    Buffers arguments, results;
    Buffers scratch; /* the callee's workspace: an array for each element type that it uses */
} CallStatement;

/* A variable that tells whose copy of a buffer is meant. */
typedef struct {
    Buffer *variable; /* it may be the loop's counter */
    bool is_read;
} CopyNumber;

/* The threads that share a loop. Its trips come in runs, and whichever thread is free takes the
 * next. */
typedef struct {
    int threads, runs;
    int64_t trips_each;
    CopyNumber run;    /* for partial sums */
    CopyNumber thread; /* for scratch, if there are more runs than threads */
    Buffers shared;    /* what they write besides their own scratch */
} Team;

struct Statement {
    StatementKind kind;
    Span at;
    Kernel *kernel;
    CallStatement *call;
    Buffer *to, *from;
    Buffer *variable;
    const Check *check;
    Block blocks[2];
    int64_t trips; /* at most, if the loop is dynamic */
    bool reversed, is_dynamic;
    Buffer *count, *condition; /* variables that can end a dynamic loop, or NULL */
    bool reads_counter;
    Team *team;     /* NULL unless threads share the loop */
    Buffers passed; /* a loop's carries, or what both arms of a branch define */
    Buffers stacks; /* what a loop fills, a part in each trip */
};

struct LoopCode {
    Block functions[2]; /* the plain function; or forward and backward */
    int function_count;
    Buffers buffers;
    Buffers inouts;
    Buffers old_gradients; /* outputs that already hold a value when backward starts */
    Buffers rows;          /* the ports that have a `length` */
    /* Not memory: checks write it and run-time indexing reads it, which keeps them in order. */
    Buffer *guard;
    /* Where forward leaves its status, so that backward never indexes by what it refused. */
    Buffer *status;
};

static inline int block_count(const Statement *statement) {
    return statement->kind == STATEMENT_BRANCH ? 2 : statement->kind == STATEMENT_LOOP;
}

enum { LIKELY_DYNAMIC_TRIPS = 100 };

/* For estimates of cost. */
static inline double likely_trips(const Statement *loop) {
    return (double)(loop->is_dynamic && loop->trips > LIKELY_DYNAMIC_TRIPS ? LIKELY_DYNAMIC_TRIPS
                                                                           : loop->trips);
}

Buffer *new_buffer(Context *cx, LoopCode *code, Storage storage, Type type, const char *name,
                   Span at);
Statement *new_statement(Context *cx, StatementKind kind, Span at);
/* Indexes the kernel. */
Statement *kernel_statement(Context *cx, Kernel *kernel, Span at);

typedef struct {
    Buffer *buffer;
    BufferUse use;
} Effect;

typedef VECTOR(Effect) Effects;

/* Appends what the statement does, reads first; `nested` adds what its blocks do. */
void collect_effects(Context *cx, const LoopCode *code, const Statement *statement, bool nested,
                     Effects *effects);

/* A statement, and how many times one call of its function runs it, by likely_trips. */
typedef struct {
    Statement *statement;
    int function;
    double runs;
    /* The innermost loop around it whose cost is told by the trip, or NULL; and its runs in one. */
    const Statement *open_loop;
    double runs_in_trip;
} Occurrence;

typedef VECTOR(Occurrence) Occurrences;

/* Every statement, in the order of the text. */
Occurrences all_statements(Context *cx, const LoopCode *code);

/* The calls that the code makes itself, in the order of the text. */
typedef VECTOR(CallStatement *) CallStatements;

CallStatements all_calls(Context *cx, const LoopCode *code);

typedef VECTOR(Block *) Blocks;

/* Every block, each before those inside it. */
Blocks all_blocks(Context *cx, LoopCode *code);

/* Removes the entries that a pass has set to NULL. */
void close_gaps(Block *block);

#endif
