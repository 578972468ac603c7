// Rearranges formulas on the edges so that they do less there. A product that is linear in the rows
// of an edge's ends moves to the nodes, and so does one that only a sum reads.
#include "runtime/passes/edge_formulas.h"
#include "runtime/plan/costs.h"

enum { DEEPEST = 12 };

static bool is_of_an_end(Node node) {
    return node.op == OP_GATHER && (node.link.from == SIDE_ROWS || node.link.from == SIDE_COLUMNS);
}

static bool is_sum(Node node) {
    return node.op == OP_ADD || node.op == OP_SUBTRACT;
}

static bool is_only_use(const Rewriter *r, Value old) {
    return r->plan->facts[old].uses == 1;
}

// total ± term, where the total may be NO_VALUE.
static Value add_term(Program *p, Value total, Value term, bool is_negative) {
    if (total == NO_VALUE) return is_negative ? ir_scale(p, term, -1) : term;
    return ir_binary(p, is_negative ? OP_SUBTRACT : OP_ADD, total, term);
}

// ---- Products of the ends' rows ----

typedef struct Product {
    const Rewriter *r;
    Rows edges;
    Value weight;
    int32_t outputs;
    bool builds; // or else only counts the cost
    double cost;
    // The terms so far: on the receivers, on the senders and on the edges.
    Value terms[SIDE_ENTRIES + 1];
    bool has_term[SIDE_ENTRIES + 1];
} Product;

static bool is_cheaper_on_nodes(const Product *product, int32_t width) {
    double on_edges = cost_of_product(width, product->outputs);
    return on_edges / expected_degree(product->r->plan, product->edges) +
               cost_of_gathering(product->outputs) <
           on_edges + cost_of_gathering(width) / 2;
}

// Raw features, such as positions or times, may differ only in their last digits. Their difference
// is exact, and that of their products would not be.
static bool may_split_sum(const Program *p, Node sum) {
    Node x = node_of(p, sum.in[0]), y = node_of(p, sum.in[1]);
    return is_sum(sum) && same_type(x.type, y.type) && ((x.learns && y.learns) || sum.op == OP_ADD);
}

// Adds the product of x with the weight's columns from `first` on.
static void multiply_part(Product *product, Value x, int32_t first, bool is_negative, int depth) {
    Program *p = product->r->program;
    Node node = node_of(p, x);
    if (depth < DEEPEST && node.op == OP_CONCAT) {
        multiply_part(product, node.in[0], first, is_negative, depth + 1);
        multiply_part(product, node.in[1], first + type_of(p, node.in[0]).width, is_negative,
                      depth + 1);
        return;
    }
    if (depth < DEEPEST && may_split_sum(p, node) && is_of_an_end(node_of(p, node.in[0])) &&
        is_of_an_end(node_of(p, node.in[1])) && is_cheaper_on_nodes(product, node.type.width)) {
        multiply_part(product, node.in[0], first, is_negative, depth + 1);
        multiply_part(product, node.in[1], first, is_negative != (node.op == OP_SUBTRACT),
                      depth + 1);
        return;
    }
    Side side = is_of_an_end(node) && !may_be_infinite(p, node.in[0]) &&
                        is_cheaper_on_nodes(product, node.type.width)
                    ? node.link.from
                    : SIDE_ENTRIES;
    double cost = cost_of_product(node.type.width, product->outputs);
    if (side != SIDE_ENTRIES) {
        cost /= expected_degree(product->r->plan, product->edges);
        cost += product->has_term[side] ? 0 : cost_of_gathering(product->outputs);
    }
    product->cost += cost;
    product->has_term[side] = true;
    if (!product->builds) return;
    Value columns = ir_slice(p, product->weight, first, node.type.width);
    Value term = ir_linear(p, side == SIDE_ENTRIES ? x : node.in[0], columns);
    product->terms[side] = add_term(p, product->terms[side], term, is_negative);
}

static Value split_product(const Rewriter *r) {
    Program *p = r->program;
    Node linear = r->node, input = node_of(p, linear.in[0]);
    Product product = {r, linear.type.rows, linear.in[1], linear.type.width,
                       .terms = {NO_VALUE, NO_VALUE, NO_VALUE}};
    if (input.op != OP_CONCAT && !is_sum(input)) return NO_VALUE;
    multiply_part(&product, linear.in[0], 0, false, 0);
    double before =
        cost_of_product(input.type.width, product.outputs) + cost_of_gathering(input.type.width);
    if (!(product.has_term[SIDE_ROWS] || product.has_term[SIDE_COLUMNS]) || product.cost >= before)
        return NO_VALUE;
    product.builds = true;
    multiply_part(&product, linear.in[0], 0, false, 0);
    add_note(r->plan, linear.site, "multiplies the rows of an edge's ends once for each node");
    Value total = NO_VALUE;
    for (Side side = SIDE_ROWS; side <= SIDE_ENTRIES; side++) {
        Value term = product.terms[side];
        if (term == NO_VALUE) continue;
        if (side != SIDE_ENTRIES)
            term = ir_gather(p, link_between(product.edges.matrix, SIDE_ENTRIES, side), term);
        total = add_term(p, total, term, false);
    }
    return total;
}

// The sum `x` with a bias added to the rows of one of its ends; NO_VALUE if it has no such term.
static Value add_at_end(Program *p, Value x, Value bias, int depth) {
    Node node = node_of(p, x);
    if (is_of_an_end(node)) {
        node.in[0] = ir_binary(p, OP_ADD, node.in[0], bias);
        return program_add(p, node);
    }
    for (int k = 0; node.op == OP_ADD && depth < DEEPEST && k < 2; k++) {
        Value term = same_type(type_of(p, node.in[k]), node.type)
                         ? add_at_end(p, node.in[k], bias, depth + 1)
                         : NO_VALUE;
        if (term == NO_VALUE) continue;
        node.in[k] = term;
        return program_add(p, node);
    }
    return NO_VALUE;
}

// Whether an old value adds a bias to a product, and nothing else reads either.
static bool is_biased_product(const Rewriter *r, Value old) {
    Node sum = node_of(r->program, old), product = node_of(r->program, sum.in[0]);
    return sum.op == OP_ADD && !has_rows(type_of(r->program, sum.in[1])) &&
           product.op == OP_LINEAR && is_only_use(r, sum.in[0]) &&
           same_type(product.type, sum.type);
}

// A product's bias goes to the nodes if it can. The product's kernel then adds their rows instead.
static Value move_bias(const Rewriter *r) {
    Program *p = r->program;
    if (is_biased_product(r, r->old)) return add_at_end(p, r->node.in[0], r->node.in[1], 0);
    for (int k = 0; k < 2; k++) {
        Value old = node_of(p, r->old).in[k];
        Node biased = node_of(p, r->node.in[k]), other = node_of(p, r->node.in[1 - k]);
        if (!is_biased_product(r, old) || !is_only_use(r, old) || !is_of_an_end(other) ||
            !same_type(other.type, biased.type) || biased.op != OP_ADD ||
            has_rows(type_of(p, biased.in[1])))
            continue;
        return ir_binary(p, OP_ADD, biased.in[0],
                         add_at_end(p, r->node.in[1 - k], biased.in[1], 0));
    }
    return NO_VALUE;
}

static Value move_products_to_nodes(const Rewriter *r) {
    if (!is_on_edges(r->node.type)) return NO_VALUE;
    if (r->node.op == OP_LINEAR) return split_product(r);
    return r->node.op == OP_ADD ? move_bias(r) : NO_VALUE;
}

// ---- Products before a sum ----

// The input of a step that a sum can pass by: its other input is one number for each edge, or is
// the same for all of a node's edges. Otherwise -1.
static int passed_input(const Program *p, Node node, LinkRef sum) {
    for (int k = 0; k < (node.op == OP_MULTIPLY ? 2 : node.op == OP_DIVIDE); k++) {
        Node other = node_of(p, node.in[1 - k]);
        bool is_shared =
            !has_rows(other.type) || (other.op == OP_GATHER && other.link.from == sum.to);
        if (same_type(type_of(p, node.in[k]), node.type) &&
            (other.type.width == 1 || (is_shared && node.op == OP_MULTIPLY)))
            return k;
    }
    return -1;
}

static bool is_worth_moving(const Rewriter *r, Node product) {
    int32_t in = type_of(r->program, product.in[0]).width, out = product.type.width;
    double saved = cost_of_product(in, out) * (1 - 1 / expected_degree(r->plan, product.type.rows));
    return product.op == OP_LINEAR && saved > cost_of_gathering(in) - cost_of_gathering(out) &&
           !is_of_an_end(node_of(r->program, product.in[0]));
}

// Whether the sum of an old value can reach a product that nothing else needs.
static bool reaches_product(const Rewriter *r, Value old, int depth) {
    Node node = node_of(r->program, old);
    if (depth == DEEPEST || !is_only_use(r, old) || !is_on_edges(node.type)) return false;
    if (is_sum(node))
        return reaches_product(r, node.in[0], depth + 1) ||
               reaches_product(r, node.in[1], depth + 1);
    int k = passed_input(r->program, node, r->node.link);
    return k >= 0 ? reaches_product(r, node.in[k], depth + 1)
                  : node.op == OP_LINEAR && is_worth_moving(r, node);
}

// The sum of x, times one number for each edge unless `factor` is NO_VALUE.
static Value plain_sum(const Rewriter *r, Value x, Value factor) {
    Program *p = r->program;
    if (has_rows(type_of(p, x)))
        return ir_aggregate(p, OP_AGGREGATE_SUM, r->node.link,
                            factor == NO_VALUE ? x : ir_binary(p, OP_MULTIPLY, x, factor),
                            NO_VALUE);
    Value total =
        factor == NO_VALUE ? count_terms(p, r->node.link) : plain_sum(r, factor, NO_VALUE);
    return ir_binary(p, OP_MULTIPLY, total, x);
}

static Value sum_first(const Rewriter *r, Value old, Value factor, int depth) {
    Program *p = r->program;
    if (!reaches_product(r, old, depth)) return plain_sum(r, r->now[old], factor);
    Node node = node_of(p, old);
    if (node.op == OP_LINEAR) {
        add_note(r->plan, node.site, "sums over the edges, and then multiplies once for each node");
        return ir_linear(p, plain_sum(r, r->now[node.in[0]], factor), r->now[node.in[1]]);
    }
    if (is_sum(node)) {
        Value first = sum_first(r, node.in[0], factor, depth + 1);
        return ir_binary(p, node.op, first, sum_first(r, node.in[1], factor, depth + 1));
    }
    int k = passed_input(p, node, r->node.link);
    Node other = node_of(p, node.in[1 - k]);
    if (!has_rows(other.type) || other.type.width > 1) {
        Value shared = r->now[has_rows(other.type) ? other.in[0] : node.in[1 - k]];
        Value sum = sum_first(r, node.in[k], factor, depth + 1);
        return node.op == OP_DIVIDE ? ir_binary(p, OP_DIVIDE, sum, shared)
                                    : times_shared(p, r->node.link, sum, shared);
    }
    factor = factor == NO_VALUE && node.op == OP_MULTIPLY
                 ? r->now[node.in[1 - k]]
                 : ir_binary(p, node.op, factor == NO_VALUE ? ir_constant(p, 1) : factor,
                             r->now[node.in[1 - k]]);
    return sum_first(r, node.in[k], factor, depth + 1);
}

static Value move_products_behind_sums(const Rewriter *r) {
    Node sum = node_of(r->program, r->old);
    return sums_edges(sum) && reaches_product(r, sum.in[0], 0)
               ? sum_first(r, sum.in[0], NO_VALUE, 0)
               : NO_VALUE;
}

// ---- Wide softmaxes ----

// The softmax's own kernel needs all its scores stored. As two reducers, it needs none. Where all
// scores are -infinity the sum is 0, and otherwise at least 1.
static Value spell_out_softmax(const Rewriter *r) {
    Program *p = r->program;
    Node softmax = r->node;
    if (softmax.op != OP_SOFTMAX || softmax.type.width <= MOST_STORED_HEADS ||
        (softmax.link.to == SIDE_COLUMNS && p->dataset->share.ranks))
        return NO_VALUE;
    LinkRef back = relink(softmax.link, SIDE_ENTRIES, softmax.link.to);
    Value top = ir_aggregate(p, OP_AGGREGATE_MAX, softmax.link,
                             ir_unary(p, OP_DETACHED, softmax.in[0], 0), NO_VALUE);
    top = ir_unary(p, OP_AT_LEAST, top, lowest_real(r->plan));
    Value power =
        ir_unary(p, OP_EXP, ir_binary(p, OP_SUBTRACT, softmax.in[0], ir_gather(p, back, top)), 0);
    Value total = ir_unary(p, OP_AT_LEAST,
                           ir_aggregate(p, OP_AGGREGATE_SUM, softmax.link, power, NO_VALUE), 0.5);
    return ir_binary(p, OP_MULTIPLY, power,
                     ir_gather(p, back, ir_binary(p, OP_DIVIDE, ir_constant(p, 1), total)));
}

gnn_status rearrange_edge_formulas(Plan *plan) {
    if (has_sweeps(plan) && has_on_edges(plan, OP_SOFTMAX, MOST_STORED_HEADS + 1))
        TRY(rewrite(plan, spell_out_softmax));
    TRY(move_shared_factors(plan));
    if (!has_on_edges(plan, OP_LINEAR, 1)) return GNN_OK;
    TRY(rewrite(plan, move_products_to_nodes));
    return rewrite(plan, move_products_behind_sums);
}
