#include "runtime/data/schema.h"

#include "runtime/data/edges.h"

const char *const TASK_NAMES[] = {"none",       "classification", "binary", "multi_label",
                                  "regression", "link",           NULL};
const char *const ENCODING_NAMES[] = {"numbers",  "one-hot",  "degree", "constant", "random",
                                      "calendar", "category", "date",   NULL};

// A file that was edited may name columns that it does not have.
static Header fitting(Header header, int32_t width) {
    if (header_width(&header) != width) header.count = 0;
    return header;
}

static InputSchema input_schema(Header header, int32_t width) {
    return (InputSchema){width, fitting(header, width), .is_read = false};
}

static gnn_status copy_schema(const Schema *original, Pool *pool, Schema *schema) {
    *schema = *original;
    TRY_ARRAY(pool, schema->types, schema->type_count);
    TRY_ARRAY(pool, schema->edge_sets, schema->set_count);
    for (int32_t t = 0; t < schema->type_count; t++) schema->types[t] = original->types[t];
    for (int32_t s = 0; s < schema->set_count; s++) schema->edge_sets[s] = original->edge_sets[s];
    return GNN_OK;
}

gnn_status schema_of_dataset(const Dataset *dataset, Pool *pool, Schema *schema) {
    if (dataset->is_outline) return copy_schema(dataset->trained_on, pool, schema);
    *schema = (Schema){
        .type_count = dataset->type_count,
        .set_count = dataset->set_count,
        .relations = dataset->relations,
        .targets = {.kind = dataset->target_kind,
                    .level = dataset->target_level,
                    .has_gaps = dataset->has_target_gaps,
                    .node_type = dataset->target_type,
                    .edge_set = dataset->target_set,
                    .width = dataset->target_width,
                    .classes = dataset->classes,
                    .header = fitting(dataset->target_header, dataset->target_width),
                    .class_names = dataset->class_names,
                    .references = dataset->atoms.references},
        .table_options = dataset->table_options,
        .opening = dataset->opening,
        .preparation = dataset->preparation,
        .is_double = dataset->dtype == DTYPE_F64,
    };
    if (dataset->named_relations >= dataset->relations)
        schema->relation_names = dataset->relation_names;
    TRY_ARRAY(pool, schema->types, dataset->type_count);
    TRY_ARRAY(pool, schema->edge_sets, dataset->set_count);
    for (int32_t t = 0; t < dataset->type_count; t++) {
        const NodeType *type = &dataset->types[t];
        schema->types[t] =
            (NodeSchema){type->name, type->count, input_schema(type->header, type->features.width),
                         is_sparse(&type->features), .ids = type->ids};
    }
    for (int32_t s = 0; s < dataset->set_count; s++) {
        const EdgeSet *set = &dataset->edge_sets[s];
        schema->edge_sets[s] = (EdgeSchema){set->name, set->senders, set->receivers,
                                            input_schema(set->header, set->attr_width),
                                            dataset->edge_weight.data && !set->lacks_weights};
    }
    return GNN_OK;
}

gnn_status dataset_of_schema(const Schema *schema, Dataset *dataset) {
    Edges *lists;
    for (int32_t t = 0; t < schema->type_count; t++) {
        const NodeSchema *type = &schema->types[t];
        TRY(dataset_add_nodes(dataset, type->name, 0));
        dataset->types[t].features.width = type->features.width;
        dataset->types[t].header = type->features.header;
    }
    TRY_ARRAY(&dataset->pool, lists, schema->set_count);
    for (int32_t s = 0; s < schema->set_count; s++)
        TRY(make_empty_edges(dataset, &schema->edge_sets[s], &lists[s]));
    TRY(dataset_take_edges(dataset, lists, schema->set_count));
    dataset->relations = schema->relations;
    dataset->target_type = schema->targets.node_type;
    dataset->trained_on = schema;
    dataset->is_outline = true;
    return dataset_set_graphs(dataset, NULL);
}

static char *name_place(Pool *pool, const InputColumn *column, int32_t place) {
    static const char *const calendar[] = {"trend",    "year_sin", "year_cos", "week_sin",
                                           "week_cos", "day_sin",  "day_cos"};
    if (column->has_gaps && place == column->width - 1)
        return pool_format(pool, "%s:missing", column->name);
    if (column->encoding == ENCODING_CALENDAR)
        return pool_format(pool, "%s:%s", column->name, calendar[place]);
    if (column->categories)
        return pool_format(pool, "%s=%s", column->name, column->categories[place]);
    if (column->encoding == ENCODING_ONE_HOT || column->encoding == ENCODING_DEGREE)
        return pool_format(pool, "%s=%lld", column->name, (long long)column->first_code + place);
    return column->width == 1 + column->has_gaps ? pool_string(pool, column->name)
                                                 : pool_format(pool, "%s[%d]", column->name, place);
}

gnn_status name_places(const Header *header, Pool *pool, const char ***names) {
    *names = NULL;
    if (!has_named_columns(header)) return GNN_OK;
    TRY_ARRAY(pool, *names, header_width(header));
    const char **next = *names;
    for (const InputColumn *column = header->columns; column < header->columns + header->count;
         column++) {
        for (int32_t place = 0; place < column->width; place++)
            TRY_POOL(*next++, name_place(pool, column, place));
    }
    return GNN_OK;
}
