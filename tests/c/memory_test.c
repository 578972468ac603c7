// Fails one allocation after another, through loading, planning and training. Each must give
// GNN_ERROR_MEMORY, and give back all that was allocated.
#include <stdio.h>

#include "lua_bindings/shell.h"
#include "runtime/io/datasets/open.h"
#include "support.h"

typedef struct Ledger {
    bool counts_lua; // else it counts the core's allocations, which are aligned to cache lines
    int64_t until_failure, live;
} Ledger;

static void *allocate(void *user, size_t bytes, size_t alignment) {
    Ledger *ledger = user;
    // Lua collects garbage and asks again, so a failure must last.
    if ((alignment < 64) == ledger->counts_lua && --ledger->until_failure < 0) return NULL;
    ledger->live++;
    return system_allocator.allocate(NULL, bytes, alignment);
}

static void release(void *user, void *memory, size_t bytes) {
    ((Ledger *)user)->live--;
    system_allocator.release(NULL, memory, bytes);
}

static gnn_status load_and_train(const char *script, const char *name, const char *argument,
                                 Ledger *ledger) {
    gnn_error error = {0};
    Allocator allocator = {allocate, release, .user = ledger};
    Dataset dataset = {.pool = new_pool(&allocator, &error)};
    gnn_run_options options = GNN_RUN_OPTIONS_INIT;
    options.epochs = 1;
    options.explain = options.profile = 1;
    options.arguments =
        (const char *[]){argument, "hidden=4", argument ? "batch_size=100" : NULL, NULL};
    gnn_run_result result;
    gnn_status status = dataset_open(&dataset, name, (OpenOptions){.shipped_folder = "data"});
    gnn_compute_options compute = {.threads = 1};
    gnn_host host = {sizeof host, ledger, allocate, .release = release};
    Shell *shell = NULL;
    if (!status)
        status = shell_open(&dataset, &(gnn_shell_options){.compute = &compute, .host = &host},
                            &shell, &error);
    if (!status) status = shell_run(shell, script, &options, &result, &error);
    shell_close(shell);
    if (status && status != GNN_ERROR_MEMORY) printf("# %s\n", error.message);
    pool_clear(&dataset.pool);
    return status;
}

static void test(const char *script, const char *name, const char *argument, bool counts_lua,
                 int stride) {
    bool clean = true;
    int64_t failing = 0;
    for (;; failing += stride) {
        Ledger ledger = {counts_lua, failing, 0};
        gnn_status status = load_and_train(script, name, argument, &ledger);
        clean &=
            ledger.live == 0 && status == (ledger.until_failure < 0 ? GNN_ERROR_MEMORY : GNN_OK);
        if (!clean || ledger.until_failure >= 0) break;
    }
    check(clean && failing > 50, "%s on %s: %s allocations fail cleanly, up to number %lld", script,
          name, counts_lua ? "Lua's" : "the core's", (long long)failing);
}

int main(void) {
    test("models/gcn.lua", "cora", NULL, false, 1);
    test("models/gin.lua", "mutag", "layers=1", false, 1);
    test("models/gin.lua", "mutag", "layers=1", true, 97);
    return finish_tests();
}
