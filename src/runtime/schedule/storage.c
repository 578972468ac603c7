// Gives each step's result a place: a local, where only its own group reads it, or else a buffer.
// A result takes over the place of a value that is no longer needed, since that is in the cache.
#include "runtime/schedule/schedule.h"

enum { FOREVER = INT32_MAX };

typedef struct Life {
    int32_t last_step, last_group;
    int32_t last_whole_read; // the last group that reads it other than block by block
} Life;

typedef struct Allocation {
    Plan *plan;
    const Program *program;
    StageId id;
    Stage *stage;
    Life *lives; // of each value
    int32_t group;
    // The values whose places the group has touched so far.
    Value seen[MAX_GROUP_STEPS * (MAX_OP_INPUTS + 1)];
    int seen_count;
} Allocation;

static bool reads_own_block(const Allocation *a, Span span, const Node *node, int k) {
    // On a GPU, several blocks read each row of a product's input while others write their columns.
    if (a->plan->fusion == FUSES_CHAINS && !node->sweep && op_has(node->op, IS_PRODUCT) && k < 2)
        return false;
    return reads_by_row(a->program, node, k) ||
           (span.edges.kind != ROWS_NONE && reads_own_edges(node, k));
}

static void find_lives(Allocation *a) {
    const Stage *stage = a->stage;
    for (Value v = 0; v < a->program->count; v++) a->lives[v] = (Life){-1, -1, -1};
    for (int32_t g = 0; g < stage->group_count; g++) {
        Span span = stage->groups[g];
        for (int32_t i = span.first; i < span.first + span.count; i++) {
            const Node *node = &a->program->nodes[stage->steps[i]];
            a->lives[stage->steps[i]] = (Life){i, g, -1};
            for (int k = 0; k < node->input_count; k++) {
                Life *life = &a->lives[storage_of(a->program, node->in[k])];
                life->last_step = i;
                // What is sent may still be on its way during the next group.
                life->last_group = g + (node->op == OP_HALO && k == 1);
                if (!reads_own_block(a, span, node, k)) life->last_whole_read = g;
            }
        }
    }
    for (int32_t i = 0; i < a->plan->root_count; i++) {
        if (a->plan->roots[i].stage != a->id) continue;
        a->lives[a->plan->roots[i].value] = (Life){FOREVER, FOREVER, -1};
    }
}

static bool is_kept(const Allocation *a, Value value) {
    return a->id == STAGE_PREPARE && a->lives[value].last_group == FOREVER;
}

static gnn_status new_buffer(Allocation *a, Value value) {
    Plan *plan = a->plan;
    bool is_early = a->program->nodes[value].op == OP_RETURN; // it arrives during the group before
    TRY_RESERVE(&plan->pool, plan->buffers, plan->buffer_count + 1);
    plan->buffers[plan->buffer_count] = (Buffer){.type = type_of(a->program, value),
                                                 .dtype = dtype_of(plan, value),
                                                 .stage = a->id,
                                                 .first = a->group - is_early,
                                                 .last = a->lives[value].last_group,
                                                 .kept = is_kept(a, value)};
    a->stage->places[value].buffer = plan->buffer_count++;
    return GNN_OK;
}

static bool take_over(Allocation *a, Value value, int32_t step, bool as_local) {
    const Node *node = &a->program->nodes[value];
    if (!runs_pass(a->plan, PASS_REUSE) || !has_rows(node->type) || is_kept(a, value) ||
        ends_sweep(node))
        return false;
    // Only these may write where they read. A softmax of one column writes into the next row.
    bool works_in_place = class_of_op(node->op) == CLASS_ELEMENTWISE ||
                          (op_has(node->op, IS_SOFTMAX) && node->type.width > 1);
    int32_t free_after = works_in_place ? step : step - 1;
    for (int i = a->seen_count - 1; i >= 0; i--) {
        Value old = a->seen[i];
        if (old == NO_VALUE) continue;
        Place place = a->stage->places[old];
        Type type = type_of(a->program, old);
        bool fits = same_rows(type.rows, node->type.rows) &&
                    stride_of(a->plan, type) == stride_of(a->plan, node->type);
        bool is_free =
            a->lives[old].last_step <= free_after && a->lives[old].last_whole_read != a->group;
        bool same_kind = as_local ? place.local >= 0
                                  : place.buffer != NO_BUFFER &&
                                        dtype_of(a->plan, old) == dtype_of(a->plan, value);
        if (!fits || !is_free || !same_kind) continue;
        a->stage->places[value] = place;
        if (!as_local) a->plan->buffers[place.buffer].last = a->lives[value].last_group;
        for (int j = 0; j < a->seen_count; j++) {
            if (a->seen[j] == old) a->seen[j] = NO_VALUE;
        }
        return true;
    }
    return false;
}

// A local on edges lasts only until the next step over their receivers.
static bool ends_with_its_block(const Allocation *a, Span span, int32_t step) {
    const Value *steps = a->stage->steps;
    Life life = a->lives[steps[step]];
    if (life.last_group != a->group) return false;
    if (!runs_over_edges(a->plan, span, &a->program->nodes[steps[step]])) return true;
    for (; step <= life.last_step; step++) {
        if (!runs_over_edges(a->plan, span, &a->program->nodes[steps[step]])) return false;
    }
    return true;
}

// Narrow rows are better copied, since steps then take several to a vector.
static bool can_be_read_in_place(const Allocation *a, int32_t step) {
    Value value = a->stage->steps[step];
    const Node *gather = &a->program->nodes[value];
    bool can = gather->sweep && gather->op == OP_GATHER && gather->type.width > 8 &&
               dtype_of(a->plan, gather->in[0]) != DTYPE_BF16;
    while (can && ++step <= a->lives[value].last_step) {
        const Node *node = &a->program->nodes[a->stage->steps[step]];
        bool follows_index = ends_sweep(node) || (class_of_op(node->op) == CLASS_ELEMENTWISE &&
                                                  !op_has(node->op, DRAWS));
        for (int k = 0; k < node->input_count; k++)
            can &= follows_index || (node->op == OP_LINEAR && k == 2) || node->in[k] != value;
    }
    return can;
}

static gnn_status place_step(Allocation *a, Span *span, int32_t step) {
    Value value = a->stage->steps[step];
    const Node *node = &a->program->nodes[value];
    if (class_of_op(node->op) == CLASS_UPDATE) return GNN_OK;
    for (int k = 0; k < node->input_count; k++) {
        if (reads_own_block(a, *span, node, k)) a->seen[a->seen_count++] = node->in[k];
    }
    Value argmax = argmax_of(a->plan, value);
    if (argmax != NO_VALUE && a->lives[argmax].last_group >= 0) TRY(new_buffer(a, argmax));

    Fusion fusion = a->plan->fusion;
    bool may_be_local = fusion == FUSES_ROWS ||
                        (fusion == FUSES_CHAINS && (node->sweep || !op_has(node->op, IS_PRODUCT)));
    bool leads_chain = fusion == FUSES_CHAINS && op_has(node->op, IS_SOFTMAX);
    bool is_local = may_be_local && (gives_rows_in_turn(node) || leads_chain) &&
                    has_rows(node->type) && ends_with_its_block(a, *span, step);
    if (is_local && can_be_read_in_place(a, step)) {
        a->stage->places[value].local = READ_IN_PLACE;
    } else if (!take_over(a, value, step, is_local)) {
        if (is_local) {
            int32_t *width = runs_over_edges(a->plan, *span, node) ? &span->edge_local_width
                                                                   : &span->local_width;
            a->stage->places[value].local = *width;
            *width += stride_of(a->plan, node->type);
        } else {
            TRY(new_buffer(a, value));
        }
    }
    a->seen[a->seen_count++] = value;
    return GNN_OK;
}

gnn_status assign_storage(Plan *plan, StageId id) {
    Allocation a = {.plan = plan, .program = plan->program, .id = id, .stage = &plan->stages[id]};
    TRY_ARRAY(&plan->pool, a.lives, a.program->count);
    TRY_ARRAY(&plan->pool, a.stage->places, a.program->count);
    for (Value v = 0; v < a.program->count; v++) a.stage->places[v] = (Place){NO_BUFFER, NOT_LOCAL};
    find_lives(&a);
    for (; a.group < a.stage->group_count; a.group++) {
        Span *span = &a.stage->groups[a.group];
        a.seen_count = 0;
        for (int32_t i = 0; i < span->count; i++) TRY(place_step(&a, span, span->first + i));
    }
    pool_release(&plan->pool, a.lives);
    return GNN_OK;
}
