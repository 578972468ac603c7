// Lists what the loader of links draws in two epochs, for ranks_test.py:
//   edge_loader DATASET FILL PREFIX
// Each rank writes "epoch batch relation sender receiver" lines to the file PREFIX-RANK.
#include <stdio.h>
#include <stdlib.h>

#include "runtime/io/datasets/open.h"
#include "runtime/split/links.h"
#include "runtime/train/loader.h"
#include "support.h"

static void list_epoch(Loader *loader, int epoch, FILE *out) {
    const Dataset *dataset = loader->sampler.dataset;
    const Sample *sample;
    loader_start(loader, NULL, 7, epoch);
    for (int batch = 0; must(loader_take(loader, &sample)), sample; batch++) {
        for (int32_t row = 0; row < expanded_in(sample); row++) {
            for (int32_t k = sample->start[row]; k < sample->start[row + 1]; k++) {
                fprintf(out, "%d %d %s %d %d\n", epoch, batch,
                        dataset->edge_sets[dataset->edge_type[sample->entry[k]]].name,
                        sample->sender[k], sample->nodes[row]);
            }
        }
    }
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    gnn_dataset_options options = GNN_DATASET_OPTIONS_INIT;
    Dataset dataset = {.pool = test_pool(), .dtype = DTYPE_F32};
    int rank = 0;
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        must(gnn_ranks_join(&options.ranks, &rank, NULL, dataset.pool.error));
    must(dataset_open_with(&dataset, argv[1], (Items){0}, &options));
    must(dataset_split_links(&dataset, (LinkSplit){0, 0.1, 0.1, .seed = 3}));

    Loader loader;
    Sampling how = {2, (int32_t[]){3, 2}, .by = "edge_mask", .fill = strtod(argv[2], NULL)};
    must(loader_init(&loader, &dataset, how, (LoaderSettings){16, 1, .threads = 1}, &dataset.pool));
    FILE *out = must_have(fopen(phrase("%s-%d", argv[3], rank).text, "w"));
    for (int epoch = 1; epoch <= 2; epoch++) list_epoch(&loader, epoch, out);
    fclose(out);
    loader_free(&loader);
    pool_clear(&dataset.pool);
    gnn_ranks_leave(options.ranks);
    return 0;
}
