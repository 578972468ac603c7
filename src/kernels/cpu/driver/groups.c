// Runs groups on the threads: deals out their chunks, and adds up the chunks' partial sums.
#include <omp.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/clock.h"
#include "kernels/cpu/base/subnormals.h"
#include "kernels/cpu/driver/schedule.h"
#include "kernels/cpu/products/wide_product.h"

enum { MOST_SUMS_ALONE = 8192 };

static void add_reals(Real *restrict total, const Real *restrict part, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) total[i] += part[i];
}

// Each of `workers` takes its share of the rows of every sum.
static void add_partials(const Schedule *s, const RunState *state, int worker, int workers) {
    for (int i = 0; i < s->step_count; i++) {
        const Step *step = &s->group->steps[i];
        if (sums_segments(step) && i % workers == worker) TIERED(add_carries)(s, state, i);
        if (sums_segments(step) || !op_has(step->op, SUMS_OVER_ROWS)) continue;
        int64_t end = step->out.rows * (worker + 1) / workers;
        for (int64_t r = step->out.rows * worker / workers; r < end; r++) {
            Real *total = (Real *)step->out.data + r * step->out.stride;
            size_t at = s->partial_at[i] + (size_t)r * partial_stride(step);
            memcpy(total, partials_of(s, state, 0) + at, (size_t)step->out.width * sizeof(Real));
            for (int chunk = 1; chunk < s->chunks; chunk++) {
                add_reals(total, partials_of(s, state, chunk) + at, step->out.width);
            }
        }
    }
}

static void run_around_overlap(const Schedule *s, const RunState *state, double *busy_seconds) {
    Overlap *overlap = state->overlap;
#pragma omp parallel num_threads(s->chunks == 1 ? 1 : state->threads)
    {
        FloatMode mode = flush_subnormals();
        int thread = omp_get_thread_num();
        for (int is_early = 1; is_early >= 0; is_early--) {
#pragma omp for schedule(dynamic)
            for (int turn = 0; turn < s->chunks; turn++) {
                int chunk = TIERED(chunk_for_turn)(s, turn);
                if (overlap->is_early(overlap, TIERED(chunk_start)(s, chunk),
                                      TIERED(chunk_start)(s, chunk + 1)) != is_early)
                    continue;
                TIERED(run_chunk)(s, state, chunk, thread, busy_seconds);
                if (thread == 0) overlap->poll(overlap);
            }
            if (thread == 0 && is_early) overlap->pause(overlap);
#pragma omp barrier
        }
        add_partials(s, state, thread, omp_get_num_threads());
        set_float_mode(mode);
    }
}

// A thread starts on the same rows in every group, which its cache still holds. Then it helps the
// others, from the ends of their shares.
static void run_share(const Schedule *s, const RunState *state, atomic_bool *is_taken,
                      double *busy_seconds) {
    int thread = omp_get_thread_num(), threads = omp_get_num_threads();
    int first = s->chunks * thread / threads, own = s->chunks * (thread + 1) / threads - first;
    for (int i = 0; i < s->chunks; i++) {
        int turn = i < own ? first + i : (first + own - 1 - i + s->chunks) % s->chunks;
        if (!is_taken[turn] && !atomic_exchange(&is_taken[turn], true))
            TIERED(run_chunk)(s, state, TIERED(chunk_for_turn)(s, turn), thread, busy_seconds);
    }
}

static void run_group(const Schedule *s, const RunState *state, double *busy_seconds) {
    for (int i = 0; i < s->step_count; i++) {
        if (!s->kernels[i]->pack || s->group->steps[i].packed) continue;
        s->kernels[i]->pack(&s->group->steps[i], (Real *)state->workspace + s->packed_at[i]);
    }
    if (state->overlap) {
        run_around_overlap(s, state, busy_seconds);
        return;
    }
    if (s->chunks == 1 || state->threads == 1) {
        for (int turn = 0; turn < s->chunks; turn++) {
            TIERED(run_chunk)(s, state, TIERED(chunk_for_turn)(s, turn), 0, busy_seconds);
        }
        add_partials(s, state, 0, 1);
        return;
    }
    atomic_bool is_taken[MAX_CHUNKS] = {0};
    // One thread adds a few partial sums sooner than all can meet again.
    bool shares_sums = s->partial_reals * (size_t)s->chunks > MOST_SUMS_ALONE;
#pragma omp parallel num_threads(state->threads)
    {
        FloatMode mode = flush_subnormals();
        run_share(s, state, is_taken, busy_seconds);
        if (shares_sums) {
#pragma omp barrier
            add_partials(s, state, omp_get_thread_num(), omp_get_num_threads());
        }
        set_float_mode(mode);
    }
    if (!shares_sums) add_partials(s, state, 0, 1);
}

// Divides the group's time on the clock among its steps, by the time that threads spent in each.
static void run_timed_group(const Schedule *s, const RunState *state, double *step_seconds) {
    double busy_seconds[MAX_GROUP_STEPS] = {0};
    double start = clock_seconds();
    run_group(s, state, busy_seconds);
    double elapsed = clock_seconds() - start, busy = 0;
    for (int i = 0; i < s->step_count; i++) busy += busy_seconds[i];
    for (int i = 0; busy > 0 && i < s->step_count; i++) {
        step_seconds[i] += elapsed * busy_seconds[i] / busy;
    }
}

static void run_wide_group(const Group *group, const RunState *state, double *step_seconds) {
    double start = step_seconds ? clock_seconds() : 0;
    if (state->overlap) state->overlap->pause(state->overlap);
    TIERED(run_wide_product)(group->steps, state);
    if (step_seconds) *step_seconds += clock_seconds() - start;
}

void TIERED(cpu_run)(const Backend *backend, const Group *groups, int group_count,
                     const RunState *state) {
    FloatMode mode = flush_subnormals();
    double *step_seconds = state->step_seconds;
    for (int g = 0; g < group_count; g++) {
        if (TIERED(is_wide_group)(&groups[g])) {
            run_wide_group(&groups[g], state, step_seconds);
            if (step_seconds) step_seconds++;
            continue;
        }
        Schedule s;
        TIERED(make_schedule)(&s, backend, &groups[g]);
        if (step_seconds) {
            run_timed_group(&s, state, step_seconds);
            step_seconds += groups[g].step_count;
        } else {
            run_group(&s, state, NULL);
        }
    }
    set_float_mode(mode);
}
