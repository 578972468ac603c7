// What the bindings share. Lua's errors jump, so a binding calls the core first and raises last,
// and whatever it allocates belongs to a userdata or to the host's pool.
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "runtime/exec/trainer.h"

typedef struct Host {
    Pool pool;
    const char *path;
    const Dataset *dataset;
    Dataset changed; // what `dataset` points at, if the script asks for changes
    const gnn_run_options *options;
    Compute compute;
    gnn_run_result *result;
    TensorSet weights; // from options->load
    size_t lua_bytes;
    int64_t instructions_left;
} Host;

typedef struct EmbeddedFile {
    const char *name; // as `require` has it
    const char *text;
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile LUA_FILES[]; // ends with a NULL name

static inline Host *host_of(lua_State *L) {
    return *(Host **)lua_getextraspace(L);
}

// Raises the host's error unless the status is GNN_OK.
void raise_on_failure(lua_State *L, gnn_status status);

#define SESSION_TYPE "gnnrun.Session"

static inline Trainer *check_trainer(lua_State *L) {
    return luaL_checkudata(L, 1, SESSION_TYPE);
}

// The functions of the module `native`, and the methods of its sessions. lua/types/native.lua
// documents them.
extern const luaL_Reg CONFINE_FUNCTIONS[], TRACING_METHODS[], TRAINING_METHODS[], STEP_METHODS[];
int new_session(lua_State *L);
void add_tables(lua_State *L); // to the module on top of the stack

// The state's allocator, which holds it to MAX_SCRIPT_BYTES.
void *allocate_for_lua(void *host, void *memory, size_t old_bytes, size_t bytes);

void push_run_options(lua_State *L, const Host *host);
void push_dataset_facts(lua_State *L, const Dataset *dataset);
int stored_shape(lua_State *L);
void push_plan_rules(lua_State *L);
void push_limits(lua_State *L, const Host *host);
