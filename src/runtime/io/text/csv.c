#include "runtime/io/text/csv.h"

#include <string.h>

// A spreadsheet would run such a text, so it gets an apostrophe before it. So does one that already
// has some there, since reading takes one off. A negative whole number is shown as it is anyway.
static bool needs_mark(const char *text) {
    size_t digits = *text == '-' && text[1] != '0' ? strspn(text + 1, "0123456789") : 0;
    if (digits > 0 && digits < 15 && !text[1 + digits]) return false;
    text += strspn(text, "'");
    return *text && strchr("=+-@\t\r", *text);
}

const char *without_text_mark(const char *cell) {
    return cell + (*cell == '\'' && needs_mark(cell));
}

void csv_write_text(FILE *file, const char *prefix, const char *text) {
    bool is_marked = !*prefix && needs_mark(text);
    bool needs_quotes = is_marked || strpbrk(text, ",;\"\t\r\n") || strchr("#% ", *text) ||
                        text[strlen(text) - 1] == ' ';
    fprintf(file, "%s%s%s", needs_quotes ? "\"" : "", is_marked ? "'" : "", prefix);
    for (; *text; text++) {
        if (*text == '"') fputc('"', file);
        fputc(*text, file);
    }
    if (needs_quotes) fputc('"', file);
}

void csv_write_name(FILE *file, Names names, int64_t i) {
    Phrase room;
    if (names.texts) csv_write_text(file, "", names.texts[i]);
    if (!names.texts) fputs(name_at(names, i, &room), file);
}

void csv_write_number(FILE *file, double number, DType dtype) {
    fprintf(file, ",%.*g", dtype == DTYPE_F64 ? 17 : 9, number);
}
