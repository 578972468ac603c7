// gnn.so, for `require "gnn"` in a Lua that is not ours. Like a program, it prints.
#include <stdio.h>
#include <string.h>

#include "lua_bindings/native/native.h"
#include "runtime/base/forking.h"

#define HOST_KEY "gnnrun.Host"
#define MODULE_KEY "gnnrun.module"

static void write_text(void *user, gnn_text_kind kind, const char *text) {
    (void)user;
    FILE *stream = kind == GNN_TEXT_REPORT ? stdout : stderr;
    fprintf(stream, "%s\n", text);
    fflush(stream);
}

// Lua finalizes in reverse, so this comes after every trainer and dataset.
static int free_host(lua_State *L) {
    host_free(lua_touserdata(L, 1));
    return 0;
}

__attribute__((visibility("default"))) int luaopen_gnn(lua_State *L);

int luaopen_gnn(lua_State *L) {
    static const gnn_run_options options = {sizeof options, .epochs = -1, .write_text = write_text};
    luaL_checkversion(L);
    prepare_for_forks();
    if (lua_getfield(L, LUA_REGISTRYINDEX, MODULE_KEY)) return 1; // a state has one host
    Host *host = memset(lua_newuserdatauv(L, sizeof *host, 0), 0, sizeof *host);
    lua_newtable(L);
    lua_pushcfunction(L, free_host);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_setfield(L, LUA_REGISTRYINDEX, HOST_KEY);
    if (host_init(host, &system_allocator, NULL, &(gnn_shell_options)GNN_SHELL_OPTIONS_INIT))
        return luaL_error(L, "%s", host->error.message);
    host->is_guest = true;
    host->options = &options;
    host_enter(L, host);
    lua_getfield(L, -1, "module");
    lua_call(L, 0, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, MODULE_KEY);
    return 1;
}
