// The files that a run writes. Each replaces what was there in one step, or not at all. Of several
// ranks, only the first writes.
#pragma once

#include "runtime/train/predictions.h"

typedef enum Destination {
    TO_WEIGHTS,
    TO_OUTPUT,
    TO_REPORT,
    TO_LOG,
    TO_CHECKPOINT,
    DESTINATIONS
} Destination;

// Any path may be NULL. Finds out, before any training, whether the files can be written, and that
// no two are one file.
gnn_status check_destinations(const Pool *like, const char *const paths[DESTINATIONS]);

// The parameters must be up to date. These use the pool as scratch.
gnn_status write_weights(const Parameters *parameters, SchemaText schema, const char *link_split,
                         const char *path, Pool *pool);
gnn_status write_output(Trainer *trainer, const char *path, Pool *pool, int64_t *rows);
gnn_status write_text_file(const char *text, const char *path, Pool *pool);

// As a saved model's schema names them.
gnn_status write_named_output(Trainer *trainer, LinkRequest links, const char *path, Pool *pool,
                              int64_t *rows);
