// Between a run and a saved model: the schema that goes into the file, and embeddings whose
// rows follow their ids out of it.
#pragma once

#include "runtime/exec/parameters.h"

// What only the script's side knows of a run.
typedef struct RunFacts {
    Script script;
    Task task;
    uint64_t split_seed;
    Value output;        // in evaluation
    bool reads_weighted; // the script does, as g.weighted
    bool has_unknown_past;
    const uint8_t *trained; // the roles that it was trained in, or NULL if it was not
} RunFacts;

// The parameters must be up to date. Where it was trained, ranks call this together.
gnn_status describe_model(const Program *program, const Parameters *parameters,
                          const RunFacts *facts, Pool *pool, SchemaText *text);

typedef struct IdCounts {
    int64_t unknown; // nodes whose ids the saved model lacks
    int64_t absent;  // the saved model's ids that the data lacks
} IdCounts;

// Gives a copy of the set, in which each embedding has a row for each of the dataset's nodes. An
// unknown id gets the mean of the saved rows.
gnn_status follow_ids(const Program *program, const Parameters *parameters, const Schema *saved,
                      Pool *pool, TensorSet *set, IdCounts *counts);

// The same for two programs exactly if they compute the value in the same way.
gnn_status checksum_of_value(const Program *program, Value value, Pool *scratch, uint64_t *sum);
