// A dataset's nodes, edges and graphs.
#include "runtime/data/dataset.h"

#include <math.h>
#include <string.h>

#include "runtime/base/limits.h"

gnn_status dataset_add_nodes(Dataset *dataset, const char *type_name, int64_t count) {
    Pool *pool = &dataset->pool;
    if (count < 0 || dataset->nodes + count > MAX_NODES) {
        return FAIL(pool->error, GNN_ERROR_DATA, "it has %lld nodes, outside the limits of 0 to %d",
                    (long long)(count < 0 ? count : dataset->nodes + count), MAX_NODES);
    }
    TRY_RESERVE(pool, dataset->types, dataset->type_count + 1);
    dataset->types[dataset->type_count++] =
        (NodeType){.name = type_name, .first = dataset->nodes, .count = (int32_t)count};
    dataset->nodes += (int32_t)count;
    dataset->examples = dataset->types[0].count;
    return GNN_OK;
}

static gnn_status check_ends(const Dataset *dataset, const EdgeList *list, bool at_sender) {
    const NodeType *type = &dataset->types[at_sender ? list->sender_type : list->receiver_type];
    const int32_t *ends = at_sender ? list->senders : list->receivers;
    for (int32_t e = 0; e < list->count; e++) {
        if ((uint32_t)ends[e] < (uint32_t)type->count) continue;
        return FAIL(
            dataset->pool.error, GNN_ERROR_DATA,
            "%s: the %s of edge %d is node %d, which is out of range: there are %d nodes%s%s, "
            "and ids count from 0%s",
            list->source, at_sender ? "sender" : "receiver", e, ends[e], type->count,
            type->name ? " of the type " : "", type->name ? type->name : "",
            type->name ? " in each type" : "");
    }
    return GNN_OK;
}

static gnn_status check_list(const Dataset *dataset, const EdgeList *list) {
    TRY(check_ends(dataset, list, true));
    TRY(check_ends(dataset, list, false));
    for (int32_t e = 0; list->weights.data && e < list->count; e++) {
        double weight = number_at(list->weights, e);
        if (isfinite(weight)) continue;
        return FAIL(dataset->pool.error, GNN_ERROR_DATA, "edge_weight[%d] is %s", e,
                    isnan(weight) ? "NaN" : "infinite");
    }
    return GNN_OK;
}

static EdgeOrder order_of(const EdgeList *list) {
    const int32_t *senders = list->senders, *receivers = list->receivers;
    bool by_receiver = true, by_sender = true;
    for (int32_t e = 1; e < list->count && (by_receiver || by_sender); e++) {
        bool rises = receivers[e - 1] <= receivers[e];
        by_receiver &= rises;
        by_sender &= senders[e - 1] < senders[e] || (senders[e - 1] == senders[e] && rises);
    }
    return by_receiver ? EDGES_BY_RECEIVER : by_sender ? EDGES_BY_SENDER : EDGES_UNSORTED;
}

gnn_status dataset_edge_ids(const Dataset *dataset, Pool *pool, const int32_t **ids) {
    *ids = dataset->edge_id;
    if (*ids) return GNN_OK;
    const int32_t *senders = dataset->edges.index;
    int32_t *made, *next, count = csr_entries(&dataset->edges);
    TRY_ARRAY(pool, made, count);
    *ids = made;
    if (dataset->edge_order == EDGES_BY_RECEIVER) {
        for (int32_t j = 0; j < count; j++) made[j] = j;
        return GNN_OK;
    }
    TRY_ZEROS(pool, next, (int64_t)dataset->nodes + 1);
    for (int32_t j = 0; j < count; j++) next[senders[j] + 1]++;
    for (int32_t node = 0; node < dataset->nodes; node++) next[node + 1] += next[node];
    for (int32_t j = 0; j < count; j++) made[j] = next[senders[j]]++;
    pool_release(pool, next);
    return GNN_OK;
}

gnn_status dataset_edge_ends(const Dataset *dataset, int32_t set, Pool *pool, int32_t **senders,
                             int32_t **receivers) {
    const EdgeSet *own = &dataset->edge_sets[set];
    const Csr *edges = &dataset->edges;
    const int32_t *ids;
    TRY(dataset_edge_ids(dataset, pool, &ids));
    TRY_ARRAY(pool, *senders, own->count);
    TRY_ARRAY(pool, *receivers, own->count);
    for (int32_t node = 0; node < edges->rows; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            int32_t e = ids[j] - own->first;
            if (e >= 0 && e < own->count) (*senders)[e] = edges->index[j], (*receivers)[e] = node;
        }
    }
    if (ids != dataset->edge_id) pool_release(pool, (void *)ids);
    return GNN_OK;
}

// From the order of the edge ids to that of the entries.
static gnn_status sort_by_receiver(Dataset *dataset, Numbers given, void **sorted) {
    const int32_t *ids;
    int32_t count = csr_entries(&dataset->edges);
    TRY(dataset_edge_ids(dataset, &dataset->pool, &ids));
    TRY_POOL(*sorted, pool_array(&dataset->pool, count, dtype_bytes(given.dtype)));
    for (int32_t j = 0; j < count; j++)
        set_number((Numbers){*sorted, given.dtype}, j, number_at(given, ids[j]));
    if (ids != dataset->edge_id) pool_release(&dataset->pool, (void *)ids);
    return GNN_OK;
}

// Sorted senders are known from their counts, so the CSR's columns can take their place.
static gnn_status transpose_in_place(Pool *pool, const EdgeList *all, Csr *edges) {
    int32_t *sent, *cursor;
    TRY_ZEROS(pool, sent, edges->rows);
    TRY_ZEROS(pool, edges->start, (int64_t)edges->rows + 2);
    cursor = edges->start + 1;
    for (int32_t e = 0; e < all->count; e++)
        sent[all->senders[e]]++, cursor[all->receivers[e] + 1]++;
    for (int32_t node = 0; node < edges->rows; node++) cursor[node + 1] += cursor[node];
    edges->index = (int32_t *)all->senders;
    for (int32_t node = 0, e = 0; node < edges->rows; node++) {
        for (int32_t end = e + sent[node]; e < end; e++) {
            prefetch_place(edges->index, cursor, all->receivers + e, all->count - e);
            edges->index[cursor[all->receivers[e]]++] = node;
        }
    }
    pool_release(pool, sent);
    return GNN_OK;
}

// The list has the dataset's numbers for its nodes.
static gnn_status group_edges(Dataset *dataset, const EdgeList *all) {
    Pool *pool = &dataset->pool;
    Csr *edges = &dataset->edges;
    *edges = (Csr){.rows = dataset->nodes};
    dataset->edge_order = order_of(all);
    bool keeps_ids = dataset->edge_order == EDGES_UNSORTED;
    if (all->is_given_up && dataset->edge_order == EDGES_BY_SENDER) {
        TRY(transpose_in_place(pool, all, edges));
    } else {
        TRY(csr_group(pool, all->receivers, keeps_ids ? NULL : all->senders, all->count,
                      dataset->nodes, edges));
    }
    edges->columns = dataset->nodes;
    if (all->is_given_up) pool_release(pool, (void *)all->receivers);
    if (keeps_ids) {
        dataset->edge_id = edges->index;
        TRY_ARRAY(pool, edges->index, all->count);
        for (int32_t j = 0; j < all->count; j++)
            edges->index[j] = all->senders[dataset->edge_id[j]];
    }
    if (all->is_given_up && edges->index != all->senders) pool_release(pool, (void *)all->senders);
    dataset->edge_weight.dtype = dataset->dtype;
    return all->weights.data ? sort_by_receiver(dataset, all->weights, &dataset->edge_weight.data)
                             : GNN_OK;
}

// A relation without weights has weights of 1.
static gnn_status join_relations(Dataset *dataset, const EdgeList *lists, int32_t edges,
                                 bool weighted) {
    Pool *pool = &dataset->pool;
    int32_t *columns;
    TRY_ARRAY(pool, columns, 3 * (int64_t)edges);
    int32_t *senders = columns, *receivers = senders + edges, *types = receivers + edges;
    Numbers weights = {NULL, dataset->dtype};
    if (weighted) TRY_POOL(weights.data, pool_array(pool, edges, dtype_bytes(weights.dtype)));
    for (int32_t r = 0, id = 0; r < dataset->set_count; r++) {
        const EdgeList *list = &lists[r];
        for (int32_t e = 0; e < list->count; e++, id++) {
            senders[id] = dataset->types[list->sender_type].first + list->senders[e];
            receivers[id] = dataset->types[list->receiver_type].first + list->receivers[e];
            types[id] = r;
            if (weighted)
                set_number(weights, id, list->weights.data ? number_at(list->weights, e) : 1);
        }
        if (!list->is_given_up) continue;
        pool_release(pool, (void *)list->senders);
        pool_release(pool, (void *)list->receivers);
    }
    TRY(group_edges(dataset, &(EdgeList){.count = edges,
                                         .senders = senders,
                                         .receivers = receivers,
                                         .weights = weights}));
    TRY(dataset_set_edge_types(dataset, types));
    dataset->relations = dataset->set_count;
    pool_release(pool, columns);
    pool_release(pool, weights.data);
    return GNN_OK;
}

gnn_status dataset_set_edges(Dataset *dataset, const EdgeList *lists, int32_t count) {
    TRY_ARRAY(&dataset->pool, dataset->edge_sets, count);
    dataset->set_count = count;
    int64_t edges = 0;
    bool weighted = false;
    for (int32_t r = 0; r < count; r++) {
        const EdgeList *list = &lists[r];
        gnn_status status = check_list(dataset, list);
        if (status && list->name) name_subject(dataset->pool.error, list->name);
        TRY(status);
        dataset->edge_sets[r] = (EdgeSet){
            list->name,          list->sender_type,
            list->receiver_type, (int32_t)edges,
            list->count,         .lacks_weights = is_typed(dataset) && !list->weights.data};
        edges += list->count;
        weighted |= list->weights.data != NULL;
        if (edges > MAX_ENTRIES) {
            return FAIL(dataset->pool.error, GNN_ERROR_DATA, "its edges are over the limit of %d",
                        MAX_ENTRIES);
        }
    }
    return is_typed(dataset) ? join_relations(dataset, lists, (int32_t)edges, weighted)
                             : group_edges(dataset, lists);
}

gnn_status dataset_set_edge_attr(Dataset *dataset, int32_t set, Numbers attr, int32_t width) {
    EdgeSet *edges = &dataset->edge_sets[set];
    for (int64_t i = 0; i < (int64_t)edges->count * width; i++) {
        if (!isnan(number_at(attr, i))) continue;
        return FAIL(dataset->pool.error, GNN_ERROR_DATA, "edge_attr: feature %d of edge %d is NaN",
                    (int)(i % width), (int)(i / width));
    }
    edges->attr = attr;
    edges->attr_width = width;
    return GNN_OK;
}

gnn_status dataset_set_edge_types(Dataset *dataset, const int32_t *types) {
    int32_t relations = 1;
    for (int32_t e = 0; e < csr_entries(&dataset->edges); e++) {
        if (types[e] < 0 || types[e] >= MAX_RELATIONS) {
            return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                        "edge_type[%d] is %d, which is out of range: types are from 0 to %d", e,
                        types[e], MAX_RELATIONS - 1);
        }
        if (types[e] >= relations) relations = types[e] + 1;
    }
    void *sorted;
    TRY(sort_by_receiver(dataset, (Numbers){(void *)types, DTYPE_I32}, &sorted));
    dataset->edge_type = sorted;
    dataset->relations = relations;
    return GNN_OK;
}

// As the user knows it: "7", or "paper 7".
static Phrase name_node(const Dataset *dataset, int32_t node) {
    const NodeType *type = dataset->types;
    while (!is_of_type(type, node)) type++;
    return type->name ? phrase("%s %d", type->name, node - type->first) : phrase("%d", node);
}

static gnn_status check_edges_stay_inside(const Dataset *dataset, const int32_t *graph_of_node) {
    const Csr *edges = &dataset->edges;
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            int32_t sender = edges->index[j];
            if (graph_of_node[sender] == graph_of_node[node]) continue;
            return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                        "the edge %s -> %s joins graph %d to graph %d; in a set of graphs, "
                        "edge_index numbers the nodes across the whole set",
                        name_node(dataset, sender).text, name_node(dataset, node).text,
                        graph_of_node[sender], graph_of_node[node]);
        }
    }
    return GNN_OK;
}

gnn_status dataset_set_graphs(Dataset *dataset, const int32_t *graph_of_node) {
    Pool *pool = &dataset->pool;
    dataset->is_set = graph_of_node != NULL;
    if (!graph_of_node) {
        int32_t *zeros;
        TRY_ZEROS(pool, zeros, dataset->nodes);
        TRY(csr_group(pool, zeros, NULL, dataset->nodes, 1, &dataset->members));
        pool_release(pool, zeros);
        return GNN_OK;
    }
    int32_t graphs = dataset->members.rows; // where the last ones are known to be empty
    for (int32_t node = 0; node < dataset->nodes; node++) {
        int32_t graph = graph_of_node[node];
        if (graph < 0 || graph >= MAX_NODES) {
            return FAIL(pool->error, GNN_ERROR_DATA,
                        "batch[%s] is %d, which is out of range: graphs count from 0, up to %d",
                        name_node(dataset, node).text, graph, MAX_NODES);
        }
        if (graph >= graphs) graphs = graph + 1;
    }
    TRY(check_edges_stay_inside(dataset, graph_of_node));
    return csr_group(pool, graph_of_node, NULL, dataset->nodes, graphs, &dataset->members);
}

gnn_status dataset_graph_of_node(const Dataset *dataset, Pool *pool, int32_t **graph_of_node) {
    const Csr *members = &dataset->members;
    TRY_ARRAY(pool, *graph_of_node, dataset->nodes);
    for (int32_t g = 0; g < members->rows; g++) {
        for (int32_t j = members->start[g]; j < members->start[g + 1]; j++)
            (*graph_of_node)[members->index[j]] = g;
    }
    return GNN_OK;
}

gnn_status dataset_check_graphs(const Dataset *dataset, Pool *scratch) {
    int32_t *graph_of_node;
    TRY(dataset_graph_of_node(dataset, scratch, &graph_of_node));
    return check_edges_stay_inside(dataset, graph_of_node);
}
