// A caller's own arrays: checks them, and makes a dataset's parts of them.
#pragma once

#include "runtime/data/pairs.h"
#include "runtime/data/schema.h"

enum { ANY_SIZE = -1 };

static inline DType dtype_for(gnn_real_type type) {
    return type == GNN_DOUBLE ? DTYPE_F64 : DTYPE_F32;
}

// These check a caller's matrix or buffer, and give a copy of its struct with the default strides
// filled in. check_buffer also writes the shape into `given`.
gnn_status check_matrix(const gnn_matrix *given, const char *name, int64_t rows, int64_t width,
                        gnn_matrix *matrix, gnn_error *error);
gnn_status check_buffer(gnn_buffer *given, const char *name, int64_t rows, int64_t width,
                        gnn_buffer *buffer, gnn_error *error);

// These copy one row. The matrix or buffer must be checked, and in the CPU's memory.
void read_row(const gnn_matrix *matrix, int64_t row, Numbers to);
void write_row(const gnn_buffer *buffer, int64_t row, Numbers from);

// Checks the matrix, and copies it to contiguous rows of `copy->dtype`.
gnn_status copy_matrix(Pool *pool, const gnn_matrix *given, const char *name, int64_t rows,
                       int64_t width, Numbers *copy);

// Checks the graph's counts and pointers, but not the ids in its arrays.
gnn_status check_graph(const gnn_graph *graph, gnn_error *error);

// Gives a new dataset the nodes, edges and graphs of a checked gnn_graph. If the dataset's
// `relations` are set, they bound the edge types.
gnn_status dataset_take_graph(Dataset *dataset, const gnn_graph *graph);

// The same for a graph with the schema's node types. It checks the graph's lists. With
// `may_mirror`, it leaves out each empty reverse relation, for mirroring to make.
gnn_status dataset_take_typed_graph(Dataset *dataset, const Schema *schema, const gnn_graph *graph,
                                    bool may_mirror);

// Copies the graph's pairs, whose ends have the edge set's node types, in the dataset's numbering.
// `relation_count` is 0 unless they are triples.
gnn_status take_pairs(Dataset *dataset, int32_t set, int32_t relation_count, const gnn_graph *graph,
                      Pairs *pairs);

// One relation of a typed graph, as a graph of its own without nodes.
gnn_graph relation_as_graph(const gnn_graph *graph, int32_t relation);

// Gives the dataset its features, targets and split. Call it after dataset_take_graph.
gnn_status dataset_take_arrays(Dataset *dataset, const gnn_dataset_arrays *arrays, int id_bits);
