// The names that a model gives a host: of its classes, columns, types and ids.
#include "runtime/serve/model.h"

static gnn_status list_texts(Pool *pool, Names names, int64_t count, NameList *list) {
    const char **texts;
    Phrase room;
    *list = (NameList){names.texts, count};
    if (!names.numbers) return GNN_OK;
    TRY_ARRAY(pool, texts, count);
    for (int64_t i = 0; i < count; i++)
        TRY_POOL(texts[i], pool_string(pool, name_at(names, i, &room)));
    list->names = texts;
    return GNN_OK;
}

static gnn_status list_places(Pool *pool, const Header *header, int32_t width, NameList *list) {
    const char **names = NULL;
    if (width) TRY(name_places(header, pool, &names));
    *list = (NameList){names, width};
    return GNN_OK;
}

static gnn_status list_groups(const Schema *schema, Pool *pool, NameList *types, NameList *sets) {
    const char **names;
    TRY_ARRAY(pool, names, schema->type_count + schema->set_count);
    for (int32_t t = 0; t < schema->type_count; t++) names[t] = schema->types[t].name;
    for (int32_t s = 0; s < schema->set_count; s++)
        names[schema->type_count + s] = schema->edge_sets[s].name;
    *types = (NameList){names, schema->type_count};
    *sets = (NameList){names + schema->type_count, schema->set_count};
    return GNN_OK;
}

static int32_t count_groups(const Schema *schema, gnn_names kind) {
    if (kind == GNN_EDGE_FEATURE_NAMES) return schema->set_count;
    return kind == GNN_FEATURE_NAMES || kind == GNN_NODE_IDS ? schema->type_count : 1;
}

gnn_status list_model_names(const Model *model, const Schema *schema, Pool *pool,
                            NameList *lists[NAME_KINDS]) {
    const TargetSchema *targets = &schema->targets;
    for (gnn_names kind = 0; kind < (gnn_names)NAME_KINDS; kind++)
        TRY_ZEROS(pool, lists[kind], count_groups(schema, kind));
    TRY(list_texts(pool, targets->class_names, targets->classes, lists[GNN_CLASS_NAMES]));
    TRY(list_places(pool, &targets->header, targets->width, lists[GNN_TARGET_NAMES]));
    for (int32_t t = 0; t < schema->type_count; t++) {
        const NodeSchema *type = &schema->types[t];
        TRY(list_places(pool, &type->features.header, model->types[t].features,
                        &lists[GNN_FEATURE_NAMES][t]));
        TRY(list_texts(pool, type->ids, model->types[t].nodes, &lists[GNN_NODE_IDS][t]));
    }
    for (int32_t s = 0; s < schema->set_count; s++) {
        TRY(list_places(pool, &schema->edge_sets[s].features.header, model->edge_features[s],
                        &lists[GNN_EDGE_FEATURE_NAMES][s]));
    }
    if (has_node_types(schema))
        return list_groups(schema, pool, lists[GNN_NODE_TYPE_NAMES], lists[GNN_RELATION_NAMES]);
    Names relations =
        schema->relations == model->info.relations ? schema->relation_names : (Names){0};
    return list_texts(pool, relations, model->info.relations, lists[GNN_RELATION_NAMES]);
}

gnn_status model_names(const Model *model, gnn_names kind, int64_t group, NameList *list,
                       gnn_error *error) {
    if ((unsigned)kind >= NAME_KINDS)
        return FAIL(error, GNN_ERROR_USAGE, "there are no such names");
    int32_t groups = count_groups(model->executable->program.schema, kind);
    if (group < 0 || group >= groups) {
        return FAIL(error, GNN_ERROR_USAGE, "the group of these names must be from 0 to %d",
                    groups - 1);
    }
    *list = model->names[kind][group];
    return GNN_OK;
}
