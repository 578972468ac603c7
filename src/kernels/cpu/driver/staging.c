#include "kernels/cpu/driver/staging.h"

static const Operand *operand_of(const Step *step, int k) {
    return k == OUTPUT ? &step->out : &step->in[k];
}

static bool is_staged(const Step *step, int k) {
    const Operand *operand = operand_of(step, k);
    return (k == OUTPUT || k < step->input_count) && operand->dtype == DTYPE_BF16 &&
           operand->by_row;
}

// Operands that share their memory share their copy.
static void stage(Staging *staging, const Group *group, int step, int k) {
    const Operand *operand = operand_of(&group->steps[step], k);
    int32_t column = NOT_STAGED;
    for (int earlier = 0; earlier < step * (OUTPUT + 1) + k; earlier++) {
        int i = earlier / (OUTPUT + 1), j = earlier % (OUTPUT + 1);
        if (staging->column[i][j] == NOT_STAGED ||
            operand_of(&group->steps[i], j)->data != operand->data)
            continue;
        column = staging->column[i][j];
        if (k == OUTPUT && j == OUTPUT) staging->converts[i][j] = false;
        if (k != OUTPUT && j == OUTPUT) staging->is_reread[i] = true;
    }
    staging->converts[step][k] = k == OUTPUT || column == NOT_STAGED;
    staging->column[step][k] = column == NOT_STAGED ? staging->width : column;
    if (column == NOT_STAGED) staging->width += operand->stride;
}

void TIERED(plan_staging)(Staging *staging, const Group *group) {
    staging->width = 0;
    for (int i = 0; i < group->step_count; i++) {
        staging->is_reread[i] = false;
        for (int k = 0; k <= OUTPUT; k++) {
            staging->column[i][k] = NOT_STAGED;
            staging->converts[i][k] = false;
            if (is_staged(&group->steps[i], k)) stage(staging, group, i, k);
        }
    }
}

void TIERED(widen_rows)(Real *copy, const Operand *stored, int64_t first, int rows) {
    const uint16_t *from = numbers_of(stored, first).data;
    size_t count = (size_t)rows * (size_t)stored->stride;
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i += LANES)
        store(copy + i, load_bf16(from + i));
}
