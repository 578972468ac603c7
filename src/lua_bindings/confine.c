// Stops a script that loops or allocates without end.
#include <string.h>

#include "lua_bindings/host.h"

enum { INSTRUCTIONS_PER_CHECK = 100000 };

void *allocate_for_lua(void *user, void *memory, size_t old_bytes, size_t bytes) {
    Host *host = user;
    const Allocator *allocator = host->pool.allocator;
    if (!memory) old_bytes = 0; // it is the new object's type
    void *moved = NULL;
    if (bytes) {
        if (bytes > old_bytes && bytes - old_bytes > MAX_SCRIPT_BYTES - host->lua_bytes)
            return NULL;
        moved = allocator->allocate(allocator->user, bytes, _Alignof(max_align_t));
        if (!moved) return NULL;
        if (memory) memcpy(moved, memory, bytes < old_bytes ? bytes : old_bytes);
    }
    if (memory) allocator->release(allocator->user, memory);
    host->lua_bytes = host->lua_bytes - old_bytes + bytes;
    return moved;
}

static void count_instructions(lua_State *L, lua_Debug *where) {
    (void)where;
    Host *host = host_of(L);
    host->instructions_left -= INSTRUCTIONS_PER_CHECK;
    if (host->instructions_left > 0) return;
    // From here on every instruction fails, so a loop around pcall ends too.
    lua_sethook(L, count_instructions, LUA_MASKCOUNT, 1);
    lua_pushfstring(L, "the script ran for more than %d million instructions; does a loop not end?",
                    MAX_SCRIPT_INSTRUCTIONS / 1000000);
    lua_error(L);
}

static int confined(lua_State *L) {
    Host *host = host_of(L);
    host->instructions_left = MAX_SCRIPT_INSTRUCTIONS;
    lua_sethook(L, count_instructions, LUA_MASKCOUNT, INSTRUCTIONS_PER_CHECK);
    int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 1);
    lua_sethook(L, NULL, 0, 0);
    if (status == LUA_ERRMEM) {
        raise_on_failure(L, FAIL(host->pool.error, GNN_ERROR_MEMORY,
                                 "%s: the script ran out of memory; it may use %d MiB", host->path,
                                 MAX_SCRIPT_BYTES >> 20));
    }
    return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

static int call_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

static int public(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_pushcclosure(L, call_upvalue, 1);
    return 1;
}

const luaL_Reg CONFINE_FUNCTIONS[] = {{"confined", confined}, {"public", public}, {NULL, NULL}};
