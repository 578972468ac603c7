// What the readers of all formats share.
#pragma once

#include "runtime/data/edges.h"
#include "runtime/data/schema.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/text/table.h"

// Whoever starts a reading closes its files and its table, so a reader may return at any point.
typedef struct Reading {
    Dataset *dataset;
    const char *path;
    bool wants_attributes;
    Ranks *ranks;            // the ranks that read a partition together, or NULL
    const Schema *expected;  // of the saved model that it is read for, or NULL
    bool leaves_out_targets; // skip the tables' targets and split
    bool is_plain; // for weights without a schema: only columns of numbers, and labels as they are
    TableOptions options;
    Text matched[OPTION_UNKNOWN]; // the names in each option that some table has
    const char *positive;         // as a manifest gives it, or NULL
    bool has_tables;              // a recipe read some tables, so the options apply
    bool has_columns;             // some table is more than two columns of edge ends
    double time_origin;           // that the edges' times count from, once a table has some
    bool has_times;
    Pool scratch;
    Files files;
    Table table;
    Text unused; // the arrays, columns and files that were not used
} Reading;

// A format is known by one of its files, which `claims` picks out and `read` starts from.
typedef struct Format {
    bool (*claims)(const File *file);
    gnn_status (*read)(Reading *reading, File *file);
} Format;

extern const Format MANIFEST, DGL_CSV, LINQS, OGB, OGB_TYPED, PARTITION, PLANETOID, TU;

gnn_status read_manifest(Reading *reading, File *file); // the file may have any name
gnn_status read_npz(Reading *reading, File *file);      // a NULL file: a folder of .npy files
bool is_unzipped_npz(const Files *files);
bool holds_xyz(const Files *files);
gnn_status read_xyz(Reading *reading);
gnn_status read_loose_files(Reading *reading); // goes by the files' names
const char *foreign_format(const File *file);  // names an unsupported format, or returns NULL

#define REFUSE(reading, ...) FAIL((reading)->scratch.error, GNN_ERROR_DATA, __VA_ARGS__)

// Like REFUSE, but about a file other than the current one, or about none.
#define REFUSE_FILE(reading, file, ...) \
    ((reading)->files.current = (file), REFUSE(reading, __VA_ARGS__))

// Moves an array from the scratch pool to the dataset's.
static inline void *keep(Reading *reading, void *array) {
    return pool_move(&reading->scratch, &reading->dataset->pool, array);
}

static inline Element real_element(const Reading *reading) {
    return reading->dataset->dtype == DTYPE_F64 ? AS_DOUBLE : AS_FLOAT;
}

// Opens the file as `reading->table`, and closes the previous table.
static inline gnn_status open_table(Reading *reading, File *file, Dialect dialect) {
    if (reading->table.lines.pool) table_close(&reading->table);
    return table_open(&reading->table, &reading->files, file, dialect, &reading->dataset->notes);
}

// ---- From matrix.c ----

// A file of numbers, in the scratch pool. A vector is one column.
typedef struct Matrix {
    int64_t rows, columns;
    Array dense;   // without data where the matrix is sparse
    int32_t count; // of the sparse entries
    int32_t *row, *column;
    Numbers values; // of the dataset's dtype; without data where all are 1
} Matrix;

// Reads a .npy, a .npz of SciPy's or of one array, or Matrix Market.
gnn_status read_matrix(Reading *reading, File *file, FileKind kind, Element element,
                       Matrix *matrix);
gnn_status read_matrix_market(Reading *reading, File *file, Matrix *matrix);

// Reads a text file of numbers and nothing else, as AS_INT32 or as reals. A missing real is NaN.
gnn_status read_numbers(Reading *reading, File *file, Dialect dialect, Element element,
                        Matrix *matrix);

gnn_status add_entry(Reading *reading, Matrix *matrix, int64_t row, int64_t column, double value);
gnn_status make_dense(Reading *reading, Matrix *matrix); // as doubles, if it is sparse
double stored_number(const Array *array, int64_t i);     // of an array read AS_STORED

// Row r of the matrix goes to the node `places[r]`, or to r without places. Other nodes get zeros.
gnn_status give_features(Reading *reading, int32_t type, Matrix *matrix, const int32_t *places);

// Makes an edge of each sparse entry, from its row to its column. The edges take the matrix's
// arrays.
void take_adjacency(Reading *reading, Matrix *matrix, Edges *edges);

gnn_status expect_rows(Reading *reading, const Matrix *matrix, int64_t rows, const char *noun);

// ---- From edge_file.c ----

gnn_status read_pairs(Reading *reading, File *file, Dialect dialect, Edges *edges); // of integers

// Drops self-loops and merges duplicates, as PyG's readers do, and says so.
gnn_status tidy_as_pyg(Reading *reading, Edges *edges);
