// Some published datasets are stored in another form than the one that papers train on.
#include <strings.h>

#include "runtime/data/change.h"
#include "runtime/io/datasets/open.h"

static bool starts_with(const char *name, const char *start) {
    return strncasecmp(name, start, strlen(start)) == 0 && !strchr(name, '.');
}

static void make_features_flags(const NodeType *nodes) {
    const Features *x = &nodes->features;
    int64_t count = is_sparse(x) ? csr_entries(&x->sparse) : (int64_t)nodes->count * x->stride;
    for (int64_t i = 0; i < count; i++) {
        if (number_at(x->values, i) > 0) set_number(x->values, i, 1);
    }
}

gnn_status prepare_as_published(Dataset *dataset) {
    if (starts_with(dataset->name, "ogb/ogbn-arxiv") ||
        starts_with(dataset->name, "ogb/ogbn_arxiv")) {
        dataset_note(dataset, "it is prepared as OGB's baselines have it:");
        return dataset_change(dataset, (Changes){.mirror = true});
    }
    if (!starts_with(dataset->name, "amazon/") && !starts_with(dataset->name, "coauthor/"))
        return GNN_OK;
    dataset_note(dataset, "it is prepared as PyG has it, with features of 0 and 1:");
    if (!has_mapped_features(dataset)) make_features_flags(dataset->types);
    dataset->edge_weight.data = NULL;
    return dataset_change(dataset, (Changes){.drop_loops = true, .mirror = true, .merge = true});
}
