// No hook runs inside a function of Lua's libraries. These stand in for those whose one call can
// take years: each sees to that, and then becomes the original, so that results and messages stay
// Lua's.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for memmem
#include <lualib.h>
#include <string.h>

#include "lua_bindings/sandbox/host.h"

static int go_on(lua_State *L) {
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static bool has_strings(lua_State *L) {
    return lua_isstring(L, 1) && lua_isstring(L, 2);
}

// Lua's search for plain text takes the product of the lengths, and the C library's their sum. So
// Lua's is told to start where the text is, or at the end.
static void skip_to_text(lua_State *L, lua_Integer start) {
    size_t bytes, text_bytes;
    const char *subject = lua_tolstring(L, 1, &bytes), *text = lua_tolstring(L, 2, &text_bytes);
    size_t from = search_offset(start, bytes);
    if (from > bytes) return;
    const char *found = memmem(subject + from, bytes - from, text, text_bytes);
    lua_settop(L, 2);
    lua_pushinteger(L, 1 + (found ? found - subject : (lua_Integer)bytes));
    lua_pushboolean(L, true);
}

static bool is_plain_search(lua_State *L) {
    size_t bytes;
    const char *pattern = lua_tolstring(L, 2, &bytes), *end = pattern + bytes;
    while (pattern < end && (!*pattern || !strchr("^$*+?.([%-", *pattern))) pattern++;
    return pattern == end || lua_toboolean(L, 4);
}

static int find(lua_State *L) {
    if (!has_strings(L)) return go_on(L);
    if (is_plain_search(L)) {
        skip_to_text(L, luaL_optinteger(L, 3, 1));
    } else {
        rehearse_match(L, luaL_optinteger(L, 3, 1), 1, true);
    }
    return go_on(L);
}

static int match(lua_State *L) {
    if (has_strings(L)) rehearse_match(L, luaL_optinteger(L, 3, 1), 1, true);
    return go_on(L);
}

static int gmatch(lua_State *L) {
    if (has_strings(L)) rehearse_match(L, luaL_optinteger(L, 3, 1), LUA_MAXINTEGER, false);
    return go_on(L);
}

static int gsub(lua_State *L) {
    if (has_strings(L)) rehearse_match(L, 1, luaL_optinteger(L, 4, LUA_MAXINTEGER), true);
    return go_on(L);
}

static bool is_empty(lua_State *L, int index) {
    return lua_type(L, index) == LUA_TSTRING && lua_rawlen(L, index) == 0;
}

// Anything longer soon runs out of memory.
static int rep(lua_State *L) {
    if (is_empty(L, 1) && (lua_isnoneornil(L, 3) || is_empty(L, 3)) &&
        luaL_checkinteger(L, 2) > 1) {
        lua_pushinteger(L, 1);
        lua_replace(L, 2);
    }
    return go_on(L);
}

// No table in a script's memory is as long as it has bytes.
static void check_range(lua_State *L, int argument, lua_Integer first, lua_Integer last) {
    enum { UNCOUNTED_MOVES = 1 << 20, MOVES_PER_INSTRUCTION = 16 };
    lua_Unsigned moves = last < first ? 0 : (lua_Unsigned)last - (lua_Unsigned)first;
    luaL_argcheck(L, moves < host_of(L)->heap.most_bytes, argument, "too many elements to move");
    if (moves > UNCOUNTED_MOVES) charge_guard(L, (int64_t)(moves / MOVES_PER_INSTRUCTION));
}

static int move(lua_State *L) {
    check_range(L, 3, luaL_checkinteger(L, 2), luaL_checkinteger(L, 3));
    return go_on(L);
}

// A table can claim any length, by __len or by a few keys that lie far apart.
static void check_shift(lua_State *L, int arguments) {
    if (lua_gettop(L) == arguments && lua_istable(L, 1))
        check_range(L, 1, luaL_checkinteger(L, 2), luaL_len(L, 1));
}

static int insert(lua_State *L) {
    check_shift(L, 3);
    return go_on(L);
}

static int remove_one(lua_State *L) {
    if (!lua_isnoneornil(L, 2)) check_shift(L, lua_gettop(L));
    return go_on(L);
}

static void stand_in(lua_State *L, const char *library, const luaL_Reg *functions) {
    lua_getglobal(L, library);
    for (; functions->name; functions++) {
        lua_getfield(L, -1, functions->name);
        lua_pushcclosure(L, functions->func, 1);
        lua_setfield(L, -2, functions->name);
    }
    lua_pop(L, 1);
}

void guard_long_calls(lua_State *L) {
    static const luaL_Reg of_strings[] = {{"find", find}, {"match", match}, {"gmatch", gmatch},
                                          {"gsub", gsub}, {"rep", rep},     {NULL, NULL}};
    static const luaL_Reg of_tables[] = {
        {"move", move}, {"insert", insert}, {"remove", remove_one}, {NULL, NULL}};
    lua_getglobal(L, LUA_STRLIBNAME);
    lua_getfield(L, -1, "gsub");
    lua_setfield(L, LUA_REGISTRYINDEX, PLAIN_GSUB_KEY);
    lua_pop(L, 1);
    stand_in(L, LUA_STRLIBNAME, of_strings);
    stand_in(L, LUA_TABLIBNAME, of_tables);
}
