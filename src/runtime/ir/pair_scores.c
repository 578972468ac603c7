#include "runtime/ir/pair_scores.h"

#include "runtime/ir/build.h"
#include "runtime/ir/ops.h"

enum { MOST_TERMS = 12, NO_SUM = -1 };

// The product of `query`, which has pair rows or none, and `candidate`, which has node rows or is
// NO_VALUE for 1.
typedef struct Term {
    Value query, candidate;
    bool is_summed; // over its columns
} Term;

typedef struct Sum {
    int count; // or NO_SUM
    Term terms[MOST_TERMS];
} Sum;

typedef struct Factoring {
    Program *p;
    Rows pairs;
    Value one;
    Sum *sums; // of each value that the score needs
} Factoring;

static int32_t width_of(const Factoring *f, Value x) {
    return x == NO_VALUE ? 1 : type_of(f->p, x).width;
}

static bool is_of_query(const Sum *sum) {
    return sum->count == 1 && sum->terms->candidate == NO_VALUE;
}

static bool is_of_candidate(const Factoring *f, const Sum *sum) {
    return sum->count == 1 && sum->terms->query == f->one && sum->terms->candidate != NO_VALUE &&
           !sum->terms->is_summed;
}

static Value times(const Factoring *f, Value x, Value y) {
    if (x == NO_VALUE || y == NO_VALUE) return x == NO_VALUE ? y : x;
    return x == f->one ? y : y == f->one ? x : ir_binary(f->p, OP_MULTIPLY, x, y);
}

// Terms that share a factor become one.
static void add_term(const Factoring *f, Sum *sum, Term term) {
    if (term.candidate != NO_VALUE && !term.is_summed && !has_rows(type_of(f->p, term.query)))
        term = (Term){f->one, times(f, term.candidate, term.query), false};
    for (Term *old = sum->terms; old < sum->terms + sum->count; old++) {
        if (old->is_summed != term.is_summed) continue;
        if (old->candidate == term.candidate) {
            old->query = ir_binary(f->p, OP_ADD, old->query, term.query);
            return;
        }
        if (old->query == term.query && old->candidate != NO_VALUE && term.candidate != NO_VALUE) {
            old->candidate = ir_binary(f->p, OP_ADD, old->candidate, term.candidate);
            return;
        }
    }
    if (sum->count == MOST_TERMS) sum->count = NO_SUM;
    if (sum->count != NO_SUM) sum->terms[sum->count++] = term;
}

static bool is_narrow(const Factoring *f, Term term) {
    return !term.is_summed && width_of(f, term.query) == 1 && width_of(f, term.candidate) == 1;
}

static void add_products(const Factoring *f, Sum *sum, const Sum *x, const Sum *y) {
    for (const Term *a = x->terms; a < x->terms + x->count; a++) {
        for (const Term *b = y->terms; b < y->terms + y->count; b++) {
            if ((a->is_summed && !is_narrow(f, *b)) || (b->is_summed && !is_narrow(f, *a)))
                sum->count = NO_SUM;
            add_term(f, sum,
                     (Term){times(f, a->query, b->query), times(f, a->candidate, b->candidate),
                            a->is_summed || b->is_summed});
        }
    }
}

static void add_quotients(const Factoring *f, Sum *sum, const Sum *x, const Sum *y) {
    Sum inverse = *y;
    if (y->count != 1 || y->terms->is_summed) sum->count = NO_SUM;
    for (int k = 0; k < 2; k++) {
        Value *factor = k ? &inverse.terms->candidate : &inverse.terms->query;
        if (*factor != NO_VALUE && *factor != f->one)
            *factor = ir_binary(f->p, OP_DIVIDE, f->one, *factor);
    }
    add_products(f, sum, x, &inverse);
}

static void add_row_sums(const Factoring *f, Sum *sum, const Sum *x, int32_t width) {
    for (int i = 0; i < x->count; i++) {
        Term term = x->terms[i];
        bool wide_query = width_of(f, term.query) > 1, wide_other = width_of(f, term.candidate) > 1;
        if (term.is_summed || !(wide_query || wide_other)) {
            term.query = times(f, term.query, width > 1 ? ir_constant(f->p, width) : f->one);
        } else if (wide_query && wide_other) {
            term.is_summed = true;
        } else {
            Value *wide = wide_query ? &term.query : &term.candidate;
            *wide = ir_row_sum(f->p, *wide);
        }
        add_term(f, sum, term);
    }
}

static void add_slices(const Factoring *f, Sum *sum, const Sum *x, const Node *slice) {
    for (int i = 0; i < x->count; i++) {
        Term term = x->terms[i];
        for (int k = 0; k < 2 && !term.is_summed; k++) {
            Value *factor = k ? &term.candidate : &term.query;
            if (width_of(f, *factor) > 1)
                *factor = ir_slice(f->p, *factor, (int32_t)slice->attributes.first_column,
                                   slice->type.width);
        }
        add_term(f, sum, term);
    }
}

static Sum mixed_sum(const Factoring *f, const Node *node) {
    const Sum *x = &f->sums[node->in[0]], *y = &f->sums[node->in[node->input_count > 1]];
    Sum sum = {x->count == NO_SUM || y->count == NO_SUM ? NO_SUM : 0, {{0}}}, product = sum;
    Sum factor = {1, {{f->one, NO_VALUE, false}}};
    int32_t width = width_of(f, node->in[0]);
    if (sum.count == NO_SUM) return sum;
    switch (node->op) {
    case OP_COPY: return *x;
    case OP_SUBTRACT:
    case OP_ADD:
        if (node->op == OP_SUBTRACT) factor.terms->query = ir_constant(f->p, -1);
        sum = *x;
        add_products(f, &sum, y, &factor);
        break;
    case OP_MULTIPLY: add_products(f, &sum, x, y); break;
    case OP_DIVIDE: add_quotients(f, &sum, x, y); break;
    case OP_ROW_SUM: add_row_sums(f, &sum, x, width); break;
    case OP_SLICE: add_slices(f, &sum, x, node); break;
    case OP_LINEAR:
        if (node->type.width > 1) return (Sum){.count = NO_SUM};
        add_products(f, &product, x, y);
        if (product.count == NO_SUM) return product;
        add_row_sums(f, &sum, &product, width);
        break;
    default: sum.count = NO_SUM;
    }
    return sum;
}

static Sum sum_of(const Factoring *f, Value value) {
    Node node = node_of(f->p, value), on_nodes = node;
    Sum own = {1, {{value, NO_VALUE, false}}};
    if (!same_rows(node.type.rows, f->pairs)) return own;
    if (node.op == OP_GATHER)
        return node.link.from == SIDE_ROWS ? (Sum){1, {{f->one, node.in[0], false}}} : own;
    bool of_query = true, of_candidate = true;
    for (int k = 0; k < node.input_count; k++) {
        if (!has_rows(type_of(f->p, node.in[k]))) continue;
        of_query &= is_of_query(&f->sums[node.in[k]]);
        of_candidate &=
            is_of_candidate(f, &f->sums[node.in[k]]) &&
            width_of(f, f->sums[node.in[k]].terms->candidate) == width_of(f, node.in[k]);
        on_nodes.in[k] = f->sums[node.in[k]].terms->candidate;
    }
    if (of_query) return own;
    f->p->site = node.site;
    if (!of_candidate) return mixed_sum(f, &node);
    on_nodes.type.rows = node_rows(f->pairs.matrix.receivers);
    return (Sum){1, {{f->one, program_add(f->p, on_nodes), false}}};
}

static gnn_status find_sums(Program *p, Value score, Factoring *f) {
    bool *is_needed;
    *f = (Factoring){p, type_of(p, score).rows, ir_constant(p, 1), NULL};
    TRY_ARRAY(&p->pool, f->sums, score + 1);
    TRY_ZEROS(&p->pool, is_needed, score + 1);
    is_needed[score] = true;
    for (Value v = score; v >= 0; v--) {
        const Node *node = &p->nodes[v];
        for (int k = 0;
             is_needed[v] && same_rows(node->type.rows, f->pairs) && k < node->input_count; k++)
            is_needed[node->in[k]] = true;
    }
    for (Value v = 0; v <= score && !p->status; v++) {
        if (is_needed[v]) f->sums[v] = sum_of(f, v);
    }
    pool_release(&p->pool, is_needed);
    return p->status;
}

// Sets the terms' factors side by side. The term without a candidate is returned, or NO_VALUE.
static Value join_terms(const Factoring *f, const Sum *sum, Value *queries, Value *candidates) {
    Value rest = *queries = *candidates = NO_VALUE;
    for (const Term *term = sum->terms; term < sum->terms + sum->count; term++) {
        if (term->candidate == NO_VALUE) {
            rest = term->query;
            continue;
        }
        Type type = row_type(f->pairs, width_of(f, term->candidate));
        Value query = same_type(type_of(f->p, term->query), type)
                          ? term->query
                          : ir_broadcast(f->p, term->query, type);
        *queries = *queries == NO_VALUE ? query : ir_concat(f->p, *queries, query);
        *candidates = *candidates == NO_VALUE ? term->candidate
                                              : ir_concat(f->p, *candidates, term->candidate);
    }
    return rest;
}

// ---- For ranking ----

// Returns the input that the step is a strictly rising or falling function of, or NO_VALUE.
static Value monotone_input(const Factoring *f, const Node *node, double *direction) {
    Op op = node->op;
    if (op == OP_SQRT || op == OP_LOG || op == OP_EXP || op == OP_SIGMOID || op == OP_TANH ||
        op == OP_SOFTPLUS)
        return node->in[0];
    if (op != OP_ADD && op != OP_SUBTRACT && op != OP_MULTIPLY && op != OP_DIVIDE) return NO_VALUE;
    int k = is_of_query(&f->sums[node->in[0]]);
    Node other = node_of(f->p, node->in[1 - k]);
    if (op == OP_ADD || op == OP_SUBTRACT) {
        *direction *= op == OP_SUBTRACT && k ? -1 : 1;
        return is_of_query(&f->sums[node->in[1 - k]]) ? node->in[k] : NO_VALUE;
    }
    if (other.op != OP_CONSTANT || other.attributes.a == 0 || (op == OP_DIVIDE && k))
        return NO_VALUE;
    *direction *= other.attributes.a < 0 ? -1 : 1;
    return node->in[k];
}

gnn_status factor_for_ranking(Program *program, Value score, RankingFactors *factors) {
    Factoring f;
    double direction = 1;
    *factors = (RankingFactors){NO_VALUE, NO_VALUE};
    TRY(find_sums(program, score, &f));
    while (score != NO_VALUE && f.sums[score].count == NO_SUM)
        score = monotone_input(&f, &program->nodes[score], &direction);
    if (score != NO_VALUE) join_terms(&f, &f.sums[score], &factors->queries, &factors->candidates);
    pool_release(&program->pool, f.sums);
    if (factors->queries == NO_VALUE) return program->status;
    if (direction < 0) factors->queries = ir_scale(program, factors->queries, -1);
    factors->candidates = ir_gather(program, link_between(f.pairs.matrix, SIDE_ENTRIES, SIDE_ROWS),
                                    factors->candidates);
    return program->status;
}

// ---- For a loss ----

// Node rows as a matrix, in the order of their ids.
static Value as_table(Program *p, Value rows) {
    Node node = node_of(p, rows);
    int32_t type = node.type.rows.type;
    if (node.op == OP_GATHER && node.link.matrix.kind == MATRIX_STORED &&
        !has_rows(type_of(p, node.in[0])))
        return node.in[0];
    return program_add(
        p, (Node){.op = OP_AGGREGATE_SUM,
                  .input_count = 1,
                  .in = {rows},
                  .link = link_between(matrix_for(MATRIX_STORED, type), SIDE_COLUMNS, SIDE_ROWS),
                  .type = matrix_type(p->schema->types[type].count, node.type.width)});
}

static Value for_all_receivers(const Factoring *f, Value value, int depth) {
    enum { DEEPEST = 16 };
    Program *p = f->p;
    Node node = node_of(p, value);
    const Sum *sum = &f->sums[value];
    if (is_of_query(sum)) return value;
    if (sum->count != NO_SUM) {
        Value queries, candidates, rest = join_terms(f, sum, &queries, &candidates);
        Value products = ir_linear(p, queries, as_table(p, candidates));
        return rest == NO_VALUE ? products : ir_binary(p, OP_ADD, products, rest);
    }
    if (class_of_op(node.op) != CLASS_ELEMENTWISE || depth == DEEPEST) return NO_VALUE;
    for (int k = 0; k < node.input_count; k++) {
        node.in[k] = for_all_receivers(f, node.in[k], depth + 1);
        if (node.in[k] == NO_VALUE) return NO_VALUE;
    }
    // Multiplied out, a small squared distance may round to below 0.
    if (node.op == OP_SQRT) node.in[0] = ir_unary(p, OP_AT_LEAST, node.in[0], 1e-12);
    node.type.width = p->schema->types[f->pairs.matrix.receivers].count;
    return program_add(p, node);
}

gnn_status score_all_receivers(Program *program, Value score, Value *scores) {
    Factoring f;
    TRY(find_sums(program, score, &f));
    *scores = is_of_query(&f.sums[score]) ? NO_VALUE : for_all_receivers(&f, score, 0);
    pool_release(&program->pool, f.sums);
    return program->status;
}
