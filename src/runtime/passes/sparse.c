// Keeps sparse features sparse. A trace sees them as OP_DENSIFY of their values; this moves that
// node later, past whatever leaves a zero a zero, until a product absorbs it.
#include "runtime/passes/passes.h"

static LinkRef feature_link(const Rewriter *r, Side to, Side from) {
    return link_between(matrix_for(MATRIX_FEATURES, r->node.type.rows.type), to, from);
}

// The values of a sparse matrix, or NO_VALUE for a dense one.
static Value values_of(const Program *program, Value x) {
    Node node = node_of(program, x);
    return node.op == OP_DENSIFY ? node.in[0] : NO_VALUE;
}

// The other operand of a product or quotient, as it applies to each stored value.
static Value factor_per_value(const Rewriter *r, Value factor, bool scalars) {
    Node node = node_of(r->program, factor);
    if (node.op == OP_DENSIFY) return r->node.op == OP_MULTIPLY ? node.in[0] : NO_VALUE;
    if (node.learns || node.type.width != 1) return NO_VALUE;
    if (!has_rows(node.type)) return scalars ? factor : NO_VALUE;
    return ir_gather(r->program, feature_link(r, SIDE_ENTRIES, SIDE_ROWS), factor);
}

static Value move_past(const Rewriter *r, bool scalars) {
    Program *program = r->program;
    Node node = r->node;
    if (node.op == OP_MULTIPLY && values_of(program, node.in[0]) == NO_VALUE) {
        node.in[0] = r->node.in[1];
        node.in[1] = r->node.in[0];
    }
    Value values = node.input_count ? values_of(program, node.in[0]) : NO_VALUE;
    if (values == NO_VALUE) return NO_VALUE;
    if (node.op == OP_ROW_SUM) {
        LinkRef link = feature_link(r, SIDE_ROWS, SIDE_ENTRIES);
        return ir_aggregate(program, OP_AGGREGATE_SUM, link, values, NO_VALUE);
    }
    if (node.op == OP_MULTIPLY || node.op == OP_DIVIDE) {
        node.in[1] = factor_per_value(r, node.in[1], scalars);
        if (node.in[1] == NO_VALUE) return NO_VALUE;
    } else if (!op_has(node.op, KEEPS_ZERO)) {
        return NO_VALUE;
    }
    node.in[0] = values;
    node.type = type_of(program, values);
    return ir_densify(program, program_add(program, node), r->node.type.width);
}

// Scalars wait, so that order_products still sees that (1 + eps) x and A x have the same x.
static Value before_ordering(const Rewriter *r) {
    return move_past(r, false);
}

static Value after_ordering(const Rewriter *r) {
    Value values = r->node.op == OP_LINEAR ? values_of(r->program, r->node.in[0]) : NO_VALUE;
    if (values == NO_VALUE) return move_past(r, true);
    Type w = type_of(r->program, r->node.in[1]);
    Value by_feature = ir_node(r->program, OP_TRANSPOSE, matrix_type(w.width, w.height),
                               (Attributes){0}, 1, &r->node.in[1]);
    add_note(r->plan, r->node.site, "the features stay sparse up to this product");
    LinkRef link = feature_link(r, SIDE_ROWS, SIDE_COLUMNS);
    return ir_aggregate(r->program, OP_AGGREGATE_SUM, link, by_feature, values);
}

gnn_status keep_features_sparse(Plan *plan, bool products) {
    return rewrite(plan, products ? after_ordering : before_ordering);
}
