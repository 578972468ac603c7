// All calls to MPI and METIS are in this module. It is loaded only by a run on ranks, or to
// partition.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for a process's set of cores
#include "runtime/base/mpi_module.h"

#include <metis.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>

_Static_assert(sizeof(idx_t) == sizeof(int32_t), "METIS must be built with 32-bit indices");
_Static_assert(sizeof(MPI_Comm) <= sizeof(void *) && sizeof(MPI_Request) <= sizeof(void *),
               "MPI's handles are kept in pointers");

static MPI_Comm communicator_of(const Job *job) {
    return *(const MPI_Comm *)&job->communicator;
}

static MPI_Request *request_of(Transfer *transfer) {
    return (MPI_Request *)&transfer->request;
}

static void survey_machine(Job *job) {
    MPI_Comm machine;
    int count, neighbours = 0;
    cpu_set_t own;
    MPI_Comm_split_type(communicator_of(job), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &count);
    MPI_Comm_rank(machine, &job->local_rank);
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    for (int rank = 0; rank < count; rank++) {
        cpu_set_t shared = own;
        MPI_Bcast(&shared, sizeof shared, MPI_BYTE, rank, machine);
        CPU_AND(&shared, &shared, &own);
        neighbours += CPU_COUNT(&shared) > 0;
    }
    MPI_Comm_free(&machine);
    job->neighbours = neighbours ? neighbours : count;
}

// A communicator of its own keeps our messages apart from those of a host that uses MPI too.
static bool join(Job *job) {
    int has_started, has_ended, level;
    MPI_Finalized(&has_ended);
    if (has_ended) return false;
    MPI_Initialized(&has_started);
    if (!has_started) MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    *job = (Job){.has_started_mpi = !has_started};
    MPI_Comm_dup(MPI_COMM_WORLD, (MPI_Comm *)&job->communicator);
    MPI_Comm_set_errhandler(communicator_of(job), MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_of(job), &job->rank);
    MPI_Comm_size(communicator_of(job), &job->count);
    survey_machine(job);
    return true;
}

// The host, or the leaving of an earlier join, may have ended MPI, which then allows no more calls.
static void leave(Job *job) {
    int has_ended;
    MPI_Finalized(&has_ended);
    if (has_ended) return;
    MPI_Comm_free((MPI_Comm *)&job->communicator);
    if (job->has_started_mpi) MPI_Finalize();
}

static void reduce(const Job *job, void *numbers, int64_t count, Unit unit, Reduction how) {
    enum { PIECE = 4 << 20 }; // MPI counts in ints, and takes as much room again
    MPI_Datatype types[] = {MPI_UINT8_T, MPI_INT32_T, MPI_INT64_T, MPI_FLOAT, MPI_DOUBLE};
    int bytes;
    MPI_Type_size(types[unit], &bytes);
    for (int64_t done = 0; done < count; done += PIECE) {
        MPI_Allreduce(MPI_IN_PLACE, (char *)numbers + done * bytes,
                      count - done < PIECE ? (int)(count - done) : PIECE, types[unit],
                      how == REDUCE_SUM ? MPI_SUM : MPI_MAX, communicator_of(job));
    }
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): one function starts what another awaits
static void start(const Job *job, Transfer *transfers, int count) {
    for (Transfer *t = transfers; t < transfers + count; t++) {
        MPI_Datatype row;
        MPI_Type_contiguous(t->row_bytes, MPI_BYTE, &row);
        MPI_Type_commit(&row);
        if (t->is_outgoing) {
            MPI_Isend(t->data, t->rows, row, t->peer, 0, communicator_of(job), request_of(t));
        } else {
            MPI_Irecv(t->data, t->rows, row, t->peer, 0, communicator_of(job), request_of(t));
        }
        MPI_Type_free(&row);
    }
}

static void poll(Transfer *transfers, int count) {
    for (int i = 0, is_done = 1; i < count && is_done; i++)
        MPI_Test(request_of(&transfers[i]), &is_done, MPI_STATUS_IGNORE);
}

static void wait(Transfer *transfers, int count) {
    for (int i = 0; i < count; i++) MPI_Wait(request_of(&transfers[i]), MPI_STATUS_IGNORE);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static gnn_status partition(const WeightedGraph *graph, int32_t parts, int32_t *part_of_node) {
    WeightedGraph g = *graph;
    idx_t cut;
    // METIS borrows two signals, and gives their handlers back without flags and for one use only.
    struct sigaction on_abort, on_terminate;
    sigaction(SIGABRT, NULL, &on_abort);
    sigaction(SIGTERM, NULL, &on_terminate);
    int result = METIS_PartGraphKway(&g.nodes, &g.weight_count, g.start, g.neighbours, g.weights,
                                     NULL, NULL, &parts, NULL, NULL, NULL, &cut, part_of_node);
    sigaction(SIGABRT, &on_abort, NULL);
    sigaction(SIGTERM, &on_terminate, NULL);
    return result == METIS_OK             ? GNN_OK
           : result == METIS_ERROR_MEMORY ? GNN_ERROR_MEMORY
                                          : GNN_ERROR_DATA;
}

const MpiModule gnn_mpi_module = {GNNRUN_VERSION, join, leave, reduce,
                                  start,          poll, wait,  partition};
