#include "runtime/io/stream/files.h"

#include <string.h>
#include <strings.h>

bool ends_with(const char *text, const char *ending) {
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

void files_begin(Files *files, Pool *pool) {
    *files = (Files){.pool = pool, .locale = enter_utf8()};
}

void close_stream(Files *files) {
    stream_close(files->stream);
    files->stream = NULL;
}

void files_close(Files *files) {
    close_stream(files);
    leave_locale(files->locale);
}

gnn_status open_container(Files *files, const char *path, Container container) {
    close_stream(files);
    Pool *pool = files->pool;
    if (container == IN_ZIP) {
        return files->bytes ? stream_zip_in_memory(pool, files->bytes, files->byte_count,
                                                   files->ignores_crcs, &files->stream)
                            : stream_zip(pool, path, files->ignores_crcs, &files->stream);
    }
    TRY(files->bytes ? stream_memory(pool, files->bytes, files->byte_count, &files->stream)
                     : stream_file(pool, path, &files->stream));
    TRY(stream_unpack(&files->stream));
    return container == IN_TAR ? stream_tar(&files->stream) : GNN_OK;
}

gnn_status file_open(Files *files, File *file) {
    files->current = file;
    file->is_used = true;
    if (file->item) {
        close_stream(files);
        TRY(stream_memory(files->pool, file->item->data ? file->item->data : "", file->item->bytes,
                          &files->stream));
        return file->item->type ? GNN_OK : stream_unpack(&files->stream);
    }
    TRY(open_container(files, file->on_disk, file->container));
    if (file->container == IN_FOLDER) return GNN_OK;
    const char *name = "";
    for (int32_t entry = 0; name && entry <= file->entry; entry++)
        TRY(stream_next_entry(files->stream, &name));
    if (!name) return FAIL(files->pool->error, GNN_ERROR_FILE, "it changed while it was read");
    return stream_unpack(&files->stream);
}

// A zip is read from its end, so one that is packed again must first be in memory. So is a small
// one, since each seek would read most of it again.
gnn_status file_open_zip(Files *files, File *file, int64_t *packed_bytes) {
    enum { SMALL_BYTES = 1 << 20 };
    TRY(file_open(files, file));
    *packed_bytes = stream_left(files->stream);
    if (file->container == IN_FOLDER && *packed_bytes > SMALL_BYTES)
        return open_container(files, file->on_disk, IN_ZIP);
    char *bytes;
    size_t count;
    TRY(stream_read_rest(files->stream, INT64_MAX, &bytes, &count));
    *packed_bytes = (int64_t)count;
    close_stream(files);
    return stream_zip_in_memory(files->pool, bytes, count, files->ignores_crcs, &files->stream);
}

gnn_status file_kind(Files *files, File *file, FileKind *kind) {
    const char *head;
    TRY(file_open(files, file));
    TRY(stream_as_text(&files->stream));
    TRY(stream_peek(files->stream, &head));
    size_t marks = 0;
    while (marks < PEEK_BYTES / 2 && head[marks] && strchr("% \t\r\n", head[marks])) marks++;
    if (memcmp(head, "PK\3\4", 4) == 0 || memcmp(head, "PK\5\6", 4) == 0) {
        *kind = FILE_ZIP;
    } else if (memcmp(head, "\x93NUMPY", 6) == 0) {
        *kind = FILE_NPY;
    } else if (*head == '\x80' && head[1] >= 2 && head[1] <= 5) {
        *kind = FILE_PICKLE;
    } else {
        bool has_banner = marks && strncasecmp(head + marks, "MatrixMarket", 12) == 0;
        *kind = has_banner || ends_with(file->name, ".mtx") ? FILE_MATRIX_MARKET : FILE_TEXT;
    }
    return GNN_OK;
}
