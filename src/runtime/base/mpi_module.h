// The interface of the module that wraps MPI and METIS. A failure inside MPI ends the whole job, as
// is MPI's default, so its calls return nothing.
#pragma once

#include <stdbool.h>

#include "gnnrun.h"

#define MPI_MODULE_FILE "libgnnrun-mpi.so"
#define MPI_MODULE_SYMBOL "gnn_mpi_module"

typedef struct Job {
    int rank, count;
    int local_rank; // among those on its machine
    int neighbours; // the ranks that may run on this one's cores, itself included
    // These fields are private to the module.
    void *communicator;
    bool has_started_mpi;
} Job;

typedef enum Unit { UNIT_BYTE, UNIT_I32, UNIT_I64, UNIT_F32, UNIT_F64 } Unit;
typedef enum Reduction { REDUCE_SUM, REDUCE_MAX } Reduction;

// One send or receive. Transfers between two ranks arrive in the order in which they were started.
typedef struct Transfer {
    void *data;
    int32_t rows, row_bytes;
    int peer;
    bool is_outgoing;
    void *request; // private to the module
} Transfer;

// An undirected graph in CSR, without self-loops or duplicate edges. Each node has `weight_count`
// weights, to be balanced.
typedef struct WeightedGraph {
    int32_t nodes, weight_count;
    int32_t *start, *neighbours, *weights;
} WeightedGraph;

typedef struct MpiModule {
    const char *version; // a module serves only the gnnrun that it was built with

    bool (*join)(Job *job); // false if MPI has already ended in this process
    void (*leave)(Job *job);
    void (*reduce)(const Job *job, void *numbers, int64_t count, Unit unit, Reduction how);

    void (*start)(const Job *job, Transfer *transfers, int count);
    void (*poll)(Transfer *transfers, int count); // lets the transfers make progress
    void (*wait)(Transfer *transfers, int count);

    // Partitions the graph with METIS. This may be called without `join`.
    gnn_status (*partition)(const WeightedGraph *graph, int32_t parts, int32_t *part_of_node);
} MpiModule;
