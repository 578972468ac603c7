// Reads a saved model's schema. The input is its JSON, and then its ids and its examples, each on a
// line. Whatever is accepted must be written and read again unchanged, and make an outline.
#include "runtime/base/locale.h"
#include "runtime/io/weights/schema_json.h"
#include "targets.h"

static gnn_status split_lines(Bytes input, Pool *pool, SchemaText *text) {
    char *rest;
    TRY_ZEROS(pool, rest, (int64_t)input.count + 1);
    if (input.count) memcpy(rest, input.data, input.count);
    text->json = strsep(&rest, "\n");
    text->ids = strsep(&rest, "\n");
    text->seen = rest && *rest ? rest : NULL;
    return GNN_OK;
}

static gnn_status use_schema(const Schema *schema, Pool *pool) {
    SchemaText first, second;
    Schema *again;
    const char **names;
    TRY(schema_write(pool, schema, &first));
    TRY(schema_read(pool, &first, true, &again));
    TRY(schema_write(pool, again, &second));
    REQUIRE(strcmp(first.json, second.json) == 0, second.json);
    for (int32_t t = 0; t < schema->type_count; t++)
        TRY(name_places(&schema->types[t].features.header, pool, &names));
    Dataset outline = {.pool = pool_like(pool), .dtype = DTYPE_F32, .name = "the graph"};
    gnn_status status = dataset_of_schema(schema, &outline);
    pool_clear(&outline.pool);
    return status;
}

bool fuzz_schema(Bytes input, gnn_error *error) {
    Allocator allocator = guarded_allocator;
    allocator.budget = &(Budget){.limit = MEMORY_LIMIT};
    Pool pool = new_pool(&allocator, error);
    Locale locale = enter_utf8();
    SchemaText text;
    Schema *schema;
    bool is_read = succeeded(split_lines(input, &pool, &text), error) &&
                   succeeded(schema_read(&pool, &text, true, &schema), error);
    gnn_status status = is_read ? use_schema(schema, &pool) : GNN_OK;
    REQUIRE(!status || status == GNN_ERROR_MEMORY, error->message);
    leave_locale(locale);
    pool_clear(&pool);
    return is_read;
}
