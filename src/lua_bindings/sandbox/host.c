#include "lua_bindings/sandbox/host.h"

#include <string.h>

static const char HOST_KEY = 0; // its address is the key in the registry

static gnn_status keep_text(Pool *pool, const char **text) {
    if (*text) TRY_POOL(*text, pool_string(pool, *text));
    return GNN_OK;
}

gnn_status host_init(Host *host, const Allocator *allocator, Ranks *ranks,
                     const gnn_shell_options *options) {
    static const gnn_compute_options defaults = GNN_COMPUTE_OPTIONS_INIT;
    *host = (Host){.shell = *options, .ranks = ranks};
    if (options->host) host->lent = *options->host;
    host->pool = host->scratch = host->weights_pool = new_pool(allocator, &host->error);
    host->heap.most_bytes = (size_t)limit_of(&host->pool, LIMIT_SCRIPT_MEMORY);
    TRY(open_compute(options->compute ? options->compute : &defaults, ranks, &host->compute,
                     &host->error));
    TRY(keep_text(&host->pool, &host->compute.settings));
    return keep_text(&host->pool, &host->shell.shipped_folder);
}

void host_free(Host *host) {
    close_compute(&host->compute);
    batch_free(&host->spare);
    pool_clear(&host->model.pool);
    pool_clear(&host->weights_pool);
    pool_clear(&host->scratch);
    pool_clear(&host->pool);
}

void set_host(lua_State *L, Host *host) {
    lua_pushlightuserdata(L, host);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &HOST_KEY);
}

Host *host_of(lua_State *L) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &HOST_KEY);
    Host *host = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return host;
}

Pool *scratch_of(lua_State *L) {
    pool_clear(&host_of(L)->scratch);
    return &host_of(L)->scratch;
}

void raise_on_failure(lua_State *L, gnn_status status) {
    if (!status) return;
    lua_pushstring(L, host_of(L)->error.message);
    lua_error(L);
}

gnn_status take_lua_error(lua_State *L, int outcome, const Host *host, gnn_error *error) {
    const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "unknown error";
    // `load` and `pcall` make an ordinary message of a failed allocation.
    bool lacks_memory = outcome == LUA_ERRMEM || strstr(message, ": not enough memory");
    gnn_status status = lacks_memory ? GNN_ERROR_MEMORY : GNN_ERROR_SCRIPT;
    if (host->error.status && strstr(message, host->error.message))
        return FAIL(error, host->error.status, "%s", message);
    return FAIL(error, status, "%s%s", message, lacks_memory ? heap_limit_phrase(host).text : "");
}
