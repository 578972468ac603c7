// SpMM and SDDMM on Tensor Cores. A warp has a run of a window's blocks, and the window's rows are
// the 8-wide side of the mma.
//
// An mma does not care which feature or neighbour is called which, as long as its operands agree.
// So each lane takes its fragments straight from one 128-bit load, and nothing goes through shared
// memory.
#include "kernels/cuda/steps.cuh"

namespace {

constexpr int PANEL = 32; // features: a quad for each of a warp's eight groups of lanes

// A number is its nearest tf32 and a rest, of which Tensor Cores take the first 11 bits. This skips
// to_tf32's test for NaN, as the rest of one is NaN in any case.
template <int COUNT> struct Split {
    float high[COUNT], low[COUNT];

    DEVICE explicit Split(const float (&x)[COUNT]) {
        UNROLL for (int i = 0; i < COUNT; i++) {
            high[i] = __uint_as_float((__float_as_uint(x[i]) + 0x1000) & ~0x1fffU);
            low[i] = x[i] - high[i];
        }
    }
};

// PRECISE leaves out only the product of the rests. Tensor Cores truncate as they add, so the long
// sum is then kept outside them.
template <bool PRECISE>
DEVICE void multiply_add(float (&sum)[4], const float (&a)[4], const float (&b)[2],
                         bool b_is_exact) {
    if constexpr (PRECISE) {
        Split<4> left(a);
        Split<2> right(b);
        float product[4] = {};
        if (!b_is_exact) mma(product, left.high, right.low);
        mma(product, left.low, right.high);
        mma(product, left.high, right.high);
        UNROLL for (int i = 0; i < 4; i++) sum[i] += product[i];
    } else {
        mma(sum, {to_tf32(a[0]), to_tf32(a[1]), to_tf32(a[2]), to_tf32(a[3])},
            {to_tf32(b[0]), to_tf32(b[1])});
    }
}

struct Bitmap {
    uint64_t bits;
    int offset;
};

DEVICE Bitmap fetch_bitmap(const Tiles &tiles, int64_t number) {
    return {fetch(tiles.bitmaps + number), fetch(tiles.offsets + number)};
}

DEVICE bool has_bit(Bitmap bitmap, int bit) {
    return bitmap.bits >> bit & 1;
}

DEVICE int packed_position(Bitmap bitmap, int bit) {
    return bitmap.offset + __popcll(bitmap.bits & ((uint64_t{1} << bit) - 1));
}

// ---- SpMM: sums^T (features x rows) += x^T (features x neighbours) graph^T (neighbours x rows)
// ----
//
// Lane (g, t) calls the block's columns 2t and 2t + 1 the mma's neighbours t and t + 4, so that its
// two edge weights are neighbouring bits. Its quad of each gives features g and g + 8 of two mmas.

// What a lane knows of a block before it gathers.
template <int HALVES> struct Outline {
    int2 neighbours;
    Bitmap bitmaps[HALVES];
};

template <int HALVES, int PANELS> struct Operands {
    Quad even[PANELS], odd[PANELS];
    float edge_weights[HALVES][2];
};

template <int HALVES>
DEVICE Outline<HALVES> fetch_outline(const Tiles &tiles, int64_t block, int lane) {
    Outline<HALVES> outline;
    outline.neighbours =
        fetch(reinterpret_cast<const int2 *>(tiles.columns + block * BLOCK_SIDE) + lane % 4);
    UNROLL for (int h = 0; h < HALVES; h++) outline.bitmaps[h] =
        fetch_bitmap(tiles, block * HALVES + h);
    return outline;
}

template <int HALVES, int PANELS, Layout LAYOUT>
DEVICE Operands<HALVES, PANELS> gather(const Outline<HALVES> &outline, const Matrix &x,
                                       const float *edge_weights, int lane, int column) {
    Operands<HALVES, PANELS> operands;
    UNROLL for (int p = 0; p < PANELS; p++) {
        // Features do not mix, so one beyond the width may be anything.
        Strip<LAYOUT> strip(x, column + p * PANEL < x.width ? column + p * PANEL : 0);
        operands.even[p] = strip[outline.neighbours.x];
        operands.odd[p] = strip[outline.neighbours.y];
    }
    UNROLL for (int h = 0; h < HALVES; h++) {
        int position = packed_position(outline.bitmaps[h], 2 * lane);
        UNROLL for (int i = 0; i < 2; i++) {
            bool is_entry = has_bit(outline.bitmaps[h], 2 * lane + i);
            operands.edge_weights[h][i] = !is_entry      ? 0
                                          : edge_weights ? fetch(edge_weights + position)
                                                         : 1;
            position += is_entry;
        }
    }
    return operands;
}

template <bool PRECISE, int HALVES, int PANELS>
DEVICE void add_block(float (&sums)[HALVES][PANELS][2][4], const Operands<HALVES, PANELS> &block,
                      bool is_unweighted) {
    UNROLL for (int p = 0; p < PANELS; p++) {
        UNROLL for (int i = 0; i < QUAD; i += 2) {
            const Quad &even = block.even[p], &odd = block.odd[p];
            const float features[4] = {even.at[i], even.at[i + 1], odd.at[i], odd.at[i + 1]};
            UNROLL for (int h = 0; h < HALVES; h++) {
                multiply_add<PRECISE>(sums[h][p][i / 2], features, block.edge_weights[h],
                                      is_unweighted);
            }
        }
    }
}

template <int HALVES, int PANELS, Layout LAYOUT, bool PRECISE>
GATHERING_KERNEL(HALVES == 1 && PANELS == 1 && LAYOUT != LOOSE ? 3 : 2)
tile_sums(Spread spread, Tiles tiles, Matrix x, const float *edge_weights, Matrix slots) {
    Seat seat = take_seat(spread);
    if (!seat.has_item) return;
    TileRun run = fetch_record(tiles.runs + seat.item);
    int lane = seat.lane, column = seat.panel * PANELS * PANEL + lane / 4 * QUAD;
    float sums[HALVES][PANELS][2][4] = {};
    // A block past the end is the last one again, with edge weights of 0.
    auto outline_of = [&](int block) {
        return fetch_outline<HALVES>(tiles, min(block, run.end - 1), lane);
    };
    auto gather_by = [&](const Outline<HALVES> &outline) {
        return gather<HALVES, PANELS, LAYOUT>(outline, x, edge_weights, lane, column);
    };
    // Two blocks' rows, and the outlines of the next two, are on their way together.
    Outline<HALVES> outlines[2] = {outline_of(run.first), outline_of(run.first + 1)};
    _Pragma("unroll 1") for (int block = run.first; block < run.end; block += 2) {
        auto first = gather_by(outlines[0]), second = gather_by(outlines[1]);
        UNROLL for (int k = 0; k < 2; k++) outlines[k] = outline_of(block + 2 + k);
        UNROLL for (int h = 0; h < HALVES; h++) {
            if (block + 1 == run.end) second.edge_weights[h][0] = second.edge_weights[h][1] = 0;
        }
        add_block<PRECISE>(sums, first, !edge_weights);
        add_block<PRECISE>(sums, second, !edge_weights);
    }
    UNROLL for (int h = 0; h < HALVES; h++) {
        UNROLL for (int p = 0; p < PANELS; p++) {
            const auto &sum = sums[h][p];
            UNROLL for (int i = 0; i < 2; i++) {
                if (column + p * PANEL >= x.width) continue;
                store_quad(slots, run.slot + h * BLOCK_SIDE + lane % 4 * 2 + i, column + p * PANEL,
                           {{sum[0][i], sum[0][i + 2], sum[1][i], sum[1][i + 2]}});
            }
        }
    }
}

// ---- SDDMM: dots (neighbours x rows) += y (neighbours x features) x^T (features x rows) ----
//
// The mma's 16 neighbours are two blocks. Lane (g, t) loads the same quad of neighbour g of each,
// and of row g, which gives features t and t + 4 of two mmas.

struct Dots {
    Matrix x, y;
    int rows;
    float *out;
};

// Any column may be asked for, and those beyond the width are 0.
template <Layout LAYOUT> DEVICE Quad fetch_or_zero(const Matrix &m, int row, int column) {
    Quad quad = Strip<LAYOUT>(m, column < m.width ? column : 0)[row];
    UNROLL for (int i = 0; i < QUAD; i++) quad.at[i] = column + i < m.width ? quad.at[i] : 0;
    return quad;
}

// An infinity does not survive being split in two.
DEVICE float dot_without_tiles(const Dots &dots, int row, int neighbour) {
    float sum = 0;
    _Pragma("unroll 1") for (int c = 0; c < dots.x.width; c++) {
        sum = fmaf(fetch_at(dots.x, row, c), fetch_at(dots.y, neighbour, c), sum);
    }
    return sum;
}

template <int HALVES, Layout LAYOUT, bool PRECISE>
GATHERING_KERNEL(2)
tile_dots(Spread spread, Tiles tiles, Dots dots) {
    Seat seat = take_seat(spread);
    if (!seat.has_item) return;
    TileRun run = fetch_record(tiles.runs + seat.item);
    int g = seat.lane / 4, t = seat.lane % 4;
    _Pragma("unroll 1") for (int64_t block = run.first; block < run.end; block += 2) {
        int blocks = block + 1 < run.end ? 2 : 1;
        const int neighbours[2] = {fetch(tiles.columns + block * BLOCK_SIDE + g),
                                   fetch(tiles.columns + (block + blocks - 1) * BLOCK_SIDE + g)};
        float sums[HALVES][4] = {};
        _Pragma("unroll 2") for (int first = 0; first < dots.x.width; first += 4 * QUAD) {
            int column = first + t * QUAD;
            Quad upper = fetch_or_zero<LAYOUT>(dots.y, neighbours[0], column);
            Quad lower = fetch_or_zero<LAYOUT>(dots.y, neighbours[1], column);
            UNROLL for (int h = 0; h < HALVES; h++) {
                int row = min(run.row + h * BLOCK_SIDE + g, dots.rows - 1);
                Quad own = fetch_or_zero<LAYOUT>(dots.x, row, column);
                UNROLL for (int i = 0; i < QUAD; i += 2) {
                    multiply_add<PRECISE>(
                        sums[h], {upper.at[i], lower.at[i], upper.at[i + 1], lower.at[i + 1]},
                        {own.at[i], own.at[i + 1]}, false);
                }
            }
        }
        UNROLL for (int h = 0; h < HALVES; h++) {
            UNROLL for (int i = 0; i < 4; i++) {
                int which = i / 2, row = 2 * t + i % 2, bit = row * BLOCK_SIDE + g;
                if (which >= blocks) continue;
                Bitmap bitmap = fetch_bitmap(tiles, (block + which) * HALVES + h);
                if (!has_bit(bitmap, bit)) continue;
                float dot = sums[h][i];
                if (!isfinite(dot)) {
                    dot =
                        dot_without_tiles(dots, run.row + h * BLOCK_SIDE + row, neighbours[which]);
                }
                store(dots.out + fetch(tiles.entries + packed_position(bitmap, bit)), dot);
            }
        }
    }
}

// Calls body(halves, layout, precise) with types that hold those as constants.
template <class Body>
void with_variant(const Launcher &launcher, const Tiles &tiles, Layout of_inputs, Body body) {
    with_flag(tiles.height > BLOCK_SIDE, [&](auto tall) {
        with_layout(of_inputs, [&](auto layout) {
            with_flag(!launcher.tf32, [&](auto precise) {
                body(std::integral_constant<int, 1 + decltype(tall)::value>(), layout, precise);
            });
        });
    });
}

} // namespace

void launch_tile_sums(Launcher &launcher, const Tiles &tiles, Matrix x, const float *edge_weights,
                      Matrix slots) {
    with_variant(launcher, tiles, layout_of(x), [&](auto halves, auto layout, auto precise) {
        constexpr int HALVES = decltype(halves)::value;
        constexpr Layout LAYOUT = decltype(layout)::value;
        constexpr bool PRECISE = decltype(precise)::value;
        // Two panels share the decoding of a block, where the registers allow.
        constexpr int MOST = LAYOUT != LOOSE && (HALVES == 1 || !PRECISE) ? 2 : 1;
        int panels = x.width > PANEL ? MOST : 1;
        Spread spread(tiles.run_count, WARP, parts_of(x.width, int64_t{panels} * PANEL));
        launcher.launch(panels == 1 ? tile_sums<HALVES, 1, LAYOUT, PRECISE>
                                    : tile_sums<HALVES, MOST, LAYOUT, PRECISE>,
                        spread.blocks(), spread, tiles, x, edge_weights, slots);
    });
}

void launch_tile_dots(Launcher &launcher, const Step &step) {
    const Tiles &tiles = step.work->tiles;
    Dots dots = {matrix_of(step.in[0]), matrix_of(step.in[1]), static_cast<int>(step.in[0].rows),
                 reals_of(step.out)};
    Spread spread(tiles.run_count, WARP);
    with_variant(launcher, tiles, layout_of(dots.x, dots.y.is_aligned),
                 [&](auto halves, auto layout, auto precise) {
                     launcher.launch(tile_dots<decltype(halves)::value, decltype(layout)::value,
                                               decltype(precise)::value>,
                                     spread.blocks(), spread, tiles, dots);
                 });
}
