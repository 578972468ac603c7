#include "api/call.h"

#include <string.h>

const char *gnn_version(void) {
    return GNNRUN_VERSION;
}

void begin(Call *call) {
    call->error.status = GNN_OK;
    call->error.message[0] = '\0';
    call->pool = new_pool(&system_allocator, &call->error);
}

gnn_status finish(Call *call, gnn_status status, gnn_error *error) {
    pool_clear(&call->pool);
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
    copy_fields(options, given);
    return GNN_OK;
}
