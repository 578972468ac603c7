// Reads a dataset of any format, and writes one as gnnrun's .npz.
#pragma once

#include "runtime/data/dataset.h"

typedef struct OpenOptions {
    const char *shipped_folder; // or NULL
    const char *shown_name;     // in messages, or NULL for the name that it is opened by
    bool wants_attributes;      // read the attributes that a TU dataset otherwise leaves out
    Ranks *ranks;               // or NULL. Each rank reads its own parts.
    const Schema *expected;     // of the saved model that it is opened for, or NULL
    bool leaves_out_targets;
    bool is_plain; // as in Reading
    TableOptions tables;
} OpenOptions;

// Reads the path `name`, or else the dataset of that name that ships. The dataset starts out with
// only its pool and dtype set, and the caller clears that even on failure.
gnn_status dataset_open(Dataset *dataset, const char *name, OpenOptions options);

// The same, with the changes that the options ask for. The options' ranks, if any, share the
// dataset. If there are items, it reads those, and `name` is only for messages.
gnn_status dataset_open_with(Dataset *dataset, const char *name, Items items,
                             const gnn_dataset_options *options);

// A script may say how tables are to be read, and weights without a schema need them read plainly.
// The dataset must then be read again, into a new one like that of dataset_open.
bool needs_rereading(const Dataset *dataset, const TableOptions *scripted, bool is_plain);
gnn_status dataset_reread(Dataset *dataset, const Dataset *original, const TableOptions *scripted,
                          bool is_plain);

gnn_status dataset_write_npz(const Dataset *dataset, Pool *scratch, const char *path);

// Fails if the destination, which may be NULL, is one of the dataset's files.
gnn_status protect_dataset(const Dataset *dataset, const char *destination, gnn_error *error);

// Prepares a dataset whose name is one such as amazon/photo, and leaves any other as it is.
gnn_status prepare_as_published(Dataset *dataset);
