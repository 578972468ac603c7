#include "runtime/data/point_edges.h"

#include "runtime/base/limits.h"
#include "runtime/data/classes.h"
#include "runtime/data/edges.h"

typedef struct Joined {
    Edges edges;
    Numbers vectors; // kept only in three dimensions
} Joined;

static gnn_status join_graph(Dataset *dataset, int32_t graph, Vicinity vicinity, Pool *scratch,
                             Joined *all) {
    const NodeType *type = dataset->types;
    const Lattice *lattices = dataset->atoms.lattices;
    const int32_t *nodes = dataset->members.index + dataset->members.start[graph];
    int32_t count = dataset->members.start[graph + 1] - dataset->members.start[graph];
    int64_t dimensions = type->dimensions;
    double *coordinates;
    Neighbours found;
    Edges *edges = &all->edges;
    TRY_ARRAY(scratch, coordinates, count * dimensions);
    for (int32_t i = 0; i < count; i++)
        memcpy(coordinates + i * dimensions, type->positions + nodes[i] * dimensions,
               (size_t)dimensions * sizeof(double));
    Points points = {coordinates, count, type->dimensions, lattices ? lattices + graph : NULL};
    TRY(find_neighbours(&points, vicinity, scratch, &found));
    int64_t total = (int64_t)edges->count + found.start[count];
    if (total > MAX_ENTRIES)
        return FAIL(scratch->error, GNN_ERROR_DATA, "its neighbours are over the limit of %d",
                    MAX_ENTRIES);
    TRY_RESERVE(&dataset->pool, edges->senders, total);
    TRY_RESERVE(&dataset->pool, edges->receivers, total);
    if (dimensions == 3)
        TRY_POOL(all->vectors.data, pool_reserve(&dataset->pool, all->vectors.data, 3 * total,
                                                 dtype_bytes(dataset->dtype)));
    for (int32_t i = 0; i < count; i++) {
        for (int32_t j = found.start[i]; j < found.start[i + 1]; j++, edges->count++) {
            edges->senders[edges->count] = nodes[found.items[j].sender];
            edges->receivers[edges->count] = nodes[i];
            for (int axis = 0; all->vectors.data && axis < 3; axis++)
                set_number(all->vectors, 3 * (int64_t)edges->count + axis,
                           offset_to(&points, i, found.items[j], axis));
        }
    }
    return GNN_OK;
}

static gnn_status require_positions(const Dataset *dataset, const char *asker) {
    const NodeType *type = dataset->types;
    if (type->dimensions && !is_typed(dataset)) return GNN_OK;
    return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                "%s needs the positions of one type of nodes, and %s: %s", asker, dataset->name,
                is_typed(dataset)       ? "it has node types"
                : type->positions_fault ? type->positions_fault
                                        : "it has no array pos");
}

gnn_status dataset_join_neighbours(Dataset *dataset, Vicinity vicinity) {
    Joined all = {.vectors.dtype = dataset->dtype};
    TRY(require_positions(dataset, vicinity.radius > 0 ? "radius" : "nearest"));
    if (dataset->target_level == PER_EDGE)
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "%s has targets on its edges, which neighbours would replace", dataset->name);
    for (int32_t graph = 0; graph < dataset->members.rows; graph++) {
        Pool scratch = pool_like(&dataset->pool);
        gnn_status status = join_graph(dataset, graph, vicinity, &scratch, &all);
        pool_clear(&scratch);
        if (status)
            name_subject(dataset->pool.error, phrase("graph %d of %s", graph, dataset->name).text);
        TRY(status);
    }
    if (csr_entries(&dataset->edges))
        dataset_note(dataset, "its own %d edges are replaced by those between neighbours",
                     csr_entries(&dataset->edges));
    dataset->edge_weight.data = dataset->edge_id = dataset->edge_type = NULL;
    dataset->relations = dataset->named_relations = dataset->tidiness = 0;
    dataset->share.is_changed = true;
    TRY(dataset_take_edges(dataset, &all.edges, 1));
    dataset->edge_sets->vectors = all.vectors.data;
    return GNN_OK;
}

gnn_status take_as_force_field(Dataset *dataset) {
    TRY(require_positions(dataset, "a force field"));
    bool has_targets = dataset->target_kind != TARGETS_NONE;
    const char *lack =
        !dataset->atoms.elements
            ? "points of three dimensions, and their atomic numbers as z or as the one column of x"
        : has_targets && !dataset->atoms.energies ? "one energy for each graph as y"
                                                  : NULL;
    if (dataset->preparation.edges || dataset->preparation.features.kind != FEATURES_STORED)
        return FAIL(dataset->pool.error, GNN_ERROR_USAGE,
                    "a force field takes no --features, and no changes to its edges");
    if (lack)
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "a force field needs %s, which %s does not have", lack, dataset->name);
    dataset->atoms.is_force_field = true;
    return has_targets ? take_as_amounts(dataset) : GNN_OK;
}
