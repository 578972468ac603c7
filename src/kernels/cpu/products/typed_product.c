// Products with a matrix for each edge type. Each run of one type is a plain product.
#include "kernels/cpu/base/segments.h"
#include "kernels/cpu/products/product.h"

// That product, with the weight of the first type.
static Step plain_step(const Step *typed) {
    Step step = *typed;
    step.op = step.op == OP_TYPED_MATMUL   ? OP_MATMUL
              : step.op == OP_TYPED_LINEAR ? OP_LINEAR
                                           : OP_OUTER;
    return step;
}

static const Kernel *kernel_of(const Step *plain) {
    return TIERED(product_kernels)[plain->op];
}

static int64_t weight_height(const Step *step) {
    return step->op == OP_TYPED_MATMUL ? step->in[0].width : step->out.width;
}

static size_t packed_reals(const Step *step) {
    Step plain = plain_step(step);
    return kernel_of(&plain)->packed_reals(&plain) *
           (size_t)(step->in[1].rows / weight_height(step));
}

static void pack(const Step *step, Real *packed) {
    Step plain = plain_step(step);
    for (int64_t row = 0; row < step->in[1].rows; row += weight_height(step)) {
        plain.in[1].data = numbers_of(&step->in[1], row).data;
        kernel_of(&plain)->pack(&plain, packed);
        packed += kernel_of(&plain)->packed_reals(&plain);
    }
}

static size_t scratch_reals(const Step *step, int block_rows) {
    Step plain = plain_step(step);
    return kernel_of(&plain)->scratch_reals(&plain, block_rows);
}

static void multiply(const Block *block) {
    Step plain = plain_step(block->step);
    const int32_t *start = plain.link.start;
    Block run = *block;
    run.step = &plain;
    int64_t types = plain.in[1].rows / weight_height(block->step);
    for (int64_t type = row_of_entry(start, types, block->first), done = 0; done < block->rows;
         type++) {
        int64_t end = start[type + 1] - block->first;
        run.rows = (int)((end < block->rows ? end : block->rows) - done);
        run.in[0].data = row_of(block->in[0], done);
        run.out.data = row_of(block->out, done);
        run.packed = block->packed + (size_t)type * kernel_of(&plain)->packed_reals(&plain);
        if (run.rows) kernel_of(&plain)->run(&run);
        done += run.rows;
    }
}

static void outer(const Block *block) {
    Step plain = plain_step(block->step);
    Block run = *block;
    run.step = &plain;
    int height = block->in[0].width;
    for (Part part = before_parts(block); next_part(block, &part);) {
        run.rows = part.end - part.first;
        for (int k = 0; k < 2; k++) run.in[k].data = row_of(block->in[k], part.first);
        run.out.data = part.is_carried ? block->carry : row_of(block->out, part.segment * height);
        run.out.stride = part.is_carried ? partial_stride(&plain) : block->out.stride;
        if (part.is_fresh) memset(run.out.data, 0, (size_t)height * run.out.stride * sizeof(Real));
        if (run.rows) kernel_of(&plain)->run(&run);
    }
}

const Kernel *const TIERED(typed_kernels)[OP_COUNT] = {
    [OP_TYPED_MATMUL] = &(const Kernel){multiply, packed_reals, pack, scratch_reals},
    [OP_TYPED_LINEAR] = &(const Kernel){multiply, packed_reals, pack, scratch_reals},
    [OP_TYPED_OUTER] = &(const Kernel){.run = outer, .scratch_reals = scratch_reals},
};
