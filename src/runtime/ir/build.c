#include "runtime/ir/build.h"

#include <string.h>

Value ir_node(Program *program, Op op, Type type, Attributes attributes, int count,
              const Value *inputs) {
    Node node = {.op = op, .input_count = count, .attributes = attributes, .type = type};
    for (int k = 0; k < count; k++) node.in[k] = inputs[k];
    return program_add(program, node);
}

Value ir_constant(Program *program, double number) {
    return ir_node(program, OP_CONSTANT, matrix_type(1, 1), (Attributes){.a = number}, 0, NULL);
}

static gnn_status add_literals(Program *program, const double *numbers, Type type) {
    int64_t stride = padded_stride(type.width), first = program->literal_count;
    program->literal_count += (type.height * stride + 15) / 16 * 16; // so that the next is aligned
    TRY_RESERVE(&program->pool, program->literals, program->literal_count);
    for (int64_t i = 0; i < program->literal_count - first; i++) {
        bool is_padding = i % stride >= type.width || i / stride >= type.height;
        program->literals[first + i] =
            is_padding ? 0 : numbers[i / stride * type.width + i % stride];
    }
    return GNN_OK;
}

Value ir_literal(Program *program, const double *numbers, int32_t height, int32_t width) {
    Type type = matrix_type(height, width);
    uint64_t hash = 0, bits;
    for (int64_t i = 0; i < (int64_t)height * width; i++) {
        memcpy(&bits, numbers + i, sizeof bits);
        hash = mix64(hash + bits + 1);
    }
    Attributes place = {.a = (double)(hash >> 11), .first_number = program->literal_count};
    if (!program->status) program->status = add_literals(program, numbers, type);
    if (program->status) return 0;
    size_t bytes = (size_t)(program->literal_count - place.first_number) * sizeof *numbers;
    for (Value v = 0; v < program->count; v++) {
        const Node *old = &program->nodes[v];
        if (old->op != OP_LITERAL || !same_type(old->type, type) ||
            memcmp(program->literals + old->attributes.first_number,
                   program->literals + place.first_number, bytes) != 0) {
            continue;
        }
        program->literal_count = place.first_number;
        return v;
    }
    return ir_node(program, OP_LITERAL, type, place, 0, NULL);
}

Value ir_input(Program *program, InputKind kind, LinkRef link, Type type) {
    Node node = {.op = OP_INPUT, .attributes.input_kind = kind, .link = link, .type = type};
    return program_add(program, node);
}

Value ir_parameter(Program *program, int64_t index, Slot slot, Type type, bool trainable) {
    Attributes which = {.parameter = {(int32_t)index, (int32_t)slot}};
    Node node = {.op = OP_PARAMETER, .attributes = which, .type = type, .learns = trainable};
    return program_add(program, node);
}

Value ir_row_count(Program *program, Rows rows) {
    LinkRef link = {rows.matrix, SIDE_ROWS, SIDE_ENTRIES, rows.hops};
    if (rows.kind != ROWS_ENTRIES) {
        link.matrix =
            matrix_for(rows.kind == ROWS_GRAPHS ? MATRIX_MEMBERS : MATRIX_STORED, rows.type);
        link.from = SIDE_ROWS;
    }
    return ir_input(program, INPUT_ROW_COUNT, link, matrix_type(1, 1));
}

Value ir_unary(Program *program, Op op, Value x, double a) {
    return ir_node(program, op, type_of(program, x), (Attributes){.a = a}, 1, &x);
}

static Type broadcast_type(const Program *program, Value x, Value y) {
    Type type = type_of(program, x), other = type_of(program, y);
    if (has_rows(other)) type.rows = other.rows;
    if (other.height > type.height) type.height = other.height;
    if (other.width > type.width) type.width = other.width;
    return type;
}

Value ir_binary(Program *program, Op op, Value x, Value y) {
    return ir_node(program, op, broadcast_type(program, x, y), (Attributes){0}, 2, (Value[]){x, y});
}

Value ir_scale(Program *program, Value x, double factor) {
    return ir_binary(program, OP_MULTIPLY, x, ir_constant(program, factor));
}

Value ir_broadcast(Program *program, Value x, Type type) {
    return ir_node(program, OP_COPY, type, (Attributes){0}, 1, &x);
}

Value ir_gate(Program *program, Value x, Value y, double positive, double otherwise) {
    return ir_node(program, OP_GATE, broadcast_type(program, x, y),
                   (Attributes){.a = positive, .b = otherwise}, 2, (Value[]){x, y});
}

Value ir_row_sum(Program *program, Value x) {
    Type type = type_of(program, x);
    if (type.width == 1) return x;
    return ir_node(program, OP_ROW_SUM, with_width(type, 1), (Attributes){0}, 1, &x);
}

Value ir_row_max(Program *program, Value x, int32_t heads) {
    Type type = with_width(type_of(program, x), heads);
    return ir_node(program, OP_ROW_MAX, type, (Attributes){0}, 1, &x);
}

Value ir_log_softmax(Program *program, Value x) {
    Value top = ir_unary(program, OP_DETACHED, ir_row_max(program, x, 1), 0);
    Value shifted = ir_binary(program, OP_SUBTRACT, x, top);
    Value total = ir_row_sum(program, ir_unary(program, OP_EXP, shifted, 0));
    return ir_binary(program, OP_SUBTRACT, shifted, ir_unary(program, OP_LOG, total, 0));
}

Value ir_column_sum(Program *program, Value x) {
    Type type = matrix_type(1, type_of(program, x).width);
    return ir_node(program, OP_COLUMN_SUM, type, (Attributes){0}, 1, &x);
}

Value ir_regroup(Program *program, Op op, Value x, int32_t width, int32_t size) {
    Type type = type_of(program, x);
    if (type.width == width) return x;
    if (width == 1) return ir_row_sum(program, x);
    if (type.width == 1) return ir_broadcast(program, x, with_width(type, width));
    return ir_node(program, op, with_width(type, width), (Attributes){.block_width = size}, 1, &x);
}

Value ir_reshape(Program *program, Value x, int32_t height, int32_t width) {
    if (node_of(program, x).op == OP_RESHAPE) x = node_of(program, x).in[0];
    if (type_of(program, x).width == width) return x;
    return ir_node(program, OP_RESHAPE, matrix_type(height, width), (Attributes){0}, 1, &x);
}

Value ir_slice(Program *program, Value x, int32_t first, int32_t width) {
    Type type = type_of(program, x);
    if (type.width == width) return x;
    return ir_node(program, OP_SLICE, with_width(type, width), (Attributes){.first_column = first},
                   1, &x);
}

Value ir_concat(Program *program, Value x, Value y) {
    Type type = type_of(program, x);
    type.width += type_of(program, y).width;
    return ir_node(program, OP_CONCAT, type, (Attributes){0}, 2, (Value[]){x, y});
}

Value ir_linear(Program *program, Value x, Value w) {
    Type type = with_width(type_of(program, x), type_of(program, w).height);
    return ir_node(program, OP_LINEAR, type, (Attributes){0}, 2, (Value[]){x, w});
}

Value ir_outer(Program *program, Value x, Value y) {
    Type type = matrix_type(type_of(program, x).width, type_of(program, y).width);
    return ir_node(program, OP_OUTER, type, (Attributes){0}, 2, (Value[]){x, y});
}

Value ir_take(Program *program, Value x, int32_t hops) {
    Type type = type_of(program, x);
    bool is_ordered = type.rows.kind == ROWS_NODES || type.rows.kind == ROWS_ENTRIES;
    if (!is_ordered || type.rows.hops <= hops) return x;
    type.rows.hops = (int16_t)hops;
    return ir_node(program, OP_TAKE, type, (Attributes){0}, 1, &x);
}

Value ir_aggregate(Program *program, Op op, LinkRef link, Value x, Value edge_weights) {
    Type type = row_type(rows_of_side(link, link.to), type_of(program, x).width);
    Node node = {.op = op, .input_count = 1, .in = {x}, .link = link, .type = type};
    if (edge_weights != NO_VALUE) node.in[node.input_count++] = edge_weights;
    return program_add(program, node);
}

Value ir_gather(Program *program, LinkRef link, Value x) {
    return ir_aggregate(program, OP_GATHER, link, x, NO_VALUE);
}

static Node score_node(Op op, LinkRef link, Value x, Value y, int32_t heads) {
    return (Node){.op = op,
                  .input_count = 2,
                  .in = {x, y},
                  .link = relink(link, SIDE_ROWS, SIDE_COLUMNS),
                  .type = row_type(rows_of_side(link, SIDE_ENTRIES), heads)};
}

Value ir_dot(Program *program, LinkRef link, Value x, Value y, int32_t heads) {
    return program_add(program, score_node(OP_DOT, link, x, y, heads));
}

Value ir_additive(Program *program, LinkRef link, Value x, Value y, Value w, int32_t heads,
                  double slope) {
    Node node = score_node(OP_ADDITIVE, link, x, y, heads);
    node.in[node.input_count++] = w;
    node.attributes.a = slope;
    return program_add(program, node);
}

Value ir_softmax(Program *program, LinkRef link, Value x, Value g) {
    Node node = {
        .op = OP_SOFTMAX, .input_count = 1, .in = {x}, .link = link, .type = type_of(program, x)};
    if (g != NO_VALUE) {
        node.op = OP_SOFTMAX_GRADIENT;
        node.in[node.input_count++] = g;
    }
    return program_add(program, node);
}

Value ir_densify(Program *program, Value values, int32_t width) {
    LinkRef link = link_between(type_of(program, values).rows.matrix, SIDE_ROWS, SIDE_COLUMNS);
    Node node = {.op = OP_DENSIFY,
                 .input_count = 1,
                 .in = {values},
                 .link = link,
                 .type = row_type(rows_of_side(link, SIDE_ROWS), width)};
    return program_add(program, node);
}

Node argmax_node(const Program *program, Value extreme) {
    Node node = {
        .op = OP_ARGMAX, .input_count = 1, .in = {extreme}, .type = type_of(program, extreme)};
    node.type.content = CONTENT_IDS;
    return node;
}
