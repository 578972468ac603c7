// One exchange of halo rows is under way at a time, beside one group. After an OP_HALO, the next
// group starts with the rows that need no halo. Before an OP_RETURN, the group starts with the
// halo's rows, which leave while it does the rank's own.
#include "runtime/exec/halo_exchange.h"

#include "kernels/clock.h"
#include "runtime/batch/halo.h"
#include "runtime/batch/prepare.h"
#include "runtime/exec/agreement.h"
#include "runtime/exec/offload.h"
#include "runtime/ir/ops.h"
#include "runtime/schedule/schedule.h"

typedef struct Range {
    int64_t first, end;
} Range;

typedef struct Runner {
    Overlap overlap; // first, so that it leads back here
    Instance *instance;
    Ranks *ranks;
    StageId id;
    const Stage *stage;
    const Group *groups; // with the device's addresses, where there is one
    gnn_status status;   // a device's first failure. The other ranks still get their messages.
    int32_t exchange;    // the group whose transfers are under way, or -1
    int transfer_count;
    int32_t returning;      // the group whose transfers the overlap is to start, or -1
    Range untouched[RINGS]; // rows of the present group that have nothing to do with the transfers
} Runner;

static const Node *first_node(const Runner *r, int32_t group) {
    return &program_of(r->instance)->nodes[r->stage->steps[r->stage->groups[group].first]];
}

static Op op_of(const Runner *r, int32_t group) {
    return group < r->stage->group_count ? r->groups[group].steps->op : OP_COUNT;
}

static void note(Runner *r, gnn_status status) {
    if (!r->status) r->status = status;
}

static void fetch(Runner *r, void *to, const void *from, size_t bytes) {
    const Offload *o = r->instance->offload;
    if (!o) memcpy(to, from, bytes);
    if (o && bytes && !r->status) note(r, o->on.module->download(o->on.device, to, from, bytes));
}

static void store(Runner *r, void *to, const void *from, size_t bytes) {
    const Offload *o = r->instance->offload;
    if (!o) memcpy(to, from, bytes);
    if (o && bytes && !r->status) note(r, o->on.module->upload(o->on.device, to, from, bytes));
}

// ---- Sums ----

// Of all that follow each other, in one message. Returns the group after them.
static int32_t add_over_ranks(Runner *r, int32_t first) {
    DType dtype = r->groups[first].steps->out.dtype;
    char *staging = r->instance->staging;
    size_t bytes = 0;
    int32_t end = first;
    for (; op_of(r, end) == OP_ALL_REDUCE; end++) {
        const Operand *in = r->groups[end].steps->in;
        fetch(r, staging + bytes, in->data, operand_bytes(in));
        bytes += operand_bytes(in);
    }
    ranks_add_agreed(r->ranks, (Numbers){staging, dtype}, (int64_t)(bytes / dtype_bytes(dtype)));
    for (int32_t g = first; g < end; g++) {
        const Operand *out = &r->groups[g].steps->out;
        store(r, out->data, staging, operand_bytes(out));
        staging += operand_bytes(out);
    }
    return end;
}

// ---- Halos ----

// Lists where the rows lie in the plan's own arrays.
static int list_transfers(const Runner *r, int32_t group, Transfer *transfers) {
    const Step *step = r->groups[group].steps;
    const Batch *batch = &r->instance->batch;
    Rows rows = first_node(r, group)->type.rows;
    const Halo *halo = &batch->halos[rows.type];
    bool returns = step->op == OP_RETURN;
    const Operand *extended = returns ? &step->in[0] : &step->out;
    const Operand *sent = returns ? &step->out : &step->in[1];
    int32_t row_bytes = sent->stride * (int32_t)dtype_bytes(sent->dtype);
    int count = 0, peers = r->ranks->job.count;
    for (int i = 0; i < (rows.hops + 1) * peers; i++) {
        int32_t first = batch->types[rows.type].reach[i / peers] + halo->received[i];
        const Transfer both[] = {
            {numbers_of(extended, first).data, halo->received[i + 1] - halo->received[i], row_bytes,
             i % peers, returns, NULL},
            {numbers_of(sent, halo->sent[i]).data, halo->sent[i + 1] - halo->sent[i], row_bytes,
             i % peers, !returns, NULL}};
        for (int k = 0; k < 2; k++) {
            if (both[k].rows) transfers[count++] = both[k];
        }
    }
    return count;
}

static size_t bytes_of(const Transfer *transfer) {
    return (size_t)transfer->rows * (size_t)transfer->row_bytes;
}

// A device's rows go by way of the host's memory.
static void start_exchange(Runner *r, int32_t group) {
    Transfer *transfers = r->instance->transfers;
    char *staging = r->instance->staging;
    r->exchange = group;
    r->transfer_count = list_transfers(r, group, transfers);
    for (Transfer *t = transfers; r->instance->offload && t < transfers + r->transfer_count; t++) {
        if (t->is_outgoing) fetch(r, staging, t->data, bytes_of(t));
        t->data = staging;
        staging += bytes_of(t);
    }
    ranks_start(r->ranks, transfers, r->transfer_count);
}

static void finish_exchange(Runner *r) {
    if (r->exchange < 0) return;
    Transfer *transfers = r->instance->transfers;
    const char *staging = r->instance->staging;
    r->ranks->module->wait(transfers, r->transfer_count);
    for (int i = 0, count = r->instance->offload ? list_transfers(r, r->exchange, transfers) : 0;
         i < count; i++) {
        if (!transfers[i].is_outgoing)
            store(r, transfers[i].data, staging, bytes_of(&transfers[i]));
        staging += bytes_of(&transfers[i]);
    }
    r->exchange = -1;
    r->transfer_count = 0;
}

static Operand rows_from(Operand all, int64_t first, int64_t count) {
    all.data = numbers_of(&all, first).data;
    all.rows = count;
    return all;
}

static void copy_rows(Runner *r, Operand to, Operand from) {
    enum { BLOCK_ROWS = 4096 };
    const Offload *o = r->instance->offload;
    if (o) {
        RowCopy copy = {.planned = to, .callers = from, .is_inward = true};
        if (to.rows && !r->status) note(r, o->on.module->copy_rows(o->on.device, &copy));
        return;
    }
    int64_t each = to.stride == from.stride ? BLOCK_ROWS : 1;
#pragma omp parallel for num_threads(r->instance->state.threads) if (to.rows > BLOCK_ROWS)
    for (int64_t first = 0; first < to.rows; first += each) {
        int64_t rows = to.rows - first < each ? to.rows - first : each;
        copy_numbers(numbers_of(&to, first), numbers_of(&from, first),
                     (rows - 1) * to.stride + to.width);
    }
}

static void copy_own_rows(Runner *r, int32_t group) {
    const Step *step = r->groups[group].steps;
    const Batch *batch = &r->instance->batch;
    Rows rows = first_node(r, group)->type.rows;
    for (int ring = 0; ring <= rows.hops; ring++) {
        int32_t first = nodes_before(batch, rows.type, ring);
        int32_t count = nodes_before(batch, rows.type, ring + 1) - first;
        copy_rows(r, rows_from(step->out, extended_before(batch, rows.type, ring), count),
                  rows_from(step->in[0], first, count));
    }
}

// ---- Work beside the transfers ----

static bool is_early(const Overlap *overlap, int64_t first, int64_t end) {
    const Runner *r = (const Runner *)overlap;
    bool is_untouched = false;
    for (const Range *range = r->untouched; range < r->untouched + RINGS; range++)
        is_untouched |= range->first <= first && end <= range->end;
    return is_untouched == (r->returning < 0);
}

static void pause_for_transfers(Overlap *overlap) {
    Runner *r = (Runner *)overlap;
    if (r->returning < 0) finish_exchange(r);
    if (r->returning >= 0) start_exchange(r, r->returning);
}

static void poll_transfers(Overlap *overlap) {
    const Runner *r = (const Runner *)overlap;
    r->ranks->module->poll(r->instance->transfers, r->transfer_count);
}

static bool touches(const Group *group, const void *array) {
    bool does = false;
    for (const Step *step = group->steps; step < group->steps + group->step_count; step++) {
        does |= step->out.data == array;
        for (int k = 0; k < step->input_count; k++) does |= step->in[k].data == array;
    }
    return does;
}

static void find_interior(Runner *r, int32_t group) {
    Batch *batch = &r->instance->batch;
    Rows over = group_type(plan_of(r->instance), r->stage, r->stage->groups[group]).rows;
    Csr edges = {0};
    if (!touches(&r->groups[group], r->groups[r->exchange].steps->out.data)) {
        r->untouched[0].end = r->groups[group].rows;
        return;
    }
    if (over.kind == ROWS_ENTRIES && is_graph_matrix(over.matrix)) {
        note(r, matrix_of(batch, over.matrix, &edges));
        over.type = over.matrix.receivers;
    }
    for (int ring = 0; (edges.start || over.kind == ROWS_NODES) && ring < RINGS; ring++) {
        int32_t first = nodes_before(batch, over.type, ring);
        int32_t end = first + batch->halos[over.type].interior[ring];
        r->untouched[ring] =
            edges.start ? (Range){edges.start[first], edges.start[end]} : (Range){first, end};
    }
}

static void find_own_rows(Runner *r, int32_t type) {
    const Batch *batch = &r->instance->batch;
    for (int ring = 0; ring < RINGS; ring++) {
        int32_t first = extended_before(batch, type, ring);
        r->untouched[ring] = (Range){first, first + nodes_before(batch, type, ring + 1) -
                                                nodes_before(batch, type, ring)};
    }
}

static Overlap *plan_overlap(Runner *r, int32_t group) {
    bool overlaps = r->instance->compute.backend->takes_overlaps;
    bool precedes_return =
        op_of(r, group + 1) == OP_RETURN &&
        iteration_type(program_of(r->instance), first_node(r, group)).rows.kind == ROWS_EXTENDED &&
        touches(&r->groups[group], r->groups[group + 1].steps->in[0].data);
    memset(r->untouched, 0, sizeof r->untouched);
    r->returning = precedes_return ? group + 1 : -1;
    if (!overlaps || precedes_return) finish_exchange(r);
    if (!overlaps || (!precedes_return && r->exchange < 0)) return NULL;
    if (precedes_return) find_own_rows(r, first_node(r, group + 1)->type.rows.type);
    if (!precedes_return) find_interior(r, group);
    return &r->overlap;
}

// A device takes all up to the next step between ranks. Returns the group after them.
static int32_t compute(Runner *r, int32_t first, double *seconds) {
    Instance *instance = r->instance;
    const Backend *backend = instance->compute.backend;
    RunState state = instance->state;
    int32_t end = first + 1;
    state.step_seconds = seconds;
    state.overlap = plan_overlap(r, first);
    if (!instance->offload) {
        backend->run(backend, &r->groups[first], 1, &state);
        return end;
    }
    while (end < r->stage->group_count && class_of_op(op_of(r, end)) != CLASS_BETWEEN_RANKS) end++;
    if (!r->status) note(r, offload_run(instance, r->id, first, end - first, &state));
    return end;
}

static int32_t communicate(Runner *r, int32_t group) {
    Op op = op_of(r, group);
    if (r->exchange != group) {
        finish_exchange(r);
        if (op == OP_ALL_REDUCE) return add_over_ranks(r, group);
        start_exchange(r, group);
    }
    if (op == OP_HALO) copy_own_rows(r, group);
    if (op == OP_RETURN) finish_exchange(r);
    return group + 1;
}

static gnn_status make_room(const Runner *r) {
    Instance *instance = r->instance;
    size_t most = 0, sums = 0;
    for (int32_t g = 0; g < r->stage->group_count; g++) {
        const Step *step = r->groups[g].steps;
        if (class_of_op(step->op) != CLASS_BETWEEN_RANKS ||
            (step->op != OP_ALL_REDUCE && !instance->offload))
            continue;
        size_t bytes = operand_bytes(&step->out) + operand_bytes(&step->in[step->input_count - 1]);
        if (step->op == OP_ALL_REDUCE) bytes = sums += operand_bytes(&step->out);
        if (bytes > most) most = bytes;
    }
    TRY_RESERVE(&instance->pool, instance->staging, (int64_t)most);
    TRY_RESERVE(&instance->pool, instance->transfers, (int64_t)2 * RINGS * r->ranks->job.count);
    return GNN_OK;
}

gnn_status run_with_ranks(Instance *instance, StageId id) {
    Runner r = {.overlap = {is_early, pause_for_transfers, poll_transfers},
                .instance = instance,
                .ranks = instance->dataset->share.ranks,
                .id = id,
                .stage = &plan_of(instance)->stages[id],
                .groups = instance->offload ? instance->offload->stages[id].groups
                                            : instance->stages[id].groups,
                .exchange = -1};
    TRY(make_room(&r));
    TRY(ranks_agree(r.ranks, subject_of(instance, id), instance->pool.error));
    for (int32_t g = 0; g < r.stage->group_count;) {
        double *seconds = instance->state.step_seconds, start = seconds ? clock_seconds() : 0;
        if (seconds) seconds += r.stage->groups[g].first;
        bool computes = class_of_op(op_of(&r, g)) != CLASS_BETWEEN_RANKS;
        g = computes ? compute(&r, g, seconds) : communicate(&r, g);
        if (seconds && !computes) *seconds += clock_seconds() - start;
    }
    finish_exchange(&r);
    return r.status;
}
