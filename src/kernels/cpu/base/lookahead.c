#include "kernels/cpu/base/lookahead.h"

// An operand smaller than this stays in the caches from one step to the next.
static const int64_t CACHED_BYTES = 2 << 20;

static void add_stream(Lookahead *lookahead, const Operand *operand, int64_t first, int64_t end) {
    int64_t row_bytes = operand->stride * (int64_t)dtype_bytes(operand->dtype);
    if (end > operand->rows) end = operand->rows;
    if (operand->local != NOT_LOCAL || operand->index ||
        operand->rows * row_bytes <= CACHED_BYTES || first >= end) {
        return;
    }
    const char *data = operand->data;
    Stream stream = {data + first * row_bytes, data + end * row_bytes};
    for (int i = 0; i < lookahead->count; i++) {
        if (lookahead->streams[i].next == stream.next) return;
    }
    if (lookahead->count < MAX_STREAMS) lookahead->streams[lookahead->count++] = stream;
}

void plan_lookahead(Lookahead *lookahead, const Group *group, int64_t first, int64_t end,
                    int rows) {
    lookahead->count = 0;
    lookahead->due = lookahead->pieces_per_multiply = 0;
    if (first >= end) return;
    float multiplies = 0, bytes = 0;
    for (int i = 0; i < group->step_count; i++) {
        const Step *step = &group->steps[i];
        if (!op_has(step->op, IS_PRODUCT | BY_EDGE_TYPE)) continue;
        multiplies += (float)rows * (float)step->in[0].width * (float)step->out.width;
    }
    if (multiplies == 0) return;
    for (int i = group->step_count - 1; i >= 0; i--) {
        const Step *step = &group->steps[i];
        if (step->over_entries) continue;
        if (step->out.by_row) add_stream(lookahead, &step->out, first, end);
        for (int k = 0; k < step->input_count; k++) {
            const Operand *in = &step->in[k];
            bool is_self =
                k == 0 && step->op == OP_AGGREGATE_SUM && step->attributes.variant == WITH_SELF;
            if (in->by_row || step->op == OP_PAD || is_self) add_stream(lookahead, in, first, end);
        }
    }
    for (int i = 0; i < lookahead->count; i++) {
        bytes += (float)(lookahead->streams[i].end - lookahead->streams[i].next);
    }
    lookahead->pieces_per_multiply = bytes / PIECE_BYTES / multiplies;
}
