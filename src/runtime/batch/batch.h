// A batch is the part of a dataset that a plan runs on: all of it, some of its graphs or a sample,
// with the nodes renumbered. It prepares what the plan asks for, once, and keeps it until it is
// refilled. Its focus is the nodes whose outputs are wanted, such as those with a loss.
#pragma once

#include "kernels/backend.h"
#include "runtime/batch/rows.h"
#include "runtime/data/dataset.h"
#include "runtime/data/share.h"
#include "runtime/order/node_order.h"
#include "runtime/sample/sampler.h"

typedef struct Prepared Prepared;

// A batch's nodes of one type.
typedef struct BatchNodes {
    int32_t *ids;                // within the type
    int32_t reach[ALL_HOPS + 1]; // how many are within each number of hops of the focus
    void *features;   // the dataset's dense features in the batch's dtype, once asked for
    int32_t *sampled; // their places in the sample; NULL where those are 0, 1, 2, ...
    // The ids of ROWS_POOLED, once asked for, and where this rank's start among them.
    int32_t *pooled, pooled_count, first_pooled;
} BatchNodes;

// What a rank and the others need of each other's nodes of one type. ROWS_EXTENDED go ring by ring,
// each with the rank's own nodes and then the halo's, so the rows within k hops are still a prefix.
typedef struct Halo {
    // Where the rows of ring h and rank p start, at h * ranks + p: among the halo's alone, and
    // among ROWS_SENT.
    int32_t *received, *sent;
    int32_t *ids;            // of each extended row, within the type
    int32_t *sent_places;    // of each sent row, among the batch's nodes
    int32_t interior[RINGS]; // how many of each ring's first nodes have no sender in the halo
} Halo;

// What a step does with its link. One that follows an argmax also gets Link.entry.
typedef enum LinkUse { ONLY_FOLLOWS, FINDS_ARGMAX, FOLLOWS_ARGMAX } LinkUse;

// Stands for a sample that is on a device. The arrays that it gives are there too.
typedef struct BatchBuilder BatchBuilder;
struct BatchBuilder {
    int32_t reach[RINGS];
    gnn_status (*count_entries)(BatchBuilder *self, Rows rows, int64_t *count);
    gnn_status (*link)(BatchBuilder *self, LinkRef link, LinkUse use, Link *arrays);
    gnn_status (*input)(BatchBuilder *self, InputKind kind, LinkRef link, Operand *operand);
    gnn_status (*row_ids)(BatchBuilder *self, Rows rows, const uint32_t **ids);
};

typedef struct Batch {
    Pool pool;    // lasts as long as the batch
    Pool filling; // lasts until the next fill
    const Dataset *dataset;
    bool is_shared;          // among ranks
    DType dtype;             // of the reals that it makes
    NodeOrder order;         // of the whole dataset, once batch_reorder has run
    int32_t *place;          // for each dataset node that is in the batch, its row within its type
    int32_t *column;         // the same among ROWS_EXTENDED; without a halo, this is `place`
    Halo *halos;             // of each type, or NULL
    const int32_t *edge_ids; // of the dataset's entries, once asked for
    int32_t node_count, graph_count;
    BatchNodes *types;
    int32_t *graphs; // their ids
    const uint8_t *roles;
    uint8_t focus;
    const int32_t *examples; // the dataset's number for each row of rows_of_examples
    int32_t example_count;
    int32_t focus_count;   // of the examples that have a loss, or of all ranks' pairs
    const Sample *sample;  // or NULL
    BatchBuilder *builder; // or NULL
    int32_t *sample_place; // each sampled node's row within its type; NULL without types
    const Pairs *pairs;    // or NULL
    Csr pair_rows;         // the pairs' numbers, for each receiver
    const Features *kept;  // see INPUT_FEATURES
    Prepared *prepared;
    Prepared *lasting; // what is prepared of the whole dataset, and outlasts a fill
    // What the batch was ordered and filled for, so that a later plan can tell whether to keep
    // that.
    bool is_ordered, is_whole;
    OrderRequest order_request;
    uint8_t *whole_roles, whole_focus;
    int whole_hops;
    bool is_handed_on; // by batch_hand_on, so the next fill may be skipped
} Batch;

typedef struct Selection {
    const int32_t *graphs; // NULL: all of them
    int32_t graph_count;
    const uint8_t *roles; // where the examples are nodes, those with a `focus` bit come first
    uint8_t focus;
    int hops;              // how far from the focus the plan tells nodes apart
    const Sample *sample;  // replaces the fields above; its seeds are the focus
    const Pairs *pairs;    // of nodes in focus. Sample and pairs must last until the next fill.
    BatchBuilder *builder; // in place of a sample
} Selection;

gnn_status batch_init(Batch *batch, const Dataset *dataset, DType dtype, const Pool *like);

// From now on, a batch of the whole dataset has its nodes in the order that this chooses.
gnn_status batch_reorder(Batch *batch, OrderRequest request);

gnn_status batch_fill(Batch *batch, Selection selection);

// Changes only the pairs of a batch that no ranks share, and keeps what is prepared of its graph.
gnn_status batch_set_pairs(Batch *batch, const Pairs *pairs);

void batch_free(Batch *batch);

// Gives the batch to `heir`, for another plan on the same dataset, and frees what `heir` held.
// Prepared arrays that no plan has asked for since the last hand-over are dropped.
void batch_hand_on(Batch *batch, Batch *heir);

gnn_status batch_count(Batch *batch, Rows rows, int64_t *count);

// Counts the rows on all ranks together. Every rank must make this call.
gnn_status batch_whole_count(Batch *batch, Rows rows, int64_t *count);

gnn_status batch_link(Batch *batch, LinkRef link, LinkUse use, Link *arrays);

// The link of OP_SHUFFLE, on one process: each row's place in the user's order, and the inverse.
gnn_status batch_places(Batch *batch, Rows rows, Link *arrays);

// For a softmax: the entries of each row of the link's `to` side, without an index if they are in
// order.
gnn_status batch_segments(Batch *batch, LinkRef link, Link *arrays);

// For a step that is BY_EDGE_TYPE: where each of the MAX_RELATIONS types starts among the rows.
gnn_status batch_type_segments(Batch *batch, Rows rows, Link *arrays);

// The rows' numbers in the dataset, which key their random draws; NULL for 0, 1, 2, ...
gnn_status batch_row_ids(Batch *batch, Rows rows, const uint32_t **ids);

// Each row's place when all ranks' rows are sorted by the user's ids of nodes, edges or graphs.
gnn_status batch_user_order(Batch *batch, Rows rows, const int32_t **places);

// For each row, the user's id of its node, graph, edge or pair. An added loop's is past the edges'.
gnn_status batch_user_ids(Batch *batch, Rows rows, const int32_t **ids);

// Sets the operand's data and stride.
gnn_status batch_input(Batch *batch, InputKind kind, LinkRef link, Operand *operand);

// The rows that have the targets. Nodes in focus come first, while edges in focus lie anywhere.
static inline Rows rows_of_examples(const Dataset *dataset) {
    if (dataset->target_level == PER_GRAPH) return all_rows(ROWS_GRAPHS);
    if (dataset->target_level == PER_NODE) return node_rows(dataset->target_type);
    const EdgeSet *set = &dataset->edge_sets[dataset->target_set];
    return entries_of((MatrixRef){MATRIX_EDGES, 0, is_typed(dataset) ? dataset->target_set + 1 : 0,
                                  (int16_t)set->receivers, (int16_t)set->senders});
}

static inline int32_t nodes_in(const Batch *batch, int32_t type) {
    return batch->types[type].reach[ALL_HOPS];
}

// For each column of the edge matrices, the id of its node within the type.
static inline const int32_t *column_ids(const Batch *batch, int32_t type) {
    return batch->halos ? batch->halos[type].ids : batch->types[type].ids;
}

// Whether each rank has rows of its own, rather than all having the same.
static inline bool are_rows_shared_out(const Dataset *dataset, Rows rows) {
    return dataset->share.ranks && rows.kind != ROWS_NONE && rows.kind != ROWS_STORED &&
           rows.kind != ROWS_POOLED && (rows.kind != ROWS_GRAPHS || dataset->is_set);
}
