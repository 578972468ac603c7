#include "runtime/exec/compute.h"

#include <dlfcn.h>
#include <omp.h>
#include <string.h>

#include "runtime/plan/plan.h"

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

static gnn_status check_dtype(const char *dtype, gnn_error *error) {
    if (!dtype || strcmp(dtype, "f32") == 0) return GNN_OK;
    bool is_valid = strcmp(dtype, "f64") == 0 || strcmp(dtype, "bf16") == 0;
    return FAIL(error, is_valid ? GNN_ERROR_UNAVAILABLE : GNN_ERROR_USAGE,
                "this gnnrun has no dtype '%s'; it has 'f32'", dtype);
}

// The module stays loaded, as CUDA's runtime does not survive being unloaded.
static gnn_status open_cuda(Accelerator *opened, gnn_error *error) {
    void *library = dlopen(CUDA_MODULE_FILE, RTLD_NOW | RTLD_LOCAL);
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
                    "the CUDA module, %s, belongs to another build of gnnrun", CUDA_MODULE_FILE);
    }
    opened->module = module;
    return module->open(&opened->device, error);
}

gnn_status open_compute(const gnn_compute_options *options, Compute *compute, gnn_error *error) {
    const char *device = options->device ? options->device : "cpu";
    bool is_cuda = strcmp(device, "cuda") == 0;
    if (!is_cuda && strcmp(device, "cpu") != 0) {
        return FAIL(error, GNN_ERROR_USAGE, "there is no device '%s'; choose from cpu, cuda",
                    device);
    }
    TRY(check_dtype(options->dtype, error));
    if (options->threads < 0 || options->threads > MAX_THREADS) {
        return FAIL(error, GNN_ERROR_USAGE, "threads must be from 1 to %d", MAX_THREADS);
    }
    *compute = (Compute){.threads = options->threads ? options->threads : omp_get_max_threads(),
                         .settings = options->plan};
    PlanSettings checked = DEFAULT_SETTINGS;
    TRY(parse_settings(options->plan, &checked, error));
    TRY(parse_passes(options->skip_passes, &compute->skipped_passes, error));
    if (!is_cuda) return choose_backend(options->kernels, &compute->backend, error);
    if (options->kernels) {
        return FAIL(error, GNN_ERROR_USAGE,
                    "the kernels '%s' are for the CPU, and the device is cuda", options->kernels);
    }
    TRY(open_cuda(&compute->accelerator, error));
    compute->backend = &compute->accelerator.module->backend;
    return GNN_OK;
}

void close_compute(Compute *compute) {
    if (compute->accelerator.device)
        compute->accelerator.module->close(compute->accelerator.device);
}
