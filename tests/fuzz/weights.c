// Reads safetensors, or what torch.save wrote. The heading is the file's name, and any second line
// asks for doubles.
#include "runtime/io/weights/weights.h"

#include "folder.h"

static void check_tensor(const NamedTensor *tensor) {
    double count = 1;
    REQUIRE(tensor->rank >= 0 && tensor->rank <= MAX_ARRAY_RANK, tensor->name);
    for (int axis = 0; axis < tensor->rank; axis++) count *= (double)tensor->shape[axis];
    REQUIRE(count == (double)tensor->count, tensor->name);
    REQUIRE(pool_array_bytes(tensor->values.data) / dtype_bytes(tensor->values.dtype) >=
                (size_t)tensor->count,
            tensor->name);
    find_alias("conv1.lin.weight", tensor->name);
}

bool fuzz_weights(Bytes input, gnn_error *error) {
    char name[32];
    Bytes heading = unpack_folder(input);
    take_line(&heading, name, sizeof name);
    Allocator allocator = guarded_allocator;
    allocator.budget = &(Budget){.limit = MEMORY_LIMIT};
    Pool pool = new_pool(&allocator, error);
    TensorSet set;
    DType dtype = heading.count ? DTYPE_F64 : DTYPE_F32;
    bool is_read = succeeded(weights_read(&pool, input_path(name), dtype, &set), error);
    for (int i = 0; is_read && i < set.count; i++) check_tensor(&set.tensors[i]);
    pool_clear(&pool);
    return is_read;
}
