// Goes on from a checkpoint, which reaches both its tensors and the text that the training loop
// keeps in it. The model and the data are those of tests/formats/version-1.checkpoint. With a
// heading, there are two runs.
#include "folder.h"
#include "runtime/base/text.h"

enum { NODES = 60, EDGES = 180, FEATURES = 5, CLASSES = 3, EPOCHS = 4 };

static gnn_dataset *make_dataset(void) {
    int32_t ends[EDGES + 1], labels[NODES];
    float features[NODES * FEATURES];
    for (int i = 0; i <= EDGES; i++) ends[i] = i * i % NODES;
    for (int i = 0; i < NODES; i++) labels[i] = i % CLASSES;
    for (int i = 0; i < NODES * FEATURES; i++) features[i] = (float)(i % 7);
    gnn_graph graph = {sizeof graph, NODES, EDGES, 32, .senders = ends, .receivers = ends + 1};
    gnn_dataset_arrays arrays = {sizeof arrays, &graph,
                                 &(gnn_matrix)GNN_MATRIX(features, NODES, FEATURES),
                                 .labels = labels};
    gnn_dataset *dataset;
    gnn_error error;
    REQUIRE(!gnn_dataset_create(&arrays, NULL, &dataset, &error), error.message);
    return dataset;
}

bool fuzz_checkpoint(Bytes input, gnn_error *error) {
    static gnn_shell *shell; // since starting Lua takes longer than all the rest
    if (!shell) {
        gnn_shell_options options = {
            sizeof options, &(gnn_compute_options){sizeof(gnn_compute_options), .threads = 1},
            .host = &(gnn_host){sizeof(gnn_host), .memory_limit = (size_t)4 * MEMORY_LIMIT}};
        REQUIRE(!gnn_shell_open(make_dataset(), &options, &shell, error), error->message);
    }
    Bytes heading = unpack_folder(input);
    Phrase script = phrase("%s", own_path("model.lua"));
    FILE *file = fopen(script.text, "w");
    REQUIRE(file, script.text);
    fputs("return gnn.model { gnn.linear(3) }", file);
    fclose(file);
    gnn_run_options options = {sizeof options, EPOCHS, .runs = heading.count ? 2 : 1,
                               .resume = input_path("run.safetensors")};
    gnn_status status = gnn_shell_run(shell, script.text, &options, NULL, error);
    // The script is sound, so an error in Lua is one of ours.
    REQUIRE(status != GNN_ERROR_SCRIPT, error->message);
    return succeeded(status, error);
}
