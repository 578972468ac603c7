// Gives each sweep its own copy of the steps that its sinks need. A value that an earlier sweep has
// computed is computed again, or else stored by that sweep, whichever costs less.
#include <stdlib.h>

#include "runtime/base/free_memory.h"
#include "runtime/passes/sweeps.h"
#include "runtime/plan/costs.h"

typedef struct State {
    Value now;  // what the value has become, if it is not a sweep's own
    Value home; // its copy in an earlier sweep, or NO_VALUE
    uint8_t home_stages;
    bool is_stored; // by that sweep
    // These are about the sweep that is being built, if `visited_in` or `chosen_in` has its number.
    int32_t visited_in, chosen_in;
    bool is_loaded;
    Value copy;
    // The least cost of having it, as of the choice `priced_in`.
    int32_t priced_in;
    double cost;
} State;

typedef struct Builder {
    Plan *plan;
    Program *program;
    const Sweeps *sweeps;
    State *of;
    const Sweep *sweep;
    int32_t number; // of the sweep, from 1, in the order that they run
    int32_t choice;
    Value *earlier; // the values of earlier sweeps that this one's new steps read
    int32_t earlier_count;
    double stored_bytes, room; // the second is 0 until it is known
} Builder;

// ---- Storing or computing again ----

// Whether the sweep can only read it.
static bool is_given(const Builder *b, Value value) {
    const SweptValue *swept = &b->sweeps->of[value];
    return !swept->is_tiled || (swept->is_exposed && &b->sweeps->items[swept->sweep] != b->sweep);
}

// Edges that are nearer to the loss come first by receiver, but not in another order.
static bool can_load(const Builder *b, const State *state) {
    if (state->home == NO_VALUE || b->sweep->stages & ~state->home_stages) return false;
    Rows there = type_of(b->program, state->home).rows, here = b->sweep->rows;
    return there.hops == here.hops || (there.hops > here.hops && here.kind != there.kind) ||
           (there.hops > here.hops && here.kind == ROWS_ENTRIES);
}

// Ranks must all choose alike, so they go by the limit alone.
static double room_for(Builder *b, double bytes) {
    if (b->room && isfinite(b->room)) return b->room;
    return b->room =
               memory_for(b->plan->pool.allocator, b->program->dataset->share.ranks ? 0 : bytes);
}

// Storing costs time, and memory too. It costs more where the edges outnumber the nodes, and as
// more is stored, so that the memory stays in proportion to the nodes.
static double cost_of_loading(Builder *b, Value value) {
    const double cached_bytes = 2e6, plentiful_bytes = 4e8, even_degree = 4;
    const State *state = &b->of[value];
    if (!can_load(b, state)) return INFINITY;
    Type type = type_of(b->program, state->home);
    double moving = cost_of_moving(type.width), bytes = expected_bytes(b->plan, type);
    double reading = type.rows.kind == b->sweep->rows.kind ? moving : 2 * moving;
    if (bytes < fmin(cached_bytes, room_for(b, 0) / 64))
        return state->is_stored ? reading / 4 : reading / 2;
    if (state->is_stored) return reading;
    double price = fmax(1, expected_degree(b->plan, type.rows) / even_degree) *
                   (1 + (b->stored_bytes + bytes) / plentiful_bytes);
    if (b->stored_bytes + bytes > room_for(b, b->stored_bytes + bytes) / 4) price *= 100;
    return reading + (2 * price - 1) * moving;
}

static double least_cost(Builder *b, Value value) {
    State *state = &b->of[value];
    if (is_given(b, value) || state->chosen_in == b->number) return 0;
    if (state->priced_in == b->choice) return state->cost;
    const Node *node = &b->program->nodes[value];
    double loading = cost_of_loading(b, value), computing = cost_of_step(b->program, node);
    for (int k = 0; k < node->input_count && computing < loading; k++) {
        if (k == 0 || node->in[k] != node->in[0])
            computing += least_cost(b, storage_of(b->program, node->in[k]));
    }
    state->priced_in = b->choice;
    state->is_loaded = loading <= computing;
    return state->cost = fmin(loading, computing);
}

static void commit(Builder *b, Value value) {
    State *state = &b->of[value];
    if (is_given(b, value) || state->chosen_in == b->number) return;
    const Node *node = &b->program->nodes[value];
    state->chosen_in = b->number;
    for (int k = 0; !state->is_loaded && k < node->input_count; k++)
        commit(b, storage_of(b->program, node->in[k]));
    if (!state->is_loaded && op_has(node->op, IS_PRODUCT))
        add_note(b->plan, node->site,
                 "computes a product on the edges again, and does not store it");
    if (!state->is_loaded || state->is_stored) return;
    state->is_stored = true;
    b->stored_bytes += expected_bytes(b->plan, type_of(b->program, state->home));
    add_note(b->plan, node->site,
             phrase("stores width %d on the edges, which costs less than computing it again",
                    node->type.width)
                 .text);
}

static void find_earlier(Builder *b, Value reader) {
    const Node *node = &b->program->nodes[reader];
    for (int k = 0; k < node->input_count; k++) {
        Value value = storage_of(b->program, node->in[k]);
        State *state = &b->of[value];
        if (is_given(b, value) || state->visited_in == b->number) continue;
        state->visited_in = b->number;
        state->is_loaded = false;
        if (can_load(b, state)) {
            b->earlier[b->earlier_count++] = value;
        } else {
            find_earlier(b, value);
        }
    }
}

static int ascending(const void *left, const void *right) {
    return *(const Value *)left - *(const Value *)right;
}

// Inputs come first, since a value that the sweep has makes those after it cheaper.
static void choose_loads(Builder *b) {
    b->earlier_count = 0;
    for (Value v = b->sweep->first_sink; v != NO_VALUE; v = b->sweeps->of[v].next_sink)
        find_earlier(b, v);
    qsort(b->earlier, (size_t)b->earlier_count, sizeof *b->earlier, ascending);
    for (int32_t i = 0; i < b->earlier_count; i++) {
        b->choice++;
        least_cost(b, b->earlier[i]);
        commit(b, b->earlier[i]);
    }
}

// ---- The steps ----

static Value add_step(const Builder *b, Node node) {
    node.sweep = b->number;
    return program_add(b->program, node);
}

static Value load(const Builder *b, Value stored) {
    Rows there = type_of(b->program, stored).rows, here = b->sweep->rows;
    if (there.kind == here.kind) return ir_take(b->program, stored, here.hops);
    int32_t hops = there.kind == ROWS_ENTRIES ? here.hops : there.hops;
    Node reorder = {.op = OP_GATHER,
                    .input_count = 1,
                    .in = {stored},
                    .link = {here.matrix, side_of_entries(here), side_of_entries(there), hops},
                    .type = row_type(here, type_of(b->program, stored).width)};
    // Outside the sweep, a column that never changes is reordered only once.
    bool is_fixed = reorder.type.width == 1 && node_of(b->program, stored).op == OP_INPUT &&
                    b->plan->facts[stored].hoisted;
    return is_fixed ? program_add(b->program, reorder) : add_step(b, reorder);
}

static Value copy_of(Builder *b, Value value);

static Node on_copies(Builder *b, Value value) {
    Node node = node_of(b->program, value);
    for (int k = 0; k < node.input_count; k++) {
        node.in[k] = are_entries(type_of(b->program, node.in[k]).rows)
                         ? copy_of(b, storage_of(b->program, node.in[k]))
                         : b->of[node.in[k]].now;
    }
    b->program->site = node.site;
    b->program->backward = node.backward;
    return node;
}

static Value copy_of(Builder *b, Value value) {
    State *state = &b->of[value];
    Rows rows = b->sweep->rows;
    if (is_given(b, value)) return load(b, state->now);
    if (state->chosen_in == b->number && state->is_loaded) return load(b, state->home);
    if (state->copy != NO_VALUE && b->program->nodes[state->copy].sweep == b->number)
        return state->copy;
    Node node = on_copies(b, value);
    node.type.rows = rows;
    if (class_of_op(node.op) == CLASS_LINKED)
        node.link.to = side_of_entries(rows), node.link.hops = rows.hops;
    state->copy = add_step(b, node);
    if (!can_load(b, state)) {
        state->home = state->copy;
        state->home_stages = b->sweep->stages;
        state->is_stored = false;
    }
    return state->copy;
}

// A sum multiplies as it adds, if nothing else needs the product.
static Value add_reducer(Builder *b, Value value) {
    Node sum = node_of(b->program, value), product = node_of(b->program, sum.in[0]);
    bool takes_factors = sum.op == OP_AGGREGATE_SUM && product.op == OP_MULTIPLY &&
                         b->plan->facts[sum.in[0]].uses == 1 && !is_given(b, sum.in[0]) &&
                         same_type(type_of(b->program, product.in[0]), product.type) &&
                         same_type(type_of(b->program, product.in[1]), product.type);
    Node step = on_copies(b, takes_factors ? sum.in[0] : value);
    for (int k = 0; k < step.input_count; k++) sum.in[k] = step.in[k];
    sum.input_count = step.input_count;
    sum.link.from = side_of_entries(b->sweep->rows);
    sum.link.hops = b->sweep->rows.hops;
    return add_step(b, sum);
}

static void build_sweep(Builder *b, const Sweep *sweep) {
    b->sweep = sweep;
    b->number++;
    choose_loads(b);
    for (Value v = sweep->first_sink; v != NO_VALUE; v = b->sweeps->of[v].next_sink) {
        b->of[v].now = b->sweeps->of[v].is_tiled ? copy_of(b, v)
                       : op_has(b->program->nodes[v].op, IS_AGGREGATE)
                           ? add_reducer(b, v)
                           : add_step(b, on_copies(b, v));
    }
}

// A view of a tiled value is left out, since only sweeps read it.
static void keep(const Builder *b, Value value) {
    Node node = node_of(b->program, value);
    for (int k = 0; k < node.input_count; k++) {
        node.in[k] = b->of[node.in[k]].now;
        if (node.in[k] == NO_VALUE) return;
    }
    b->program->site = node.site;
    b->program->backward = node.backward;
    b->of[value].now = program_add(b->program, node);
}

gnn_status build_sweeps(Plan *plan, const Sweeps *sweeps, Pool *scratch) {
    Builder b = {.plan = plan, .program = plan->program, .sweeps = sweeps};
    TRY_ARRAY(scratch, b.of, b.program->count);
    TRY_ARRAY(scratch, b.earlier, b.program->count);
    for (Value v = 0; v < b.program->count; v++)
        b.of[v] = (State){.now = NO_VALUE, .home = NO_VALUE, .copy = NO_VALUE};
    for (int32_t i = 0; i < sweeps->value_count && !b.program->status; i++) {
        Value v = sweeps->order[i];
        const SweptValue *swept = &sweeps->of[v];
        if (swept->sweep == NO_SWEEP && !swept->is_tiled) keep(&b, v);
        if (swept->sweep != NO_SWEEP && sweeps->items[swept->sweep].first_sink == v)
            build_sweep(&b, &sweeps->items[swept->sweep]);
    }
    TRY(b.program->status);
    for (int32_t i = 0; i < plan->root_count; i++)
        plan->roots[i].value = b.of[plan->roots[i].value].now;
    return find_facts(plan);
}
