// A caller's own arrays: checks them, and makes a dataset's parts of them.
#pragma once

#include "runtime/data/pairs.h"
#include "runtime/data/schema.h"

enum { ANY_SIZE = -1 };

static inline DType dtype_for(gnn_real_type type) {
    return type == GNN_DOUBLE ? DTYPE_F64 : DTYPE_F32;
}

// Both check all that can be checked, and fill in the strides of a copy. A buffer is told its
// shape.
gnn_status check_matrix(const gnn_matrix *given, const char *name, int64_t rows, int64_t width,
                        gnn_matrix *matrix, gnn_error *error);
gnn_status check_buffer(gnn_buffer *given, const char *name, int64_t rows, int64_t width,
                        gnn_buffer *buffer, gnn_error *error);

// Of those that are checked, and in the CPU's memory.
void read_row(const gnn_matrix *matrix, int64_t row, Numbers to);
void write_row(const gnn_buffer *buffer, int64_t row, Numbers from);

// Checks it, and copies it without gaps.
gnn_status copy_matrix(Pool *pool, const gnn_matrix *given, const char *name, int64_t rows,
                       int64_t width, Numbers *copy);

// Without looking into its arrays.
gnn_status check_graph(const gnn_graph *graph, gnn_error *error);

// Gives a new dataset the nodes, edges and graphs of one that is checked. If its `relations`
// are set, they bound the edge types.
gnn_status dataset_take_graph(Dataset *dataset, const gnn_graph *graph);

// The same for a graph with the schema's node types. It checks the graph's lists. With
// `may_mirror`, it leaves out each empty reverse relation, for mirroring to make.
gnn_status dataset_take_typed_graph(Dataset *dataset, const Schema *schema, const gnn_graph *graph,
                                    bool may_mirror);

// As the dataset numbers its nodes, for the ends of one of its edge sets.
gnn_status take_pairs(Dataset *dataset, int32_t set, const gnn_graph *graph, Pairs *pairs);

// One relation of a typed graph, as a graph of its own without nodes.
gnn_graph relation_as_graph(const gnn_graph *graph, int32_t relation);

// And then the rest.
gnn_status dataset_take_arrays(Dataset *dataset, const gnn_dataset_arrays *arrays, int id_bits);
