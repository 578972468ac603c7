#include "runtime/data/partition.h"

#include "runtime/order/communities.h"

enum {
    LEAST_NODES_FOR_METIS = 8,      // in each part; with fewer, it leaves parts empty and complains
    MOST_ENTRIES_IN_FULL = 8 << 20, // past that, a sample of the edges cuts as well, and far faster
    MOST_SAMPLED_EDGES = 8,         // of each node
};

static bool trains_example(const Dataset *dataset, int32_t example) {
    return example >= 0 && dataset->roles && dataset->roles[example] & ROLE_TRAIN;
}

static bool trains_node(const Dataset *dataset, int32_t node) {
    return trains_example(dataset, example_of(dataset, node));
}

static int32_t degree_of(const Dataset *dataset, int32_t node) {
    return dataset->edges.start[node + 1] - dataset->edges.start[node];
}

// ---- Dealing out whole groups of nodes ----

static bool trains_group(const Dataset *dataset, const Csr *groups, int32_t group) {
    bool trains =
        dataset->is_set && dataset->target_level == PER_GRAPH && trains_example(dataset, group);
    for (int32_t j = groups->start[group]; j < groups->start[group + 1]; j++)
        trains |= trains_node(dataset, groups->index[j]);
    return trains;
}

// Each goes to the lightest part: first those that train, and then the others.
static gnn_status deal(const Dataset *dataset, const Csr *groups, int32_t parts, Pool *scratch,
                       int32_t *part_of_node) {
    int64_t *loads;
    TRY_ZEROS(scratch, loads, parts);
    for (int trains = 1; trains >= 0; trains--) {
        for (int32_t g = 0; g < groups->rows; g++) {
            if (trains_group(dataset, groups, g) != trains) continue;
            int32_t lightest = 0;
            for (int32_t p = 1; p < parts; p++)
                lightest = loads[p] < loads[lightest] ? p : lightest;
            for (int32_t j = groups->start[g]; j < groups->start[g + 1]; j++) {
                part_of_node[groups->index[j]] = lightest;
                loads[lightest] += 1 + degree_of(dataset, groups->index[j]);
            }
        }
    }
    return GNN_OK;
}

static gnn_status deal_nodes(const Dataset *dataset, int32_t parts, Pool *scratch,
                             int32_t *part_of_node) {
    Csr alone = {.rows = dataset->nodes};
    TRY_ARRAY(scratch, alone.start, dataset->nodes + 1);
    for (int32_t node = 0; node <= dataset->nodes; node++) alone.start[node] = node;
    alone.index = alone.start;
    return deal(dataset, &alone, parts, scratch, part_of_node);
}

// ---- METIS ----

static gnn_status list_neighbours(const Dataset *dataset, Pool *scratch, WeightedGraph *graph) {
    Csr ways[2];
    ways[0] = dataset->edges;
    int32_t nodes = dataset->nodes, *seen_by, count = 0, room = INT32_MAX / 2 / nodes;
    if (csr_entries(ways) > MOST_ENTRIES_IN_FULL) {
        TRY(sample_edges(scratch, &dataset->edges,
                         room < MOST_SAMPLED_EDGES ? room : MOST_SAMPLED_EDGES, ways));
    }
    TRY(csr_transpose(scratch, ways, nodes, &ways[1], NULL));
    TRY_ZEROS(scratch, seen_by, nodes);
    TRY_ZEROS(scratch, graph->start, (int64_t)nodes + 1);
    TRY_ARRAY(scratch, graph->neighbours, 2 * (int64_t)csr_entries(ways));
    for (int32_t node = 0; node < nodes; node++) {
        seen_by[node] = node + 1;
        for (const Csr *way = ways; way < ways + 2; way++) {
            for (int32_t j = way->start[node]; j < way->start[node + 1]; j++) {
                if (seen_by[way->index[j]] == node + 1) continue;
                seen_by[way->index[j]] = node + 1;
                graph->neighbours[count++] = way->index[j];
            }
        }
        graph->start[node + 1] = count;
    }
    pool_release(scratch, ways[1].index);
    if (ways->index != dataset->edges.index) pool_release(scratch, ways->index);
    return GNN_OK;
}

// Without a stored split, any example may come to train.
static bool may_train(const Dataset *dataset, int32_t node) {
    return dataset->roles ? trains_node(dataset, node) : example_of(dataset, node) >= 0;
}

static gnn_status weigh_nodes(const Dataset *dataset, int32_t parts, Pool *scratch,
                              WeightedGraph *graph) {
    int32_t training = 0, *weight;
    for (int32_t node = 0; node < dataset->nodes; node++) training += may_train(dataset, node);
    bool weighs_training = training >= parts && training < dataset->nodes;
    graph->weight_count = 2 + weighs_training;
    TRY_ARRAY(scratch, graph->weights, (int64_t)graph->weight_count * dataset->nodes);
    weight = graph->weights;
    for (int32_t node = 0; node < dataset->nodes; node++) {
        *weight++ = 1;
        *weight++ = degree_of(dataset, node);
        if (weighs_training) *weight++ = may_train(dataset, node);
    }
    return GNN_OK;
}

static gnn_status divide(const Dataset *dataset, int32_t parts, Pool *scratch,
                         int32_t *part_of_node) {
    if (dataset->is_set) return deal(dataset, &dataset->members, parts, scratch, part_of_node);
    if (parts == 1 || dataset->nodes / LEAST_NODES_FOR_METIS < parts ||
        csr_entries(&dataset->edges) < parts) {
        return deal_nodes(dataset, parts, scratch, part_of_node);
    }
    const MpiModule *module;
    WeightedGraph graph = {.nodes = dataset->nodes};
    TRY(load_mpi_module(&module, scratch->error));
    TRY(list_neighbours(dataset, scratch, &graph));
    TRY(weigh_nodes(dataset, parts, scratch, &graph));
    gnn_status status = module->partition(&graph, parts, part_of_node);
    if (!status) return GNN_OK;
    return FAIL(scratch->error, status, "%s: METIS %s", dataset->name,
                status == GNN_ERROR_MEMORY ? "ran out of memory" : "could not partition it");
}

gnn_status choose_parts(const Dataset *dataset, int32_t parts, const Pool *like,
                        int32_t *part_of_node) {
    Pool scratch = pool_like(like);
    gnn_status status = divide(dataset, parts, &scratch, part_of_node);
    pool_clear(&scratch);
    return status;
}

// ---- What came of it ----

static int32_t count_training_graphs(const Dataset *dataset, const int32_t *part_of_node,
                                     int32_t part) {
    const Csr *graphs = &dataset->members;
    int32_t count = 0;
    for (int32_t g = 0; dataset->target_level == PER_GRAPH && g < graphs->rows; g++) {
        bool is_empty = graphs->start[g] == graphs->start[g + 1];
        count += trains_example(dataset, g) &&
                 part == (is_empty ? 0 : part_of_node[graphs->index[graphs->start[g]]]);
    }
    return count;
}

gnn_status describe_parts(const Dataset *dataset, const int32_t *part_of_node, const Csr *members,
                          Text *json) {
    const Csr *edges = &dataset->edges;
    int32_t *seen_by, cut = 0;
    TRY_ZEROS(json->pool, seen_by, dataset->nodes);
    text_add(json, "{\"parts\":[");
    for (int32_t part = 0; part < members->rows; part++) {
        int32_t received = 0, halo = 0,
                training = count_training_graphs(dataset, part_of_node, part);
        for (int32_t i = members->start[part]; i < members->start[part + 1]; i++) {
            int32_t node = members->index[i];
            received += degree_of(dataset, node);
            training += trains_node(dataset, node);
            for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
                if (part_of_node[edges->index[j]] == part) continue;
                cut++;
                halo += seen_by[edges->index[j]] != part + 1;
                seen_by[edges->index[j]] = part + 1;
            }
        }
        text_add(json, "%s{\"nodes\":%d,\"edges\":%d,\"train\":%s,\"halo\":%d}", part ? "," : "",
                 members->start[part + 1] - members->start[part], received,
                 dataset->roles ? phrase("%d", training).text : "null", halo);
    }
    text_add(json, "],\"edges\":%d,\"cut\":%d}", csr_entries(edges), cut);
    return json->status;
}
