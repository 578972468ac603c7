// The host of a Lua state: what it lends to scripts, and the limits that it holds them to.
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "runtime/base/locale.h"
#include "runtime/serve/model.h"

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
    Model model;                      // whose executable is NULL unless the state is a model's
    const gnn_run_options *options;   // of the call in progress, for its callbacks
    const char *path;                 // of its script
    const Dataset *dataset;           // in use, or NULL
    Ranks *ranks;                     // that share the program's dataset, or NULL
    Batch spare;                      // the prepared graph of the last run to end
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
gnn_status host_init(Host *host, const Allocator *allocator, Ranks *ranks,
                     const gnn_shell_options *options);
void host_free(Host *host);

void set_host(lua_State *L, Host *host);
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

extern const luaL_Reg CONFINE_FUNCTIONS[]; // for the module `native`
