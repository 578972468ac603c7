#include "runtime/io/csv.h"

#include <string.h>

// A spreadsheet would run a text that starts like a formula, so that gets an apostrophe before it.
static void write_text(FILE *file, const char *text) {
    bool is_formula = *text && strchr("=+-@\t\r", *text);
    bool needs_quotes = is_formula || strpbrk(text, ",;\"\t\r\n") || strchr("#% ", *text);
    fprintf(file, "%s%s", needs_quotes ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"') fputc('"', file);
        fputc(*text, file);
    }
    if (needs_quotes) fputc('"', file);
}

void csv_write(FILE *file, const char *id_name, Names ids, Numbers matrix, int64_t rows,
               int32_t width) {
    int digits = matrix.dtype == DTYPE_F64 ? 17 : 9;
    fputs(id_name, file);
    for (int32_t c = 0; c < width; c++) fprintf(file, ",output_%d", c);
    for (int64_t r = 0; r < rows; r++) {
        fputc('\n', file);
        if (ids.texts) write_text(file, ids.texts[r]);
        if (!ids.texts) fprintf(file, "%lld", (long long)(ids.numbers ? ids.numbers[r] : r));
        for (int32_t c = 0; c < width; c++)
            fprintf(file, ",%.*g", digits, number_at(matrix, r * width + c));
    }
    fputc('\n', file);
}
