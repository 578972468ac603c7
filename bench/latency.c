// Times a model on one graph after another: latency SCRIPT WEIGHTS GRAPHS OUTPUTS [KERNELS]
// latency.py writes GRAPHS: for each, its counts of nodes and edges and its edge_index as int64,
// and then its features as float32, padded to 8 bytes. This prints median microseconds as JSON.
#include <gnnrun.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_BYTES = 64 << 20, MOST_GRAPHS = 10000, MOST_OUTPUTS = 64, LOADS = 21 };

static gnn_error error;

static void must(gnn_status status) {
    if (!status) return;
    fprintf(stderr, "latency: %s\n", error.message);
    abort();
}

static double now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

static double time_calls(gnn_model *model, const int64_t *at, const int64_t *end, FILE *outputs) {
    static double times[MOST_GRAPHS];
    size_t count = 0;
    gnn_model_info info = {.size = sizeof info};
    gnn_context *context;
    must(gnn_model_describe(model, &info, &error));
    must(gnn_context_open(model, NULL, &context, &error));
    while (at < end && count < MOST_GRAPHS) {
        float values[MOST_OUTPUTS];
        int64_t nodes = at[0], edges = at[1];
        const int64_t *senders = at + 2, *receivers = senders + edges, *x = receivers + edges;
        at = x + (nodes * info.features + 1) / 2;

        double start = now_us();
        gnn_graph graph = {sizeof graph, nodes, edges, 64, senders, .receivers = receivers};
        gnn_matrix features = GNN_MATRIX(x, nodes, info.features);
        gnn_buffer output = GNN_BUFFER(values, MOST_OUTPUTS);
        must(gnn_context_set_graph(context, &graph, &error));
        must(gnn_context_run(context, &features, &output, &error));
        times[count++] = now_us() - start;

        fwrite(values, sizeof *values, (size_t)(output.rows * output.width), outputs);
    }
    gnn_context_close(context);
    return median(times, count);
}

int main(int argc, char **argv) {
    static int64_t graphs[MOST_BYTES / sizeof(int64_t)];
    FILE *in = argc > 4 ? fopen(argv[3], "rb") : NULL;
    if (!in) return 2;
    size_t words = fread(graphs, sizeof *graphs, sizeof graphs / sizeof *graphs, in);
    fclose(in);
    gnn_compute_options compute = {sizeof compute, 1, .kernels = argv[5]};
    gnn_model_options options = {sizeof options, argv[1], .weights = argv[2], .compute = &compute};
    gnn_model *model = NULL;
    double loads[LOADS];
    for (int i = 0; i < LOADS; i++) {
        gnn_model_close(model);
        double start = now_us();
        must(gnn_model_load_with(&options, &model, &error));
        loads[i] = now_us() - start;
    }
    FILE *outputs = fopen(argv[4], "wb");
    if (!outputs) return 2;
    double first_load = loads[0], call = time_calls(model, graphs, graphs + words, outputs);
    printf("{\"call_us\": %.2f, \"first_load_us\": %.0f, \"load_us\": %.0f}\n", call, first_load,
           median(loads, LOADS));
    gnn_model_close(model);
    return fclose(outputs) != 0;
}
