// Matches the columns of some data to those of a saved model, by name.
#pragma once

#include "runtime/data/schema.h"

typedef struct ColumnMatch {
    Dataset *dataset;    // that gets the notes
    const char *noun;    // for messages, as in "feature of 'paper'"
    const Header *own;   // the data's columns
    int32_t width;       // of the data's rows
    const Header *known; // the model's columns
    int32_t known_width;
} ColumnMatch;

// For each place in a row of the data, gives its place in the model's row, or -1. It gives NULL
// where the rows already are as the model wants them.
gnn_status match_columns(ColumnMatch match, Pool *scratch, int32_t **places);

// Replaces `rows` by rows of `new_width` in the dataset's pool, adding column c to column
// places[c].
gnn_status move_columns(Dataset *dataset, Numbers *rows, int64_t count, int32_t width,
                        const int32_t *places, int32_t new_width);

gnn_status move_features(Dataset *dataset, int32_t type, const int32_t *places, int32_t new_width);
