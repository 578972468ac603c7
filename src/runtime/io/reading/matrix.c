// Reads files that hold one matrix, and turns a matrix into a dataset's features or edges.
#include <math.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/reading/npz_parts.h"

double stored_number(const Array *array, int64_t i) {
    return array->stored.kind == 'f' ? ((const double *)array->data)[i]
                                     : (double)((const int64_t *)array->data)[i];
}

static gnn_status shape_from_dense(Reading *reading, Matrix *matrix) {
    const Array *dense = &matrix->dense;
    matrix->rows = dense->rank ? dense->shape[0] : 1;
    matrix->columns = dense->rank == 2 ? dense->shape[1] : 1;
    if (dense->rank <= 2) return GNN_OK;
    return REFUSE(reading, "it has the shape %s, but must be a vector or a matrix",
                  shape_phrase(dense->shape, dense->rank).text);
}

gnn_status read_matrix(Reading *reading, File *file, FileKind kind, Element element,
                       Matrix *matrix) {
    *matrix = (Matrix){.values.dtype = reading->dataset->dtype};
    if (kind == FILE_MATRIX_MARKET) return read_matrix_market(reading, file, matrix);
    if (kind == FILE_PICKLE) {
        return REFUSE(reading, "it is a pickle, which gnnrun reads only as Planetoid's files or as "
                               "weights; save its arrays with numpy.savez");
    }
    if (kind == FILE_ZIP) {
        TRY(read_matrix_npz(reading, file, element, matrix));
    } else {
        TRY(file_open(&reading->files, file));
        TRY(npy_read(&reading->scratch, reading->files.stream, element, &matrix->dense));
    }
    return matrix->dense.data ? shape_from_dense(reading, matrix) : GNN_OK;
}

static gnn_status read_number(const Table *table, int32_t column, Numbers to, int64_t place) {
    double real;
    int64_t whole;
    if (to.dtype != DTYPE_I32) {
        TRY(table_real(table, column, &real));
        set_number(to, place, real);
        return isinf(real) || !isinf(number_at(to, place))
                   ? GNN_OK
                   : refuse_cell(table, column, "within a float32's range");
    }
    TRY(table_integer(table, column, &whole));
    ((int32_t *)to.data)[place] = (int32_t)whole;
    return whole == (int32_t)whole ? GNN_OK : refuse_cell(table, column, "within 32 bits");
}

gnn_status read_numbers(Reading *reading, File *file, Dialect dialect, Element element,
                        Matrix *matrix) {
    Table *table = &reading->table;
    Numbers all = {NULL, element == AS_INT32   ? DTYPE_I32
                         : element == AS_FLOAT ? DTYPE_F32
                                               : DTYPE_F64};
    TRY(open_table(reading, file, dialect));
    TRY_POOL(all.data, pool_array(&reading->scratch, table_likely_rows(table) * table->width,
                                  dtype_bytes(all.dtype)));
    for (int64_t count = 0;;) {
        TRY(table_next(table));
        if (!table->row) break;
        if (table->rows > MAX_ENTRIES)
            return FAIL_AT(table, "the rows are over the limit of %d", MAX_ENTRIES);
        TRY_POOL(all.data, pool_reserve(&reading->scratch, all.data, count + table->width,
                                        dtype_bytes(all.dtype)));
        for (int32_t c = 0; c < table->width; c++) TRY(read_number(table, c, all, count++));
    }
    *matrix = (Matrix){
        table->rows, table->width,
        .dense = {
            all.data, 2, {table->rows, table->width}, table->rows * table->width, {'f', 8, false}}};
    return GNN_OK;
}

gnn_status add_entry(Reading *reading, Matrix *matrix, int64_t row, int64_t column, double value) {
    Pool *pool = &reading->scratch;
    Numbers *values = &matrix->values;
    int64_t count = (int64_t)matrix->count + 1;
    if (count > MAX_ENTRIES)
        return REFUSE(reading, "its entries are over the limit of %d", MAX_ENTRIES);
    TRY_RESERVE(pool, matrix->row, count);
    TRY_RESERVE(pool, matrix->column, count);
    matrix->row[matrix->count] = (int32_t)row;
    matrix->column[matrix->count] = (int32_t)column;
    if (values->data || value != 1) {
        int32_t ones = values->data ? 0 : matrix->count;
        values->dtype = reading->dataset->dtype;
        TRY_POOL(values->data, pool_reserve(pool, values->data, count, dtype_bytes(values->dtype)));
        for (int32_t j = 0; j < ones; j++) set_number(*values, j, 1);
        set_number(*values, matrix->count, value);
    }
    matrix->count++;
    return GNN_OK;
}

static double entry_value(const Matrix *matrix, int32_t j) {
    return matrix->values.data ? number_at(matrix->values, j) : 1;
}

gnn_status make_dense(Reading *reading, Matrix *matrix) {
    if (matrix->dense.data) return GNN_OK;
    double *all;
    int64_t count = matrix->rows * matrix->columns;
    if (count > MAX_ENTRIES)
        return REFUSE(reading, "its values are over the limit of %d", MAX_ENTRIES);
    TRY_ZEROS(&reading->scratch, all, count);
    for (int32_t j = 0; j < matrix->count; j++)
        all[matrix->row[j] * matrix->columns + matrix->column[j]] += entry_value(matrix, j);
    matrix->dense = (Array){all, 2, {matrix->rows, matrix->columns}, count, {'f', 8, false}};
    return GNN_OK;
}

static gnn_status give_sparse_features(Reading *reading, int32_t type, Matrix *matrix,
                                       const int32_t *places) {
    Dataset *dataset = reading->dataset;
    for (int32_t j = 0; places && j < matrix->count; j++) matrix->row[j] = places[matrix->row[j]];
    Csr csr;
    Numbers values = {NULL, dataset->dtype};
    TRY(csr_group(&dataset->pool, matrix->row, NULL, matrix->count, dataset->types[type].count,
                  &csr));
    TRY_POOL(values.data, pool_array(&dataset->pool, matrix->count, dtype_bytes(values.dtype)));
    for (int32_t j = 0; j < matrix->count; j++) {
        set_number(values, j, entry_value(matrix, csr.index[j]));
        csr.index[j] = matrix->column[csr.index[j]];
    }
    csr.columns = (int32_t)matrix->columns;
    return dataset_set_sparse_features(dataset, type, csr, values.data, matrix->count);
}

gnn_status give_features(Reading *reading, int32_t type, Matrix *matrix, const int32_t *places) {
    Dataset *dataset = reading->dataset;
    int32_t nodes = dataset->types[type].count;
    if (matrix->columns < 1 || matrix->columns > MAX_WIDTH) {
        return REFUSE(reading, "it has %lld features, outside the limits of 1 to %d",
                      (long long)matrix->columns, MAX_WIDTH);
    }
    if (!matrix->dense.data) return give_sparse_features(reading, type, matrix, places);
    bool is_in_order = matrix->rows == nodes;
    for (int32_t r = 0; places && r < matrix->rows; r++) is_in_order &= places[r] == r;
    char *x = matrix->dense.data;
    if (!is_in_order) {
        size_t row = (size_t)matrix->columns * dtype_bytes(dataset->dtype);
        TRY_POOL(x, pool_zeros(&reading->scratch, nodes, row));
        for (int32_t r = 0; r < matrix->rows; r++)
            memcpy(x + (size_t)(places ? places[r] : r) * row,
                   (char *)matrix->dense.data + (size_t)r * row, row);
        pool_release(&reading->scratch, matrix->dense.data);
    }
    return dataset_set_dense_features(dataset, type, keep(reading, x), (int32_t)matrix->columns);
}

void take_adjacency(Reading *reading, Matrix *matrix, Edges *edges) {
    edges->count = matrix->count;
    edges->senders = keep(reading, matrix->row);
    edges->receivers = keep(reading, matrix->column);
    edges->weights = keep(reading, matrix->values.data);
}

gnn_status expect_rows(Reading *reading, const Matrix *matrix, int64_t rows, const char *noun) {
    if (matrix->rows == rows) return GNN_OK;
    return REFUSE(reading, "it has %lld rows, but there are %lld %s%s", (long long)matrix->rows,
                  (long long)rows, noun, matrix->rows < rows ? "; is it cut short?" : "");
}
