#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/limits.h"
#include "runtime/data/edges.h"
#include "runtime/data/partition.h"
#include "runtime/io/arrays/npz_writer.h"
#include "runtime/io/datasets/open.h"
#include "runtime/io/datasets/parts.h"
#include "runtime/io/weights/schema_json.h"

const char *const FACT_NAMES[PARTS_FACTS] = {
    "version",   "parts",    "stamp",        "fingerprint",          "real_bytes",
    "relations", "tidiness", "is_symmetric", "has_infinite_features"};

typedef struct Division {
    const Dataset *dataset;
    const char *folder;
    Pool *pool;
    int32_t *part_of_node;
    Csr members;
    const int32_t *edge_ids;
    uint32_t facts[PARTS_FACTS];
    int32_t part;         // that is being written
    const char **written; // paths, to remove after a failure
    int32_t written_count;
    bool has_made_folder;
} Division;

// Where the numbers are at hand, it writes them too.
static gnn_status begin(const NpzWriter *w, const char *group, const char *name, Numbers numbers,
                        Shape shape) {
    DType dtype = numbers.dtype;
    TRY(npz_begin(w, group, name,
                  dtype == DTYPE_I32   ? "<i4"
                  : dtype == DTYPE_F64 ? "<f8"
                                       : "<f4",
                  shape));
    return npz_put(w, numbers.data,
                   numbers.data ? (size_t)(shape.rows * shape.columns) * dtype_bytes(dtype) : 0);
}

static gnn_status write_ids(const NpzWriter *w, const char *group, const char *name, int32_t *ids,
                            int64_t count) {
    return begin(w, group, name, (Numbers){ids, DTYPE_I32}, vector(count));
}

static gnn_status write_fact(const NpzWriter *w, PartsFact fact) {
    int64_t number = ((const Division *)w->subject)->facts[fact];
    TRY(npz_begin(w, NULL, FACT_NAMES[fact], "<i8", (Shape){0, 1, 1}));
    return npz_put(w, &number, sizeof number);
}

// The rows at these places.
static gnn_status write_rows(const NpzWriter *w, const char *group, const char *name, Numbers all,
                             int64_t width, const int32_t *places, int64_t count) {
    int64_t piece = (1 << 18) / width + 1;
    Numbers rows = {NULL, all.dtype};
    TRY(begin(w, group, name, rows, (Shape){2, count, width}));
    TRY_POOL(rows.data, pool_array(w->pool, piece * width, dtype_bytes(all.dtype)));
    for (int64_t done = 0; done < count; done += piece) {
        if (piece > count - done) piece = count - done;
        for (int64_t r = 0; r < piece; r++)
            copy_numbers(numbers_from(rows, r * width), numbers_from(all, places[done + r] * width),
                         width);
        TRY(npz_put(w, rows.data, (size_t)(piece * width) * dtype_bytes(all.dtype)));
    }
    pool_release(w->pool, rows.data);
    return GNN_OK;
}

// A row of a matrix for each of the part's nodes of a type.
typedef struct Piece {
    int32_t nodes, *ids, *start;
    int32_t *entries; // of the whole matrix
} Piece;

// `start` has the rows of that type, or is NULL. With a relation from 0 up, only its entries count.
static gnn_status cut_piece(const NpzWriter *w, int32_t type, const int32_t *start,
                            int32_t relation, Piece *piece) {
    const Division *d = w->subject;
    const NodeType *nodes = &d->dataset->types[type];
    const int32_t *members = d->members.start + d->part;
    int32_t most = 0;
    *piece = (Piece){0};
    TRY_ARRAY(w->pool, piece->ids, members[1] - members[0]);
    for (int32_t i = members[0]; i < members[1]; i++) {
        if (!is_of_type(nodes, d->members.index[i])) continue;
        int32_t id = piece->ids[piece->nodes++] = d->members.index[i] - nodes->first;
        most += start ? start[id + 1] - start[id] : 0;
    }
    TRY_ZEROS(w->pool, piece->start, piece->nodes + 1);
    TRY_ARRAY(w->pool, piece->entries, most);
    for (int32_t r = 0, count = 0; start && r < piece->nodes; r++) {
        for (int32_t j = start[piece->ids[r]]; j < start[piece->ids[r] + 1]; j++) {
            if (relation < 0 || d->dataset->edge_type[j] == relation) piece->entries[count++] = j;
        }
        piece->start[r + 1] = count;
    }
    return GNN_OK;
}

static void release_piece(Pool *pool, const Piece *piece) {
    void *arrays[] = {piece->ids, piece->start, piece->entries};
    for (size_t i = 0; i < COUNT(arrays); i++) pool_release(pool, arrays[i]);
}

static gnn_status write_edges(const NpzWriter *w, int32_t number) {
    const Division *d = w->subject;
    const Dataset *dataset = d->dataset;
    const EdgeSet *set = &dataset->edge_sets[number];
    Phrase group = phrase("edges-%d", number);
    Piece piece;
    int32_t *column;
    TRY(cut_piece(w, set->receivers, dataset->edges.start + dataset->types[set->receivers].first,
                  is_typed(dataset) ? number : -1, &piece));
    int32_t count = piece.start[piece.nodes];
    TRY_ARRAY(w->pool, column, count);
    for (int32_t e = 0; e < count; e++)
        column[e] = dataset->edges.index[piece.entries[e]] - dataset->types[set->senders].first;
    TRY(write_ids(w, group.text, "senders", column, count));
    for (int32_t r = 0; r < piece.nodes; r++) {
        for (int32_t e = piece.start[r]; e < piece.start[r + 1]; e++) column[e] = piece.ids[r];
    }
    TRY(write_ids(w, group.text, "receivers", column, count));
    for (int32_t e = 0; e < count; e++) column[e] = d->edge_ids[piece.entries[e]] - set->first;
    TRY(write_ids(w, group.text, "ids", column, count));
    const struct {
        const char *name;
        Numbers all;
        int32_t width, *places;
    } arrays[] = {
        {"edge_type", {is_typed(dataset) ? NULL : dataset->edge_type, DTYPE_I32}, 1, piece.entries},
        {"edge_weight", set->lacks_weights ? (Numbers){0} : dataset->edge_weight, 1, piece.entries},
        {"edge_mask", {set->chances[CHANCE_MASK], dataset->dtype}, 1, column},
        {"edge_prob", {set->chances[CHANCE_PROB], dataset->dtype}, 1, column},
        {"edge_attr", set->attr, set->attr_width, column}};
    for (size_t i = 0; i < COUNT(arrays); i++) {
        if (arrays[i].all.data && arrays[i].width)
            TRY(write_rows(w, group.text, arrays[i].name, arrays[i].all, arrays[i].width,
                           arrays[i].places, count));
    }
    pool_release(w->pool, column);
    release_piece(w->pool, &piece);
    return GNN_OK;
}

static gnn_status write_features(const NpzWriter *w, int32_t type) {
    const Features *x = &((const Division *)w->subject)->dataset->types[type].features;
    Phrase group = phrase("nodes-%d", type);
    Piece piece;
    if (!x->width) return GNN_OK;
    TRY(cut_piece(w, type, x->sparse.start, -1, &piece));
    int32_t count = piece.start[piece.nodes];
    if (is_sparse(x)) {
        TRY(write_ids(w, group.text, "x_indptr", piece.start, piece.nodes + 1));
        TRY(write_rows(w, group.text, "x_indices", (Numbers){x->sparse.index, DTYPE_I32}, 1,
                       piece.entries, count));
        TRY(write_rows(w, group.text, "x_data", x->values, 1, piece.entries, count));
    } else {
        TRY(write_rows(w, group.text, "x", x->values, x->width, piece.ids, piece.nodes));
    }
    release_piece(w->pool, &piece);
    return GNN_OK;
}

static gnn_status write_part(const NpzWriter *w) {
    const Division *d = w->subject;
    TRY(write_fact(w, FACT_STAMP));
    TRY(write_ids(w, NULL, "part", &(int32_t){d->part}, 1));
    for (int32_t s = 0; s < d->dataset->set_count; s++) TRY(write_edges(w, s));
    for (int32_t t = 0; t < d->dataset->type_count; t++) TRY(write_features(w, t));
    return GNN_OK;
}

static gnn_status write_index(const NpzWriter *w) {
    const Division *d = w->subject;
    const Dataset *dataset = d->dataset;
    for (int fact = 0; fact < PARTS_FACTS; fact++) TRY(write_fact(w, (PartsFact)fact));
    TRY(npz_begin(w, NULL, "edge_counts", "<i4", vector(dataset->set_count)));
    for (int32_t s = 0; s < dataset->set_count; s++)
        TRY(npz_put(w, &dataset->edge_sets[s].count, sizeof(int32_t)));
    TRY(npz_begin(w, NULL, "feature_widths", "<i4", vector(dataset->type_count)));
    for (int32_t t = 0; t < dataset->type_count; t++)
        TRY(npz_put(w, &dataset->types[t].features.width, sizeof(int32_t)));
    TRY(npz_begin(w, NULL, "has_degrees", "<i4", vector(dataset->type_count)));
    for (int32_t t = 0; t < dataset->type_count; t++)
        TRY(npz_put(w, &(int32_t){dataset->types[t].has_degrees}, sizeof(int32_t)));
    return write_ids(w, NULL, "part_of_node", d->part_of_node, dataset->nodes);
}

static gnn_status next_path(Division *d, const char *name, const char **path) {
    TRY_RESERVE(d->pool, d->written, d->written_count + 1);
    TRY_POOL(*path, pool_format(d->pool, "%s/%s", d->folder, name));
    d->written[d->written_count++] = *path;
    return GNN_OK;
}

// The dataset without its edges and features.
static gnn_status write_nodes(Division *d) {
    Dataset bare = *d->dataset;
    const char *path;
    TRY_ARRAY(d->pool, bare.types, bare.type_count);
    TRY_ARRAY(d->pool, bare.edge_sets, bare.set_count);
    TRY_ZEROS(d->pool, bare.edges.start, (int64_t)bare.nodes + 1);
    for (int32_t t = 0; t < bare.type_count; t++) {
        bare.types[t] = d->dataset->types[t];
        bare.types[t].features = (Features){0};
    }
    for (int32_t s = 0; s < bare.set_count; s++) {
        const EdgeSet *set = &d->dataset->edge_sets[s];
        bare.edge_sets[s] = (EdgeSet){.name = set->name,
                                      .senders = set->senders,
                                      .receivers = set->receivers,
                                      .header = set->header};
    }
    bare.edge_weight.data = bare.edge_type = NULL;
    TRY(next_path(d, PARTS_NODES_FILE, &path));
    return dataset_write_npz(&bare, d->pool, path);
}

static gnn_status claim_folder(Division *d) {
    d->has_made_folder = mkdir(d->folder, 0777) == 0;
    DIR *folder = d->has_made_folder || errno == EEXIST ? opendir(d->folder) : NULL;
    if (!folder)
        return FAIL(d->pool->error, GNN_ERROR_FILE, "%s: cannot write there: %s", d->folder,
                    strerror(errno));
    bool is_empty = true;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is our own
    for (const struct dirent *entry; is_empty && (entry = readdir(folder));)
        is_empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(folder);
    if (is_empty) return GNN_OK;
    return FAIL(d->pool->error, GNN_ERROR_FILE, "%s is not empty; remove it, or name a new folder",
                d->folder);
}

static void find_facts(Division *d) {
    const Dataset *dataset = d->dataset;
    d->facts[FACT_FINGERPRINT] = fingerprint(dataset);
    uint64_t stamp =
        add_checksum(d->facts[FACT_FINGERPRINT] + checksum_of_edges(dataset), d->part_of_node,
                     (size_t)dataset->nodes * sizeof *d->part_of_node);
    d->facts[FACT_VERSION] = has_headers(dataset) ? PARTS_VERSION : 1;
    d->facts[FACT_PARTS] = (uint32_t)d->members.rows;
    d->facts[FACT_STAMP] = (uint32_t)stamp;
    d->facts[FACT_REAL_BYTES] = (uint32_t)dtype_bytes(dataset->dtype);
    d->facts[FACT_RELATIONS] = (uint32_t)dataset->relations;
    d->facts[FACT_TIDINESS] = (uint32_t)dataset->tidiness;
    d->facts[FACT_IS_SYMMETRIC] = is_symmetric(dataset);
    d->facts[FACT_HAS_INFINITE_FEATURES] = dataset->has_infinite_features;
}

// The index comes last, so that a folder without all its parts is no partition.
static gnn_status write_files(Division *d, int32_t parts, Text *json) {
    const Dataset *dataset = d->dataset;
    const char *path;
    if (dataset->target_level == PER_EDGE)
        return FAIL(d->pool->error, GNN_ERROR_DATA,
                    "%s has its targets on edges, which ranks cannot share", dataset->name);
    TRY(claim_folder(d));
    TRY_ARRAY(d->pool, d->part_of_node, dataset->nodes);
    TRY(choose_parts(dataset, parts, d->pool, d->part_of_node));
    TRY(csr_group(d->pool, d->part_of_node, NULL, dataset->nodes, parts, &d->members));
    TRY(describe_parts(dataset, d->part_of_node, &d->members, json));
    TRY(dataset_edge_ids(dataset, d->pool, &d->edge_ids));
    find_facts(d);
    for (d->part = 0; d->part < parts; d->part++) {
        TRY(next_path(d, phrase(PART_FILE, d->part).text, &path));
        TRY(npz_write(d->pool, path, write_part, d));
    }
    TRY(write_nodes(d)); // which would pass for a dataset if it were alone
    TRY(next_path(d, PARTS_INDEX_FILE, &path));
    return npz_write(d->pool, path, write_index, d);
}

gnn_status write_parts(const Dataset *dataset, int64_t parts, const char *folder, Text *json) {
    Division d = {.dataset = dataset, .folder = folder, .pool = json->pool};
    int32_t units = dataset->is_set ? dataset->members.rows : dataset->nodes;
    if (parts < 1 || parts > MAX_PARTS)
        return FAIL(d.pool->error, GNN_ERROR_USAGE, "the parts must number from 1 to %d",
                    MAX_PARTS);
    if (parts > units) {
        return FAIL(d.pool->error, GNN_ERROR_USAGE, "%s has only %d %s, too few for %d parts",
                    dataset->name, units, dataset->is_set ? "graphs" : "nodes", (int)parts);
    }
    gnn_status status = write_files(&d, (int32_t)parts, json);
    for (int32_t i = 0; status && i < d.written_count; i++) remove(d.written[i]);
    if (status && d.has_made_folder) rmdir(folder);
    return status;
}
