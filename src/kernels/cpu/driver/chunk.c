// Runs a chunk of a group block by block, so that what one step writes is still in the cache when
// the next reads it.
#include <string.h>

#include "kernels/clock.h"
#include "kernels/cpu/driver/schedule.h"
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

void TIERED(run_steps)(const Schedule *s, int first, int end, Block *block, Real *locals, int chunk,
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
            TIERED(run_steps)(s, first, end, block, locals, chunk, busy_seconds);
            continue;
        }
        Block entries = *block;
        int64_t last = s->start[block->first + block->rows];
        for (entries.first = s->start[block->first]; entries.first < last;
             entries.first += entries.rows) {
            entries.rows = rows_until(entries.first, last, s->block_entries);
            TIERED(run_steps)(s, first, end, &entries, locals, chunk, busy_seconds);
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

void TIERED(run_chunk)(const Schedule *s, const RunState *state, int chunk, int thread,
                       double *busy_seconds) {
    Real *partials = partials_of(s, state, chunk);
    Real *locals = partials_of(s, state, s->chunks) + (size_t)thread * s->thread_reals;
    Lookahead lookahead;
    memset(partials, 0, s->partial_reals * sizeof(Real));
    Block block = {.state = state, .scratch = locals + s->scratch_at, .lookahead = &lookahead};
    int64_t end = TIERED(chunk_start)(s, chunk + 1);
    if (s->reads_file) ask_for_mapped_rows(s->group, TIERED(chunk_start)(s, chunk), end);
    block.first = block.segments.chunk_first = TIERED(chunk_start)(s, chunk);
    if (s->group->is_sweep || s->segment_start) {
        TIERED(run_tiles)(s, &block, end, locals, chunk, busy_seconds);
        return;
    }
    for (; block.first < end; block.first += s->block_rows) {
        block.rows = rows_until(block.first, end, s->block_rows);
        int64_t next = block.first + block.rows;
        plan_lookahead(block.lookahead, s->group, next, next + rows_until(next, end, s->block_rows),
                       block.rows);
        run_block(s, &block, locals, chunk, busy_seconds);
    }
}
