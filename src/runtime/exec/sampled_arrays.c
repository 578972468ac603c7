// A batch's links and inputs for a sample that is on the device. It answers as runtime/batch/
// would.
#include <string.h>

#include "runtime/exec/device_sampler.h"
#include "runtime/order/division.h"

typedef enum Built {
    COUNTING,
    ROW_OF_ENTRY,
    TRANSPOSE,
    COLUMN_OF_ENTRY,
    IDS_BY_COLUMN,
    FIRST_INPUT
} Built;

struct BuiltArray {
    BuiltArray *next;
    int what, hops;
    MatrixRef matrix;
    int32_t *array;
    int32_t *start, *index, *positions; // of a transpose, whose `array` has its entries
};

// Adds an empty record if there is none. After a failure it gives a spare one.
static BuiltArray *find(DeviceSampler *s, bool lasts, int what, MatrixRef matrix, int hops,
                        BuiltArray *spare) {
    BuiltArray **list = lasts ? &s->tables : &s->built;
    if (what < FIRST_INPUT) matrix.loop_weight = 0;
    for (BuiltArray *b = *list; b; b = b->next) {
        if (b->what == what && b->hops == hops && same_matrix(b->matrix, matrix)) return b;
    }
    BuiltArray *made = pool_array(lasts ? &s->pool : &s->filling, 1, sizeof *made);
    *spare = (BuiltArray){*list, what, hops, matrix, .array = NULL};
    if (!made) s->status = GNN_ERROR_MEMORY;
    return made ? *list = memcpy(made, spare, sizeof *made) : spare;
}

static int32_t count_nodes(const DeviceSampler *s) {
    return s->builder.reach[ALL_HOPS];
}

// ---- Matrices ----

static void add_loops(DeviceSampler *s, SampledMatrix *looped) {
    const SampledMatrix *edges = &s->matrices[MATRIX_EDGES];
    int32_t rows = looped->columns = count_nodes(s);
    IndexTask task = {TASK_COUNT_LOOPED, rows, .in = {edges->start, s->nodes, edges->senders}};
    task.in[3] = looped->start = run_new(s, task, (int64_t)rows + 1);
    scan(s, looped->start, rows);
    for (int h = 0; h < RINGS; h++)
        looped->entries[h] = h > s->how.layers ? looped->entries[h - 1]
                                               : fetch_index(s, looped->start, s->builder.reach[h]);
    int32_t count = looped->entries[ALL_HOPS],
            graph_entries = csr_entries(&s->instance->dataset->edges);
    task.kind = TASK_PLACE_LOOPED;
    const int32_t *origins = run_new(s, task, count);
    looped->index =
        run_new(s, (IndexTask){TASK_CARRY_IDS, count, .in = {edges->index, origins}}, count);
    looped->senders = run_new(
        s, (IndexTask){TASK_CARRY_IDS, count, .in = {edges->senders, origins, s->nodes}}, count);
    looped->ids = run_new(
        s, (IndexTask){TASK_CARRY_IDS, count, graph_entries, .in = {edges->ids, origins, s->nodes}},
        count);
    looped->scales =
        run_new(s, (IndexTask){TASK_CARRY_SCALES, count, .in = {edges->scales, origins}},
                (int64_t)count * words_in_real(s));
}

static const SampledMatrix *matrix_of(DeviceSampler *s, MatrixRef matrix) {
    SampledMatrix *m = &s->matrices[matrix.kind];
    if (!m->start && matrix.kind == MATRIX_LOOPED) add_loops(s, m);
    if (!m->start && matrix.kind == MATRIX_STORED) {
        m->columns = s->instance->dataset->nodes;
        memcpy(m->entries, s->builder.reach, sizeof m->entries);
        m->start = run_new(s, (IndexTask){TASK_ENUMERATE, .count = count_nodes(s) + 1},
                           count_nodes(s) + 1);
        m->index = s->nodes;
    }
    return m;
}

static int32_t *gathered(DeviceSampler *s, const void *table, const int32_t *index, int32_t count) {
    return run_new(s, (IndexTask){TASK_GATHER, count, 1, .in = {table, index}}, count);
}

static int32_t *array_of(DeviceSampler *s, Built what, LinkRef link);

static BuiltArray transpose_of(DeviceSampler *s, LinkRef link) {
    BuiltArray spare, *t = find(s, false, TRANSPOSE, link.matrix, link.hops, &spare);
    const SampledMatrix *m = matrix_of(s, link.matrix);
    int32_t count = m->entries[link.hops];
    if (t->array) return *t;
    int32_t *turns = new_words(s, count);
    t->start = run_new(s, (IndexTask){TASK_FILL, m->columns, .number = 0}, (int64_t)m->columns + 1);
    run_task(s, (IndexTask){TASK_TALLY, count, .in = {m->index}, .out = {t->start, turns}});
    scan(s, t->start, m->columns);
    int32_t *unsorted =
        run_new(s, (IndexTask){TASK_SCATTER, count, .in = {m->index, t->start, turns}}, count);
    t->positions = turns;
    t->array = run_new(s,
                       (IndexTask){TASK_RANK, count, .in = {m->index, t->start, unsorted},
                                   .out = {NULL, t->positions}},
                       count);
    t->index = gathered(s, array_of(s, ROW_OF_ENTRY, link), t->array, count);
    return *t;
}

static int32_t *array_of(DeviceSampler *s, Built what, LinkRef link) {
    BuiltArray spare, *b = find(s, false, (int)what, link.matrix, link.hops, &spare);
    const SampledMatrix *m = matrix_of(s, link.matrix);
    int32_t count = m->entries[link.hops];
    if (b->array) return b->array;
    if (what == COUNTING)
        return b->array = run_new(s, (IndexTask){TASK_ENUMERATE, .count = count + 1}, count + 1);
    if (what == ROW_OF_ENTRY)
        return b->array = run_new(
                   s, (IndexTask){TASK_FIND_ROWS, count, count_nodes(s), .in = {m->start}}, count);
    return b->array = gathered(s, what == COLUMN_OF_ENTRY ? m->index : m->ids,
                               transpose_of(s, link).array, count);
}

static gnn_status count_entries(BatchBuilder *builder, Rows rows, int64_t *count) {
    DeviceSampler *s = (DeviceSampler *)builder;
    *count = matrix_of(s, rows.matrix)->entries[rows.hops];
    return s->status;
}

static const int32_t *index_by_row(DeviceSampler *s, LinkRef link) {
    switch (link.from) {
    case SIDE_COLUMNS: return matrix_of(s, link.matrix)->index;
    case SIDE_STORED: return matrix_of(s, link.matrix)->senders;
    case SIDE_ENTRIES_BY_COLUMN: return transpose_of(s, link).positions;
    default: return array_of(s, link.from == SIDE_ROWS ? ROW_OF_ENTRY : COUNTING, link);
    }
}

static gnn_status make_link(BatchBuilder *builder, LinkRef link, LinkUse use, Link *arrays) {
    DeviceSampler *s = (DeviceSampler *)builder;
    if (link.to == SIDE_COLUMNS || link.to == SIDE_ENTRIES_BY_COLUMN) {
        BuiltArray t = transpose_of(s, link);
        *arrays = (Link){t.start, link.from == SIDE_ENTRIES ? t.array : t.index, t.array};
        if (link.from == SIDE_COLUMNS) arrays->index = array_of(s, COLUMN_OF_ENTRY, link);
    } else {
        *arrays = (Link){matrix_of(s, link.matrix)->start, index_by_row(s, link), NULL};
    }
    if (!is_of_entries(link.to)) return s->status;
    arrays->start = use == FOLLOWS_ARGMAX ? array_of(s, COUNTING, link) : NULL;
    if (link.to == SIDE_ENTRIES) arrays->entry = arrays->start;
    return s->status;
}

static gnn_status list_row_ids(BatchBuilder *builder, Rows rows, const uint32_t **ids) {
    DeviceSampler *s = (DeviceSampler *)builder;
    LinkRef link = {rows.matrix, .hops = rows.hops};
    *ids =
        (const uint32_t *)(rows.kind == ROWS_NODES               ? s->nodes
                           : rows.kind == ROWS_ENTRIES           ? matrix_of(s, rows.matrix)->ids
                           : rows.kind == ROWS_ENTRIES_BY_COLUMN ? array_of(s, IDS_BY_COLUMN, link)
                                                                 : NULL);
    return s->status;
}

// ---- Inputs ----

static bool has_node_rows(InputKind kind) {
    return is_of_examples(kind) || kind == INPUT_POSITIONS || kind == INPUT_ENTRY_COUNTS;
}

// Sends the input as the host makes it for the whole graph, with each row at its id.
static gnn_status send_table(DeviceSampler *s, Batch *whole, InputKind kind, LinkRef link,
                             Operand all, int32_t **table) {
    const Dataset *dataset = s->instance->dataset;
    Rows rows = has_node_rows(kind) ? node_rows(0) : entries_of(link.matrix);
    const uint32_t *ids;
    char *ordered;
    TRY(batch_init(whole, dataset, s->instance->batch.dtype, &s->pool));
    TRY(batch_fill(whole, (Selection){.roles = s->roles}));
    TRY(batch_count(whole, rows, &all.rows));
    TRY(batch_row_ids(whole, rows, &ids));
    TRY(batch_input(whole, kind, link, &all));
    size_t row_bytes = (size_t)all.stride * dtype_bytes(all.dtype);
    int64_t count =
        (int64_t)dataset->nodes + (has_node_rows(kind) ? 0 : csr_entries(&dataset->edges));
    TRY_POOL(ordered, pool_zeros(&whole->filling, count, row_bytes));
    for (int64_t r = 0; r < all.rows; r++)
        memcpy(ordered + ids[r] * row_bytes, numbers_of(&all, r).data, row_bytes);
    TRY_HEAP(&s->lasting, *table, heap_copy(&s->lasting, ordered, (size_t)count * row_bytes));
    return instance_wait(s->instance); // since tasks do not wait for the copy
}

static const int32_t *table_of(DeviceSampler *s, InputKind kind, LinkRef link,
                               const Operand *shape) {
    BuiltArray spare, *b = find(s, true, FIRST_INPUT + (int)kind, link.matrix, 0, &spare);
    if (b->array || s->status) return b->array;
    Batch whole = {0};
    s->status = send_table(s, &whole, kind, link, *shape, &b->array);
    batch_free(&whole);
    return b->array;
}

static int32_t *gather_input(DeviceSampler *s, InputKind kind, LinkRef link, const Operand *shape) {
    const SampledMatrix *m = matrix_of(
        s, has_node_rows(kind) && kind != INPUT_ENTRY_COUNTS ? (MatrixRef){0} : link.matrix);
    int32_t words = (int32_t)((size_t)shape->stride * dtype_bytes(shape->dtype) / sizeof(int32_t));
    int32_t rows = has_node_rows(kind) ? count_nodes(s) : m->entries[ALL_HOPS];
    int32_t *array = new_words(s, (int64_t)rows * words);
    // Only the seeds have a loss.
    if (is_of_examples(kind) && kind < INPUT_TRAINING_TARGETS && array) {
        run_task(s, (IndexTask){TASK_FILL, rows * words, 0, .out = {array}});
        rows = s->builder.reach[0];
    }
    const void *table = table_of(s, kind, link, shape);
    run_task(s,
             (IndexTask){TASK_GATHER, rows, words,
                         .in = {table, has_node_rows(kind) ? s->nodes : m->ids}, .out = {array}});
    int32_t expanded = s->how.layers ? s->builder.reach[s->how.layers - 1] : 0;
    if (kind == INPUT_ENTRY_COUNTS)
        run_task(
            s, (IndexTask){TASK_SUM_SCALES, expanded, .in = {m->start, m->scales}, .out = {array}});
    return array;
}

static gnn_status make_input(BatchBuilder *builder, InputKind kind, LinkRef link,
                             Operand *operand) {
    DeviceSampler *s = (DeviceSampler *)builder;
    BuiltArray spare, *b = find(s, false, FIRST_INPUT + (int)kind, link.matrix, 0, &spare);
    if (!b->array)
        b->array = kind == INPUT_SCALES ? matrix_of(s, link.matrix)->scales
                                        : gather_input(s, kind, link, operand);
    operand->data = b->array;
    return s->status;
}

void start_builder(DeviceSampler *s) {
    s->builder = (BatchBuilder){.count_entries = count_entries,
                                .link = make_link,
                                .input = make_input,
                                .row_ids = list_row_ids};
}

// ---- Work ----

gnn_status divide_sampled(DeviceSampler *s, const Csr *matrix, int32_t group_size, Work *work) {
    int32_t rows = matrix->rows, *counts[3],
            *totals[] = {&work->piece_count, &work->slot_count, &work->split_count};
    if (!group_size) group_size = choose_group_size(fetch_index(s, matrix->start, rows));
    for (int k = 0; k < 3; k++) counts[k] = new_words(s, (int64_t)rows + 1);
    run_task(s, (IndexTask){TASK_COUNT_PIECES, rows, group_size, .in = {matrix->start},
                            .out = {counts[0], counts[1], counts[2]}});
    for (int k = 0; k < 3; k++) scan(s, counts[k], rows);
    for (int k = 0; k < 3; k++) *totals[k] = fetch_index(s, counts[k], rows);
    work->pieces = new_words(s, (int64_t)(work->piece_count * sizeof(Piece) / sizeof(int32_t)));
    work->splits = new_words(s, (int64_t)(work->split_count * sizeof(SplitRow) / sizeof(int32_t)));
    run_task(s, (IndexTask){TASK_CUT_PIECES, rows, group_size,
                            .in = {matrix->start, counts[0], counts[1], counts[2]},
                            .out = {work->pieces, work->splits}});
    return s->status;
}
