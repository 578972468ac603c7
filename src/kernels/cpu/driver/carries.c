// Finishes the segments that lie in several chunks; see segments.h.
#include "kernels/cpu/driver/schedule.h"

// The earlier edge wins a tie, and NaN spreads.
static void compare(const Step *step, int64_t segment, Real *carry) {
    Real *best = numbers_of(&step->out, segment).data;
    int32_t *argmax = step->has_argmax ? numbers_of(&step->argmax, segment).data : NULL;
    for (int c = 0; c < step->out.width; c++) {
        bool is_better = step->op == OP_AGGREGATE_MAX ? carry[c] > best[c] : carry[c] < best[c];
        if (is_better && argmax) argmax[c] = carried_argmax(carry, step)[c];
        if (is_better || isnan(carry[c])) best[c] = carry[c];
    }
}

static void add(const Step *step, int64_t segment, const Real *carry) {
    for (int64_t r = 0; r < segment_height(step); r++, carry += partial_stride(step)) {
        Real *total = numbers_of(&step->out, segment * segment_height(step) + r).data;
#pragma omp simd
        for (int c = 0; c < step->out.width; c++) total[c] += carry[c];
    }
}

void TIERED(add_carries)(const Schedule *s, const RunState *state, int step) {
    const Step *own = &s->group->steps[step];
    for (int chunk = 1; chunk < s->chunks; chunk++) {
        int64_t first = TIERED(chunk_start)(s, chunk);
        int64_t segment = row_of_entry(s->segment_start, s->segment_count, first);
        if (first == TIERED(chunk_start)(s, chunk + 1) || s->segment_start[segment] == first)
            continue;
        Real *carry = partials_of(s, state, chunk) + s->partial_at[step];
        if (own->op == OP_AGGREGATE_MAX || own->op == OP_AGGREGATE_MIN) {
            compare(own, segment, carry);
        } else {
            add(own, segment, carry);
        }
    }
}
