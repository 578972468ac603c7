#include "runtime/exec/parcels.h"

enum { ALIGNMENT = 256 };

static int64_t with_spare_room(int64_t count) {
    return count + count / 2;
}

gnn_status parcels_init(Parcels *parcels, Accelerator on, Pool *pool, int32_t steps,
                        bool are_replayed) {
    ParcelRoom empty = {.heap = {.on = on, .pool = pool}};
    *parcels = (Parcels){pool, are_replayed, {empty, empty}, .state = PARCEL_SENT};
    if (are_replayed) TRY_ZEROS(pool, parcels->sizes, (int64_t)steps * SIZES_OF_A_STEP);
    return GNN_OK;
}

void parcels_free(Parcels *parcels) {
    for (ParcelRoom *room = parcels->rooms; room < parcels->rooms + 2; room++) {
        heap_clear(&room->heap);
        room->memory = NULL, room->bytes = 0;
    }
}

static int present_turn(const Parcels *parcels) {
    return parcels->are_replayed ? 0 : parcels->turn ^ (parcels->state == PARCEL_NEW);
}

// Until there is a room, the addresses are only offsets.
static void *address_at(const Parcels *parcels, size_t offset) {
    uintptr_t first = (uintptr_t)parcels->rooms[present_turn(parcels)].memory;
    return (void *)(first + offset); // NOLINT(performance-no-int-to-ptr)
}

gnn_status parcel_start(Parcels *parcels) {
    void *address;
    parcels->part_count = 0;
    parcels->bytes = STEP_STATE_BYTES;
    parcels->state = PARCEL_NEW;
    return parcels->are_replayed ? parcel_add(parcels, parcels->sizes, &address) : GNN_OK;
}

void *parcel_find(const Parcels *parcels, const void *array) {
    for (int32_t i = 0; i < parcels->part_count; i++) {
        if (parcels->parts[i].from == array) return address_at(parcels, parcels->parts[i].offset);
    }
    return NULL;
}

gnn_status parcel_add(Parcels *parcels, const void *array, void **address) {
    if ((*address = parcel_find(parcels, array))) return GNN_OK;
    int32_t number = parcels->part_count;
    size_t bytes = pool_array_bytes(array);
    TRY_RESERVE(parcels->pool, parcels->parts, number + 1);
    TRY_RESERVE(parcels->pool, parcels->capacities, number + 1);
    size_t *capacity = &parcels->capacities[number];
    if (number == parcels->capacity_count) *capacity = 0, parcels->capacity_count++;
    if (!parcels->are_replayed) *capacity = bytes;
    if (bytes > *capacity) *capacity = (size_t)with_spare_room((int64_t)bytes);
    parcels->parts[parcels->part_count++] = (ParcelPart){parcels->bytes, bytes, array};
    *address = address_at(parcels, parcels->bytes);
    parcels->bytes += (*capacity / ALIGNMENT + 1) * ALIGNMENT;
    return GNN_OK;
}

gnn_status parcel_make_room(Parcels *parcels, bool *has_moved) {
    ParcelRoom *room = &parcels->rooms[present_turn(parcels)];
    *has_moved = parcels->bytes > room->bytes;
    if (!*has_moved) return GNN_OK;
    size_t bytes = (size_t)with_spare_room((int64_t)parcels->bytes);
    heap_clear(&room->heap);
    room->bytes = 0;
    TRY_HEAP(&room->heap, room->memory, heap_take(&room->heap, bytes));
    room->bytes = bytes;
    return GNN_OK;
}

static int32_t bound_for(int64_t count, int64_t earlier) {
    int64_t bound = count <= earlier ? earlier : with_spare_room(count);
    return bound < INT32_MAX ? (int32_t)bound : INT32_MAX;
}

void bound_sizes(Parcels *parcels, int32_t index, unsigned varies, const Step *before,
                 const Work *work_before, Step *step, Work *work) {
    int32_t *sizes = parcels->sizes + (ptrdiff_t)index * SIZES_OF_A_STEP;
    const int32_t *there =
        address_at(parcels, STEP_STATE_BYTES + (size_t)index * SIZES_OF_A_STEP * sizeof *sizes);
    for (int k = 0; k <= MAX_OP_INPUTS; k++) {
        Operand *x = k < MAX_OP_INPUTS ? &step->in[k] : &step->out;
        if (!(varies >> k & 1)) continue;
        sizes[k] = (int32_t)x->rows;
        x->rows = bound_for(x->rows, k < MAX_OP_INPUTS ? before->in[k].rows : before->out.rows);
        x->live_rows = there + k;
    }
    sizes[MAX_OP_INPUTS + 1] = work->piece_count;
    sizes[MAX_OP_INPUTS + 2] = work->split_count;
    work->piece_count = bound_for(work->piece_count, work_before->piece_count);
    work->split_count = bound_for(work->split_count, work_before->split_count);
    work->slot_count = bound_for(work->slot_count, work_before->slot_count);
    work->live_counts = there + MAX_OP_INPUTS + 1;
}

static bool are_operands_alike(const Operand *a, const Operand *b) {
    return a->data == b->data && a->rows == b->rows && a->index == b->index &&
           a->live_rows == b->live_rows && a->thinning.row_ids == b->thinning.row_ids;
}

bool are_steps_alike(const Step *a, const Work *a_work, const Step *b, const Work *b_work) {
    bool are_alike = are_operands_alike(&a->out, &b->out) && a->argmax.data == b->argmax.data &&
                     a->link.start == b->link.start && a->link.index == b->link.index &&
                     a->link.entry == b->link.entry && a->row_ids == b->row_ids;
    for (int k = 0; k < b->input_count; k++) are_alike &= are_operands_alike(&a->in[k], &b->in[k]);
    return are_alike && a_work->piece_count == b_work->piece_count &&
           a_work->split_count == b_work->split_count && a_work->slot_count == b_work->slot_count &&
           a_work->pieces == b_work->pieces && a_work->splits == b_work->splits &&
           a_work->live_counts == b_work->live_counts;
}

Parcel parcel_for_run(Parcels *parcels) {
    Parcel parcel = {address_at(parcels, 0), parcels->bytes, parcels->parts,
                     parcels->state == PARCEL_SENT ? 0 : parcels->part_count,
                     parcels->state == PARCEL_NEW && !parcels->are_replayed};
    parcels->turn = present_turn(parcels);
    parcels->state = PARCEL_SENT;
    return parcel;
}
