// The tasks of kernels/index_tasks.h. Their atomics are on integers, and no result depends on the
// order in which those land.
#include "kernels/cuda/steps.cuh"

#define READ_DRAWN(place) load(place)
#define WRITE_DRAWN(place, entry) store(place, entry)
#define DRAWING static DEVICE
#include "kernels/edge_draws.h"

namespace {

template <class T = int32_t> DEVICE T input(const IndexTask &task, int k, int64_t i) {
    return load(static_cast<const T *>(task.in[k]) + i);
}

template <class T = int32_t> DEVICE T *output(const IndexTask &task, int k, int64_t i) {
    return static_cast<T *>(task.out[k]) + i;
}

DEVICE int find_row(const IndexTask &task, int entry) {
    int low = 0;
    for (int high = task.number - 1; low < high;) {
        int middle = low + (high - low) / 2;
        if (input(task, 0, middle + 1) <= entry) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

DEVICE void draw(const IndexTask &task, int i) {
    int node = input(task, 1, i), first = input(task, 0, node), end = input(task, 0, node + 1);
    int size = count_drawn(end - first, task.number, task.replaces);
    if (task.kind == TASK_COUNT_DRAWS) return store(output(task, 0, i), size);
    int at = input(task, 2, i);
    bool takes_all = task.number < 0 || (size == end - first && !task.replaces);
    if (!takes_all)
        draw_evenly(stream_of_draw(task.key, node, 0), first, end, size, task.replaces,
                    output(task, 0, at));
    for (int k = 0; k < size; k++) {
        if (takes_all) store(output(task, 0, at + k), first + k);
        store(output(task, 1, at + k), input(task, 3, load(output(task, 0, at + k))));
        store(output<Real>(task, 2, at + k),
              static_cast<Real>(static_cast<float>(end - first) / static_cast<float>(size)));
    }
}

DEVICE void number_node(const IndexTask &task, int i) {
    int node = input(task, 0, i), before = input(task, 1, i);
    if (input(task, 1, i + 1) == before) return;
    store(output(task, 0, node), task.number + before);
    store(output(task, 1, task.number + before), node);
}

DEVICE void add_loop(const IndexTask &task, int row) {
    bool only_counts = task.kind == TASK_COUNT_LOOPED;
    int node = input(task, 1, row), next = only_counts ? 0 : input(task, 3, row);
    for (int j = input(task, 0, row), end = input(task, 0, row + 1); j < end; j++) {
        if (input(task, 2, j) == node) continue;
        if (!only_counts) store(output(task, 0, next), j);
        next++;
    }
    store(output(task, 0, only_counts ? row : next), only_counts ? next + 1 : -1 - row);
}

DEVICE void carry(const IndexTask &task, int i) {
    int origin = input(task, 1, i), row = -1 - origin;
    if (task.kind == TASK_CARRY_SCALES)
        return store(output<Real>(task, 0, i), origin < 0 ? Real{1} : input<Real>(task, 0, origin));
    store(output(task, 0, i), origin >= 0  ? input(task, 0, origin)
                              : task.in[2] ? input(task, 2, row) + task.number
                                           : row);
}

DEVICE void sum_scales(const IndexTask &task, int row) {
    double sum = 0;
    for (int j = input(task, 0, row), end = input(task, 0, row + 1); j < end; j++)
        sum += input<Real>(task, 1, j);
    store(output<Real>(task, 0, row),
          static_cast<Real>(fabs(sum - rint(sum)) < 1e-6 * sum ? rint(sum) : sum));
}

DEVICE void rank_entry(const IndexTask &task, int i) {
    int column = input(task, 0, i), first = input(task, 1, column), position = first;
    for (int j = first, end = input(task, 1, column + 1); j < end; j++)
        position += input(task, 2, j) < i;
    store(output(task, 0, position), i);
    store(output(task, 1, i), position);
}

DEVICE void cut_row(const IndexTask &task, int row) {
    int first = input(task, 0, row), length = input(task, 0, row + 1) - first;
    int parts = count_pieces(length, task.number);
    if (task.kind == TASK_COUNT_PIECES) {
        store(output(task, 0, row), parts);
        store(output(task, 1, row), parts > 1 ? parts : 0);
        return store(output(task, 2, row), parts > 1 ? 1 : 0);
    }
    int slot = input(task, 2, row);
    for (int k = 0; k < parts; k++) {
        store(output<Piece>(task, 0, input(task, 1, row) + k),
              Piece{row, first + cut_at(length, parts, k), first + cut_at(length, parts, k + 1),
                    parts > 1 ? slot + k : NO_SLOT});
    }
    if (parts > 1)
        store(output<SplitRow>(task, 1, input(task, 3, row)), SplitRow{row, slot, parts, 1});
}

KERNEL gather_words(const __grid_constant__ IndexTask task) {
    int64_t word = int64_t{blockIdx.x} * THREADS + threadIdx.x, i = word / task.number;
    if (i >= task.count) return;
    int64_t row = task.in[1] ? input(task, 1, i) : i;
    store(output(task, 0, word), input(task, 0, row * task.number + word % task.number));
}

KERNEL run_task(const __grid_constant__ IndexTask task) {
    auto i = static_cast<int>(blockIdx.x * THREADS + threadIdx.x);
    if (i >= task.count) return;
    switch (task.kind) {
    case TASK_FILL: return store(output(task, 0, i), task.number);
    case TASK_ENUMERATE: return store(output(task, 0, i), i);
    case TASK_FIND_ROWS: return store(output(task, 0, i), find_row(task, i));
    case TASK_COUNT_DRAWS:
    case TASK_DRAW: return draw(task, i);
    case TASK_CLAIM:
        atomicMin(output<unsigned>(task, 0, input(task, 0, i)),
                  static_cast<unsigned>(task.number + i));
        return;
    case TASK_MARK_CLAIMS:
        return store(output(task, 0, i),
                     input(task, 1, input(task, 0, i)) == task.number + i ? 1 : 0);
    case TASK_NUMBER: return number_node(task, i);
    case TASK_FORGET: return store(output(task, 0, input(task, 0, i)), -1);
    case TASK_COUNT_LOOPED:
    case TASK_PLACE_LOOPED: return add_loop(task, i);
    case TASK_CARRY_IDS:
    case TASK_CARRY_SCALES: return carry(task, i);
    case TASK_SUM_SCALES: return sum_scales(task, i);
    case TASK_TALLY:
        return store(output(task, 1, i), atomicAdd(output(task, 0, input(task, 0, i)), 1));
    case TASK_SCATTER:
        return store(output(task, 0, input(task, 1, input(task, 0, i)) + input(task, 2, i)), i);
    case TASK_RANK: return rank_entry(task, i);
    case TASK_COUNT_PIECES:
    case TASK_CUT_PIECES: return cut_row(task, i);
    case TASK_GATHER:
    case TASK_SCAN: return;
    }
}

// Each block scans its own numbers, and gives their total. x[count] is taken as 0.
KERNEL scan_blocks(int32_t *x, int count, int32_t *totals) {
    constexpr int EACH = SCANNED_IN_BLOCK / THREADS;
    __shared__ int of_warps[THREADS / WARP];
    int first = static_cast<int>(blockIdx.x * SCANNED_IN_BLOCK + threadIdx.x * EACH);
    int lane = static_cast<int>(threadIdx.x % WARP), warp = static_cast<int>(threadIdx.x / WARP);
    int own[EACH], sum = 0, before = 0;
    UNROLL for (int k = 0; k < EACH; k++) sum += own[k] =
        first + k < count ? load(x + first + k) : 0;
    for (int distance = 1; distance < WARP; distance *= 2) {
        int other = __shfl_xor_sync(WHOLE_WARP, sum, distance);
        if (lane & distance) before += other;
        sum += other;
    }
    if (lane == 0) of_warps[warp] = sum;
    __syncthreads(); // every warp has given its sum
    for (int earlier = 0; earlier < warp; earlier++) before += of_warps[earlier];
    UNROLL for (int k = 0; k < EACH; k++) {
        if (first + k <= count) store(x + first + k, before);
        before += own[k];
    }
    if (threadIdx.x == THREADS - 1) store(totals + blockIdx.x, before);
}

KERNEL add_earlier_blocks(int32_t *x, int count, const int32_t *totals) {
    auto i = static_cast<int>(blockIdx.x * THREADS + threadIdx.x);
    if (i <= count) store(x + i, load(x + i) + fetch(totals + i / SCANNED_IN_BLOCK));
}

void launch_scan(Launcher &launcher, int32_t *x, int count, int32_t *scratch) {
    int blocks = count / SCANNED_IN_BLOCK + 1;
    launcher.launch(scan_blocks, blocks, x, count, scratch);
    if (blocks == 1) return;
    launch_scan(launcher, scratch, blocks, scratch + blocks + 1);
    launcher.launch(add_earlier_blocks, count / THREADS + 1, x, count, scratch);
}

} // namespace

void launch_index_task(Launcher &launcher, const IndexTask &task) {
    if (task.kind == TASK_SCAN) {
        launch_scan(launcher, static_cast<int32_t *>(task.out[0]), task.count,
                    static_cast<int32_t *>(task.out[1]));
    } else if (task.kind == TASK_GATHER) {
        launcher.launch(gather_words, parts_of(int64_t{task.count} * task.number, THREADS), task);
    } else {
        launcher.launch(run_task, parts_of(task.count, THREADS), task);
    }
}
