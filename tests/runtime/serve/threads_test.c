// Threads that share a model. CI also runs this under ThreadSanitizer.
#include <pthread.h>

#include "hosts.h"

enum { THREADS = 8, MOLECULES = 120 };

static Answer wanted[MOLECULES];

typedef struct Worker {
    gnn_model *model;
    const gnn_dataset *dataset;
    pthread_barrier_t *opened;
    int number, right;
    bool has_read, has_trained;
} Worker;

static bool reads_the_model(const gnn_model *model) {
    float bias[OUTPUTS];
    gnn_buffer buffer = GNN_BUFFER(bias, OUTPUTS);
    gnn_model_info info = {.size = sizeof info};
    return !gnn_model_describe(model, &info, NULL) && info.features == FEATURES &&
           !gnn_model_read_parameter(model, "6.bias", &buffer, NULL);
}

static bool trains_a_model_of_its_own(const gnn_dataset *dataset) {
    gnn_compute_options compute = {sizeof compute, .threads = 1};
    gnn_model_options options = {sizeof options, "models/gin.lua", .features = 7, .classes = 2,
                                 .compute = &compute};
    gnn_run_options run = {sizeof run, .epochs = 1};
    gnn_model *model = NULL;
    bool has_trained = !gnn_model_load_with(&options, &model, NULL) &&
                       !gnn_model_train(model, dataset, &run, NULL, NULL);
    gnn_model_close(model);
    return has_trained;
}

static void *work(void *argument) {
    Worker *worker = argument;
    gnn_context *context;
    must(gnn_context_open(worker->model, NULL, &context, NULL));
    pthread_barrier_wait(worker->opened);
    for (int turn = 0; turn < MOLECULES; turn++) {
        int number = (7 * turn + 13 * worker->number) % MOLECULES; // each has its own history
        Molecule molecule;
        Answer got;
        make_molecule(&molecule, (uint64_t)number);
        worker->right +=
            !answer(context, &molecule, &got, NULL) && have_the_same_bits(&got, &wanted[number]);
    }
    worker->has_read = reads_the_model(worker->model);
    gnn_context_close(context);
    worker->has_trained = trains_a_model_of_its_own(worker->dataset);
    return NULL;
}

static void answer_alone(gnn_model *model) {
    gnn_context *context;
    must(gnn_context_open(model, NULL, &context, NULL));
    for (int number = 0; number < MOLECULES; number++) {
        Molecule molecule;
        make_molecule(&molecule, (uint64_t)number);
        must(answer(context, &molecule, &wanted[number], NULL));
    }
    gnn_context_close(context);
}

// glibc guards the data that locales share with a lock that ThreadSanitizer cannot see.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) {
    return "race:_nl_unload_locale\nrace:__freelocale\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int main(void) {
    gnn_model_options options = molecule_model();
    gnn_model *model;
    gnn_dataset *mutag;
    must(gnn_model_load_with(&options, &model, NULL));
    must(gnn_dataset_open("mutag", "data", &mutag, NULL));
    answer_alone(model);
    check(!have_the_same_bits(&wanted[0], &wanted[1]) && wanted[0].of_edges[0] != 0,
          "the answers differ");

    pthread_t threads[THREADS];
    Worker workers[THREADS];
    pthread_barrier_t opened;
    pthread_barrier_init(&opened, NULL, THREADS + 1);
    for (int t = 0; t < THREADS; t++) {
        workers[t] = (Worker){model, mutag, &opened, .number = t};
        pthread_create(&threads[t], NULL, work, &workers[t]);
    }
    pthread_barrier_wait(&opened);
    gnn_model_close(model); // the last context frees it
    for (int t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        check(workers[t].right == MOLECULES && workers[t].has_read && workers[t].has_trained,
              "thread %d gets the bits of a single thread, and trains on a shared dataset", t);
    }
    gnn_dataset_close(mutag);
    return finish_tests();
}
