// Dense products on CUDA cores. A block computes a square of the result from slabs of the factors
// in shared memory, and its sums go from registers through the chain. A result's terms are added in
// order, so the square's size changes no bit.
#include "kernels/cuda/steps.cuh"

namespace {

constexpr int ACROSS = 16;             // threads along each side of a square
constexpr int PATCH = ACROSS * QUAD;   // the side that they cover with a quad each
constexpr int LEAST_CHUNK = 128;       // terms, where a sum over rows is cut
constexpr int64_t WANTED_BLOCKS = 512; // to fill a large card

struct Factor {
    Matrix matrix;
    bool is_deep_across; // the sum runs along its rows, and not down its columns
    Draws draws;
};

struct Product {
    Factor left, right;
    Count height, depth;
    int width;
    // A sum over rows is cut into up to this many chunks. Each gives `height` rows of `partials`.
    int most_chunks;
    Matrix partials;
    const StepState *state;
};

ALSO_ON_DEVICE int64_t chunk_length(int64_t depth, int most_chunks) {
    return (depth ? parts_of(depth, int64_t{most_chunks} * LEAST_CHUNK) : 1) * LEAST_CHUNK;
}

// A slab has SIDE x DEPTH numbers, so that each thread brings one quad of it.
template <int SIDE> struct Slab {
    static constexpr int DEPTH = THREADS * QUAD / SIDE;
    alignas(QUAD * sizeof(Real)) Real at[DEPTH][SIDE + QUAD];
};

struct Place {
    int side, depth; // of a thread's quad within a slab
};

template <int SIDE> DEVICE Place place_in_slab(const Factor &f) {
    constexpr int DEEP = Slab<SIDE>::DEPTH / QUAD, WIDE = SIDE / QUAD;
    auto t = static_cast<int>(threadIdx.x);
    return f.is_deep_across ? Place{t / DEEP, t % DEEP * QUAD} : Place{t % WIDE * QUAD, t / WIDE};
}

// What lies outside the matrix is 0.
DEVICE Quad fetch_quad(const Factor &f, const StepState *state, int rows, int side, int depth) {
    int row = f.is_deep_across ? side : depth, column = f.is_deep_across ? depth : side;
    if (row >= rows || column >= f.matrix.width) return splat(0);
    Quad quad = load_quad(f.matrix, row, column);
    if (f.draws.dropout.scale != 0)
        quad =
            drop(keys_of(state, f.draws), quad, position_of(f.draws, row, f.matrix.width, column));
    UNROLL for (int i = 1; i < QUAD; i++) quad.at[i] = column + i < f.matrix.width ? quad.at[i] : 0;
    return quad;
}

template <int SIDE> DEVICE void put_quad(Slab<SIDE> &slab, const Factor &f, Quad quad) {
    Place p = place_in_slab<SIDE>(f);
    UNROLL for (int i = 0; i < QUAD; i++)(f.is_deep_across ? slab.at[p.depth + i][p.side]
                                                           : slab.at[p.depth][p.side + i]) =
        quad.at[i];
}

template <int SIDE> DEVICE Quad quad_in(const Slab<SIDE> &slab, int depth, int side) {
    struct alignas(QUAD * sizeof(Real)) Aligned : Quad {};
    return *reinterpret_cast<const Aligned *>(&slab.at[depth][side]);
}

// Sum number (i * PATCHES + j) * QUAD + r is row r of a thread's quads in the patch (i, j).
template <int SIDE, int SUMS>
DEVICE void add_slabs(Quad (&sums)[SUMS], const Slab<SIDE> &left, const Slab<SIDE> &right) {
    constexpr int PATCHES = SIDE / PATCH;
    int down = static_cast<int>(threadIdx.x) / ACROSS * QUAD,
        across = static_cast<int>(threadIdx.x) % ACROSS * QUAD;
    UNROLL for (int k = 0; k < Slab<SIDE>::DEPTH; k++) {
        UNROLL for (int i = 0; i < PATCHES; i++) {
            Quad x = quad_in(left, k, i * PATCH + down);
            UNROLL for (int j = 0; j < PATCHES; j++) {
                Quad y = quad_in(right, k, j * PATCH + across);
                UNROLL for (int r = 0; r < QUAD; r++)
                    add_scaled(sums[(i * PATCHES + j) * QUAD + r], x.at[r], y);
            }
        }
    }
}

template <int SIDE>
GATHERING_KERNEL(2)
multiply(const __grid_constant__ Product p, unsigned squares, const __grid_constant__ Chain chain) {
    constexpr int PATCHES = SIDE / PATCH, SUMS = PATCHES * PATCHES * QUAD,
                  DEPTH = Slab<SIDE>::DEPTH;
    __shared__ Slab<SIDE> lefts[2], rights[2];
    unsigned wide = (static_cast<unsigned>(p.width) + SIDE - 1) / SIDE,
             square = blockIdx.x % squares;
    auto top = static_cast<int>(square / wide * SIDE),
         left = static_cast<int>(square % wide * SIDE);
    auto height = static_cast<int>(number_of(p.height)), end = static_cast<int>(number_of(p.depth));
    int chunk = static_cast<int>(blockIdx.x / squares), first = 0;
    if (p.most_chunks) {
        int64_t length = chunk_length(end, p.most_chunks);
        if (chunk * length >= end) return;
        first = static_cast<int>(chunk * length);
        if (end - first > length) end = static_cast<int>(first + length);
    }
    if (top >= height) return;
    auto next_quad = [&](const Factor &f, int side, int depth) {
        Place place = place_in_slab<SIDE>(f);
        int rows = !f.is_deep_across ? end : &f == &p.left ? height : p.width;
        return fetch_quad(f, p.state, rows, side + place.side, depth + place.depth);
    };
    Quad sums[SUMS] = {}, x = next_quad(p.left, top, first), y = next_quad(p.right, left, first);
    for (int depth = first, turn = 0; depth < end; depth += DEPTH, turn ^= 1) {
        put_quad(lefts[turn], p.left, x);
        put_quad(rights[turn], p.right, y);
        __syncthreads(); // these slabs are whole, and the others are free
        x = next_quad(p.left, top, depth + DEPTH), y = next_quad(p.right, left, depth + DEPTH);
        add_slabs(sums, lefts[turn], rights[turn]);
    }
    // The sums move down in turn, since registers cannot be indexed, and the chain's code is long.
    _Pragma("unroll 1") for (int n = 0; n < SUMS; n++) {
        int row = top + n / QUAD / PATCHES * PATCH + static_cast<int>(threadIdx.x) / ACROSS * QUAD +
                  n % QUAD;
        int column =
            left + n / QUAD % PATCHES * PATCH + static_cast<int>(threadIdx.x) % ACROSS * QUAD;
        if (row < height && column < p.width)
            run_chain(chain, sums[0], int64_t{chunk} * height + row, column);
        UNROLL for (int k = 1; k < SUMS; k++) sums[k - 1] = sums[k];
    }
}

// A team shares the chunks of one quad.
KERNEL add_chunks(Spread spread, const __grid_constant__ Product p,
                  const __grid_constant__ Chain chain) {
    Seat seat = take_seat(spread);
    if (seat.is_warp_idle) return;
    int quads = (p.width + QUAD - 1) / QUAD, column = static_cast<int>(seat.item % quads) * QUAD;
    int64_t row = seat.item / quads, depth = number_of(p.depth);
    auto chunks = static_cast<int>(parts_of(depth, chunk_length(depth, p.most_chunks)));
    Quad sum = splat(0);
    for_each_loaded(
        seat.lane, seat.has_item ? chunks : 0, spread.team,
        [&](int chunk) { return load_quad(p.partials, chunk * p.height.most + row, column); },
        [&](Quad part) { add_scaled(sum, 1, part); });
    sum = sum_across_team(sum, spread.team);
    if (seat.has_item && seat.lane == 0) run_chain(chain, sum, row, column);
}

int64_t count_squares(const Operand &out, int side) {
    return parts_of(out.rows, side) * parts_of(out.width, side);
}

int most_chunks_of(const Step &step) {
    return step.op == OP_OUTER
               ? static_cast<int>(parts_of(WANTED_BLOCKS, count_squares(step.out, PATCH)))
               : 0;
}

int64_t chunks_of(const Step &step) {
    return std::min<int64_t>(most_chunks_of(step), parts_of(step.in[0].rows, LEAST_CHUNK));
}

void launch_squares(Launcher &launcher, const Product &p, const Operand &out, int64_t chunks,
                    const Chain &chain) {
#if !IS_DOUBLE
    int64_t large = count_squares(out, 2 * PATCH);
    if (out.width > PATCH && large >= WANTED_BLOCKS / 2)
        return launcher.launch(multiply<2 * PATCH>, large * chunks, p, static_cast<unsigned>(large),
                               chain);
#endif
    int64_t small = count_squares(out, PATCH);
    launcher.launch(multiply<PATCH>, small * chunks, p, static_cast<unsigned>(small), chain);
}

} // namespace

size_t product_workspace_bytes(const Step &step) {
    if (most_chunks_of(step) < 2) return 0;
    return static_cast<size_t>(chunks_of(step) * step.out.rows * quad_stride(step.out.width)) *
           sizeof(Real);
}

void launch_product(Launcher &launcher, const Step &step, const Chain &chain) {
    constexpr int TEAM = 8;
    const Operand &x = step.in[0], &y = step.in[1], &out = step.out;
    Product p = {{matrix_of(x), step.op != OP_OUTER, draws_of(x)},
                 {matrix_of(y), step.op == OP_LINEAR, draws_of(y)},
                 rows_of(out),
                 step.op == OP_OUTER ? rows_of(x) : Count(x.width),
                 out.width,
                 0,
                 matrix_at(launcher.workspace, quad_stride(out.width), out.width),
                 launcher.state};
    if (most_chunks_of(step) < 2 || chunks_of(step) < 2)
        return launch_squares(launcher, p, out, 1, chain);
    p.most_chunks = most_chunks_of(step);
    launch_squares(launcher, p, out, chunks_of(step), chain_into(p.partials));
    Spread spread(out.rows * parts_of(out.width, QUAD), TEAM);
    launcher.launch(add_chunks, spread.blocks(), spread, p, chain);
}
