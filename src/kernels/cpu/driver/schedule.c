#include "kernels/cpu/driver/schedule.h"

#include <math.h>

#include "kernels/cpu/products/wide_product.h"

enum {
    // That a block's steps touch, counting rereads: about an L2 cache.
    BLOCK_REALS = (640 << 10) / sizeof(Real),
    TILE_REALS = (32 << 10) / sizeof(Real),
    CHUNK_CYCLES = 30000, // less work costs more to hand to another core than it takes
    MAX_SUMMING_CHUNKS = 64,
    MIN_SUMMING_CHUNKS = 24,
    PARTIAL_REALS = 4 << 20, // of all chunks together, where that leaves enough chunks
};

// Loading a whole vector from a short row would also fetch the next cache line, for nothing.
static const Kernel *find_kernel(const Backend *backend, const Step *step) {
    const CpuTier *tier = (const CpuTier *)backend;
    Op op = step->op;
    bool is_narrow = (op_has(op, IS_AGGREGATE | IS_SOFTMAX)) && step->out.stride < LANES &&
                     !takes_entries_in_pairs(step);
    const Kernel *const *const *family =
        (is_narrow && tier->narrower ? tier->narrower : tier)->families;
    while (!(*family)[op]) family++;
    return (*family)[op];
}

size_t TIERED(cpu_pack)(const Backend *backend, const Step *step, void *to) {
    const Kernel *kernel = find_kernel(backend, step);
    if (!op_has(step->op, IS_PRODUCT | BY_EDGE_TYPE) || !kernel->pack) return 0;
    if (to) kernel->pack(step, to);
    return kernel->packed_reals(step) * sizeof(Real);
}

static void add_rough_cost(Schedule *s, const Step *step) {
    double vectors = step->out.width / 8.0 + 0.1, plain = 2 * (vectors + step->in[0].width / 8.0);
    if (step->over_entries) {
        s->entry_cycles += plain;
    } else if (op_has(step->op, IS_AGGREGATE | IS_SOFTMAX) && !s->group->is_sweep) {
        if (!s->start) s->start = step->link.start;
        double entries = step->link.start[s->group->rows];
        s->entry_cycles += (2 + vectors) * (entries + 1) / (s->start[s->group->rows] + 1.0);
        s->row_cycles += 10 + vectors;
    } else if (op_has(step->op, IS_PRODUCT | BY_EDGE_TYPE)) {
        s->row_cycles += vectors * step->in[0].width / 2;
    } else if (op_has(step->op, IS_ATTENTION)) {
        s->row_cycles += plain * count_pairs(step) / (double)(s->group->rows + 1) / 4;
    } else {
        s->row_cycles += plain;
    }
}

static double cycles_before(const Schedule *s, int64_t row) {
    return s->row_cycles * (double)row + (s->start ? s->entry_cycles * s->start[row] : 0);
}

static int choose_block_size(const Group *group, bool of_entries) {
    int64_t reals_per_row = (of_entries ? group->entry_local_width : group->local_width) + 1;
    int64_t most = 2048;
    for (int i = 0; i < group->step_count; i++) {
        const Step *step = &group->steps[i];
        if (step->over_entries && !of_entries && step->out.by_row && step->out.local == NOT_LOCAL)
            reals_per_row += step->out.stride * step->out.rows / (group->rows + 1);
        if (step->over_entries != of_entries) continue;
        if (step->out.by_row && step->out.local == NOT_LOCAL) reals_per_row += step->out.stride;
        for (int k = 0; k < step->input_count; k++) {
            const Operand *in = &step->in[k];
            if (in->by_row && in->local == NOT_LOCAL) reals_per_row += in->stride;
        }
        if (step->out.width > 1 || op_has(step->op, IS_AGGREGATE)) most = 192;
    }
    int64_t rows = BLOCK_REALS / reals_per_row;
    rows = (rows < most ? rows : most) / BLOCK_UNIT * BLOCK_UNIT;
    return rows < BLOCK_UNIT ? BLOCK_UNIT : (int)rows;
}

// A tile's locals are to stay in the first cache. Products do better on more rows, from the second.
static int choose_tile_size(const Schedule *s) {
    enum { LEAST = 32, MOST = 4 * BLOCK_UNIT, VECTOR = 16 };
    int unit = s->has_products ? BLOCK_UNIT : VECTOR;
    int rows = (s->has_products ? BLOCK_REALS / 3 : TILE_REALS) /
               (s->group->local_width + s->staging.width + VECTOR);
    rows = rows < LEAST ? LEAST : rows < MOST ? rows : MOST;
    return rows < unit ? unit : rows / unit * unit;
}

static int choose_chunks(const Schedule *s) {
    // Clearing and adding a chunk's partial sums must stay a small part of its work.
    double least_cycles = CHUNK_CYCLES + 4.0 * (double)s->partial_reals;
    double cycles = cycles_before(s, s->group->rows);
    double chunks = cycles / least_cycles, most = MAX_CHUNKS;
    if (s->partial_reals) {
        most = fmax(MIN_SUMMING_CHUNKS,
                    fmin(MAX_SUMMING_CHUNKS, PARTIAL_REALS / (double)s->partial_reals));
    }
    // An empty chunk would still have its partial sums.
    int count = (int)fmin(fmin(chunks, most), (double)s->group->rows / BLOCK_UNIT + 1);
    return count < 2 ? 1 : count / 2 * 2;
}

void TIERED(make_schedule)(Schedule *s, const Backend *backend, const Group *group) {
    // Field by field: on a small graph, clearing the arrays too would show.
    s->tier = (const CpuTier *)backend;
    s->group = group;
    s->step_count = group->step_count;
    s->has_products = false;
    for (int i = 0; i < s->step_count; i++)
        s->has_products |= op_has(group->steps[i].op, IS_PRODUCT | BY_EDGE_TYPE);
    TIERED(plan_staging)(&s->staging, group);
    s->block_rows = group->is_sweep ? choose_tile_size(s) : choose_block_size(group, false);
    s->block_entries = group->entry_start ? choose_block_size(group, true) : 0;
    s->packed_reals = s->partial_reals = 0;
    s->row_cycles = s->entry_cycles = 0;
    s->start = group->entry_start;
    s->segment_start = NULL;
    s->reads_file = false;
    size_t scratch_reals = 0;
    for (int i = 0; i < s->step_count; i++) {
        const Step *step = &group->steps[i];
        const Kernel *kernel = s->kernels[i] = find_kernel(backend, step);
        s->packed_at[i] = s->packed_reals;
        s->partial_at[i] = s->partial_reals;
        if (kernel->pack && !step->packed)
            s->packed_reals += round_up(kernel->packed_reals(step), CACHE_LINE_REALS);
        if (sums_segments(step)) {
            s->segment_start = step->link.start;
            s->segment_count = step->out.rows / segment_height(step);
            s->partial_reals +=
                (size_t)(segment_height(step) + step->has_argmax) * partial_stride(step);
        } else if (op_has(step->op, SUMS_OVER_ROWS)) {
            s->partial_reals += (size_t)step->out.rows * partial_stride(step);
        }
        size_t scratch =
            kernel->scratch_reals ? kernel->scratch_reals(step, block_size(s, step)) : 0;
        if (scratch > scratch_reals) scratch_reals = scratch;
        add_rough_cost(s, step);
        s->reads_file |= step->in[0].is_mapped;
    }
    s->entry_locals_at = (size_t)(group->local_width + s->staging.width) * (size_t)s->block_rows;
    s->spare_at = s->entry_locals_at + (size_t)group->entry_local_width * (size_t)s->block_entries;
    s->blocks_at = s->spare_at + (size_t)s->block_entries * NARROW_STRIDE;
    size_t blocks = group->is_sweep || s->segment_start ? (size_t)s->step_count : 0;
    s->scratch_at = s->blocks_at + round_up(blocks * sizeof(Block), CACHE_LINE) / sizeof(Real);
    s->thread_reals = round_up(s->scratch_at + scratch_reals + ARRAY_SLACK, CACHE_LINE_REALS);
    s->chunks = choose_chunks(s);
}

size_t TIERED(cpu_workspace_bytes)(const Backend *backend, const Group *group, int threads) {
    if (TIERED(is_wide_group)(group)) return TIERED(wide_workspace_bytes)(threads);
    Schedule s;
    TIERED(make_schedule)(&s, backend, group);
    size_t reals = s.packed_reals + (size_t)s.chunks * s.partial_reals;
    return (reals + (size_t)(s.chunks > 1 ? threads : 1) * s.thread_reals) * sizeof(Real);
}

// Chunks have equal work, so a run of hubs makes a short one.
int64_t TIERED(chunk_start)(const Schedule *s, int chunk) {
    int64_t rows = s->group->rows;
    if (chunk == 0 || chunk == s->chunks) return chunk ? rows : 0;
    double target = cycles_before(s, rows) * chunk / s->chunks;
    int64_t low = 0, high = rows / BLOCK_UNIT;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (cycles_before(s, middle * BLOCK_UNIT + BLOCK_UNIT / 2) < target) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low * BLOCK_UNIT;
}

// Takes chunks from the two sweeps in turn, so that the second finds its neighbours in the cache.
int TIERED(chunk_for_turn)(const Schedule *s, int turn) {
    if (s->chunks == 1 || !s->group->second_sweep) return turn;
    double share = cycles_before(s, s->group->second_sweep) / cycles_before(s, s->group->rows);
    int in_first = (int)(share * s->chunks), done = turn * in_first / s->chunks;
    return (turn + 1) * in_first / s->chunks > done ? done : in_first + turn - done;
}
