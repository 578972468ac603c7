#include "runtime/exec/transfer.h"

#include "runtime/exec/offload.h"

void copy_rows(const Operand *planned, UserRows user, const int32_t *places, bool is_inward) {
    for (int64_t r = 0; r < planned->rows; r++) {
        int64_t place = places ? places[r] : r;
        if (place >= user.rows) continue;
        Numbers own = numbers_of(planned, r),
                theirs = numbers_from(user.numbers, place * user.row_stride);
        if (user.column_stride == 1) {
            copy_numbers(is_inward ? own : theirs, is_inward ? theirs : own, planned->width);
            continue;
        }
        for (int32_t c = 0; c < planned->width; c++) {
            Numbers cell = numbers_from(theirs, c * user.column_stride),
                    own_cell = numbers_from(own, c);
            copy_numbers(is_inward ? own_cell : cell, is_inward ? cell : own_cell, 1);
        }
    }
}

static gnn_status find_places(Batch *batch, Type type, RowOrder order, const int32_t **places) {
    *places = NULL;
    if (!has_rows(type)) return GNN_OK;
    if (order == BY_RISING_ID) return batch_user_order(batch, type.rows, places);
    TRY(batch_user_ids(batch, type.rows, places));
    if (order == BY_ID || !own_ids(batch->dataset, type.rows.type)) return GNN_OK;
    int32_t *rows;
    int64_t count;
    TRY(batch_count(batch, type.rows, &count));
    TRY_ARRAY(&batch->filling, rows, count);
    for (int64_t r = 0; r < count; r++)
        rows[r] = (int32_t)own_row(batch->dataset, type.rows.type, (*places)[r]);
    *places = rows;
    return GNN_OK;
}

static gnn_status transfer(Instance *instance, Operand planned, UserRows user,
                           const int32_t *places, bool is_inward) {
    if (user.is_on_device) {
        Operand callers = {user.numbers.data, user.numbers.dtype,       user.rows,
                           planned.width,     (int32_t)user.row_stride, .local = NOT_LOCAL,
                           .is_lent = true};
        return offload_copy_rows(instance, (RowCopy){planned, callers, places, is_inward});
    }
    if (instance->offload && !is_inward) TRY(offload_download(instance, &planned));
    copy_rows(&planned, user, places, is_inward);
    return instance->offload && is_inward ? offload_refresh(instance, planned.data) : GNN_OK;
}

static gnn_status transfer_value(Instance *instance, StageId id, Value value, UserRows user,
                                 RowOrder order, bool is_inward) {
    Operand planned;
    const int32_t *places;
    TRY(bind_operand(instance, id, value, &planned));
    TRY(find_places(&instance->batch, type_of(program_of(instance), value), order, &places));
    return transfer(instance, planned, user, places, is_inward);
}

gnn_status send_rows(Instance *instance, StageId id, Value input, UserRows from, RowOrder order) {
    return transfer_value(instance, id, input, from, order, true);
}

gnn_status send_stored_rows(Instance *instance, Operand copy, UserRows from) {
    return transfer(instance, copy, from, NULL, true);
}

gnn_status fetch_rows(Instance *instance, StageId id, int output, UserRows to, RowOrder order) {
    return transfer_value(instance, id, plan_output(plan_of(instance), id, output), to, order,
                          false);
}

// ---- Steps ----

static UserRows rows_of_table(const RowTable *table) {
    return rows_without_gaps(table->numbers, table->rows, table->type.width);
}

static gnn_status count_table_rows(Instance *instance, Type type, int64_t *rows) {
    TRY(batch_whole_count(&instance->batch, type.rows, rows));
    *rows *= type.height;
    return GNN_OK;
}

gnn_status send_argument(Instance *instance, Value argument, const RowTable *table) {
    int64_t rows;
    TRY(count_table_rows(instance, type_of(program_of(instance), argument), &rows));
    if (rows != table->rows) {
        return FAIL(instance->pool.error, GNN_ERROR_SCRIPT,
                    "an argument has %lld rows, but this batch needs %lld", (long long)table->rows,
                    (long long)rows);
    }
    return send_rows(instance, main_stage(plan_of(instance)), argument, rows_of_table(table),
                     BY_RISING_ID);
}

gnn_status describe_result(Instance *instance, int output, RowTable *table) {
    const Plan *plan = plan_of(instance);
    *table = (RowTable){.type = type_of(plan->program, plan_output(plan, main_stage(plan), output)),
                        .numbers.dtype = instance->parameters->dtype};
    return count_table_rows(instance, table->type, &table->rows);
}

gnn_status fetch_result(Instance *instance, int output, const RowTable *table) {
    bool is_in_parts = are_rows_shared_out(instance->dataset, table->type.rows);
    int64_t count = table->rows * table->type.width;
    if (is_in_parts)
        memset(table->numbers.data, 0, (size_t)count * dtype_bytes(table->numbers.dtype));
    TRY(fetch_rows(instance, main_stage(plan_of(instance)), output, rows_of_table(table),
                   BY_RISING_ID));
    return ranks_add(is_in_parts ? instance->dataset->share.ranks : NULL, table->numbers, count,
                     instance->pool.error);
}
