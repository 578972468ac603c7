// Bytes read in order: from a file, or unpacked from another stream.
#pragma once

#include <stdbool.h>

#include "runtime/base/pool.h"

typedef struct Stream Stream;

enum { PEEK_BYTES = 512 };

// These start a stream. Close it even if they fail.
gnn_status stream_file(Pool *pool, const char *path, Stream **stream);
gnn_status stream_memory(Pool *pool, const void *bytes, size_t count, Stream **stream);
gnn_status stream_zip(Pool *pool, const char *path, bool ignores_crcs, Stream **stream);
gnn_status stream_zip_in_memory(Pool *pool, const void *bytes, size_t count, bool ignores_crcs,
                                Stream **stream);

// These put a new stream on top of `*stream`, and closing it closes both.
gnn_status stream_tar(Stream **stream);
gnn_status stream_unpack(Stream **stream);  // if it is gzip, bzip2, xz or zstd
gnn_status stream_as_text(Stream **stream); // UTF-8, without a byte-order mark

// Moves a zip or tar stream to its next regular file or link. At the end, the name is NULL.
gnn_status stream_next_entry(Stream *stream, const char **name);

// What the current entry links to, or NULL. A hard link's path is from the archive's root.
const char *stream_link(const Stream *stream, bool *is_hard);

// The bytes that are left, or -1 if that is unknown.
int64_t stream_left(const Stream *stream);

// Returns the file descriptor and gives the size, if the stream reads a plain file directly.
// Otherwise it returns -1.
int stream_descriptor(const Stream *stream, int64_t *size);

// Lifts the limit 'inflation' for the current entry, once the caller has checked its declared size.
void stream_allow_inflation(Stream *stream);

// Points at the next PEEK_BYTES, with zeros past the end. They are still to be read.
gnn_status stream_peek(Stream *stream, const char **bytes);

gnn_status stream_read(Stream *stream, void *bytes, size_t count, size_t *got); // fewer at the end
gnn_status stream_read_exactly(Stream *stream, void *bytes, size_t count);
gnn_status stream_read_rest(Stream *stream, int64_t most, char **bytes, size_t *count);

// Fails if any bytes are left. A checksum is verified only by reading to the end, as this does.
gnn_status stream_expect_end(Stream *stream);

void stream_close(Stream *stream); // accepts NULL
