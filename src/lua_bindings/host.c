// Gives a Lua state the embedded modules, which have a `require` of their own, and `native`.
#include "lua_bindings/host.h"

#include <math.h>
#include <string.h>

#include "kernels/clock.h"

static const char HOST_KEY = 0; // its address is

static gnn_status keep_text(Pool *pool, const char **text) {
    if (*text) TRY_POOL(*text, pool_string(pool, *text));
    return GNN_OK;
}

gnn_status host_init(Host *host, const Allocator *allocator, const gnn_shell_options *options) {
    static const gnn_compute_options defaults = GNN_COMPUTE_OPTIONS_INIT;
    *host = (Host){.shell = *options};
    host->pool = host->scratch = host->weights_pool = new_pool(allocator, &host->error);
    TRY(open_compute(options->compute ? options->compute : &defaults, &host->compute,
                     &host->error));
    TRY(keep_text(&host->pool, &host->compute.settings));
    return keep_text(&host->pool, &host->shell.shipped_folder);
}

void host_free(Host *host) {
    close_compute(&host->compute);
    batch_free(&host->spare);
    pool_clear(&host->weights_pool);
    pool_clear(&host->scratch);
    pool_clear(&host->pool);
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

// ---- What Lua tells the caller ----

static int fail(lua_State *L) {
    static const char *const names[] = {"usage", "file", "data", "numeric", "stopped", NULL};
    static const gnn_status statuses[] = {GNN_ERROR_USAGE, GNN_ERROR_FILE, GNN_ERROR_DATA,
                                          GNN_ERROR_NUMERIC, GNN_ERROR_STOPPED};
    gnn_status status = statuses[luaL_checkoption(L, 1, NULL, names)];
    raise_on_failure(L, FAIL(&host_of(L)->error, status, "%s", luaL_checkstring(L, 2)));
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

static int show_epoch(lua_State *L) {
    const gnn_run_options *options = host_of(L)->options;
    gnn_epoch epoch = {sizeof epoch,
                       luaL_checkinteger(L, 1),
                       luaL_checkinteger(L, 2),
                       luaL_checkinteger(L, 3),
                       luaL_checkinteger(L, 4),
                       luaL_checknumber(L, 5),
                       luaL_optnumber(L, 6, NAN),
                       luaL_optnumber(L, 7, NAN),
                       luaL_checkstring(L, 8)};
    if (options->show_epoch) options->show_epoch(options->user, &epoch);
    lua_pushboolean(L, options->show_epoch != NULL);
    return 1;
}

static int note_file(lua_State *L) {
    const gnn_run_options *options = host_of(L)->options;
    if (options->note_file) options->note_file(options->user, luaL_checkstring(L, 1));
    return 0;
}

static int read_clock(lua_State *L) {
    lua_pushnumber(L, clock_seconds());
    return 1;
}

// ---- Modules ----

static const EmbeddedFile *check_embedded(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const EmbeddedFile *file = EMBEDDED_FILES;
    while (file->name && strcmp(file->name, name) != 0) file++;
    luaL_argcheck(L, file->name, 1, "not embedded");
    return file;
}

static int read_page(lua_State *L) {
    const EmbeddedFile *file = check_embedded(L);
    lua_pushlstring(L, file->text, file->length);
    return 1;
}

static void push_native(lua_State *L, const Host *host) {
    static const luaL_Reg functions[] = {
        {"fail", fail},           {"write", write_text}, {"show_epoch", show_epoch},
        {"note_file", note_file}, {"clock", read_clock}, {"page", read_page},
        {"session", new_session}, {NULL, NULL}};
    const luaL_Reg *const methods[] = {TRACING_METHODS, TRAINING_METHODS, STEP_METHODS,
                                       FILE_METHODS, CHART_METHODS};
    luaL_newmetatable(L, SESSION_TYPE);
    for (size_t i = 0; i < COUNT(methods); i++) luaL_setfuncs(L, methods[i], 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_newlib(L, functions);
    luaL_setfuncs(L, CONFINE_FUNCTIONS, 0);
    luaL_setfuncs(L, DATASET_FUNCTIONS, 0);
    luaL_setfuncs(L, FILE_FUNCTIONS, 0);
    add_tables(L);
    lua_newtable(L);
    lua_setfield(L, -2, "options");
    lua_newtable(L);
    lua_setfield(L, -2, "dataset");
    push_plan_rules(L);
    lua_setfield(L, -2, "plan_rules");
    push_limits(L, host);
    lua_setfield(L, -2, "limits");
}

// Its upvalues are the modules' globals, and the modules that have been loaded.
static int require_embedded(lua_State *L) {
    if (lua_getfield(L, lua_upvalueindex(2), luaL_checkstring(L, 1))) return 1;
    const EmbeddedFile *file = check_embedded(L);
    const char *chunk_name = lua_pushfstring(L, "=gnnrun/%s", file->name);
    if (luaL_loadbufferx(L, file->text, file->length, chunk_name, "t")) lua_error(L);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_setupvalue(L, -2, 1);
    lua_call(L, 0, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, lua_upvalueindex(2), file->name);
    return 1;
}

void host_enter(lua_State *L, Host *host) {
    lua_pushlightuserdata(L, host);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &HOST_KEY);
    lua_newtable(L);
    int globals = lua_gettop(L);
    lua_newtable(L);
    lua_pushglobaltable(L);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, globals);
    lua_pushvalue(L, globals);
    lua_newtable(L);
    push_native(L, host);
    lua_setfield(L, -2, "native");
    lua_pushcclosure(L, require_embedded, 2);
    lua_pushvalue(L, -1);
    lua_setfield(L, globals, "require");
    lua_remove(L, globals);
    lua_pushliteral(L, "entry");
    lua_call(L, 1, 1);
}
