// Turns a plan's symbolic steps into a backend's, with the present batch's sizes and pointers.
#include "runtime/exec/offload.h"
#include "runtime/ir/ops.h"
#include "runtime/schedule/layout.h"
#include "runtime/schedule/schedule.h"

static gnn_status bind_in_place(Instance *instance, StageId id, const Node *gather,
                                Operand *operand) {
    Link link;
    int64_t rows = operand->rows;
    TRY(batch_link(&instance->batch, gather->link, ONLY_FOLLOWS, &link));
    TRY(bind_operand(instance, id, gather->in[0], operand));
    operand->rows = rows;
    operand->index = link.index;
    return GNN_OK;
}

static gnn_status bind_views(Instance *instance, Value value, Operand *operand) {
    const Node *nodes = program_of(instance)->nodes, *view = &nodes[value];
    if (view->op == OP_REORDERED) {
        Link link;
        TRY(batch_link(&instance->batch, view->link, ONLY_FOLLOWS, &link));
        operand->index = link.index;
        view = &nodes[view->in[0]];
    }
    if (view->op != OP_DROPPED) return GNN_OK;
    operand->thinning = (Thinning){view->attributes.a, view->attributes.stream, NULL};
    return batch_row_ids(&instance->batch, view->type.rows, &operand->thinning.row_ids);
}

gnn_status bind_operand(Instance *instance, StageId id, Value value, Operand *operand) {
    const Plan *plan = plan_of(instance);
    Type type = type_of(program_of(instance), value);
    *operand = (Operand){.dtype = dtype_of(plan, value),
                         .width = type.width,
                         .stride = stride_of(plan, type),
                         .local = NOT_LOCAL};
    TRY(count_rows(&instance->batch, type, &operand->rows));
    TRY(bind_views(instance, value, operand));
    value = storage_of(program_of(instance), value);
    const Node *node = &program_of(instance)->nodes[value];
    const Attributes *attributes = &node->attributes;
    if (node->op == OP_INPUT) {
        return batch_input(&instance->batch, (InputKind)attributes->input_kind, node->link,
                           operand);
    }
    if (node->op == OP_PARAMETER) {
        const Parameters *all = instance->parameters;
        Slot slot = (Slot)attributes->parameter.slot;
        char *first = slot == SLOT_VALUE
                          ? all->values
                          : instance->moments + (slot - SLOT_FIRST_MOMENT) * all->slot_bytes;
        operand->data = first + all->items[attributes->parameter.index].offset;
    } else if (node->op == OP_CONSTANT) {
        operand->data = numbers_from(instance->executable->constants,
                                     program_of(instance)->literal_count + value)
                            .data;
    } else if (node->op == OP_LITERAL) {
        operand->data =
            numbers_from(instance->executable->constants, attributes->first_number).data;
    } else if (node->op == OP_ARGUMENT) {
        void **array = &instance->arguments[attributes->argument];
        if (!*array)
            TRY_POOL(*array,
                     pool_zeros(&instance->batch.filling, (int64_t)operand_bytes(operand), 1));
        operand->data = *array;
    } else {
        Place place = plan->stages[plan->facts[value].hoisted ? STAGE_PREPARE : id].places[value];
        if (place.local == READ_IN_PLACE) return bind_in_place(instance, id, node, operand);
        operand->local = place.local;
        if (place.local != NOT_LOCAL) operand->dtype = plan->request.backend->real;
        if (place.buffer != NO_BUFFER) {
            operand->data =
                (char *)instance->arena.memory + instance->layout.extents[place.buffer].offset;
        }
    }
    return GNN_OK;
}

// A device's threads cannot walk from one node to the next, so a reducer's index has each edge's.
static gnn_status bind_nodes_of_edges(Instance *instance, const Node *node, Step *step) {
    Link ends;
    TRY(batch_link(&instance->batch, relink(node->link, node->link.from, node->link.to),
                   ONLY_FOLLOWS, &ends));
    step->link.index = ends.index;
    return GNN_OK;
}

static gnn_status bind_step(Instance *instance, StageId id, Value value, Step *step) {
    const Program *program = program_of(instance);
    const Node *node = &program->nodes[value];
    OpClass class = class_of_op(node->op);
    *step =
        (Step){.op = node->op, .attributes = node->attributes, .input_count = node->input_count};
    for (int k = 0; k < node->input_count; k++) {
        TRY(bind_operand(instance, id, node->in[k], &step->in[k]));
        step->in[k].by_row = reads_by_row(program, node, k);
    }
    TRY(bind_operand(instance, id, class == CLASS_UPDATE ? node->in[0] : value, &step->out));
    step->out.by_row = gives_rows_in_turn(node);

    Value argmax = argmax_of(plan_of(instance), value);
    if (argmax != NO_VALUE && plan_of(instance)->stages[id].places[argmax].buffer != NO_BUFFER) {
        TRY(bind_operand(instance, id, argmax, &step->argmax));
        step->has_argmax = true;
        step->argmax.by_row = step->out.by_row;
    }
    if (op_has(node->op, IS_SOFTMAX) || ends_sweep(node)) {
        TRY(batch_segments(&instance->batch, node->link, &step->link));
        if (instance->offload && ends_sweep(node)) TRY(bind_nodes_of_edges(instance, node, step));
    } else if (op_has(node->op, BY_EDGE_TYPE)) {
        TRY(batch_type_segments(&instance->batch, type_of(program, node->in[0]).rows, &step->link));
    } else if (class == CLASS_LINKED || op_has(node->op, UPDATES_ROWS)) {
        LinkUse use = node->op == OP_SUM_AT_ARGMAX ? FOLLOWS_ARGMAX
                      : step->has_argmax           ? FINDS_ARGMAX
                                                   : ONLY_FOLLOWS;
        TRY(batch_link(&instance->batch, node->link, use, &step->link));
        if (instance->offload && node->link.to == SIDE_ROWS && node->link.from == SIDE_ENTRIES)
            step->link.index = NULL;
        step->is_in_order =
            (node->link.to == SIDE_ENTRIES && node->link.from == SIDE_ROWS) ||
            (node->link.to == SIDE_ENTRIES_BY_COLUMN && node->link.from == SIDE_COLUMNS);
    } else if (node->op == OP_SHUFFLE) {
        TRY(batch_places(&instance->batch, node->type.rows, &step->link));
    }
    if (op_has(node->op, DRAWS | IS_ATTENTION))
        TRY(batch_row_ids(&instance->batch, node->type.rows, &step->row_ids));
    return GNN_OK;
}

// On a small graph, packing costs as much as the product, so it is done only once.
static gnn_status pack_weight(Instance *instance, Value value, Step *step, void **packed) {
    const Backend *backend = instance->compute.backend;
    const Node *nodes = program_of(instance)->nodes;
    if (!backend->pack || !op_has(step->op, IS_PRODUCT | BY_EDGE_TYPE) ||
        nodes[storage_of(program_of(instance), nodes[value].in[1])].op != OP_PARAMETER) {
        return GNN_OK;
    }
    size_t bytes = *packed ? 0 : backend->pack(backend, step, NULL);
    if (bytes) {
        TRY_POOL(*packed, pool_array(&instance->pool, (int64_t)bytes, 1));
        backend->pack(backend, step, *packed);
    }
    step->packed = *packed;
    return GNN_OK;
}

static gnn_status reserve_workspace(Instance *instance, const Group *groups, int32_t count) {
    const Backend *backend = instance->compute.backend;
    size_t most = 0;
    for (int32_t g = 0; g < count; g++) {
        if (class_of_op(groups[g].steps->op) == CLASS_BETWEEN_RANKS) continue;
        size_t bytes = backend->workspace_bytes(backend, &groups[g], instance->compute.threads);
        if (bytes > most) most = bytes;
    }
    return instance_reserve(instance, &instance->workspace, most);
}

static gnn_status bind_group(Instance *instance, StageId id, Span span, Group *group) {
    const Plan *plan = plan_of(instance);
    const Stage *stage = &plan->stages[id];
    Step *steps = &instance->stages[id].steps[span.first];
    Type over = group_type(plan, stage, span);
    *group = (Group){.steps = steps,
                     .step_count = span.count,
                     .local_width = span.local_width,
                     .entry_local_width = span.edge_local_width,
                     .is_sweep = program_of(instance)->nodes[stage->steps[span.first]].sweep != 0};
    TRY(count_rows(&instance->batch, over, &group->rows));
    if (over.rows.kind == ROWS_NODES && instance->batch.order.nodes) {
        group->second_sweep = instance->batch.types[over.rows.type].reach[0];
    }
    if (span.edges.kind == ROWS_NONE) return GNN_OK;
    Link edges;
    TRY(batch_segments(&instance->batch, link_between(span.edges.matrix, SIDE_ROWS, SIDE_ENTRIES),
                       &edges));
    group->entry_start = edges.start;
    for (int32_t i = 0; i < span.count; i++) {
        steps[i].over_entries =
            runs_over_edges(plan, span, &program_of(instance)->nodes[stage->steps[span.first + i]]);
    }
    return GNN_OK;
}

gnn_status bind_stage(Instance *instance, StageId id) {
    const Stage *stage = &plan_of(instance)->stages[id];
    BoundStage *bound = &instance->stages[id];
    if (bound->is_bound) return GNN_OK;
    for (int32_t i = 0; i < stage->step_count; i++) {
        TRY(bind_step(instance, id, stage->steps[i], &bound->steps[i]));
        if (instance->serves)
            TRY(pack_weight(instance, stage->steps[i], &bound->steps[i], &bound->packed[i]));
    }
    for (int32_t g = 0; g < stage->group_count; g++) {
        TRY(bind_group(instance, id, stage->groups[g], &bound->groups[g]));
    }
    if (instance->offload) TRY(offload_stage(instance, id));
    const Group *groups = instance->offload ? instance->offload->stages[id].groups : bound->groups;
    TRY(reserve_workspace(instance, groups, stage->group_count));
    bound->is_bound = true;
    return GNN_OK;
}

// Only gathers read them, which take any stride and need no slack.
void bind_features(Instance *instance, StageId id, Value input, Operand features) {
    const Stage *stage = &plan_of(instance)->stages[id];
    for (int32_t i = 0; i < stage->step_count; i++) {
        const Node *node = &program_of(instance)->nodes[stage->steps[i]];
        if (node->op == OP_GATHER && node->in[0] == input)
            instance->stages[id].steps[i].in[0] = features;
    }
}
