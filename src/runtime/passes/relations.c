// Finds sums that have a term for each relation, as in an R-GCN. Each such term has a row for every
// node, though most nodes have no edge of its relation. So the terms become one formula on the
// edges, whose cost does not depend on the number of relations.
#include "runtime/passes/relations.h"

#include <stdlib.h>

enum { DEEPEST = 8, FEWEST_RELATIONS = 3 };

typedef struct Term {
    Value value;  // or NO_VALUE, once it is part of another
    LinkRef link; // of the reducer that it comes from, if that is over one relation
    int32_t position;
} Term;

typedef struct Merger {
    Pool pool;
    bool *is_partial; // for each old value: it is an addition that only another one reads
    Term *terms;      // of the present sum
    int32_t count;
} Merger;

static bool adds_node_rows(const Node *node) {
    return node->op == OP_ADD && node->type.rows.kind == ROWS_NODES;
}

static LinkRef find_reducer(const Program *p, Value value, int depth) {
    Node node = node_of(p, value);
    if (op_has(node.op, IS_AGGREGATE) && node.link.from == SIDE_ENTRIES &&
        node.link.matrix.kind == MATRIX_EDGES)
        return node.link;
    bool scales = node.op == OP_LINEAR || node.op == OP_MULTIPLY || node.op == OP_DIVIDE ||
                  node.op == OP_GATE;
    LinkRef link = {0};
    for (int k = 0; scales && depth < DEEPEST && k < 1 + (node.op == OP_MULTIPLY); k++) {
        if (!link.matrix.relation && same_rows(type_of(p, node.in[k]).rows, node.type.rows))
            link = find_reducer(p, node.in[k], depth + 1);
    }
    return link;
}

// The list is also the queue of the additions that are still to be taken apart.
static gnn_status list_terms(const Rewriter *r, Merger *m) {
    TRY_RESERVE(&m->pool, m->terms, 1);
    m->terms[0].value = r->old;
    m->count = 1;
    for (int32_t i = 0; i < m->count;) {
        Value old = m->terms[i].value;
        if (old != r->old && !m->is_partial[old]) {
            m->terms[i] = (Term){r->now[old], find_reducer(r->program, r->now[old], 0), old};
            i++;
            continue;
        }
        TRY_RESERVE(&m->pool, m->terms, m->count + 1);
        m->terms[i].value = node_of(r->program, old).in[0];
        m->terms[m->count++].value = node_of(r->program, old).in[1];
    }
    return GNN_OK;
}

static int by_position(const void *left, const void *right) {
    return ((const Term *)left)->position - ((const Term *)right)->position;
}

// Each relation's product of the node's own row joins the first one: x A + x B is x (A + B). So do
// their biases.
static void join_own_terms(Program *p, Merger *m) {
    for (Term *term = m->terms; term < m->terms + m->count; term++) {
        if (term->link.matrix.relation) continue;
        Node node = node_of(p, term->value);
        for (Term *first = m->terms; first < term && term->value != NO_VALUE; first++) {
            if (first->value == NO_VALUE || first->link.matrix.relation) continue;
            Node other = node_of(p, first->value);
            if (!same_type(node.type, other.type)) continue;
            if (!has_rows(node.type)) {
                first->value = ir_binary(p, OP_ADD, first->value, term->value);
            } else if (node.op == OP_LINEAR && other.op == OP_LINEAR && node.in[0] == other.in[0]) {
                first->value =
                    ir_linear(p, node.in[0], ir_binary(p, OP_ADD, other.in[1], node.in[1]));
            } else {
                continue;
            }
            term->value = NO_VALUE;
        }
    }
}

static bool is_part_of(const Schema *schema, int32_t relation, MatrixRef matrix) {
    const EdgeSchema *edges = edge_schema_of(schema, relation);
    return edges->senders == matrix.senders && edges->receivers == matrix.receivers;
}

// Merges `first` with a later term of each other relation between the same types, if all have one.
static gnn_status merge_with_others(const Rewriter *r, Merger *m, Term *first, bool *is_merged) {
    const Schema *schema = r->program->schema;
    RelationTerms all = {parent_of(first->link.matrix), first->link.to, .count = 0};
    Term **found;
    int32_t *relations;
    Value *values;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers
    TRY_ZEROS(&m->pool, found, (int64_t)schema->relations + 1);
    TRY_ARRAY(&m->pool, relations, schema->relations);
    TRY_ARRAY(&m->pool, values, schema->relations);
    for (Term *term = m->terms + m->count - 1; term >= first; term--) {
        if (term->value != NO_VALUE && term->link.to == all.end)
            found[term->link.matrix.relation] = term;
    }
    bool has_all = true;
    for (int32_t relation = 1; relation <= schema->relations; relation++) {
        if (!is_part_of(schema, relation, all.matrix)) continue;
        has_all &= found[relation] != NULL;
        if (!found[relation]) continue;
        relations[all.count] = relation;
        values[all.count++] = found[relation]->value;
    }
    all.relations = relations, all.values = values;
    Value sum = has_all && all.count >= FEWEST_RELATIONS ? sum_on_all_edges(r->plan, &m->pool, &all)
                                                         : NO_VALUE;
    for (int32_t i = 0; i < all.count; i++) {
        found[relations[i]]->link = (LinkRef){0};
        if (sum != NO_VALUE) found[relations[i]]->value = i ? NO_VALUE : sum;
    }
    *is_merged |= sum != NO_VALUE;
    if (sum != NO_VALUE)
        add_note(r->plan, r->node.site,
                 phrase("computes all %d relations in one formula on the edges", all.count).text);
    return GNN_OK;
}

static gnn_status merge_terms(const Rewriter *r, Merger *m, Value *total) {
    TRY(list_terms(r, m));
    int32_t of_relations = 0;
    for (int32_t i = 0; i < m->count; i++) of_relations += m->terms[i].link.matrix.relation != 0;
    if (of_relations < 2) return GNN_OK;
    qsort(m->terms, (size_t)m->count, sizeof *m->terms, by_position);
    join_own_terms(r->program, m);
    bool is_changed = false;
    for (Term *term = m->terms; term < m->terms + m->count; term++) {
        is_changed |= term->value == NO_VALUE;
        if (term->link.matrix.relation) TRY(merge_with_others(r, m, term, &is_changed));
    }
    for (const Term *term = m->terms; is_changed && term < m->terms + m->count; term++) {
        if (term->value == NO_VALUE) continue;
        *total =
            *total == NO_VALUE ? term->value : ir_binary(r->program, OP_ADD, *total, term->value);
    }
    return GNN_OK;
}

static Value merge_one(const Rewriter *r) {
    Merger *m = r->context;
    Value total = NO_VALUE;
    if (!adds_node_rows(&r->node) || m->is_partial[r->old]) return NO_VALUE;
    gnn_status status = merge_terms(r, m, &total);
    if (status) r->program->status = status;
    return total;
}

static gnn_status find_and_merge(Plan *plan, Merger *m) {
    const Program *p = plan->program;
    bool has_relations = false;
    TRY_ZEROS(&m->pool, m->is_partial, p->count);
    for (Value v = 0; v < p->count; v++) {
        const Node *node = &p->nodes[v];
        if (!plan->facts[v].stages) continue;
        has_relations |= is_graph_matrix(node->link.matrix) && node->link.matrix.relation;
        for (int k = 0; adds_node_rows(node) && k < 2; k++) {
            m->is_partial[node->in[k]] =
                adds_node_rows(&p->nodes[node->in[k]]) && plan->facts[node->in[k]].uses == 1;
        }
    }
    return has_relations ? rewrite_with(plan, merge_one, m) : GNN_OK;
}

gnn_status merge_relations(Plan *plan) {
    Merger m = {.pool = pool_like(&plan->pool)};
    gnn_status status = find_and_merge(plan, &m);
    pool_clear(&m.pool);
    return status;
}
