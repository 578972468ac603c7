// Carries rows into a stage and out of it, between the batch's order and the user's.
#pragma once

#include "runtime/exec/instance.h"

// An array that no plan has laid out. Its strides are in numbers.
typedef struct UserRows {
    Numbers numbers;
    int64_t rows, row_stride, column_stride;
    bool is_on_device;
} UserRows;

static inline UserRows rows_without_gaps(Numbers numbers, int64_t rows, int64_t width) {
    return (UserRows){numbers, rows, width, 1, false};
}

// Which of the user's rows is that of a node, an edge, a pair or a graph.
typedef enum RowOrder {
    BY_ID,
    BY_RISING_ID, // among those of the batch, on all ranks
    BY_OWN_ROW,   // of a node, among those of this rank
} RowOrder;

// Row r of `planned` is row places[r] of the user's, or row r without places. Rows whose place is
// past the user's last are left out. Both are in the host's memory.
void copy_rows(const Operand *planned, UserRows user, const int32_t *places, bool is_inward);

// Sets an input or an argument of a stage, for the batch that is selected.
gnn_status send_rows(Instance *instance, StageId id, Value input, UserRows from, RowOrder order);

// The same for a copy of a node type's features that the batch holds, in the user's order.
gnn_status send_stored_rows(Instance *instance, Operand copy, UserRows from);

// Reads an output of a stage that has run.
gnn_status fetch_rows(Instance *instance, StageId id, int output, UserRows to, RowOrder order);

// ---- The arguments and outputs of a script's own step, which is a plan's main stage ----

// Rows without gaps, by rising id.
typedef struct RowTable {
    Type type;
    int64_t rows;
    Numbers numbers;
} RowTable;

// `argument` is an OP_ARGUMENT of the table's type.
gnn_status send_argument(Instance *instance, Value argument, const RowTable *table);

// Fills in all but the numbers' data.
gnn_status describe_result(Instance *instance, int output, RowTable *table);

// Every rank gets all the rows.
gnn_status fetch_result(Instance *instance, int output, const RowTable *table);
