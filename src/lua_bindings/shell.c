#include "lua_bindings/shell.h"

#include <lualib.h>
#include <math.h>
#include <string.h>

#include "lua_bindings/host.h"

#define ENTRY_KEY "gnnrun.entry"

struct Shell {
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
    int *is_unfinished;
    void (*receive)(void *user, const char *name);
    void *user;
} Request;

// A failure of the core keeps its status, under whatever location Lua put before its message.
static gnn_status take_lua_error(lua_State *L, int outcome, const gnn_error *core,
                                 gnn_error *error) {
    const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "unknown error";
    gnn_status status = outcome == LUA_ERRMEM ? GNN_ERROR_MEMORY : GNN_ERROR_SCRIPT;
    if (core->status && strstr(message, core->message)) status = core->status;
    return FAIL(error, status, "%s", message);
}

static gnn_status protect(Shell *shell, lua_CFunction function, Request request,
                          const gnn_run_options *options, gnn_error *error) {
    Host *host = request.host = &shell->host;
    lua_State *L = shell->L;
    if (host->options)
        return FAIL(error, GNN_ERROR_USAGE, "a shell cannot be used by its own callback");
    host->options = options;
    host->error.status = GNN_OK;
    lua_pushcfunction(L, function);
    lua_pushlightuserdata(L, &request);
    int outcome = lua_pcall(L, 1, 0, 0);
    gnn_status status = outcome ? take_lua_error(L, outcome, &host->error, error) : GNN_OK;
    lua_settop(L, 0);
    pool_clear(&host->scratch);
    host->options = NULL;
    return status;
}

static void push_entry(lua_State *L, const char *name) {
    lua_getfield(L, LUA_REGISTRYINDEX, ENTRY_KEY);
    lua_getfield(L, -1, name);
}

static int start(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    luaL_openlibs(L); // for our own modules: a script gets an environment of its own
    host_enter(L, request->host);
    lua_setfield(L, LUA_REGISTRYINDEX, ENTRY_KEY);
    if (!request->dataset) return 0;
    push_entry(L, "lend");
    push_lent_dataset(L, request->dataset);
    lua_call(L, 1, 0);
    return 0;
}

static gnn_status open_state(Shell *shell, const Pool *like, const Dataset *dataset,
                             const gnn_shell_options *options) {
    Host *host = &shell->host;
    gnn_status status = host_init(host, like->allocator, options);
    if (status) return FAIL(like->error, status, "%s", host->error.message);
    shell->L = lua_newstate(allocate_for_lua, host);
    if (!shell->L) return FAIL(like->error, GNN_ERROR_MEMORY, "out of memory");
    return protect(shell, start, (Request){.dataset = dataset}, &NO_OPTIONS, like->error);
}

gnn_status shell_open(const Pool *like, const Dataset *dataset, const gnn_shell_options *options,
                      Shell **shell) {
    Pool first = pool_like(like);
    TRY_ZEROS(&first, *shell, 1);
    gnn_status status = open_state(*shell, like, dataset, options);
    pool_move(&first, &(*shell)->host.pool, *shell);
    if (!status) return GNN_OK;
    shell_close(*shell);
    *shell = NULL;
    return status;
}

void shell_close(Shell *shell) {
    if (!shell) return;
    if (shell->L) lua_close(shell->L);
    Pool last = pool_like(&shell->host.pool);
    host_free(&((Shell *)pool_move(&shell->host.pool, &last, shell))->host);
    pool_clear(&last);
}

static int run(lua_State *L) {
    const Request *request = lua_touserdata(L, 1);
    push_entry(L, "run");
    push_run_options(L, request->host);
    lua_call(L, 1, 1);
    gnn_run_result *r = request->result;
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
        .val_metric = number_field(L, -1, "val_metric", NAN),
        .test_metric = number_field(L, -1, "test_metric", NAN),
        .test_metric_std = number_field(L, -1, "test_metric_std", NAN),
        .val_metric_std = number_field(L, -1, "val_metric_std", NAN),
    };
    const char *metric = string_field(L, -1, "metric");
    snprintf(r->metric, sizeof r->metric, "%s", metric ? metric : "");
    return 0;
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
        request->receive(request->user, lua_tostring(L, -1));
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
