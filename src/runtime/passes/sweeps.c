// Finds the formulas on the edges, and which of their results can be computed in one sweep.
#include "runtime/passes/sweeps.h"

#include <stdlib.h>

#include "runtime/passes/edge_formulas.h"

enum {
    // A longer chain of steps is cut by a stored value, which bounds the recursion that builds it.
    LONGEST_CHAIN = 400,
};

// A formula is a set of values on the edges that are computed from each other.
typedef struct Member {
    Value formula; // another member, or for one of them itself
    int32_t depth; // of the chain that ends here
    int32_t level; // the most sinks on a path to it, itself included
    int32_t turn;  // when it can be computed
    // These three are kept by the member that stands for the formula.
    int32_t widest;
    bool meets_kernel; // it takes from, or gives to, a softmax, a score or a sparse product
    int32_t last_pair;
} Member;

// The two sweeps that the sinks of one formula, level and set of edges may need.
typedef struct Pair {
    int32_t level, earlier; // pair of the same formula
    Rows rows;
    bool needs_receivers, needs_senders;
    int32_t turn;
} Pair;

typedef struct Finder {
    const Plan *plan;
    const Program *program;
    Pool *pool;
    Member *members;
    Pair *pairs;
    int32_t pair_count;
    Sweeps sweeps;
} Finder;

// A device's block reads a product's weights anew for each tile, which only small ones allow. On a
// CPU, a batch of pairs is small enough to store for a wide product's own kernel.
static bool backend_tiles(const Finder *f, const Node *node) {
    enum { MOST_DEVICE_WEIGHTS = 1 << 16 };
    if (f->plan->fusion == FUSES_ROWS)
        return !runs_alone(f->plan, node) ||
               type_of(f->program, node->in[0]).rows.matrix.kind != MATRIX_PAIRS;
    int64_t weights = (int64_t)type_of(f->program, node->in[0]).width * node->type.width;
    return is_tiled_on_device(node->op, true) &&
           !(op_has(node->op, IS_PRODUCT) && weights > MOST_DEVICE_WEIGHTS);
}

// Whether any tile of edges can compute it, in any order.
static bool can_be_tiled(const Finder *f, Value value) {
    const Node *node = &f->program->nodes[value];
    if (!is_on_edges(node->type) || f->plan->facts[value].hoisted || !backend_tiles(f, node))
        return false;
    if (node->op == OP_GATHER) return !is_of_entries(node->link.from);
    if (node->op == OP_SUM_AT_ARGMAX)
        return node->link.to == SIDE_ENTRIES && node->link.from == SIDE_ROWS &&
               node->input_count == 2;
    bool is_by_row =
        class_of_op(node->op) == CLASS_OTHER || class_of_op(node->op) == CLASS_ELEMENTWISE;
    for (int k = 0; k < node->input_count; k++) {
        Type input = type_of(f->program, node->in[k]);
        is_by_row &=
            input.content == CONTENT_REALS && (!has_rows(input) || input_role(node->op, k) == 'r');
    }
    return is_by_row;
}

// A sender's maximum breaks ties by the edges' ids, and no sweep runs in that order.
static bool can_end_sweep(const Finder *f, Value value) {
    const Node *node = &f->program->nodes[value];
    if (!node->input_count || !is_on_edges(type_of(f->program, node->in[0]))) return false;
    if (op_has(node->op, SUMS_OVER_ROWS)) return backend_tiles(f, node);
    return op_has(node->op, IS_AGGREGATE) && node->link.from == SIDE_ENTRIES &&
           node->input_count == 1 && !is_of_entries(node->link.to) &&
           (node->link.to == SIDE_ROWS || argmax_of(f->plan, value) == NO_VALUE);
}

static Member *formula_of(const Finder *f, Value value) {
    Member *all = f->members;
    while (all[value].formula != value)
        value = all[value].formula = all[all[value].formula].formula;
    return &all[value];
}

static void join_formulas(const Finder *f, Value value, Value input) {
    Member *own = formula_of(f, value), *other = formula_of(f, input);
    other->formula = own->formula;
    own->meets_kernel |= other->meets_kernel;
    if (other->widest > own->widest) own->widest = other->widest;
}

static void find_formulas(const Finder *f) {
    SweptValue *of = f->sweeps.of;
    for (Value v = 0; v < f->program->count; v++) {
        const Node *node = &f->program->nodes[v];
        Member *member = &f->members[v];
        of[v] = (SweptValue){.sweep = NO_SWEEP, .next_sink = NO_VALUE};
        *member = (Member){.formula = v, .last_pair = NO_SWEEP};
        if (!f->plan->facts[v].stages || node->op == OP_TAKE) continue;
        of[v].is_tiled = can_be_tiled(f, v);
        if (of[v].is_tiled) member->widest = node->type.width;
        bool is_inside = of[v].is_tiled || can_end_sweep(f, v);
        for (int k = 0; k < node->input_count; k++) {
            Value input = storage_of(f->program, node->in[k]);
            if (op_has(f->program->nodes[input].op, IS_SOFTMAX | IS_SCORE))
                formula_of(f, v)->meets_kernel = true;
            if (!of[input].is_tiled) continue;
            if (is_inside) join_formulas(f, v, input);
            if (!is_inside) formula_of(f, input)->meets_kernel = of[input].is_exposed = true;
            int32_t depth = f->members[input].depth + 1;
            if (depth > member->depth) member->depth = depth;
        }
        if (member->depth >= LONGEST_CHAIN) of[v].is_exposed = true, member->depth = 0;
    }
    for (int32_t i = 0; i < f->plan->root_count; i++)
        of[storage_of(f->program, f->plan->roots[i].value)].is_exposed = true;
}

static bool is_swept(const Member *formula) {
    return formula->widest > (formula->meets_kernel ? MOST_STORED_HEADS : 1);
}

// Sinks of one level cannot depend on each other, so they may share their sweeps.
static gnn_status add_sink(Finder *f, Value value) {
    const Node *node = &f->program->nodes[value];
    bool is_exposed = f->sweeps.of[value].is_tiled;
    Rows rows = is_exposed ? node->type.rows : type_of(f->program, node->in[0]).rows;
    Member *formula = formula_of(f, value);
    int32_t level = ++f->members[value].level, p = formula->last_pair;
    while (p != NO_SWEEP && (f->pairs[p].level != level || !same_rows(f->pairs[p].rows, rows)))
        p = f->pairs[p].earlier;
    if (p == NO_SWEEP) {
        TRY_RESERVE(f->pool, f->pairs, f->pair_count + 1);
        f->pairs[f->pair_count] = (Pair){level, formula->last_pair, rows, .turn = 0};
        p = formula->last_pair = f->pair_count++;
    }
    bool is_reducer = !is_exposed && op_has(node->op, IS_AGGREGATE);
    bool is_by_sender = is_reducer && node->link.to == SIDE_COLUMNS;
    f->pairs[p].needs_senders |= is_by_sender;
    f->pairs[p].needs_receivers |= is_exposed || (is_reducer && !is_by_sender);
    f->sweeps.of[value].sweep = 2 * p + is_by_sender;
    return GNN_OK;
}

static gnn_status find_sinks(Finder *f) {
    for (Value v = 0; v < f->program->count; v++) {
        const Node *node = &f->program->nodes[v];
        SweptValue *own = &f->sweeps.of[v];
        if (!f->plan->facts[v].stages) continue;
        bool is_in_formula = is_swept(formula_of(f, v));
        own->is_tiled &= is_in_formula;
        own->is_exposed &= own->is_tiled;
        for (int k = 0; k < node->input_count; k++) {
            int32_t level = f->members[node->in[k]].level;
            if (level > f->members[v].level) f->members[v].level = level;
        }
        if (own->is_tiled ? own->is_exposed : is_in_formula) TRY(add_sink(f, v));
        f->sweeps.value_count++;
    }
    return GNN_OK;
}

// A sum over all edges can be taken in either order, and adds no second sweep.
static gnn_status list_sweeps(Finder *f) {
    Sweeps *sweeps = &f->sweeps;
    sweeps->count = 2 * f->pair_count;
    TRY_ARRAY(f->pool, sweeps->items, sweeps->count);
    for (int32_t s = 0; s < sweeps->count; s++) {
        sweeps->items[s] = (Sweep){f->pairs[s / 2].rows, 0, NO_VALUE};
        if (s % 2) sweeps->items[s].rows.kind = ROWS_ENTRIES_BY_COLUMN;
    }
    for (Value v = f->program->count - 1; v >= 0; v--) {
        SweptValue *sink = &sweeps->of[v];
        if (sink->sweep == NO_SWEEP) continue;
        const Pair *pair = &f->pairs[sink->sweep / 2];
        sink->sweep |= pair->needs_senders && !pair->needs_receivers;
        Sweep *sweep = &sweeps->items[sink->sweep];
        sink->next_sink = sweep->first_sink;
        sweep->first_sink = v;
        sweep->stages |= f->plan->facts[v].stages;
    }
    return GNN_OK;
}

typedef struct Rank {
    int32_t turn, level;
    uint32_t sweep; // so that NO_SWEEP comes last
    Value value;
} Rank;

static int by_rank(const void *left, const void *right) {
    const Rank *a = left, *b = right;
    if (a->turn != b->turn) return a->turn < b->turn ? -1 : 1;
    if (a->level != b->level) return a->level < b->level ? -1 : 1;
    if (a->sweep != b->sweep) return a->sweep < b->sweep ? -1 : 1;
    return a->value < b->value ? -1 : 1;
}

static void sort_values(const Finder *f, Rank *ranks) {
    for (Value v = 0, count = 0; v < f->program->count; v++) {
        if (!f->plan->facts[v].stages) continue;
        int32_t sweep = f->sweeps.of[v].sweep;
        ranks[count++] = (Rank){sweep == NO_SWEEP ? f->members[v].turn : f->pairs[sweep / 2].turn,
                                f->members[v].level, (uint32_t)sweep, v};
    }
    qsort(ranks, (size_t)f->sweeps.value_count, sizeof *ranks, by_rank);
}

// The program's own order, except that a sink waits for the last of its sweep, and what reads it
// waits too. The first sort is by level alone.
static gnn_status order_values(Finder *f) {
    Rank *ranks;
    TRY_ARRAY(f->pool, ranks, f->sweeps.value_count);
    TRY_ARRAY(f->pool, f->sweeps.order, f->sweeps.value_count);
    sort_values(f, ranks);
    for (int32_t i = 0; i < f->sweeps.value_count; i++) {
        Value v = ranks[i].value;
        const Node *node = &f->program->nodes[v];
        int32_t sweep = f->sweeps.of[v].sweep;
        int32_t *turn = sweep == NO_SWEEP ? &f->members[v].turn : &f->pairs[sweep / 2].turn;
        if (v > *turn) *turn = v;
        for (int k = 0; k < node->input_count; k++) {
            int32_t its = f->sweeps.of[node->in[k]].sweep;
            its = its == NO_SWEEP ? f->members[node->in[k]].turn : f->pairs[its / 2].turn;
            if (its > *turn) *turn = its;
        }
    }
    sort_values(f, ranks);
    for (int32_t i = 0; i < f->sweeps.value_count; i++) f->sweeps.order[i] = ranks[i].value;
    return GNN_OK;
}

static gnn_status find_and_build(Plan *plan, Pool *scratch) {
    Finder f = {.plan = plan, .program = plan->program, .pool = scratch};
    TRY_RESERVE(scratch, f.pairs, 1);
    TRY_ARRAY(scratch, f.members, f.program->count);
    TRY_ARRAY(scratch, f.sweeps.of, f.program->count);
    find_formulas(&f);
    TRY(find_sinks(&f));
    if (!f.pair_count) return GNN_OK;
    TRY(list_sweeps(&f));
    TRY(order_values(&f));
    return build_sweeps(plan, &f.sweeps, scratch);
}

gnn_status make_sweeps(Plan *plan) {
    Pool scratch = pool_like(&plan->pool);
    gnn_status status = find_and_build(plan, &scratch);
    pool_clear(&scratch);
    return status;
}
