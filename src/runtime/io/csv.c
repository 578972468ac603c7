#include "runtime/io/csv.h"

void csv_write(FILE *file, const char *id_name, Numbers matrix, int64_t rows, int32_t width) {
    int digits = matrix.dtype == DTYPE_F64 ? 17 : 9;
    fputs(id_name, file);
    for (int32_t c = 0; c < width; c++) fprintf(file, ",output_%d", c);
    for (int64_t r = 0; r < rows; r++) {
        fprintf(file, "\n%lld", (long long)r);
        for (int32_t c = 0; c < width; c++)
            fprintf(file, ",%.*g", digits, number_at(matrix, r * width + c));
    }
    fputc('\n', file);
}
