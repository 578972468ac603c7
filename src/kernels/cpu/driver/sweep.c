// Runs a chunk of a sweep, tile by tile. A tile is so small that what a step is given must not be
// worked out again for each, and that the rows for the next must be fetched while it runs.
#include "kernels/cpu/driver/schedule.h"

// Moves on from the segments of the tile before.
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

// An array whose rows a step reads in no order.
typedef struct Gather {
    const char *data;
    const int32_t *index;
    size_t stride, bytes;
} Gather;

static int list_gathers(const Group *group, Gather gathers[MAX_STREAMS]) {
    enum { CACHED_BYTES = 256 << 10 };
    int count = 0;
    for (const Step *step = group->steps; step < group->steps + group->step_count; step++) {
        int inputs = step->op == OP_GATHER ? 1 : step->op == OP_SUM_AT_ARGMAX ? 2 : 0;
        for (const Operand *in = step->in; !step->is_in_order && in < step->in + inputs; in++) {
            size_t size = dtype_bytes(in->dtype);
            if (operand_bytes(in) > CACHED_BYTES && count < MAX_STREAMS)
                gathers[count++] = (Gather){in->data, step->link.index, (size_t)in->stride * size,
                                            (size_t)in->width * size};
        }
    }
    return count;
}

// Always inlined, since GCC drops the call of a function that only prefetches.
static inline __attribute__((always_inline)) void fetch_rows(const Gather *gathers, int count,
                                                             int64_t first, int64_t end) {
    for (const Gather *g = gathers; g < gathers + count; g++) {
        for (int64_t j = first; j < end; j++) {
            const char *row = g->data + (size_t)g->index[j] * g->stride;
            for (size_t at = 0; at < g->bytes; at += CACHE_LINE) __builtin_prefetch(row + at, 0, 2);
        }
    }
}

INLINE void advance(View *view, const Operand *operand, int rows) {
    if (operand->index) {
        view->index += rows;
    } else if (operand->by_row && operand->local == NOT_LOCAL) {
        view->data = row_of(*view, rows);
    }
}

// `own` is as the step had it for the tile before.
INLINE void run_again(const Kernel *kernel, Block *own, const Block *tile) {
    const Step *step = own->step;
    for (int k = 0; k < step->input_count; k++) advance(&own->in[k], &step->in[k], own->rows);
    advance(&own->out, &step->out, own->rows);
    own->first = tile->first;
    own->rows = tile->rows;
    own->segments = tile->segments;
    kernel->run(own);
}

void TIERED(run_tiles)(const Schedule *s, Block *tile, int64_t end, Real *locals, int chunk,
                       double *busy_seconds) {
    Gather gathers[MAX_STREAMS];
    Block *blocks = (Block *)(locals + s->blocks_at);
    int gather_count = list_gathers(s->group, gathers), working = 1; // the last step always is
    for (int i = 0; i < s->step_count - 1; i++) working += !s->group->steps[i].out.index;
    int share = (s->block_rows + working - 1) / working;
    // Without any rows, each segment's result must still be cleared.
    for (bool is_first = true; tile->first < end || (is_first && !s->group->rows);
         is_first = false) {
        tile->rows = rows_until(tile->first, end, s->block_rows);
        int64_t next = tile->first + tile->rows,
                after = next + rows_until(next, end, s->block_rows);
        if (s->segment_start) find_segments(s, tile);
        if (s->has_products) plan_lookahead(tile->lookahead, s->group, next, after, tile->rows);
        for (int64_t i = 0, fetched = next; i < s->step_count; i++) {
            if (s->group->steps[i].out.index) continue;
            int64_t due = fetched + rows_until(fetched, after, share);
            fetch_rows(gathers, gather_count, fetched, due);
            fetched = due;
            if (is_first || busy_seconds || s->staging.width) {
                TIERED(run_steps)(s, (int)i, (int)i + 1, tile, locals, chunk, busy_seconds);
                blocks[i] = *tile;
            } else {
                run_again(s->kernels[i], &blocks[i], tile);
            }
        }
        tile->first = next;
    }
}
