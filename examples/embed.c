/* Trains a model on the molecules that ship with gnnrun, and then scores one of its own.
 * cc embed.c $(pkg-config --cflags --libs gnnrun) */
#include <gnnrun.h>
#include <stdio.h>

static const char SCRIPT[] = "return gnn.model { gnn.gin { gnn.mlp { 32, 32 } }, gnn.relu,"
                             "  gnn.pool 'sum', gnn.linear(2), train = { epochs = 50 } }";

int main(void) {
    /* Nitromethane, C-N(-O)-O. Each bond goes both ways, and each atom is one of 7 kinds. */
    int32_t senders[] = {0, 1, 1, 2, 1, 3}, receivers[] = {1, 0, 2, 1, 3, 1};
    float atoms[4][7] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 1}}, scores[2];
    gnn_graph graph = {sizeof graph, 4, 6, 32, senders, .receivers = receivers};
    gnn_matrix features = GNN_MATRIX(atoms, 4, 7);
    gnn_buffer output = GNN_BUFFER(scores, 2);

    gnn_model_options options = {sizeof options, .script_text = SCRIPT, .features = 7};
    gnn_model *model = NULL;
    gnn_dataset *mutag = NULL;
    gnn_context *context = NULL;
    gnn_error error;
    if (gnn_model_load_with(&options, &model, &error) ||
        gnn_dataset_open("mutag", NULL, &mutag, &error) ||
        gnn_model_train(model, mutag, NULL, NULL, &error) ||
        gnn_context_open(model, NULL, &context, &error) ||
        gnn_context_set_graph(context, &graph, &error) ||
        gnn_context_run(context, &features, &output, &error)) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("scores: harmless %.2f, mutagenic %.2f\n", scores[0], scores[1]);
    }
    gnn_context_close(context);
    gnn_dataset_close(mutag);
    gnn_model_close(model);
    return error.status != GNN_OK;
}
