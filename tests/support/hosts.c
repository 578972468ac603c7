#include "hosts.h"

#include <string.h>

gnn_model_options molecule_model(void) {
    static const char script[] =
        "return gnn.model { gnn.gine { gnn.mlp { 64, 64 } }, gnn.relu, gnn.gat { 8, heads = 2 },"
        "  gnn.sage { 24, aggregate = 'max' }, gnn.gcn(16), gnn.pool 'mean', gnn.linear(2) }";
    return (gnn_model_options){sizeof(gnn_model_options), .script_text = script,
                               .features = FEATURES, .edge_features = EDGE_FEATURES,
                               .gradients = GNN_OF_FEATURES | GNN_OF_EDGE_FEATURES};
}

void make_molecule(Molecule *m, uint64_t number) {
    Random random = random_stream(number, "molecule", 0);
    int nodes = number ? 1 + random_below(&random, MOST_NODES) : MOST_NODES;
    int edges = number ? random_below(&random, 2 * nodes) : MOST_EDGES;
    for (int e = 0; e < edges; e++) {
        m->senders[e] = random_below(&random, nodes);
        m->receivers[e] = random_below(&random, nodes);
    }
    memset(m->x, 0, sizeof m->x);
    for (int node = 0; node < nodes; node++)
        m->x[node * FEATURES + random_below(&random, FEATURES)] = 1;
    for (int i = 0; i < edges * EDGE_FEATURES; i++) m->bonds[i] = random_between(&random, -1, 1);
    m->graph =
        (gnn_graph){sizeof m->graph, nodes, edges, 32, m->senders, .receivers = m->receivers};
    m->features = (gnn_matrix)GNN_MATRIX(m->x, nodes, FEATURES);
    m->edge_features = (gnn_matrix)GNN_MATRIX(m->bonds, edges, EDGE_FEATURES);
}

gnn_status answer(gnn_context *context, const Molecule *m, Answer *answer, gnn_error *error) {
    *answer = (Answer){0};
    gnn_buffer output = GNN_BUFFER(answer->output, OUTPUTS);
    gnn_buffer of_nodes = GNN_BUFFER(answer->of_nodes, COUNT(answer->of_nodes));
    gnn_buffer of_edges = GNN_BUFFER(answer->of_edges, COUNT(answer->of_edges));
    gnn_context_arrays arrays = {sizeof arrays, &m->features, &m->edge_features, &output, &of_nodes,
                                 &of_edges,     NULL};
    TRY(gnn_context_set_graph(context, &m->graph, error));
    return gnn_context_run_with(context, &arrays, error);
}

bool have_the_same_bits(const Answer *a, const Answer *b) {
    return memcmp((const char *)a, (const char *)b, sizeof *a) == 0;
}
