// The layers of a stream that read archives and compressed data.
#include <archive_entry.h>
#include <errno.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/io/stream/stream_layers.h"

// ---- Archives ----

static gnn_status fill_from_archive(Stream *stream, char *bytes, size_t count, size_t *got) {
    bool is_hard;
    const char *link = stream_link(stream, &is_hard);
    if (link) {
        return FAIL(stream->pool->error, GNN_ERROR_DATA,
                    "it is a link to %s, which gnnrun cannot follow in this archive",
                    shown_phrase(link).text);
    }
    la_ssize_t read = stream->entry ? archive_read_data(stream->archive, bytes, count) : 0;
    *got = (size_t)read;
    if (read < 0 && archive_entry_is_encrypted(stream->entry))
        return FAIL(stream->pool->error, GNN_ERROR_DATA, "it is encrypted; unpack it first");
    return read < 0 ? stream_damaged(stream, archive_error_string(stream->archive)) : GNN_OK;
}

static la_ssize_t feed_archive(struct archive *archive, void *state, const void **bytes) {
    Stream *stream = state;
    size_t got;
    *bytes = stream->block;
    stream->status_below = stream_read(stream->below, stream->block, BLOCK, &got);
    if (stream->status_below) archive_set_error(archive, EIO, "see the stream below");
    return stream->status_below ? -1 : (la_ssize_t)got;
}

static gnn_status push_archive(Pool *pool, int (*support)(struct archive *), Stream **stream) {
    TRY(push_layer(pool, fill_from_archive, stream));
    (*stream)->archive = archive_read_new();
    int result = (*stream)->archive ? support((*stream)->archive) : ARCHIVE_FATAL;
    if (result == ARCHIVE_WARN) { // it would start another program
        return FAIL(pool->error, GNN_ERROR_UNAVAILABLE,
                    "libarchive was built without its kind of compression; unpack it first");
    }
    return result == ARCHIVE_OK ? GNN_OK : FAIL(pool->error, GNN_ERROR_MEMORY, "out of memory");
}

static gnn_status check_opened(const Stream *stream, int result) {
    if (result == ARCHIVE_OK) return GNN_OK;
    return stream_damaged(
        stream, stream->below ? archive_error_string(stream->archive)
                              : "a zip archive ends with a list of its files, and this has none");
}

static gnn_status push_zip(Pool *pool, bool ignores_crcs, Stream **stream) {
    *stream = NULL;
    TRY(push_archive(pool, archive_read_support_format_zip_seekable, stream));
    if (ignores_crcs) archive_read_set_format_option((*stream)->archive, "zip", "ignorecrc32", "1");
    return GNN_OK;
}

gnn_status stream_zip(Pool *pool, const char *path, bool ignores_crcs, Stream **stream) {
    TRY(push_zip(pool, ignores_crcs, stream));
    return check_opened(*stream, archive_read_open_filename((*stream)->archive, path, 1 << 18));
}

gnn_status stream_zip_in_memory(Pool *pool, const void *bytes, size_t count, bool ignores_crcs,
                                Stream **stream) {
    TRY(push_zip(pool, ignores_crcs, stream));
    return check_opened(*stream, archive_read_open_memory((*stream)->archive, bytes, count));
}

static gnn_status open_on_below(Stream *stream) {
    return check_opened(stream,
                        archive_read_open(stream->archive, stream, NULL, feed_archive, NULL));
}

gnn_status stream_tar(Stream **stream) {
    TRY(push_archive((*stream)->pool, archive_read_support_format_tar, stream));
    return open_on_below(*stream);
}

// libarchive stops at a tar's end mark, before the checksum of what packed it.
static gnn_status drain(Stream *stream) {
    for (size_t got = 1; stream->below && got;)
        TRY(stream_read(stream->below, stream->block, BLOCK, &got));
    return GNN_OK;
}

const char *stream_link(const Stream *stream, bool *is_hard) {
    *is_hard = stream->entry && archive_entry_hardlink(stream->entry);
    if (*is_hard) return archive_entry_hardlink(stream->entry);
    return stream->entry ? archive_entry_symlink(stream->entry) : NULL;
}

gnn_status stream_next_entry(Stream *stream, const char **name) {
    struct archive_entry *entry;
    bool is_hard;
    *name = NULL;
    do {
        stream->entry = NULL;
        int result = archive_read_next_header(stream->archive, &entry);
        if (result == ARCHIVE_EOF) return drain(stream);
        // A warning is about a name that is not UTF-8.
        if (result < ARCHIVE_WARN || result == ARCHIVE_RETRY)
            return stream_damaged(stream, archive_error_string(stream->archive));
        stream->entry = entry;
    } while (archive_entry_filetype(entry) != AE_IFREG && !stream_link(stream, &is_hard));
    *name = archive_entry_pathname(entry) ? archive_entry_pathname(entry) : "?";
    stream->size = archive_entry_size_is_set(entry) ? archive_entry_size(entry) : -1;
    stream->filled = stream->peek_start = stream->peek_end = 0;
    stream->may_inflate = false;
    stream->packed_before = archive_filter_bytes(stream->archive, -1);
    return GNN_OK;
}

// ---- Compression ----

// zlib and not libarchive, which does not check a gzip file's CRC.
static gnn_status fill_from_gzip(Stream *stream, char *bytes, size_t count, size_t *got) {
    z_stream *gzip = &stream->gzip;
    for (*got = 0; !*got;) {
        size_t added = 1;
        if (stream->block_start == stream->block_end) TRY(refill_block(stream, &added));
        if (stream->is_between_members) {
            if (!added) return GNN_OK;
            if (!stream->block[stream->block_start]) { // padding, as a tape has it
                stream->block_start++;
                continue;
            }
            inflateReset(gzip);
        }
        gzip->next_in = (Bytef *)stream->block + stream->block_start;
        gzip->avail_in = (uInt)(stream->block_end - stream->block_start);
        gzip->next_out = (Bytef *)bytes;
        gzip->avail_out = (uInt)count;
        int result = inflate(gzip, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END) return stream_damaged(stream, gzip->msg);
        stream->is_between_members = result == Z_STREAM_END;
        stream->block_start = stream->block_end - gzip->avail_in;
        *got = count - gzip->avail_out;
    }
    return GNN_OK;
}

gnn_status stream_unpack(Stream **stream) {
    static const struct {
        const char *magic;
        int (*support)(struct archive *);
    } others[] = {{"BZh91AY&SY", archive_read_support_filter_bzip2},
                  {"BZh9\x17rE8P\x90", archive_read_support_filter_bzip2}, // of no bytes
                  {"\xfd"
                   "7zXZ",
                   archive_read_support_filter_xz},
                  {"\x28\xb5\x2f\xfd", archive_read_support_filter_zstd},
                  {"P*M\x18", archive_read_support_filter_zstd}}; // a frame to skip, as pzstd's
    Pool *pool = (*stream)->pool;
    const char *head, *name;
    TRY(stream_peek(*stream, &head));
    if (memcmp(head, "\x1f\x8b\x08", 3) == 0) {
        TRY(push_layer(pool, fill_from_gzip, stream));
        if (inflateInit2(&(*stream)->gzip, MAX_WBITS + 16) == Z_OK) return GNN_OK;
        return FAIL(pool->error, GNN_ERROR_MEMORY, "out of memory");
    }
    char start[16] = "";
    memcpy(start, head, sizeof start - 1);
    if (*start == 'B') start[3] = '9'; // bzip2's block size
    for (size_t i = 0; i < COUNT(others); i++) {
        if (strncmp(start, others[i].magic, strlen(others[i].magic)) != 0) continue;
        TRY(push_archive(pool, others[i].support, stream));
        archive_read_support_format_raw((*stream)->archive);
        archive_read_support_format_empty((*stream)->archive);
        TRY(open_on_below(*stream));
        return stream_next_entry(*stream, &name);
    }
    return GNN_OK;
}
