// A model that is planned for any graph: an executable and its parameters, of which each context is
// an instance.
#pragma once

#include "runtime/data/change.h"
#include "runtime/exec/instance.h"

enum { NAME_KINDS = GNN_NODE_IDS + 1 };

typedef struct NameList {
    const char *const *names; // NULL where they have none
    int64_t count;
} NameList;

// What a graph must bring of a node type.
typedef struct TypeInput {
    Value value;        // its features in the program, or NO_VALUE
    int32_t features;   // that the caller passes
    FeatureChoice made; // or else those that a context makes
    int32_t nodes;      // 0: any number
} TypeInput;

typedef struct Model {
    // For its maker to fill in.
    Pool pool; // of `saved` and the names, which training replaces
    // Each entry point gives the output first. STAGE_GRADIENTS then gives the wanted gradients.
    const Executable *executable;
    Parameters *parameters;
    Compute compute;
    int32_t clean_ups; // that are made to each graph, as TIDY_ bits
    FeatureKind made_features;
    bool reads_edge_types, reads_nodes, reads_weighted; // its script does
    Vicinity vicinity;                                  // of a force field, or zeros
    int gradients;                                      // GNN_OF_ bits
    bool knows_its_data; // so that `saved` is of a dataset, and not only of sizes
    bool is_fresh;       // its parameters are as the seed drew them

    gnn_model_info info;
    TypeInput *types;
    int32_t *edge_features;             // of each edge set
    Value output_weights, edge_vectors; // or NO_VALUE
    bool has_edge_rows; // among its inputs or outputs, so that the edges may not change
    SchemaText saved;
    const Schema *known;    // that text, read
    const char *link_split; // that its parameters were trained on, or NULL
    NameList *names[NAME_KINDS];
} Model;

// Works out the rest, once the parameters are reset. It copies the texts. `lasting` outlives it.
gnn_status model_complete(Model *model, Pool *lasting, SchemaText saved, const char *link_split);

static inline bool is_input(const Node *node, InputKind kind) {
    return node->op == OP_INPUT && node->attributes.input_kind == kind;
}

// These report to the pool's error, and use it as scratch.
gnn_status model_parameter(const Model *model, int64_t index, gnn_parameter *parameter, Pool *pool);
gnn_status model_read(const Model *model, const char *name, gnn_buffer *values, Pool *pool);
gnn_status model_write(Model *model, const char *name, const gnn_matrix *values, Pool *pool);
gnn_status model_save(const Model *model, const char *path, Pool *pool);
gnn_status model_export(const Model *model, Pool *pool, TensorSet *set);

// Takes parameters that started as the model's, and were trained on this dataset. A failure leaves
// the model as it was.
gnn_status model_take_parameters(Model *model, const Parameters *trained, const Dataset *dataset,
                                 SchemaText saved);

// From model_names.c.
gnn_status list_model_names(const Model *model, const Schema *schema, Pool *pool,
                            NameList *lists[NAME_KINDS]);
gnn_status model_names(const Model *model, gnn_names kind, int64_t group, NameList *list,
                       gnn_error *error);
