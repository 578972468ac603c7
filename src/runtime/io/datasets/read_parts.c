// Reads a partition. Each rank reads its own parts. A single process reads all of them, which gives
// the original dataset.
#include <stdlib.h>

#include "runtime/base/limits.h"
#include "runtime/data/share.h"
#include "runtime/io/arrays/npz.h"
#include "runtime/io/datasets/parts.h"
#include "runtime/io/reading/reading.h"

typedef struct Named {
    char *name;
    Array array;
} Named;

// A file's arrays, in the scratch pool.
typedef struct Contents {
    Reading *reading;
    File *file;
    int32_t part, count, last_found;
    Named *arrays;
} Contents;

typedef struct Partition {
    Reading *reading;
    Contents index, *parts;
    int32_t part_count; // of those that are read
    int64_t facts[PARTS_FACTS];
    int32_t *part_of_node, *edge_counts, *feature_widths, *has_degrees;
} Partition;

static Element element_for(const Reading *reading, const char *name) {
    static const char *const reals[] = {"/x", "/x_data", "_weight", "_mask", "_prob", "_attr"};
    for (size_t i = 0; i < COUNT(reals); i++) {
        if (ends_with(name, reals[i])) return real_element(reading);
    }
    return AS_INT32;
}

// As doubles, the index's numbers are all exact.
static gnn_status choose(void *state, const char *name, Destination *destination) {
    Contents *contents = state;
    Pool *scratch = &contents->reading->scratch;
    TRY_RESERVE(scratch, contents->arrays, contents->count + 1);
    Named *named = &contents->arrays[contents->count++];
    *named = (Named){0};
    TRY_POOL(named->name, pool_string(scratch, name));
    *destination =
        (Destination){.array = &named->array, .element = element_for(contents->reading, name)};
    for (int fact = 0; fact < PARTS_FACTS; fact++) {
        if (strcmp(name, FACT_NAMES[fact]) == 0) destination->element = AS_DOUBLE;
    }
    return GNN_OK;
}

static gnn_status read_contents(Reading *reading, File *file, Contents *contents) {
    *contents = (Contents){.reading = reading, .file = file};
    return npz_read(&reading->scratch, &reading->files, file, (Chooser){choose, contents},
                    &reading->unused);
}

// The search goes on from the last find, since a typed graph may have thousands.
static Array *find(Contents *contents, const char *name) {
    for (int32_t i = 0; i < contents->count; i++) {
        int32_t at = (contents->last_found + i) % contents->count;
        if (strcmp(contents->arrays[at].name, name) == 0)
            return &contents->arrays[contents->last_found = at].array;
    }
    return NULL;
}

static gnn_status damaged(const Contents *contents, const char *name) {
    return REFUSE_FILE(contents->reading, contents->file,
                       "it is damaged: %s is missing or does not fit", name);
}

#define TAKE(contents, name, length, pointer)                                   \
    do {                                                                        \
        const Array *taken = find(contents, name);                              \
        if (!taken || taken->count != (length)) return damaged(contents, name); \
        (pointer) = taken->data;                                                \
    } while (0)

static gnn_status take_below(Contents *contents, const char *name, int64_t count, int64_t end,
                             int32_t **ids) {
    TAKE(contents, name, count, *ids);
    for (int64_t i = 0; i < count; i++) {
        if ((*ids)[i] < 0 || (*ids)[i] >= end) return damaged(contents, name);
    }
    return GNN_OK;
}

static gnn_status take_fact(Contents *contents, PartsFact fact, int64_t *value) {
    const double *number;
    TAKE(contents, FACT_NAMES[fact], 1, number);
    if (!(*number >= 0 && *number <= UINT32_MAX)) return damaged(contents, FACT_NAMES[fact]);
    *value = (int64_t)*number;
    return GNN_OK;
}

// ---- The index, and the nodes ----

static gnn_status read_index(Partition *p, File *file) {
    Reading *reading = p->reading;
    const Dataset *dataset = reading->dataset;
    File *nodes;
    TRY(read_contents(reading, file, &p->index));
    for (int fact = 0; fact < PARTS_FACTS; fact++) {
        TRY(take_fact(&p->index, (PartsFact)fact, &p->facts[fact]));
        if (p->facts[FACT_VERSION] >= 1 && p->facts[FACT_VERSION] <= PARTS_VERSION) continue;
        return REFUSE(reading,
                      "it has partition version %lld, and this gnnrun reads versions 1 to %d",
                      (long long)p->facts[FACT_VERSION], PARTS_VERSION);
    }
    int64_t parts = p->facts[FACT_PARTS];
    if (parts < 1 || parts > MAX_PARTS) return damaged(&p->index, "parts");
    if (reading->ranks && reading->ranks->job.count > parts) {
        return REFUSE_FILE(reading, NULL,
                           "it has %d part%s, too few for %d ranks; `gnnrun partition` takes this "
                           "folder, and makes more",
                           (int)parts, parts == 1 ? "" : "s", reading->ranks->job.count);
    }
    TRY(files_require(&reading->files, file, PARTS_NODES_FILE, &nodes));
    TRY(read_npz(reading, nodes));
    TRY(take_below(&p->index, "part_of_node", dataset->nodes, parts, &p->part_of_node));
    TRY(take_below(&p->index, "edge_counts", dataset->set_count, MAX_ENTRIES + 1, &p->edge_counts));
    TRY(take_below(&p->index, "has_degrees", dataset->type_count, 2, &p->has_degrees));
    return take_below(&p->index, "feature_widths", dataset->type_count, MAX_WIDTH + 1,
                      &p->feature_widths);
}

static gnn_status check_graphs_are_whole(const Partition *p) {
    const Csr *graphs = &p->reading->dataset->members;
    for (int32_t g = 0; p->reading->dataset->is_set && g < graphs->rows; g++) {
        for (int32_t j = graphs->start[g] + 1; j < graphs->start[g + 1]; j++) {
            if (p->part_of_node[graphs->index[j]] != p->part_of_node[graphs->index[j - 1]])
                return damaged(&p->index, "part_of_node");
        }
    }
    return GNN_OK;
}

// Another rank's file need not be on this machine.
static gnn_status read_own_parts(Partition *p) {
    Reading *reading = p->reading;
    const Ranks *ranks = reading->ranks;
    TRY_ARRAY(&reading->scratch, p->parts, p->facts[FACT_PARTS]);
    for (int32_t part = 0; part < p->facts[FACT_PARTS]; part++) {
        bool is_own = !ranks || part % ranks->job.count == ranks->job.rank;
        File *file;
        reading->files.current = NULL;
        TRY((is_own ? files_require : files_find)(&reading->files, p->index.file,
                                                  phrase(PART_FILE, part).text, &file));
        if (file) file->is_used = true;
        if (!is_own) continue;
        Contents *contents = &p->parts[p->part_count++];
        int64_t stamp;
        const int32_t *number;
        TRY(read_contents(reading, file, contents));
        TRY(take_fact(contents, FACT_STAMP, &stamp));
        TAKE(contents, "part", 1, number);
        contents->part = part;
        if (stamp != p->facts[FACT_STAMP])
            return REFUSE(reading, "it belongs to another partition");
        if (*number != part) return REFUSE(reading, "it holds part %d", *number);
    }
    reading->files.current = NULL;
    return GNN_OK;
}

// ---- Edges ----

static Phrase in_set(int32_t set, const char *name) {
    return phrase("edges-%d/%s", set, name);
}

// The first part tells which arrays there are. `ids` has the edges' numbers in the whole set.
static gnn_status take_edges(const Partition *p, Contents *part, int32_t number, Edges *edges,
                             int32_t **ids) {
    const Dataset *dataset = p->reading->dataset;
    const EdgeSet *set = &dataset->edge_sets[number];
    const NodeType *to = &dataset->types[set->receivers];
    const Array *senders = find(part, in_set(number, "senders").text);
    const Array *attr = find(p->parts, in_set(number, "edge_attr").text);
    if (!senders || senders->count > p->edge_counts[number])
        return damaged(part, in_set(number, "senders").text);
    if (attr && (attr->rank != 2 || attr->shape[1] < 1 || attr->shape[1] > MAX_WIDTH))
        return damaged(p->parts, in_set(number, "edge_attr").text);
    *edges = (Edges){set->name,
                     set->senders,
                     set->receivers,
                     (int32_t)senders->count,
                     .attr_width = attr ? (int32_t)attr->shape[1] : 0,
                     .header = set->header};
    EdgeArray arrays[EDGE_ARRAYS];
    list_edge_arrays(edges, dataset->dtype, arrays);
    for (const EdgeArray *a = arrays; a < arrays + EDGE_ARRAYS; a++) {
        Phrase name = in_set(number, a->name);
        if (a == arrays || find(p->parts, name.text) || find(part, name.text)) {
            if (!find(p->parts, name.text)) return damaged(p->parts, name.text);
            TAKE(part, name.text, senders->count * a->width, *a->data);
        }
    }
    if (edges->types && is_typed(dataset)) return damaged(part, in_set(number, "edge_type").text);
    TRY(take_below(part, in_set(number, "receivers").text, edges->count, to->count,
                   &edges->receivers));
    for (int32_t e = 0; e < edges->count; e++) {
        if (p->part_of_node[to->first + edges->receivers[e]] != part->part)
            return damaged(part, in_set(number, "receivers").text);
    }
    return take_below(part, in_set(number, "ids").text, edges->count, p->edge_counts[number], ids);
}

static int64_t count_edges(const Partition *p, int32_t set) {
    int64_t count = 0;
    for (Contents *part = p->parts; part < p->parts + p->part_count; part++) {
        const Array *senders = find(part, in_set(set, "senders").text);
        count += senders ? senders->count : 0;
    }
    return count;
}

// A rank has its parts one after another, and lists their `whole_ids`. Without that, each edge goes
// back to the place that it had.
static gnn_status read_set(const Partition *p, int32_t set, Edges *all, int32_t *whole_ids) {
    Reading *reading = p->reading;
    int64_t count = count_edges(p, set), done = 0;
    if (whole_ids ? count > p->edge_counts[set] : count != p->edge_counts[set])
        return damaged(&p->index, "edge_counts");
    for (Contents *part = p->parts; part < p->parts + p->part_count; part++) {
        Edges edges;
        int32_t *ids;
        TRY(take_edges(p, part, set, &edges, &ids));
        if (part == p->parts) {
            TRY(allocate_edges_like(reading->dataset, &edges, count, all));
            memset(all->receivers, 0xff, (size_t)count * sizeof *all->receivers);
        }
        for (int32_t e = 0; e < edges.count; e++, done++) {
            if (whole_ids) whole_ids[done] = ids[e];
            int64_t place = whole_ids ? done : ids[e];
            if (all->receivers[place] >= 0) return damaged(part, in_set(set, "ids").text);
            copy_edge(reading->dataset->dtype, all, place, &edges, e, false);
        }
        release_edge_arrays(&reading->scratch, &edges);
        pool_release(&reading->scratch, ids);
    }
    return GNN_OK;
}

static gnn_status count_whole_edges(Partition *p) {
    Dataset *dataset = p->reading->dataset;
    Share *share = &dataset->share;
    const int32_t *own = dataset->edges.start;
    int32_t *start;
    int64_t total = 0;
    TRY_ZEROS(&dataset->pool, start, (int64_t)dataset->nodes + 1);
    for (int32_t node = 0; node < dataset->nodes; node++)
        start[node + 1] = own[node + 1] - own[node];
    TRY(ranks_add(share->ranks, (Numbers){start + 1, DTYPE_I32}, dataset->nodes,
                  dataset->pool.error));
    for (int32_t node = 1; node <= dataset->nodes; node++)
        start[node] = (int32_t)(total += start[node]);
    bool fits = total <= MAX_ENTRIES;
    for (int32_t s = 0; s < dataset->set_count; s++) total -= p->edge_counts[s];
    if (total || !fits) return damaged(&p->index, "edge_counts");
    share->whole_start = start;
    share->whole_counts = keep(p->reading, p->edge_counts);
    share->is_symmetric = p->facts[FACT_IS_SYMMETRIC];
    return GNN_OK;
}

static gnn_status read_edges(Partition *p) {
    Dataset *dataset = p->reading->dataset;
    int32_t sets = dataset->set_count, *whole_ids = NULL;
    int64_t count = 0;
    Edges *lists;
    TRY_ZEROS(&p->reading->scratch, lists, sets);
    for (int32_t s = 0; s < sets; s++) count += count_edges(p, s);
    if (p->reading->ranks) TRY_ARRAY(&dataset->pool, whole_ids, count);
    dataset->share.whole_ids = whole_ids;
    for (int32_t s = 0; s < sets; s++) {
        TRY(read_set(p, s, &lists[s], whole_ids));
        if (whole_ids) whole_ids += lists[s].count;
    }
    pool_release(&dataset->pool, dataset->edges.start);
    dataset->edge_type = dataset->edge_id = NULL;
    TRY(dataset_take_edges(dataset, lists, sets));
    int64_t relations = p->facts[FACT_RELATIONS]; // of which a part may lack the last
    if (relations < dataset->relations || relations > MAX_RELATIONS ||
        !relations != !dataset->edge_type || (is_typed(dataset) && relations != sets)) {
        return damaged(&p->index, "relations");
    }
    dataset->relations = (int32_t)relations;
    if (dataset->is_set) TRY(dataset_check_graphs(dataset, &p->reading->scratch));
    return p->reading->ranks ? count_whole_edges(p) : GNN_OK;
}

// ---- Features ----

static Phrase in_type(int32_t type, const char *name) {
    return phrase("nodes-%d/%s", type, name);
}

// Each part's ids, of the nodes of a type.
static gnn_status group_nodes(const Partition *p, int32_t type, Csr *members) {
    const NodeType *nodes = &p->reading->dataset->types[type];
    return csr_group(&p->reading->scratch, p->part_of_node + nodes->first, NULL, nodes->count,
                     (int32_t)p->facts[FACT_PARTS], members);
}

static gnn_status read_dense(const Partition *p, int32_t type, const Csr *members) {
    Reading *reading = p->reading;
    Dataset *dataset = reading->dataset;
    int32_t width = p->feature_widths[type];
    Features x = {width, width, {NULL, dataset->dtype}, .is_own = reading->ranks != NULL};
    for (Contents *part = p->parts; part < p->parts + p->part_count; part++) {
        int64_t first = members->start[part->part], count = members->start[part->part + 1] - first;
        Numbers rows = {NULL, dataset->dtype};
        TAKE(part, in_type(type, "x").text, count * width, rows.data);
        int64_t nonzeros;
        TRY(dataset_check_features(dataset, rows, width, members->index + first, count, &nonzeros));
        if (p->part_count == 1) {
            x.values.data = keep(reading, rows.data);
            break;
        }
        if (!x.values.data)
            TRY_POOL(x.values.data,
                     pool_array(&dataset->pool, (int64_t)own_count(dataset, type) * width,
                                dtype_bytes(rows.dtype)));
        for (int64_t r = 0; r < count; r++) {
            int64_t row = own_row(dataset, type, members->index[first + r]);
            copy_numbers(numbers_from(x.values, row * width), numbers_from(rows, r * width), width);
        }
        pool_release(&reading->scratch, rows.data);
    }
    dataset->types[type].features = x;
    return GNN_OK;
}

// Without the matrix's index, it only writes each row's length in place of its end.
static gnn_status add_sparse_rows(Contents *part, int32_t type, const Csr *members, Csr *matrix,
                                  Numbers values) {
    const int32_t *ids = members->index + members->start[part->part], *columns;
    int32_t count = members->start[part->part + 1] - members->start[part->part], *start;
    Numbers given = values;
    Phrase name = in_type(type, "x_indptr");
    TRY(take_below(part, name.text, count + 1, MAX_ENTRIES + 1, &start));
    TAKE(part, in_type(type, "x_indices").text, start[count], columns);
    TAKE(part, in_type(type, "x_data").text, start[count], given.data);
    for (int32_t r = 0; r < count; r++) {
        int32_t length = start[r + 1] - start[r], to = matrix->start[ids[r]];
        if (length < 0) return damaged(part, name.text);
        if (!matrix->index) matrix->start[ids[r] + 1] = length;
        if (!matrix->index) continue;
        memcpy(matrix->index + to, columns + start[r], (size_t)length * sizeof *columns);
        copy_numbers(numbers_from(values, to), numbers_from(given, start[r]), length);
    }
    return GNN_OK;
}

// The other ranks' rows are there, but empty.
static gnn_status read_sparse(const Partition *p, int32_t type, const Csr *members) {
    Dataset *dataset = p->reading->dataset;
    Csr matrix = {.rows = dataset->types[type].count, .columns = p->feature_widths[type]};
    Numbers values = {NULL, dataset->dtype};
    int64_t count = 0;
    TRY_ZEROS(&dataset->pool, matrix.start, (int64_t)matrix.rows + 1);
    for (int32_t i = 0; i < p->part_count; i++)
        TRY(add_sparse_rows(&p->parts[i], type, members, &matrix, values));
    for (int32_t r = 1; r <= matrix.rows; r++)
        matrix.start[r] = (int32_t)(count += matrix.start[r]);
    if (count > MAX_ENTRIES) return damaged(p->parts, in_type(type, "x_indptr").text);
    TRY_ARRAY(&dataset->pool, matrix.index, count);
    TRY_POOL(values.data, pool_array(&dataset->pool, count, dtype_bytes(values.dtype)));
    for (int32_t i = 0; i < p->part_count; i++)
        TRY(add_sparse_rows(&p->parts[i], type, members, &matrix, values));
    return dataset_set_sparse_features(dataset, type, matrix, values.data, (int32_t)count);
}

static gnn_status read_partition(Reading *reading, File *file) {
    Dataset *dataset = reading->dataset;
    Partition p = {.reading = reading};
    TRY(read_index(&p, file));
    TRY(ranks_agree(reading->ranks, (uint64_t)p.facts[FACT_STAMP], reading->scratch.error));
    TRY(check_graphs_are_whole(&p));
    if (reading->ranks) TRY(share_nodes(dataset, reading->ranks, p.part_of_node));
    TRY(read_own_parts(&p));
    TRY(read_edges(&p));
    for (int32_t t = 0; t < dataset->type_count; t++) {
        Csr members;
        if (!p.feature_widths[t]) continue;
        dataset->types[t].has_degrees = p.has_degrees[t];
        TRY(group_nodes(&p, t, &members));
        TRY((find(p.parts, in_type(t, "x").text) ? read_dense : read_sparse)(&p, t, &members));
    }
    dataset->tidiness = (int32_t)p.facts[FACT_TIDINESS];
    dataset->has_infinite_features = p.facts[FACT_HAS_INFINITE_FEATURES];
    dataset->share.fingerprint = (uint32_t)p.facts[FACT_FINGERPRINT];
    dataset->share.is_changed = p.facts[FACT_REAL_BYTES] != (int64_t)dtype_bytes(dataset->dtype);
    return keep_own_features(dataset);
}

static bool is_index(const File *file) {
    return strcmp(file->name, PARTS_INDEX_FILE) == 0;
}

const Format PARTITION = {is_index, read_partition};
