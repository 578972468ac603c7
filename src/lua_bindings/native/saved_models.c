// Weights and checkpoints, with the schemas that they hold.
#include "lua_bindings/native/native.h"
#include "runtime/split/links.h"
#include "runtime/train/checkpoint.h"
#include "runtime/train/results.h"
#include "runtime/train/target_scale.h"

// ---- Reading ----

static void take_schema(lua_State *L, SchemaText text, const char *path) {
    Host *host = host_of(L);
    Schema *schema;
    if (!text.json) return;
    gnn_status status = schema_read(&host->weights_pool, &text, true, &schema);
    if (status) name_subject(&host->error, path);
    raise_on_failure(L, status);
    host->saved = schema;
    host->saved_text = text;
}

static int read_weights(lua_State *L) {
    Host *host = host_of(L);
    const char *path = luaL_optstring(L, 1, NULL);
    pool_clear(&host->weights_pool);
    host->weights = (TensorSet){0};
    host->saved = NULL;
    if (!path) return 0;
    TensorSet set;
    const gnn_model_options *model = host->loading;
    raise_on_failure(L, weights_parse(&host->weights_pool, path, model ? model->weights_data : NULL,
                                      model ? model->weights_bytes : 0, host->compute.backend->real,
                                      &set));
    if (set.progress)
        raise_on_failure(
            L, FAIL(&host->error, GNN_ERROR_DATA, "%s is a checkpoint, for --resume", path));
    host->weights = set;
    take_schema(L, set.schema, path);
    return 0;
}

// The weights' own schema comes first.
static int locate_checkpoint(lua_State *L) {
    Host *host = host_of(L);
    const char *path = luaL_checkstring(L, 1);
    SchemaText text;
    raise_on_failure(L, checkpoint_locate(&host->weights_pool, &path, &text));
    if (!host->saved) take_schema(L, text, path);
    lua_pushstring(L, path);
    return 1;
}

static int offer_parameters(lua_State *L) {
    Host *host = host_of(L);
    TensorSet set;
    raise_on_failure(L, model_export(&host->model, &host->weights_pool, &set));
    host->weights = set;
    take_schema(L, set.schema, "the model");
    lua_pushboolean(L, host->model.is_fresh);
    return 1;
}

static int saved_model(lua_State *L) {
    const Schema *schema = host_of(L)->saved;
    if (!schema) return 0;
    const Script *script = &schema->script;
    lua_newtable(L);
    if (script->classes) set_integer(L, "classes", script->classes);
    set_integer(L, "seed", (int64_t)script->seed);
    set_integer(L, "split_seed", (int64_t)schema->split_seed);
    set_boolean(L, "has_task", schema->targets.task);
    set_boolean(L, "is_scaled", schema->targets.means);
    set_boolean(L, "has_unknown_past", schema->has_unknown_past);
    set_string(L, "features", FEATURE_NAMES[schema->preparation.features.kind]);
    lua_createtable(L, script->argument_count, 0);
    for (int32_t i = 0; i < script->argument_count; i++) {
        lua_pushstring(L, script->arguments[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "arguments");
    return 1;
}

static int stored_files(lua_State *L) {
    const Script *script = &host_of(L)->saved->script;
    lua_createtable(L, script->file_count, 0);
    for (int32_t i = 0; i < script->file_count; i++) {
        lua_newtable(L);
        set_string(L, "name", script->files[i].name);
        lua_pushlstring(L, script->files[i].text, script->files[i].length);
        lua_setfield(L, -2, "text");
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int stored_shape(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const TensorSet *weights = &host_of(L)->weights;
    const NamedTensor *found = NULL;
    bool is_transposed = false;
    for (const NamedTensor *tensor = weights->tensors; tensor < weights->tensors + weights->count;
         tensor++) {
        const Alias *alias = find_alias(name, tensor->name);
        if (!alias || (found && strcmp(name, tensor->name) != 0)) continue;
        found = tensor;
        is_transposed = alias->is_transposed;
    }
    lua_newtable(L);
    for (int axis = 0; found && axis < found->rank; axis++) {
        lua_pushinteger(L, found->shape[is_transposed ? found->rank - 1 - axis : axis]);
        lua_rawseti(L, -2, axis + 1);
    }
    return 1;
}

static int has_tensor(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const TensorSet *weights = &host_of(L)->weights;
    bool has_it = false;
    for (int i = 0; i < weights->count; i++)
        has_it |= is_same_tensor(name, weights->tensors[i].name);
    lua_pushboolean(L, has_it);
    return 1;
}

const luaL_Reg SAVED_MODEL_FUNCTIONS[] = {
    {"has_tensor", has_tensor},
    {"read_weights", read_weights},
    {"locate_checkpoint", locate_checkpoint},
    {"offer_parameters", offer_parameters},
    {"saved_model", saved_model},
    {"stored_files", stored_files},
    {"stored_shape", stored_shape},
    {NULL, NULL},
};

static int match_weights(lua_State *L) {
    Host *host = host_of(L);
    Trainer *trainer = check_trainer(L);
    const char *path = luaL_checkstring(L, 2);
    Text notes = {.pool = scratch_of(L)};
    TensorSet set = host->weights;
    IdCounts counts = {0};
    if (host->saved && lua_toboolean(L, 3)) {
        gnn_status status = follow_ids(&trainer->executable.program, trainer->parameters,
                                       host->saved, &trainer->pool, &set, &counts);
        if (status) name_subject(&host->error, path);
        raise_on_failure(L, status);
    }
    raise_on_failure(
        L, parameters_match(trainer->parameters, &set, path, lua_toboolean(L, 4), &notes));
    lua_newtable(L);
    lua_newtable(L);
    for (int32_t i = 0; i < trainer->parameters->count; i++) {
        const Parameter *parameter = &trainer->parameters->items[i];
        if (parameter->loaded.data || parameter->kind >= KIND_COUNTER) continue;
        lua_pushboolean(L, true);
        lua_rawseti(L, -2, i);
    }
    lua_setfield(L, -2, "fresh");
    set_string(L, "renamed", notes.characters);
    set_string(L, "link_split", set.link_split);
    set_integer(L, "new_ids", counts.unknown);
    set_integer(L, "absent_ids", counts.absent);
    return 1;
}

static int read_checkpoint(lua_State *L) {
    const char *progress = NULL;
    raise_on_failure(
        L, checkpoint_read(&check_trainer(L)->instance, luaL_checkstring(L, 2), &progress));
    lua_pushstring(L, progress);
    return 1;
}

// ---- The targets' scale ----

static int add_target_scale(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    const Schema *saved = host_of(L)->saved;
    trainer->fits_target_scale = lua_toboolean(L, 3);
    raise_on_failure(L,
                     declare_target_scale(trainer->parameters, (int32_t)luaL_checkinteger(L, 2)));
    if (saved && saved->targets.means &&
        (!trainer->fits_target_scale || saved->targets.width == lua_tointeger(L, 2)))
        raise_on_failure(L, load_target_scale(trainer->parameters, &saved->targets));
    return 0;
}

// ---- Writing ----

static int64_t integer_field(lua_State *L, int index, const char *key) {
    lua_getfield(L, index, key);
    int64_t value = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

// The lists stay on the stack.
static Script read_script(lua_State *L, int index) {
    Script script = {.classes = (int32_t)integer_field(L, index, "classes"),
                     .seed = (uint64_t)integer_field(L, index, "seed")};
    lua_getfield(L, index, "files");
    script.file_count = (int32_t)lua_rawlen(L, -1);
    script.files = lua_newuserdatauv(L, (size_t)script.file_count * sizeof(ScriptFile), 0);
    for (int32_t i = 0; i < script.file_count; i++) {
        lua_rawgeti(L, -2, i + 1);
        script.files[i].name = string_field(L, -1, "name");
        lua_getfield(L, -1, "text");
        script.files[i].text = lua_tolstring(L, -1, &script.files[i].length);
        lua_pop(L, 2);
    }
    lua_getfield(L, index, "arguments");
    script.argument_count = (int32_t)lua_rawlen(L, -1);
    script.arguments = lua_newuserdatauv(L, (size_t)script.argument_count * sizeof(char *), 0);
    for (int32_t i = 0; i < script.argument_count; i++) {
        lua_rawgeti(L, -2, i + 1);
        script.arguments[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    return script;
}

SchemaText describe_for_saving(lua_State *L, Trainer *trainer, int index) {
    RunFacts facts = {.script = read_script(L, index),
                      .split_seed = (uint64_t)integer_field(L, index, "split_seed"),
                      .output = (Value)integer_field(L, index, "output"),
                      .reads_weighted = boolean_field(L, index, "reads_weighted"),
                      .has_unknown_past = boolean_field(L, index, "has_unknown_past"),
                      .trained = boolean_field(L, index, "is_trained") ? trainer->roles : NULL};
    lua_getfield(L, index, "task");
    facts.task = (Task)luaL_checkoption(L, -1, "none", TASK_NAMES);
    SchemaText text = {0};
    Locale locale = enter_utf8(); // which a guest has not
    gnn_status status = parameters_fetch(trainer->parameters);
    if (!status)
        status = describe_model(&trainer->executable.program, trainer->parameters, &facts,
                                scratch_of(L), &text);
    leave_locale(locale);
    raise_on_failure(L, status);
    return text;
}

static int check_saving(lua_State *L) {
    describe_for_saving(L, check_trainer(L), 2);
    return 0;
}

static int save(lua_State *L) {
    Host *host = host_of(L);
    Trainer *trainer = check_trainer(L);
    const char *path = luaL_checkstring(L, 2);
    const Dataset *dataset = trainer->dataset;
    SchemaText text = describe_for_saving(L, trainer, 3);
    if (!is_first_rank(dataset->share.ranks)) return 0;
    raise_on_failure(L, write_weights(trainer->parameters, text,
                                      dataset->links ? dataset->links->text : NULL, path,
                                      &host->scratch));
    return 0;
}

static int write_checkpoint(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    const char *path = luaL_checkstring(L, 2), *progress = luaL_checkstring(L, 3);
    if (!is_first_rank(trainer->dataset->share.ranks)) return 0;
    SchemaText text = describe_for_saving(L, trainer, 4);
    raise_on_failure(
        L, checkpoint_write(&trainer->instance, path, progress, text, &host_of(L)->scratch));
    return 0;
}

static int describe_run(lua_State *L) {
    const Instance *instance = &check_trainer(L)->instance;
    const Share *share = &instance->dataset->share;
    lua_pushinteger(L, share->ranks ? share->fingerprint : fingerprint(instance->dataset));
    lua_pushfstring(L, "%s/%d", instance->compute.backend->name,
                    (int)instance->compute.skipped_passes);
    lua_pushboolean(L, share->ranks && share->is_changed);
    lua_pushinteger(L, (lua_Integer)fingerprint_of_examples(instance->dataset));
    return 4;
}

const luaL_Reg SAVED_MODEL_METHODS[] = {
    {"match_weights", match_weights},
    {"read_checkpoint", read_checkpoint},
    {"add_target_scale", add_target_scale},
    {"check_saving", check_saving},
    {"save", save},
    {"write_checkpoint", write_checkpoint},
    {"describe_run", describe_run},
    {NULL, NULL},
};
