// The public header, as a C program uses it.
#include <math.h>
#include <string.h>

#include "gnnrun.h"
#include "support.h"

static void count_lines(void *user, gnn_text_kind kind, const char *text) {
    ((int *)user)[kind] += *text != '\0';
}

static void test_run(const gnn_dataset *cora) {
    int lines[2] = {0};
    gnn_run_options options = GNN_RUN_OPTIONS_INIT;
    options.epochs = 3;
    options.explain = 1;
    options.arguments = (const char *[]){"hidden=8", NULL};
    options.write_text = count_lines;
    options.user = lines;
    gnn_run_result result = {.size = sizeof result};
    check(gnn_run_script("models/gcn.lua", cora, &options, &result, NULL) == GNN_OK &&
              result.parameters == 1434 * 8 + 9 * 7 && fabs(result.loss - log(7)) < 0.05 &&
              isnan(result.test_mae),
          "a run fills in its result");
    check(lines[GNN_TEXT_PROGRESS] > 3 && lines[GNN_TEXT_REPORT] == 1, "text goes to the callback");

    gnn_error error;
    check(gnn_run_script("no-such.lua", cora, NULL, NULL, &error) == GNN_ERROR_FILE &&
              error.status == GNN_ERROR_FILE && strstr(error.message, "no-such.lua"),
          "a failure has a status and a message");
    options.size = 0;
    check(gnn_run_script("models/gcn.lua", cora, &options, NULL, NULL) == GNN_ERROR_USAGE &&
              gnn_run_script(NULL, cora, NULL, NULL, NULL) == GNN_ERROR_USAGE &&
              gnn_run_script("models/gcn.lua", NULL, NULL, NULL, NULL) == GNN_ERROR_USAGE,
          "a null pointer or an unset size is refused");
}

static void find_edges(void *found, const char *json) {
    *(bool *)found = strstr(json, "\"edges\":10556") != NULL;
}

// A program that was compiled when the options ended with `dtype` has anything after them.
static void test_earlier_options(void) {
    gnn_dataset_options options = {offsetof(gnn_dataset_options, split), "data", .split = "none"};
    gnn_dataset *cora = NULL;
    bool has_edges = false;
    check(gnn_dataset_open_with("cora", &options, &cora, NULL) == GNN_OK &&
              gnn_dataset_summarize(cora, find_edges, &has_edges, NULL) == GNN_OK && has_edges,
          "options of an earlier size open a dataset, which can be summarized");
    check(gnn_dataset_summarize(cora, NULL, NULL, NULL) == GNN_ERROR_USAGE &&
              gnn_dataset_save(cora, NULL, NULL) == GNN_ERROR_USAGE &&
              gnn_dataset_save(cora, "no/such/folder.npz", NULL) == GNN_ERROR_FILE,
          "summarizing and saving tell why they fail");
    gnn_dataset_close(cora);
}

int main(void) {
    gnn_dataset *cora = NULL, *missing = NULL;
    check(gnn_dataset_open("cora", "data", &cora, NULL) == GNN_OK,
          "a shipped dataset opens by name");
    check(gnn_dataset_open("cora", "tests", &missing, NULL) == GNN_ERROR_FILE && !missing,
          "a folder that is named replaces the installed one");

    gnn_dataset_info info = {.size = offsetof(gnn_dataset_info, features), .features = -1};
    check(gnn_dataset_describe(cora, &info, NULL) == GNN_OK && info.nodes == 2708 &&
              info.edges == 10556 && info.features == -1,
          "a smaller struct is not written past its size");
    check(strcmp(gnn_version(), GNN_VERSION) == 0, "the header has the library's version");
    struct {
        gnn_dataset_options known;
        int64_t later;
    } newer = {{.size = sizeof newer}, 1};
    check(gnn_dataset_open_with("cora", &newer.known, &missing, NULL) == GNN_ERROR_UNAVAILABLE,
          "an option from a later release is refused");
    test_run(cora);
    test_earlier_options();

    gnn_bench_result times = {.size = sizeof times};
    check(gnn_bench(cora, 7, NULL, &times, NULL) == GNN_OK && times.sum_ms > 0 &&
              gnn_bench(cora, 0, NULL, &times, NULL) == GNN_ERROR_USAGE,
          "bench takes a width from 1 up");
    gnn_dataset_close(cora);
    gnn_dataset_close(NULL);
    return finish_tests();
}
