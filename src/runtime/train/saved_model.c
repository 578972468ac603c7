#include "runtime/train/saved_model.h"
#include "runtime/split/seen.h"

#include "runtime/data/classes.h"
#include "runtime/data/share.h"
#include "runtime/split/links.h"
#include "runtime/train/target_scale.h"

// Whether it is g:node_rows, whose input is a matrix and not the dataset's features.
static bool takes_node_rows(const Program *program, const Node *node) {
    return node->op == OP_GATHER && node->link.matrix.kind == MATRIX_STORED &&
           !has_rows(type_of(program, node->in[0]));
}

// ---- Describing ----

static void note_input(const Node *node, Schema *schema) {
    MatrixRef matrix = node->link.matrix;
    InputKind kind = (InputKind)node->attributes.input_kind;
    if (kind == INPUT_FEATURES) schema->types[matrix.receivers].features.is_read = true;
    if (kind == INPUT_EDGE_FEATURES)
        schema->edge_sets[edge_schema_of(schema, matrix.relation) - schema->edge_sets]
            .features.is_read = true;
    schema->targets.is_read |= kind == INPUT_TRAINING_TARGETS || kind == INPUT_TRAINING_CLASSES;
    schema->reads_edge_types |= kind == INPUT_PAIR_TYPES;
    schema->reads_edge_weights |= kind >= INPUT_EDGE_WEIGHTS;
}

// Other data must have only what the output depends on.
static gnn_status note_what_is_read(const Program *program, Value output, Pool *pool,
                                    Schema *schema) {
    bool *is_needed;
    TRY_ZEROS(pool, is_needed, output + 1);
    is_needed[output] = true;
    for (Value v = output; v >= 0; v--) {
        const Node *node = &program->nodes[v];
        if (!is_needed[v]) continue;
        for (int k = 0; k < node->input_count; k++) is_needed[node->in[k]] = true;
        if (node->op == OP_INPUT) note_input(node, schema);
        schema->reads_edge_types |=
            (is_graph_matrix(node->link.matrix) && node->link.matrix.relation) ||
            op_has(node->op, BY_EDGE_TYPE);
        if (!takes_node_rows(program, node)) continue;
        NodeSchema *type = &schema->types[node->type.rows.type];
        if (!type->ids_kept) type->ids_kept = has_names(type->ids) ? IDS_LISTED : IDS_COUNTED;
    }
    return GNN_OK;
}

static gnn_status find_tidiness(const Dataset *dataset, Pool *pool, int32_t *tidiness) {
    const Csr *edges = &dataset->edges;
    int32_t *last_receiver, faults[2] = {0}; // loops, and repeats
    TRY_ZEROS(pool, last_receiver, dataset->nodes);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            faults[0] |= edges->index[j] == node;
            faults[1] |= last_receiver[edges->index[j]] == node + 1;
            last_receiver[edges->index[j]] = node + 1;
        }
    }
    TRY(ranks_reduce(dataset->share.ranks, faults, 2, UNIT_I32, REDUCE_MAX, pool->error));
    *tidiness = (faults[0] ? 0 : TIDY_LOOPS) | (is_symmetric(dataset) ? TIDY_MIRROR : 0) |
                (faults[1] ? 0 : TIDY_MERGE);
    return GNN_OK;
}

static gnn_status describe_training(const Dataset *dataset, const RunFacts *facts, Pool *pool,
                                    Schema *schema) {
    const Schema *earlier = dataset->trained_on;
    if (earlier && !facts->trained) {
        schema->seen = earlier->seen;
        schema->tidiness = earlier->tidiness;
        schema->split_name = earlier->split_name;
        schema->split_seed = earlier->split_seed;
        return GNN_OK;
    }
    schema->split_seed = facts->split_seed;
    if (dataset->is_split_chosen && !dataset->roles) schema->split_name = SEEDED_SPLIT;
    for (int32_t s = 0; s < dataset->split_count; s++) {
        if (dataset->splits[s].roles == dataset->roles)
            schema->split_name = dataset->splits[s].name;
    }
    if (!facts->trained) return GNN_OK;
    TRY(find_tidiness(dataset, pool, &schema->tidiness));
    return seen_record(dataset, facts->trained, pool, &schema->seen);
}

gnn_status describe_model(const Program *program, const Parameters *parameters,
                          const RunFacts *facts, Pool *pool, SchemaText *text) {
    const Dataset *dataset = program->dataset;
    Schema schema;
    TRY(schema_of_dataset(dataset, pool, &schema));
    TRY(note_what_is_read(program, facts->output, pool, &schema));
    schema.reads_edge_weights |= facts->reads_weighted;
    schema.is_double = parameters->dtype == DTYPE_F64;
    schema.script = facts->script;
    schema.has_unknown_past = facts->has_unknown_past;
    TargetSchema *targets = &schema.targets;
    targets->task = facts->task;
    if (dataset->links) targets->link_set = dataset->links->set;
    if (!predicts_classes(targets)) targets->classes = 0;
    Phrase room;
    if (targets->classes == 2 && !dataset->is_outline)
        TRY_POOL(targets->positive,
                 pool_string(pool, name_at(dataset->class_names, positive_class(dataset), &room)));
    bool is_unchanged = dataset->is_outline || (dataset->is_conformed && !facts->trained);
    if (!facts->task && is_unchanged) *targets = dataset->trained_on->targets;
    if (facts->task) TRY(export_target_scale(parameters, pool, targets));
    TRY(describe_training(dataset, facts, pool, &schema));
    return schema_write(pool, &schema, text);
}

// ---- Embeddings ----

// Marks the parameters whose rows become those of a matrix. Returns false if some other way leads
// there, such as a transpose, so that its rows cannot be told.
static bool mark_row_sources(const Program *program, Value matrix, bool *is_row_source,
                             bool *is_marked) {
    int32_t height = type_of(program, matrix).height;
    bool is_told = true;
    memset(is_marked, 0, (size_t)matrix);
    is_marked[matrix] = true;
    for (Value v = matrix; v >= 0; v--) {
        const Node *node = &program->nodes[v];
        if (!is_marked[v]) continue;
        if (node->op == OP_PARAMETER) is_row_source[node->attributes.parameter.index] = true;
        is_told &= node->op != OP_TRANSPOSE && node->op != OP_RESHAPE;
        for (int k = 0; k < (node->op == OP_LINEAR ? 1 : node->input_count); k++)
            is_marked[node->in[k]] |= type_of(program, node->in[k]).height == height;
    }
    return is_told;
}

static gnn_status move_rows(NamedTensor *tensor, const int32_t *places, int32_t count, Pool *pool) {
    Numbers saved = tensor->values;
    int64_t rows = tensor->shape[0], width = tensor->count / rows;
    double *mean;
    TRY_ZEROS(pool, mean, width);
    for (int64_t i = 0; i < tensor->count; i++)
        mean[i % width] += number_at(saved, i) / (double)rows;
    tensor->shape[0] = count ? count : 1; // a weight has at least one row
    tensor->count = tensor->shape[0] * width;
    TRY_POOL(tensor->values.data, pool_zeros(pool, tensor->count, dtype_bytes(saved.dtype)));
    for (int32_t r = 0; r < count; r++) {
        copy_numbers(numbers_from(tensor->values, r * width),
                     places[r] < 0 ? (Numbers){mean, DTYPE_F64}
                                   : numbers_from(saved, places[r] * width),
                     width);
    }
    return GNN_OK;
}

// `places` stays NULL where the ids are the saved ones, in their order.
static gnn_status place_ids(const NodeSchema *own, const NodeSchema *saved, Pool *pool,
                            int32_t **places, IdCounts *counts) {
    int32_t *found, known = 0;
    bool is_same = own->count == saved->count;
    *places = NULL;
    if (!saved->ids_kept) { // the output does not depend on its rows, so they need only fit
        if (!is_same) TRY_ARRAY(pool, *places, own->count);
        for (int32_t i = 0; !is_same && i < own->count; i++) (*places)[i] = -1;
        return GNN_OK;
    }
    if (saved->ids_kept == IDS_CHECKSUM) {
        if (is_same && hash_names(own->ids, own->count) == saved->ids_checksum) return GNN_OK;
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "its embedding's ids were too long to store, so the data must have the same "
                    "ones in the same order");
    }
    TRY(match_names(pool, own->ids, own->count, saved->ids, saved->count, &found));
    for (int32_t i = 0; i < own->count; i++) known += found[i] >= 0, is_same &= found[i] == i;
    if (!known && own->count && saved->count) {
        Phrase room;
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "its embedding has a row for none of the data's nodes; its first id is '%s'",
                    shown_phrase(name_at(saved->ids, 0, &room)).text);
    }
    counts->unknown += own->count - known;
    counts->absent += saved->count - known;
    *places = is_same ? NULL : found;
    return GNN_OK;
}

static gnn_status follow_type(const Program *program, const Parameters *parameters, int32_t type,
                              const NodeSchema *saved, Pool *pool, TensorSet *set,
                              IdCounts *counts) {
    const NodeSchema *own = &program->schema->types[type];
    bool *is_row_source, *is_marked, is_told = true, has_rows_of_nodes = false;
    int32_t *places;
    TRY_ZEROS(pool, is_row_source, parameters->count);
    TRY_ARRAY(pool, is_marked, program->count);
    for (const Node *node = program->nodes; node < program->nodes + program->count; node++) {
        if (!takes_node_rows(program, node) || node->type.rows.type != type) continue;
        has_rows_of_nodes = true;
        is_told &= mark_row_sources(program, node->in[0], is_row_source, is_marked);
    }
    if (!has_rows_of_nodes) return GNN_OK;
    TRY(place_ids(own, saved, pool, &places, counts));
    if (places && !is_told) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "the weights that g:node_rows takes are transposed or reshaped, so they cannot "
                    "follow the data's ids, which differ from the model's");
    }
    for (NamedTensor *tensor = set->tensors; places && tensor < set->tensors + set->count;
         tensor++) {
        int32_t index = find_parameter(parameters, tensor->name);
        bool fits = tensor->rank == 2 && tensor->shape[0] == (saved->count ? saved->count : 1);
        if (index >= 0 && is_row_source[index] && fits)
            TRY(move_rows(tensor, places, own->count, pool));
    }
    return GNN_OK;
}

gnn_status follow_ids(const Program *program, const Parameters *parameters, const Schema *saved,
                      Pool *pool, TensorSet *set, IdCounts *counts) {
    const NamedTensor *given = set->tensors;
    *counts = (IdCounts){0};
    TRY_ARRAY(pool, set->tensors, set->count);
    for (int i = 0; i < set->count; i++) set->tensors[i] = given[i];
    for (int32_t t = 0; t < saved->type_count && t < program->schema->type_count; t++) {
        TRY(follow_type(program, parameters, t, &saved->types[t], pool, set, counts));
    }
    return GNN_OK;
}

// ---- Comparing ----

gnn_status checksum_of_value(const Program *program, Value value, Pool *scratch, uint64_t *sum) {
    uint64_t *sums;
    TRY_ARRAY(scratch, sums, value + 1);
    for (Value v = 0; v <= value; v++) {
        Node node = program->nodes[v];
        sums[v] = 0;
        for (int k = 0; k < node.input_count; k++) {
            sums[v] = mix64(sums[v] + sums[node.in[k]]);
            node.in[k] = 0;
        }
        sums[v] = add_checksum(sums[v], &node, offsetof(Node, site));
    }
    *sum = sums[value];
    return GNN_OK;
}
