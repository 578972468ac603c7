// Kernels that go down columns, through shared memory: the transpose, and the sum over rows.
#include "kernels/cuda/steps.cuh"

namespace {

constexpr int SIDE = 32; // of the square that a block transposes
constexpr int ROWS_PER_THREAD = 16, MOST_CHUNKS = 512;

KERNEL transpose(Matrix x, Matrix out, unsigned squares_across) {
    __shared__ Real square[SIDE][SIDE + 1]; // the odd length spreads a column over the banks
    int top = static_cast<int>(blockIdx.x / squares_across) * SIDE;
    int left = static_cast<int>(blockIdx.x % squares_across) * SIDE;
    int lane = static_cast<int>(threadIdx.x) % SIDE, first = static_cast<int>(threadIdx.x) / SIDE;
    for (int i = first; i < SIDE; i += THREADS / SIDE) {
        if (top + i < out.width && left + lane < x.width) {
            square[i][lane] = fetch(cell(x, top + i, left + lane));
        }
    }
    __syncthreads(); // the square is whole
    for (int i = first; i < SIDE; i += THREADS / SIDE) {
        if (left + i < x.width && top + lane < out.width) {
            store(cell(out, left + i, top + lane), square[lane][i]);
        }
    }
}

ALSO_ON_DEVICE int64_t count_chunks(int64_t rows, int lanes) {
    int64_t chunks = rows / (int64_t{THREADS / lanes} * ROWS_PER_THREAD);
    return chunks < 1 ? 1 : chunks < MOST_CHUNKS ? chunks : MOST_CHUNKS;
}

// A block adds up one chunk of the rows, in one panel, into that chunk's row of `out`. The second
// pass takes those rows as one chunk.
template <Layout LAYOUT>
GATHERING_KERNEL(4)
sum_chunks(Spread spread, int lanes, Matrix x, Count all_rows, bool is_second, Matrix out) {
    __shared__ Quad sums[THREADS];
    Seat seat = take_seat(spread);
    int column = (seat.panel * lanes + seat.lane % lanes) * QUAD;
    int64_t rows = number_of(all_rows), chunks = count_chunks(rows, lanes);
    if (is_second) rows = chunks, chunks = 1;
    if (seat.item >= chunks) return;
    auto first = static_cast<int>(rows * seat.item / chunks);
    int end = column < x.width ? static_cast<int>(rows * (seat.item + 1) / chunks) : 0;
    Quad sum = splat(0);
    for_each_loaded(
        first + seat.lane / lanes, end, THREADS / lanes,
        [&](int row) { return Strip<LAYOUT>(x, column)[row]; },
        [&](Quad quad) { add_scaled(sum, 1, quad); });
    for (int half = THREADS / 2; half >= lanes; half /= 2) {
        if (seat.lane >= half && seat.lane < 2 * half) sums[seat.lane] = sum;
        __syncthreads(); // the upper half has written
        if (seat.lane < half) add_scaled(sum, 1, sums[seat.lane + half]);
    }
    if (seat.lane < lanes && column < x.width) store_quad(out, seat.item, column, sum);
}

int64_t chunks_of(const Operand &x) {
    return count_chunks(x.rows, lanes_for(x.width, 1, WARP));
}

void launch_chunks(Launcher &launcher, Matrix x, Count rows, bool is_second, Matrix out,
                   int64_t chunks) {
    int lanes = lanes_for(x.width, 1, WARP);
    Spread spread(chunks, THREADS, parts_of(x.width, int64_t{lanes} * QUAD));
    with_layout(layout_of(x), [&](auto layout) {
        launcher.launch(sum_chunks<decltype(layout)::value>, spread.blocks(), spread, lanes, x,
                        rows, is_second, out);
    });
}

} // namespace

void launch_transpose(Launcher &launcher, const Step &step) {
    int64_t across = parts_of(step.in[0].width, SIDE);
    launcher.launch(transpose, across * parts_of(step.out.width, SIDE), matrix_of(step.in[0]),
                    matrix_of(step.out), static_cast<unsigned>(across));
}

size_t column_sum_workspace_bytes(const Step &step) {
    return static_cast<size_t>(chunks_of(step.in[0]) * quad_stride(step.out.width)) * sizeof(Real);
}

void launch_column_sum(Launcher &launcher, const Step &step) {
    const Operand &x = step.in[0];
    Matrix out = matrix_of(step.out);
    Matrix partial = matrix_at(launcher.workspace, quad_stride(x.width), x.width);
    int64_t chunks = chunks_of(x);
    launch_chunks(launcher, matrix_of(x), rows_of(x), false, chunks > 1 ? partial : out, chunks);
    if (chunks > 1) launch_chunks(launcher, partial, rows_of(x), true, out, 1);
}
