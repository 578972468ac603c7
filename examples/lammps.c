/* Runs LAMMPS with a force field: gnnrun-lammps MODEL SETUP.in RUN.in Z...
 * SETUP.in makes the atoms, and RUN.in moves them. Each Z is the atomic number of one atom type.
 * cc lammps.c -o gnnrun-lammps $(pkg-config --cflags --libs gnnrun liblammps) */
#include <gnnrun.h>
#include <lammps/library.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Driver {
    void *lammps;
    gnn_context *context;
    int32_t *element_of_type, *elements;
    int types, room;
} Driver;

/* LAMMPS has no way to hear of a callback's failure. */
static void stop(const char *cause) {
    fprintf(stderr, "gnnrun-lammps: %s\n", cause);
    fflush(NULL);
    _Exit(1);
}

static void check_setup(const Driver *driver) {
    if (lammps_extract_setting(driver->lammps, "ntypes") != driver->types)
        stop("give one atomic number for each atom type");
    if (strcmp(lammps_extract_global(driver->lammps, "units"), "metal") != 0)
        stop("the input needs 'units metal', for a model in eV and angstroms");
}

static void list_elements(Driver *driver, int count) {
    const int *types = lammps_extract_atom(driver->lammps, "type");
    if (count > driver->room) {
        free(driver->elements);
        driver->elements = malloc((size_t)count * sizeof *driver->elements);
        driver->room = count;
    }
    if (count && !driver->elements) stop("out of memory");
    for (int i = 0; i < count; i++) driver->elements[i] = driver->element_of_type[types[i] - 1];
}

/* NOLINTNEXTLINE(readability-non-const-parameter): LAMMPS gives the signature */
static void compute(void *user, int64_t step, int count, int *ids, double **x, double **f) {
    (void)step, (void)ids;
    Driver *driver = user;
    double low[3], high[3], xy, yz, xz;
    gnn_atoms atoms = GNN_ATOMS_INIT;
    lammps_extract_box(driver->lammps, low, high, &xy, &yz, &xz, atoms.periodic, NULL);
    double cell[9] = {high[0] - low[0], 0, 0, xy, high[1] - low[1], 0, xz, yz, high[2] - low[2]};
    list_elements(driver, count);
    atoms.count = count, atoms.elements = driver->elements, atoms.cell = cell;
    atoms.positions = count ? x[0] : NULL;
    gnn_forces result = GNN_FORCES_INIT(count ? f[0] : NULL);
    gnn_error error;
    if (gnn_context_forces(driver->context, &atoms, &result, &error)) stop(error.message);
    const double *v = result.virial;
    lammps_fix_external_set_energy_global(driver->lammps, "gnnrun", result.energy);
    lammps_fix_external_set_virial_global(driver->lammps, "gnnrun",
                                          (double[]){v[0], v[4], v[8], v[1], v[2], v[5]});
}

static void run_file(const Driver *driver, const char *path) {
    lammps_file(driver->lammps, path);
    if (lammps_has_error(driver->lammps)) stop("LAMMPS has failed");
}

int main(int argc, char **argv) {
    static int32_t element_of_type[1000];
    if (argc < 5 || argc > 1004) stop("usage: gnnrun-lammps MODEL SETUP.in RUN.in Z...");
    Driver driver = {.element_of_type = element_of_type, .types = argc - 4};
    for (int t = 0; t < driver.types; t++)
        element_of_type[t] = (int32_t)strtol(argv[4 + t], NULL, 10);

    const char *threads = getenv("OMP_NUM_THREADS"); /* NOLINT(concurrency-mt-unsafe): none yet */
    gnn_context_options options = {sizeof options,
                                   .threads = threads ? (int)strtol(threads, NULL, 10) : 1};
    gnn_model *model;
    gnn_error error;
    if (gnn_model_load(NULL, argv[1], &model, &error) ||
        gnn_context_open(model, &options, &driver.context, &error))
        stop(error.message);

    driver.lammps = lammps_open_no_mpi(1, argv, NULL);
    if (!driver.lammps) stop("LAMMPS did not start");
    /* A rank sees only its own atoms, and a message passes through several layers of neighbours. */
    if (lammps_extract_setting(driver.lammps, "world_size") > 1)
        stop("it runs on one MPI rank; set OMP_NUM_THREADS to use more cores");
    run_file(&driver, argv[2]);
    check_setup(&driver);
    lammps_commands_string(driver.lammps, "atom_modify sort 0 0\n"
                                          "fix gnnrun all external pf/callback 1 1\n"
                                          "fix_modify gnnrun energy yes virial yes\n");
    lammps_set_fix_external_callback(driver.lammps, "gnnrun", compute, &driver);
    run_file(&driver, argv[3]);

    lammps_close(driver.lammps);
    lammps_mpi_finalize();
    free(driver.elements);
    gnn_context_close(driver.context);
    gnn_model_close(model);
    return 0;
}
