// A context whose caller has its arrays on the device: the emulator, or a real GPU.
#include <math.h>

#include "hosts.h"

static Accelerator on;
static void *allocations[16];
static int allocation_count;

static void *to_device(const void *from, size_t bytes) {
    void **copy = &allocations[allocation_count++];
    must(on.module->allocate(on.device, bytes ? bytes : 1, copy));
    must(on.module->upload(on.device, *copy, from, bytes));
    return *copy;
}

static void move_matrix(gnn_matrix *matrix) {
    matrix->data = to_device(matrix->data, sizeof(float) * (size_t)(matrix->rows * matrix->width));
    matrix->on_device = true;
}

static gnn_buffer buffer_in(void *answer, size_t offset, int64_t count) {
    return (gnn_buffer){(char *)answer + offset, count, .on_device = true};
}

// The caller's own work stays in the default stream's order, and it never waits for the context.
static void answer_on_device(gnn_context *context, Molecule m, Answer *got) {
    *got = (Answer){0};
    size_t id_bytes = sizeof(int32_t) * (size_t)m.graph.edges;
    m.graph.senders = to_device(m.graph.senders, id_bytes);
    m.graph.receivers = to_device(m.graph.receivers, id_bytes);
    m.graph.on_device = true;
    move_matrix(&m.features);
    move_matrix(&m.edge_features);
    void *there = to_device(got, sizeof *got);
    gnn_buffer output = buffer_in(there, offsetof(Answer, output), OUTPUTS);
    gnn_buffer of_nodes = buffer_in(there, offsetof(Answer, of_nodes), COUNT(got->of_nodes));
    gnn_buffer of_edges = buffer_in(there, offsetof(Answer, of_edges), COUNT(got->of_edges));
    gnn_context_arrays arrays = {sizeof arrays, &m.features, &m.edge_features, &output, &of_nodes,
                                 &of_edges,     NULL};
    must(on.module->lead(on.device, NULL));
    must(gnn_context_set_graph(context, &m.graph, NULL));
    for (int run = 0; run < 3; run++)
        must(gnn_context_run_with(context, &arrays, NULL)); // recorded, and replayed
    must(on.module->follow(on.device, NULL));
    must(on.module->download(on.device, got, there, sizeof *got));
    while (allocation_count) on.module->release(on.device, allocations[--allocation_count]);
}

static bool are_close(const float *got, const float *wanted, int count) {
    bool is_close = true;
    for (int i = 0; i < count; i++)
        is_close &= fabsf(got[i] - wanted[i]) <= 1e-5f + 1e-3f * fabsf(wanted[i]);
    return is_close;
}

static gnn_context *open_on(const char *device) {
    gnn_compute_options compute = {sizeof compute, .device = device, .plan = "precision=f32"};
    gnn_model_options options = molecule_model();
    options.compute = &compute;
    gnn_model *model;
    gnn_context *context;
    must(gnn_model_load_with(&options, &model, NULL));
    must(gnn_context_open(model, NULL, &context, NULL));
    gnn_model_close(model);
    return context;
}

int main(void) {
    Compute compute = open_test_device(DTYPE_F32);
    on = compute.accelerator;
    gnn_context *cpu = open_on("cpu"), *gpu = open_on("cuda");
    for (uint64_t number = 0; number < 6; number++) {
        static Molecule molecule;
        static Answer wanted, copied, direct;
        make_molecule(&molecule, 5 - number);
        must(answer(cpu, &molecule, &wanted, NULL));
        answer_on_device(gpu, molecule, &direct);
        must(answer(gpu, &molecule, &copied, NULL));
        check(have_the_same_bits(&direct, &copied) &&
                  are_close(direct.output, wanted.output, OUTPUTS) &&
                  are_close(direct.of_nodes, wanted.of_nodes, COUNT(wanted.of_nodes)) &&
                  are_close(direct.of_edges, wanted.of_edges, COUNT(wanted.of_edges)),
              "arrays on the device give the CPU's answer for %d nodes", (int)molecule.graph.nodes);
    }
    gnn_context_close(cpu);
    gnn_context_close(gpu);
    close_compute(&compute);
    return finish_tests();
}
