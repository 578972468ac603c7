// Stops a script that loops without end, or that the caller wants stopped.
#include "kernels/clock.h"
#include "lua_bindings/sandbox/host.h"

// One instruction may be a long call, so checks are frequent. The caller's answer may cost more.
enum { INSTRUCTIONS_PER_CHECK = 1000, HANDLER_INSTRUCTIONS = 100000 };
static const double SECONDS_BETWEEN_ASKING = 0.001;

static gnn_answer ask(const Host *host) {
    const gnn_run_options *options = host->options;
    gnn_answer answer = GNN_GO_ON;
    if (options->should_stop) CALL_BACK(host, answer = options->should_stop(options->user));
    return answer;
}

bool is_stop_wanted(void *host) {
    return ask(host) != GNN_GO_ON;
}

static void renew_limit(Host *host) {
    host->instructions_left = limit_of(&host->pool, LIMIT_INSTRUCTIONS);
    host->started = 0;
    if (host->lent.script_seconds > 0) host->deadline = clock_seconds() + host->lent.script_seconds;
}

// Time in which the thread waits, as for the reader of what it prints, does not count.
static double seconds_spent(Host *host) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    double seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    if (host->started == 0) host->started = seconds;
    return seconds - host->started;
}

// The limit that the script is past, or an empty phrase.
static Phrase passed_limit(Host *host) {
    double seconds = host->lent.script_seconds;
    if (seconds > 0)
        return clock_seconds() > host->deadline ? phrase("%g seconds", seconds) : (Phrase){""};
    // Text at a prompt may run for as long as its user waits, unless the program says otherwise.
    if (!(host->guard & GUARD_LIMIT)) return (Phrase){""};
    if (host->instructions_left <= 0) {
        return phrase("%g million instructions, which is the limit 'instructions'",
                      (double)limit_of(&host->pool, LIMIT_INSTRUCTIONS) / 1e6);
    }
    seconds = (double)limit_of(&host->pool, LIMIT_SECONDS);
    if (seconds_spent(host) <= seconds) return (Phrase){""};
    return phrase("%g seconds, which is the limit 'seconds'", seconds);
}

static bool must_stop(Host *host) {
    double now = clock_seconds();
    if (!(host->guard & GUARD_STOP) || now < host->next_asking) return false;
    if (ask(host) != GNN_GO_ON) return true;
    host->next_asking = now + SECONDS_BETWEEN_ASKING;
    return false;
}

// A new state does not collect: that would take a fifth of the time of loading a small model.
static void note_growth(lua_State *L, const Host *host) {
    enum { UNCOLLECTED_BYTES = 1 << 20 };
    if (host->heap.bytes > UNCOLLECTED_BYTES && !lua_gc(L, LUA_GCISRUNNING))
        lua_gc(L, LUA_GCRESTART);
}

static int should_stop(lua_State *L) {
    gnn_answer answer = ask(host_of(L));
    note_growth(L, host_of(L)); // for the training loop, which has no hook
    lua_pushstring(L, answer == GNN_GO_ON ? NULL : answer == GNN_STOP ? "stop" : "abandon");
    return 1;
}

static void check(lua_State *L, lua_Debug *where);

static void spend(lua_State *L, int64_t instructions) {
    Host *host = host_of(L);
    note_growth(L, host);
    if (host->instructions_left > 0) host->instructions_left -= instructions;
    Phrase limit = passed_limit(host);
    if (!*limit.text && !must_stop(host)) return;
    // From here on every instruction fails, so a loop around pcall ends too.
    lua_sethook(L, check, LUA_MASKCOUNT, 1);
    if (!*limit.text) raise_on_failure(L, FAIL(&host->error, GNN_ERROR_STOPPED, "stopped"));
    raise_on_failure(L, FAIL(&host->error, GNN_ERROR_STOPPED,
                             "the script ran for more than %s; does a loop not end?", limit.text));
}

static void check(lua_State *L, lua_Debug *where) {
    (void)where;
    spend(L, INSTRUCTIONS_PER_CHECK);
}

void charge_guard(lua_State *L, int64_t instructions) {
    if (lua_gethook(L) == check) spend(L, instructions);
}

void check_guard(lua_State *L) {
    charge_guard(L, INSTRUCTIONS_PER_CHECK);
}

// Setting a hook starts its count again, so a loop that keeps doing so is checked here.
static void set_guard(lua_State *L, Host *host, Guard guard, bool is_resumed) {
    host->guard = guard;
    if (host->is_guest) return;
    note_growth(L, host);
    bool is_due = is_resumed && must_stop(host);
    lua_sethook(L, check, guard == GUARD_NONE ? 0 : LUA_MASKCOUNT,
                is_due ? 1 : INSTRUCTIONS_PER_CHECK);
}

void note_work(lua_State *L) {
    Host *host = host_of(L);
    renew_limit(host);
    set_guard(L, host, host->guard, true);
}

static int call_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

// The script's handler gets a count of its own, so that a stop that is due does not replace its
// message.
static int handle_error(lua_State *L) {
    if (lua_gethook(L) == check) lua_sethook(L, check, LUA_MASKCOUNT, HANDLER_INSTRUCTIONS);
    return call_upvalue(L);
}

// The stack has a message handler or nil, a function and its arguments.
static int call_guarded(lua_State *L, Guard guard) {
    Host *host = host_of(L);
    Guard outer = host->guard;
    bool has_handler = !lua_isnil(L, 1);
    lua_pushvalue(L, 1);
    lua_pushcclosure(L, handle_error, 1);
    lua_replace(L, 1);
    renew_limit(host);
    set_guard(L, host, guard, false);
    int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, has_handler);
    if (guard == GUARD_NONE) renew_limit(host); // that was training, and not the script's time
    set_guard(L, host, outer, true);
    if (status == LUA_ERRMEM && !host->is_guest) {
        raise_on_failure(L,
                         FAIL(&host->error, GNN_ERROR_MEMORY, "%s: the script ran out of memory%s",
                              host->path, heap_limit_phrase(host).text));
    }
    return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

static int confined(lua_State *L) {
    return call_guarded(L, GUARD_BOTH);
}

static int limited(lua_State *L) {
    return call_guarded(L, GUARD_LIMIT);
}

static int stoppable(lua_State *L) {
    return call_guarded(L, GUARD_STOP);
}

static int unguarded(lua_State *L) {
    return call_guarded(L, GUARD_NONE);
}

static int public(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_pushcclosure(L, call_upvalue, 1);
    return 1;
}

const luaL_Reg CONFINE_FUNCTIONS[] = {{"confined", confined},
                                      {"limited", limited},
                                      {"stoppable", stoppable},
                                      {"unguarded", unguarded},
                                      {"should_stop", should_stop},
                                      {"public", public},
                                      {NULL, NULL}};
