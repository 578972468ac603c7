// Chooses the values that are stored as bfloat16: the wide ones with rows, which fill the memory.
#include "runtime/plan/passes.h"

DType dtype_of(const Plan *plan, Value value) {
    if (type_of(plan->program, value).content == CONTENT_IDS) return DTYPE_I32;
    return plan->facts[storage_of(plan->program, value)].is_bf16 ? DTYPE_BF16
                                                                 : plan->request.backend->real;
}

// Returns whether that is a change.
static bool keep_whole(Plan *plan, Value value) {
    Facts *facts = &plan->facts[storage_of(plan->program, value)];
    bool was_bf16 = facts->is_bf16;
    facts->is_bf16 = false;
    return was_bf16;
}

static bool match_twins(Plan *plan) {
    bool changed = false;
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        Value twin = node->in[twin_input(node->op)];
        if (!plan->facts[v].stages || dtype_of(plan, node->in[0]) == dtype_of(plan, twin)) continue;
        changed |= keep_whole(plan, node->in[0]);
        changed |= keep_whole(plan, twin);
    }
    return changed;
}

// Raw ones, such as years, may need every digit until they are centred.
static bool is_features(const Program *program, const Node *node) {
    return node->op == OP_GATHER && node->link.matrix.kind == MATRIX_STORED &&
           program->nodes[node->in[0]].op == OP_INPUT;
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
            if (!may_read_bf16(node->op, k) || node->op == OP_CROSS_ENTROPY)
                keep_whole(plan, node->in[k]);
        }
        OpClass class = OPS[node->op].class;
        plan->facts[v].is_bf16 = class != CLASS_LEAF && class != CLASS_VIEW &&
                                 has_rows(node->type) && node->type.width >= LEAST_BF16_WIDTH &&
                                 may_write_bf16(node->op) && !holds_ids[v] &&
                                 !is_features(program, node);
    }
    pool_release(&plan->pool, holds_ids);
    for (int32_t i = 0; i < plan->root_count; i++) keep_whole(plan, plan->roots[i].value);
    while (match_twins(plan)) continue;
    return GNN_OK;
}
