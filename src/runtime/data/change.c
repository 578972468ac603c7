#include "runtime/data/change.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/data/classes.h"
#include "runtime/data/point_edges.h"
#include "runtime/data/share.h"

gnn_status dataset_derive(const Dataset *original, Pool pool, Dataset *derived) {
    *derived = *original;
    derived->pool = pool;
    derived->is_derived = true;
    derived->notes = (Text){.pool = &derived->pool};
    text_add(&derived->notes, "%s", text_string(&original->notes));
    TRY_ARRAY(&derived->pool, derived->types, original->type_count);
    memcpy(derived->types, original->types, (size_t)original->type_count * sizeof(NodeType));
    TRY_ARRAY(&derived->pool, derived->edge_sets, original->set_count);
    memcpy(derived->edge_sets, original->edge_sets, (size_t)original->set_count * sizeof(EdgeSet));
    return derived->notes.status;
}

static long long count_edges(const Edges *lists, int32_t count) {
    long long edges = 0;
    for (int32_t r = 0; r < count; r++) edges += lists[r].count;
    return edges;
}

gnn_status dataset_take_out_edges(Dataset *dataset, Edges *lists) {
    Share *share = &dataset->share;
    for (int32_t r = 0; r < dataset->set_count; r++) {
        TRY(dataset_list_edges(dataset, r, &dataset->pool, &lists[r]));
        if (!has_all_edges(dataset)) TRY(join_edges(dataset, r, &lists[r]));
        if (dataset->target_level == PER_EDGE && r == dataset->target_set)
            TRY(number_examples(dataset, &lists[r]));
        dataset_release(dataset, dataset->edge_sets[r].attr.data);
        dataset_release(dataset, dataset->edge_sets[r].times);
        for (int k = 0; k < CHANCE_KINDS; k++)
            dataset_release(dataset, dataset->edge_sets[r].chances[k]);
    }
    void *arrays[] = {dataset->edges.start, dataset->edges.index,      dataset->edge_id,
                      dataset->edge_type,   dataset->edge_weight.data, share->whole_start,
                      share->whole_ids};
    for (size_t i = 0; i < COUNT(arrays); i++) dataset_release(dataset, arrays[i]);
    dataset->edge_weight.data = dataset->edge_id = dataset->edge_type = NULL;
    share->whole_start = share->whole_counts = share->whole_ids = NULL;
    return GNN_OK;
}

// Returns how many edges a clean-up has added or taken away, and moves `before` past it.
static long long count_changes(Dataset *dataset, int32_t clean_up, const Edges *lists,
                               int32_t count, long long *before) {
    long long change = count_edges(lists, count) - *before;
    *before += change;
    dataset->changed_edges |= change ? clean_up : 0;
    return llabs(change);
}

static gnn_status change_edges(Dataset *dataset, Changes changes) {
    Edges *lists;
    int32_t count = dataset->set_count, relations = dataset->relations;
    TRY_ARRAY(&dataset->pool, lists, count);
    TRY(dataset_take_out_edges(dataset, lists));
    for (int32_t r = 0; changes.is_dropped && r < count; r++)
        drop_marked(dataset, &lists[r], changes.is_dropped + dataset->edge_sets[r].first);
    long long before = count_edges(lists, count);
    if (changes.drop_loops) {
        for (int32_t r = 0; r < count; r++) TRY(drop_loops(dataset, &lists[r]));
        dataset_note(dataset, "dropped %lld self-loops",
                     count_changes(dataset, TIDY_LOOPS, lists, count, &before));
    }
    if (changes.mirror) {
        TRY(mirror_relations(dataset, &dataset->pool, &lists, &count));
        dataset_note(dataset, "added %lld reverse edges",
                     count_changes(dataset, TIDY_MIRROR, lists, count, &before));
    }
    if (changes.merge) {
        for (int32_t r = 0; r < count; r++) TRY(merge_duplicates(dataset, &lists[r]));
        dataset_note(dataset, "merged %lld duplicate edges",
                     count_changes(dataset, TIDY_MERGE, lists, count, &before));
    }
    for (int32_t r = 0; changes.dropped && r < count; r++)
        drop_pairs(dataset, &lists[r], changes.dropped);
    TRY(dataset_take_edges(dataset, lists, count));
    if (is_typed(dataset)) return GNN_OK;
    dataset->relations = relations; // though the last type may have had only loops
    return GNN_OK;
}

static gnn_status choose_split(Dataset *dataset, const char *name) {
    dataset->is_split_chosen = true;
    dataset->uses_all_splits = false;
    if (strcmp(name, SEEDED_SPLIT) == 0) {
        dataset->roles = NULL;
        return GNN_OK;
    }
    Text known = {.pool = &dataset->pool};
    for (int32_t s = 0; s < dataset->split_count; s++) {
        const Split *split = &dataset->splits[s];
        if (strcmp(name, split->name) == 0 || strcmp(name, "stored") == 0) {
            dataset->roles = split->roles;
            return GNN_OK;
        }
        text_add(&known, "%s%s", s ? ", " : "", split->name);
    }
    if (dataset->split_count && strcmp(name, "all") == 0) {
        dataset->roles = dataset->splits[0].roles;
        dataset->uses_all_splits = true;
        return GNN_OK;
    }
    return FAIL(dataset->pool.error, GNN_ERROR_USAGE,
                "%s has no split '%s'; it stores %s, and 'seeded' draws one", dataset->name, name,
                known.length ? known.characters : "none");
}

// Parts that already are as they are wanted stay apart.
static gnn_status change_edges_if_asked(Dataset *dataset, Changes changes) {
    int32_t asked = (changes.drop_loops ? TIDY_LOOPS : 0) | (changes.mirror ? TIDY_MIRROR : 0) |
                    (changes.merge ? TIDY_MERGE : 0);
    dataset->preparation.edges |= asked;
    bool is_apart = !has_all_edges(dataset);
    if (is_apart && !(asked & ~dataset->tidiness)) asked = 0;
    if (!asked && !changes.dropped && !changes.is_dropped && !(is_apart && changes.joins))
        return GNN_OK;
    if (is_apart && asked) {
        dataset_note(dataset, "each rank gathers all the edges, to change them; `gnnrun partition` "
                              "takes --drop-loops, --mirror and --merge, and so avoids that");
    }
    dataset->share.is_changed = true;
    dataset->tidiness = (dataset->tidiness & ~(changes.mirror ? TIDY_MERGE : 0)) | asked;
    return change_edges(dataset, changes);
}

// What was made of the old edges is made again of the new ones.
static gnn_status replace_edges(Dataset *dataset, Vicinity vicinity) {
    TRY(dataset_join_neighbours(dataset, vicinity));
    TRY(change_edges_if_asked(dataset, clean_ups_of(dataset->preparation.edges)));
    return dataset_update_features(dataset);
}

gnn_status dataset_change(Dataset *dataset, Changes changes) {
    if (changes.wants_force_field) TRY(take_as_force_field(dataset));
    if (changes.vicinity.radius > 0 || changes.vicinity.nearest)
        TRY(replace_edges(dataset, changes.vicinity));
    TRY(change_edges_if_asked(dataset, changes));
    TRY(dataset_make_features(dataset, changes.features));
    if (changes.wants_classes) TRY(take_as_classes(dataset));
    if (changes.wants_amounts) TRY(take_as_amounts(dataset));
    if (changes.positive) TRY(choose_positive_class(dataset, changes.positive));
    if (changes.split) TRY(choose_split(dataset, changes.split));
    return dataset->notes.status;
}

gnn_status dataset_change_as(Dataset *dataset, const gnn_dataset_options *options) {
    Changes changes = {options->drop_loops, options->mirror, options->merge,
                       .positive = options->positive, .split = options->split};
    dataset->is_positive_chosen = options->positive != NULL;
    TRY(parse_features(options->features, &changes.features, dataset->pool.error));
    dataset->preparation.edges |= dataset->tidiness;
    dataset->changed_edges = 0; // what a format does to its edges is no choice of the user's
    TRY(dataset_change(dataset, changes));
    dataset->opening = dataset->preparation;
    dataset->opening.features.is_chosen = options->features != NULL;
    return options->ranks && !dataset->share.ranks ? share_whole(dataset, options->ranks) : GNN_OK;
}
