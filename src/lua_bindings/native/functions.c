// The functions that a program lends to scripts, as gnn.host.
#include <math.h>

#include "lua_bindings/native/native.h"

// The list is a userdata, which stays on the stack.
static gnn_value to_list(lua_State *L, int index, const char *name) {
    size_t count = lua_rawlen(L, index), keys = 0;
    double *list = lua_newuserdatauv(L, count * sizeof *list, 0);
    bool is_list = !lua_getmetatable(L, index);
    for (lua_pushnil(L); is_list && lua_next(L, index); lua_pop(L, 1)) keys++;
    for (size_t i = 0; is_list && i < count; i++) {
        is_list = lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TNUMBER;
        list[i] = lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    if (!is_list || keys != count) {
        luaL_error(
            L, "gnn.host.%s: argument %d is not a boolean, a number, a string or a list of numbers",
            name, index);
    }
    return (gnn_value){GNN_LIST, .list = list, .count = count};
}

static gnn_value to_value(lua_State *L, int index, const char *name) {
    switch (lua_type(L, index)) {
    case LUA_TNIL: return (gnn_value){.kind = GNN_NIL};
    case LUA_TBOOLEAN: return (gnn_value){GNN_BOOLEAN, .number = lua_toboolean(L, index)};
    case LUA_TNUMBER: return (gnn_value){GNN_NUMBER, .number = lua_tonumber(L, index)};
    case LUA_TSTRING: return (gnn_value){GNN_STRING, .string = lua_tostring(L, index)};
    case LUA_TTABLE: return to_list(L, index, name);
    default:
        luaL_error(L, "gnn.host.%s: argument %d is a %s, which C cannot take", name, index,
                   luaL_typename(L, index));
    }
    return (gnn_value){.kind = GNN_NIL};
}

// A whole one becomes an integer, so that it can be a width.
static void push_number(lua_State *L, double number) {
    if (number == floor(number) && fabs(number) <= 0x1p53) {
        lua_pushinteger(L, (lua_Integer)number);
    } else {
        lua_pushnumber(L, number);
    }
}

static void push_value(lua_State *L, gnn_value value, const char *name) {
    if (value.kind == GNN_NIL) {
        lua_pushnil(L);
    } else if (value.kind == GNN_BOOLEAN) {
        lua_pushboolean(L, value.number != 0);
    } else if (value.kind == GNN_NUMBER) {
        push_number(L, value.number);
    } else if (value.kind == GNN_STRING && value.string) {
        lua_pushstring(L, value.string);
    } else if (value.kind == GNN_LIST && (value.list || !value.count)) {
        lua_newtable(L);
        for (size_t i = 0; i < value.count; i++) {
            push_number(L, value.list[i]);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
    } else {
        luaL_error(L, "gnn.host.%s returned an unknown kind, or a NULL string or list", name);
    }
}

static int call_function(lua_State *L) {
    Host *host = host_of(L);
    const gnn_function *function = lua_touserdata(L, lua_upvalueindex(1));
    int count = lua_gettop(L);
    luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
    gnn_value *arguments = lua_newuserdatauv(L, (size_t)count * sizeof *arguments, 0);
    for (int i = 0; i < count; i++) arguments[i] = to_value(L, i + 1, function->name);
    gnn_value result = {.kind = GNN_NIL};
    gnn_error error = {GNN_OK, "it failed"};
    gnn_status status;
    CALL_BACK(host, status = function->call(host->lent.user, arguments, count, &result, &error));
    if (status) {
        raise_on_failure(L, FAIL(&host->error, status, "gnn.host.%s: %.*s", function->name,
                                 (int)sizeof error.message / 2, error.message));
    }
    push_value(L, result, function->name);
    if (host->lent.script_seconds > 0) check_guard(L);
    return 1;
}

void push_host_functions(lua_State *L, const Host *host) {
    lua_newtable(L);
    for (const gnn_function *function = host->lent.functions; function && function->name;
         function++) {
        lua_pushlightuserdata(L, (void *)function);
        lua_pushcclosure(L, call_function, 1);
        lua_setfield(L, -2, function->name);
    }
}
