#include "runtime/exec/compute.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/plan/plan.h"
#include "runtime/planner/planner.h"

static gnn_status choose_backend(const char *name, Compute *compute, gnn_error *error) {
    Phrase known = {""};
    const Backend **backend = &compute->backend;
    for (int rank = 0; (*backend = cpu_backend(compute->dtype, rank)); rank++) {
        if (!name || strcmp(name, (*backend)->name) == 0) return GNN_OK;
        known = phrase("%s%s, ", known.text, (*backend)->name);
    }
    *backend = reference_backend(compute->dtype);
    if (!name || strcmp(name, (*backend)->name) == 0) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE,
                "there are no kernels '%s' for this processor and dtype; choose from %s%s", name,
                known.text, (*backend)->name);
}

gnn_status parse_dtype(const char *name, DType *dtype, gnn_error *error) {
    static const char *const names[] = {
        [DTYPE_F32] = "f32", [DTYPE_F64] = "f64", [DTYPE_BF16] = "bf16"};
    for (*dtype = DTYPE_F32; *dtype <= DTYPE_BF16; ++*dtype) {
        if (!name || strcmp(name, names[*dtype]) == 0) return GNN_OK;
    }
    return FAIL(error, GNN_ERROR_USAGE, "there is no dtype '%s'; choose from f32, f64, bf16", name);
}

// The module stays loaded, as CUDA's runtime does not survive being unloaded.
static gnn_status open_cuda(DType dtype, Accelerator *opened, gnn_error *error) {
    const char *file = dtype == DTYPE_F64 ? CUDA_F64_MODULE_FILE : CUDA_MODULE_FILE;
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return FAIL(error, GNN_ERROR_UNAVAILABLE,
                    "the device 'cuda' needs gnnrun's CUDA module, which is built where nvcc is "
                    "found, and it cannot be loaded: %s",
                    dlerror());
    }
    const DeviceModule *module = dlsym(library, DEVICE_MODULE_SYMBOL);
    if (!module || strcmp(module->version, GNNRUN_VERSION) != 0 ||
        module->step_bytes != sizeof(Step)) {
        return FAIL(error, GNN_ERROR_UNAVAILABLE,
                    "the CUDA module, %s, belongs to another build of gnnrun", file);
    }
    opened->module = module;
    return module->open(opened->card, &opened->device, error);
}

// Takes "cuda" or "cuda:N".
static bool parse_card(const char *device, const Ranks *ranks, CardChoice *card) {
    enum { MOST_DIGITS = 4 };
    *card = ranks ? (CardChoice){ranks->job.local_rank, true} : (CardChoice){CURRENT_CARD, false};
    if (strncmp(device, "cuda:", strlen("cuda:")) != 0) return strcmp(device, "cuda") == 0;
    const char *number = device + strlen("cuda:");
    size_t digits = strspn(number, "0123456789");
    *card = (CardChoice){(int)strtol(number, NULL, 10), false};
    return digits > 0 && digits <= MOST_DIGITS && !number[digits];
}

gnn_status open_compute(const gnn_compute_options *options, const Ranks *ranks, Compute *compute,
                        gnn_error *error) {
    const char *device = options->device ? options->device : "cpu";
    CardChoice card;
    bool is_cuda = parse_card(device, ranks, &card);
    if (!is_cuda && strcmp(device, "cpu") != 0) {
        return FAIL(
            error, GNN_ERROR_USAGE,
            "there is no device '%s'; choose from cpu, cuda, or cuda:N for the card numbered N",
            device);
    }
    if (options->threads < 0 || options->threads > MAX_THREADS) {
        return FAIL(error, GNN_ERROR_USAGE, "threads must be from 1 to %d", MAX_THREADS);
    }
    *compute = (Compute){.threads = options->threads ? options->threads : omp_get_max_threads(),
                         .has_all_cores = !options->threads && !getenv("OMP_NUM_THREADS"),
                         .verifies_plans = getenv("GNNRUN_VERIFY_PLANS") != NULL,
                         .settings = options->plan};
    TRY(parse_dtype(options->dtype, &compute->dtype, error));
    PlanSettings checked = DEFAULT_SETTINGS;
    TRY(parse_settings(options->plan, &checked, error));
    TRY(parse_passes(options->skip_passes, &compute->skipped_passes, error));
    if (!is_cuda) return choose_backend(options->kernels, compute, error);
    if (options->kernels) {
        return FAIL(error, GNN_ERROR_USAGE,
                    "the kernels '%s' are for the CPU, and the device is cuda", options->kernels);
    }
    compute->accelerator.card = card;
    TRY(open_cuda(compute->dtype, &compute->accelerator, error));
    compute->backend = &compute->accelerator.module->backend;
    return GNN_OK;
}

void close_compute(Compute *compute) {
    if (compute->accelerator.device)
        compute->accelerator.module->close(compute->accelerator.device);
}
