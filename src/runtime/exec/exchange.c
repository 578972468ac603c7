#include "runtime/exec/exchange.h"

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

gnn_status send_argument(Session *session, Value argument, const Table *table) {
    Operand operand;
    TRY(bind_operand(session, STAGE_TRAIN, argument, &operand));
    if (operand.rows != table->rows) {
        return FAIL(session->pool.error, GNN_ERROR_SCRIPT,
                    "an argument has %lld rows, but this batch needs %lld", (long long)table->rows,
                    (long long)operand.rows);
    }
    TRY(copy_rows(session, &operand, table, true));
    return session->offload ? offload_refresh(session, operand.data) : GNN_OK;
}

static Value result_of(const Session *session, int index) {
    return session->plan.roots[session->plan.first_result + index].value;
}

gnn_status describe_result(Session *session, int index, Table *table) {
    *table = (Table){.type = type_of(&session->program, result_of(session, index)),
                     .numbers.dtype = session->parameters.dtype};
    return count_rows(&session->batch, table->type, &table->rows);
}

gnn_status fetch_result(Session *session, int index, const Table *table) {
    Operand operand;
    TRY(session_read(session, STAGE_TRAIN, result_of(session, index), &operand));
    return copy_rows(session, &operand, table, false);
}
