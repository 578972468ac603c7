#include "runtime/data/edges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/data/encoding.h"
#include "runtime/data/schema.h"

void list_edge_arrays(Edges *edges, DType real, EdgeArray arrays[EDGE_ARRAYS]) {
    const EdgeArray all[EDGE_ARRAYS] = {{"senders", (void **)&edges->senders, DTYPE_I32, 1},
                                        {"receivers", (void **)&edges->receivers, DTYPE_I32, 1},
                                        {"edge_type", (void **)&edges->types, DTYPE_I32, 1},
                                        {"edge_weight", &edges->weights, real, 1},
                                        {"edge_mask", &edges->chances[CHANCE_MASK], real, 1},
                                        {"edge_prob", &edges->chances[CHANCE_PROB], real, 1},
                                        {"edge_time", &edges->times, real, 1},
                                        {"edge_attr", &edges->attr, real, edges->attr_width}};
    memcpy(arrays, all, sizeof all);
}

void release_edge_arrays(Pool *pool, Edges *edges) {
    EdgeArray arrays[EDGE_ARRAYS];
    list_edge_arrays(edges, DTYPE_F32, arrays);
    for (int i = 0; i < EDGE_ARRAYS; i++) pool_release(pool, *arrays[i].data);
    pool_release(pool, edges->origins);
}

gnn_status number_examples(Dataset *dataset, Edges *edges) {
    TRY_ARRAY(&dataset->pool, edges->origins, edges->count);
    for (int32_t e = 0; e < edges->count; e++) edges->origins[e] = e;
    return GNN_OK;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const Edges *)left)->name, ((const Edges *)right)->name);
}

gnn_status dataset_take_edges(Dataset *dataset, Edges *lists, int32_t count) {
    Pool *pool = &dataset->pool;
    if (count > MAX_RELATIONS) {
        return FAIL(pool->error, GNN_ERROR_DATA, "its relations are over the limit of %d",
                    MAX_RELATIONS);
    }
    if (is_typed(dataset)) qsort(lists, (size_t)count, sizeof *lists, by_name);
    EdgeList *given;
    TRY_ARRAY(pool, given, count);
    for (int32_t r = 0; r < count; r++) {
        const Edges *e = &lists[r];
        given[r] = (EdgeList){e->name,
                              "the edges",
                              e->sender_type,
                              e->receiver_type,
                              e->count,
                              e->senders,
                              e->receivers,
                              {e->weights, dataset->dtype},
                              .is_given_up = true};
    }
    TRY(dataset_set_edges(dataset, given, count));
    pool_release(pool, given);
    for (int32_t r = 0; r < count; r++) {
        const Edges *e = &lists[r];
        if (e->types) TRY(dataset_set_edge_types(dataset, e->types));
        if (e->attr)
            TRY(dataset_set_edge_attr(dataset, r, (Numbers){e->attr, dataset->dtype},
                                      e->attr_width));
        dataset->edge_sets[r].header = e->header;
        dataset->edge_sets[r].times = e->times;
        dataset->edge_sets[r].attr_fault = e->attr_fault;
        memcpy(dataset->edge_sets[r].chances, e->chances, sizeof e->chances);
        for (int k = 0; e->chances_faults && k < CHANCE_KINDS; k++)
            dataset->edge_sets[r].chances_faults[k] = e->chances_faults[k];
        if (e->origins) TRY(dataset_move_examples(dataset, e->origins, e->count));
        if (e->origins) dataset->target_set = r;
        pool_release(pool, e->origins);
        pool_release(pool, e->types);
        pool_release(pool, e->weights);
    }
    return GNN_OK;
}

gnn_status dataset_hold_out(Dataset *dataset, int part, const Edges *links) {
    Pairs pairs = {links->count, links->count, links->senders, links->receivers, links->types};
    for (int32_t i = 0; i < pairs.count; i++) {
        pairs.senders[i] += dataset->types[links->sender_type].first;
        pairs.receivers[i] += dataset->types[links->receiver_type].first;
        if (pairs.types && pairs.types[i] >= dataset->relations)
            dataset->relations = pairs.types[i] + 1;
    }
    TRY_RESERVE(&dataset->pool, dataset->held_out, dataset->held_out_count + 1);
    dataset->held_out[dataset->held_out_count++] = (HeldOut){links->name, part, pairs};
    return GNN_OK;
}

// Gives `edges` new arrays, of the kinds that the flags and its present arrays ask for.
static gnn_status allocate(Pool *pool, DType dtype, bool typed, bool weighted, Edges *edges) {
    TRY_ARRAY(pool, edges->senders, edges->count);
    TRY_ARRAY(pool, edges->receivers, edges->count);
    if (typed) TRY_ARRAY(pool, edges->types, edges->count);
    if (edges->origins) TRY_ARRAY(pool, edges->origins, edges->count);
    if (weighted) TRY_POOL(edges->weights, pool_array(pool, edges->count, dtype_bytes(dtype)));
    for (int k = 0; k < CHANCE_KINDS; k++) {
        if (edges->chances[k])
            TRY_POOL(edges->chances[k], pool_array(pool, edges->count, dtype_bytes(dtype)));
    }
    if (edges->times) TRY_POOL(edges->times, pool_array(pool, edges->count, dtype_bytes(dtype)));
    int64_t values = (int64_t)edges->count * edges->attr_width;
    if (edges->attr_width) TRY_POOL(edges->attr, pool_array(pool, values, dtype_bytes(dtype)));
    return GNN_OK;
}

gnn_status dataset_list_edges(const Dataset *dataset, int32_t set, Pool *pool, Edges *edges) {
    const EdgeSet *own = &dataset->edge_sets[set];
    const NodeType *from = &dataset->types[own->senders], *to = &dataset->types[own->receivers];
    *edges =
        (Edges){own->name, own->senders, own->receivers, own->count, .attr_width = own->attr_width};
    memcpy(edges->chances, own->chances, sizeof own->chances);
    edges->chances_faults = own->chances_faults;
    edges->times = own->times;
    edges->header = own->header;
    edges->attr_fault = own->attr_fault;
    TRY(allocate(pool, dataset->dtype, dataset->edge_type && !is_typed(dataset),
                 dataset->edge_weight.data && !own->lacks_weights, edges));
    for (int64_t e = 0; edges->attr && e < own->count; e++)
        copy_edge_features(
            own, e, numbers_from((Numbers){edges->attr, dataset->dtype}, e * own->attr_width));
    for (int k = 0; k < CHANCE_KINDS; k++) {
        if (own->chances[k])
            memcpy(edges->chances[k], own->chances[k],
                   (size_t)own->count * dtype_bytes(dataset->dtype));
    }
    if (own->times)
        memcpy(edges->times, own->times, (size_t)own->count * dtype_bytes(dataset->dtype));
    const int32_t *ids, *start = dataset->edges.start + to->first;
    TRY(dataset_edge_ids(dataset, pool, &ids));
    for (int32_t node = 0; node < to->count; node++) {
        for (int32_t j = start[node]; j < start[node + 1]; j++) {
            int32_t e = ids[j] - own->first;
            if (e < 0 || e >= own->count) continue;
            edges->senders[e] = dataset->edges.index[j] - from->first;
            edges->receivers[e] = node;
            if (edges->types) edges->types[e] = dataset->edge_type[j];
            if (edges->weights)
                set_number((Numbers){edges->weights, dataset->dtype}, e,
                           number_at(dataset->edge_weight, j));
        }
    }
    if (ids != dataset->edge_id) pool_release(pool, (void *)ids);
    return GNN_OK;
}

void copy_edge(DType dtype, Edges *to, int64_t place, const Edges *from, int64_t e, bool reversed) {
    int32_t ends[] = {from->senders[e], from->receivers[e]};
    to->senders[place] = ends[reversed];
    to->receivers[place] = ends[!reversed];
    if (from->types) to->types[place] = from->types[e];
    if (from->origins && to->origins) to->origins[place] = reversed ? -1 : from->origins[e];
    int64_t size = (int64_t)dtype_bytes(dtype), row = size * from->attr_width;
    char *const reals[][2] = {{to->weights, from->weights},
                              {to->times, from->times},
                              {to->chances[CHANCE_MASK], from->chances[CHANCE_MASK]},
                              {to->chances[CHANCE_PROB], from->chances[CHANCE_PROB]}};
    for (size_t i = 0; i < COUNT(reals); i++) {
        if (reals[i][1]) memmove(reals[i][0] + place * size, reals[i][1] + e * size, (size_t)size);
    }
    if (from->attr)
        memmove((char *)to->attr + place * row, (char *)from->attr + e * row, (size_t)row);
}

gnn_status allocate_edges_like(Dataset *dataset, const Edges *model, int64_t count, Edges *made) {
    if (count > MAX_ENTRIES) {
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "mirrored, it has %lld edges, over the limit of %d", (long long)count,
                    MAX_ENTRIES);
    }
    *made = *model;
    made->count = (int32_t)count;
    return allocate(&dataset->pool, dataset->dtype, model->types, model->weights, made);
}

gnn_status make_empty_edges(Dataset *dataset, const EdgeSchema *relation, Edges *made) {
    *made = (Edges){relation->name, relation->senders, relation->receivers,
                    .attr_width = relation->features.width, .header = relation->features.header};
    return allocate(&dataset->pool, dataset->dtype, false, relation->is_weighted, made);
}

gnn_status drop_loops(Dataset *dataset, Edges *edges) {
    if (edges->sender_type != edges->receiver_type) return GNN_OK;
    int32_t kept = 0;
    for (int32_t e = 0; e < edges->count; e++) {
        if (edges->senders[e] != edges->receivers[e])
            copy_edge(dataset->dtype, edges, kept++, edges, e, false);
    }
    edges->count = kept;
    return GNN_OK;
}

void drop_pairs(const Dataset *dataset, Edges *edges, const PairSet *pairs) {
    int32_t kept = 0, from = dataset->types[edges->sender_type].first,
            to = dataset->types[edges->receiver_type].first;
    for (int32_t e = 0; e < edges->count; e++) {
        if (!has_pair(pairs, from + edges->senders[e], to + edges->receivers[e]))
            copy_edge(dataset->dtype, edges, kept++, edges, e, false);
    }
    edges->count = kept;
}

void drop_marked(const Dataset *dataset, Edges *edges, const bool *is_dropped) {
    int32_t kept = 0;
    for (int32_t e = 0; e < edges->count; e++) {
        if (!is_dropped[e]) copy_edge(dataset->dtype, edges, kept++, edges, e, false);
    }
    edges->count = kept;
}

// What an edge is sorted by. Where direction is ignored, the lower end comes first.
typedef enum Key { TYPE, RECEIVER, SENDER, HIGHER_END, LOWER_END } Key;

static int32_t key_of(const Edges *edges, Key key, int32_t e) {
    if (key == TYPE) return edges->types ? edges->types[e] : 0;
    int32_t sender = edges->senders[e], receiver = edges->receivers[e];
    if (key == SENDER || key == RECEIVER) return key == SENDER ? sender : receiver;
    return (sender < receiver) == (key == LOWER_END) ? sender : receiver;
}

static bool are_alike(const Edges *edges, const Key keys[3], int32_t a, int32_t b) {
    for (int k = 2; k >= 0; k--) {
        if (key_of(edges, keys[k], a) != key_of(edges, keys[k], b)) return false;
    }
    return true;
}

// The edge ids, sorted stably by each key in turn.
static gnn_status sort_edges(Pool *pool, const Edges *edges, const Key keys[3], int32_t **order) {
    int32_t *values;
    TRY_ARRAY(pool, values, edges->count);
    *order = NULL;
    for (int k = edges->types ? 0 : 1; k < 3; k++) {
        int32_t largest = 0;
        for (int32_t i = 0; i < edges->count; i++) {
            values[i] = key_of(edges, keys[k], *order ? (*order)[i] : i);
            if (values[i] > largest) largest = values[i];
        }
        Csr groups;
        TRY(csr_group(pool, values, *order, edges->count, largest + 1, &groups));
        pool_release(pool, groups.start);
        pool_release(pool, *order);
        *order = groups.index;
    }
    pool_release(pool, values);
    return GNN_OK;
}

static void add_row(DType dtype, void *to, int64_t place, void *from, int64_t e, int32_t width) {
    Numbers sum = {to, dtype}, term = {from, dtype};
    for (int32_t c = 0; from && c < width; c++) {
        int64_t at = place * width + c;
        set_number(sum, at, number_at(sum, at) + number_at(term, e * width + c));
    }
}

// Numbers add up, and are missing only if both are. A category or a date is the first one given.
static void merge_features(DType dtype, const Edges *into, int64_t place, const Edges *from,
                           int64_t e) {
    const Header *header = &from->header;
    int64_t width = from->attr_width;
    if (header->is_fitted || has_plain_columns(header) || header_width(header) != width) {
        add_row(dtype, into->attr, place, from->attr, e, from->attr_width);
        return;
    }
    Numbers sum = numbers_from((Numbers){into->attr, dtype}, place * width),
            term = numbers_from((Numbers){from->attr, dtype}, e * width);
    for (const InputColumn *column = header->columns; column < header->columns + header->count;
         column++) {
        bool was_missing = column->encoding == ENCODING_CATEGORY
                               ? number_at(sum, 0) == 0
                               : column->has_gaps && number_at(sum, 1) != 0;
        if (was_missing) copy_numbers(sum, term, column->width);
        if (!was_missing && column->encoding == ENCODING_NUMBERS)
            add_row(dtype, sum.data, 0, term.data, 0, column->width - column->has_gaps);
        sum = numbers_from(sum, column->width), term = numbers_from(term, column->width);
    }
}

static gnn_status merge_origins(Dataset *dataset, int32_t *origin, int32_t other) {
    if (*origin < 0) *origin = other;
    if (*origin == other || other < 0) return GNN_OK;
    return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                "%s has targets on its edges, so edges %d and %d cannot be merged", dataset->name,
                *origin, other);
}

gnn_status merge_duplicates(Dataset *dataset, Edges *edges) {
    static const Key keys[] = {TYPE, RECEIVER, SENDER};
    int32_t *order, count = 0;
    Edges merged;
    TRY(sort_edges(&dataset->pool, edges, keys, &order));
    TRY(allocate_edges_like(dataset, edges, edges->count, &merged));
    for (int32_t i = 0; i < edges->count; i++) {
        int32_t e = order[i];
        if (i > 0 && are_alike(edges, keys, order[i - 1], e)) {
            if (edges->origins)
                TRY(merge_origins(dataset, &merged.origins[count - 1], edges->origins[e]));
            add_row(dataset->dtype, merged.weights, count - 1, edges->weights, e, 1);
            merge_features(dataset->dtype, &merged, count - 1, edges, e);
            Numbers first = {merged.times, dataset->dtype}, times = {edges->times, dataset->dtype};
            if (times.data)
                set_number(first, count - 1,
                           fmin(number_at(first, count - 1), number_at(times, e)));
            for (int k = 0; k < CHANCE_KINDS; k++)
                add_row(dataset->dtype, merged.chances[k], count - 1, edges->chances[k], e, 1);
        } else {
            copy_edge(dataset->dtype, &merged, count++, edges, e, false);
        }
    }
    pool_release(&dataset->pool, order);
    release_edge_arrays(&dataset->pool, edges);
    *edges = merged;
    edges->count = count;
    return GNN_OK;
}

// Between two nodes, the edges of one direction pair off with those of the other. The last ones of
// the more frequent direction are left.
static gnn_status mark_unpaired(Pool *pool, const Edges *edges, bool *marks) {
    static const Key keys[] = {TYPE, HIGHER_END, LOWER_END};
    int32_t *order;
    TRY(sort_edges(pool, edges, keys, &order));
    for (int32_t first = 0, end = 0; first < edges->count; first = end) {
        int32_t surplus = 0;
        for (; end < edges->count && are_alike(edges, keys, order[first], order[end]); end++) {
            int32_t sender = edges->senders[order[end]], receiver = edges->receivers[order[end]];
            surplus += (sender < receiver) - (sender > receiver);
        }
        for (int32_t i = end - 1; surplus; i--) {
            int32_t e = order[i], step = edges->senders[e] < edges->receivers[e] ? 1 : -1;
            marks[e] = (step > 0) == (surplus > 0);
            if (marks[e]) surplus -= step;
        }
    }
    pool_release(pool, order);
    return GNN_OK;
}

gnn_status mirror_edges(Dataset *dataset, Edges *edges, Mirroring which) {
    Pool *pool = &dataset->pool;
    bool *marks;
    TRY_ZEROS(pool, marks, edges->count);
    if (which == MIRROR_UNPAIRED) TRY(mark_unpaired(pool, edges, marks));
    int64_t count = edges->count;
    for (int32_t e = 0; e < edges->count; e++) {
        marks[e] |= which == MIRROR_ALL;
        count += marks[e];
    }
    Edges both;
    TRY(allocate_edges_like(dataset, edges, count, &both));
    for (int32_t e = 0, next = edges->count; e < edges->count; e++) {
        copy_edge(dataset->dtype, &both, e, edges, e, false);
        if (marks[e]) copy_edge(dataset->dtype, &both, next++, edges, e, true);
    }
    pool_release(pool, marks);
    release_edge_arrays(pool, edges);
    *edges = both;
    return GNN_OK;
}

// a/r/b and b/rev_r/a are each other's reverse.
static gnn_status name_reverse(Dataset *dataset, const Edges *edges, const char **name) {
    static const char prefix[] = "rev_";
    const char *middle = strchr(edges->name, '/') + 1;
    bool is_reverse = strncmp(middle, prefix, strlen(prefix)) == 0 && middle[strlen(prefix)] != '/';
    if (is_reverse) middle += strlen(prefix);
    TRY_POOL(*name,
             pool_format(&dataset->pool, "%s/%s%.*s/%s", dataset->types[edges->receiver_type].name,
                         is_reverse ? "" : prefix, (int)strcspn(middle, "/"), middle,
                         dataset->types[edges->sender_type].name));
    return GNN_OK;
}

gnn_status mirror_relations(Dataset *dataset, Pool *pool, Edges **lists, int32_t *count) {
    int32_t given = *count;
    TRY_RESERVE(pool, *lists, 2 * (int64_t)given);
    for (int32_t r = 0; r < given; r++) {
        Edges *edges = &(*lists)[r], *reverse = &(*lists)[*count];
        if (edges->sender_type == edges->receiver_type) {
            TRY(mirror_edges(dataset, edges, MIRROR_UNPAIRED));
            continue;
        }
        const char *name;
        bool exists = false;
        TRY(name_reverse(dataset, edges, &name));
        for (int32_t other = 0; other < given; other++)
            exists |= strcmp((*lists)[other].name, name) == 0;
        if (exists) continue;
        Edges unlabelled = *edges;
        unlabelled.origins = NULL;
        TRY(allocate_edges_like(dataset, &unlabelled, edges->count, reverse));
        reverse->name = name;
        reverse->sender_type = edges->receiver_type;
        reverse->receiver_type = edges->sender_type;
        for (int32_t e = 0; e < edges->count; e++)
            copy_edge(dataset->dtype, reverse, e, edges, e, true);
        ++*count;
    }
    return GNN_OK;
}
