// Copies what the two sides need to know of each other into and out of plain tables.
#include <float.h>

#include "lua_bindings/native/native.h"
#include "runtime/data/classes.h"
#include "runtime/data/encoding.h"
#include "runtime/split/links.h"

void set_integer(lua_State *L, const char *key, int64_t value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void set_real(lua_State *L, const char *key, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

void set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

double number_field(lua_State *L, int index, const char *key, double otherwise) {
    double number = lua_getfield(L, index, key) == LUA_TNUMBER ? lua_tonumber(L, -1) : otherwise;
    lua_pop(L, 1);
    return number;
}

bool boolean_field(lua_State *L, int index, const char *key) {
    lua_getfield(L, index, key);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

const char *string_field(lua_State *L, int index, const char *key) {
    const char *text = lua_getfield(L, index, key) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
    lua_pop(L, 1);
    return text;
}

void set_arguments(lua_State *L, const char *const *arguments) {
    lua_newtable(L);
    for (int i = 0; arguments && arguments[i]; i++) {
        lua_pushstring(L, arguments[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "arguments");
}

void push_run_options(lua_State *L, const Host *host) {
    const gnn_run_options *options = host->options;
    lua_newtable(L);
    set_string(L, "script", host->path);
    if (options->epochs >= 0) set_integer(L, "epochs", options->epochs);
    set_integer(L, "seed", (int64_t)options->seed);
    set_integer(L, "split_seed", (int64_t)options->split_seed);
    set_integer(L, "runs", options->runs ? options->runs : 1);
    set_integer(L, "folds", options->folds);
    set_boolean(L, "explain", options->explain);
    set_boolean(L, "profile", options->profile);
    set_string(L, "load", options->load);
    set_string(L, "save", options->save);
    set_string(L, "output", options->output);
    set_string(L, "report", options->report);
    set_string(L, "checkpoint", options->checkpoint);
    if (options->checkpoint_every > 0)
        set_integer(L, "checkpoint_every", options->checkpoint_every);
    set_string(L, "resume", options->resume);
    set_boolean(L, "weights_only", options->weights_only || options->partial);
    set_boolean(L, "partial", options->partial);
    set_string(L, "output_layer", options->output_layer);
    set_string(L, "log", options->log);
    set_string(L, "script_text", options->script_text);
    set_arguments(L, options->arguments);
}

static int64_t count_unlabelled(const Dataset *dataset) {
    int64_t count = 0;
    for (int32_t i = 0; dataset->labels && i < dataset->examples; i++)
        count += dataset->labels[i] < 0;
    return count;
}

static bool has_class_zero(const Dataset *dataset) {
    for (int32_t i = 0; dataset->labels && i < dataset->examples; i++) {
        if (dataset->labels[i] == 0) return true;
    }
    return false;
}

// How many examples are in both of two parts of the stored split.
static int64_t count_overlap(const Dataset *dataset, uint8_t roles) {
    int64_t count = 0;
    for (int32_t i = 0; dataset->roles && i < dataset->examples; i++)
        count += (dataset->roles[i] & roles) == roles;
    return count;
}

// The first few, as a list; or nothing.
static void set_column_names(lua_State *L, const char *key, const Header *header) {
    enum { MOST_SHOWN = 12 };
    Text names = {.pool = &host_of(L)->scratch};
    for (int32_t c = 0; has_named_columns(header) && c < header->count && c < MOST_SHOWN; c++)
        text_list(&names, shown_phrase(header->columns[c].name).text);
    if (names.length && header->count > MOST_SHOWN)
        text_add(&names, " and %d more", header->count - MOST_SHOWN);
    raise_on_failure(L, names.status);
    set_string(L, key, names.characters);
}

static void set_types(lua_State *L, const Schema *schema, const Dataset *dataset) {
    lua_createtable(L, schema->type_count, 0);
    for (int32_t t = 0; t < schema->type_count; t++) {
        lua_newtable(L);
        set_integer(L, "number", t);
        set_string(L, "name", schema->types[t].name);
        set_integer(L, "nodes", schema->types[t].count);
        set_integer(L, "dimensions", dataset->types[t].dimensions);
        set_string(L, "positions_fault", dataset->types[t].positions_fault);
        const InputSchema *features = &schema->types[t].features;
        set_integer(L, "features", encoded_width(&features->header, features->width));
        set_column_names(L, "columns", &features->header);
        lua_rawseti(L, -2, t + 1);
    }
    lua_setfield(L, -2, "types");
}

static void set_edge_sets(lua_State *L, const Schema *schema, const Dataset *dataset) {
    lua_createtable(L, dataset->set_count, 0);
    for (int32_t s = 0; s < dataset->set_count; s++) {
        const EdgeSet *set = &dataset->edge_sets[s];
        lua_newtable(L);
        set_string(L, "name", schema->edge_sets[s].name);
        set_integer(L, "senders", schema->edge_sets[s].senders);
        set_integer(L, "receivers", schema->edge_sets[s].receivers);
        const InputSchema *features = &schema->edge_sets[s].features;
        set_integer(L, "features", encoded_width(&features->header, features->width));
        set_column_names(L, "columns", &features->header);
        set_integer(L, "edges", whole_count(dataset, set));
        set_string(L, "fault", set->attr_fault);
        set_boolean(L, "edge_weight", !set->lacks_weights);
        set_boolean(L, "edge_mask", set->chances[CHANCE_MASK]);
        set_boolean(L, "edge_prob", set->chances[CHANCE_PROB]);
        lua_rawseti(L, -2, s + 1);
    }
    lua_setfield(L, -2, "edge_sets");
}

static void set_class_names(lua_State *L, const Dataset *dataset) {
    enum { MOST_NAMES = 1000 }; // more than are ever shown
    Names names = dataset->class_names;
    lua_newtable(L);
    for (int32_t c = 0; (names.texts || names.numbers) && c < dataset->classes && c < MOST_NAMES;
         c++) {
        if (names.texts) lua_pushstring(L, names.texts[c]);
        if (!names.texts) lua_pushfstring(L, "%I", (lua_Integer)names.numbers[c]);
        lua_rawseti(L, -2, c + 1);
    }
    lua_setfield(L, -2, "class_names");
}

void push_dataset_facts(lua_State *L, const Dataset *dataset) {
    static const char *const kinds[] = {
        [TARGETS_NONE] = "none",
        [TARGETS_INTEGER] = "integer",
        [TARGETS_REAL] = "real",
        [TARGETS_WHOLE_FLOAT] = "whole_float",
        [TARGETS_MULTI_LABEL] = "multi_label",
    };
    Schema schema;
    bool is_weighted = false;
    raise_on_failure(L, schema_of_dataset(dataset, scratch_of(L), &schema));
    for (int32_t s = 0; s < schema.set_count; s++) is_weighted |= schema.edge_sets[s].is_weighted;
    lua_newtable(L);
    set_string(L, "name", dataset->name);
    set_string(L, "split_note", dataset->split_note);
    set_string(L, "notes", text_string(&dataset->notes));
    set_integer(L, "splits", dataset->split_count);
    for (int32_t s = 0; s < dataset->split_count; s++) {
        if (dataset->splits[s].roles == dataset->roles)
            set_string(L, "split_name", dataset->splits[s].name);
    }
    set_string(L, "unused", dataset->unused);
    set_string(L, "made_up", dataset->made_up);
    set_string(L, "targets", kinds[dataset->target_kind]);
    set_integer(L, "nodes", dataset->nodes);
    set_integer(L, "edges", whole_start(dataset)[dataset->nodes]);
    if (dataset->share.ranks) set_integer(L, "ranks", dataset->share.ranks->job.count);
    set_boolean(L, "is_in_parts", !has_all_edges(dataset));
    set_types(L, &schema, dataset);
    set_edge_sets(L, &schema, dataset);
    set_boolean(L, "is_typed", has_node_types(&schema));
    set_boolean(L, "is_for_saved_model", dataset->trained_on != NULL);
    set_integer(L, "target_type", schema.targets.node_type);
    set_integer(L, "relations", schema.relations);
    set_string(L, "edge_type_fault", dataset->edge_type_fault);
    set_integer(L, "graphs", dataset->members.rows);
    set_integer(L, "classes", dataset->classes);
    set_integer(L, "target_width", dataset->target_width);
    set_integer(L, "unlabelled", count_unlabelled(dataset));
    set_boolean(L, "has_class_zero", has_class_zero(dataset));
    set_integer(L, "train_in_test", count_overlap(dataset, ROLE_TRAIN | ROLE_TEST));
    set_boolean(L, "masks_overlap",
                count_overlap(dataset, ROLE_TRAIN | ROLE_VAL) +
                        count_overlap(dataset, ROLE_VAL | ROLE_TEST) >
                    0);
    set_boolean(L, "uses_all_splits", dataset->uses_all_splits);
    set_boolean(L, "needs_fitting", needs_fitting(dataset) && !dataset->is_outline);
    set_boolean(L, "is_conformed", dataset->is_conformed);
    set_boolean(L, "has_tables", dataset->has_tables);
    set_string(L, "fault", dataset->fault);
    set_string(L, "class_fault", dataset->class_fault);
    set_string(L, "leak", dataset->leak);
    set_column_names(L, "target_columns", &schema.targets.header);
    if (dataset->labels && dataset->classes == 2)
        set_integer(L, "positive", positive_class(dataset));
    set_boolean(L, "is_set", dataset->is_set);
    static const char *const levels[] = {
        [PER_NODE] = "node", [PER_GRAPH] = "graph", [PER_EDGE] = "edge"};
    const Schema *model = dataset->trained_on;
    bool is_learnt = model && model->targets.task;
    set_string(L, "examples", levels[dataset->target_level]);
    set_string(L, "learnt_examples",
               levels[is_learnt ? model->targets.level : dataset->target_level]);
    set_integer(L, "target_set",
                is_learnt && !dataset->target_kind ? model->targets.edge_set : dataset->target_set);
    set_boolean(L, "has_target_gaps", dataset->has_target_gaps);
    set_boolean(L, "is_periodic", is_periodic(dataset));
    set_boolean(L, "has_vectors", dataset->edge_sets->vectors);
    set_boolean(L, "has_forces", dataset->atoms.forces);
    set_boolean(L, "has_stresses", dataset->atoms.stresses);
    set_boolean(L, "is_outline", dataset->is_outline);
    set_boolean(L, "has_split", dataset->roles != NULL);
    set_boolean(L, "is_split_chosen", dataset->is_split_chosen);
    set_boolean(L, "weighted", is_weighted);
    set_boolean(L, "symmetric", is_symmetric(dataset));
    set_boolean(L, "has_infinite_features", dataset->has_infinite_features);
    set_class_names(L, dataset);
    if (dataset->is_outline) set_integer(L, "link_set", schema.targets.link_set);
    if (!dataset->links) return;
    set_integer(L, "link_set", dataset->links->set);
    set_string(L, "link_split", dataset->links->text);
    set_integer(L, "link_examples", count_training_examples(dataset->links));
    set_boolean(L, "has_triples", dataset->links->relations);
    static const char *const sources[] = {"drawn", "stored", "latest"};
    set_string(L, "val_links", sources[dataset->links->sources[1]]);
    set_string(L, "test_links", sources[dataset->links->sources[2]]);
}

static int accepts_setting(lua_State *L) {
    const Setting *setting = lua_touserdata(L, lua_upvalueindex(1));
    PlanSettings unused = DEFAULT_SETTINGS;
    int type = lua_type(L, 1);
    bool is_plain = type == LUA_TSTRING || type == LUA_TNUMBER || type == LUA_TBOOLEAN;
    lua_pushboolean(L, is_plain && setting->read(luaL_tolstring(L, 1, NULL), &unused));
    return 1;
}

void push_plan_rules(lua_State *L) {
    lua_newtable(L);
    for (const Setting *setting = SETTINGS; setting->name; setting++) {
        lua_newtable(L);
        set_string(L, "expects", setting->expects);
        lua_pushlightuserdata(L, (void *)setting);
        lua_pushcclosure(L, accepts_setting, 1);
        lua_setfield(L, -2, "accepts");
        lua_setfield(L, -2, setting->name);
    }
}

void push_limits(lua_State *L, const Host *host) {
    lua_newtable(L);
    set_integer(L, "width", MAX_WIDTH);
    set_integer(L, "arguments", MAX_STEP_ARGUMENTS);
    set_integer(L, "exact_ids", (int64_t)1 << (host->compute.dtype == DTYPE_F64 ? 53 : 24));
    lua_pushnumber(L, host->compute.dtype == DTYPE_F64 ? DBL_MIN : FLT_MIN);
    lua_setfield(L, -2, "tiniest");
    set_real(L, "largest", host->compute.dtype == DTYPE_F64 ? DBL_MAX : 0x1.fep127); // of bfloat16
    set_integer(L, "groups", MAX_PARAMETER_GROUPS - 1);
    set_integer(L, "layers", MAX_LAYERS);
    set_integer(L, "heads", MAX_HEADS);
    set_integer(L, "relations", MAX_RELATIONS);
    set_integer(L, "hops", MAX_LAYER_HOPS);
    set_integer(L, "nearest", MAX_NEAREST);
    set_integer(L, "negatives", MAX_NEGATIVES);
    set_integer(L, "axes", MAX_ARRAY_RANK);
    static const char *const dtypes[] = {
        [DTYPE_F32] = "f32", [DTYPE_F64] = "f64", [DTYPE_BF16] = "bf16"};
    set_boolean(L, "is_guest", host->is_guest);
    set_string(L, "dtype", dtypes[host->compute.dtype]);
}
