#include "runtime/io/arrays/npz.h"

#include <string.h>

#include "runtime/base/limits.h"

typedef struct Reader {
    Pool *pool;
    Files *files;
    Chooser chooser;
    Text *unused;
    int64_t packed_bytes; // of the archive, or 0 without one
} Reader;

// An array of ones shrinks a thousandfold, so it is held against the whole archive.
static gnn_status check_inflation(const Reader *reader, Element element) {
    int64_t bytes = stream_left(reader->files->stream);
    bool is_real = element == AS_FLOAT || element == AS_DOUBLE;
    int64_t free_bytes =
        is_real ? FREE_INFLATED_FEATURE_MB * INT64_C(1000000) : FREE_INFLATED_BYTES;
    stream_allow_inflation(reader->files->stream);
    int most = (int)limit_of(reader->pool, LIMIT_INFLATION);
    if (bytes <= free_bytes || bytes / most <= reader->packed_bytes) return GNN_OK;
    return FAIL(reader->pool->error, GNN_ERROR_DATA,
                "it inflates to %s, over the limit of %d times the archive's size; if it is real "
                "data, save it without compression, or raise the limit 'inflation'",
                bytes_phrase((double)bytes).text, most);
}

static gnn_status read_array(const Reader *reader, Destination to) {
    if (to.array->data)
        return FAIL(reader->pool->error, GNN_ERROR_DATA, "the archive holds it twice");
    const gnn_item *item = reader->files->current->item;
    if (item && item->type)
        return npy_take(reader->pool, reader->files->stream, item, to.element, to.may_borrow,
                        to.array);
    if (to.is_mapped) return npy_map(reader->pool, reader->files->stream, to.element, to.array);
    if (reader->packed_bytes) TRY(check_inflation(reader, to.element));
    return npy_read(reader->pool, reader->files->stream, to.element, to.array);
}

static gnn_status offer(const Reader *reader, const char *path) {
    Pool *pool = reader->pool;
    char *name;
    Destination to = {0};
    TRY_POOL(name, pool_string(pool, path));
    if (ends_with(name, ".npy")) *strrchr(name, '.') = '\0';
    make_printable(name);
    TRY(reader->chooser.choose(reader->chooser.state, name, &to));
    gnn_status status = to.array ? read_array(reader, to) : GNN_OK;
    if (status && reader->packed_bytes) name_subject(pool->error, name);
    if (status == GNN_ERROR_DATA && to.fault) {
        TRY_POOL(*to.fault, pool_string(pool, pool->error->message));
        pool_release(pool, to.array->data);
        *to.array = (Array){0};
    } else if (status) {
        return status;
    }
    if (!to.array || status) text_list(reader->unused, name);
    pool_release(pool, name);
    return reader->unused->status;
}

// Unzipped, a typed graph's arrays lie in folders, as in author/writes/paper/edge_index.npy.
static bool has_relation_folders(const Files *files) {
    bool has_some = false, are_together = true;
    for (int32_t i = 0; i < files->count; i++) {
        const File *file = files->items[i], *first = files->items[0];
        size_t folder = strlen(file->path) - strlen(file->name);
        int depth = 0;
        for (const char *c = file->path; *c; c++) depth += *c == '/';
        has_some |= depth == 3;
        are_together &= folder == strlen(first->path) - strlen(first->name) &&
                        strncmp(file->path, first->path, folder) == 0;
    }
    return has_some && !are_together;
}

gnn_status npz_read(Pool *pool, Files *files, File *file, Chooser chooser, Text *unused) {
    Reader reader = {pool, files, chooser, unused, 0};
    if (file) TRY(file_open_zip(files, file, &reader.packed_bytes));
    for (const char *name = ""; file && name;) {
        TRY(stream_next_entry(files->stream, &name));
        if (name) TRY(offer(&reader, name));
    }
    bool is_typed = !file && has_relation_folders(files);
    for (int32_t i = 0; !file && i < files->count; i++) {
        File *each = files->items[i];
        bool is_array = each->item && each->item->type;
        if (!is_array && !ends_with(each->name, ".npy")) continue;
        TRY(file_open(files, each));
        TRY(offer(&reader, is_typed || is_array ? each->path : each->name));
    }
    files->current = file;
    return GNN_OK;
}
