#include "runtime/train/checkpoint.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/exec/offload.h"
#include "runtime/io/weights/safetensors.h"

// A tensor is named "slot/parameter". The snapshots are there only once they have been taken.
static const char *const SLOTS[] = {"value", "first_moment", "second_moment", "best_epoch",
                                    "best_run"};
enum { FIRST_SNAPSHOT = 3, SLOT_KINDS = COUNT(SLOTS) };
static const char STEPS[] = "steps", CHECKSUM[] = "checksum";

static void *memory_of(const Instance *instance, int slot) {
    const Parameters *parameters = instance->parameters;
    if (slot >= FIRST_SNAPSHOT) return parameters->snapshots[slot - FIRST_SNAPSHOT];
    return slot ? instance->moments + (slot - 1) * parameters->slot_bytes : parameters->values;
}

// Of the numbers as doubles, in any order of the tensors.
static double checksum_of(const TensorSet *set) {
    enum { RUN = 512 };
    uint32_t total = 0;
    for (const NamedTensor *tensor = set->tensors; tensor < set->tensors + set->count; tensor++) {
        uLong sum = 0;
        for (int64_t i = 0; strcmp(tensor->name, CHECKSUM) != 0 && i < tensor->count; i += RUN) {
            double numbers[RUN];
            int64_t count = tensor->count - i < RUN ? tensor->count - i : RUN;
            copy_numbers((Numbers){numbers, DTYPE_F64}, numbers_from(tensor->values, i), count);
            sum = crc32_z(sum, (const Bytef *)numbers, (size_t)count * sizeof *numbers);
        }
        total += (uint32_t)sum;
    }
    return total;
}

gnn_status checkpoint_write(Instance *instance, const char *path, const char *progress,
                            SchemaText schema, Pool *pool) {
    const Parameters *parameters = instance->parameters;
    TRY(parameters_fetch(parameters));
    if (instance->offload) TRY(offload_fetch_moments(instance));
    TensorSet set = {.progress = progress, .schema = schema};
    TRY_ARRAY(pool, set.tensors, (int64_t)SLOT_KINDS * parameters->count + 2);
    double steps = (double)instance->state.step;
    set.tensors[set.count++] =
        (NamedTensor){STEPS, .count = 1, .is_counter = true, .values = {&steps, DTYPE_F64}};
    for (int slot = 0; slot < SLOT_KINDS; slot++) {
        const void *memory = memory_of(instance, slot);
        for (int32_t i = 0; memory && i < parameters->count; i++) {
            NamedTensor *tensor = &set.tensors[set.count++];
            TRY(parameter_export(parameters, i, memory, pool, tensor));
            TRY_POOL(tensor->name, pool_format(pool, "%s/%s", SLOTS[slot], tensor->name));
        }
    }
    double checksum = checksum_of(&set);
    set.tensors[set.count++] =
        (NamedTensor){CHECKSUM, .count = 1, .is_counter = true, .values = {&checksum, DTYPE_F64}};
    return safetensors_save(pool, &set, path);
}

static int slot_named(const char *name) {
    size_t length = strcspn(name, "/");
    for (int slot = 0; slot < SLOT_KINDS; slot++) {
        if (name[length] && strlen(SLOTS[slot]) == length && !strncmp(name, SLOTS[slot], length))
            return slot;
    }
    return -1;
}

static gnn_status take_tensor(Instance *instance, const NamedTensor *tensor, const char *path,
                              int32_t taken[SLOT_KINDS]) {
    Parameters *parameters = instance->parameters;
    int slot = slot_named(tensor->name);
    const char *name = slot < 0 ? tensor->name : strchr(tensor->name, '/') + 1;
    int32_t index = slot < 0 ? -1 : find_parameter(parameters, name);
    const Parameter *own = index < 0 ? NULL : &parameters->items[index];
    if (!own || own->rank != tensor->rank ||
        memcmp(own->shape, tensor->shape, (size_t)own->rank * sizeof(int64_t)) != 0) {
        return FAIL(parameters->pool.error, GNN_ERROR_DATA,
                    "%s is of another model: it has %s %s, where this one has %s", path, name,
                    shape_phrase(tensor->shape, tensor->rank).text,
                    own ? shape_phrase(own->shape, own->rank).text : "nothing");
    }
    if (!memory_of(instance, slot))
        TRY(parameters_reserve(parameters, (Snapshot)(slot - FIRST_SNAPSHOT)));
    parameter_set(parameters, index, memory_of(instance, slot), tensor->values);
    taken[slot]++;
    return GNN_OK;
}

gnn_status checkpoint_locate(Pool *pool, const char **path, SchemaText *schema) {
    TensorSet set;
    const char *beside;
    TRY_POOL(beside, pool_format(pool, "%s" CHECKPOINT_SUFFIX, *path));
    gnn_status status = safetensors_read_metadata(pool, *path, &set);
    if (!status && !set.progress && access(beside, F_OK) == 0)
        status = safetensors_read_metadata(pool, *path = beside, &set);
    *schema = status || !set.progress ? (SchemaText){0} : set.schema;
    if (status == GNN_ERROR_MEMORY) return status;
    return pool->error->status = GNN_OK;
}

static gnn_status read_file(Instance *instance, Pool *pool, const char *path,
                            const char **progress) {
    Parameters *parameters = instance->parameters;
    TensorSet set;
    // Doubles hold both the count of steps and any run's numbers exactly.
    TRY(weights_read(pool, path, DTYPE_F64, &set));
    if (!set.progress) {
        return FAIL(
            pool->error, GNN_ERROR_DATA,
            "%s holds only weights, and no checkpoint is beside it; --load starts a new run "
            "from weights",
            path);
    }
    int32_t taken[SLOT_KINDS] = {0};
    double steps = 0;
    for (const NamedTensor *tensor = set.tensors; tensor < set.tensors + set.count; tensor++) {
        if (strcmp(tensor->name, STEPS) == 0 && tensor->count == 1) {
            steps = number_at(tensor->values, 0);
        } else if (strcmp(tensor->name, CHECKSUM) == 0 && tensor->count == 1) {
            if (number_at(tensor->values, 0) == checksum_of(&set)) continue;
            return FAIL(pool->error, GNN_ERROR_DATA, "%s is damaged: its checksum is wrong", path);
        } else {
            TRY(take_tensor(instance, tensor, path, taken));
        }
    }
    for (int slot = 0; slot < SLOT_KINDS; slot++) {
        if (taken[slot] == parameters->count || (slot >= FIRST_SNAPSHOT && !taken[slot])) continue;
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "%s is of another model: it has %d parameters, where this one has %d", path,
                    taken[slot], parameters->count);
    }
    if (!(steps >= 1 && steps < 0x1p53))
        return FAIL(pool->error, GNN_ERROR_DATA, "%s is damaged: it has no count of steps", path);
    instance->state.step = (int64_t)steps;
    instance->is_prepared = false; // it may have read a buffer
    TRY_POOL(*progress, pool_string(&instance->pool, set.progress));
    TRY(parameters_send(parameters));
    return instance->offload ? offload_send_moments(instance) : GNN_OK;
}

gnn_status checkpoint_read(Instance *instance, const char *path, const char **progress) {
    Pool pool = pool_like(&instance->pool);
    gnn_status status = read_file(instance, &pool, path, progress);
    pool_clear(&pool);
    return status;
}
