// Finds the sums over g:complete() that need no list of pairs: attention by dot products, and the
// plain sum of a graph's nodes.
#include "runtime/passes/passes.h"

enum { DEEPEST = 8 };

// A score as the dot product of these two, by heads.
typedef struct Score {
    Value queries, keys;
} Score;

// A factor that is the same for all pairs goes into the queries.
static bool split_score(Program *p, Value value, int depth, Score *score) {
    Node node = node_of(p, value);
    *score = (Score){node.in[0], node.in[1]};
    if (node.op == OP_DOT) return true;
    int sides = depth == DEEPEST ? 0 : node.op == OP_MULTIPLY ? 2 : node.op == OP_DIVIDE;
    for (int k = 0; k < sides; k++) {
        Value factor = node.in[1 - k];
        if (has_rows(type_of(p, factor)) || !same_type(type_of(p, node.in[k]), node.type) ||
            !split_score(p, node.in[k], depth + 1, score)) {
            continue;
        }
        if (type_of(p, factor).width > 1)
            factor = ir_regroup(p, OP_REPEAT, factor, type_of(p, score->queries).width, 1);
        score->queries = ir_binary(p, node.op, score->queries, factor);
        return true;
    }
    return false;
}

static Value sum_of_graph(Program *p, LinkRef members, Value x) {
    Value sums =
        ir_aggregate(p, OP_AGGREGATE_SUM, relink(members, SIDE_ROWS, SIDE_COLUMNS), x, NO_VALUE);
    return ir_gather(p, relink(members, SIDE_COLUMNS, SIDE_ROWS), sums);
}

static Value attend(const Rewriter *r) {
    Program *p = r->program;
    Node sum = r->node;
    if (sum.op != OP_AGGREGATE_SUM || sum.link.matrix.kind != MATRIX_COMPLETE ||
        sum.link.to != SIDE_ROWS || sum.link.from != SIDE_COLUMNS) {
        return NO_VALUE;
    }
    LinkRef members = link_between(matrix_for(MATRIX_MEMBERS, sum.link.matrix.senders),
                                   SIDE_COLUMNS, SIDE_COLUMNS);
    if (sum.input_count == 1) return sum_of_graph(p, members, sum.in[0]);
    // The kernel's gradient cannot be differentiated again.
    if (r->plan->facts[r->old].is_derived) return NO_VALUE;
    Node coefficients = node_of(p, sum.in[1]),
         attention = {.op = OP_ATTEND, .input_count = 3, .link = members};
    if (coefficients.op == OP_DROPOUT) {
        attention.attributes = coefficients.attributes;
        coefficients = node_of(p, coefficients.in[0]);
    }
    Score score;
    if (coefficients.op != OP_SOFTMAX || coefficients.link.to != SIDE_ROWS ||
        !split_score(p, coefficients.in[0], 0, &score)) {
        return NO_VALUE;
    }
    attention.in[0] = score.queries, attention.in[1] = score.keys, attention.in[2] = sum.in[0];
    attention.type = with_width(sum.type, sum.type.width + coefficients.type.width);
    return ir_slice(p, program_add(p, attention), 0, sum.type.width);
}

gnn_status raise_attention(Plan *plan) {
    for (Value v = 0; v < plan->program->count; v++) {
        if (plan->program->nodes[v].link.matrix.kind == MATRIX_COMPLETE)
            return rewrite(plan, attend);
    }
    return GNN_OK;
}
