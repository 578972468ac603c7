// Finds the sparse products in a formula, so that no message is ever stored: g:sum(w * g:src(x)),
// sums of such terms, g:dst(x):dot(g:src(y)), and (g:dst(x) + g:src(y)):leaky_relu():dot(w). This
// comes before differentiation, which would otherwise keep the messages for the backward pass.
#include "runtime/passes/edge_formulas.h"
#include "runtime/plan/costs.h"

enum { DEEPEST = 8 };

// A message as the sender's row, times one number for each edge or for each of its heads.
typedef struct Message {
    Value x, edge_weights;
} Message;

static const Message NOT_A_MESSAGE = {NO_VALUE, NO_VALUE};

// The fewest numbers for each edge that stand for an operand, or NO_VALUE for a row of weights.
static Value by_heads(const Program *program, Value operand) {
    Node node = node_of(program, operand);
    if (node.type.width > 1 && !has_rows(node.type)) return NO_VALUE;
    return node.op == OP_REPEAT && node.attributes.block_width == 1 ? node.in[0] : operand;
}

static bool is_sent(Node node) {
    return node.op == OP_GATHER && node.link.from == SIDE_COLUMNS;
}

static Message split_message(Program *program, Value value, int depth) {
    Node node = node_of(program, value);
    if (is_sent(node)) return (Message){node.in[0], NO_VALUE};
    int sides = depth == DEEPEST ? 0 : node.op == OP_MULTIPLY ? 2 : node.op == OP_DIVIDE;
    for (int k = 0; k < sides; k++) {
        Value factor = by_heads(program, node.in[1 - k]);
        if (factor == NO_VALUE || type_of(program, node.in[k]).width != node.type.width) continue;
        Message message = split_message(program, node.in[k], depth + 1);
        if (message.x == NO_VALUE) continue;
        if (message.edge_weights == NO_VALUE && node.op == OP_MULTIPLY)
            return (Message){message.x, factor};
        Value earlier =
            message.edge_weights == NO_VALUE ? ir_constant(program, 1) : message.edge_weights;
        int32_t had = type_of(program, earlier).width, has = type_of(program, factor).width;
        if (had != has && had != 1 && has != 1) continue;
        return (Message){message.x, ir_binary(program, node.op, earlier, factor)};
    }
    return NOT_A_MESSAGE;
}

// The same, where the message is the sender's row plus or minus the edge's numbers.
static Message split_sum(Program *program, Node node) {
    for (int k = 0; (node.op == OP_ADD || node.op == OP_SUBTRACT) && k < 2; k++) {
        Node sent = node_of(program, node.in[k]);
        Value terms[] = {sent.in[0], by_heads(program, node.in[1 - k])};
        if (!is_sent(sent) || sent.type.width != node.type.width || terms[1] == NO_VALUE) continue;
        if (node.op == OP_SUBTRACT) terms[1 - k] = ir_scale(program, terms[1 - k], -1);
        return (Message){terms[0], terms[1]};
    }
    return NOT_A_MESSAGE;
}

// Edge weights are stored, so a sweep is better where there are many for each edge.
static bool are_few(const Plan *plan, Value edge_weights, int32_t width) {
    int32_t heads = edge_weights == NO_VALUE ? 1 : type_of(plan->program, edge_weights).width;
    return !has_sweeps(plan) || heads == 1 || (heads <= MOST_STORED_HEADS && heads < width);
}

static Value raise_product(const Plan *plan, Op op, LinkRef link, Value messages) {
    Program *program = plan->program;
    Message message = split_message(program, messages, 0);
    bool adds = message.x == NO_VALUE && op != OP_AGGREGATE_SUM;
    if (adds) message = split_sum(program, node_of(program, messages));
    if (message.x == NO_VALUE ||
        !are_few(plan, message.edge_weights, type_of(program, messages).width))
        return NO_VALUE;
    if (message.edge_weights != NO_VALUE && !has_rows(type_of(program, message.edge_weights))) {
        Type type = row_type(rows_of_side(link, SIDE_ENTRIES), 1);
        message.edge_weights = ir_broadcast(program, message.edge_weights, type);
    }
    Node product = node_of(program, ir_aggregate(program, op, relink(link, SIDE_ROWS, SIDE_COLUMNS),
                                                 message.x, message.edge_weights));
    if (adds) product.attributes.variant = ADDS_EDGE_WEIGHTS;
    return program_add(program, product);
}

// The sum of a term that is no sparse product, at the least width that it has.
static Value sum_of_term(Program *program, LinkRef link, Value term) {
    Type type = type_of(program, term);
    if (!has_rows(type)) {
        LinkRef edges = relink(link, SIDE_ROWS, SIDE_COLUMNS);
        Value degree = ir_input(program, INPUT_ENTRY_COUNTS, edges,
                                row_type(rows_of_side(link, SIDE_ROWS), 1));
        return ir_binary(program, OP_MULTIPLY, degree, term);
    }
    Value sum = ir_aggregate(program, OP_AGGREGATE_SUM, link, by_heads(program, term), NO_VALUE);
    return ir_regroup(program, OP_REPEAT, sum, type.width, 1);
}

// A sum goes inside an addition, if that makes a sparse product of either term.
static Value raise_terms(const Plan *plan, LinkRef link, Value messages, int depth) {
    Program *program = plan->program;
    Node node = node_of(program, messages);
    if (depth == DEEPEST || (node.op != OP_ADD && node.op != OP_SUBTRACT)) {
        return raise_product(plan, OP_AGGREGATE_SUM, link, messages);
    }
    Value sums[2];
    for (int k = 0; k < 2; k++) {
        // The receiver's row would cancel against the senders' only after rounding.
        Node term = node_of(program, node.in[k]);
        if (term.op == OP_GATHER && term.link.from == SIDE_ROWS) return NO_VALUE;
        sums[k] = has_rows(term.type) ? raise_terms(plan, link, node.in[k], depth + 1) : NO_VALUE;
    }
    if (sums[0] == NO_VALUE && sums[1] == NO_VALUE) return NO_VALUE;
    for (int k = 0; k < 2; k++) {
        if (sums[k] == NO_VALUE) sums[k] = sum_of_term(program, link, node.in[k]);
    }
    return ir_binary(program, node.op, sums[0], sums[1]);
}

// Whether a node is `op` on the receiver's row and the sender's, which it then gives in that order.
static bool joins_ends(const Program *program, Node node, Op op, Node ends[2]) {
    for (int k = 0; node.op == op && k < 2; k++) {
        ends[0] = node_of(program, node.in[k]);
        ends[1] = node_of(program, node.in[1 - k]);
        if (ends[0].op == OP_GATHER && ends[0].link.from == SIDE_ROWS && ends[1].op == OP_GATHER &&
            ends[1].link.from == SIDE_COLUMNS && same_type(ends[0].type, ends[1].type)) {
            return true;
        }
    }
    return false;
}

static Value raise_score(Program *program, Node product, int32_t heads) {
    Node ends[2];
    if (joins_ends(program, product, OP_MULTIPLY, ends))
        return ir_dot(program, ends[0].link, ends[0].in[0], ends[1].in[0], heads);
    for (int k = 0; product.op == OP_MULTIPLY && k < 2; k++) {
        Node active = node_of(program, product.in[k]);
        Value w = product.in[1 - k];
        if ((active.op == OP_RELU || active.op == OP_LEAKY_RELU) &&
            same_type(type_of(program, w), matrix_type(1, active.type.width)) &&
            joins_ends(program, node_of(program, active.in[0]), OP_ADD, ends)) {
            return ir_additive(program, ends[0].link, ends[0].in[0], ends[1].in[0], w, heads,
                               active.attributes.a);
        }
    }
    return NO_VALUE;
}

static bool may_run_on_nodes(const Program *program, const Node *node) {
    if (node->op == OP_DIVIDE) return !has_rows(type_of(program, node->in[1]));
    return op_has(node->op, HAS_BOUNDED_GRADIENT);
}

// What depends on one end of the edges alone is computed once for each node, and then gathered.
static Value compute_before_gathering(const Plan *plan, Node node) {
    Program *program = plan->program;
    if (node.type.rows.kind != ROWS_ENTRIES || !may_run_on_nodes(program, &node)) return NO_VALUE;
    if (are_few_pairs(plan, node.type.rows)) return NO_VALUE;
    LinkRef link = {.from = SIDE_ENTRIES}; // neither end, so far
    for (int k = 0; k < node.input_count; k++) {
        Node input = node_of(program, node.in[k]);
        if (!has_rows(input.type)) continue;
        if (input.op != OP_GATHER || (link.from != SIDE_ENTRIES && input.link.from != link.from))
            return NO_VALUE;
        if (may_be_infinite(program, input.in[0])) return NO_VALUE;
        node.in[k] = input.in[0];
        link = input.link;
    }
    // A receiver's numbers are best left unrepeated, as a sum's edge weights.
    if (node.op == OP_REPEAT && link.from == SIDE_ROWS) return NO_VALUE;
    node.type.rows = rows_of_side(link, link.from);
    return ir_gather(program, link, program_add(program, node));
}

// A sum by sender of the receivers' own rows, perhaps weighted, is a product with the transpose.
static Value raise_reversed(Program *program, Node sum) {
    Node messages = node_of(program, sum.in[0]);
    Value weights = NO_VALUE;
    if (sum.op == OP_AGGREGATE_SUM && messages.op == OP_MULTIPLY && messages.type.width > 1) {
        int k = type_of(program, messages.in[0]).width == 1;
        weights = messages.in[1 - k];
        if (!same_type(type_of(program, weights), with_width(messages.type, 1))) return NO_VALUE;
        messages = node_of(program, messages.in[k]);
    }
    if (messages.op != OP_GATHER || messages.link.from != SIDE_ROWS) return NO_VALUE;
    if (weights != NO_VALUE)
        weights =
            ir_gather(program, relink(sum.link, SIDE_ENTRIES_BY_COLUMN, SIDE_ENTRIES), weights);
    return ir_aggregate(program, sum.op, relink(sum.link, SIDE_COLUMNS, SIDE_ROWS), messages.in[0],
                        weights);
}

static Value raise_one(const Rewriter *r) {
    const Node *node = &r->node;
    Value gathered = compute_before_gathering(r->plan, *node);
    if (gathered != NO_VALUE) return gathered;
    if (node->op == OP_ROW_SUM || (node->op == OP_FOLD && node->attributes.block_width == 1)) {
        return raise_score(r->program, node_of(r->program, node->in[0]), node->type.width);
    }
    if (!op_has(node->op, IS_AGGREGATE) || node->link.from != SIDE_ENTRIES) return NO_VALUE;
    if (node->link.to == SIDE_COLUMNS) return raise_reversed(r->program, *node);
    if (node->op == OP_AGGREGATE_SUM) return raise_terms(r->plan, node->link, node->in[0], 0);
    return raise_product(r->plan, node->op, node->link, node->in[0]);
}

gnn_status raise_messages(Plan *plan) {
    TRY(rewrite(plan, raise_one));
    return raise_attention(plan);
}
