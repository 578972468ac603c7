// Runs a model on a caller's graph and arrays. gnnrun.h describes the calls.
#pragma once

#include "runtime/base/region.h"
#include "runtime/exec/transfer.h"
#include "runtime/serve/force_field.h"
#include "runtime/serve/model.h"

// It may not move.
typedef struct Context {
    const Model *model;
    Instance instance;
    void *stream;
    // Of the present graph.
    Region region;
    Dataset graph;
    Pairs pairs;
    bool has_graph;
    void **features; // of each node type: a copy, where the caller's cannot be read in place
    SkinList skin_list;
} Context;

// It reports to the pool's error for as long as it lives. Call context_free even if this fails.
gnn_status context_init(Context *context, const Model *model, const gnn_context_options *options,
                        const Pool *like);
void context_free(Context *context);

gnn_status context_set_graph(Context *context, const gnn_graph *graph);

// From context_run.c.
gnn_status context_run(Context *context, const gnn_context_arrays *arrays);

// Gives a stage a node type's features, by way of the context's own copy.
gnn_status send_own_features(Context *context, StageId stage, int32_t node_type, UserRows rows);

// Makes a device wait for the caller's stream. Fails if the model is not on one.
gnn_status follow_stream(Context *context, const char *name);
