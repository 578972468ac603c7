// Sets up a Lua state with the embedded modules, and runs lua/run.lua in it.
#include "lua_bindings/script.h"

#include <lualib.h>
#include <math.h>
#include <string.h>

#include "kernels/clock.h"
#include "lua_bindings/host.h"
#include "runtime/exec/results.h"
#include "runtime/graph/change.h"
#include "runtime/io/datasets/open.h"
#include "runtime/io/staged_file.h"

void raise_on_failure(lua_State *L, gnn_status status) {
    if (!status) return;
    lua_pushstring(L, host_of(L)->pool.error->message);
    lua_error(L);
}

static int fail(lua_State *L) {
    static const char *const names[] = {"usage", "file", "data", "numeric", NULL};
    static const gnn_status statuses[] = {GNN_ERROR_USAGE, GNN_ERROR_FILE, GNN_ERROR_DATA,
                                          GNN_ERROR_NUMERIC};
    gnn_status status = statuses[luaL_checkoption(L, 1, NULL, names)];
    raise_on_failure(L, FAIL(host_of(L)->pool.error, status, "%s", luaL_checkstring(L, 2)));
    return 0;
}

static int write_text(lua_State *L) {
    static const char *const names[] = {"progress", "report", NULL};
    const gnn_run_options *options = host_of(L)->options;
    gnn_text_kind kind = (gnn_text_kind)luaL_checkoption(L, 1, NULL, names);
    const char *text = luaL_checkstring(L, 2);
    if (options->write_text) options->write_text(options->user, kind, text);
    return 0;
}

static int read_clock(lua_State *L) {
    lua_pushnumber(L, clock_seconds());
    return 1;
}

// What the caller chose for the features or the split stands.
static int change_dataset(lua_State *L) {
    Host *host = host_of(L);
    const Dataset *original = host->dataset;
    Changes changes = {lua_toboolean(L, 1), lua_toboolean(L, 2), lua_toboolean(L, 3),
                       .split = original->is_split_chosen ? NULL : lua_tostring(L, 5)};
    raise_on_failure(L, parse_features(lua_tostring(L, 4), &changes.features, host->pool.error));
    if (original->are_features_chosen) changes.features.kind = FEATURES_STORED;
    raise_on_failure(L, dataset_derive(original, pool_like(&host->pool), &host->changed));
    raise_on_failure(L, dataset_change(&host->changed, changes));
    host->dataset = &host->changed;
    push_dataset_facts(L, host->dataset);
    return 1;
}

static int open_native(lua_State *L) {
    static const luaL_Reg functions[] = {{"fail", fail},
                                         {"write", write_text},
                                         {"clock", read_clock},
                                         {"session", new_session},
                                         {"stored_shape", stored_shape},
                                         {"change_dataset", change_dataset},
                                         {NULL, NULL}};
    const Host *host = host_of(L);
    luaL_newmetatable(L, SESSION_TYPE);
    luaL_setfuncs(L, TRACING_METHODS, 0);
    luaL_setfuncs(L, TRAINING_METHODS, 0);
    luaL_setfuncs(L, STEP_METHODS, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    luaL_setfuncs(L, CONFINE_FUNCTIONS, 0);
    add_tables(L);
    push_run_options(L, host);
    lua_setfield(L, -2, "options");
    push_dataset_facts(L, host->dataset);
    lua_setfield(L, -2, "dataset");
    push_plan_rules(L);
    lua_setfield(L, -2, "plan_rules");
    push_limits(L, host);
    lua_setfield(L, -2, "limits");
    return 1;
}

static void preload_modules(lua_State *L) {
    luaL_requiref(L, "native", open_native, 0);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    for (const EmbeddedFile *file = LUA_FILES; file->name; file++) {
        const char *chunk_name = lua_pushfstring(L, "=gnnrun/%s", file->name);
        if (luaL_loadbufferx(L, file->text, file->length, chunk_name, "t")) lua_error(L);
        lua_setfield(L, -3, file->name);
        lua_pop(L, 1);
    }
}

static double figure(lua_State *L, const char *key) {
    double number = lua_getfield(L, -1, key) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    lua_pop(L, 1);
    return number;
}

static int run_protected(lua_State *L) {
    luaL_openlibs(L); // for our own modules: a script gets an environment of its own
    preload_modules(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "run");
    lua_call(L, 1, 1);
    lua_call(L, 0, 1);
    *host_of(L)->result = (gnn_run_result){
        .size = sizeof(gnn_run_result),
        .runs = (int64_t)figure(L, "runs"),
        .parameters = (int64_t)figure(L, "parameters"),
        .loss = figure(L, "loss"),
        .epoch_ms = figure(L, "epoch_ms"),
        .val_accuracy = figure(L, "val_accuracy"),
        .test_accuracy = figure(L, "test_accuracy"),
        .test_accuracy_std = figure(L, "test_accuracy_std"),
        .val_mae = figure(L, "val_mae"),
        .test_mae = figure(L, "test_mae"),
        .test_mae_std = figure(L, "test_mae_std"),
        .val_metric = figure(L, "val_metric"),
        .test_metric = figure(L, "test_metric"),
        .test_metric_std = figure(L, "test_metric_std"),
    };
    char *metric = host_of(L)->result->metric;
    lua_getfield(L, -1, "metric");
    snprintf(metric, sizeof host_of(L)->result->metric, "%s", luaL_optstring(L, -1, ""));
    return 0;
}

// A failure of the core keeps its status, under whatever location Lua put before its message.
static gnn_status take_lua_error(lua_State *L, int outcome, gnn_error *error) {
    const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "unknown error";
    gnn_status status = outcome == LUA_ERRMEM ? GNN_ERROR_MEMORY : GNN_ERROR_SCRIPT;
    if (error->status && strstr(message, error->message)) status = error->status;
    return FAIL(error, status, "%s", message);
}

static gnn_status run_in_new_state(Host *host) {
    const gnn_run_options *options = host->options;
    const char *destinations[] = {options->save, options->output};
    for (int i = 0; i < 2; i++) {
        TRY(protect_input(destinations[i], host->path, host->pool.error));
        TRY(protect_dataset(host->dataset, destinations[i], host->pool.error));
    }
    TRY(check_destinations(&host->pool, options->save, options->output));
    if (options->load)
        TRY(weights_read(&host->pool, options->load, host->compute.backend->real, &host->weights));
    lua_State *L = lua_newstate(allocate_for_lua, host);
    if (!L) return FAIL(host->pool.error, GNN_ERROR_MEMORY, "out of memory");
    *(Host **)lua_getextraspace(L) = host;
    lua_pushcfunction(L, run_protected);
    int outcome = lua_pcall(L, 0, 0, 0);
    gnn_status status = outcome ? take_lua_error(L, outcome, host->pool.error) : GNN_OK;
    lua_close(L);
    return status;
}

gnn_status run_script(const char *path, const Dataset *dataset, const gnn_run_options *options,
                      Compute compute, const Pool *like, gnn_run_result *result) {
    Host host = {.pool = pool_like(like),
                 .path = path,
                 .dataset = dataset,
                 .options = options,
                 .compute = compute,
                 .result = result};
    gnn_status status = run_in_new_state(&host);
    pool_clear(&host.changed.pool);
    pool_clear(&host.pool);
    return status;
}
