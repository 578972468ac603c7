// Runs a chunk of a group block by block, so that what one step writes is still in the cache when
// the next reads it.
#include <string.h>

#include "kernels/clock.h"
#include "kernels/cpu/schedule.h"
#include "kernels/paging.h"

enum { UNCACHED_REALS = 2 << 20 }; // an output this large would only push a gather's inputs out

static View view_of(const Schedule *s, const Operand *operand, int32_t staged, const Block *block,
                    Real *locals) {
    View view = {operand->data, (size_t)operand->stride, operand->width, false, NULL};
    int32_t local = staged == NOT_STAGED ? operand->local : s->group->local_width + staged;
    if (local != NOT_LOCAL) {
        view.data = locals + (size_t)local * (size_t)block_size(s, block->step);
        if (block->step->over_entries) view.data += s->entry_locals_at;
    } else if (operand->index) {
        view.index = operand->index + block->first;
    } else if (operand->by_row) {
        view.data = numbers_of(operand, block->first).data;
    } else {
        view.is_bf16 = operand->dtype == DTYPE_BF16;
    }
    return view;
}

static void run_step(const Schedule *s, int i, Block *block, Real *locals, int chunk) {
    const Step *step = block->step = &s->group->steps[i];
    const int32_t *staged = s->staging.column[i];
    const bool *converts = s->staging.converts[i];
    for (int k = 0; k < step->input_count; k++) {
        const Operand *in = &step->in[k];
        block->in[k] = view_of(s, in, staged[k], block, locals);
        if (in->rows == 1 && !in->by_row) block->in[k].stride = 0;
        if (converts[k]) TIERED(widen_rows)(block->in[k].data, in, block->first, block->rows);
    }
    block->carry = partials_of(s, block->state, chunk) + s->partial_at[i];
    if (op_has(step->op, SUMS_OVER_ROWS) && !sums_segments(step)) {
        block->out = (View){block->carry, partial_stride(step), step->out.width, false, NULL};
    } else {
        block->out = view_of(s, &step->out, staged[OUTPUT], block, locals);
    }
    if (step->has_argmax) block->argmax = view_of(s, &step->argmax, NOT_STAGED, block, locals);
    block->packed =
        step->packed ? step->packed : (const Real *)block->state->workspace + s->packed_at[i];
    bool is_large = step->out.rows * step->out.stride > UNCACHED_REALS;
    block->bypasses_cache = s->step_count == 1 && is_large && !converts[OUTPUT];
    // A row's entries end anywhere, and a kernel's last vector would reach those of another block.
    bool would_overrun = step->over_entries && block->rows % BLOCK_UNIT && step->out.by_row &&
                         step->out.local == NOT_LOCAL && step->out.stride <= NARROW_STRIDE;
    Real *stored = block->out.data;
    if (would_overrun) block->out.data = locals + s->spare_at;
    s->kernels[i]->run(block);
    if (would_overrun)
        memcpy(stored, block->out.data, (size_t)block->rows * block->out.stride * sizeof(Real));
    if (!converts[OUTPUT]) return;
    // Later steps must see what later groups will: a mean is to be that of the stored rows.
    s->tier->narrow(numbers_of(&step->out, block->first).data, block->out.data,
                    (size_t)block->rows * (size_t)step->out.stride, s->step_count == 1 && is_large,
                    s->staging.is_reread[i]);
}

static int rows_until(int64_t first, int64_t end, int most) {
    return end - first < most ? (int)(end - first) : most;
}

static void run_steps(const Schedule *s, int first, int end, Block *block, Real *locals, int chunk,
                      double *busy_seconds) {
    for (int i = first; i < end; i++) {
        double start = busy_seconds ? clock_seconds() : 0;
        run_step(s, i, block, locals, chunk);
        if (busy_seconds) {
            double seconds = clock_seconds() - start;
#pragma omp atomic
            busy_seconds[i] += seconds;
        }
    }
}

// Steps over entries that follow each other take the block's entries in blocks of their own.
static void run_block(const Schedule *s, Block *block, Real *locals, int chunk,
                      double *busy_seconds) {
    const Step *steps = s->group->steps;
    for (int first = 0, end = 0; first < s->step_count; first = end) {
        while (end < s->step_count && steps[end].over_entries == steps[first].over_entries) end++;
        if (!steps[first].over_entries) {
            run_steps(s, first, end, block, locals, chunk, busy_seconds);
            continue;
        }
        Block entries = *block;
        int64_t last = s->start[block->first + block->rows];
        for (entries.first = s->start[block->first]; entries.first < last;
             entries.first += entries.rows) {
            entries.rows = rows_until(entries.first, last, s->block_entries);
            run_steps(s, first, end, &entries, locals, chunk, busy_seconds);
        }
    }
}

static void ask_for_mapped_rows(const Group *group, int64_t first, int64_t end) {
    for (const Step *step = group->steps; step < group->steps + group->step_count; step++) {
        if (!step->in[0].is_mapped) continue;
        const int32_t *start = step->over_entries      ? group->entry_start
                               : step->op == OP_GATHER ? NULL
                                                       : step->link.start;
        int64_t from = start ? start[first] : first, to = start ? start[end] : end;
        ask_for_rows(&step->in[0], step->link.index + from, to - from);
    }
}

// ---- Sweeps ----

// Moves on from the segments of the block before.
static void find_segments(const Schedule *s, Block *block) {
    const int32_t *start = s->segment_start;
    Segments *segments = &block->segments;
    int64_t end = block->first + block->rows;
    if (block->first == segments->chunk_first && block->first > 0)
        segments->end = row_of_entry(start, s->segment_count, block->first - 1) + 1;
    segments->first = segments->end - (start[segments->end] > block->first);
    if (end == s->group->rows) segments->end = s->segment_count;
    while (start[segments->end] < end) segments->end++;
}

// The steps that read rows from all over an array, which a tile fetches for the next.
typedef struct Gathers {
    struct {
        const char *data;
        const int32_t *index;
        size_t stride, bytes;
    } items[MAX_STREAMS];
    int count;
} Gathers;

static void list_gathers(const Group *group, Gathers *gathers) {
    gathers->count = 0;
    for (const Step *step = group->steps; step < group->steps + group->step_count; step++) {
        int inputs = step->op == OP_GATHER ? 1 : step->op == OP_SUM_AT_ARGMAX ? 2 : 0;
        for (const Operand *in = step->in; in < step->in + inputs; in++) {
            size_t size = dtype_bytes(in->dtype);
            if (step->is_in_order || operand_bytes(in) < 256 << 10 || gathers->count == MAX_STREAMS) continue;
            gathers->items[gathers->count].data = in->data;
            gathers->items[gathers->count].index = step->link.index;
            gathers->items[gathers->count].stride = (size_t)in->stride * size;
            gathers->items[gathers->count++].bytes = (size_t)in->width * size;
        }
    }
}

static void fetch_rows(const Gathers *gathers, int64_t first, int64_t end) {
    for (int g = 0; g < gathers->count; g++) {
        for (int64_t j = first; j < end; j++) {
            const char *row = gathers->items[g].data + (size_t)gathers->items[g].index[j] * gathers->items[g].stride;
            for (size_t at = 0; at < gathers->items[g].bytes; at += CACHE_LINE) __builtin_prefetch(row + at, 0, 2);
        }
    }
}

static void run_tile(const Schedule *s, Block *block, Real *locals, int chunk, const Gathers *gathers, int next_rows, double *busy_seconds) {
    int64_t next = block->first + block->rows;
    for (int i = 0; i < s->step_count; i++) {
        fetch_rows(gathers, next + next_rows * i / s->step_count, next + next_rows * (i + 1) / s->step_count);
        if (!s->group->steps[i].out.index) run_steps(s, i, i + 1, block, locals, chunk, busy_seconds);
    }
}

void TIERED(run_chunk)(const Schedule *s, const RunState *state, int chunk, int thread,
                       double *busy_seconds) {
    Real *partials = partials_of(s, state, chunk);
    Real *locals = partials_of(s, state, s->chunks) + (size_t)thread * s->thread_reals;
    Lookahead lookahead;
    memset(partials, 0, s->partial_reals * sizeof(Real));
    Block block = {.state = state, .scratch = locals + s->scratch_at, .lookahead = &lookahead};
    int64_t end = TIERED(chunk_start)(s, chunk + 1);
    if (s->reads_file) ask_for_mapped_rows(s->group, TIERED(chunk_start)(s, chunk), end);
    Gathers gathers;
    if (s->group->is_sweep) list_gathers(s->group, &gathers);
    block.first = block.segments.chunk_first = TIERED(chunk_start)(s, chunk);
    // Without any rows, each segment's result must still be cleared.
    for (bool is_due = s->segment_start && !s->group->rows; is_due || block.first < end; is_due = false) {
        block.rows = rows_until(block.first, end, s->block_rows);
        int64_t next = block.first + block.rows;
        int next_rows = rows_until(next, end, s->block_rows);
        if (s->segment_start) find_segments(s, &block);
        plan_lookahead(block.lookahead, s->group, next, next + next_rows, block.rows);
        if (s->group->is_sweep) {
            run_tile(s, &block, locals, chunk, &gathers, next_rows, busy_seconds);
        } else {
            run_block(s, &block, locals, chunk, busy_seconds);
        }
        block.first = next;
    }
}
