// Brings a dataset into the form of the data that a saved model was trained on, or says why it
// cannot be.
#pragma once

#include "runtime/data/change.h"
#include "runtime/data/schema.h"

typedef enum Purpose {
    TO_PREDICT,       // so its targets are left out
    TO_EVALUATE,      // so other changes to the graph than the model's are refused
    TO_TRAIN,         // so they only get a note
    TO_RESUME_SPLITS, // the same, for a run whose every split fits the columns' encodings anew
} Purpose;

// The dataset is a derived one, and the schema must outlive it. The changes of the script's data
// table are made too, in their turn.
gnn_status dataset_conform(Dataset *dataset, const Schema *schema, Changes scripted,
                           Purpose purpose);

// Gives a typed graph the schema's node types and relations that it lacks, without nodes or edges.
gnn_status conform_types(Dataset *dataset, const Schema *schema);
