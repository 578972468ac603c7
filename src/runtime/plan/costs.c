#include "runtime/plan/costs.h"

enum {
    VECTOR = 16, // numbers
    // Assumed where the graphs are not known yet.
    USUAL_DEGREE = 8,
    USUAL_NODES = 1024,
};

static double vectors_of(int32_t width) {
    return width == 1 ? 1.0 / VECTOR : ceil((double)width / VECTOR);
}

double cost_of_product(int32_t inputs, int32_t outputs) {
    return (inputs / 2.0 + 1) * ceil((double)outputs / VECTOR);
}

double cost_of_gathering(int32_t width) {
    return 2 + 4 * vectors_of(width);
}

double cost_of_moving(int32_t width) {
    return 12 * vectors_of(width);
}

double cost_of_step(const Program *program, const Node *node) {
    int32_t in = node->input_count ? type_of(program, node->in[0]).width : 1,
            out = node->type.width;
    if (op_has(node->op, IS_PRODUCT | BY_EDGE_TYPE)) return cost_of_product(in, out);
    if (class_of_op(node->op) == CLASS_LINKED) return node->input_count * cost_of_gathering(out);
    if (class_of_op(node->op) != CLASS_ELEMENTWISE) return 4 + 2 * vectors_of(in > out ? in : out);
    return vectors_of(out) * (op_has(node->op, IS_COSTLY | DRAWS) ? 8 : 1.5);
}

static bool knows_graph(const Plan *plan) {
    return !plan->program->dataset->is_outline && !plan->request.is_sampled;
}

// All ranks must choose alike, so these are of the whole dataset.
double expected_degree(const Plan *plan, Rows edges) {
    const Dataset *dataset = plan->program->dataset;
    double receivers = fmax(1, dataset->types[edges.matrix.receivers].count);
    if (!knows_graph(plan)) return USUAL_DEGREE;
    if (edges.matrix.kind == MATRIX_PAIRS) return (double)plan->request.pairs / receivers;
    if (edges.matrix.kind == MATRIX_COMPLETE) return receivers / fmax(1, dataset->members.rows);
    double count = 0;
    for (const EdgeSet *set = dataset->edge_sets; set < dataset->edge_sets + dataset->set_count;
         set++) {
        bool is_part = edges.matrix.relation ? set == edge_set_of(dataset, edges.matrix.relation)
                                             : set->senders == edges.matrix.senders &&
                                                   set->receivers == edges.matrix.receivers;
        if (is_part) count += whole_count(dataset, set);
    }
    if (edges.matrix.relation && !is_typed(dataset)) count /= dataset->relations;
    return count / receivers + (edges.matrix.kind == MATRIX_LOOPED);
}

double expected_bytes(const Plan *plan, Type on_edges) {
    const Dataset *dataset = plan->program->dataset;
    double nodes = dataset->types[on_edges.rows.matrix.receivers].count;
    if (!knows_graph(plan)) nodes = USUAL_NODES;
    if (knows_graph(plan) && !plan->request.fixed_data)
        nodes = fmin(nodes, fmax(USUAL_NODES, nodes / fmax(1, dataset->members.rows)));
    return nodes * expected_degree(plan, on_edges.rows) * stride_of(plan, on_edges) *
           (double)dtype_bytes(plan->request.backend->real);
}
