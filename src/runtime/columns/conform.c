#include "runtime/columns/conform.h"

#include <math.h>

#include "runtime/columns/matching.h"
#include "runtime/columns/reference_energies.h"
#include "runtime/data/classes.h"
#include "runtime/data/encoding.h"
#include "runtime/data/share.h"

#define MISFIT(dataset, ...) FAIL((dataset)->pool.error, GNN_ERROR_DATA, __VA_ARGS__)

// ---- Changes to the graph, and made features ----

static bool are_features_made(const Preparation *preparation) {
    return preparation->features.kind > FEATURES_ATTRIBUTES;
}

// Makes those of the model's changes that the dataset has not had.
static gnn_status catch_up(Dataset *dataset, const Preparation *wanted) {
    int32_t missing = wanted->edges & ~dataset->preparation.edges;
    int32_t too_early = dataset->changed_edges & wanted->edges & ~(2 * (missing & -missing) - 1);
    if (missing && too_early) {
        return MISFIT(dataset, "the model makes %s before %s; leave both out, as it remembers them",
                      option_of(missing), option_of(too_early));
    }
    Changes changes = clean_ups_of(missing);
    if (!are_features_made(&dataset->preparation)) changes.features = wanted->features;
    if (dataset->target_kind != TARGETS_NONE) changes.features.classes = 0;
    return dataset_change(dataset, changes);
}

static gnn_status prepare_as(Dataset *dataset, const Schema *schema, Changes scripted) {
    int32_t changed = dataset->changed_edges;
    bool has_degrees = dataset->preparation.features.kind == FEATURES_DEGREE;
    bool has_walks = dataset->preparation.features.kind == FEATURES_RANDOM_WALK;
    TRY(catch_up(dataset, &schema->opening));
    for (int32_t t = 0; has_degrees && changed != dataset->changed_edges && t < dataset->type_count;
         t++) {
        if (dataset->types[t].has_degrees)
            TRY(dataset_make_features_of(dataset, t, dataset->preparation.features));
    }
    if (has_walks && changed != dataset->changed_edges)
        TRY(dataset_make_features(dataset, dataset->preparation.features));
    dataset->opening = dataset->preparation;
    if (schema->opening.features.is_chosen) scripted.features = (FeatureChoice){0};
    dataset->opening.features.is_chosen |= schema->opening.features.is_chosen;
    // The model's classes are not yet the data's, which may have only one of them.
    scripted.positive = NULL, scripted.wants_classes = scripted.wants_amounts = false;
    TRY(dataset_change(dataset, scripted));
    return catch_up(dataset, &schema->preparation);
}

static gnn_status check_preparation(Dataset *dataset, const Schema *schema, Purpose purpose) {
    int32_t extra = dataset->changed_edges & ~schema->preparation.edges & ~schema->tidiness;
    if (extra && purpose < TO_TRAIN)
        return MISFIT(dataset, "the model was trained without %s, which changes these edges",
                      option_of(extra));
    if (extra) dataset_note(dataset, "so far, the model was trained without %s", option_of(extra));
    if (schema->tidiness & TIDY_MIRROR && !is_symmetric(dataset)) {
        dataset_note(dataset,
                     "each edge that the model was trained on had a reverse, unlike these; "
                     "--mirror adds them");
    }
    FeatureChoice own = dataset->preparation.features, known = schema->preparation.features;
    if (!are_features_made(&dataset->preparation) || own.kind == known.kind) return GNN_OK;
    return MISFIT(dataset, "its features are made as '%s', and the model's were '%s'",
                  FEATURE_NAMES[own.kind], FEATURE_NAMES[known.kind]);
}

// ---- Node types and relations ----

// `places` gets the model's number for each of the dataset's names.
static gnn_status find_all(Dataset *dataset, const char *noun, Names own, int32_t count,
                           Names known, int32_t known_count, const bool *occurs, int32_t **places) {
    TRY(match_names(&dataset->pool, own, count, known, known_count, places));
    for (int32_t i = 0; i < count; i++) {
        if ((*places)[i] >= 0 || (occurs && !occurs[i])) continue;
        Text names = {.pool = &dataset->pool};
        Phrase room;
        list_names(&names, known, known_count);
        return MISFIT(dataset, "it has the %s '%s', and the model knows only %s", noun,
                      shown_phrase(name_at(own, i, &room)).text, text_string(&names));
    }
    return GNN_OK;
}

static gnn_status find_types(Dataset *dataset, const Schema *schema, int32_t **types,
                             int32_t **sets) {
    const char **own, **known;
    TRY_ARRAY(&dataset->pool, own, dataset->type_count + dataset->set_count);
    TRY_ARRAY(&dataset->pool, known, schema->type_count + schema->set_count);
    for (int32_t s = 0; s < dataset->set_count; s++) own[s] = dataset->edge_sets[s].name;
    for (int32_t s = 0; s < schema->set_count; s++) known[s] = schema->edge_sets[s].name;
    TRY(find_all(dataset, "relation", (Names){.texts = own}, dataset->set_count,
                 (Names){.texts = known}, schema->set_count, NULL, sets));
    for (int32_t t = 0; t < dataset->type_count; t++) own[t] = dataset->types[t].name;
    for (int32_t t = 0; t < schema->type_count; t++) known[t] = schema->types[t].name;
    return find_all(dataset, "node type", (Names){.texts = own}, dataset->type_count,
                    (Names){.texts = known}, schema->type_count, NULL, types);
}

// Both lists are sorted by name, so the nodes keep their numbers.
static gnn_status insert_types(Dataset *dataset, const Schema *schema, const int32_t *places) {
    NodeType *types;
    TRY_ARRAY(&dataset->pool, types, schema->type_count);
    for (int32_t t = 0, own = 0, first = 0; t < schema->type_count; first += types[t++].count) {
        const InputSchema *input = &schema->types[t].features;
        if (own < dataset->type_count && places[own] == t) {
            types[t] = dataset->types[own++];
            continue;
        }
        types[t] = (NodeType){schema->types[t].name, first, .header = input->header};
        types[t].features = (Features){input->width, input->width, .values.dtype = dataset->dtype};
        TRY_POOL(types[t].features.values.data, pool_array(&dataset->pool, 0, 1));
    }
    dataset->types = types;
    dataset->type_count = schema->type_count;
    dataset->target_type = places[dataset->target_type];
    return GNN_OK;
}

gnn_status conform_types(Dataset *dataset, const Schema *schema) {
    if (is_typed(dataset) != has_node_types(schema)) {
        return MISFIT(dataset, "%s has node types, and %s has none",
                      is_typed(dataset) ? "it" : "the model",
                      is_typed(dataset) ? "the model" : "it");
    }
    if (!is_typed(dataset)) return GNN_OK;
    int32_t *types, *sets, count = dataset->set_count;
    TRY(find_types(dataset, schema, &types, &sets));
    if (count == schema->set_count && dataset->type_count == schema->type_count) return GNN_OK;
    if (dataset->share.ranks && dataset->type_count < schema->type_count)
        return MISFIT(dataset, "it lacks some of the model's node types, which ranks cannot add");
    Edges *lists;
    bool *is_present;
    TRY_ARRAY(&dataset->pool, lists, schema->set_count);
    TRY_ZEROS(&dataset->pool, is_present, schema->set_count);
    TRY(dataset_take_out_edges(dataset, lists));
    for (int32_t s = 0; s < count; s++) {
        lists[s].sender_type = types[lists[s].sender_type];
        lists[s].receiver_type = types[lists[s].receiver_type];
        is_present[sets[s]] = true;
    }
    for (int32_t s = 0; s < schema->set_count; s++) {
        if (is_present[s]) continue;
        TRY(make_empty_edges(dataset, &schema->edge_sets[s], &lists[count++]));
        dataset_note(dataset, "it has no edges of the model's relation %s",
                     shown_phrase(schema->edge_sets[s].name).text);
    }
    if (dataset->type_count < schema->type_count) TRY(insert_types(dataset, schema, types));
    dataset->share.is_changed = true;
    return dataset_take_edges(dataset, lists, count);
}

static gnn_status renumber_held_out(Dataset *dataset, const int32_t *places) {
    const HeldOut *given = dataset->held_out;
    TRY_ARRAY(&dataset->pool, dataset->held_out, dataset->held_out_count);
    for (int32_t h = 0; h < dataset->held_out_count; h++) {
        const Pairs *old = &given[h].pairs;
        dataset->held_out[h] = given[h];
        if (!old->types) continue;
        TRY_ARRAY(&dataset->pool, dataset->held_out[h].pairs.types, old->count);
        for (int32_t i = 0; i < old->count; i++)
            dataset->held_out[h].pairs.types[i] = places[old->types[i]];
    }
    return GNN_OK;
}

static gnn_status conform_edge_types(Dataset *dataset, const Schema *schema) {
    if (is_typed(dataset) || !schema->reads_edge_types) return GNN_OK;
    int32_t entries = csr_entries(&dataset->edges), *places, *types, *counts;
    bool *occurs;
    if (!dataset->edge_type && !schema->relations) return GNN_OK; // triples of one relation
    if (!dataset->edge_type && whole_start(dataset)[dataset->nodes])
        return MISFIT(dataset, "its edges have no types, which the model needs");
    TRY_ZEROS(&dataset->pool, counts, dataset->relations);
    TRY_ARRAY(&dataset->pool, occurs, dataset->relations);
    for (int32_t j = 0; j < entries; j++) counts[dataset->edge_type[j]] = 1;
    for (int32_t h = 0; h < dataset->held_out_count; h++) {
        const Pairs *links = &dataset->held_out[h].pairs;
        for (int32_t i = 0; links->types && i < links->count; i++) counts[links->types[i]] = 1;
    }
    TRY(ranks_add(dataset->share.ranks, (Numbers){counts, DTYPE_I32}, dataset->relations,
                  dataset->pool.error));
    for (int32_t r = 0; r < dataset->relations; r++) occurs[r] = counts[r] > 0;
    Names own =
        dataset->named_relations >= dataset->relations ? dataset->relation_names : (Names){0};
    TRY(find_all(dataset, "edge type", own, dataset->relations, schema->relation_names,
                 schema->relations, occurs, &places));
    TRY_ARRAY(&dataset->pool, types, entries);
    for (int32_t j = 0; j < entries; j++) types[j] = places[dataset->edge_type[j]];
    dataset->edge_type = types;
    dataset->relations = dataset->named_relations = schema->relations;
    dataset->relation_names = schema->relation_names;
    return renumber_held_out(dataset, places);
}

// ---- Columns ----

static Phrase noun_for(const char *noun, const char *owner) {
    return owner ? phrase("%s of %s", noun, shown_phrase(owner).text) : phrase("%s", noun);
}

static gnn_status conform_features(Dataset *dataset, int32_t t, const InputSchema *known,
                                   Pool *scratch) {
    NodeType *type = &dataset->types[t];
    Phrase noun = noun_for("features", type->name);
    int32_t *places, most = dataset->preparation.features.size;
    Encoder *encoder = NULL;
    if (!known->width) type->features = (Features){0}, type->header.count = 0;
    if (header_width(&type->header) == type->features.width)
        TRY(make_encoder(&dataset->pool, &type->header, &known->header, &encoder));
    if (encoder && known->is_read) TRY(note_novelties(dataset, encoder, noun.text));
    if (encoder) return encode_nodes(dataset, t, encoder);
    if (!known->is_read) return GNN_OK;
    if (type->has_degrees && most && most < known->width - 1)
        return MISFIT(dataset, "its degrees end at %d, and the model's at %d", most,
                      known->width - 1);
    ColumnMatch match = {dataset,        noun.text,   &type->header, type->features.width,
                         &known->header, known->width};
    TRY(match_columns(match, scratch, &places));
    if (known->header.count) type->header = known->header;
    return places ? move_features(dataset, t, places, known->width) : GNN_OK;
}

static gnn_status conform_edge_features(Dataset *dataset, EdgeSet *set, const InputSchema *known,
                                        Pool *scratch) {
    Phrase noun = noun_for("edge features", set->name);
    int32_t *places = NULL;
    Encoder *encoder = NULL;
    if (!known->width)
        set->attr.data = NULL, set->attr_width = set->header.count = 0, set->attr_fault = NULL;
    if (header_width(&set->header) == set->attr_width)
        TRY(make_encoder(&dataset->pool, &set->header, &known->header, &encoder));
    if (encoder && known->is_read) TRY(note_novelties(dataset, encoder, noun.text));
    if (encoder) encode_edges(set, encoder);
    if (encoder || !known->is_read || set->attr_fault) return GNN_OK;
    ColumnMatch match = {dataset,         noun.text,      &set->header,
                         set->attr_width, &known->header, known->width};
    if (whole_count(dataset, set)) TRY(match_columns(match, scratch, &places));
    set->attr.dtype = dataset->dtype;
    if (places || !set->count)
        TRY(move_columns(dataset, &set->attr, set->count, set->attr_width, places, known->width));
    set->attr_width = known->width;
    if (known->header.count) set->header = known->header;
    return GNN_OK;
}

static gnn_status check_direction(Dataset *dataset, const Header *own, const Header *known) {
    const char *sender = own->keys[KEY_SENDER], *receiver = known->keys[KEY_RECEIVER];
    if (!sender || !receiver || strcmp(sender, receiver) != 0 ||
        (own->keys[KEY_RECEIVER] && strcmp(own->keys[KEY_RECEIVER], receiver) == 0))
        return GNN_OK;
    return MISFIT(dataset, "its edges run from the column '%s', and the model's ran to it",
                  shown_phrase(sender).text);
}

static gnn_status conform_weights(Dataset *dataset, const Schema *schema) {
    bool has_extra = false, keeps_some = false;
    for (int32_t s = 0; s < dataset->set_count; s++) {
        EdgeSet *set = &dataset->edge_sets[s];
        const EdgeSchema *known = &schema->edge_sets[s];
        const char *column = known->features.header.keys[KEY_WEIGHT];
        bool is_weighted = dataset->edge_weight.data && !set->lacks_weights;
        if (known->is_weighted && !is_weighted && whole_count(dataset, set)) {
            return MISFIT(dataset, "it lacks the %s, which the model had in '%s'",
                          noun_for("edge weights", set->name).text,
                          column ? shown_phrase(column).text : "edge_weight");
        }
        keeps_some |= is_weighted && known->is_weighted;
        has_extra |= is_weighted && !known->is_weighted;
        set->lacks_weights |= is_typed(dataset) && !known->is_weighted;
    }
    if (!has_extra) return GNN_OK;
    dataset_note(dataset, "edge weights that the model was trained without are not used");
    Numbers given = dataset->edge_weight;
    int32_t entries = csr_entries(&dataset->edges);
    dataset->edge_weight.data = NULL;
    if (!keeps_some) return GNN_OK;
    TRY_POOL(dataset->edge_weight.data,
             pool_array(&dataset->pool, entries, dtype_bytes(given.dtype)));
    for (int32_t j = 0; j < entries; j++) {
        bool is_kept = schema->edge_sets[dataset->edge_type[j]].is_weighted;
        set_number(dataset->edge_weight, j, is_kept ? number_at(given, j) : 1);
    }
    return GNN_OK;
}

// ---- Targets ----

static void drop_targets(Dataset *dataset, const TargetSchema *known) {
    dataset->target_kind = TARGETS_NONE;
    dataset->target_level = PER_NODE;
    dataset->target_type = known->node_type;
    dataset->examples = dataset->types[known->node_type].count;
    dataset->target_width = dataset->classes = dataset->split_count = 0;
    dataset->targets.data = dataset->labels = NULL;
    dataset->class_names = (Names){0};
    dataset->roles = NULL;
    dataset->uses_all_splits = false;
}

static gnn_status conform_classes(Dataset *dataset, const TargetSchema *known, Pool *scratch) {
    int32_t *places, *labels;
    bool *occurs;
    if (dataset->classes > MAX_WIDTH)
        return MISFIT(dataset, "it has the class %d, and the model knows only %d classes",
                      dataset->classes - 1, known->classes);
    TRY_ZEROS(scratch, occurs, dataset->classes);
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (dataset->labels[i] >= 0) occurs[dataset->labels[i]] = true;
    }
    TRY(find_all(dataset, "class", dataset->class_names, dataset->classes, known->class_names,
                 known->classes, occurs, &places));
    Numbers given = dataset->targets;
    TRY_ARRAY(&dataset->pool, labels, dataset->examples);
    TRY_POOL(dataset->targets.data,
             pool_array(&dataset->pool, dataset->examples, dtype_bytes(given.dtype)));
    for (int32_t i = 0; i < dataset->examples; i++) {
        labels[i] = dataset->labels[i] < 0 ? -1 : places[dataset->labels[i]];
        set_number(dataset->targets, i, labels[i] < 0 ? number_at(given, i) : labels[i]);
    }
    dataset->labels = labels;
    dataset->classes = known->classes;
    dataset->class_names = known->class_names;
    dataset->target_kind = known->kind;
    return GNN_OK;
}

static void note_other_name(Dataset *dataset, const Header *known) {
    const Header *own = &dataset->target_header;
    if (own->count != 1 || known->count != 1 ||
        strcmp(own->columns->name, known->columns->name) == 0)
        return;
    dataset_note(dataset, "its targets are in '%s', and the model's were in '%s'",
                 shown_phrase(own->columns->name).text, shown_phrase(known->columns->name).text);
}

static gnn_status conform_targets(Dataset *dataset, const TargetSchema *known, Purpose purpose,
                                  Pool *scratch) {
    if ((purpose == TO_PREDICT && !known->is_read) || dataset->target_kind == TARGETS_NONE)
        drop_targets(dataset, known);
    if (dataset->target_kind == TARGETS_NONE || known->task == TASK_NONE ||
        known->task == TASK_LINK)
        return GNN_OK;
    note_other_name(dataset, &known->header);
    if (predicts_classes(known)) {
        TRY(take_as_classes(dataset));
        if (!dataset->is_positive_chosen && known->positive) dataset->positive = known->positive;
        bool are_numbers = !dataset->class_names.texts && !known->class_names.texts;
        // Further training may teach more classes to an output that is wide enough.
        if (dataset->labels && are_numbers && purpose >= TO_TRAIN &&
            dataset->classes > known->classes) {
            dataset->target_kind = known->kind;
            return GNN_OK;
        }
        if (dataset->labels) return conform_classes(dataset, known, scratch);
        return MISFIT(dataset, "its targets are not classes, as the model's are");
    }
    TRY(take_as_amounts(dataset)); // though these few may all be whole
    int32_t *places = NULL;
    ColumnMatch match = {
        dataset,        "targets",   &dataset->target_header, dataset->target_width,
        &known->header, known->width};
    if (known->width > 1 || dataset->target_width > 1) TRY(match_columns(match, scratch, &places));
    if (places)
        TRY(move_columns(dataset, &dataset->targets, dataset->examples, match.width, places,
                         known->width));
    dataset->target_width = known->width;
    if (known->header.count) dataset->target_header = known->header;
    if (known->kind == TARGETS_REAL) dataset->target_kind = TARGETS_REAL;
    return GNN_OK;
}

static void choose_the_models_split(Dataset *dataset, const Schema *schema) {
    if (!schema->split_name || dataset->is_split_chosen) return;
    if (strcmp(schema->split_name, SEEDED_SPLIT) == 0) dataset->roles = NULL;
    for (int32_t s = 0; s < dataset->split_count; s++) {
        if (strcmp(dataset->splits[s].name, schema->split_name) == 0)
            dataset->roles = dataset->splits[s].roles;
    }
}

static gnn_status conform(Dataset *dataset, const Schema *schema, Changes scripted, Purpose purpose,
                          Pool *scratch) {
    TRY(prepare_as(dataset, schema, scripted));
    TRY(check_preparation(dataset, schema, purpose));
    TRY(conform_types(dataset, schema));
    TRY(conform_edge_types(dataset, schema));
    bool fits_anew = purpose == TO_RESUME_SPLITS && needs_fitting(dataset);
    for (int32_t t = 0; !fits_anew && t < dataset->type_count; t++)
        TRY(conform_features(dataset, t, &schema->types[t].features, scratch));
    for (int32_t s = 0; s < dataset->set_count; s++) {
        EdgeSet *set = &dataset->edge_sets[s];
        TRY(check_direction(dataset, &set->header, &schema->edge_sets[s].features.header));
        if (!fits_anew)
            TRY(conform_edge_features(dataset, set, &schema->edge_sets[s].features, scratch));
    }
    if (schema->reads_edge_weights) TRY(conform_weights(dataset, schema));
    TRY(conform_targets(dataset, &schema->targets, purpose, scratch));
    if (lacks_references(dataset) && schema->targets.references && !fits_anew)
        TRY(use_references(dataset, schema->targets.references));
    choose_the_models_split(dataset, schema);
    dataset->is_conformed = true;
    return dataset->notes.status;
}

gnn_status dataset_conform(Dataset *dataset, const Schema *schema, Changes scripted,
                           Purpose purpose) {
    Pool scratch = pool_like(&dataset->pool);
    gnn_status status = conform(dataset, schema, scripted, purpose, &scratch);
    pool_clear(&scratch);
    return status;
}
