/* Trains on the program's own arrays: a ring of sensors, whose readings tell their zone only when
 * averaged over neighbours. It lends the script a function, shows progress, stops once the model is
 * good enough, reads a parameter, and saves them all.
 * cc train.c $(pkg-config --cflags --libs gnnrun) && ./a.out zones.safetensors */
#include <gnnrun.h>
#include <stdio.h>

enum { NODES = 600, REACH = 4, EDGES = NODES * 2 * REACH, ZONES = 3 };

static const char SCRIPT[] = "return gnn.model {\n"
                             "  gnn.gcn(gnn.host.hidden_width()), gnn.relu, gnn.gcn(gnn.classes),\n"
                             "  train = { epochs = 1000 },\n"
                             "}";

static gnn_status hidden_width(void *user, const gnn_value *arguments, int count, gnn_value *result,
                               gnn_error *error) {
    (void)arguments, (void)count, (void)error;
    result->kind = GNN_NUMBER;
    result->number = *(const int *)user;
    return GNN_OK;
}

static void show_epoch(void *accuracy, const gnn_epoch *epoch) {
    *(double *)accuracy = epoch->val_metric;
    printf("epoch %d: loss %.3f, accuracy %.3f\n", (int)epoch->epoch, epoch->loss,
           epoch->val_metric);
}

static gnn_answer should_stop(void *accuracy) {
    return *(double *)accuracy >= 0.95 ? GNN_STOP : GNN_GO_ON;
}

static gnn_status make_ring(gnn_dataset **dataset, gnn_error *error) {
    static int32_t senders[EDGES], receivers[EDGES], zones[NODES];
    static float readings[NODES][ZONES];
    uint32_t noise = 1;
    for (int node = 0, e = 0; node < NODES; node++) {
        zones[node] = node * ZONES / NODES;
        for (int c = 0; c < ZONES; c++) {
            noise = noise * 1664525 + 1013904223;
            readings[node][c] = (float)(noise >> 8) / (1 << 22) - 2 + (float)(c == zones[node]);
        }
        for (int step = -REACH; step <= REACH; step++) {
            if (step == 0) continue;
            senders[e] = (node + step + NODES) % NODES;
            receivers[e++] = node;
        }
    }
    gnn_graph graph = {sizeof graph, NODES, EDGES, 32, senders, .receivers = receivers};
    gnn_matrix features = GNN_MATRIX(readings, NODES, ZONES);
    gnn_dataset_arrays arrays = {sizeof arrays, &graph, &features, .labels = zones};
    return gnn_dataset_create(&arrays, NULL, dataset, error);
}

static gnn_status train(gnn_model *model, const gnn_dataset *ring, gnn_error *error) {
    double accuracy = 0;
    gnn_run_options options = GNN_RUN_OPTIONS_INIT;
    options.user = &accuracy;
    options.show_epoch = show_epoch;
    options.should_stop = should_stop;
    gnn_status status = gnn_model_train(model, ring, &options, NULL, error);
    if (status != GNN_ERROR_STOPPED) return status;
    puts(error->message); /* and the model has the best parameters so far */
    return GNN_OK;
}

int main(int argc, char **argv) {
    int width = 16;
    static const gnn_function functions[] = {{"hidden_width", hidden_width}, {NULL, NULL}};
    gnn_host host = {sizeof host, &width, .script_seconds = 5, .functions = functions};
    gnn_model_options options = {sizeof options, .script_text = SCRIPT, .features = ZONES,
                                 .classes = ZONES, .host = &host};
    float bias[ZONES];
    gnn_buffer buffer = GNN_BUFFER(bias, ZONES);
    gnn_model *model = NULL;
    gnn_dataset *ring = NULL;
    gnn_error error;
    if (gnn_model_load_with(&options, &model, &error) || make_ring(&ring, &error) ||
        train(model, ring, &error) || gnn_model_read_parameter(model, "2.bias", &buffer, &error) ||
        (argc > 1 && gnn_model_save(model, argv[1], &error))) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("the last layer's bias: %.3f %.3f %.3f\n", bias[0], bias[1], bias[2]);
    }
    gnn_dataset_close(ring);
    gnn_model_close(model);
    return error.status != GNN_OK;
}
