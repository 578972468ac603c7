// The library takes nothing from its host but what it is lent.
#include <fenv.h>
#include <glob.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hosts.h"

typedef struct Ledger {
    int64_t calls, fails_from, bytes;
} Ledger;

static void *allocate(void *user, size_t bytes, size_t alignment) {
    Ledger *ledger = user;
    if (++ledger->calls >= ledger->fails_from) return NULL;
    ledger->bytes += (int64_t)bytes;
    return system_allocator.allocate(NULL, bytes, alignment);
}

static void release(void *user, void *memory, size_t bytes) {
    ((Ledger *)user)->bytes -= (int64_t)bytes;
    system_allocator.release(NULL, memory, bytes);
}

static gnn_status load(gnn_model_options options, Ledger *ledger, gnn_model **model) {
    gnn_host host = {sizeof host, ledger, allocate, .release = release};
    gnn_compute_options compute = {sizeof compute, .threads = 1};
    options.host = &host;
    options.compute = &compute;
    gnn_error error;
    gnn_status status = gnn_model_load_with(&options, model, &error);
    if (status && status != GNN_ERROR_MEMORY) printf("# %s\n", error.message);
    return status;
}

static size_t count_threads(void) {
    glob_t found = {0};
    glob("/proc/self/task/*", 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void test_one_thread(void) {
    Ledger ledger = {.fails_from = INT64_MAX};
    gnn_host host = {sizeof host, &ledger, allocate, .release = release};
    gnn_model *model;
    gnn_dataset *cora;
    must(gnn_dataset_open_with(
        "cora", &(gnn_dataset_options){sizeof(gnn_dataset_options), "data", .host = &host}, &cora,
        NULL));
    check(ledger.bytes > 400000, "a dataset is in the host's memory");
    gnn_model_options options = {sizeof options, "models/gat.lua", .features = 1433, .classes = 7};
    must(load(options, &ledger, &model));
    gnn_run_options run = {sizeof run, .epochs = 2};
    must(gnn_model_train(model, cora, &run, NULL, NULL));
    int64_t held = ledger.bytes;
    for (int i = 0; i < 3; i++) must(gnn_model_train(model, cora, &run, NULL, NULL));
    check(ledger.bytes < held + 200000, "training again and again keeps no more memory");
    check(count_threads() == 1, "with one thread asked for, none is created");
    gnn_dataset_close(cora);
    gnn_model_close(model);
    check(ledger.bytes == 0, "all is given back, with the sizes that were asked for");
}

static void test_warm_context(const char *name, gnn_model_options options, int calls) {
    enum { MOLECULES = 500 };
    static Molecule molecules[MOLECULES];
    for (int i = 0; i < MOLECULES; i++) make_molecule(&molecules[i], (uint64_t)i);
    Ledger ledger = {.fails_from = INT64_MAX};
    gnn_model *model;
    gnn_context *context;
    must(load(options, &ledger, &model));
    must(gnn_context_open(model, NULL, &context, NULL));
    int64_t warm_calls = 0;
    size_t warm_bytes = 0;
    for (int i = 0; i <= calls; i++) {
        const Molecule *m = &molecules[i % MOLECULES];
        Answer got;
        if (options.gradients) {
            must(answer(context, m, &got, NULL));
        } else {
            must(gnn_context_set_graph(context, &m->graph, NULL));
            must(gnn_context_run(context, &m->features,
                                 &(gnn_buffer)GNN_BUFFER(got.output, OUTPUTS), NULL));
        }
        if (i == 0) warm_calls = ledger.calls, warm_bytes = mallinfo2().uordblks;
    }
    check(ledger.calls == warm_calls && mallinfo2().uordblks == warm_bytes && count_threads() == 1,
          "%s: after its largest graph, a context allocates nothing in %d calls", name, calls);
    gnn_context_close(context);
    gnn_model_close(model);
}

// Fails each allocation in turn, and then lets the same handles try again.
static void test_failing_allocations(void) {
    static Molecule molecule;
    Answer wanted, got;
    make_molecule(&molecule, 0);
    bool is_sound = true;
    int failures = 0;
    for (int64_t from = INT64_MAX, has_failed = true; has_failed;
         from = from == INT64_MAX ? 1 : from + 1 + from / 50) {
        Ledger ledger = {.fails_from = from};
        gnn_model *model = NULL;
        gnn_status status = load(molecule_model(), &ledger, &model);
        is_sound &= status ? status == GNN_ERROR_MEMORY && !model : model != NULL;
        gnn_model_close(model);
        is_sound &= ledger.bytes == 0;
        has_failed = status || from == INT64_MAX;
        failures += status != GNN_OK;
    }
    check(is_sound && failures > 50, "a load survives %d failed allocations without a leak",
          failures);

    Ledger ledger = {.fails_from = INT64_MAX};
    gnn_model *model;
    gnn_context *context;
    must(load(molecule_model(), &ledger, &model));
    must(gnn_context_open(model, NULL, &context, NULL));
    must(answer(context, &molecule, &wanted, NULL));
    gnn_context_close(context);
    int64_t held = ledger.bytes;
    is_sound = true;
    for (failures = 0;; failures++) {
        gnn_error error;
        ledger.fails_from = ledger.calls + 1 + failures;
        gnn_status status = gnn_context_open(model, NULL, &context, &error);
        if (!status) status = answer(context, &molecule, &got, &error);
        ledger.fails_from = INT64_MAX;
        is_sound &= !context ||
                    (!answer(context, &molecule, &got, NULL) && have_the_same_bits(&got, &wanted));
        gnn_context_close(context);
        is_sound &= ledger.bytes == held;
        if (!status) break;
        is_sound &= status == GNN_ERROR_MEMORY && strstr(error.message, "out of memory");
    }
    check(is_sound && failures > 10, "a context stays usable after each of %d failed allocations",
          failures);
    gnn_model_close(model);
}

// The features end where a page that cannot be read begins, and cannot be written themselves.
static bool reads_in_place(const char *script, const char *kernels, int width) {
    static Molecule molecule;
    make_molecule(&molecule, 0);
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = sizeof(float) * MOST_NODES * (size_t)width;
    size_t room = (bytes / page + 1) * page;
    char *memory = mmap(NULL, room + page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + room, page, PROT_NONE);
    gnn_compute_options compute = {sizeof compute, .kernels = kernels};
    gnn_model_options options = {sizeof options, script, .features = width, .classes = 2,
                                 .compute = &compute};
    gnn_model *model;
    gnn_context *context;
    float scores[MOST_NODES * 2];
    must(gnn_model_load_with(&options, &model, NULL));
    must(gnn_context_open(model, NULL, &context, NULL));
    must(gnn_context_set_graph(context, &molecule.graph, NULL));
    gnn_matrix features = GNN_MATRIX(memory + room - bytes, MOST_NODES, width);
    gnn_status status =
        gnn_context_run(context, &features, &(gnn_buffer)GNN_BUFFER(scores, COUNT(scores)), NULL);
    gnn_context_close(context);
    gnn_model_close(model);
    munmap(memory, room + page);
    return !status;
}

static void test_callers_arrays(void) {
    static const char *const scripts[] = {"models/gcn.lua", "models/gin.lua", "models/sage.lua",
                                          "models/sgc.lua", "models/edge_conv.lua"};
    static const int widths[] = {1, 3, 8, 37};
    for (int s = 0; s < COUNT(scripts); s++) {
        bool stays_inside = true;
        const Backend *backend;
        for (int rank = 0; (backend = cpu_backend(DTYPE_F32, rank)); rank++) {
            for (int w = 0; w < COUNT(widths); w++)
                stays_inside &= reads_in_place(scripts[s], backend->name, widths[w]);
        }
        check(stays_inside, "%s reads no byte past the caller's features", scripts[s]);
    }
    volatile float tiny = 1e-39f;
    check(tiny * 2 > 0 && fegetround() == FE_TONEAREST,
          "the thread's floating-point mode is its own again");
}

int main(void) {
    test_one_thread();
    test_warm_context("with gradients", molecule_model(), 2000);
    gnn_model_options small = {sizeof small, .features = FEATURES,
                               .script_text = "return gnn.model { gnn.gcn(2), gnn.pool 'sum' }"};
#ifdef __SANITIZE_ADDRESS__
    test_warm_context("small", small, 10000);
#else
    test_warm_context("small", small, 1000000);
#endif
    test_failing_allocations();
    test_callers_arrays();
    return finish_tests();
}
