#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/io/stream/stream_layers.h"

gnn_status stream_damaged(const Stream *stream, const char *cause) {
    if (stream->status_below) return stream->status_below;
    return FAIL(stream->pool->error, GNN_ERROR_DATA, "it is damaged or cut short (%s)",
                cause ? cause : "the data ends early");
}

gnn_status push_layer(Pool *pool, Fill *fill, Stream **stream) {
    Stream *top;
    TRY_ZEROS(pool, top, 1);
    *top = (Stream){.pool = pool, .fill = fill, .below = *stream, .size = -1};
    *stream = top;
    if (top->below) TRY_ARRAY(pool, top->block, BLOCK);
    return GNN_OK;
}

gnn_status refill_block(Stream *stream, size_t *got) {
    size_t kept = stream->block_end - stream->block_start;
    memmove(stream->block, stream->block + stream->block_start, kept);
    TRY(stream_read(stream->below, stream->block + kept, BLOCK - kept, got));
    stream->block_start = 0;
    stream->block_end = kept + *got;
    return GNN_OK;
}

// ---- Files ----

static gnn_status cannot_read(const Pool *pool) {
    return FAIL(pool->error, GNN_ERROR_FILE, "cannot read it: %s", strerror(errno));
}

static gnn_status fill_from_file(Stream *stream, char *bytes, size_t count, size_t *got) {
    *got = fread(bytes, 1, count, stream->file);
    return ferror(stream->file) ? cannot_read(stream->pool) : GNN_OK;
}

gnn_status stream_file(Pool *pool, const char *path, Stream **stream) {
    struct stat facts;
    *stream = NULL;
    if (stat(path, &facts) != 0) return cannot_read(pool);
    if (!S_ISREG(facts.st_mode))
        return FAIL(pool->error, GNN_ERROR_FILE, "it is not a regular file");
    TRY(push_layer(pool, fill_from_file, stream));
    (*stream)->size = facts.st_size;
    (*stream)->file = fopen(path, "rbe");
    return (*stream)->file ? GNN_OK : cannot_read(pool);
}

int stream_descriptor(const Stream *stream, int64_t *size) {
    *size = stream->size;
    return stream->file ? fileno(stream->file) : -1;
}

static gnn_status fill_from_memory(Stream *stream, char *bytes, size_t count, size_t *got) {
    *got = count < stream->memory_left ? count : stream->memory_left;
    memcpy(bytes, stream->memory, *got);
    stream->memory += *got;
    stream->memory_left -= *got;
    return GNN_OK;
}

gnn_status stream_memory(Pool *pool, const void *bytes, size_t count, Stream **stream) {
    *stream = NULL;
    TRY(push_layer(pool, fill_from_memory, stream));
    (*stream)->memory = bytes;
    (*stream)->memory_left = count;
    (*stream)->size = (int64_t)count;
    return GNN_OK;
}

// ---- Text ----

// A block at a time, since a reader may ask for part of a character.
static gnn_status convert_block(Stream *stream) {
    size_t added, room = (size_t)2 * BLOCK;
    TRY(refill_block(stream, &added));
    char *next = stream->block, *out = stream->converted;
    size_t left = stream->block_end;
    bool is_wrong = iconv(stream->converter, &next, &left, &out, &room) == (size_t)-1 &&
                    (errno == EILSEQ || !added);
    stream->block_start = stream->block_end - left;
    stream->converted_start = 0;
    stream->converted_end = (size_t)(out - stream->converted);
    return is_wrong ? stream_damaged(stream, "it starts as UTF-16, but does not go on so") : GNN_OK;
}

static gnn_status fill_from_utf16(Stream *stream, char *bytes, size_t count, size_t *got) {
    if (stream->converted_start == stream->converted_end) TRY(convert_block(stream));
    size_t ready = stream->converted_end - stream->converted_start;
    *got = ready < count ? ready : count;
    memcpy(bytes, stream->converted + stream->converted_start, *got);
    stream->converted_start += *got;
    return GNN_OK;
}

gnn_status stream_as_text(Stream **stream) {
    const char *head;
    TRY(stream_peek(*stream, &head));
    if (memcmp(head, "\xef\xbb\xbf", 3) == 0) (*stream)->peek_start += 3;
    if (memcmp(head, "\xff\xfe", 2) != 0 && memcmp(head, "\xfe\xff", 2) != 0) return GNN_OK;
    TRY(push_layer((*stream)->pool, fill_from_utf16, stream));
    TRY_ARRAY((*stream)->pool, (*stream)->converted, (int64_t)2 * BLOCK);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return cannot_read((*stream)->pool);
    (*stream)->converter = converter;
    return GNN_OK;
}

// ---- Reading ----

// How much of the outermost file has been read.
static int64_t packed_bytes(const Stream *stream) {
    if (stream->below) return packed_bytes(stream->below);
    return stream->archive ? archive_filter_bytes(stream->archive, -1) - stream->packed_before
                           : stream->filled;
}

static gnn_status fill(Stream *stream, char *bytes, size_t count, size_t *got) {
    enum { MOST_AT_ONCE = 4 << 20 }; // so that the inflation is looked at often
    size_t added = 1;
    for (*got = 0; *got < count && added; *got += added) {
        size_t wanted = count - *got < MOST_AT_ONCE ? count - *got : MOST_AT_ONCE;
        TRY(stream->fill(stream, bytes + *got, wanted, &added));
        stream->filled += (int64_t)added;
        int most = (int)limit_of(stream->pool, LIMIT_INFLATION);
        if (stream->filled > LONG_INFLATED_BYTES) most = (most - 1) / LONG_INFLATION_DIVISOR + 1;
        if (stream->filled <= FREE_INFLATED_BYTES || stream->may_inflate ||
            stream->filled / most <= packed_bytes(stream)) {
            continue;
        }
        return FAIL(stream->pool->error, GNN_ERROR_DATA,
                    "it inflates to over %d times its packed size, which is the limit; if it is "
                    "real data, unpack it first, or raise the limit 'inflation'",
                    most);
    }
    return GNN_OK;
}

int64_t stream_left(const Stream *stream) {
    if (stream->size < stream->filled) return -1;
    return stream->size - stream->filled + (int64_t)(stream->peek_end - stream->peek_start);
}

void stream_allow_inflation(Stream *stream) {
    stream->may_inflate = true;
}

gnn_status stream_peek(Stream *stream, const char **bytes) {
    size_t kept = stream->peek_end - stream->peek_start, added;
    memmove(stream->peeked, stream->peeked + stream->peek_start, kept);
    memset(stream->peeked + kept, 0, PEEK_BYTES - kept);
    TRY(fill(stream, stream->peeked + kept, PEEK_BYTES - kept, &added));
    stream->peek_start = 0;
    stream->peek_end = kept + added;
    *bytes = stream->peeked;
    return GNN_OK;
}

gnn_status stream_read(Stream *stream, void *bytes, size_t count, size_t *got) {
    size_t peeked = stream->peek_end - stream->peek_start;
    if (peeked > count) peeked = count;
    memcpy(bytes, stream->peeked + stream->peek_start, peeked);
    stream->peek_start += peeked;
    TRY(fill(stream, (char *)bytes + peeked, count - peeked, got));
    *got += peeked;
    return GNN_OK;
}

gnn_status stream_read_exactly(Stream *stream, void *bytes, size_t count) {
    size_t got;
    TRY(stream_read(stream, bytes, count, &got));
    return got == count ? GNN_OK : stream_damaged(stream, NULL);
}

gnn_status stream_read_rest(Stream *stream, int64_t most, char **bytes, size_t *count) {
    *bytes = NULL;
    *count = 0;
    if (stream->file && stream_left(stream) >= 0 && stream_left(stream) <= most)
        TRY_ARRAY(stream->pool, *bytes, stream_left(stream) + 2);
    for (size_t got = 1; got; *count += got) {
        if ((int64_t)*count > most) {
            return FAIL(stream->pool->error, GNN_ERROR_DATA, "it is over the limit of %s",
                        bytes_phrase((double)most).text);
        }
        TRY_RESERVE(stream->pool, *bytes, (int64_t)*count + 2);
        TRY(stream_read(stream, *bytes + *count, pool_array_bytes(*bytes) - *count - 1, &got));
    }
    (*bytes)[*count] = '\0';
    return GNN_OK;
}

gnn_status stream_expect_end(Stream *stream) {
    char extra;
    size_t got;
    TRY(stream_read(stream, &extra, 1, &got));
    return got ? stream_damaged(stream, "more follows than its header says") : GNN_OK;
}

void stream_close(Stream *stream) {
    if (!stream) return;
    if (stream->file) fclose(stream->file);
    if (stream->archive) archive_read_free(stream->archive);
    if (stream->gzip.state) inflateEnd(&stream->gzip);
    if (stream->converter) iconv_close(stream->converter);
    stream_close(stream->below);
    pool_release(stream->pool, stream->block);
    pool_release(stream->pool, stream->converted);
    pool_release(stream->pool, stream);
}
