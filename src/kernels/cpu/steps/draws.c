// The kernels that draw random numbers: dropout, noise and the shuffle of rows.
#include "kernels/cpu/base/tier.h"
#include "kernels/cpu/base/vector_draws.h"
#include "kernels/cpu/base/vector_math.h"

static void drop(const Block *block) {
    Dropout dropout = dropout_for(block->step, block->state);
    const uint32_t *ids = block->step->row_ids;
    View x = block->in[0], out = block->out;
    DrawVec lanes = __builtin_convertvector(lane_numbers(), DrawVec);
    int rows = block->rows;
    int64_t first = block->first;
    if (out.width == 1) {
        for (int r = 0; r < rows; r += LANES) {
            DrawVec positions =
                ids ? (DrawVec) * (const IdVec *)(ids + first + r) : lanes + (uint32_t)(first + r);
            store(out.data + r, dropped(load(x.data + r), positions, dropout));
        }
        return;
    }
    int r = 0;
#if LANES == 16
    for (; out.stride == 8 && x.stride == 8 && r + 2 <= rows; r += 2) { // two rows to a vector
        DrawVec pair = ids ? (DrawVec)pick_lanes(load(ids + first + r), lane_numbers() >> 3)
                           : (lanes >> 3) + (uint32_t)(first + r);
        store(row_of(out, r),
              dropped(load(row_of(x, r)), (lanes & 7) + pair * (uint32_t)out.width, dropout));
    }
#endif
    for (; r < rows; r++) {
        uint32_t id = ids ? ids[first + r] : (uint32_t)(first + r);
        DrawVec positions = lanes + id * (uint32_t)out.width;
        for (int c = 0; c < out.width; c += LANES, positions += LANES) {
            Vec kept = dropped(load(row_of(x, r) + c), positions, dropout);
            store_narrow(row_of(out, r) + c, kept, LANES > 8 ? out.stride : LANES);
        }
    }
}

INLINE Vec uniform(DrawVec positions, Dropout keys) {
    DROPOUT_DRAW(positions, keys);
    return UNIFORM_OF(__builtin_convertvector((IdVec)(positions >> UNIFORM_SHIFT), Vec));
}

static void noise(const Block *block) {
    Dropout first = dropout_for(block->step, block->state), second = second_draw(first);
    const uint32_t *ids = block->step->row_ids;
    View out = block->out;
    for (int r = 0; r < block->rows; r++) {
        uint32_t id = ids ? ids[block->first + r] : (uint32_t)(block->first + r);
        DrawVec positions =
            __builtin_convertvector(lane_numbers(), DrawVec) + id * (uint32_t)out.width;
        for (int c = 0; c < out.width; c += LANES, positions += LANES) {
            Vec radius = square_root(-2 * vec_log(uniform(positions, first)));
            Vec angle = (Real)(2 * M_PI) * uniform(positions, second);
            store_narrow(row_of(out, r) + c, radius * vec_sine(angle, 1), out.stride);
        }
    }
}

static void shuffle(const Block *block) {
    const Step *step = block->step;
    Dropout keys = dropout_for(step, block->state);
    View x = block->in[0], out = block->out;
    for (int r = 0; r < block->rows; r++) {
        uint32_t place = shuffled_place(keys, (uint32_t)step->link.index[block->first + r],
                                        (uint32_t)step->out.rows, step->attributes.b != 0);
        size_t from = (size_t)step->link.entry[place] * x.stride;
        for (int c = 0; c < out.width; c += LANES)
            store_narrow(row_of(out, r) + c, load_at(x.data, from + (size_t)c, holds_bf16(x)),
                         out.stride);
    }
}

const Kernel *const TIERED(drawing_kernels)[OP_COUNT] = {
    [OP_DROPOUT] = &(const Kernel){.run = drop},
    [OP_NOISE] = &(const Kernel){.run = noise},
    [OP_SHUFFLE] = &(const Kernel){.run = shuffle},
};
