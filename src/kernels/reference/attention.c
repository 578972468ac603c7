// Attention over all pairs and its gradient, one pair at a time.
#include <float.h>
#include <string.h>

#include "kernels/reference/elements.h"

typedef struct Head {
    const Step *step;
    const RunState *state;
    AttentionSizes sizes;
    int number;
    double *sums; // the row in progress
} Head;

static double dot(const Head *h, int size, int x, int64_t x_row, int y, int64_t y_row) {
    double sum = 0;
    for (int c = h->number * size; c < (h->number + 1) * size; c++)
        sum += at(&h->step->in[x], x_row, c) * at(&h->step->in[y], y_row, c);
    return sum;
}

static double score(const Head *h, int64_t receiver, int64_t sender) {
    return dot(h, h->sizes.keys, 0, receiver, 1, sender);
}

static double dropped(const Head *h, int64_t receiver, int64_t sender, double x) {
    uint32_t pair = id_of_pair(id_of_row(h->step, receiver), id_of_row(h->step, sender));
    return drop(h->step, h->state, pair * (uint32_t)h->sizes.heads + (uint32_t)h->number, x);
}

// Adds the head's part of a row of an input to the sums, from the column `first` on.
static void add_row(const Head *h, int first, int size, double factor, int input, int64_t row) {
    for (int c = h->number * size; c < (h->number + 1) * size; c++)
        h->sums[first + c] += factor * at(&h->step->in[input], row, c);
}

static void attend(const Head *h, int64_t row, const int32_t *nodes, const int32_t *end) {
    double top = -DBL_MAX, total = 0;
    for (const int32_t *s = nodes; s < end; s++) top = fmax(top, score(h, row, *s));
    for (const int32_t *s = nodes; s < end; s++) total += exp(score(h, row, *s) - top);
    double log_total = total == 0 ? INFINITY : top + log(total);
    h->sums[h->step->in[2].width + h->number] = log_total;
    for (const int32_t *s = nodes; s < end; s++)
        add_row(h, 0, h->sizes.values, dropped(h, row, *s, exp(score(h, row, *s) - log_total)), 2,
                *s);
}

static double coefficient(const Head *h, int64_t receiver, int64_t sender) {
    return exp(score(h, receiver, sender) -
               at(&h->step->in[3], receiver, h->step->in[2].width + h->number));
}

static double score_gradient(const Head *h, int64_t receiver, int64_t sender) {
    double mean = at(&h->step->in[3], receiver, h->step->in[2].width + h->sizes.heads + h->number);
    double own = dropped(h, receiver, sender, dot(h, h->sizes.values, 3, receiver, 2, sender));
    return coefficient(h, receiver, sender) * (own - mean);
}

static void add_gradients(const Head *h, int64_t row, const int32_t *nodes, const int32_t *end) {
    int keys = h->step->in[0].width;
    for (const int32_t *other = nodes; other < end; other++) {
        add_row(h, 0, h->sizes.keys, score_gradient(h, row, *other), 1, *other);
        add_row(h, keys, h->sizes.keys, score_gradient(h, *other, row), 0, *other);
        add_row(h, 2 * keys, h->sizes.values, dropped(h, *other, row, coefficient(h, *other, row)),
                3, *other);
    }
}

void reference_attention(const Step *step, const RunState *state) {
    Head h = {step, state, attention_sizes(step), 0, state->workspace};
    const Link *link = &step->link;
    for (int64_t r = 0; r < step->out.rows; r++) {
        const int32_t *start = link->start + link->entry[r];
        memset(h.sums, 0, (size_t)step->out.width * sizeof *h.sums);
        for (h.number = 0; h.number < h.sizes.heads; h.number++)
            (step->op == OP_ATTEND ? attend : add_gradients)(&h, r, link->index + start[0],
                                                             link->index + start[1]);
        for (int c = 0; c < step->out.width; c++) put(&step->out, r, c, h.sums[c]);
    }
}
