// Turns the same formula on each of several relations into one formula on all their edges.
//
// A tuple has the corresponding value of each relation's formula. It becomes one value on the
// edges, in which an edge has the row that its own relation's value gives it. For values on the
// nodes, that is the row of one of the edge's ends.
#include "runtime/passes/edge_formulas.h"
#include "runtime/passes/relations.h"
#include "runtime/plan/costs.h"

enum {
    MOST_TUPLES = 256, // a value that is read twice counts twice
    // How much less a product costs on sparse features, which the edges would get as dense rows.
    SPARSE_SAVING = 16,
};

typedef struct Joiner {
    const Plan *plan;
    Program *p;
    Pool *pool;
    const RelationTerms *terms;
    int tuples;
    bool has_failed; // from then on, every value is value 0
    bool reads_sparse_rows;
} Joiner;

static Value give_up(Joiner *j) {
    j->has_failed = true;
    return 0;
}

static bool is_shared(const Joiner *j, const Value *tuple) {
    for (int32_t i = 1; i < j->terms->count; i++) {
        if (tuple[i] != tuple[0]) return false;
    }
    return true;
}

// Whether the values are one step, each on its own relation.
static bool are_alike(const Joiner *j, const Value *tuple) {
    Node first = node_of(j->p, tuple[0]);
    for (int32_t i = 0; i < j->terms->count; i++) {
        Node node = node_of(j->p, tuple[i]);
        MatrixRef own = j->terms->matrix;
        own.relation = j->terms->relations[i];
        bool has_link = class_of_op(node.op) == CLASS_LINKED || node.op == OP_INPUT;
        if (node.op != first.op || node.input_count != first.input_count ||
            node.attributes.a != first.attributes.a || node.attributes.b != first.attributes.b ||
            node.attributes.variant != first.attributes.variant ||
            node.type.width != first.type.width || node.type.rows.kind != first.type.rows.kind ||
            node.link.to != first.link.to || node.link.from != first.link.from ||
            (has_link && !same_matrix(node.link.matrix, own)))
            return false;
    }
    return true;
}

// It gives the tuple itself after a failure.
static const Value *inputs_of(Joiner *j, const Value *tuple, int k) {
    Value *inputs = NULL;
    if (++j->tuples > MOST_TUPLES) give_up(j);
    if (!j->has_failed) inputs = pool_array(j->pool, j->terms->count, sizeof *inputs);
    if (!j->has_failed && !inputs) j->p->status = GNN_ERROR_MEMORY, give_up(j);
    for (int32_t i = 0; inputs && i < j->terms->count; i++)
        inputs[i] = node_of(j->p, tuple[i]).in[k];
    return inputs ? inputs : tuple;
}

static LinkRef link_to_edges(const Joiner *j, Side from) {
    return link_between(j->terms->matrix, SIDE_ENTRIES, from);
}

static Value edge_input(const Joiner *j, InputKind kind, int32_t width) {
    return ir_input(j->p, kind, link_between(j->terms->matrix, SIDE_ROWS, SIDE_COLUMNS),
                    row_type(entries_of(j->terms->matrix), width));
}

// ---- Weights ----

// The matrices of the edge types from `first` up to `end`, with zeros for a type that is no term.
static Value concat_types(const Joiner *j, const Value *tuple, int32_t first, int32_t end,
                          int32_t *next) {
    if (end - first > 1) {
        Value left = concat_types(j, tuple, first, (first + end) / 2, next);
        return ir_concat(j->p, left, concat_types(j, tuple, (first + end) / 2, end, next));
    }
    if (j->terms->relations[*next] == first + 1) return tuple[(*next)++];
    return ir_broadcast(j->p, ir_constant(j->p, 0), type_of(j->p, tuple[0]));
}

// Each edge type's matrix beside the last one's. They may have been cut from such a matrix.
static Value side_by_side(Joiner *j, const Value *tuple) {
    Node first = node_of(j->p, tuple[0]);
    int64_t width = first.type.width, types = j->terms->relations[j->terms->count - 1];
    bool are_slices = true;
    for (int32_t i = 0; i < j->terms->count; i++) {
        Node node = node_of(j->p, tuple[i]);
        if (!same_type(node.type, first.type) || types * width > MAX_WIDTH) return give_up(j);
        are_slices &= node.op == OP_SLICE && node.in[0] == first.in[0] &&
                      node.attributes.first_column == (j->terms->relations[i] - 1) * width;
    }
    int32_t next = 0;
    return are_slices ? ir_slice(j->p, first.in[0], 0, (int32_t)(types * width))
                      : concat_types(j, tuple, 0, (int32_t)types, &next);
}

static Value times_weights(Joiner *j, Value x, const Value *weights) {
    if (j->has_failed) return 0;
    if (is_shared(j, weights)) return ir_linear(j->p, x, weights[0]);
    Value wide = side_by_side(j, weights);
    Node node = node_of(j->p, wide);
    Value tall = node.op == OP_TRANSPOSE
                     ? node.in[0]
                     : ir_node(j->p, OP_TRANSPOSE, matrix_type(node.type.width, node.type.height),
                               (Attributes){0}, 1, &wide);
    return ir_node(j->p, OP_TYPED_MATMUL, with_width(type_of(j->p, x), node.type.height),
                   (Attributes){0}, 2, (Value[]){x, tall});
}

static Value look_up_vectors(Joiner *j, const Value *vectors) {
    Type type = type_of(j->p, vectors[0]);
    Value wide = type.height == 1 ? side_by_side(j, vectors) : give_up(j);
    if (j->has_failed) return 0;
    Value table = ir_reshape(j->p, wide, type_of(j->p, wide).width / type.width, type.width);
    return ir_node(j->p, OP_LOOKUP, row_type(entries_of(j->terms->matrix), type.width),
                   (Attributes){0}, 2, (Value[]){edge_input(j, INPUT_EDGE_TYPES, 1), table});
}

// ---- Groups: the edges that have one type, and one node at some end ----

// From the edges to their groups. A sender's edges may be on several ranks.
static LinkRef link_to_groups(Joiner *j, Side end) {
    MatrixRef groups = j->terms->matrix;
    groups.kind = end == SIDE_ROWS ? MATRIX_RECEIVER_GROUPS : MATRIX_SENDER_GROUPS;
    if (end == SIDE_COLUMNS && j->p->dataset->share.ranks) give_up(j);
    return link_between(groups, SIDE_ROWS, SIDE_COLUMNS);
}

static Value from_groups(const Joiner *j, LinkRef link, Value x) {
    return ir_aggregate(j->p, OP_AGGREGATE_SUM, relink(link, link.from, link.to), x, NO_VALUE);
}

static Value reduce_groups(Joiner *j, Op op, Side end, Value x) {
    LinkRef link = link_to_groups(j, end);
    return from_groups(j, link, ir_aggregate(j->p, op, link, x, NO_VALUE));
}

static Value count_groups(Joiner *j, Side end) {
    LinkRef link = link_to_groups(j, end);
    Type type = row_type(rows_of_side(link, SIDE_ROWS), 1);
    return from_groups(j, link, ir_input(j->p, INPUT_ENTRY_COUNTS, link, type));
}

static Value softmax_in_groups(Joiner *j, Side end, Value x) {
    Program *p = j->p;
    Value top = reduce_groups(j, OP_AGGREGATE_MAX, end, ir_unary(p, OP_DETACHED, x, 0));
    top = ir_unary(p, OP_AT_LEAST, top, lowest_real(j->plan));
    Value power = ir_unary(p, OP_EXP, ir_binary(p, OP_SUBTRACT, x, top), 0);
    Value total = reduce_groups(j, OP_AGGREGATE_SUM, end, power);
    return ir_binary(p, OP_DIVIDE, power, ir_unary(p, OP_AT_LEAST, total, 0.5));
}

// ---- Formulas ----

static Value join(Joiner *j, const Value *tuple, Side end);

static bool is_sparse_in_origin(const Program *p, Value value) {
    Node node = node_of(p, value);
    while (class_of_op(node.op) == CLASS_ELEMENTWISE) node = node_of(p, node.in[0]);
    return node.op == OP_DENSIFY;
}

static Value join_shared(Joiner *j, Value value, Side end) {
    Type type = type_of(j->p, value);
    if (!has_rows(type)) return value;
    if (type.rows.kind != ROWS_NODES) return give_up(j);
    j->reads_sparse_rows |= is_sparse_in_origin(j->p, value);
    return ir_gather(j->p, link_to_edges(j, end), value);
}

static Value join_input(Joiner *j, Node input, Side end) {
    InputKind kind = (InputKind)input.attributes.input_kind;
    if (kind == INPUT_ENTRY_COUNTS && end == SIDE_ROWS) return count_groups(j, end);
    // Each relation of a typed graph has features of its own.
    bool is_same_on_all = kind == INPUT_EDGE_WEIGHTS || kind == INPUT_SCALES ||
                          kind == INPUT_LOOPS ||
                          (kind == INPUT_EDGE_FEATURES && !has_node_types(j->p->schema));
    return is_same_on_all ? edge_input(j, kind, input.type.width) : give_up(j);
}

static Value join_linked(Joiner *j, const Value *tuple, Side end) {
    Node node = node_of(j->p, tuple[0]);
    const Value *inputs = inputs_of(j, tuple, 0);
    if (node.link.from == SIDE_PARENT_ENTRIES) return is_shared(j, inputs) ? inputs[0] : give_up(j);
    if (node.op == OP_GATHER) return join(j, inputs, node.link.from);
    if (node.op == OP_SOFTMAX) return softmax_in_groups(j, node.link.to, join(j, inputs, end));
    if (!op_has(node.op, IS_AGGREGATE) || node.link.to != end) return give_up(j);
    return reduce_groups(j, node.op, end, join(j, inputs, end));
}

static Value join_by_row(Joiner *j, const Value *tuple, Side end) {
    Node node = node_of(j->p, tuple[0]);
    if (op_has(node.op, DRAWS) || node.op == OP_WATCHED) return give_up(j);
    for (int k = 0; k < node.input_count; k++) {
        const Value *inputs = inputs_of(j, tuple, k);
        if (node.op == OP_LINEAR && k == 1) return times_weights(j, node.in[0], inputs);
        if (input_role(node.op, k) != 'r' &&
            (!is_shared(j, inputs) || has_rows(type_of(j->p, inputs[0]))))
            return give_up(j);
        node.in[k] = join(j, inputs, end);
    }
    node.type.rows = entries_of(j->terms->matrix);
    return j->has_failed ? 0 : program_add(j->p, node);
}

// `end` says which of an edge's nodes it takes node rows from.
static Value join(Joiner *j, const Value *tuple, Side end) {
    if (j->has_failed) return 0;
    if (is_shared(j, tuple)) return join_shared(j, tuple[0], end);
    Node node = node_of(j->p, tuple[0]);
    if (!has_rows(node.type)) return look_up_vectors(j, tuple);
    if (!are_alike(j, tuple)) return give_up(j);
    if (node.op == OP_INPUT) return join_input(j, node, end);
    if (class_of_op(node.op) == CLASS_LINKED) return join_linked(j, tuple, end);
    return node.input_count ? join_by_row(j, tuple, end) : give_up(j);
}

static Value divided(Program *p, Value x, Value divisor) {
    if (type_of(p, divisor).width > 1) return ir_binary(p, OP_DIVIDE, x, divisor);
    return ir_binary(p, OP_MULTIPLY, x, ir_binary(p, OP_DIVIDE, ir_constant(p, 1), divisor));
}

// Returns messages whose sum at each node is the sum of the tuple's values there. The steps that
// follow a relation's reducer must be linear, so that they can go before the sum.
static Value messages_for(Joiner *j, const Value *tuple) {
    Program *p = j->p;
    Side end = j->terms->end;
    if (j->has_failed || !are_alike(j, tuple)) return give_up(j);
    Node node = node_of(p, tuple[0]);
    if (op_has(node.op, IS_AGGREGATE) && (node.link.to != end || node.link.from != SIDE_ENTRIES))
        return give_up(j);
    if (node.op == OP_AGGREGATE_SUM) return join(j, inputs_of(j, tuple, 0), end);
    if (op_has(node.op, IS_AGGREGATE)) {
        Value one = ir_broadcast(p, ir_constant(p, 1), row_type(entries_of(j->terms->matrix), 1));
        return divided(p, join(j, tuple, end), reduce_groups(j, OP_AGGREGATE_SUM, end, one));
    }
    if (node.op != OP_LINEAR && node.op != OP_MULTIPLY && node.op != OP_DIVIDE &&
        node.op != OP_GATE)
        return give_up(j);
    int k = node.op == OP_MULTIPLY &&
            (!has_rows(type_of(p, node.in[0])) || type_of(p, node.in[0]).width < node.type.width);
    Value messages = messages_for(j, inputs_of(j, tuple, k));
    const Value *others = inputs_of(j, tuple, 1 - k);
    if (node.op == OP_LINEAR) return times_weights(j, messages, others);
    Value other = join(j, others, end);
    return node.op == OP_DIVIDE ? divided(p, messages, other)
           : node.op == OP_GATE ? ir_gate(p, messages, other, node.attributes.a, node.attributes.b)
                                : ir_binary(p, OP_MULTIPLY, messages, other);
}

Value sum_on_all_edges(const Plan *plan, Pool *scratch, const RelationTerms *terms) {
    Joiner j = {.plan = plan, .p = plan->program, .pool = scratch, .terms = terms};
    // A term costs about as much for a node as the whole formula does for two edges.
    double break_even = expected_degree(plan, entries_of(terms->matrix)) / 2;
    if (terms->count <= break_even) return NO_VALUE;
    Value messages = messages_for(&j, terms->values);
    if (j.has_failed || (j.reads_sparse_rows && terms->count <= break_even * SPARSE_SAVING))
        return NO_VALUE;
    return ir_aggregate(j.p, OP_AGGREGATE_SUM,
                        link_between(terms->matrix, terms->end, SIDE_ENTRIES), messages, NO_VALUE);
}
