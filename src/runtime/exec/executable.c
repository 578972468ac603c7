#include "runtime/exec/executable.h"
#include "runtime/planner/planner.h"

gnn_status executable_init(Executable *executable, const Dataset *dataset, const Pool *like) {
    *executable = (Executable){0};
    Program *program = &executable->program;
    Schema *schema;
    TRY(program_init(program, NULL, dataset, like));
    TRY_ARRAY(&program->pool, schema, 1);
    program->schema = schema;
    return schema_of_dataset(dataset, &program->pool, schema);
}

void executable_free(Executable *executable) {
    pool_clear(&executable->plan.pool);
    pool_clear(&executable->program.pool);
}

static gnn_status list_constants(Executable *executable, DType dtype) {
    const Program *program = &executable->program;
    Numbers *constants = &executable->constants;
    constants->dtype = dtype;
    TRY_POOL(constants->data,
             pool_array(&executable->plan.pool, program->literal_count + program->count,
                        dtype_bytes(dtype)));
    for (int64_t i = 0; i < program->literal_count; i++)
        set_number(*constants, i, program->literals[i]);
    for (Value v = 0; v < program->count; v++)
        set_number(*constants, program->literal_count + v, program->nodes[v].attributes.a);
    return GNN_OK;
}

gnn_status executable_compile(Executable *executable, PlanRequest request, const Compute *compute,
                              const char *settings) {
    gnn_error *error = executable->program.pool.error;
    request.skipped |= compute->skipped_passes;
    request.stores_bf16 = compute->dtype == DTYPE_BF16;
    request.backend = compute->backend;
    request.verifies = compute->verifies_plans;
    request.settings = DEFAULT_SETTINGS;
    TRY(parse_settings(settings, &request.settings, error));
    TRY(parse_settings(compute->settings, &request.settings, error));
    TRY(plan_make(&executable->plan, &executable->program, request));
    return list_constants(executable, compute->backend->real);
}
