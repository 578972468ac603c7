// Opens a dataset. One that opens is summarized, saved, opened again and encoded, which walks all
// its arrays and shows whether they agree. The heading's lines are the path in the folder, letters
// for the options, the features, and then the options for tables that name columns.
#include <string.h>

#include "api/call.h"
#include "folder.h"
#include "runtime/data/change.h"
#include "runtime/data/encoding.h"
#include "runtime/split/training_rows.h"

static void check_summary(void *user, const char *json) {
    (void)user;
    REQUIRE(*json == '{' && json[strlen(json) - 1] == '}', json);
}

static bool describe(const gnn_dataset *dataset, gnn_dataset_info *info) {
    gnn_error error;
    *info = (gnn_dataset_info){.size = sizeof *info};
    return succeeded(gnn_dataset_describe(dataset, info, &error), &error);
}

static void check_saved_copy(const gnn_dataset *dataset, const gnn_dataset_options *first) {
    gnn_dataset_options options = {sizeof options, .dtype = first->dtype, .host = first->host};
    gnn_dataset_info was, is;
    gnn_dataset *copy = NULL;
    gnn_error error;
    gnn_status status = gnn_dataset_save(dataset, own_path("copy.npz"), &error);
    bool is_doubted = dataset->data.leak || dataset->data.class_fault;
    if (status && (is_doubted || strstr(error.message, "is not UTF-8"))) return;
    if (!status) status = gnn_dataset_open_with(own_path("copy.npz"), &options, &copy, &error);
    REQUIRE(!status || status == GNN_ERROR_MEMORY, error.message);
    if (copy && describe(dataset, &was) && describe(copy, &is)) {
        REQUIRE(was.nodes == is.nodes && was.edges == is.edges && was.features == is.features &&
                    was.graphs == is.graphs && was.self_loops == is.self_loops &&
                    was.isolated == is.isolated && was.symmetric == is.symmetric &&
                    was.node_types == is.node_types,
                "the saved copy is another graph");
    }
    gnn_dataset_close(copy);
}

static void check_neighbours(gnn_dataset *dataset) {
    gnn_error error;
    dataset->data.pool.error = &error;
    Changes changes = {.vicinity = {1.5, 4, false}, .wants_force_field = true};
    if (!dataset_change(&dataset->data, changes))
        REQUIRE(csr_entries(&dataset->data.edges) <= 4 * (int64_t)dataset->data.nodes,
                "too many neighbours");
}

static void check_encoding(gnn_dataset *dataset, bool shares_layout) {
    gnn_error error;
    dataset->data.pool.error = &error;
    uint8_t *standings;
    gnn_status status =
        find_standings(&dataset->data, &(SplitOptions){0}, &dataset->data.pool, &standings);
    if (!status) status = dataset_fit(&dataset->data, standings, shares_layout);
    if (succeeded(status, &error)) REQUIRE(!needs_fitting(&dataset->data), "a column is still raw");
}

bool fuzz_dataset(Bytes input, gnn_error *error) {
    char inner[64], letters[8], features[32], named[8][24];
    Bytes heading = unpack_folder(input);
    take_line(&heading, inner, sizeof inner);
    take_line(&heading, letters, sizeof letters);
    take_line(&heading, features, sizeof features);
    gnn_host host = {sizeof host, .allocate = guarded_allocator.allocate,
                     .release = guarded_allocator.release, .memory_limit = MEMORY_LIMIT};
    gnn_dataset_options options = {sizeof options,
                                   .shown_name = "the input",
                                   .features = *features ? features : NULL,
                                   .dtype = strchr(letters, 'd') ? "f64" : NULL,
                                   .drop_loops = strchr(letters, 'l') != NULL,
                                   .mirror = strchr(letters, 'm') != NULL,
                                   .merge = strchr(letters, 'j') != NULL,
                                   .map_features = strchr(letters, 'x') != NULL,
                                   .bipartite = strchr(letters, 'b') != NULL,
                                   .dates = strchr(letters, 'e') ? "day-first" : NULL,
                                   .host = &host};
    const char **naming[COUNT(named)] = {&options.label,      &options.drop,    &options.keep,
                                         &options.categories, &options.unknown, &options.positive,
                                         &options.sender,     &options.receiver};
    for (size_t i = 0; i < COUNT(named); i++) {
        take_line(&heading, named[i], sizeof named[i]);
        if (*named[i]) *naming[i] = named[i];
    }
    gnn_dataset *dataset;
    const char *path = input_path(inner);
    if (!succeeded(gnn_dataset_open_with(path, &options, &dataset, error), error)) return false;
    succeeded(gnn_dataset_summarize(dataset, check_summary, NULL, error), error);
    check_saved_copy(dataset, &options);
    if (strchr(letters, 'r')) check_neighbours(dataset);
    check_encoding(dataset, strchr(letters, 's') != NULL);
    gnn_dataset_close(dataset);
    return true;
}
