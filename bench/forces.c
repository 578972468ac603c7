// Times a force field on atoms that move: forces MODEL ATOMS FORCES THREADS STEPS
// compare_atoms.py writes ATOMS as doubles: the side of a periodic cube or 0, and then each atom's
// atomic number and position. FORCES gets the first step's, and the median time is printed as JSON.
#include <gnnrun.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_ATOMS = 100000, MOST_STEPS = 10000 };

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static gnn_status time_steps(gnn_context *context, gnn_atoms *atoms, double *positions, int steps,
                             FILE *out, gnn_error *error) {
    static double forces[3 * MOST_ATOMS], times[MOST_STEPS];
    gnn_forces result = GNN_FORCES_INIT(forces);
    for (int step = 0; step < steps; step++) {
        double start = now_ms();
        if (gnn_context_forces(context, atoms, &result, error)) return error->status;
        times[step] = now_ms() - start;
        if (!step) fwrite(forces, sizeof(double[3]), (size_t)atoms->count, out);
        for (int64_t i = 0; i < 3 * atoms->count; i++)
            positions[i] += 0.005 * sin(0.1 * step + (double)(i * i));
    }
    qsort(times, (size_t)steps, sizeof *times, ascending);
    printf("{\"ms\": %g, \"edges\": %lld}\n", times[steps / 2], (long long)result.edges);
    return GNN_OK;
}

int main(int argc, char **argv) {
    static double positions[3 * MOST_ATOMS];
    static int32_t elements[MOST_ATOMS];
    double side = 0, row[4];
    int steps = argc == 6 ? (int)strtol(argv[5], NULL, 10) : 0;
    FILE *file = steps > 0 && steps <= MOST_STEPS ? fopen(argv[2], "rb") : NULL;
    if (!file) return 2;
    bool is_periodic = fread(&side, sizeof side, 1, file) && side > 0;
    double cell[9] = {side, 0, 0, 0, side, 0, 0, 0, side};
    gnn_atoms atoms = {
        sizeof atoms, 0, elements, positions, cell, {is_periodic, is_periodic, is_periodic}, 0};
    for (; atoms.count < MOST_ATOMS && fread(row, sizeof row, 1, file); atoms.count++) {
        elements[atoms.count] = (int32_t)row[0];
        for (int axis = 0; axis < 3; axis++) positions[3 * atoms.count + axis] = row[1 + axis];
    }
    fclose(file);
    if (!(file = fopen(argv[3], "wb"))) return 2;
    gnn_context_options options = {sizeof options, .threads = (int)strtol(argv[4], NULL, 10)};
    gnn_model *model = NULL;
    gnn_context *context = NULL;
    gnn_error error;
    if (gnn_model_load(NULL, argv[1], &model, &error) ||
        gnn_context_open(model, &options, &context, &error) ||
        time_steps(context, &atoms, positions, steps, file, &error))
        fprintf(stderr, "forces: %s\n", error.message);
    gnn_context_close(context);
    gnn_model_close(model);
    return fclose(file) || error.status;
}
