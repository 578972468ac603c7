// Writes a dataset in gnnrun's own layout, as an archive without compression, which loads fastest.
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>

#include "runtime/io/datasets/npz_parts.h"
#include "runtime/io/datasets/open.h"
#include "runtime/io/staged_file.h"

typedef struct Writer {
    const Dataset *dataset;
    Pool *pool;
    StagedFile file;
    struct archive *zip;
} Writer;

typedef struct Shape {
    int rank;
    int64_t rows, columns;
} Shape;

static Shape vector(int64_t count) {
    return (Shape){1, count, 1};
}

static gnn_status check(const Writer *w, bool is_written) {
    if (is_written) return GNN_OK;
    int code = archive_errno(w->zip);
    return FAIL(w->pool->error, GNN_ERROR_FILE, "%s: cannot write it: %s", w->file.name,
                code > 0 ? strerror(code) : archive_error_string(w->zip));
}

static gnn_status put(const Writer *w, const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        la_ssize_t written = archive_write_data(w->zip, (const char *)bytes + done, count - done);
        TRY(check(w, written > 0));
        done += (size_t)written;
    }
    return GNN_OK;
}

// `group` is a node type, a relation or NULL. The type's digits tell its size.
static gnn_status begin(const Writer *w, const char *group, Part part, const char *type,
                        Shape shape) {
    char header[NPY_HEADER_BYTES], *name;
    int64_t each = strtol(type + 2, NULL, 10) * (type[1] == 'U' ? 4 : 1);
    npy_header(header, type, shape.rank, shape.rows, shape.columns);
    TRY_POOL(name, pool_format(w->pool, "%s%s%s.npy", group ? group : "", group ? "/" : "",
                               part_name(part)));
    struct archive_entry *entry = archive_entry_new();
    if (!entry) return FAIL(w->pool->error, GNN_ERROR_MEMORY, "out of memory");
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, NPY_HEADER_BYTES + shape.rows * shape.columns * each);
    int result = archive_write_header(w->zip, entry);
    archive_entry_free(entry);
    TRY(check(w, result >= ARCHIVE_WARN));
    return put(w, header, sizeof header);
}

// PyTorch wants its indices in 64 bits.
static gnn_status put_longs(const Writer *w, const int32_t *numbers, int64_t count) {
    enum { PIECE = 4096 };
    int64_t longs[PIECE];
    for (int64_t done = 0; done < count; done += PIECE) {
        int64_t piece = count - done < PIECE ? count - done : PIECE;
        for (int64_t i = 0; i < piece; i++) longs[i] = numbers[done + i];
        TRY(put(w, longs, (size_t)piece * sizeof *longs));
    }
    return GNN_OK;
}

static gnn_status write_integers(const Writer *w, const char *group, Part part,
                                 const int32_t *numbers, Shape shape) {
    TRY(begin(w, group, part, "<i8", shape));
    return put_longs(w, numbers, shape.rows);
}

static gnn_status write_reals(const Writer *w, const char *group, Part part, const void *numbers,
                              Shape shape) {
    DType dtype = w->dataset->dtype;
    TRY(begin(w, group, part, dtype == DTYPE_F64 ? "<f8" : "<f4", shape));
    return put(w, numbers, (size_t)(shape.rows * shape.columns) * dtype_bytes(dtype));
}

// As NumPy's str; or as its bytes, if any is not UTF-8.
static gnn_status write_strings(const Writer *w, const char *group, Part part,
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
        TRY(put(w, cell, size));
    }
    return GNN_OK;
}

static gnn_status write_names(const Writer *w, const char *group, Part part, Names names,
                              int32_t count) {
    if (names.texts) return write_strings(w, group, part, names.texts, vector(count));
    if (!names.numbers) return GNN_OK;
    TRY(begin(w, group, part, "<i8", vector(count)));
    return put(w, names.numbers, (size_t)count * sizeof *names.numbers);
}

static gnn_status write_edges(const Writer *w, const Edges *e) {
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

static gnn_status write_nodes(const Writer *w, const NodeType *type, const int32_t *graph_of_node) {
    const Features *x = &type->features;
    const char *group = type->name;
    TRY(write_integers(w, group, NUM_NODES, &type->count, (Shape){0, 1, 1}));
    TRY(write_names(w, group, NODE_IDS, type->ids, type->count));
    if (graph_of_node)
        TRY(write_integers(w, group, BATCH, graph_of_node + type->first, vector(type->count)));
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
static gnn_status write_splits(const Writer *w, const char *group) {
    const Dataset *d = w->dataset;
    const Split *splits = d->splits;
    int32_t count = d->is_split_chosen ? 1 : d->split_count;
    while (splits->roles != d->roles) splits++;
    const char **names;
    uint8_t *mask;
    TRY_ARRAY(w->pool, names, count);
    TRY_ARRAY(w->pool, mask, (int64_t)d->examples * count);
    for (Part part = TRAIN_MASK; part <= TEST_MASK; part++) {
        for (int64_t i = 0; i < (int64_t)d->examples * count; i++)
            mask[i] = splits[i % count].roles[i / count] >> (part - TRAIN_MASK) & 1;
        TRY(begin(w, group, part, "|b1", (Shape){count > 1 ? 2 : 1, d->examples, count}));
        TRY(put(w, mask, (size_t)d->examples * (size_t)count));
    }
    for (int32_t s = 0; s < count; s++) names[s] = splits[s].name;
    if (strcmp(*names, "0") != 0) TRY(write_strings(w, NULL, SPLIT_NAMES, names, vector(count)));
    return d->split_note ? write_strings(w, NULL, SPLIT_NOTE, &d->split_note, (Shape){0, 1, 1})
                         : GNN_OK;
}

static gnn_status write_targets(const Writer *w) {
    const Dataset *d = w->dataset;
    const char *group = d->per_graph ? NULL : d->types[d->target_type].name;
    if (d->target_kind == TARGETS_INTEGER) {
        int32_t *y;
        TRY_ARRAY(w->pool, y, d->examples);
        for (int32_t i = 0; i < d->examples; i++) {
            double target =
                number_at(d->targets, i); // which a regression needs where it is negative
            y[i] = target < 0 && target >= INT32_MIN ? (int32_t)target : d->labels[i];
        }
        TRY(write_integers(w, group, Y, y, vector(d->examples)));
        TRY(write_names(w, NULL, CLASS_NAMES, d->class_names, d->classes));
    } else {
        TRY(write_reals(w, group, Y, d->targets.data,
                        (Shape){d->target_width > 1 ? 2 : 1, d->examples, d->target_width}));
    }
    return d->roles ? write_splits(w, group) : GNN_OK;
}

static gnn_status write_arrays(const Writer *w) {
    const Dataset *d = w->dataset;
    TRY(write_integers(w, NULL, VERSION, &(int32_t){FORMAT_VERSION}, (Shape){0, 1, 1}));
    for (int32_t r = 0; r < d->set_count; r++) {
        Pool own = pool_like(w->pool);
        Edges edges;
        gnn_status status = dataset_list_edges(d, r, &own, &edges);
        if (!status) status = write_edges(w, &edges);
        pool_clear(&own);
        TRY(status);
    }
    int32_t *graph_of_node = NULL;
    if (d->is_set) TRY_ARRAY(w->pool, graph_of_node, d->nodes);
    for (int32_t g = 0; d->is_set && g < d->members.rows; g++) {
        for (int32_t j = d->members.start[g]; j < d->members.start[g + 1]; j++)
            graph_of_node[d->members.index[j]] = g;
    }
    for (int32_t t = 0; t < d->type_count; t++) TRY(write_nodes(w, &d->types[t], graph_of_node));
    TRY(write_names(w, NULL, GRAPH_IDS, d->graph_ids, d->members.rows));
    return d->target_kind == TARGETS_NONE ? GNN_OK : write_targets(w);
}

static gnn_status write_archive(Writer *w, const char *path) {
    TRY(staged_open(&w->file, w->pool, path));
    w->zip = archive_write_new();
    if (!w->zip) return FAIL(w->pool->error, GNN_ERROR_MEMORY, "out of memory");
    TRY(check(w, archive_write_set_format_zip(w->zip) == ARCHIVE_OK &&
                     archive_write_zip_set_compression_store(w->zip) == ARCHIVE_OK &&
                     archive_write_set_bytes_in_last_block(w->zip, 1) == ARCHIVE_OK &&
                     archive_write_open_FILE(w->zip, w->file.stream) == ARCHIVE_OK));
    TRY(write_arrays(w));
    TRY(check(w, archive_write_close(w->zip) == ARCHIVE_OK));
    TRY(staged_finish(&w->file));
    return staged_commit(&w->file);
}

gnn_status dataset_write_npz(const Dataset *dataset, Pool *scratch, const char *path) {
    if (!ends_with(path, ".npz"))
        return FAIL(scratch->error, GNN_ERROR_USAGE, "%s: the name must end in .npz", path);
    TRY(protect_dataset(dataset, path, scratch->error));
    Writer writer = {dataset, scratch, .zip = NULL};
    Locale locale = enter_utf8();
    gnn_status status = write_archive(&writer, path);
    archive_write_free(writer.zip);
    staged_discard(&writer.file);
    leave_locale(locale);
    return status;
}
