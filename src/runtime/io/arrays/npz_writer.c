#include "runtime/io/arrays/npz_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>

#include "runtime/base/locale.h"
#include "runtime/base/text.h"
#include "runtime/io/arrays/npy.h"

static gnn_status check(const NpzWriter *w, bool is_written) {
    if (is_written) return GNN_OK;
    int code = archive_errno(w->zip);
    return FAIL(w->pool->error, GNN_ERROR_FILE, "%s: cannot write it: %s", w->file.name,
                code > 0 ? strerror(code) : archive_error_string(w->zip));
}

gnn_status npz_put(const NpzWriter *w, const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        la_ssize_t written = archive_write_data(w->zip, (const char *)bytes + done, count - done);
        TRY(check(w, written > 0));
        done += (size_t)written;
    }
    return GNN_OK;
}

gnn_status npz_begin(const NpzWriter *w, const char *group, const char *name, const char *type,
                     Shape shape) {
    char header[NPY_HEADER_BYTES], *path;
    int64_t each = strtol(type + 2, NULL, 10) * (type[1] == 'U' ? 4 : 1);
    npy_header(header, type, shape.rank, shape.rows, shape.columns);
    TRY_POOL(path, pool_format(w->pool, "%s%s%s.npy", group ? group : "", group ? "/" : "", name));
    if (mbstowcs(NULL, path, 0) == (size_t)-1) { // neither NumPy nor gnnrun could read it back
        return FAIL(w->pool->error, GNN_ERROR_DATA, "%s: cannot write it: the name %s is not UTF-8",
                    w->file.name, shown_phrase(group ? group : name).text);
    }
    struct archive_entry *entry = archive_entry_new();
    if (!entry) return FAIL(w->pool->error, GNN_ERROR_MEMORY, "out of memory");
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, NPY_HEADER_BYTES + shape.rows * shape.columns * each);
    int result = archive_write_header(w->zip, entry);
    archive_entry_free(entry);
    TRY(check(w, result >= ARCHIVE_WARN));
    return npz_put(w, header, sizeof header);
}

static gnn_status write_archive(NpzWriter *w, const char *path,
                                gnn_status (*write_arrays)(const NpzWriter *w)) {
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

gnn_status npz_write(Pool *pool, const char *path, gnn_status (*write_arrays)(const NpzWriter *w),
                     const void *subject) {
    Pool own = pool_like(pool);
    NpzWriter writer = {subject, &own, .zip = NULL};
    Locale locale = enter_utf8();
    gnn_status status = write_archive(&writer, path, write_arrays);
    archive_write_free(writer.zip);
    staged_discard(&writer.file);
    leave_locale(locale);
    pool_clear(&own);
    return status;
}
