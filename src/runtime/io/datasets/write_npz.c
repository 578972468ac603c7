// Writes a dataset in gnnrun's own layout.
#include <stdlib.h>
#include <string.h>
#include <uchar.h>

#include "runtime/io/arrays/npz_writer.h"
#include "runtime/io/datasets/open.h"
#include "runtime/io/reading/npz_parts.h"
#include "runtime/io/weights/schema_json.h"

// `group` is a node type, a relation or NULL.
static gnn_status begin(const NpzWriter *w, const char *group, Part part, const char *type,
                        Shape shape) {
    return npz_begin(w, group, part_name(part), type, shape);
}

// PyTorch wants its indices in 64 bits.
static gnn_status put_longs(const NpzWriter *w, const int32_t *numbers, int64_t count) {
    enum { PIECE = 4096 };
    int64_t longs[PIECE];
    for (int64_t done = 0; done < count; done += PIECE) {
        int64_t piece = count - done < PIECE ? count - done : PIECE;
        for (int64_t i = 0; i < piece; i++) longs[i] = numbers[done + i];
        TRY(npz_put(w, longs, (size_t)piece * sizeof *longs));
    }
    return GNN_OK;
}

static gnn_status write_integers(const NpzWriter *w, const char *group, Part part,
                                 const int32_t *numbers, Shape shape) {
    TRY(begin(w, group, part, "<i8", shape));
    return put_longs(w, numbers, shape.rows);
}

static gnn_status write_reals(const NpzWriter *w, const char *group, Part part, const void *numbers,
                              Shape shape) {
    DType dtype = ((const Dataset *)w->subject)->dtype;
    TRY(begin(w, group, part, dtype == DTYPE_F64 ? "<f8" : "<f4", shape));
    return npz_put(w, numbers, (size_t)(shape.rows * shape.columns) * dtype_bytes(dtype));
}

static gnn_status write_doubles(const NpzWriter *w, const char *group, Part part,
                                const double *numbers, Shape shape) {
    TRY(begin(w, group, part, "<f8", shape));
    return npz_put(w, numbers, (size_t)(shape.rows * shape.columns) * sizeof *numbers);
}

// As NumPy's str; or as its bytes, if any is not UTF-8.
static gnn_status write_strings(const NpzWriter *w, const char *group, Part part,
                                const char *const *texts, Shape shape) {
    size_t characters = 1, bytes = 1;
    for (int64_t i = 0; i < shape.rows; i++) {
        size_t length = mbstowcs(NULL, texts[i], 0); // the largest size_t on failure
        if (length > characters) characters = length;
        if (strlen(texts[i]) > bytes) bytes = strlen(texts[i]);
    }
    bool is_unicode = characters <= bytes;
    size_t size = is_unicode ? characters * sizeof(wchar_t) : bytes;
    wchar_t *cell;
    TRY_ARRAY(w->pool, cell, (int64_t)bytes);
    TRY(begin(w, group, part,
              phrase(is_unicode ? "<U%zu" : "|S%zu", is_unicode ? characters : bytes).text, shape));
    for (int64_t i = 0; i < shape.rows; i++) {
        memset(cell, 0, size);
        if (is_unicode) mbstowcs(cell, texts[i], characters);
        if (!is_unicode) memcpy(cell, texts[i], strlen(texts[i]));
        TRY(npz_put(w, cell, size));
    }
    return GNN_OK;
}

static gnn_status write_names(const NpzWriter *w, const char *group, Part part, Names names,
                              int32_t count) {
    if (names.texts) return write_strings(w, group, part, names.texts, vector(count));
    if (!names.numbers) return GNN_OK;
    TRY(begin(w, group, part, "<i8", vector(count)));
    return npz_put(w, names.numbers, (size_t)count * sizeof *names.numbers);
}

static gnn_status write_edges(const NpzWriter *w, const Edges *e) {
    TRY(begin(w, e->name, EDGE_INDEX, "<i8", (Shape){2, 2, e->count}));
    TRY(put_longs(w, e->senders, e->count));
    TRY(put_longs(w, e->receivers, e->count));
    if (e->weights) TRY(write_reals(w, e->name, EDGE_WEIGHT, e->weights, vector(e->count)));
    for (int k = 0; k < CHANCE_KINDS; k++) {
        if (e->chances[k])
            TRY(write_reals(w, e->name, (Part)(EDGE_MASK + k), e->chances[k], vector(e->count)));
    }
    if (e->attr)
        TRY(write_reals(w, e->name, EDGE_ATTR, e->attr, (Shape){2, e->count, e->attr_width}));
    return e->types ? write_integers(w, e->name, EDGE_TYPE, e->types, vector(e->count)) : GNN_OK;
}

static gnn_status write_nodes(const NpzWriter *w, const NodeType *type,
                              const int32_t *graph_of_node) {
    const Features *x = &type->features;
    const char *group = type->name;
    TRY(write_integers(w, group, NUM_NODES, &type->count, (Shape){0, 1, 1}));
    TRY(write_names(w, group, NODE_IDS, type->ids, type->count));
    if (graph_of_node)
        TRY(write_integers(w, group, BATCH, graph_of_node + type->first, vector(type->count)));
    if (type->dimensions)
        TRY(write_doubles(w, group, POSITIONS, type->positions,
                          (Shape){2, type->count, type->dimensions}));
    if (!x->width) return GNN_OK;
    if (!is_sparse(x))
        return write_reals(w, group, X, x->values.data, (Shape){2, type->count, x->width});
    Shape entries = vector(csr_entries(&x->sparse));
    TRY(write_integers(w, group, X_SHAPE, (int32_t[]){type->count, x->width}, vector(2)));
    TRY(write_integers(w, group, X_INDPTR, x->sparse.start, vector((int64_t)type->count + 1)));
    TRY(write_integers(w, group, X_INDICES, x->sparse.index, entries));
    return write_reals(w, group, X_DATA, x->values.data, entries);
}

// All that are stored, or else the one that the user chose.
static gnn_status write_splits(const NpzWriter *w, const char *group, Part first) {
    const Dataset *d = w->subject;
    const Split *splits = d->splits;
    int32_t count = d->is_split_chosen && !d->uses_all_splits ? 1 : d->split_count;
    while (splits->roles != d->roles) splits++;
    const char **names;
    uint8_t *mask;
    TRY_ARRAY(w->pool, names, count);
    TRY_ARRAY(w->pool, mask, (int64_t)d->examples * count);
    for (Part part = first; part < first + 3; part++) {
        for (int64_t i = 0; i < (int64_t)d->examples * count; i++)
            mask[i] = splits[i % count].roles[i / count] >> (part - first) & 1;
        TRY(begin(w, group, part, "|b1", (Shape){count > 1 ? 2 : 1, d->examples, count}));
        TRY(npz_put(w, mask, (size_t)d->examples * (size_t)count));
    }
    for (int32_t s = 0; s < count; s++) names[s] = splits[s].name;
    if (strcmp(*names, "0") != 0) TRY(write_strings(w, NULL, SPLIT_NAMES, names, vector(count)));
    return d->split_note ? write_strings(w, NULL, SPLIT_NOTE, &d->split_note, (Shape){0, 1, 1})
                         : GNN_OK;
}

static gnn_status write_targets(const NpzWriter *w) {
    const Dataset *d = w->subject;
    const char *group = d->target_level == PER_GRAPH  ? NULL
                        : d->target_level == PER_EDGE ? d->edge_sets[d->target_set].name
                                                      : d->types[d->target_type].name;
    Part part = d->target_level == PER_EDGE ? EDGE_Y : Y;
    if (d->target_kind == TARGETS_INTEGER) {
        int32_t *y;
        TRY_ARRAY(w->pool, y, d->examples);
        for (int32_t i = 0; i < d->examples; i++) {
            double target =
                number_at(d->targets, i); // which a regression needs where it is negative
            y[i] = target < 0 && target >= INT32_MIN ? (int32_t)target : d->labels[i];
        }
        TRY(write_integers(w, group, part, y, vector(d->examples)));
        TRY(write_names(w, NULL, CLASS_NAMES, d->class_names, d->classes));
    } else if (d->atoms.energies) {
        TRY(write_doubles(w, group, part, d->atoms.energies, vector(d->examples)));
    } else {
        TRY(write_reals(w, group, part, d->targets.data,
                        (Shape){d->target_width > 1 ? 2 : 1, d->examples, d->target_width}));
    }
    return d->roles ? write_splits(w, group, part + 1) : GNN_OK;
}

// They also tell the number of graphs, where the last has no node to do so.
static gnn_status write_graph_ids(const NpzWriter *w) {
    const Dataset *d = w->subject;
    const Csr *members = &d->members;
    Names ids = d->graph_ids;
    if (d->is_set && !has_names(ids) && members->rows &&
        members->start[members->rows - 1] == csr_entries(members)) {
        int64_t *numbers;
        TRY_ARRAY(w->pool, numbers, members->rows);
        for (int32_t g = 0; g < members->rows; g++) numbers[g] = g;
        ids.numbers = numbers;
    }
    return write_names(w, NULL, GRAPH_IDS, ids, members->rows);
}

static gnn_status write_held_out(const NpzWriter *w) {
    const Dataset *d = w->subject;
    int32_t(*rows)[4];
    int64_t count = 0;
    for (int32_t h = 0; h < d->held_out_count; h++) count += d->held_out[h].pairs.count;
    TRY_ARRAY(w->pool, rows, count);
    count = 0;
    for (const HeldOut *own = d->held_out; own < d->held_out + d->held_out_count; own++) {
        const EdgeSet *set = d->edge_sets;
        const Pairs *links = &own->pairs;
        while (own->relation && strcmp(own->relation, set->name) != 0) set++;
        for (int32_t i = 0; i < links->count; i++, count++) {
            rows[count][0] = own->part;
            rows[count][1] = links->senders[i] - d->types[set->senders].first;
            rows[count][2] = own->relation  ? (int32_t)(set - d->edge_sets)
                             : links->types ? links->types[i]
                                            : -1;
            rows[count][3] = links->receivers[i] - d->types[set->receivers].first;
        }
    }
    TRY(begin(w, NULL, HELD_OUT, "<i8", (Shape){2, count, 4}));
    return put_longs(w, *rows, 4 * count);
}

static gnn_status write_atoms(const NpzWriter *w) {
    const Dataset *d = w->subject;
    const Atoms *atoms = &d->atoms;
    int32_t graphs = d->members.rows;
    if (atoms->forces) TRY(write_doubles(w, NULL, FORCES, atoms->forces, (Shape){2, d->nodes, 3}));
    if (atoms->stresses)
        TRY(write_doubles(w, NULL, STRESS, atoms->stresses, (Shape){2, graphs, 9}));
    if (!atoms->lattices) return GNN_OK;
    TRY(begin(w, NULL, CELL, "<f8", (Shape){2, graphs, 9}));
    for (int32_t g = 0; g < graphs; g++)
        TRY(npz_put(w, atoms->lattices[g].vectors, sizeof(double[9])));
    TRY(begin(w, NULL, PBC, "|b1", (Shape){2, graphs, 3}));
    for (int32_t g = 0; g < graphs; g++)
        TRY(npz_put(w, atoms->lattices[g].is_periodic, sizeof(bool[3])));
    return GNN_OK;
}

static gnn_status write_arrays(const NpzWriter *w) {
    const Dataset *d = w->subject;
    const char *columns = NULL;
    if (has_headers(d)) TRY(headers_write(d, w->pool, &columns));
    bool needs_latest = columns || d->target_level == PER_EDGE || d->held_out_count;
    for (int32_t t = 0; t < d->type_count; t++) needs_latest |= d->types[t].dimensions > 0;
    TRY(write_integers(w, NULL, VERSION, &(int32_t){needs_latest ? FORMAT_VERSION : 1},
                       (Shape){0, 1, 1}));
    if (columns) TRY(write_strings(w, NULL, COLUMNS, &columns, (Shape){0, 1, 1}));
    for (int32_t r = 0; r < d->set_count; r++) {
        Pool own = pool_like(w->pool);
        Edges edges;
        gnn_status status = dataset_list_edges(d, r, &own, &edges);
        if (!status) status = write_edges(w, &edges);
        pool_clear(&own);
        TRY(status);
    }
    int32_t *graph_of_node = NULL;
    if (d->is_set) TRY(dataset_graph_of_node(d, w->pool, &graph_of_node));
    for (int32_t t = 0; t < d->type_count; t++) TRY(write_nodes(w, &d->types[t], graph_of_node));
    TRY(write_graph_ids(w));
    TRY(write_atoms(w));
    if (d->held_out_count) TRY(write_held_out(w));
    return d->target_kind == TARGETS_NONE ? GNN_OK : write_targets(w);
}

gnn_status dataset_write_npz(const Dataset *dataset, Pool *scratch, const char *path) {
    if (!ends_with(path, ".npz"))
        return FAIL(scratch->error, GNN_ERROR_USAGE, "%s: the name must end in .npz", path);
    // A .npz could not say so, and has no columns to drop.
    const char *doubt = dataset->leak ? dataset->leak : dataset->class_fault;
    if (doubt) return FAIL(scratch->error, GNN_ERROR_DATA, "%s: %s", dataset->name, doubt);
    TRY(protect_dataset(dataset, path, scratch->error));
    return npz_write(scratch, path, write_arrays, dataset);
}
