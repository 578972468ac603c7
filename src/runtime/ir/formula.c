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
    if (rows.matrix.kind == MATRIX_COMPLETE) return phrase("edge rows of g:complete()");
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

static const char *how_to_match(Rows x, Rows y) {
    if (x.kind == ROWS_GRAPHS || y.kind == ROWS_GRAPHS)
        return "they need the same rows; g:unpool carries graph rows to the nodes, and g:pool "
               "carries them back";
    if (x.kind == ROWS_ENTRIES && y.kind == ROWS_ENTRIES)
        return "they need the same rows; h:edge_rows(e) carries edge rows to a graph h that is "
               "made from theirs";
    return "they need the same rows; g:src and g:dst carry node rows to g's edges, and g:sum "
           "carries them back";
}

static gnn_status check_elementwise(Program *program, const char *verb, Type x, Type y) {
    if (has_rows(x) && has_rows(y) && !same_rows(x.rows, y.rows))
        return misfit(program, verb, x, y, how_to_match(x.rows, y.rows));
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
    } else if (op == OP_OUTER) {
        if (!same_type(with_width(left, 1), with_width(right, 1)))
            return misfit(program, "take the outer sum of", left, right, "they need the same rows");
        *result = ir_outer(program, x, y);
    } else if (op == OP_TYPED_MATMUL) { // whose caller has checked the shapes
        *result = ir_node(program, op, with_width(left, right.width), (Attributes){0}, 2,
                          (Value[]){x, y});
    } else if (op == OP_LOOKUP) {
        if (has_rows(right)) {
            return REFUSE(program, "lookup needs a weight of shape { codes, width }, not %s",
                          describe_type(program, right).text);
        }
        *result = ir_node(program, op, with_width(left, right.width), (Attributes){0}, 2,
                          (Value[]){x, y});
    } else if (op == OP_CONCAT) {
        if (!same_type(with_width(left, 1), with_width(right, 1))) {
            return misfit(program, "concatenate", left, right, "they need the same rows");
        }
        if (left.width + right.width > MAX_WIDTH) {
            return misfit(program, "concatenate", left, right, "the result is too wide");
        }
        *result = ir_concat(program, x, y);
    } else {
        const char *verb = op == OP_MAXIMUM || op == OP_GREATER ? "compare"
                           : op == OP_GATE                      ? "choose by"
                                                                : OPS[op].name;
        TRY(check_elementwise(program, verb, left, right));
        *result = op == OP_GATE ? ir_gate(program, x, y, a, 1 - a) : ir_binary(program, op, x, y);
    }
    return program->status;
}

gnn_status formula_apply(Program *program, Op op, Value x, Value y, double a, Value *result) {
    if (y != NO_VALUE) return apply_to_two(program, op, x, y, a, result);
    Type type = type_of(program, x);
    if (op == OP_SHUFFLE && !has_rows(type))
        return REFUSE(program, "shuffle_rows needs rows, not %s",
                      describe_type(program, type).text);
    if (op_has(op, DRAWS)) {
        Attributes draw = {.a = a, .stream = program->streams++};
        *result = ir_node(program, op, type, draw, op != OP_NOISE, &x);
    } else if (op == OP_ROW_SUM) {
        *result = ir_row_sum(program, x);
    } else {
        *result = op == OP_COLUMN_SUM ? ir_column_sum(program, x) : ir_unary(program, op, x, a);
    }
    return program->status;
}

Value formula_rearrange(Program *program, Op op, Value x, int32_t width, int32_t number) {
    Type type = type_of(program, x);
    switch (op) {
    case OP_SLICE: return ir_slice(program, x, number, width);
    case OP_ROW_MAX: return ir_row_max(program, x, width);
    case OP_RESHAPE: return ir_reshape(program, x, number, width);
    case OP_TRANSPOSE:
        return ir_node(program, op, matrix_type(type.width, type.height), (Attributes){0}, 1, &x);
    default: return ir_regroup(program, op, x, width, number);
    }
}

gnn_status formula_row_product(Program *program, Value x, Value y, int32_t width, Value *result) {
    Type left = type_of(program, x), right = type_of(program, y);
    if (!same_rows(left.rows, right.rows))
        return misfit(program, "multiply", left, right, how_to_match(left.rows, right.rows));
    *result = ir_node(program, OP_ROW_PRODUCT, with_width(left, width), (Attributes){0}, 2,
                      (Value[]){x, y});
    return program->status;
}

gnn_status formula_edge_rows(Program *program, MatrixRef matrix, Value x, Value *result) {
    Type type = type_of(program, x);
    MatrixRef parent = parent_of(matrix);
    *result = x;
    if (same_rows(type.rows, entries_of(matrix))) return GNN_OK;
    if (!is_graph_matrix(matrix) || type.rows.kind != ROWS_ENTRIES || same_matrix(parent, matrix) ||
        (matrix.kind == MATRIX_EDGES && has_node_types(program->schema))) {
        return REFUSE(
            program,
            "g:edge_rows takes the edge rows of g, or of the graph that g was made from by "
            "with_self_loops or relation, but got %s",
            describe_type(program, type).text);
    }
    TRY(formula_edge_rows(program, parent, x, &x));
    *result = ir_aggregate(program, OP_AGGREGATE_SUM,
                           link_between(matrix, SIDE_ENTRIES, SIDE_PARENT_ENTRIES), x, NO_VALUE);
    return program->status;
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
        bool is_other_end =
            op == OP_GATHER && type.rows.kind == ROWS_NODES && wanted.kind == ROWS_NODES;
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
    LinkRef link = node_of(program, extreme).link;
    link.from = link.to == SIDE_ROWS ? SIDE_COLUMNS : SIDE_ROWS;
    Value inputs[] = {extreme, ir_input(program, ids, link, row_type(entries_of(link.matrix), 1))};
    return ir_node(program, OP_PICK, type_of(program, extreme), (Attributes){0}, 2, inputs);
}

Value formula_gradient(Program *program, Value y, Value x) {
    Type type = type_of(program, y);
    if (has_rows(type) || type.height > 1) y = ir_column_sum(program, y);
    return ir_node(program, OP_GRADIENT, type_of(program, x), (Attributes){0}, 2,
                   (Value[]){ir_row_sum(program, y), x});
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
