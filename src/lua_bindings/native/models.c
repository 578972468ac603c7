// What lua/host/hosted.lua needs to make a state into a model's.
#include "lua_bindings/native/native.h"
#include "runtime/split/links.h"

static gnn_status start_schema(Host *host, bool is_saved, Pool *pool, Schema **schema) {
    if (is_saved) return schema_read(pool, &host->saved_text, true, schema);
    TRY_ZEROS(pool, *schema, 1);
    TRY_ZEROS(pool, (*schema)->types, (*schema)->type_count = 1);
    TRY_ZEROS(pool, (*schema)->edge_sets, (*schema)->set_count = 1);
    return GNN_OK;
}

static void set_width(InputSchema *input, int32_t width) {
    if (width != input->width) *input = (InputSchema){.width = width};
}

// A dataset without nodes, that stands for any data of a schema. That is the saved model's, or a
// plain one; and the sizes that are given replace its own.
static int outline(lua_State *L) {
    bool is_saved = lua_toboolean(L, 2);
    Dataset *dataset = push_new_dataset(L);
    Schema *schema = NULL;
    dataset->name = "the graph";
    raise_on_failure(L, start_schema(host_of(L), is_saved, &dataset->pool, &schema));
    if (schema && !has_node_types(schema)) {
        NodeSchema *nodes = schema->types;
        EdgeSchema *edges = schema->edge_sets;
        int32_t relations = (int32_t)number_field(L, 1, "relations", schema->relations);
        set_width(&nodes->features, (int32_t)number_field(L, 1, "features", nodes->features.width));
        set_width(&edges->features,
                  (int32_t)number_field(L, 1, "edge_features", edges->features.width));
        if (!nodes->ids_kept)
            nodes->count = (int32_t)number_field(L, 1, "nodes", is_saved ? nodes->count : 1);
        if (relations != schema->relations) schema->relation_names = (Names){0};
        schema->relations = relations;
        edges->is_weighted |= boolean_field(L, 1, "weighted");
    }
    raise_on_failure(L, dataset_of_schema(schema, dataset));
    return 1;
}

static int argument_like(lua_State *L) {
    Program *program = &check_trainer(L)->executable.program;
    Type type = type_of(program, (Value)luaL_checkinteger(L, 2));
    lua_pushinteger(L, ir_node(program, OP_ARGUMENT, type, (Attributes){0}, 0, NULL));
    raise_on_failure(L, program->status);
    return 1;
}

// The caller keeps the trainer alive.
static int adopt(lua_State *L) {
    Host *host = host_of(L);
    Trainer *trainer = check_trainer(L);
    Model *model = &host->model;
    *model = (Model){.pool = pool_like(&host->pool),
                     .executable = &trainer->executable,
                     .parameters = trainer->parameters,
                     .compute = trainer->compute,
                     .clean_ups = (boolean_field(L, 2, "drop_loops") ? TIDY_LOOPS : 0) |
                                  (boolean_field(L, 2, "mirror") ? TIDY_MIRROR : 0) |
                                  (boolean_field(L, 2, "merge") ? TIDY_MERGE : 0),
                     .reads_edge_types = boolean_field(L, 2, "reads_edge_types"),
                     .reads_nodes = boolean_field(L, 2, "reads_nodes"),
                     .reads_weighted = boolean_field(L, 2, "reads_weighted"),
                     .vicinity = boolean_field(L, 2, "wants_force_field") ? read_vicinity(L, 2)
                                                                          : (Vicinity){0},
                     .gradients = host->loading->gradients,
                     .knows_its_data = host->saved != NULL,
                     .is_fresh = !host->loading->weights && !host->loading->weights_data};
    FeatureChoice made;
    raise_on_failure(L, parse_features(string_field(L, 2, "features"), &made, &host->error));
    model->made_features = made.kind;
    raise_on_failure(L, parameters_reset(model->parameters, host->loading->seed));
    raise_on_failure(L, model_complete(model, &trainer->pool, describe_for_saving(L, trainer, 3),
                                       host->weights.link_split));
    return 0;
}

static int take_parameters(lua_State *L) {
    Trainer *trained = check_trainer(L);
    SchemaText text = describe_for_saving(L, trained, 2);
    raise_on_failure(
        L, model_take_parameters(&host_of(L)->model, trained->parameters, trained->dataset, text));
    return 0;
}

const luaL_Reg MODEL_FUNCTIONS[] = {
    {"outline", outline}, {"argument_like", argument_like},
    {"adopt", adopt},     {"take_parameters", take_parameters},
    {NULL, NULL},
};
