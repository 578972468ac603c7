/* Moves a molecule at constant energy, by velocity Verlet: dynamics MODEL START.xyz STEPS
 * The model's units must be eV and angstroms.
 * cc dynamics.c $(pkg-config --cflags --libs gnnrun) */
#include <gnnrun.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ATOMS = 1000, KNOWN = 10 };

static const char *const SYMBOLS[KNOWN] = {"", "H", "He", "Li", "Be", "B", "C", "N", "O", "F"};
static const double MASSES[KNOWN] = {0,     1.008,  4.003,  6.94,   9.012,
                                     10.81, 12.011, 14.007, 15.999, 18.998};
static const double STEP = 0.5;           /* femtoseconds */
static const double MASS_UNIT = 103.6427; /* a dalton, in eV fs^2 / A^2 */

static int32_t elements[MOST_ATOMS];
static double positions[3 * MOST_ATOMS], velocities[3 * MOST_ATOMS], forces[3 * MOST_ATOMS];

/* Returns the number of atoms in the file's first frame, or 0. */
static long read_molecule(FILE *file) {
    char line[4096];
    long count = fgets(line, sizeof line, file) ? strtol(line, NULL, 10) : 0;
    if (count < 1 || count > MOST_ATOMS || !fgets(line, sizeof line, file)) return 0;
    for (long i = 0; i < count; i++) {
        if (!fgets(line, sizeof line, file)) return 0;
        char *symbol = line + strspn(line, " "), *rest = symbol + strcspn(symbol, " \t");
        for (int axis = 0; axis < 3; axis++) positions[3 * i + axis] = strtod(rest, &rest);
        symbol[strcspn(symbol, " \t")] = '\0';
        while (elements[i] < KNOWN && strcmp(symbol, SYMBOLS[elements[i]]) != 0) elements[i]++;
        if (elements[i] % KNOWN == 0) return 0;
    }
    return count;
}

/* Half a step of the velocities. Returns the kinetic energy after it. */
static double kick(long count) {
    double kinetic = 0;
    for (long i = 0; i < 3 * count; i++) {
        double mass = MASSES[elements[i / 3]] * MASS_UNIT;
        velocities[i] += STEP / 2 * forces[i] / mass;
        kinetic += mass * velocities[i] * velocities[i] / 2;
    }
    return kinetic;
}

static gnn_status simulate(gnn_context *context, long count, long steps, gnn_error *error) {
    gnn_atoms atoms = {sizeof atoms, count, elements, .positions = positions};
    gnn_forces result = GNN_FORCES_INIT(forces);
    for (long step = 0; step <= steps; step++) {
        if (gnn_context_forces(context, &atoms, &result, error)) return error->status;
        double kinetic = step ? kick(count) : 0;
        if (step % 100 == 0)
            printf("%8.1f fs  potential %.6f  total %.6f\n", (double)step * STEP, result.energy,
                   result.energy + kinetic);
        kick(count);
        for (long i = 0; i < 3 * count; i++) positions[i] += STEP * velocities[i];
    }
    return GNN_OK;
}

int main(int argc, char **argv) {
    FILE *file = argc == 4 ? fopen(argv[2], "r") : NULL;
    long count = file ? read_molecule(file) : 0;
    if (file) fclose(file);
    if (!count) {
        fputs("usage: dynamics MODEL START.xyz STEPS, for a molecule of the elements H to F\n",
              stderr);
        return 2;
    }
    gnn_model *model = NULL;
    gnn_context *context = NULL;
    gnn_error error;
    if (gnn_model_load(NULL, argv[1], &model, &error) ||
        gnn_context_open(model, NULL, &context, &error) ||
        simulate(context, count, strtol(argv[3], NULL, 10), &error))
        fprintf(stderr, "%s\n", error.message);
    gnn_context_close(context);
    gnn_model_close(model);
    return error.status != GNN_OK;
}
