// Brings a dataset into the form of the data that a saved model was trained on, or says why it
// cannot be.
#pragma once

#include "runtime/data/change.h"
#include "runtime/data/schema.h"

typedef enum Purpose {
    TO_PREDICT,       // the dataset's targets are left out
    TO_EVALUATE,      // clean-ups of the edges that the model did not have are refused
    TO_TRAIN,         // such clean-ups only get a note
    TO_RESUME_SPLITS, // the same, for a run whose every split fits the columns' encodings anew
} Purpose;

// The dataset must come from dataset_derive, and the schema must outlive it. `scripted`, the
// changes of the script's data table, are made after those that the model's data was opened with.
gnn_status dataset_conform(Dataset *dataset, const Schema *schema, Changes scripted,
                           Purpose purpose);

// Gives a typed graph the schema's node types and relations that it lacks, without nodes or edges.
gnn_status conform_types(Dataset *dataset, const Schema *schema);
