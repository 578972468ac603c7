#include "runtime/exec/device_sampler.h"

#include "runtime/exec/offload.h"
#include "runtime/ir/ops.h"

enum { CHUNK_BYTES = 32 << 20 };

// ---- Whether the device can do it ----

static const char *why_not_built(const Node *node) {
    LinkRef link = node->link;
    if (node->op == OP_SHUFFLE) return "the model shuffles rows";
    if (op_has(node->op, BY_EDGE_TYPE)) return "the model reads edge types";
    if (node->op != OP_INPUT && class_of_op(node->op) != CLASS_LINKED) return NULL;
    if (link.matrix.kind == MATRIX_FEATURES) return "the features are sparse";
    if (link.matrix.relation || has_groups(link.matrix)) return "the model reads edge types";
    if (link.to == SIDE_PARENT_ENTRIES || link.from == SIDE_PARENT_ENTRIES)
        return "the model carries rows between two views of the edges";
    return NULL;
}

// Of the graph, and of each input that is gathered from an array for the whole of it.
static double lasting_bytes(const Instance *instance) {
    const Dataset *dataset = instance->dataset;
    double edges = (double)csr_entries(&dataset->edges) + dataset->nodes;
    double bytes = 4 * (edges + 2.0 * dataset->nodes);
    for (Value v = 0; v < program_of(instance)->count; v++) {
        const Node *node = &program_of(instance)->nodes[v];
        if (!plan_of(instance)->facts[v].stages || node->op != OP_INPUT) continue;
        bytes += (are_entries(node->type.rows) ? edges : dataset->nodes) *
                 aligned_stride(node->type.width) * (double)dtype_bytes(dataset->dtype);
    }
    return bytes;
}

gnn_status why_sampled_on_host(const Instance *instance, const Sampler *sampler, const char **why) {
    const Plan *plan = plan_of(instance);
    const Dataset *dataset = instance->dataset;
    *why = plan->request.settings.samples_on_host             ? "the plan says sampler = \"host\""
           : plan->request.settings.tiles.tiling == TILING_ON ? "the plan asks for tiles"
           : instance->profiles                               ? "the run is profiled"
           : dataset->share.ranks                             ? "ranks share the graph"
           : dataset->links                                   ? "they are drawn around links"
           : sampler->splits_relations                        ? "each relation has its own draw"
           : sampler->chances              ? "the edges have chances of their own"
           : plan->request.gathers_on_host ? "the features stay in their file"
                                           : NULL;
    for (Value v = 0; !*why && v < plan->program->count; v++) {
        if (plan->facts[v].stages) *why = why_not_built(&plan->program->nodes[v]);
    }
    size_t room = 0;
    Accelerator on = instance->compute.accelerator;
    TRY(on.module->free_bytes(on.device, &room));
    if (!*why && lasting_bytes(instance) > (double)room / 2)
        *why = "the graph would take over half of the card's free memory";
    return GNN_OK;
}

// ---- Tasks ----

void *new_words(DeviceSampler *s, int64_t count) {
    DeviceHeap *heap = &s->heaps[s->turn];
    if (!s->status && count >= INT32_MAX)
        s->status = FAIL(s->pool.error, GNN_ERROR_DATA,
                         "a sample is too large to be drawn on the GPU; use smaller ones");
    void *words = s->status ? NULL : heap_take(heap, (size_t)count * sizeof(int32_t));
    if (!words && !s->status) s->status = failure_of(heap);
    return words;
}

void run_task(DeviceSampler *s, IndexTask task) {
    Accelerator on = s->lasting.on;
    if (!s->status) s->status = on.module->run_task(on.device, &task);
}

int32_t *run_new(DeviceSampler *s, IndexTask task, int64_t words) {
    task.out[0] = new_words(s, words);
    run_task(s, task);
    return task.out[0];
}

void scan(DeviceSampler *s, int32_t *counts, int32_t count) {
    run_task(
        s, (IndexTask){TASK_SCAN, count, .out = {counts, new_words(s, count_scan_scratch(count))}});
}

int32_t fetch_index(DeviceSampler *s, const int32_t *array, int32_t at) {
    Accelerator on = s->lasting.on;
    int32_t number = 0;
    if (!s->status) s->status = on.module->fetch_index(on.device, array + at, &number);
    return s->status ? 0 : number;
}

int32_t words_in_real(const DeviceSampler *s) {
    return (int32_t)(dtype_bytes(s->instance->compute.backend->real) / sizeof(int32_t));
}

// ---- Life ----

gnn_status device_sampler_init(DeviceSampler *s, Instance *instance, Sampling how,
                               const uint8_t *roles) {
    const Dataset *dataset = instance->dataset;
    DeviceHeap heap = {instance->compute.accelerator, &s->pool, .least_chunk_bytes = 0};
    *s = (DeviceSampler){.instance = instance,
                         .how = how,
                         .roles = roles,
                         .pool = pool_like(&instance->pool),
                         .lasting = heap,
                         .heaps = {heap, heap},
                         .filling = pool_like(&instance->pool)};
    size_t graph_bytes = (size_t)csr_entries(&dataset->edges) * sizeof *s->index;
    size_t node_bytes = (size_t)dataset->nodes * sizeof *s->place;
    s->heaps[0].least_chunk_bytes = s->heaps[1].least_chunk_bytes =
        graph_bytes < CHUNK_BYTES ? graph_bytes + (1 << 16) : CHUNK_BYTES;
    start_builder(s);
    TRY_HEAP(&s->lasting, s->start,
             heap_copy(&s->lasting, dataset->edges.start, node_bytes + sizeof *s->start));
    TRY_HEAP(&s->lasting, s->index, heap_copy(&s->lasting, dataset->edges.index, graph_bytes));
    TRY_HEAP(&s->lasting, s->seeds, heap_take(&s->lasting, node_bytes));
    TRY_HEAP(&s->lasting, s->place, heap_take(&s->lasting, node_bytes));
    run_task(s, (IndexTask){TASK_FILL, dataset->nodes, -1, .out = {s->place}});
    return s->status;
}

void device_sampler_free(DeviceSampler *s) {
    heap_clear(&s->lasting);
    heap_clear(&s->heaps[0]);
    heap_clear(&s->heaps[1]);
    pool_clear(&s->filling);
    pool_clear(&s->pool);
    *s = (DeviceSampler){0};
}

gnn_status device_sampler_send_seeds(DeviceSampler *s, const int32_t *seeds, int32_t count) {
    Accelerator on = s->lasting.on;
    TRY(on.module->upload(on.device, s->seeds, seeds, (size_t)count * sizeof *seeds));
    return on.module->wait(on.device); // since tasks do not wait for it
}

bool is_sampled_array(const DeviceSampler *s, const void *address) {
    return heap_holds(&s->heaps[s->turn], address);
}

// ---- Drawing ----

// A longer array that starts as the old one does.
static void *extended(DeviceSampler *s, const void *old, int32_t old_words, int64_t words) {
    return run_new(s, (IndexTask){TASK_GATHER, old_words, 1, .in = {old}}, words);
}

// Lists those that are new after the `known` nodes, and returns how many there are then.
static int32_t meet_nodes(DeviceSampler *s, const int32_t *met, int32_t count, int32_t known) {
    run_task(s, (IndexTask){TASK_CLAIM, count, known, .in = {met}, .out = {s->place}});
    int32_t *claims = run_new(s, (IndexTask){TASK_MARK_CLAIMS, count, known, .in = {met, s->place}},
                              (int64_t)count + 1);
    scan(s, claims, count);
    int32_t all = known + fetch_index(s, claims, count);
    s->nodes = extended(s, s->nodes, known, all);
    run_task(s, (IndexTask){TASK_NUMBER, count, known, .in = {met, claims},
                            .out = {s->place, s->nodes}});
    return all;
}

static void draw_hop(DeviceSampler *s, Draw draw, int hop, int32_t *lengths) {
    SampledMatrix *edges = &s->matrices[MATRIX_EDGES];
    int32_t *reach = s->builder.reach, real = words_in_real(s);
    int32_t first = hop ? reach[hop - 1] : 0, end = reach[hop],
            old = hop ? edges->entries[hop - 1] : 0;
    IndexTask task = {
        TASK_COUNT_DRAWS,  end - first, s->how.fanouts[hop], {s->start, s->nodes + first},
        {lengths + first}, draw.key,    s->how.replaces};
    run_task(s, task);
    int32_t *start = extended(s, lengths, end, (int64_t)end + 1);
    scan(s, start, end);
    int32_t all = edges->entries[hop] = fetch_index(s, start, end);
    edges->ids = extended(s, edges->ids, old, all);
    edges->senders = extended(s, edges->senders, old, all);
    edges->index = extended(s, edges->index, old, all);
    edges->scales = extended(s, edges->scales, old * real, (int64_t)all * real);
    if (s->status) return;
    task.kind = TASK_DRAW, task.in[2] = start + first, task.in[3] = s->index;
    task.out[0] = edges->ids, task.out[1] = edges->senders, task.out[2] = edges->scales;
    run_task(s, task);
    bool is_skipped = draw.skips_last_hop && hop + 1 == s->how.layers;
    reach[hop + 1] = is_skipped ? end : meet_nodes(s, edges->senders + old, all - old, end);
    run_task(s, (IndexTask){is_skipped ? TASK_FILL : TASK_GATHER, all - old, !is_skipped,
                            .in = {s->place, edges->senders + old}, .out = {edges->index + old}});
}

static void draw_sample(DeviceSampler *s, int32_t first, Draw draw) {
    SampledMatrix *edges = &s->matrices[MATRIX_EDGES];
    int32_t *reach = s->builder.reach, *lengths = NULL, layers = s->how.layers;
    reach[0] = meet_nodes(s, s->seeds + first, draw.count, 0);
    for (int hop = 0; hop < layers && !s->status; hop++) {
        lengths = extended(s, lengths, hop ? reach[hop - 1] : 0, reach[hop]);
        if (lengths) draw_hop(s, draw, hop, lengths);
    }
    for (int hop = layers; hop < RINGS; hop++) {
        reach[hop] = reach[layers];
        edges->entries[hop] = layers ? edges->entries[layers - 1] : 0;
    }
    int32_t nodes = edges->columns = reach[layers], expanded = layers ? reach[layers - 1] : 0;
    edges->start = run_new(s, (IndexTask){TASK_FILL, nodes, .number = 0}, (int64_t)nodes + 1);
    run_task(s, (IndexTask){TASK_GATHER, expanded, 1, .in = {lengths}, .out = {edges->start}});
    scan(s, edges->start, nodes);
    run_task(s, (IndexTask){TASK_FORGET, nodes, .in = {s->nodes}, .out = {s->place}});
}

gnn_status device_sampler_select(DeviceSampler *s, int32_t first, Draw draw) {
    s->turn ^= 1;
    heap_rewind(&s->heaps[s->turn]);
    pool_clear(&s->filling);
    s->built = NULL;
    for (int kind = 0; kind < MATRIX_KINDS; kind++) s->matrices[kind] = (SampledMatrix){0};
    draw_sample(s, first, draw);
    TRY(s->status);
    s->instance->offload->sampler = s;
    return instance_select(s->instance, (Selection){.roles = s->roles, .builder = &s->builder});
}
