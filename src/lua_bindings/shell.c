#include "lua_bindings/shell.h"

#include <lualib.h>
#include <math.h>
#include <string.h>

#include "lua_bindings/native/native.h"

#define ENTRY_KEY "gnnrun.entry"

struct Shell {
    Account account;
    Host host;
    lua_State *L;
};

static const gnn_run_options NO_OPTIONS = GNN_RUN_OPTIONS_INIT;

// What a protected function gets as its one argument.
typedef struct Request {
    Host *host;
    const Dataset *dataset;
    const char *text;
    gnn_run_result *result;
    int64_t top;
    gnn_predict_result *predicted;
    int *is_unfinished;
    void (*receive)(void *user, const char *name);
    void *user;
} Request;

static gnn_status protect(Shell *shell, lua_CFunction function, Request request,
                          const gnn_run_options *options, gnn_error *error) {
    Host *host = request.host = &shell->host;
    lua_State *L = shell->L;
    if (host->options)
        return FAIL(error, GNN_ERROR_USAGE, "a shell cannot be used by its own callback");
    host->options = options;
    host->error.status = GNN_OK;
    host->locale = enter_utf8();
    lua_pushcfunction(L, function);
    lua_pushlightuserdata(L, &request);
    int outcome = lua_pcall(L, 1, 0, 0);
    gnn_status status = outcome ? take_lua_error(L, outcome, host, error) : GNN_OK;
    lua_settop(L, 0);
    pool_clear(&host->scratch);
    host->options = NULL;
    leave_locale(host->locale);
    return status;
}

static void push_entry(lua_State *L, const char *name) {
    lua_getfield(L, LUA_REGISTRYINDEX, ENTRY_KEY);
    lua_getfield(L, -1, name);
}

static int start(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    // For our own modules: a script gets an environment of its own.
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},       {LUA_DBLIBNAME, luaopen_debug},
        {LUA_MATHLIBNAME, luaopen_math}, {LUA_STRLIBNAME, luaopen_string},
        {LUA_TABLIBNAME, luaopen_table}, {LUA_UTF8LIBNAME, luaopen_utf8}};
    for (size_t i = 0; i < COUNT(libraries); i++) {
        luaL_requiref(L, libraries[i].name, libraries[i].func, true);
        lua_pop(L, 1);
    }
    guard_long_calls(L);
    host_enter(L, request->host);
    lua_setfield(L, LUA_REGISTRYINDEX, ENTRY_KEY);
    if (!request->dataset) return 0;
    push_entry(L, "lend");
    push_lent_dataset(L, request->dataset);
    lua_call(L, 1, 0);
    return 0;
}

static gnn_status open_state(Shell *shell, const Dataset *dataset, const gnn_shell_options *options,
                             gnn_error *error) {
    Host *host = &shell->host;
    gnn_status status =
        host_init(host, &shell->account.allocator, dataset ? dataset->share.ranks : NULL, options);
    if (status) return FAIL(error, status, "%s", host->error.message);
    shell->L = lua_newstate(allocate_for_lua, host);
    if (!shell->L) return FAIL(error, GNN_ERROR_MEMORY, "out of memory");
    lua_gc(shell->L, LUA_GCSTOP); // until note_growth
    return protect(shell, start, (Request){.dataset = dataset}, &NO_OPTIONS, error);
}

gnn_status shell_open(const Dataset *dataset, const gnn_shell_options *options, Shell **shell,
                      gnn_error *error) {
    const gnn_host *lent = options->host;
    TRY_POOL(*shell, account_open(allocator_of(lent), lent ? lent->memory_limit : 0, sizeof **shell,
                                  error));
    gnn_status status = open_state(*shell, dataset, options, error);
    if (!status) return GNN_OK;
    shell_close(*shell);
    *shell = NULL;
    return status;
}

Ranks *shell_ranks(const Shell *shell) {
    return shell ? shell->host.ranks : NULL;
}

void shell_close(Shell *shell) {
    if (!shell) return;
    if (shell->L) lua_close(shell->L);
    free_lua_heap(&shell->host);
    host_free(&shell->host);
    account_close(&shell->account);
}

// From the table on top of the stack.
static void read_figures(lua_State *L, gnn_run_result *r) {
    *r = (gnn_run_result){
        .size = sizeof *r,
        .runs = (int64_t)number_field(L, -1, "runs", 0),
        .parameters = (int64_t)number_field(L, -1, "parameters", 0),
        .loss = number_field(L, -1, "loss", NAN),
        .epoch_ms = number_field(L, -1, "epoch_ms", NAN),
        .val_accuracy = number_field(L, -1, "val_accuracy", NAN),
        .test_accuracy = number_field(L, -1, "test_accuracy", NAN),
        .test_accuracy_std = number_field(L, -1, "test_accuracy_std", NAN),
        .val_mae = number_field(L, -1, "val_mae", NAN),
        .test_mae = number_field(L, -1, "test_mae", NAN),
        .test_mae_std = number_field(L, -1, "test_mae_std", NAN),
        .val_force_mae = number_field(L, -1, "val_force_mae", NAN),
        .test_force_mae = number_field(L, -1, "test_force_mae", NAN),
        .val_metric = number_field(L, -1, "val_metric", NAN),
        .test_metric = number_field(L, -1, "test_metric", NAN),
        .test_metric_std = number_field(L, -1, "test_metric_std", NAN),
        .val_metric_std = number_field(L, -1, "val_metric_std", NAN),
        .test_baseline = number_field(L, -1, "test_baseline", NAN),
        .val_baseline = number_field(L, -1, "val_baseline", NAN),
        .test_accuracy_baseline = number_field(L, -1, "test_accuracy_baseline", NAN),
        .val_accuracy_baseline = number_field(L, -1, "val_accuracy_baseline", NAN),
    };
    const char *metric = string_field(L, -1, "metric");
    snprintf(r->metric_name, sizeof r->metric_name, "%s", metric ? metric : "");
    memcpy(r->metric, r->metric_name, sizeof r->metric - 1);
}

// Calls what is on the stack. A run that has trained has figures, even if it then fails.
static int train(lua_State *L, int arguments, gnn_run_result *result) {
    lua_call(L, arguments, 2);
    lua_insert(L, -2);
    read_figures(L, result);
    push_entry(L, "raise");
    lua_pushvalue(L, -4);
    lua_call(L, 1, 0);
    return 0;
}

static int run(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    push_entry(L, "run");
    push_run_options(L, request->host);
    return train(L, 1, request->result);
}

gnn_status shell_run(Shell *shell, const char *path, const gnn_run_options *options,
                     gnn_run_result *result, gnn_error *error) {
    shell->host.path = path;
    return protect(shell, run, (Request){.result = result}, options, error);
}

static int eval(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    push_entry(L, "eval");
    push_run_options(L, request->host);
    lua_pushstring(L, request->text);
    lua_pushboolean(L, request->is_unfinished != NULL);
    lua_call(L, 3, 1);
    if (request->is_unfinished) *request->is_unfinished = lua_toboolean(L, -1);
    return 0;
}

gnn_status shell_eval(Shell *shell, const char *text, const gnn_run_options *options,
                      int *is_unfinished, gnn_error *error) {
    shell->host.path = "stdin";
    if (is_unfinished) *is_unfinished = 0;
    return protect(shell, eval, (Request){.text = text, .is_unfinished = is_unfinished}, options,
                   error);
}

static int complete(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    push_entry(L, "complete");
    lua_pushstring(L, request->text);
    lua_call(L, 1, 1);
    for (lua_Integer i = 1; lua_rawgeti(L, -1, i); i++) {
        CALL_BACK(request->host, request->receive(request->user, lua_tostring(L, -1)));
        lua_pop(L, 1);
    }
    return 0;
}

gnn_status shell_complete(Shell *shell, const char *text,
                          void (*receive)(void *user, const char *name), void *user,
                          gnn_error *error) {
    return protect(shell, complete, (Request){.text = text, .receive = receive, .user = user},
                   &NO_OPTIONS, error);
}

static int predict(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    push_entry(L, "predict");
    push_run_options(L, request->host);
    lua_pushinteger(L, request->top);
    lua_pushstring(L, request->text);
    lua_call(L, 3, 2);
    *request->predicted = (gnn_predict_result){sizeof(gnn_predict_result), lua_tointeger(L, -2),
                                               lua_tointeger(L, -1)};
    return 0;
}

gnn_status shell_predict(Shell *shell, const char *path, const gnn_predict_options *options,
                         gnn_predict_result *result, gnn_error *error) {
    gnn_run_options run = {sizeof run, .load = path, .output = options->output,
                           .output_layer = options->output_layer};
    shell->host.path = path;
    return protect(shell, predict,
                   (Request){.text = options->pairs, .top = options->top, .predicted = result},
                   &run, error);
}

// ---- Models ----

static void set_size(lua_State *L, const char *key, int64_t size) {
    if (size) set_integer(L, key, size);
}

static int load_model(lua_State *L) {
    Host *host = ((const Request *)lua_touserdata(L, 1))->host;
    const gnn_model_options *options = host->loading;
    host->path = pool_string(&host->pool, options->script ? options->script : "script");
    raise_on_failure(L, host->path ? GNN_OK : GNN_ERROR_MEMORY);
    push_entry(L, "load_model");
    lua_newtable(L);
    set_string(L, "script", host->path);
    set_string(L, "load", options->weights_data ? "weights_data" : options->weights);
    set_integer(L, "seed", (int64_t)options->seed);
    set_arguments(L, options->arguments);
    lua_newtable(L);
    set_string(L, "text", options->script_text);
    set_boolean(L, "is_stored", !options->script && !options->script_text);
    set_boolean(L, "of_features", options->gradients & GNN_OF_FEATURES);
    set_boolean(L, "of_edge_features", options->gradients & GNN_OF_EDGE_FEATURES);
    lua_newtable(L);
    set_boolean(L, "weighted", options->weighted);
    set_size(L, "features", options->features);
    set_size(L, "edge_features", options->edge_features);
    set_size(L, "classes", options->classes);
    set_size(L, "relations", options->relations);
    set_size(L, "nodes", options->nodes);
    lua_call(L, 3, 0);
    return 0;
}

gnn_status shell_load_model(Shell *shell, const gnn_model_options *options, Model **model,
                            gnn_error *error) {
    shell->host.loading = options;
    gnn_status status = protect(shell, load_model, (Request){0}, &NO_OPTIONS, error);
    shell->host.loading = NULL;
    *model = &shell->host.model;
    return status;
}

static int train_model(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    push_entry(L, "train_model");
    push_run_options(L, request->host);
    push_lent_dataset(L, request->dataset);
    return train(L, 2, request->result);
}

gnn_status shell_train_model(Shell *shell, const Dataset *dataset, const gnn_run_options *options,
                             gnn_run_result *result, gnn_error *error) {
    Request request = {.dataset = dataset, .result = result};
    shell->host.ranks = dataset->share.ranks;
    gnn_status status = protect(shell, train_model, request, options, error);
    shell->host.ranks = NULL;
    lua_gc(shell->L, LUA_GCCOLLECT); // its trainers hold much that Lua does not count
    return status;
}
