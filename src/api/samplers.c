// The public functions on samples and ids.
#include "api/call.h"
#include "runtime/data/ids.h"
#include "runtime/sample/subgraphs.h"

struct gnn_sampler {
    Account account;
    gnn_error error;
    Subgraphs source;
};

static gnn_status check_bits(Call *call, int bits) {
    return require(call, bits == 32 || bits == 64, "id_bits must be 32 or 64");
}

static gnn_status check_count(Call *call, int64_t count, bool has_arrays) {
    TRY(require(call, count >= 0 && count <= MAX_ENTRIES,
                "the count is negative, or over the limit on edges"));
    return require(call, !count || has_arrays, "an array is NULL");
}

// Passes on what the sampler has reported.
static gnn_status own(Call *call, const gnn_sampler *sampler, gnn_status status) {
    if (status) call->error = sampler->error;
    return status;
}

static gnn_status open_sampler(Call *call, const gnn_dataset *dataset,
                               const gnn_sampler_options *given, gnn_sampler **opened) {
    gnn_sampler_options options = GNN_SAMPLER_OPTIONS_INIT;
    gnn_sampler *sampler;
    if (opened) *opened = NULL;
    TRY(require(call, dataset && opened,
                "gnn_sampler_open needs a dataset and a place for the sampler"));
    TRY(read_options(call, &options, given, "sampler options"));
    TRY(check_bits(call, options.id_bits));
    TRY(require(call, options.layers <= 0 || options.fanouts, "each layer needs a fanout"));
    TRY(require(call, options.threads >= 0 && options.threads <= MAX_THREADS,
                phrase("threads must be from 1 to %d", MAX_THREADS).text));
    TRY_POOL(sampler, account_open(dataset->account.allocator, dataset->account.budget.limit,
                                   sizeof *sampler, &call->error));
    Pool pool = new_pool(&sampler->account.allocator, &sampler->error);
    Sampling how = {options.layers,  options.fanouts, options.per_relation,
                    options.replace, options.by,      options.fill ? *options.fill : 1};
    gnn_status status = own(call, sampler,
                            subgraphs_init(&sampler->source, &dataset->data, how, options.id_bits,
                                           options.threads ? (int)options.threads : 1, &pool));
    if (status) gnn_sampler_close(sampler);
    if (!status) *opened = sampler;
    return status;
}

gnn_status gnn_sampler_open(const gnn_dataset *dataset, const gnn_sampler_options *options,
                            gnn_sampler **sampler, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, open_sampler(&call, dataset, options, sampler), error);
}

void gnn_sampler_close(gnn_sampler *sampler) {
    if (!sampler) return;
    subgraphs_free(&sampler->source);
    account_close(&sampler->account);
}

// Without a seed, it is the induced one.
static gnn_status make_sample(Call *call, gnn_sampler *sampler, NodeList nodes,
                              const uint64_t *seed, gnn_sample *sample) {
    gnn_sample full;
    TRY(require(call, sampler && is_sized(sample),
                "it needs a sampler, and a sample whose size is set"));
    TRY(check_count(call, nodes.count, nodes.ids));
    TRY(own(call, sampler,
            seed ? subgraphs_draw(&sampler->source, nodes, *seed, &full)
                 : subgraphs_induce(&sampler->source, nodes, &full)));
    copy_fields(sample, &full);
    return GNN_OK;
}

gnn_status gnn_sampler_draw(gnn_sampler *sampler, const void *nodes, const void *types,
                            int64_t count, uint64_t seed, gnn_sample *sample, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(
        &call, make_sample(&call, sampler, (NodeList){nodes, types, count}, &seed, sample), error);
}

gnn_status gnn_sampler_induce(gnn_sampler *sampler, const void *nodes, const void *types,
                              int64_t count, gnn_sample *sample, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, make_sample(&call, sampler, (NodeList){nodes, types, count}, NULL, sample),
                  error);
}

gnn_status gnn_sampler_find_edges(gnn_sampler *sampler, int64_t relation, const void *senders,
                                  const void *receivers, int64_t count, void *edge_ids,
                                  gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status = require(&call, sampler, "the sampler is NULL");
    if (!status) status = check_count(&call, count, senders && receivers && edge_ids);
    if (!status)
        status = own(
            &call, sampler,
            subgraphs_find_edges(&sampler->source, relation, senders, receivers, count, edge_ids));
    return finish(&call, status, error);
}

gnn_status gnn_ids_compact(const void *ids, int64_t count, int id_bits, void *compact,
                           void *distinct, int64_t *distinct_count, gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status = require(&call, distinct_count, "distinct_count is NULL");
    if (!status) status = check_bits(&call, id_bits);
    if (!status) status = check_count(&call, count, ids && compact && distinct);
    if (!status)
        status = compact_ids(ids, count, id_bits, compact, distinct, distinct_count, &call.pool);
    return finish(&call, status, error);
}

gnn_status gnn_ids_by_layer(const void *layer_of, const void *ids, int64_t count, int64_t layers,
                            int id_bits, void *table, void *sizes, gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status = check_bits(&call, id_bits);
    if (!status) status = check_count(&call, layers, sizes);
    if (!status) status = check_count(&call, count, layer_of && (table || !layers));
    if (!status) list_by_layer(layer_of, ids, count, layers, id_bits, table, sizes);
    return finish(&call, status, error);
}
