#include "api/call.h"

#include <string.h>

#include "runtime/base/forking.h"

const char *gnn_version(void) {
    return GNNRUN_VERSION;
}

void begin(Call *call) {
    prepare_for_forks();
    call->error.status = GNN_OK;
    call->error.message[0] = '\0';
    call->ranks = NULL;
    call->allocator = system_allocator;
    call->pool = new_pool(&call->allocator, &call->error);
}

void begin_on(Call *call, const Account *handle) {
    begin(call);
    if (handle) call->allocator = without_budget(handle);
}

gnn_status finish(Call *call, gnn_status status, gnn_error *error) {
    pool_clear(&call->pool);
    status = ranks_settle(call->ranks, status, &call->error);
    if (error) set_error(error, status, "%s", status ? call->error.message : "");
    return status;
}

void copy_fields(void *to, const void *from) {
    size_t to_size = *(const size_t *)to, from_size = *(const size_t *)from;
    size_t shared = to_size < from_size ? to_size : from_size;
    memcpy((size_t *)to + 1, (const size_t *)from + 1, shared - sizeof(size_t));
}

gnn_status read_options(Call *call, void *options, const void *given, const char *name) {
    if (!given) return GNN_OK;
    if (!is_sized(given))
        return FAIL(&call->error, GNN_ERROR_USAGE, "the size of the %s is not set", name);
    for (size_t i = *(size_t *)options; i < *(const size_t *)given; i++) {
        if (!((const char *)given)[i]) continue;
        return FAIL(&call->error, GNN_ERROR_UNAVAILABLE,
                    "the %s has a field set that is newer than gnnrun " GNNRUN_VERSION, name);
    }
    copy_fields(options, given);
    return GNN_OK;
}

gnn_status read_host(Call *call, const gnn_host *given, gnn_host *host) {
    *host = (gnn_host)GNN_HOST_INIT;
    TRY(read_options(call, host, given, "host"));
    TRY(require(call, !host->allocate == !host->release,
                "a host needs both allocate and release, or neither"));
    for (const gnn_function *function = host->functions; function && function->name; function++)
        TRY(require(call, function->call, "each of a host's functions needs a `call`"));
    TRY(parse_limits(host->limits, &call->allocator.limits, &call->error));
    return require(call, host->script_seconds >= 0, "script_seconds must not be negative");
}

gnn_status read_run_options(Call *call, const gnn_run_options *given, gnn_run_options *options) {
    *options = (gnn_run_options)GNN_RUN_OPTIONS_INIT;
    TRY(read_options(call, options, given, "run options"));
    TRY(require(call, options->runs >= 0, "runs must not be negative"));
    return require(call, options->folds == 0 || options->folds >= 2, "folds must be at least 2");
}

gnn_status open_shell(Call *call, const gnn_dataset *dataset, const gnn_shell_options *given,
                      Shell **shell) {
    gnn_shell_options options = GNN_SHELL_OPTIONS_INIT;
    gnn_compute_options compute = GNN_COMPUTE_OPTIONS_INIT;
    gnn_host host;
    TRY(read_options(call, &options, given, "shell options"));
    TRY(read_options(call, &compute, options.compute, "compute options"));
    TRY(read_host(call, options.host, &host));
    options.compute = &compute;
    options.host = &host;
    return shell_open(dataset ? &dataset->data : NULL, &options, shell, &call->error);
}
