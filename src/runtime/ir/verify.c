#include "runtime/ir/verify.h"

#include <ctype.h>

#include "runtime/ir/ops.h"

static bool has_its_inputs(const Node *node, Value value) {
    const char *roles = OP_TRAITS[node->op].inputs;
    for (int k = 0; k < MAX_OP_INPUTS; k++) {
        bool is_given = k < node->input_count;
        if (is_given ? !roles[k] || node->in[k] < 0 || node->in[k] >= value : islower(roles[k]))
            return false;
    }
    return true;
}

static bool has_its_attributes(const Node *node) {
    unsigned used = OPS[node->op].attributes;
    return (used & USES_A || node->attributes.a == 0) &&
           (used & USES_B || node->attributes.b == 0) &&
           (used & ~(USES_A | USES_B) || node->attributes.variant == 0);
}

static bool has_its_shape(const Program *program, const Node *node) {
    Type out = node->type, x = type_of(program, node->in[0]),
         y = type_of(program, node->in[node->input_count > 1]);
    int64_t block = node->attributes.block_width;
    switch (OPS[node->op].shape) {
    case SHAPE_ANY: return true;
    case SHAPE_SAME_WIDTH: return out.width == x.width;
    case SHAPE_BROADCAST:
        return (x.width == out.width || x.width == 1) && (y.width == out.width || y.width == 1);
    case SHAPE_ONE_COLUMN: return out.width == 1;
    case SHAPE_SUM_OF_WIDTHS: return out.width == x.width + y.width;
    case SHAPE_SOME_COLUMNS:
        return node->attributes.first_column >= 0 &&
               node->attributes.first_column + out.width <= x.width;
    case SHAPE_IN_BLOCKS:
        return block > 0 && x.width % block == 0 && out.width % block == 0 &&
               (node->op == OP_REPEAT ? out.width % x.width : x.width % out.width) == 0;
    case SHAPE_TIMES_TRANSPOSED: return !has_rows(y) && x.width == y.width && out.width == y.height;
    case SHAPE_TIMES_MATRIX: return !has_rows(y) && x.width == y.height && out.width == y.width;
    case SHAPE_TIMES_TYPED:
        if (node->op == OP_TYPED_OUTER) return out.height % x.width == 0 && out.width == y.width;
        return node->op == OP_TYPED_MATMUL ? y.height % x.width == 0 && out.width == y.width
                                           : y.height % out.width == 0 && x.width == y.width;
    case SHAPE_OUTER_PRODUCT:
        return !has_rows(out) && out.height == x.width && out.width == y.width;
    case SHAPE_SAME_COUNT: return (int64_t)out.height * out.width == (int64_t)x.height * x.width;
    case SHAPE_HEADS: return x.width == y.width && x.width % out.width == 0;
    case SHAPE_LAST_WIDTH: return x.width == 1 && out.width == y.width;
    case SHAPE_MATRICES_IN_ROWS: {
        int64_t depth = lround(sqrt((double)x.width * y.width / out.width));
        return depth > 0 && x.width % depth == 0 && y.width % depth == 0 &&
               x.width / depth * (y.width / depth) == out.width;
    }
    case SHAPE_ATTENTION: {
        int32_t values = type_of(program, node->in[2]).width, heads = out.width - values;
        if (node->op == OP_ATTEND_GRADIENT) return out.width == 2 * x.width + values;
        return x.width == y.width && heads > 0 && x.width % heads == 0 && values % heads == 0;
    }
    }
    return false;
}

// Those within fewer hops are the first of those within more, so a step may read a longer input.
static bool covers(Rows input, Rows wanted) {
    if (input.hops < wanted.hops) return false;
    input.hops = wanted.hops;
    return same_rows(input, wanted);
}

static bool has_its_rows(const Program *program, const Node *node) {
    Rows over = iteration_type(program, node).rows;
    for (int k = 0; k < node->input_count; k++) {
        Type input = type_of(program, node->in[k]);
        if ((input_role(node->op, k) == 'r' || ends_sweep(node)) && has_rows(input) &&
            !covers(input.rows, over))
            return false;
    }
    if (class_of_op(node->op) != CLASS_LINKED) return true;
    // A sum into the columns of sparse features is the gradient of a weight, which has no rows.
    bool is_per_entry = op_has(node->op, IS_SCORE | IS_SOFTMAX);
    return is_per_entry ? node->type.rows.kind == ROWS_ENTRIES
                        : has_rows(node->type) || node->link.to == SIDE_COLUMNS;
}

const char *find_flaw(const Program *program, Value value) {
    const Node *node = &program->nodes[value];
    if (!has_its_inputs(node, value)) return "its inputs are too few, too many, or not before it";
    if (!has_its_attributes(node)) return "it has an attribute that it does not use";
    if (node->type.width < 1 || !has_its_shape(program, node))
        return "its shape does not follow from its inputs'";
    return has_its_rows(program, node) ? NULL : "its rows do not follow from its inputs'";
}
