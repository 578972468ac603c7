// Turns a user's choice of device, kernels and threads into a backend.
#include <omp.h>
#include <string.h>

#include "runtime/exec/session.h"

static gnn_status choose_backend(const char *name, const Backend **backend, gnn_error *error) {
    Phrase known = {""};
    for (int rank = 0; (*backend = cpu_backend(rank)); rank++) {
        if (!name || strcmp(name, (*backend)->name) == 0) return GNN_OK;
        known = phrase("%s%s, ", known.text, (*backend)->name);
    }
    *backend = &reference_backend;
    if (name && strcmp(name, reference_backend.name) == 0) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE,
                "there are no kernels '%s' for this processor; choose from %s%s", name, known.text,
                reference_backend.name);
}

// `later` lists the choices that are valid, but that this build does not have.
static gnn_status expect_choice(const char *what, const char *given, const char *only,
                                const char *const *later, gnn_error *error) {
    if (!given || strcmp(given, only) == 0) return GNN_OK;
    while (*later && strcmp(given, *later) != 0) later++;
    return FAIL(error, *later ? GNN_ERROR_UNAVAILABLE : GNN_ERROR_USAGE,
                "this gnnrun has no %s '%s'; it has '%s'", what, given, only);
}

gnn_status choose_compute(const gnn_compute_options *options, Compute *compute, gnn_error *error) {
    TRY(expect_choice("device", options->device, "cpu", (const char *[]){"cuda", NULL}, error));
    TRY(expect_choice("dtype", options->dtype, "f32", (const char *[]){"f64", "bf16", NULL},
                      error));
    if (options->threads < 0 || options->threads > MAX_THREADS) {
        return FAIL(error, GNN_ERROR_USAGE, "threads must be from 1 to %d", MAX_THREADS);
    }
    compute->threads = options->threads ? options->threads : omp_get_max_threads();
    TRY(choose_backend(options->kernels, &compute->backend, error));
    return parse_passes(options->skip_passes, &compute->skipped_passes, error);
}
