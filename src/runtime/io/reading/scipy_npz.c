// A .npz that holds one matrix: a sparse one of scipy.sparse.save_npz, or a lone array.
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/reading/npz_parts.h"

typedef enum Member {
    FORMAT,
    SHAPE,
    DATA,
    INDPTR,
    INDICES,
    ROW,
    COLUMN,
    COORDINATES,
    LONE,
    MEMBER_COUNT
} Member;

static const char *const NAMES[] = {"format",  "shape", "data", "indptr",
                                    "indices", "row",   "col",  "coords"};

typedef struct Archive {
    Array of[MEMBER_COUNT];
    Element element; // of a lone array
    bool has_lone;
} Archive;

static gnn_status choose(void *state, const char *name, Destination *destination) {
    Archive *archive = state;
    Member member = FORMAT;
    while (member < LONE && strcmp(name, NAMES[member]) != 0) member++;
    if (member == LONE && (archive->has_lone || *name == '_')) return GNN_OK;
    archive->has_lone |= member == LONE;
    Element element = member == FORMAT ? AS_TEXT
                      : member == DATA ? AS_DOUBLE
                      : member == LONE ? archive->element
                                       : AS_INT32;
    *destination = (Destination){&archive->of[member], element, .fault = NULL};
    return GNN_OK;
}

static gnn_status add_checked(Reading *reading, Matrix *matrix, int64_t row, int64_t column,
                              double value) {
    if (row >= 0 && row < matrix->rows && column >= 0 && column < matrix->columns)
        return add_entry(reading, matrix, row, column, value);
    return REFUSE(
        reading, "it has an entry in row %lld and column %lld, outside its shape of [%lld, %lld]",
        (long long)row, (long long)column, (long long)matrix->rows, (long long)matrix->columns);
}

static gnn_status parts_differ(Reading *reading) {
    return REFUSE(reading, "it is damaged: the arrays of its sparse matrix do not fit each other");
}

gnn_status add_compressed(Reading *reading, Matrix *matrix, Compressed parts) {
    int64_t lines = parts.is_by_columns ? matrix->columns : matrix->rows;
    if (parts.start_count != lines + 1 || number_at(parts.start, 0) != 0 ||
        number_at(parts.start, lines) != (double)parts.count)
        return parts_differ(reading);
    for (int64_t line = 0, j = 0; line < lines; line++) {
        double end = number_at(parts.start, line + 1);
        if (!(end >= (double)j && end <= (double)parts.count)) return parts_differ(reading);
        for (; (double)j < end; j++) {
            double index = number_at(parts.index, j);
            int64_t other = index >= 0 && index <= MAX_NODES ? (int64_t)index : -1;
            TRY(add_checked(reading, matrix, parts.is_by_columns ? other : line,
                            parts.is_by_columns ? line : other, parts.values[j]));
        }
    }
    return GNN_OK;
}

static gnn_status take_sparse(Reading *reading, const Array *of, Matrix *matrix) {
    const char *format = of[FORMAT].data ? of[FORMAT].data : of[INDPTR].data ? "csr" : "coo";
    const int32_t *shape = of[SHAPE].data, *rows = of[ROW].data, *columns = of[COLUMN].data;
    const double *values = of[DATA].data;
    int64_t count = of[DATA].count;
    if (of[SHAPE].count != 2 || shape[0] < 0 || shape[1] < 0) return parts_differ(reading);
    matrix->rows = shape[0];
    matrix->columns = shape[1];
    if (strcmp(format, "csr") == 0 || strcmp(format, "csc") == 0) {
        if (of[INDICES].count != count) return parts_differ(reading);
        return add_compressed(reading, matrix,
                              (Compressed){{of[INDPTR].data, DTYPE_I32},
                                           {of[INDICES].data, DTYPE_I32},
                                           values,
                                           of[INDPTR].count,
                                           count,
                                           format[2] == 'c'});
    }
    if (strcmp(format, "coo") != 0)
        return REFUSE(reading, "its sparse format is '%s'; convert it with .tocsr()",
                      shown_phrase(format).text);
    if (of[COORDINATES].data && of[COORDINATES].count == 2 * count) {
        rows = of[COORDINATES].data, columns = rows + count;
    } else if (of[ROW].count != count || of[COLUMN].count != count) {
        return parts_differ(reading);
    }
    for (int64_t j = 0; j < count; j++)
        TRY(add_checked(reading, matrix, rows[j], columns[j], values[j]));
    return GNN_OK;
}

gnn_status read_matrix_npz(Reading *reading, File *file, Element element, Matrix *matrix) {
    Archive archive = {.element = element};
    Text others = {.pool = &reading->scratch};
    TRY(npz_read(&reading->scratch, &reading->files, file, (Chooser){choose, &archive}, &others));
    if (archive.of[SHAPE].data && archive.of[DATA].data) {
        TRY(take_sparse(reading, archive.of, matrix));
        for (Member member = SHAPE; member < MEMBER_COUNT; member++)
            pool_release(&reading->scratch, archive.of[member].data);
        return GNN_OK;
    }
    matrix->dense = archive.of[LONE];
    if (matrix->dense.data && !others.length) return GNN_OK;
    return REFUSE(reading, "it must hold one array, or a matrix of scipy.sparse.save_npz");
}
