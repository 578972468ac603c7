// Gives a Lua state the embedded modules, which have a `require` of their own, and `native`.
#include "lua_bindings/native/native.h"

#include <math.h>
#include <string.h>

#include "kernels/clock.h"

// ---- What Lua tells the caller ----

static const char *const FAILURE_NAMES[] = {"usage",   "memory",      "file",    "data", "script",
                                            "numeric", "unavailable", "stopped", NULL};

static int fail(lua_State *L) {
    gnn_status status = GNN_ERROR_USAGE + luaL_checkoption(L, 1, NULL, FAILURE_NAMES);
    raise_on_failure(L, FAIL(&host_of(L)->error, status, "%s", luaL_checkstring(L, 2)));
    return 0;
}

static int attempt(lua_State *L) {
    Host *host = host_of(L);
    gnn_error error;
    int outcome = lua_pcall(L, lua_gettop(L) - 1, 0, 0);
    if (!outcome) return 0;
    take_lua_error(L, outcome, host, &error);
    host->error.status = GNN_OK;
    lua_gc(L, LUA_GCCOLLECT); // it may have used up the memory
    lua_newtable(L);
    set_string(L, "status", FAILURE_NAMES[error.status - GNN_ERROR_USAGE]);
    set_string(L, "message", error.message);
    return 1;
}

static int write_text(lua_State *L) {
    static const char *const names[] = {"progress", "report", NULL};
    const Host *host = host_of(L);
    const gnn_run_options *options = host->options;
    gnn_text_kind kind = (gnn_text_kind)luaL_checkoption(L, 1, NULL, names);
    const char *text = luaL_checkstring(L, 2);
    if (options->write_text) {
        CALL_BACK(host, options->write_text(options->user, kind, text));
    } else if (host->lent.write_text) {
        CALL_BACK(host, host->lent.write_text(host->lent.user, kind, text));
    }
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
    if (options->show_epoch) CALL_BACK(host_of(L), options->show_epoch(options->user, &epoch));
    lua_pushboolean(L, options->show_epoch != NULL);
    return 1;
}

static int note_file(lua_State *L) {
    const gnn_run_options *options = host_of(L)->options;
    const char *path = luaL_checkstring(L, 1);
    if (options->note_file) CALL_BACK(host_of(L), options->note_file(options->user, path));
    return 0;
}

static int over_ranks(lua_State *L) {
    static const char *const names[] = {[REDUCE_SUM] = "sum", [REDUCE_MAX] = "max", NULL};
    Host *host = host_of(L);
    Reduction how = (Reduction)luaL_checkoption(L, 1, NULL, names);
    int64_t number = luaL_checkinteger(L, 2);
    raise_on_failure(L, ranks_reduce(host->ranks, &number, 1, UNIT_I64, how, &host->error));
    lua_pushinteger(L, number);
    return 1;
}

static int sent_bytes(lua_State *L) {
    const Ranks *ranks = host_of(L)->ranks;
    lua_pushinteger(L, ranks ? ranks->sent_bytes : 0);
    return 1;
}

static int read_clock(lua_State *L) {
    lua_pushnumber(L, clock_seconds());
    return 1;
}

// ---- Places in scripts. A trace asks for one at every operation. ----

// Only a script's chunk has a name that starts with @.
static int push_site(lua_State *L, const lua_Debug *where, int line) {
    if (*where->source != '@') return 0;
    lua_createtable(L, 0, 2);
    set_string(L, "file", where->source + 1);
    set_integer(L, "line", line);
    return 1;
}

static int find_caller(lua_State *L) {
    enum { MOST_LEVELS = 200 };
    lua_Debug frame;
    lua_settop(L, 1);
    for (int level = 1; level < MOST_LEVELS && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Slf", &frame);
        if (lua_rawequal(L, 1, 2)) break;
        if (push_site(L, &frame, frame.currentline)) return 1;
        lua_pop(L, 1);
    }
    lua_pushnil(L);
    return 1;
}

static int find_definition(lua_State *L) {
    lua_Debug function;
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_getinfo(L, ">S", &function);
    if (!push_site(L, &function, function.linedefined)) lua_pushnil(L);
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

static void push_layer_names(lua_State *L) {
    static const char folder[] = "layers.";
    lua_Integer count = 0;
    lua_newtable(L);
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->name; file++) {
        if (strncmp(file->name, folder, strlen(folder)) != 0 || strstr(file->name, ".md")) continue;
        lua_pushstring(L, file->name + strlen(folder));
        lua_rawseti(L, -2, ++count);
    }
}

static void push_native(lua_State *L, const Host *host) {
    static const luaL_Reg functions[] = {{"fail", fail},
                                         {"attempt", attempt},
                                         {"write", write_text},
                                         {"show_epoch", show_epoch},
                                         {"note_file", note_file},
                                         {"clock", read_clock},
                                         {"over_ranks", over_ranks},
                                         {"sent_bytes", sent_bytes},
                                         {"page", read_page},
                                         {"trainer", new_trainer},
                                         {"caller", find_caller},
                                         {"site_of_function", find_definition},
                                         {NULL, NULL}};
    const luaL_Reg *const methods[] = {TRACING_METHODS,     LOSS_METHODS, TRAINING_METHODS,
                                       STEP_METHODS,        FILE_METHODS, CHART_METHODS,
                                       SAVED_MODEL_METHODS, NULL};
    luaL_newmetatable(L, TRAINER_TYPE);
    for (size_t i = 0; methods[i]; i++) luaL_setfuncs(L, methods[i], 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_newlib(L, functions);
    luaL_setfuncs(L, CONFINE_FUNCTIONS, 0);
    luaL_setfuncs(L, DATASET_FUNCTIONS, 0);
    luaL_setfuncs(L, FILE_FUNCTIONS, 0);
    luaL_setfuncs(L, MODEL_FUNCTIONS, 0);
    luaL_setfuncs(L, SAMPLE_FUNCTIONS, 0);
    luaL_setfuncs(L, SAVED_MODEL_FUNCTIONS, 0);
    add_tables(L);
    push_host_functions(L, host);
    lua_setfield(L, -2, "host_functions");
    lua_newtable(L);
    lua_setfield(L, -2, "options");
    lua_newtable(L);
    lua_setfield(L, -2, "dataset");
    push_plan_rules(L);
    lua_setfield(L, -2, "plan_rules");
    push_layer_names(L);
    lua_setfield(L, -2, "layers");
    push_tensor_methods(L);
    lua_setfield(L, -2, "tensor_methods");
    push_limits(L, host);
    lua_setfield(L, -2, "limits");
}

// Its upvalues are the modules' globals, and the modules that have been loaded.
static int require_embedded(lua_State *L) {
    if (lua_getfield(L, lua_upvalueindex(2), luaL_checkstring(L, 1))) return 1;
    const EmbeddedFile *file = check_embedded(L);
    if (luaL_loadbufferx(L, file->text, file->length, file->name, "b")) lua_error(L);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_setupvalue(L, -2, 1);
    lua_call(L, 0, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, lua_upvalueindex(2), file->name);
    return 1;
}

void host_enter(lua_State *L, Host *host) {
    set_host(L, host);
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
