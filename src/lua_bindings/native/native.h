// What the bindings share. Lua's errors jump, so a binding calls the core first and raises last,
// and whatever it allocates belongs to a userdata or to one of the host's pools.
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "runtime/base/locale.h"
#include "runtime/exec/transfer.h"
#include "runtime/serve/model.h"
#include "runtime/train/saved_model.h"
#include "runtime/train/trainer.h"

// What is checked while Lua code runs, as bits: whether the caller wants a stop, and the script's
// limit.
typedef enum Guard { GUARD_NONE, GUARD_STOP, GUARD_LIMIT, GUARD_BOTH } Guard;

enum { HEAP_GRAIN = 16, HEAP_CLASSES = 17 };

typedef struct Heap {
    size_t bytes, most_bytes;   // that Lua holds, and may
    bool was_full;              // at the last refusal, which is otherwise the allocator's
    void *unused[HEAP_CLASSES]; // a list for each small size
    void *blocks;               // a list, whose first is being cut up
    size_t left;                // of that one
} Heap;

// It may not move.
typedef struct Host {
    gnn_error error;
    Pool pool;
    Pool scratch; // of the binding in progress
    Compute compute;
    gnn_shell_options shell;
    gnn_host lent;                    // by the program, or zeros
    Locale locale;                    // during a call; zeros in a guest
    const gnn_model_options *loading; // of the call in progress, if it loads a model
    Model model;                      // whose session is NULL unless the state is a model's
    const gnn_run_options *options;   // of the call in progress, for its callbacks
    const char *path;                 // of its script
    const Dataset *dataset;           // in use, or NULL
    Ranks *ranks;                     // that share the program's dataset, or NULL
    Batch spare;                      // the prepared graph of the last session to end
    Pool weights_pool;
    TensorSet weights;   // to load
    const Schema *saved; // theirs, or that of the checkpoint to go on from; or NULL
    SchemaText saved_text;
    bool is_guest; // in another program's Lua state, whose hook and allocator stay its own
    Guard guard;
    Heap heap;
    int64_t instructions_left;
    double deadline;    // for the script, where the program has set its seconds
    double started;     // the thread's processor time when the limit began, or 0 until it is read
    double next_asking; // whether to stop, on the clock
} Host;

// Call host_free even if this fails.
gnn_status host_init(Host *host, const Allocator *allocator, const gnn_shell_options *options);
void host_free(Host *host);

// Makes it the state's host, and pushes the module lua/entry.lua.
void host_enter(lua_State *L, Host *host);
Host *host_of(lua_State *L);

// Runs one of the program's callbacks in the program's own locale.
#define CALL_BACK(host, statement)                              \
    do {                                                        \
        locale_t own_locale = uselocale((host)->locale.before); \
        statement;                                              \
        uselocale(own_locale);                                  \
    } while (0)

// Empty, and the binding's own until another one runs.
Pool *scratch_of(lua_State *L);

// Raises the host's error unless the status is GNN_OK.
void raise_on_failure(lua_State *L, gnn_status status);

typedef struct EmbeddedFile {
    const char *name; // as `require` has it, or a page's file name
    const char *text;
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile EMBEDDED_FILES[]; // ends with a NULL name

#define SESSION_TYPE "gnnrun.Session"

static inline Trainer *check_trainer(lua_State *L) {
    return luaL_checkudata(L, 1, SESSION_TYPE);
}

// The functions of the module `native`, and the methods of its sessions. lua/types/native.lua
// documents them.
extern const luaL_Reg CONFINE_FUNCTIONS[], DATASET_FUNCTIONS[], FILE_FUNCTIONS[], MODEL_FUNCTIONS[],
    SAMPLE_FUNCTIONS[], SAVED_MODEL_FUNCTIONS[];
extern const luaL_Reg TRACING_METHODS[], TRAINING_METHODS[], STEP_METHODS[], FILE_METHODS[],
    CHART_METHODS[], SAVED_MODEL_METHODS[];
int new_session(lua_State *L);
void push_host_functions(lua_State *L, const Host *host);
void add_tables(lua_State *L); // to the module on top of the stack
Table *push_table(lua_State *L, Table shape);
uint8_t check_role(lua_State *L, int index); // 0 for "all"

// From a table that lua/model/saved.lua has made. The texts are in the scratch pool.
SchemaText describe_for_saving(lua_State *L, Trainer *trainer, int index);

// From a table that lua/model/sampling.lua has made. Its arrays stay on the stack.
Sampling read_sampling(lua_State *L, int index);

const Dataset *check_dataset(lua_State *L);

// From a Split of lua/model/splits.lua. For the second, it may be nil.
SplitOptions read_split(lua_State *L, int index);
const uint8_t *read_standings(lua_State *L, const Dataset *dataset, int index, Pool *pool);
// the first argument

// A userdata for a dataset that outlives the state.
void push_lent_dataset(lua_State *L, const Dataset *dataset);
Dataset *push_new_dataset(lua_State *L); // empty, and freed with the userdata
void push_dataset_in_use(lua_State *L);

// The state's allocator, which holds it to its limit.
void *allocate_for_lua(void *host, void *memory, size_t old_bytes, size_t bytes);
Phrase heap_limit_phrase(const Host *host); // to end a message that memory ran out
void free_lua_heap(Host *host);             // once the state is closed

// Of the message on top of the stack. A failure of the core keeps its status, under whatever
// location Lua put before its message.
gnn_status take_lua_error(lua_State *L, int outcome, const Host *host, gnn_error *error);

// Whether the caller wants the run to end, for an Interruption.
bool is_stop_wanted(void *host);

// For a script's loop that computes, and so is not stuck. It may raise.
void note_work(lua_State *L);

// Counts a call's work as so many instructions, before it is done. It may raise.
void charge_guard(lua_State *L, int64_t instructions);

// Replaces those of Lua's functions of which one call could run without end.
void guard_long_calls(lua_State *L);

#define PLAIN_GSUB_KEY "gnnrun.gsub" // in the registry

// Walks the string and the pattern at 1 and 2 as Lua is about to, but under the guard.
void rehearse_match(lua_State *L, lua_Integer start, lua_Integer most_matches, bool may_anchor);
size_t search_offset(lua_Integer start, size_t bytes); // of a start as string.find takes it

// After a call that may have taken long. It may raise.
void check_guard(lua_State *L);

void push_run_options(lua_State *L, const Host *host);
void set_arguments(lua_State *L, const char *const *arguments);
void push_dataset_facts(lua_State *L, const Dataset *dataset);
void push_plan_rules(lua_State *L);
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
