/* The state of an elaboration, and the parts of the evaluator that call one another. */
#ifndef GRADC_ELAB_ELABORATOR_H
#define GRADC_ELAB_ELABORATOR_H

#include "base/limits.h"
#include "elab/name_usage.h"
#include "elab/range_analysis.h"
#include "elab/value.h"

#include <inttypes.h>

typedef struct {
    Value value;
    Values *earlier; /* its former bindings, if a derivative names it */
} Variable;

/* A variable that is set aside while a comprehension's own variable shadows it. */
typedef struct ShadowedVariable {
    const struct ShadowedVariable *outer;
    Variable *place;
    Variable variable;
} ShadowedVariable;

/* What a jump leaves: `continue` a trip, `break` the loop too, and `return` all three. */
typedef enum { EXTENT_TRIP, EXTENT_LOOP, EXTENT_FUNCTION, EXTENT_COUNT } JumpExtent;

typedef struct {
    /* NULL before any such jump; otherwise a bool that says whether one has run. */
    Node *has_left[EXTENT_COUNT];
    Value result;
} Jumps;

typedef struct OpenLoop OpenLoop;

/* A call in progress, or a const, a default or a session. */
typedef struct CallFrame {
    const struct CallFrame *caller;
    Symbol *symbol;
    bool is_library;
    Span called_at; /* nowhere but in a call */
    const NameUsage *usage;
    Variable *variables; /* one for each of its uses */
    Jumps jumps;
    bool has_later_sections; /* of a long chain of returns, which may yet give literals a type */
} CallFrame;

typedef struct OpenRule OpenRule;

/* The part of the evaluator's state that a failed try_action restores. */
typedef struct {
    CallFrame *frame;
    const Guard *guards;
    const OpenLoop *loop;
    const ShadowedVariable *hidden;
    const OpenRule *open_rule; /* whose graph this is, or NULL */
    int depth;
    bool in_const;          /* floats with no operand to follow are weak */
    bool in_size;           /* an integer's overflow is an error */
    int64_t unrolled_trips; /* in a const, the product for the enclosing loops */
} EvalScope;

/* Why evaluation is unwinding. */
typedef enum {
    STOP_ERROR,
    STOP_LIMIT,         /* an error that no other way of compiling would avoid */
    STOP_MISSING_CONST, /* an error: `missing` has no value */
    STOP_TO_UNROLL,     /* the open loop `to_unroll` cannot stay rolled */
    STOP_TO_RESTART,    /* nor can one that has ended, so the graph is to be built again */
} UnwindReason;

typedef struct Suspect Suspect;

/* An export's i32 argument, which may be the first size of later arguments and of results. */
typedef struct {
    const char *name;
    Node *node;
    int64_t capacity;
    bool is_checked; /* it is such a size, and so lies from 0 to `capacity` */
} RunTimeLength;
typedef VECTOR(const Suspect *) Suspects;

typedef struct {
    Context *cx;
    Module *module;
    Builder b;     /* its `at` stays in the model while library code runs */
    DType working; /* the type of a float with no float operand to follow */
    EvalScope scope;
    int64_t steps;

    UnwindReason stop;
    Symbol *missing;
    const Region *to_unroll;
    Span unroll_at; /* what needed the last unrolling */
    const char *unroll_reason;

    /* About the graph under construction. build_graph_apart sets aside all from here to `usages`.
     */
    Map known;         /* node to constant */
    Map staticness;    /* node to whether it depends on an input */
    Map loop_syntax;   /* body to its statement or comprehension, if it can be unrolled */
    Map suggested;     /* the nodes whose names are not the model's own */
    Map narrowed;      /* the literals that were guessed to fit i32, to the places that guessed */
    Suspects suspects; /* derivatives in loops that may prove to be total */
    VECTOR(RunTimeLength) lengths;
    bool must_resize; /* a result with no declared type turned out to need a lower capacity */
    /* About the export. */
    NameMap result_lengths; /* those of such results */
    int64_t widest_result_row;
    Map unrolled;    /* a loop's syntax to the most trips with which it is unrolled */
    NameMap widened; /* the places where a literal that a loop carries needs i64 */
    NameMap carry_plans;
    /* About the module. */
    Map usages, sections, consts, layouts, builtins, listed_structs, closure_code, extern_callees;
    Map length_arguments; /* from a type to the argument that is its first size */
    NameMap arrays;
    VECTOR(Load) loads;
} Elab;

#define FAIL(e, ...) fail_at((e)->cx, (e)->b.at, __VA_ARGS__)

/* elaborator.c */

typedef void Action(Elab *e, void *state);

Elab *new_elaborator(Module *module, DType working);
/* Under --float, the type that stands for `dtype`. */
DType chosen_dtype(const Elab *e, DType dtype);
/* Runs `action` on a new graph, and again whenever a finished loop turns out to need unrolling,
 * or to carry a literal that needs i64. */
Graph *build_graph(Elab *e, Action *action, void *state);
/* Likewise in the middle of another graph, which is then the current one again. */
Graph *build_graph_apart(Elab *e, Action *action, void *state);
/* False if `action` unwound. Then call discard_error, or pass it on with context_unwind. */
bool try_action(Elab *e, Action *action, void *state);
/* Also drops the diagnostics after `last_kept`. */
void discard_error(Elab *e, Diagnostic *last_kept);
/* Whether it is an error in the model, rather than a limit or a request, that is unwinding. */
bool is_plain_error(const Elab *e);
/* False, with nothing reported, if `action` needs a const that has no value. */
bool try_without_sizes(Elab *e, Action *action, void *state);
void set_location(Elab *e, Span at);
/* Counts work against the limit. */
void count_steps(Elab *e, int64_t steps);
/* One level deeper, which the caller undoes in `scope.depth`. */
void enter_nesting(Elab *e);
const NameUsage *usage_of_block(Elab *e, const Stmts *block);
const NameUsage *usage_of_statement(Elab *e, const Stmt *stmt);
/* Makes `frame` the current one. */
void enter_frame(Elab *e, CallFrame *frame, Symbol *symbol, const NameUsage *usage,
                 bool is_library);

/* variables.c */

NameUse *use_named(const Elab *e, const char *name);       /* or NULL */
Variable *variable_named(const Elab *e, const char *name); /* or NULL */
bool is_varied(const Elab *e, const char *name);
/* For the generated C: a name for a tensor made since node `first_id`, until the model gives it
 * one. */
void suggest_name(Elab *e, const char *name, Value value, int first_id);
/* Unless the model has named them already. */
void name_nodes(Elab *e, const char *name, Value value);
/* `value`, with an identity for each float that a derivative can be taken by. */
Value new_binding(Elab *e, const char *name, Value value);
void store_variable(Elab *e, const char *name, Value value);
void bind_variable(Elab *e, const char *name, Value value);
Value symbol_value(Elab *e, Symbol *symbol);
Value read_name(Elab *e, const Expr *name);
/* Puts back the variables that were hidden after `last`. */
void restore_shadowed_variables(Elab *e, const ShadowedVariable *last);
/* The values of the names that `usage` binds, and the reverse. */
Value *save_variables(Elab *e, const NameUsage *usage);
void restore_variables(Elab *e, const NameUsage *usage, const Value *saved);

/* expression.c */

Value evaluate_expression(Elab *e, const Expr *expr);
/* A list whose items' shapes differ comes out as a tuple. */
Value evaluate_parts(Elab *e, const Expr *expr);
Value evaluate_rows_of_parts(Elab *e, const Expr *expr);
/* With no variables in sight. */
Value evaluate_without_variables(Elab *e, Symbol *owner, const Expr *expr, bool is_library);
/* Fails unless `whole` is a struct with the field that `access` names. */
int field_position(Elab *e, Value whole, const Expr *access);

/* consts.c */

Value const_value(Elab *e, Symbol *symbol);
Node *constant_in_current_graph(Elab *e, const Node *constant);
/* As a const would be. `owner` may be NULL. */
Value evaluate_constant(Elab *e, Symbol *owner, const Expr *expr, bool is_library);

/* call.c */

Value evaluate_call(Elab *e, const Expr *call);
Value call_function(Elab *e, Value function, const Value *values, int count);
/* With a value for each parameter, in its declared type, and a tuple for `...`. */
Value apply_function(Elab *e, Value function, const Value *values);
const NameUsage *usage_of_function(Elab *e, const Decl *function);

/* statement.c */

/* From statement `first` on. */
void run_block(Elab *e, const Stmts *block, int first);
void run_statement(Elab *e, const Stmt *stmt);
/* The current frame's function. An export's result comes in a tuple before its `inout` values. */
Value run_body(Elab *e);

/* branch.c */

/* Returns whether it also ran `rest`, which may be NULL, from statement `first` on. */
bool run_if(Elab *e, const Stmt *stmt, const Stmts *rest, int first);
Node *evaluate_condition(Elab *e, const Expr *expr);
/* The rest of a block, after a jump that may or may not have run. */
void run_rest_unless_jumped(Elab *e, const Stmts *block, int first);
/* Likewise for `action`, which binds no names but those of `usage`. */
void run_unless_jumped(Elab *e, const NameUsage *usage, Action *action, void *state);

/* loop.c */

void run_for(Elab *e, const Stmt *stmt);
void run_while(Elab *e, const Stmt *stmt);

/* comprehension.c */

Value evaluate_comprehension(Elab *e, const Expr *expr, bool may_be_ragged);

/* indexing.c */

Value read_indexed(Elab *e, Value whole, const Expr *access);
/* For a tensor `whole`; `op` is OP_PUT or OP_PUT_ADD. */
Value write_indexed(Elab *e, Op op, Value whole, const Expr *access, Value items);
int tuple_position(Elab *e, Value tuple, const Expr *access);
/* `index`, checked to lie in 0..limit-1: at compile time if it can be. */
Node *checked_position(Elab *e, Node *index, int64_t limit);

#endif
