// What the passes and the scheduler share.
#pragma once

#include "runtime/ir/build.h"
#include "runtime/ir/ops.h"
#include "runtime/plan/plan.h"

// Whether it puts the features, or rows that an earlier pass kept, into the batch's order.
static inline bool gathers_stored_rows(const Program *program, const Node *node) {
    return node->op == OP_GATHER && node->link.matrix.kind == MATRIX_STORED &&
           program->nodes[node->in[0]].op == OP_INPUT;
}

// The step that writes a node's input.
static inline Value source_of(const Program *program, const Node *node, int k) {
    Value value = node->in[k];
    while (class_of_op(program->nodes[value].op) == CLASS_VIEW) value = program->nodes[value].in[0];
    return value;
}

static inline bool is_step_of(const Stage *stage, Span span, Value value) {
    for (int32_t i = span.first; i < span.first + span.count; i++) {
        if (stage->steps[i] == value) return true;
    }
    return false;
}

static inline bool runs_pass(const Plan *plan, Pass pass) {
    return !(plan->request.skipped >> pass & 1);
}

// Whether it is a product whose weight outgrows the cache, so that it is cut in its own way.
static inline bool runs_alone(const Plan *plan, const Node *node) {
    return op_has(node->op, IS_PRODUCT) && !node->sweep && plan->fusion == FUSES_ROWS &&
           is_wide_product(type_of(plan->program, node->in[0]).width, node->type.width);
}

static inline bool has_sweeps(const Plan *plan) {
    return plan->fusion != FUSES_NOTHING && runs_pass(plan, PASS_SWEEP);
}

enum { MOST_ROW_STEPS = 48 }; // of a group that is no sweep, whose blocks must fit the cache

// Up to this width, attention's scores are stored, since their own kernels beat a sweep.
enum { MOST_STORED_HEADS = 16 };

// Recomputes plan->facts from the roots.
gnn_status find_facts(Plan *plan);

bool uses_op(const Plan *plan, Op op);

// Whether a stage that runs many times depends on the value.
bool runs_often(const Plan *plan, Value value);

gnn_status add_root(Plan *plan, Value value, StageId stage);
void add_note(Plan *plan, int32_t site, const char *text);

typedef struct Rewriter {
    Plan *plan;
    Program *program;
    const Value *now; // what each earlier value has become
    Value old;
    Node node;     // the old value's node, on its inputs as they are now
    void *context; // the rule's own
} Rewriter;

// Returns what the value becomes, or NO_VALUE to keep its node.
typedef Value (*RewriteRule)(const Rewriter *r);

// Applies the rule to every value in use, inputs first, and brings the facts up to date.
gnn_status rewrite_with(Plan *plan, RewriteRule rule, void *context);

static inline gnn_status rewrite(Plan *plan, RewriteRule rule) {
    return rewrite_with(plan, rule, NULL);
}
