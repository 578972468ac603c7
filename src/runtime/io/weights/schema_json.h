// A schema as the texts that a saved model holds. docs/saved-models.md describes them. These need
// the locale of enter_utf8.
#pragma once

#include "runtime/data/schema.h"

// The long lists stand apart from the JSON. All three texts are NULL for a file without a schema.
typedef struct SchemaText {
    const char *json;
    const char *ids, *seen; // or NULL
} SchemaText;

gnn_status schema_write(Pool *pool, const Schema *schema, SchemaText *text);

// The schema is all in the pool. Without `with_lists`, it lacks the ids and what was seen.
gnn_status schema_read(Pool *pool, const SchemaText *text, bool with_lists, Schema **schema);

// These handle the part of a schema that a dataset's file needs too: the names of its columns and
// edge types, and how it was prepared.
bool has_headers(const Dataset *dataset);
gnn_status headers_write(const Dataset *dataset, Pool *pool, const char **json);
gnn_status headers_read(Dataset *dataset, const char *json);

// From schema_lists.c. Ids that are too long to list become IDS_CHECKSUM.
gnn_status write_id_lists(Pool *pool, NodeSchema *types, int32_t count, const char **text);
gnn_status read_id_lists(Pool *pool, const char *text, NodeSchema *types, int32_t count);
gnn_status write_seen(Pool *pool, const Seen *seen, const char **text);
gnn_status read_seen(Pool *pool, const char *text, Seen *seen);
