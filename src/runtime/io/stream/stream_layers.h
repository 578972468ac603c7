// A stream's insides, for stream.c and unpacking.c. Each layer reads from the one below.
#pragma once

#include <archive.h>
#include <iconv.h>
#include <stdio.h>
#include <zlib.h>

#include "runtime/io/stream/stream.h"

enum { BLOCK = 1 << 16 };

typedef gnn_status Fill(Stream *stream, char *bytes, size_t count, size_t *got); // 0 at the end

struct Stream {
    Pool *pool;
    Fill *fill;
    Stream *below;
    int64_t size, filled;  // the size may be -1
    int64_t packed_before; // what the entries before this one took
    bool may_inflate;
    char peeked[PEEK_BYTES];
    size_t peek_start, peek_end;
    char *block; // from below
    size_t block_start, block_end;
    gnn_status status_below;
    FILE *file;
    const char *memory; // the unread bytes of a stream in memory
    size_t memory_left;
    struct archive *archive;
    struct archive_entry *entry;
    z_stream gzip;
    bool is_between_members;
    iconv_t converter;
    char *converted;
    size_t converted_start, converted_end;
};

gnn_status push_layer(Pool *pool, Fill *fill, Stream **stream);

// Keeps what is left of the block, and fills the rest.
gnn_status refill_block(Stream *stream, size_t *got);

gnn_status stream_damaged(const Stream *stream, const char *cause); // a NULL cause: it ends early
