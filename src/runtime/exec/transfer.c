#include "runtime/exec/transfer.h"

#include "runtime/exec/offload.h"

static gnn_status copy_rows(Session *session, const Operand *operand, const Table *table,
                            bool inward) {
    const int32_t *places = NULL;
    if (has_rows(table->type)) TRY(batch_user_order(&session->batch, table->type.rows, &places));
    for (int64_t r = 0; r < operand->rows; r++) {
        Numbers planned = numbers_of(operand, r);
        Numbers given = numbers_from(table->numbers, (places ? places[r] : r) * operand->width);
        copy_numbers(inward ? planned : given, inward ? given : planned, operand->width);
    }
    return GNN_OK;
}

static gnn_status count_table_rows(Session *session, Type type, int64_t *rows) {
    TRY(batch_whole_count(&session->batch, type.rows, rows));
    *rows *= type.height;
    return GNN_OK;
}

gnn_status send_argument(Session *session, Value argument, const Table *table) {
    Operand operand;
    int64_t rows;
    TRY(bind_operand(session, STAGE_TRAIN, argument, &operand));
    TRY(count_table_rows(session, type_of(&session->program, argument), &rows));
    if (rows != table->rows) {
        return FAIL(session->pool.error, GNN_ERROR_SCRIPT,
                    "an argument has %lld rows, but this batch needs %lld", (long long)table->rows,
                    (long long)rows);
    }
    TRY(copy_rows(session, &operand, table, true));
    return session->offload ? offload_refresh(session, operand.data) : GNN_OK;
}

Value result_of(const Session *session, int index) {
    return session->plan.roots[session->plan.first_result + index].value;
}

gnn_status describe_result(Session *session, int index, Table *table) {
    *table = (Table){.type = type_of(&session->program, result_of(session, index)),
                     .numbers.dtype = session->parameters.dtype};
    return count_table_rows(session, table->type, &table->rows);
}

gnn_status fetch_result(Session *session, int index, const Table *table) {
    Operand operand;
    TRY(session_read(session, STAGE_TRAIN, result_of(session, index), &operand));
    bool is_in_parts = are_rows_shared_out(session->dataset, table->type.rows);
    int64_t count = table->rows * table->type.width;
    if (is_in_parts)
        memset(table->numbers.data, 0, (size_t)count * dtype_bytes(table->numbers.dtype));
    TRY(copy_rows(session, &operand, table, false));
    return ranks_add(is_in_parts ? session->dataset->share.ranks : NULL, table->numbers, count,
                     session->pool.error);
}
