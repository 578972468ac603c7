// The passes that only a plan on samples has.
#include "runtime/passes/passes.h"

// ---- Unbiased sums ----

// Shares from a softmax add up to 1 over the sample, so their sum is an estimate as it stands.
static bool is_weighed_by_softmax(const Program *program, Value value, int depth) {
    enum { DEEPEST = 12 };
    const Node *node = &program->nodes[value];
    if (node->op == OP_SOFTMAX) return true;
    if (node->type.rows.kind != ROWS_ENTRIES || node->op == OP_GATHER || depth == DEEPEST)
        return false;
    bool is_weighed = false;
    for (int k = 0; !is_weighed && k < node->input_count; k++)
        is_weighed = is_weighed_by_softmax(program, node->in[k], depth + 1);
    return is_weighed;
}

static Value scale_one(const Rewriter *r) {
    Node sum = r->node;
    if (sum.op != OP_AGGREGATE_SUM || !is_graph_matrix(sum.link.matrix) ||
        sum.link.from != SIDE_ENTRIES || is_weighed_by_softmax(r->program, sum.in[0], 0)) {
        return NO_VALUE;
    }
    Value scales = ir_input(r->program, INPUT_SCALES, relink(sum.link, SIDE_ROWS, SIDE_COLUMNS),
                            row_type(entries_of(sum.link.matrix), 1));
    sum.in[0] = ir_binary(r->program, OP_MULTIPLY, sum.in[0], scales);
    return program_add(r->program, sum);
}

gnn_status scale_sums(Plan *plan) {
    return rewrite(plan, scale_one);
}

// ---- Rows that stay where they are stored ----

static Value gather_on_host(const Rewriter *r) {
    if (!gathers_stored_rows(r->program, &r->node)) return NO_VALUE;
    LinkRef link = node_of(r->program, r->node.in[0]).link;
    link.hops = r->node.link.hops;
    return ir_input(r->program, INPUT_GATHERED, link, r->node.type);
}

// Most of a sample's nodes only send. Their rows are not copied, and the others' are gathered anew.
static Value sum_in_place(const Rewriter *r) {
    Node node = r->node;
    if (!node.input_count) return NO_VALUE;
    Node source = node_of(r->program, node.in[0]);
    if (!gathers_stored_rows(r->program, &source)) return NO_VALUE;
    if (node.op == OP_TAKE) {
        source.link.hops = node.type.rows.hops;
        source.type = node.type;
        return program_add(r->program, source);
    }
    if (node.op != OP_AGGREGATE_SUM || !is_graph_matrix(node.link.matrix) ||
        node.link.to != SIDE_ROWS || node.link.from != SIDE_COLUMNS) {
        return NO_VALUE;
    }
    node.in[0] = source.in[0];
    node.link.from = SIDE_STORED;
    return program_add(r->program, node);
}

gnn_status read_stored_rows(Plan *plan) {
    if (plan->request.gathers_on_host) return rewrite(plan, gather_on_host);
    bool is_at_hand = !plan->program->dataset->share.ranks;
    return is_at_hand && runs_pass(plan, PASS_PRUNE) ? rewrite(plan, sum_in_place) : GNN_OK;
}

bool skips_last_hop(const Plan *plan) {
    int layers = plan->request.layers;
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages) continue;
        LinkRef link = node->link;
        if (node->op == OP_INPUT) {
            InputKind kind = (InputKind)node->attributes.input_kind;
            if ((kind == INPUT_ROW_COUNT || kind == INPUT_GATHERED) && link.hops >= layers)
                return false;
            continue;
        }
        if (has_rows(node->type) && node->type.rows.hops >= layers) return false;
        bool has_senders = link.from == SIDE_COLUMNS || link.to == SIDE_COLUMNS;
        if (class_of_op(node->op) == CLASS_LINKED && is_graph_matrix(link.matrix) && has_senders &&
            link.hops + 1 >= layers) {
            return false;
        }
    }
    return true;
}
