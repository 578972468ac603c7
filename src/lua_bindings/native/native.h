// What the bindings share. Lua's errors jump, so a binding calls the core first and raises last,
// and whatever it allocates belongs to a userdata or to one of the host's pools.
#pragma once

#include "lua_bindings/sandbox/host.h"
#include "runtime/exec/transfer.h"
#include "runtime/train/saved_model.h"
#include "runtime/train/trainer.h"

// Makes it the state's host, and pushes the module lua/entry.lua.
void host_enter(lua_State *L, Host *host);

typedef struct EmbeddedFile {
    const char *name; // as `require` has it, or a page's file name
    const char *text;
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile EMBEDDED_FILES[]; // ends with a NULL name

#define TRAINER_TYPE "gnnrun.Trainer"

static inline Trainer *check_trainer(lua_State *L) {
    return luaL_checkudata(L, 1, TRAINER_TYPE);
}

Program *check_program(lua_State *L); // of the trainer
Value check_value(lua_State *L, int index);
int push_built(lua_State *L, Value value); // or raises the program's failure

// The numbers of a list, in a userdata that stays on the stack.
const double *push_numbers(lua_State *L, int index);

// The functions of the module `native`, and the methods of its trainers. lua/types/native.lua
// documents them.
extern const luaL_Reg DATASET_FUNCTIONS[], FILE_FUNCTIONS[], MODEL_FUNCTIONS[], SAMPLE_FUNCTIONS[],
    SAVED_MODEL_FUNCTIONS[];
extern const luaL_Reg TRACING_METHODS[], LOSS_METHODS[], TRAINING_METHODS[], STEP_METHODS[],
    FILE_METHODS[], CHART_METHODS[], SAVED_MODEL_METHODS[];
int new_trainer(lua_State *L);
void push_host_functions(lua_State *L, const Host *host);
void add_tables(lua_State *L); // to the module on top of the stack
RowTable *push_table(lua_State *L, RowTable shape);
uint8_t check_role(lua_State *L, int index); // 0 for "all"

// From a table that lua/model/saved.lua has made. The texts are in the scratch pool.
SchemaText describe_for_saving(lua_State *L, Trainer *trainer, int index);

// From a table that lua/model/sampling.lua has made. Its arrays stay on the stack.
Sampling read_sampling(lua_State *L, int index);

const Dataset *check_dataset(lua_State *L); // of the first argument

// From a Split of lua/model/splits.lua. For the second, it may be nil.
Vicinity read_vicinity(lua_State *L, int index);
SplitOptions read_split(lua_State *L, int index);
const uint8_t *read_standings(lua_State *L, const Dataset *dataset, int index, Pool *pool);

// A userdata for a dataset that outlives the state.
void push_lent_dataset(lua_State *L, const Dataset *dataset);
Dataset *push_new_dataset(lua_State *L); // empty, and freed with the userdata
void push_dataset_in_use(lua_State *L);

void push_run_options(lua_State *L, const Host *host);
void set_arguments(lua_State *L, const char *const *arguments);
void push_dataset_facts(lua_State *L, const Dataset *dataset);
void push_plan_rules(lua_State *L);
void push_tensor_methods(lua_State *L); // a list of their names
void push_limits(lua_State *L, const Host *host);

// These set a field of the table on top of the stack. A NULL string sets nothing.
void set_integer(lua_State *L, const char *key, int64_t value);
void set_boolean(lua_State *L, const char *key, bool value);
void set_real(lua_State *L, const char *key, double value);
void set_string(lua_State *L, const char *key, const char *value);

// These read a field of the table at an index. A string lives as long as the field does.
double number_field(lua_State *L, int index, const char *key, double otherwise);
bool boolean_field(lua_State *L, int index, const char *key);
const char *string_field(lua_State *L, int index, const char *key);
