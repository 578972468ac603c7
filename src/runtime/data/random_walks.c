#include "runtime/data/random_walks.h"

#include "runtime/base/limits.h"

enum { WALKERS = 16 }; // that set out together, so that one pass over the edges serves them all

static const double MOST_WORK = 1e11; // about a minute

typedef struct Walks {
    const Dataset *dataset;
    int32_t steps;
    double *shares;     // of each node: 1 over the number of edges that it sends
    double *chances[2]; // of each walker at each node, before a step and after it
    double *returns;    // of each node and step
} Walks;

static void take_step(const Walks *w, const int32_t *nodes, int32_t count, const double *before,
                      double *after) {
    const Csr *edges = &w->dataset->edges;
    for (const int32_t *node = nodes; node < nodes + count; node++) {
        double sum[WALKERS] = {0};
        for (int32_t j = edges->start[*node]; j < edges->start[*node + 1]; j++) {
            int64_t sender = edges->index[j];
            for (int k = 0; k < WALKERS; k++)
                sum[k] += w->shares[sender] * before[sender * WALKERS + k];
        }
        memcpy(after + (int64_t)*node * WALKERS, sum, sizeof sum);
    }
}

static void walk_graph(const Walks *w, const int32_t *nodes, int32_t count) {
    for (int32_t first = 0; first < count; first += WALKERS) {
        for (int32_t i = 0; i < count; i++) {
            for (int k = 0; k < WALKERS; k++)
                w->chances[0][(int64_t)nodes[i] * WALKERS + k] = i == first + k;
        }
        for (int32_t step = 0; step < w->steps; step++) {
            double *after = w->chances[(step + 1) % 2];
            take_step(w, nodes, count, w->chances[step % 2], after);
            for (int k = 0; k < WALKERS && first + k < count; k++) {
                int64_t start = nodes[first + k];
                w->returns[start * w->steps + step] = after[start * WALKERS + k];
            }
        }
    }
}

static gnn_status check_work(const Dataset *dataset, int32_t steps) {
    const Csr *members = &dataset->members;
    double work = 0;
    for (int32_t g = 0; g < members->rows; g++) {
        double nodes = members->start[g + 1] - members->start[g], edges = 0;
        for (const int32_t *node = members->index + members->start[g];
             node < members->index + members->start[g + 1]; node++)
            edges += dataset->edges.start[*node + 1] - dataset->edges.start[*node];
        work += steps * nodes * (nodes + edges);
    }
    if (work <= MOST_WORK) return GNN_OK;
    return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                "%s: random-walk:%d would take %.2g operations, over the limit of %.2g; it is for "
                "graphs of up to some ten thousand nodes",
                dataset->name, steps, work, MOST_WORK);
}

static gnn_status append_to_type(Dataset *dataset, int32_t type, const Walks *w, int32_t replaced) {
    NodeType *nodes = &dataset->types[type];
    Features old = nodes->features;
    if (old.width < replaced) replaced = 0;
    int64_t kept = old.width - replaced, width = kept + w->steps;
    if (width > MAX_WIDTH)
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "%s would have %lld features, over the limit of %d", dataset->name,
                    (long long)width, MAX_WIDTH);
    Numbers x = {NULL, dataset->dtype};
    TRY_POOL(x.data,
             pool_array(&dataset->pool, nodes->count * width + replaced, dtype_bytes(x.dtype)));
    for (int32_t id = 0; id < nodes->count; id++) {
        if (old.width) copy_node_features(dataset, type, id, numbers_from(x, id * width));
        copy_numbers(numbers_from(x, id * width + kept),
                     (Numbers){w->returns + (int64_t)(nodes->first + id) * w->steps, DTYPE_F64},
                     w->steps);
    }
    release_features(dataset, old);
    Header header = nodes->header;
    nodes->header.columns = NULL, nodes->header.count = 0;
    if (header.count && header_width(&header) == old.width && kept) {
        for (int32_t c = 0; c < header.count - (replaced > 0); c++)
            TRY(header_add(&dataset->pool, &nodes->header, header.columns[c]));
        TRY(header_add(&dataset->pool, &nodes->header,
                       (InputColumn){"random-walk", .width = w->steps}));
    }
    return dataset_set_dense_features(dataset, type, x.data, (int32_t)width);
}

static gnn_status walk(Dataset *dataset, int32_t steps, int32_t replaced, Pool *scratch) {
    const Csr *members = &dataset->members;
    Walks w = {dataset, steps, .shares = NULL};
    TRY_ZEROS(scratch, w.shares, dataset->nodes);
    TRY_ARRAY(scratch, w.returns, (int64_t)dataset->nodes * steps);
    for (int i = 0; i < 2; i++) TRY_ARRAY(scratch, w.chances[i], (int64_t)dataset->nodes * WALKERS);
    for (int32_t j = 0; j < csr_entries(&dataset->edges); j++) w.shares[dataset->edges.index[j]]++;
    for (int32_t node = 0; node < dataset->nodes; node++)
        w.shares[node] = w.shares[node] > 0 ? 1 / w.shares[node] : 0;
    for (int32_t g = 0; g < members->rows; g++)
        walk_graph(&w, members->index + members->start[g],
                   members->start[g + 1] - members->start[g]);
    for (int32_t t = 0; t < dataset->type_count; t++) TRY(append_to_type(dataset, t, &w, replaced));
    return GNN_OK;
}

gnn_status add_random_walks(Dataset *dataset, int32_t steps, int32_t replaced) {
    if (dataset->share.ranks)
        return FAIL(dataset->pool.error, GNN_ERROR_USAGE,
                    "ranks cannot make random-walk features of a dataset that they already share; "
                    "give --features random-walk:%d on the command line, or to `gnnrun partition`",
                    steps);
    TRY(check_work(dataset, steps));
    Pool scratch = pool_like(&dataset->pool);
    gnn_status status = walk(dataset, steps, replaced, &scratch);
    pool_clear(&scratch);
    return status;
}
