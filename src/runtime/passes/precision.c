// Chooses the values that are stored as bfloat16: the wide ones with rows, which fill the memory.
#include <float.h>

#include "runtime/passes/passes.h"

static void keep_whole(Plan *plan, Value value) {
    plan->facts[storage_of(plan->program, value)].is_bf16 = false;
}

// Returns whether that is a change.
static bool match_pair(Plan *plan, Value a, Value b) {
    if (dtype_of(plan, a) == dtype_of(plan, b)) return false;
    keep_whole(plan, a);
    keep_whole(plan, b);
    return true;
}

// Rows go from rank to rank as they are stored.
static bool match_twins(Plan *plan) {
    bool changed = false;
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages) continue;
        changed |= match_pair(plan, node->in[0], node->in[twin_input(node->op)]);
        for (int k = 0; class_of_op(node->op) == CLASS_BETWEEN_RANKS && k < node->input_count; k++)
            changed |= match_pair(plan, v, node->in[k]);
    }
    return changed;
}

// A code may have more digits than a bfloat16, and so may all that it is computed from.
static gnn_status keep_codes_whole(Plan *plan) {
    bool *makes_code;
    TRY_ZEROS(&plan->pool, makes_code, plan->program->count);
    for (Value v = plan->program->count - 1; v >= 0; v--) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages) continue;
        if (node->op == OP_LOOKUP) makes_code[node->in[0]] = true;
        if (makes_code[v]) keep_whole(plan, v);
        for (int k = 0; makes_code[v] && k < node->input_count; k++) makes_code[node->in[k]] = true;
    }
    pool_release(&plan->pool, makes_code);
    return GNN_OK;
}

// A softmax takes off its scores' maximum, bounded by the least number. Rounded, that would no
// longer cancel, and the bound would be -infinity.
static void keep_shifts_whole(Plan *plan) {
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages || node->op != OP_AT_LEAST || node->attributes.a > -FLT_MAX / 2)
            continue;
        keep_whole(plan, v);
        keep_whole(plan, node->in[0]);
    }
}

gnn_status choose_bf16(Plan *plan) {
    const Program *program = plan->program;
    bool *holds_ids; // which have more digits than a bfloat16
    TRY_ZEROS(&plan->pool, holds_ids, program->count);
    for (Value v = 0; v < program->count; v++) {
        const Node *node = &program->nodes[v];
        if (!plan->facts[v].stages) continue;
        holds_ids[v] = node->op == OP_PICK;
        for (int k = 0; k < node->input_count; k++) {
            holds_ids[v] |= holds_ids[node->in[k]];
            if (!may_read_bf16(node->op, k) || node->op == OP_CROSS_ENTROPY ||
                runs_alone(plan, node))
                keep_whole(plan, node->in[k]);
        }
        // Raw features, such as years, may need every digit until they are centred.
        OpClass class = class_of_op(node->op);
        plan->facts[v].is_bf16 = class != CLASS_LEAF && class != CLASS_VIEW &&
                                 has_rows(node->type) && node->type.width >= LEAST_BF16_WIDTH &&
                                 !op_has(node->op, WRITES_NO_BF16) && !holds_ids[v] &&
                                 !gathers_stored_rows(program, node) && !ends_sweep(node) &&
                                 !runs_alone(plan, node);
    }
    pool_release(&plan->pool, holds_ids);
    keep_shifts_whole(plan);
    TRY(keep_codes_whole(plan));
    for (int32_t i = 0; i < plan->root_count; i++) keep_whole(plan, plan->roots[i].value);
    while (match_twins(plan)) continue;
    return GNN_OK;
}
