#include "runtime/io/weights/model_summary.h"

#include "runtime/io/weights/weights.h"

gnn_status summarize_model(const char *path, Pool *scratch, const char **json) {
    TensorSet set;
    Schema *schema = NULL;
    int64_t numbers = 0;
    TRY(weights_read(scratch, path, DTYPE_F32, &set));
    gnn_status status = set.schema.json ? schema_read(scratch, &set.schema, true, &schema) : GNN_OK;
    // It is written again, so that all of it has been checked.
    if (!status && schema) status = schema_write(scratch, schema, &set.schema);
    if (status) name_subject(scratch->error, path);
    TRY(status);
    for (int i = 0; i < set.count; i++) numbers += set.tensors[i].count;
    TRY_POOL(*json,
             pool_format(scratch,
                         "{\"version\":%d,\"is_checkpoint\":%s,\"tensors\":%d,\"numbers\":%lld,"
                         "\"knows_its_examples\":%s,\"schema\":%s}",
                         set.version, set.progress ? "true" : "false", set.count,
                         (long long)numbers, schema && !schema->has_unknown_past ? "true" : "false",
                         schema ? set.schema.json : "null"));
    return GNN_OK;
}
