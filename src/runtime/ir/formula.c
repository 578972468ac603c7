#include "runtime/ir/formula.h"

#include "runtime/ir/build.h"
#include "runtime/ir/ops.h"

#define REFUSE(program, ...) FAIL((program)->pool.error, GNN_ERROR_SCRIPT, __VA_ARGS__)

static Phrase describe_rows(const Schema *schema, Rows rows) {
    if (rows.kind == ROWS_NODES)
        return has_node_types(schema) ? phrase("node rows of %s", schema->types[rows.type].name)
                                      : phrase("node rows");
    if (rows.kind == ROWS_GRAPHS) return phrase("graph rows");
    if (rows.matrix.kind == MATRIX_PAIRS) return phrase("pair rows");
    int32_t relation = rows.matrix.relation - 1;
    Phrase edges = relation < 0 ? phrase("edge rows")
                   : has_node_types(schema)
                       ? phrase("edge rows of %s", schema->edge_sets[relation].name)
                       : phrase("edge rows of relation %d", relation);
    if (rows.matrix.kind != MATRIX_LOOPED) return edges;
    if (rows.matrix.loop_weight == 1) return phrase("%s (with self-loops)", edges.text);
    return phrase("%s (with self-loops of weight %g)", edges.text, rows.matrix.loop_weight);
}

Phrase describe_type(const Program *program, Type type) {
    if (has_rows(type)) {
        const char *joint =
            has_node_types(program->schema) && type.rows.kind != ROWS_GRAPHS ? "at" : "of";
        return phrase("%s %s width %d", describe_rows(program->schema, type.rows).text, joint,
                      type.width);
    }
    if (type.height > 1) return phrase("a matrix of %d x %d", type.height, type.width);
    return type.width > 1 ? phrase("a vector of width %d", type.width) : phrase("one number");
}

Value formula_features(Program *program, int32_t node_type) {
    const InputSchema *features = &program->schema->types[node_type].features;
    bool sparse = program->schema->types[node_type].is_sparse;
    LinkRef link = link_between(matrix_for(sparse ? MATRIX_FEATURES : MATRIX_STORED, node_type),
                                SIDE_ROWS, SIDE_COLUMNS);
    Type type = sparse ? row_type(rows_of_side(link, SIDE_ENTRIES), 1)
                       : row_type(rows_of_side(link, SIDE_COLUMNS), features->width);
    Value stored = ir_input(program, INPUT_FEATURES, link, type);
    return sparse ? ir_densify(program, stored, features->width) : ir_gather(program, link, stored);
}

static gnn_status misfit(Program *program, const char *verb, Type x, Type y, const char *rule) {
    return REFUSE(program, "cannot %s %s and %s: %s", verb, describe_type(program, x).text,
                  describe_type(program, y).text, rule);
}

static bool broadcasts(int32_t a, int32_t b) {
    return a == b || a == 1 || b == 1;
}

static gnn_status check_elementwise(Program *program, const char *verb, Type x, Type y) {
    if (has_rows(x) && has_rows(y) && !same_rows(x.rows, y.rows)) {
        return misfit(program, verb, x, y,
                      "they need the same rows; g:src and g:dst carry node rows to g's edges, "
                      "and g:sum carries them back");
    }
    if (!broadcasts(x.width, y.width)) {
        return misfit(program, verb, x, y, "the widths must be equal, or one of them 1");
    }
    bool mixed = has_rows(x) != has_rows(y);
    if (mixed ? x.height * y.height != 1 : !broadcasts(x.height, y.height)) {
        return misfit(program, verb, x, y, "this is elementwise; x:linear(w) is the product");
    }
    return GNN_OK;
}

static gnn_status apply_to_two(Program *program, Op op, Value x, Value y, double a, Value *result) {
    Type left = type_of(program, x), right = type_of(program, y);
    if (op == OP_LINEAR) {
        if (has_rows(right) || right.width != left.width) {
            return REFUSE(program, "linear on %s needs a weight of shape { outputs, %d }, not %s",
                          describe_type(program, left).text, left.width,
                          describe_type(program, right).text);
        }
        *result = ir_linear(program, x, y);
    } else if (op == OP_CONCAT) {
        if (!same_type(with_width(left, 1), with_width(right, 1))) {
            return misfit(program, "concatenate", left, right, "they need the same rows");
        }
        if (left.width + right.width > MAX_WIDTH) {
            return misfit(program, "concatenate", left, right, "the result is too wide");
        }
        *result = ir_concat(program, x, y);
    } else {
        TRY(check_elementwise(program, op == OP_MAXIMUM ? "compare" : OPS[op].name, left, right));
        Node node = node_of(program, ir_binary(program, op, x, y));
        if (op == OP_GATE) node.attributes = (Attributes){.a = a, .b = 1 - a};
        *result = program_add(program, node);
    }
    return program->status;
}

gnn_status formula_apply(Program *program, Op op, Value x, Value y, double a, Value *result) {
    if (y != NO_VALUE) return apply_to_two(program, op, x, y, a, result);
    Type type = type_of(program, x);
    if (op == OP_DROPOUT) {
        Attributes draw = {.a = a, .stream = program->dropout_streams++};
        *result = ir_node(program, op, type, draw, 1, &x);
    } else if (op == OP_ROW_SUM) {
        *result = ir_row_sum(program, x);
    } else if (op == OP_ROW_MAX) {
        *result = ir_node(program, op, with_width(type, 1), (Attributes){0}, 1, &x);
    } else {
        *result = op == OP_COLUMN_SUM ? ir_column_sum(program, x) : ir_unary(program, op, x, a);
    }
    return program->status;
}

Value formula_rearrange(Program *program, Op op, Value x, int32_t width, int32_t number) {
    Type type = type_of(program, x);
    switch (op) {
    case OP_SLICE: return ir_slice(program, x, number, width);
    case OP_RESHAPE: return ir_reshape(program, x, number, width);
    case OP_TRANSPOSE:
        return ir_node(program, op, matrix_type(type.width, type.height), (Attributes){0}, 1, &x);
    default: return ir_regroup(program, op, x, width, number);
    }
}

Value formula_node_rows(Program *program, int32_t node_type, Value table) {
    return ir_gather(program,
                     link_between(matrix_for(MATRIX_STORED, node_type), SIDE_ROWS, SIDE_COLUMNS),
                     table);
}

gnn_status formula_follow(Program *program, const char *method, Op op, LinkRef link, Value x,
                          Value *result) {
    Type type = type_of(program, x);
    Rows wanted = rows_of_side(link, link.from);
    if (!same_rows(type.rows, wanted)) {
        bool forgot_gather = wanted.kind == ROWS_ENTRIES && type.rows.kind == ROWS_NODES;
        bool is_other_end = op == OP_GATHER && type.rows.kind == ROWS_NODES;
        return REFUSE(program, "%s takes %s, but got %s%s", method,
                      describe_rows(program->schema, wanted).text,
                      describe_type(program, type).text,
                      forgot_gather  ? "; g:src(x) carries x to the edges"
                      : is_other_end ? "; on a relation between two types, a layer is called as "
                                       "layer(g, senders, receivers)"
                                     : "");
    }
    *result = op == OP_SOFTMAX ? ir_softmax(program, link, x, NO_VALUE)
                               : ir_aggregate(program, op, link, x, NO_VALUE);
    return program->status;
}

Value formula_argmax(Program *program, Value extreme, InputKind ids) {
    LinkRef link = relink(node_of(program, extreme).link, SIDE_ROWS, SIDE_COLUMNS);
    Value inputs[] = {extreme, ir_input(program, ids, link, row_type(entries_of(link.matrix), 1))};
    return ir_node(program, OP_PICK, type_of(program, extreme), (Attributes){0}, 2, inputs);
}

Value formula_gradient(Program *program, Value y, Value x) {
    Type type = type_of(program, y);
    if (has_rows(type) || type.height > 1) y = ir_column_sum(program, y);
    return ir_node(program, OP_GRADIENT, type_of(program, x), (Attributes){0}, 2,
                   (Value[]){ir_row_sum(program, y), x});
}

Value formula_examples(Program *program, InputKind kind) {
    const TargetSchema *targets = &program->schema->targets;
    int32_t width = kind == INPUT_LABELS    ? 1
                    : kind == INPUT_CLASSES ? targets->classes
                    : kind == INPUT_ROLES   ? 3
                                            : targets->width;
    Type type =
        row_type(targets->per_graph ? all_rows(ROWS_GRAPHS) : node_rows(targets->node_type), width);
    if (kind == INPUT_LABELS) type.content = CONTENT_IDS;
    return ir_input(program, kind, (LinkRef){0}, type);
}

gnn_status formula_assign(Program *program, Value buffer, Value x, Value *result) {
    Type type = type_of(program, buffer);
    if (!same_type(type, type_of(program, x))) {
        return REFUSE(program, "the buffer is %s, and cannot become %s",
                      describe_type(program, type).text,
                      describe_type(program, type_of(program, x)).text);
    }
    // Another parameter may have been updated by the time that this one is.
    if (node_of(program, x).op == OP_PARAMETER) x = ir_unary(program, OP_COPY, x, 0);
    *result = ir_node(program, OP_ASSIGN, type, (Attributes){0}, 2, (Value[]){buffer, x});
    return program->status;
}

// For y of 0 or 1, this is log(1 + exp x) - x y, and stays exact where x is large or infinite.
static Value binary_cross_entropy(Program *p, Value x, Value y) {
    Value sign = ir_binary(p, OP_SUBTRACT, ir_constant(p, 1), ir_scale(p, y, 2));
    return ir_unary(p, OP_SOFTPLUS, ir_binary(p, OP_MULTIPLY, x, sign), 0);
}

static bool is_of_pairs(const Program *program, Value output) {
    return type_of(program, output).rows.matrix.kind == MATRIX_PAIRS;
}

// 1 where a target is known and 0 elsewhere, or NO_VALUE where all are known.
static Value known_targets(Program *program, Loss loss, Value output, int32_t hops) {
    bool may_lack_some = loss == LOSS_BINARY
                             ? !is_of_pairs(program, output)
                             : loss != LOSS_CROSS_ENTROPY && program->schema->targets.has_gaps;
    return may_lack_some ? ir_take(program, formula_examples(program, INPUT_KNOWN), hops)
                         : NO_VALUE;
}

// The loss of each target, in the rows within so many hops of the focus.
static Value target_losses(Program *program, Loss loss, Value output, const TargetScale *scale,
                           int32_t hops) {
    Type type = type_of(program, output);
    InputKind kind = loss == LOSS_CROSS_ENTROPY ? INPUT_LABELS : INPUT_TARGETS;
    Value y = is_of_pairs(program, output)
                  ? ir_input(program, INPUT_PAIR_LABELS,
                             link_between(type.rows.matrix, SIDE_ROWS, SIDE_COLUMNS), type)
                  : formula_examples(program, kind);
    Value x = ir_take(program, output, hops), each;
    y = ir_take(program, y, hops);
    if (loss == LOSS_CROSS_ENTROPY)
        return ir_node(program, OP_CROSS_ENTROPY, with_width(type_of(program, x), 1),
                       (Attributes){0}, 2, (Value[]){x, y});
    if (loss == LOSS_BINARY) {
        each = binary_cross_entropy(program, x, y);
    } else {
        if (scale)
            y = ir_binary(program, OP_DIVIDE, ir_binary(program, OP_SUBTRACT, y, scale->means),
                          scale->scales);
        Value miss = ir_binary(program, OP_SUBTRACT, x, y);
        each = loss == LOSS_MSE ? ir_binary(program, OP_MULTIPLY, miss, miss)
                                : ir_unary(program, OP_ABS, miss, 0);
    }
    Value known = known_targets(program, loss, output, hops);
    if (known == NO_VALUE) return each;
    // A gate gives 0 even for an infinite loss, where a product would give NaN.
    return ir_node(program, OP_GATE, type_of(program, each), (Attributes){.a = 1}, 2,
                   (Value[]){each, known});
}

Value formula_example_losses(Program *program, Loss loss, Value output, const TargetScale *scale) {
    return ir_row_sum(program, target_losses(program, loss, output, scale, ALL_HOPS));
}

Value formula_mean_loss(Program *program, Loss loss, Value output, const TargetScale *scale) {
    Value each = target_losses(program, loss, output, scale, 0);
    Value known = known_targets(program, loss, output, 0), count;
    if (known != NO_VALUE) {
        count = ir_row_sum(program, ir_column_sum(program, known));
    } else {
        Type type = type_of(program, each);
        count = ir_row_count(program, type.rows);
        if (loss == LOSS_MSE || loss == LOSS_MAE) count = ir_scale(program, count, type.width);
    }
    return ir_binary(program, OP_DIVIDE, ir_row_sum(program, ir_column_sum(program, each)), count);
}
