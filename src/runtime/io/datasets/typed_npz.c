// Reads a .npz whose arrays are named as in paper/x and author/writes/paper/edge_index. Types and
// relations are numbered in the order of their names, so the order of the arrays plays no part.
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/reading/npz_parts.h"

typedef struct Groups {
    Parts *items;
    int32_t count, limit;
    const char *noun;
} Groups;

typedef struct Typed {
    Dataset *dataset;
    Parts own; // the targets of graphs
    Groups types, relations;
    EdgeList *lists;
    Text unused;
} Typed;

// The group whose name is the first `length` characters, which is added if it is new.
static gnn_status find_group(Dataset *dataset, Groups *groups, const char *name, size_t length,
                             int32_t *found) {
    for (*found = 0; *found < groups->count; ++*found) {
        const char *known = groups->items[*found].name;
        if (strncmp(known, name, length) == 0 && !known[length]) return GNN_OK;
    }
    if (groups->count == groups->limit) {
        return FAIL(dataset->pool.error, GNN_ERROR_DATA, "its %s are over the limit of %d",
                    groups->noun, groups->limit);
    }
    char *copy;
    TRY_ZEROS(&dataset->pool, copy, (int64_t)length + 1);
    TRY_RESERVE(&dataset->pool, groups->items, groups->count + 1);
    groups->items[groups->count++] =
        (Parts){.dataset = dataset, .name = memcpy(copy, name, length)};
    return GNN_OK;
}

static gnn_status choose(void *state, const char *name, Destination *destination) {
    Typed *file = state;
    const char *last = strrchr(name, '/');
    int slashes = 0, index;
    for (const char *c = name; *c; c++) slashes += *c == '/';
    if (*name == '/' || strstr(name, "//") || slashes == 2 || slashes > 3) return GNN_OK;
    Part part = !last          ? find_part(name, Y, GRAPH_IDS)
                : slashes == 1 ? find_part(last + 1, NUM_NODES, TEST_MASK)
                               : find_part(last + 1, EDGE_INDEX, EDGE_TEST_MASK);
    if (part == PART_COUNT) return GNN_OK;
    Groups *groups = slashes == 1 ? &file->types : &file->relations;
    if (last) TRY(find_group(file->dataset, groups, name, (size_t)(last - name), &index));
    *destination = destination_of(last ? &groups->items[index] : &file->own, part);
    return GNN_OK;
}

static gnn_status within(const Parts *parts, gnn_status status) {
    if (status && parts->name) name_subject(parts->dataset->pool.error, parts->name);
    return status;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const Parts *)left)->name, ((const Parts *)right)->name);
}

// A type that only a relation names has nodes too.
static gnn_status find_ends(Typed *file) {
    for (int32_t r = 0; r < file->relations.count; r++) {
        const char *name = file->relations.items[r].name, *receivers = strrchr(name, '/') + 1;
        TRY(find_group(file->dataset, &file->types, name, strcspn(name, "/"),
                       &file->lists[r].sender_type));
        TRY(find_group(file->dataset, &file->types, receivers, strlen(receivers),
                       &file->lists[r].receiver_type));
    }
    return GNN_OK;
}

static gnn_status list_relations(Typed *file) {
    Groups *relations = &file->relations;
    qsort(relations->items, (size_t)relations->count, sizeof(Parts), by_name);
    TRY_ARRAY(&file->dataset->pool, file->lists, relations->count);
    for (int32_t r = 0; r < relations->count; r++) {
        Parts *parts = &relations->items[r];
        if (!has_edges(parts)) TRY(check_partial_edges(parts));
        if (!has_edges(parts))
            return FAIL(file->dataset->pool.error, GNN_ERROR_DATA,
                        "it has no array named %s/edge_index", parts->name);
        TRY(within(parts, list_edges(parts, &file->unused, &file->lists[r])));
    }
    TRY(find_ends(file));
    qsort(file->types.items, (size_t)file->types.count, sizeof(Parts), by_name);
    return find_ends(file);
}

static gnn_status take_types(Typed *file) {
    int64_t *named;
    TRY_ZEROS(&file->dataset->pool, named, file->types.count);
    for (int32_t r = 0; r < file->relations.count; r++) {
        const EdgeList *list = &file->lists[r];
        for (int at_sender = 0; at_sender < 2; at_sender++) {
            int64_t count = nodes_named(&file->relations.items[r], list, at_sender);
            int64_t *most = &named[at_sender ? list->sender_type : list->receiver_type];
            if (count > *most) *most = count;
        }
    }
    for (int32_t t = 0; t < file->types.count; t++)
        TRY(within(&file->types.items[t], take_nodes(&file->types.items[t], named[t])));
    return GNN_OK;
}

static gnn_status take_graphs(Typed *file) {
    Dataset *dataset = file->dataset;
    const Parts *types = file->types.items;
    int32_t *graph_of_node = NULL;
    if (types[0].of[BATCH].data) TRY_ARRAY(&dataset->pool, graph_of_node, dataset->nodes);
    for (int32_t t = 0; t < file->types.count; t++) {
        const int32_t *batch = types[t].of[BATCH].data;
        if (!batch != !graph_of_node) {
            return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                        "it has %s/batch, and so needs %s/batch too", types[batch ? t : 0].name,
                        types[batch ? 0 : t].name);
        }
        if (batch)
            memcpy(graph_of_node + dataset->types[t].first, batch,
                   (size_t)dataset->types[t].count * sizeof *batch);
        pool_release(&dataset->pool, types[t].of[BATCH].data);
    }
    TRY(dataset_set_graphs(dataset, graph_of_node));
    pool_release(&dataset->pool, graph_of_node);
    return GNN_OK;
}

static gnn_status take_the_targets(Typed *file) {
    Parts *chosen = NULL;
    int32_t type = OF_GRAPHS;
    for (int32_t t = OF_GRAPHS; t < file->types.count; t++) {
        Parts *parts = t == OF_GRAPHS ? &file->own : &file->types.items[t];
        if (!parts->of[Y].data) continue;
        if (chosen) {
            return FAIL(file->dataset->pool.error, GNN_ERROR_DATA,
                        "it has both %s%sy and %s/y; keep the one that is to be learnt",
                        chosen->name ? chosen->name : "", chosen->name ? "/" : "", parts->name);
        }
        chosen = parts, type = t;
    }
    for (int32_t t = OF_GRAPHS; chosen && t < file->types.count; t++) {
        const Array *of = t == OF_GRAPHS ? file->own.of : file->types.items[t].of;
        if (t == type || !(of[TRAIN_MASK].data || of[VAL_MASK].data || of[TEST_MASK].data))
            continue;
        return FAIL(file->dataset->pool.error, GNN_ERROR_DATA,
                    "its masks must stand beside its targets, as %s%strain_mask does",
                    chosen->name ? chosen->name : "", chosen->name ? "/" : "");
    }
    return chosen ? within(chosen, take_targets(chosen, type)) : GNN_OK;
}

gnn_status read_typed_npz(Reading *reading, File *archive) {
    Dataset *dataset = reading->dataset;
    Typed file = {.dataset = dataset,
                  .own.dataset = dataset,
                  .types = {.limit = MAX_NODE_TYPES, .noun = "node types"},
                  .relations = {.limit = MAX_RELATIONS, .noun = "relations"},
                  .unused.pool = &reading->scratch};
    TRY(npz_read(&dataset->pool, &reading->files, archive, (Chooser){choose, &file}, &file.unused));
    if (!file.relations.count) return GNN_OK;
    TRY(list_relations(&file));
    TRY(take_types(&file));
    for (int32_t r = 0; r < file.relations.count; r++) {
        TRY(within(&file.relations.items[r],
                   check_offsets(&file.relations.items[r], &file.lists[r])));
    }
    TRY(dataset_set_edges(dataset, file.lists, file.relations.count));
    for (int32_t r = 0; r < file.relations.count; r++) {
        release_edges(&file.relations.items[r]);
        TRY(take_edge_attr(&file.relations.items[r], r));
    }
    count_named_graphs(&file.own);
    TRY(take_graphs(&file));
    for (int32_t t = 0; t < file.types.count; t++)
        TRY(within(&file.types.items[t], take_features(&file.types.items[t], t)));
    reading->unused = file.unused;
    TRY(take_the_targets(&file));
    for (int32_t r = 0; r < file.relations.count; r++) {
        Parts *parts = &file.relations.items[r];
        if (parts->of[EDGE_Y].data && dataset->target_level == PER_EDGE)
            return REFUSE(reading, "both %s and %s have edge_y; keep the one that is to be learnt",
                          dataset->edge_sets[dataset->target_set].name, parts->name);
        TRY(within(parts, take_edge_targets(parts, r, &reading->unused)));
    }
    return take_file_parts(&file.own);
}
