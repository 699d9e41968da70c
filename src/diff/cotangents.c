#include "diff/cotangents.h"

#include "diff/rules.h"

/* A smaller product is better added to on every trip, in registers. */
enum { LEAST_DEFERRED_ELEMENTS = 64 };

typedef struct {
    Node *node;
    Node *dense;
    Patches patches; /* held back while there is no `dense` to add them to */
    int64_t patched_elements;

    /* Only for a node from outside the ledger's region. */
    bool is_threaded; /* `dense` includes the parent's total */
    Node *carry;
    Nodes products; /* contractions to be made for all trips at once */
} Account;

struct Ledger {
    DiffState *d;
    Ledger *parent;
    const Region *source;
    Region *mirror;
    Map accounts;
    VECTOR(Account *) outer_accounts;
};

Ledger *new_ledger(DiffState *d, Ledger *parent, const Region *source) {
    Ledger *ledger = NEW(d->cx, Ledger);
    *ledger = (Ledger){.d = d, .parent = parent, .source = source, .mirror = d->b->region};
    return ledger;
}

static bool is_outer(const Ledger *ledger, const Node *node) {
    return ledger->source && !region_contains(ledger->source, node->region);
}

static Account *account_of(Ledger *ledger, Node *node) {
    Context *cx = ledger->d->cx;
    Account *account = map_get(&ledger->accounts, node);
    if (account) return account;
    account = NEW(cx, Account);
    account->node = node;
    map_put(cx, &ledger->accounts, node, account);
    if (is_outer(ledger, node)) PUSH(cx, ledger->outer_accounts, account);
    return account;
}

static void apply_held_patches(Builder *b, Account *account) {
    if (!account->patches.count) return;
    if (!account->dense || is_uniformly(account->dense, 0))
        account->dense = assemble_patches(b, account->node->type, account->patches);
    else
        FOR_EACH(patch, account->patches) account->dense = apply_patch(b, account->dense, patch);
    account->patches.count = 0;
    account->patched_elements = 0;
}

static void add_dense(Builder *b, Account *account, Node *term) {
    account->dense = add_terms(b, account->dense, term);
    apply_held_patches(b, account);
}

static void thread(Ledger *ledger, Account *account) {
    Builder *b = ledger->d->b;
    Node *start = cotangent_of(ledger->parent, account->node);
    if (ledger->source->kind == REGION_LOOP)
        start = account->carry =
            name_after(ledger->d, account->node, build_carry(b, ledger->mirror, start));
    account->is_threaded = true;
    account->dense = add_terms(b, start, account->dense);
}

Node *cotangent_of(Ledger *ledger, Node *node) {
    Builder *b = ledger->d->b;
    Account *account = account_of(ledger, node);
    Region *current = b->region;
    b->region = ledger->mirror;
    if (is_outer(ledger, node) && !account->is_threaded) thread(ledger, account);
    apply_held_patches(b, account);
    b->region = current;
    return account->dense ? account->dense : build_zeros(b, node->type);
}

/* Such as the outer product that each step of a recurrent layer adds to its weights' gradient. */
static bool is_worth_deferring(const Ledger *ledger, const Node *node, const Node *term) {
    if (term->op != OP_CONTRACT || term->region != ledger->mirror || !is_outer(ledger, node) ||
        ledger->source->kind != REGION_LOOP || ledger->d->options->saves_memory)
        return false;
    int64_t size = element_count(term->type);
    int64_t stacked =
        element_count(term->operands[0]->type) + element_count(term->operands[1]->type);
    return size >= LEAST_DEFERRED_ELEMENTS && stacked <= size &&
           stacked * ledger->source->trips <= INT32_MAX;
}

void add_cotangent(Ledger *ledger, Node *node, Node *term) {
    if (is_uniformly(term, 0)) return;
    Account *account = account_of(ledger, node);
    if (is_worth_deferring(ledger, node, term))
        PUSH(ledger->d->cx, account->products, term);
    else
        add_dense(ledger->d->b, account, term);
}

void add_patch(Ledger *ledger, Node *node, Patch patch) {
    Account *account = account_of(ledger, node);
    PUSH(ledger->d->cx, account->patches, patch);
    account->patched_elements += element_count(patch.values->type);
    if (account->dense || account->patched_elements > element_count(node->type))
        cotangent_of(ledger, node);
}

/* The axis along which each trip fills in its own row of the cotangent, or -1. */
static int row_axis(const Ledger *ledger, const Account *account) {
    int64_t covered = account->patched_elements * ledger->source->trips;
    if (!account->patches.count || 2 * covered < element_count(account->node->type)) return -1;
    int axis = counted_axis(account->patches.items[0], ledger->mirror);
    FOR_EACH(patch, account->patches)
        if (counted_axis(patch, ledger->mirror) != axis) return -1;
    return axis;
}

static Node *stack_rows(Builder *b, Node *loop, Node *row, int axis) {
    int order[MAX_RANK];
    for (int j = 0; j <= row->type.rank; j++) order[j] = j == axis ? 0 : j + (j < axis);
    return build_transpose(b, build_stack(b, loop, row), order);
}

/* The item's values on all trips, stacked. A row of an outer tensor needs only a view. */
static Node *all_trips_of(Builder *b, Node *loop, Node *item) {
    const Region *body = loop->regions[0];
    if (item->op != OP_TAKE || item->operand_count != 2 || item->operands[1] != body->counter ||
        item->operands[0]->region == body || item->type.rank == MAX_RANK)
        return build_stack(b, loop, item);
    View view = view_of(item);
    View all = {.rank = view.rank + 1, .dims = {body->trips}};
    for (int j = 0; j < view.rank; j++) all.dims[j + 1] = view.dims[j];
    for (int axis = 0; axis < item->operands[0]->type.rank; axis++) {
        all.axes[axis].offset = view.axes[axis].offset;
        all.axes[axis].steps[0] = view.axes[axis].index != NULL;
        for (int j = 0; j < view.rank; j++) all.axes[axis].steps[j + 1] = view.axes[axis].steps[j];
    }
    return build_take(b, item->operands[0], &all);
}

static Node *contract_all_trips(Builder *b, Node *loop, const Node *product) {
    enum { TRIP_LABEL = MAX_RANK };
    Node *stacks[2];
    uint8_t labels[2][MAX_RANK + 1] = {{TRIP_LABEL}, {TRIP_LABEL}};
    for (int k = 0; k < 2; k++) {
        stacks[k] = all_trips_of(b, loop, product->operands[k]);
        for (int j = 0; j < product->operands[k]->type.rank; j++)
            labels[k][j + 1] = product->labels->of[k][j];
    }
    uint8_t kept[MAX_RANK];
    for (int j = 0; j < product->type.rank; j++) kept[j] = (uint8_t)j;
    b->at = product->at;
    return build_contract(b, stacks[0], labels[0], stacks[1], labels[1], product->type.rank, kept);
}

void end_mirror_loop(Ledger *ledger) {
    Builder *b = ledger->d->b;
    Node **rows = NEW_ARRAY(b->cx, Node *, ledger->outer_accounts.count);
    FOR_EACH_INDEXED(account_index, account, ledger->outer_accounts) {
        int axis = row_axis(ledger, account);
        if (axis >= 0)
            rows[account_index] = assemble_row(b, account->node->type, account->patches, axis);
        else if (account->dense || account->patches.count) {
            Node *total = cotangent_of(ledger, account->node);
            set_next(b, account->carry, total);
        }
    }
    Node *loop = end_loop(b);
    FOR_EACH_INDEXED(account_index, account, ledger->outer_accounts) {
        Node *node = account->node;
        if (account->carry)
            account_of(ledger->parent, node)->dense = build_final(b, account->carry);
        if (rows[account_index])
            add_cotangent(ledger->parent, node,
                          stack_rows(b, loop, rows[account_index], row_axis(ledger, account)));
        FOR_EACH(product, account->products)
            add_cotangent(ledger->parent, node, contract_all_trips(b, loop, product));
    }
}

void end_mirror_arm(Ledger *ledger) {
    FOR_EACH(account, ledger->outer_accounts) cotangent_of(ledger, account->node);
    end_arm(ledger->d->b);
}

static Node *total_after_arm(Ledger *ledger, Node *node) {
    const Account *account = map_get(&ledger->accounts, node);
    return account ? account->dense : cotangent_of(ledger->parent, node);
}

static void merge_totals(Node *branch, Ledger *if_true, Ledger *if_false, Node *node) {
    Node *first = total_after_arm(if_true, node);
    Node *second = total_after_arm(if_false, node);
    account_of(if_true->parent, node)->dense = build_merge(if_true->d->b, branch, first, second);
}

void build_mirror_branch(Node *condition, Ledger *if_true, Ledger *if_false) {
    Node *branch = build_branch(if_true->d->b, condition, if_true->mirror, if_false->mirror);
    FOR_EACH(account, if_true->outer_accounts)
        merge_totals(branch, if_true, if_false, account->node);
    FOR_EACH(account, if_false->outer_accounts)
        if (!map_get(&if_true->accounts, account->node))
            merge_totals(branch, if_true, if_false, account->node);
}
