// The counts that `gnnrun info` prints, and the checksums that tell one dataset from another.
#include <math.h>
#include <zlib.h>

#include "kernels/hash.h"
#include "runtime/data/encoding.h"

// Adds a hash for each edge and subtracts one for its reverse. That takes no memory, and a
// directed graph passes with a chance of 2^-64.
bool is_symmetric(const Dataset *dataset) {
    if (dataset->share.whole_start) return dataset->share.is_symmetric;
    const Csr *edges = &dataset->edges;
    uint64_t balance = 0;
    for (uint64_t node = 0; node < (uint64_t)dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            uint64_t sender = (uint64_t)edges->index[j];
            balance += mix64(sender << 32 | node) - mix64(node << 32 | sender);
        }
    }
    return balance == 0;
}

uint32_t fingerprint(const Dataset *dataset) {
    const Csr *edges = &dataset->edges;
    uLong sum =
        crc32_z(0, (const Bytef *)edges->index, (size_t)csr_entries(edges) * sizeof(int32_t));
    for (const NodeType *type = dataset->types; type < dataset->types + dataset->type_count;
         type++) {
        const Features *x = &type->features;
        size_t count =
            is_sparse(x) ? (size_t)csr_entries(&x->sparse) : (size_t)type->count * (size_t)x->width;
        if (count) sum = crc32_z(sum, x->values.data, count * dtype_bytes(x->values.dtype));
    }
    const EdgeSet *set = dataset->edge_sets;
    if (set->vectors)
        sum = crc32_z(sum, set->vectors, 3 * (size_t)set->count * dtype_bytes(dataset->dtype));
    return (uint32_t)sum;
}

uint64_t fingerprint_of_examples(const Dataset *dataset) {
    size_t count = (size_t)dataset->examples * (size_t)dataset->target_width;
    uint64_t sum = dataset->roles ? crc32_z(0, dataset->roles, (size_t)dataset->examples) : 0;
    for (size_t i = 0; i < count; i++) {
        double target = number_at(dataset->targets, (int64_t)i);
        if (isnan(target)) target = INFINITY; // of which there is only one
        uint64_t bits;
        memcpy(&bits, &target, sizeof bits);
        sum = mix64(sum + bits);
    }
    if (dataset->atoms.is_force_field)
        sum = add_checksum(sum, dataset->atoms.forces, (size_t)dataset->nodes * sizeof(double[3]));
    return sum;
}

uint64_t add_checksum(uint64_t sum, const void *data, size_t bytes) {
    return mix64(sum) + (data ? crc32_z(0, data, bytes) : 0);
}

uint64_t checksum_of_edges(const Dataset *dataset) {
    size_t count = (size_t)csr_entries(&dataset->edges), real = dtype_bytes(dataset->dtype);
    uint64_t sum = add_checksum(0, dataset->edges.start, (size_t)dataset->nodes * sizeof(int32_t));
    sum = add_checksum(sum, dataset->edge_weight.data, count * real);
    sum = add_checksum(sum, dataset->edge_type, count * sizeof(int32_t));
    for (const EdgeSet *set = dataset->edge_sets; set < dataset->edge_sets + dataset->set_count;
         set++) {
        sum =
            add_checksum(sum, set->attr.data, (size_t)set->count * (size_t)set->attr_width * real);
        for (int k = 0; k < CHANCE_KINDS; k++)
            sum = add_checksum(sum, set->chances[k], (size_t)set->count * real);
    }
    return sum;
}

uint64_t checksum_of_examples(const Dataset *dataset) {
    size_t count = (size_t)dataset->examples;
    Numbers targets = dataset->targets;
    return add_checksum(add_checksum(0, dataset->labels, count * sizeof(int32_t)), targets.data,
                        count * (size_t)dataset->target_width * dtype_bytes(targets.dtype));
}

gnn_status dataset_describe(const Dataset *dataset, Pool *scratch, gnn_dataset_info *info) {
    const Csr *edges = &dataset->edges;
    const NodeType *type = &dataset->types[dataset->target_type];
    *info = (gnn_dataset_info){
        .size = sizeof *info,
        .nodes = dataset->nodes,
        .edges = csr_entries(edges),
        .features = encoded_width(&type->header, type->features.width),
        .classes = dataset->target_kind == TARGETS_INTEGER ? dataset->classes : 0,
        .graphs = dataset->members.rows,
        .symmetric = is_symmetric(dataset),
        .node_types = dataset->type_count,
        .relations = dataset->relations,
    };
    bool *has_neighbour;
    TRY_ZEROS(scratch, has_neighbour, dataset->nodes);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            if (edges->index[j] == node) {
                info->self_loops++;
            } else {
                has_neighbour[node] = has_neighbour[edges->index[j]] = true;
            }
        }
    }
    for (int32_t node = 0; node < dataset->nodes; node++) info->isolated += !has_neighbour[node];
    return GNN_OK;
}
