// Carries a step's arguments in and its results out, between the plan's order and the user's.
#pragma once

#include "runtime/exec/instance.h"

// Rows without gaps, by rising id of the batch's nodes, edges or graphs, on all ranks.
typedef struct Table {
    Type type;
    int64_t rows;
    Numbers numbers;
} Table;

// For the batch that is selected. `argument` is an OP_ARGUMENT of the table's type.
gnn_status send_argument(Session *session, Value argument, const Table *table);

Value result_of(const Session *session, int index);

// All of it but the numbers' data.
gnn_status describe_result(Session *session, int index, Table *table);

// After the step has run.
gnn_status fetch_result(Session *session, int index, const Table *table);
