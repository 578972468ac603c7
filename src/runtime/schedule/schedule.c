// Orders a stage's steps and fuses them into groups. A group's steps run over the same rows and
// pass values to each other row by row, so the backend can run them all on one block of rows, and
// a value that only the group needs never reaches memory. On a device, a product or a sparse
// kernel leads a plain chain instead, which it runs in registers.
#include <string.h>

#include "runtime/base/csr.h"
#include "runtime/schedule/schedule.h"

typedef enum State { ELSEWHERE, PENDING, MEMBER, DONE } State;

typedef struct Entry {
    State state;
    bool is_anchor;       // must be complete before it is used, so a group may as well end with it
    bool feeds_rows;      // a step over rows depends on it
    int32_t waiting_uses; // by steps that are pending
    int32_t uses;
} Entry;

typedef struct Scheduler {
    Plan *plan;
    const Program *program;
    Stage *stage;
    Entry *entries;     // of each value
    Csr users;          // the steps that read each value, in order
    bool *may_be_ready; // of each value: an input was finished since it was last looked at
    Value first_ready;
    Value first_over_rows, first_anchor; // no such step before these is pending
    Value members[MAX_GROUP_STEPS];
    int member_count;
} Scheduler;

static bool leads_own_kernel(const Scheduler *s, const Node *node) {
    return s->plan->fusion == FUSES_CHAINS && !is_tiled_on_device(node->op, node->sweep);
}

static int most_row_steps(const Scheduler *s) {
    return s->plan->fusion == FUSES_CHAINS ? MAX_DEVICE_ROW_STEPS : MOST_ROW_STEPS;
}

static bool can_follow_in_group(const Scheduler *s, const Node *node, int k) {
    const Program *program = s->program;
    const Node *source = &program->nodes[node->in[k]];
    return class_of_op(source->op) != CLASS_VIEW && has_rows(source->type) &&
           gives_rows_in_turn(source) && reads_by_row(program, node, k) &&
           source->sweep == node->sweep && !runs_alone(s->plan, source) &&
           !runs_alone(s->plan, node) && !leads_own_kernel(s, source) && !leads_own_kernel(s, node);
}

static bool runs_over_rows(const Scheduler *s, Value value) {
    const Node *node = &s->program->nodes[value];
    return class_of_op(node->op) != CLASS_UPDATE && has_rows(iteration_type(s->program, node));
}

static void set_state(Scheduler *s, Value value, State state) {
    const Node *node = &s->program->nodes[value];
    int change = (state == PENDING) - (s->entries[value].state == PENDING);
    for (int k = 0; k < node->input_count; k++) {
        s->entries[source_of(s->program, node, k)].waiting_uses += change;
    }
    s->entries[value].state = state;
}

// Marks a value as the stage's to compute, or as STAGE_PREPARE's to keep for it.
static gnn_status require(Scheduler *s, StageId id, Value value) {
    if (class_of_op(s->program->nodes[value].op) == CLASS_LEAF) return GNN_OK;
    if (id != STAGE_PREPARE && s->plan->facts[value].hoisted) {
        return add_root(s->plan, value, STAGE_PREPARE);
    }
    s->entries[value].uses++;
    return GNN_OK;
}

static gnn_status find_steps(Scheduler *s, StageId id) {
    for (int32_t i = 0, count = s->plan->root_count; i < count; i++) {
        if (s->plan->roots[i].stage != id) continue;
        Value root = s->plan->roots[i].value;
        TRY(require(s, id, root));
        s->entries[root].is_anchor = true;
    }
    for (Value v = s->program->count - 1; v >= 0; v--) {
        if (!s->entries[v].uses) continue;
        const Node *node = &s->program->nodes[v];
        set_state(s, v, PENDING);
        s->entries[v].is_anchor |= !gives_rows_in_turn(node);
        for (int k = 0; k < node->input_count; k++) {
            Value source = source_of(s->program, node, k);
            TRY(require(s, id, source));
            s->entries[source].is_anchor |= !can_follow_in_group(s, node, k);
            s->entries[source].feeds_rows |= s->entries[v].feeds_rows || runs_over_rows(s, v);
        }
    }
    return GNN_OK;
}

static gnn_status find_users(Scheduler *s, Pool *pool) {
    Value *sources, *users, count = 0;
    TRY_ARRAY(pool, sources, (int64_t)s->program->count * MAX_OP_INPUTS);
    TRY_ARRAY(pool, users, (int64_t)s->program->count * MAX_OP_INPUTS);
    for (Value v = 0; v < s->program->count; v++) {
        const Node *node = &s->program->nodes[v];
        s->may_be_ready[v] = s->entries[v].state == PENDING;
        for (int k = 0; s->may_be_ready[v] && k < node->input_count; k++) {
            sources[count] = source_of(s->program, node, k);
            users[count++] = v;
        }
    }
    return csr_group(pool, sources, users, count, s->program->count, &s->users);
}

// The first pending step past `after` that reads any of the values, or NO_VALUE.
static Value next_user(const Scheduler *s, const Value *values, int count, Value after) {
    Value next = NO_VALUE;
    for (const Value *value = values; value < values + count; value++) {
        for (int32_t j = s->users.start[*value]; j < s->users.start[*value + 1]; j++) {
            Value user = s->users.index[j];
            if (user <= after || s->entries[user].state != PENDING) continue;
            if (next == NO_VALUE || user < next) next = user;
            break;
        }
    }
    return next;
}

static void add_group(Scheduler *s, const Value *steps, int count) {
    Stage *stage = s->stage;
    stage->groups[stage->group_count++] = (Span){.first = stage->step_count, .count = count};
    for (int i = 0; i < count; i++) {
        set_state(s, steps[i], DONE);
        stage->steps[stage->step_count++] = steps[i];
        for (int32_t j = s->users.start[steps[i]]; j < s->users.start[steps[i] + 1]; j++) {
            Value user = s->users.index[j];
            s->may_be_ready[user] = true;
            if (user < s->first_ready) s->first_ready = user;
        }
    }
}

static bool has_input_in(const Scheduler *s, Value value, State state) {
    const Node *node = &s->program->nodes[value];
    for (int k = 0; k < node->input_count; k++) {
        if (s->entries[source_of(s->program, node, k)].state == state) return true;
    }
    return false;
}

static bool can_lead_chain(const Node *node) {
    return class_of_op(node->op) == CLASS_ELEMENTWISE ||
           op_has(node->op, IS_AGGREGATE | IS_PRODUCT | IS_SOFTMAX) || node->op == OP_GATHER ||
           node->op == OP_PAD;
}

static bool can_extend_chain(const Scheduler *s, Value last, Value value) {
    const Node *node = &s->program->nodes[value];
    if (class_of_op(node->op) != CLASS_ELEMENTWISE || node->sweep ||
        !same_type(node->type, type_of(s->program, last))) {
        return false;
    }
    bool reads_last = false;
    for (int k = 0; k < node->input_count; k++) {
        State state = s->entries[source_of(s->program, node, k)].state;
        if (node->in[k] != last && (state == PENDING || state == MEMBER)) return false;
        reads_last |= node->in[k] == last;
    }
    return reads_last;
}

// Adds a step, and under FUSES_CHAINS those that can follow it.
static void add_chain(Scheduler *s, Value value) {
    Value chain[MAX_CHAIN_STEPS] = {value};
    int count = 1;
    bool grows = s->plan->fusion == FUSES_CHAINS && can_lead_chain(&s->program->nodes[value]);
    set_state(s, value, MEMBER);
    while (grows && count < MAX_CHAIN_STEPS &&
           (value = next_user(s, &chain[count - 1], 1, value)) != NO_VALUE) {
        if (can_extend_chain(s, chain[count - 1], value))
            set_state(s, chain[count++] = value, MEMBER);
    }
    // A last step that only tiles will read is better run in those, if its input is stored anyway.
    while (count > 1 && !s->entries[chain[count - 1]].is_anchor &&
           (s->entries[chain[count - 2]].uses > 1 ||
            (count == 2 && op_has(s->program->nodes[*chain].op, IS_PRODUCT))))
        set_state(s, chain[--count], PENDING);
    add_group(s, chain, count);
}

static void add_updates(Scheduler *s) {
    int most = s->plan->fusion == FUSES_CHAINS ? MAX_CHAIN_STEPS : 1, count = 0;
    for (Value v = 0; v < s->program->count; v++) {
        if (s->entries[v].state != PENDING) continue;
        Op op = s->program->nodes[v].op;
        if (count && (count == most || !op_has(op, IS_OPTIMIZER) ||
                      op != s->program->nodes[*s->members].op)) {
            add_group(s, s->members, count);
            count = 0;
        }
        s->members[count++] = v;
    }
    if (count) add_group(s, s->members, count);
}

// Such sums wait for the end, where they go between the ranks in one message.
static bool is_last_sum(const Scheduler *s, Value value) {
    return s->program->nodes[value].op == OP_ALL_REDUCE && !s->entries[value].feeds_rows &&
           !runs_over_rows(s, value);
}

static bool add_last_sums(Scheduler *s) {
    int32_t before = s->stage->group_count;
    for (Value v = 0; v < s->program->count; v++) {
        if (s->entries[v].state == PENDING && is_last_sum(s, v) && !has_input_in(s, v, PENDING))
            add_group(s, &v, 1);
    }
    return s->stage->group_count > before;
}

// Steps without rows run as soon as they can. Updates wait, as others read what they change.
static void add_ready_rowless_steps(Scheduler *s) {
    for (bool *mark; (mark = memchr(s->may_be_ready + s->first_ready, true,
                                    (size_t)(s->program->count - s->first_ready)));) {
        Value v = s->first_ready = (Value)(mark - s->may_be_ready);
        *mark = false;
        bool is_update = class_of_op(s->program->nodes[v].op) == CLASS_UPDATE;
        if (s->entries[v].state == PENDING && !is_update && !is_last_sum(s, v) &&
            !runs_over_rows(s, v) && !has_input_in(s, v, PENDING)) {
            add_chain(s, v);
        }
    }
}

// Adds a step and the pending steps that it needs. On failure, some of those may have joined.
static bool join(Scheduler *s, Value value, int depth) {
    const Node *node = &s->program->nodes[value];
    if (depth > MOST_ROW_STEPS || node->sweep) return false;
    for (int k = 0; k < node->input_count; k++) {
        Value source = source_of(s->program, node, k);
        State state = s->entries[source].state;
        if (state != PENDING && state != MEMBER) continue;
        if (!can_follow_in_group(s, node, k)) return false;
        if (state == PENDING && !join(s, source, depth + 1)) return false;
    }
    if (s->member_count == most_row_steps(s)) return false;
    s->members[s->member_count++] = value;
    set_state(s, value, MEMBER);
    return true;
}

static bool join_or_leave(Scheduler *s, Value value) {
    int before = s->member_count;
    if (join(s, value, 0)) return true;
    while (s->member_count > before) set_state(s, s->members[--s->member_count], PENDING);
    return false;
}

// A step that only a later group needs is better run there, if that stores nothing more.
static bool is_better_later(const Scheduler *s, Value value) {
    const Entry *entry = &s->entries[value];
    const Node *node = &s->program->nodes[value];
    if (entry->is_anchor || entry->waiting_uses < entry->uses) return false;
    int32_t reread = 0;
    for (int k = 0; k < node->input_count; k++) {
        const Entry *input = &s->entries[source_of(s->program, node, k)];
        if (input->state != MEMBER) continue;
        if (!input->is_anchor && !input->waiting_uses) return false;
        reread += type_of(s->program, node->in[k]).width;
    }
    return reread <= node->type.width;
}

// Moves on to the next pending step over rows, and returns whether there is one.
static bool advance(const Scheduler *s, Value *value, bool to_anchor) {
    for (; *value < s->program->count; ++*value) {
        const Entry *entry = &s->entries[*value];
        if (entry->state == PENDING && (entry->is_anchor || !to_anchor) &&
            runs_over_rows(s, *value))
            return true;
    }
    return false;
}

// A reduction over the edges that the last group made comes next, for join_edge_groups.
static bool join_reader_of_edges(Scheduler *s) {
    if (!s->stage->group_count || s->plan->fusion != FUSES_ROWS) return false;
    Span last = s->stage->groups[s->stage->group_count - 1];
    const Value *made = &s->stage->steps[last.first];
    for (Value v = NO_VALUE; (v = next_user(s, made, last.count, v)) != NO_VALUE;) {
        const Node *node = &s->program->nodes[v];
        for (int k = 0; k < node->input_count; k++) {
            if (reads_own_edges(node, k) && is_step_of(s->stage, last, node->in[k]) &&
                join_or_leave(s, v))
                return true;
        }
    }
    return false;
}

// The first pending step belongs to a sweep, and all that the sweep needs comes before that. One
// that is too long for a group takes several.
static void add_sweep(Scheduler *s) {
    const Node *nodes = s->program->nodes;
    int32_t sweep = nodes[s->first_over_rows].sweep;
    int most = s->plan->fusion == FUSES_CHAINS ? MAX_DEVICE_SWEEP_STEPS : MAX_GROUP_STEPS;
    for (Value v = s->first_over_rows;
         v < s->program->count && nodes[v].sweep <= sweep && s->member_count < most; v++) {
        if (nodes[v].sweep == sweep && s->entries[v].state == PENDING)
            s->members[s->member_count++] = v;
    }
    add_group(s, s->members, s->member_count);
}

static void add_fused_group(Scheduler *s) {
    s->member_count = 0;
    if (!join_reader_of_edges(s) &&
        (!advance(s, &s->first_anchor, true) || !join_or_leave(s, s->first_anchor)) &&
        !join(s, s->first_over_rows, 0)) {
        add_sweep(s);
        return;
    }
    if (leads_own_kernel(s, &s->program->nodes[*s->members])) {
        add_chain(s, *s->members);
        return;
    }
    int required = s->member_count;
    for (Value v = NO_VALUE; s->member_count < most_row_steps(s) &&
                             (v = next_user(s, s->members, s->member_count, v)) != NO_VALUE;) {
        join_or_leave(s, v);
    }
    for (int m = s->member_count - 1; m >= required; m--) {
        if (is_better_later(s, s->members[m])) set_state(s, s->members[m], PENDING);
    }
    int count = 0;
    for (int m = 0; m < s->member_count; m++) { // sorts those that stay
        Value v = s->members[m];
        if (s->entries[v].state != MEMBER) continue;
        int place = count++;
        for (; place > 0 && s->members[place - 1] > v; place--)
            s->members[place] = s->members[place - 1];
        s->members[place] = v;
    }
    add_group(s, s->members, count);
}

// A step that ran before its input would give wrong numbers without any sign.
static gnn_status check_order(Scheduler *s) {
    const Stage *stage = s->stage;
    for (int32_t i = stage->step_count - 1; i >= 0; i--) {
        const Node *node = &s->program->nodes[stage->steps[i]];
        if (has_input_in(s, stage->steps[i], PENDING))
            return FAIL(s->plan->pool.error, GNN_ERROR_SCRIPT,
                        "a fault in gnnrun: the step '%s' is planned before its input",
                        OPS[node->op].description);
        s->entries[stage->steps[i]].state = PENDING;
    }
    return GNN_OK;
}

static gnn_status schedule(Scheduler *s, StageId id, Pool *scratch) {
    TRY_ZEROS(scratch, s->entries, s->program->count);
    TRY_ZEROS(scratch, s->may_be_ready, s->program->count);
    TRY(find_steps(s, id));
    TRY(find_users(s, scratch));
    int32_t steps = 0;
    for (Value v = 0; v < s->program->count; v++) steps += s->entries[v].state == PENDING;
    TRY_ARRAY(&s->plan->pool, s->stage->steps, steps);
    TRY_ARRAY(&s->plan->pool, s->stage->groups, steps);
    for (;;) {
        add_ready_rowless_steps(s);
        if (!advance(s, &s->first_over_rows, false)) {
            if (!add_last_sums(s)) break;
        } else if (s->plan->fusion != FUSES_NOTHING) {
            add_fused_group(s);
        } else {
            add_chain(s, s->first_over_rows);
        }
    }
    add_updates(s);
    return check_order(s);
}

gnn_status schedule_stage(Plan *plan, StageId id) {
    Scheduler s = {.plan = plan, .program = plan->program, .stage = &plan->stages[id]};
    Pool scratch = pool_like(&plan->pool);
    gnn_status status = schedule(&s, id, &scratch);
    pool_clear(&scratch);
    return status;
}
