#include "runtime/io/text/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 200, SAMPLE_BYTES = 1 << 20 };

static inline bool is_comment(const Table *table, const char *line) {
    while (*line == ' ' || *line == '\t') line++;
    return (*line == '#' || *line == '%' || (*line == '/' && line[1] == '/')) &&
           table->dialect.has_comments != NO;
}

static gnn_status take_sample(Table *table) {
    size_t bytes = 0;
    for (int32_t rows = 0; rows < SAMPLE_ROWS && (bytes < SAMPLE_BYTES || rows < 4);) {
        char *line;
        TRY(lines_next(&table->lines, &line));
        if (!line) break;
        if (!line[strspn(line, table->dialect.keeps_empty ? " " : " \t,;\x1a")]) continue;
        if (!table->sample_count && strncasecmp(line, "sep=", 4) == 0 && line[4] && !line[5]) {
            if (!table->dialect.separator) table->dialect.separator = line[4]; // Excel's hint
            continue;
        }
        SampledRow row = {.line = table->lines.number, .is_comment = is_comment(table, line)};
        const char *promise = row.is_comment && !rows ? strstr(line, " Edges: ") : NULL;
        table->is_bipartite |= row.line == 1 && strncmp(line, "% bip ", 6) == 0;
        table->is_undirected |= row.line == 1 && strncmp(line, "% sym ", 6) == 0;
        if (promise) table->promised_edges = strtoll(promise + strlen(" Edges: "), NULL, 10);
        if (row.is_comment && table->sample_count - rows >= SAMPLE_ROWS) continue;
        TRY_POOL(row.text, pool_string(&table->pool, line));
        TRY_RESERVE(&table->pool, table->sample, table->sample_count + 1);
        table->sample[table->sample_count++] = row;
        rows += !row.is_comment;
        bytes += strlen(line);
    }
    return GNN_OK;
}

gnn_status table_open(Table *table, Files *files, File *file, Dialect dialect, Text *notes) {
    *table = (Table){
        .pool = pool_like(files->pool), .path = file->path, .notes = notes, .dialect = dialect};
    TRY(lines_open(&table->lines, files, file));
    TRY(take_sample(table));
    return sniff_table(table);
}

void table_close(Table *table) {
    pool_release(table->lines.pool, table->lines.buffer);
    pool_clear(&table->pool);
    *table = (Table){0};
}

const char *sampled_cell(const Table *table, int32_t row, int32_t column) {
    const SampledRow *sampled = &table->sample[row];
    bool is_data =
        row >= table->next_sampled && !sampled->is_comment && row_fits(table, &sampled->cells);
    return is_data ? sampled->cells.items[table->margin + column] : NULL;
}

int64_t table_likely_rows(const Table *table) {
    const Lines *lines = &table->lines;
    int64_t left = stream_left(lines->stream), buffered = (int64_t)(lines->end - lines->start),
            breaks = 1;
    if (left < 0) return 0;
    for (size_t i = lines->start; i < lines->end; i++) breaks += lines->buffer[i] == '\n';
    double rows = buffered ? (double)breaks * (1 + (double)left / (double)buffered) : 0;
    return table->sample_count + (int64_t)fmin(1.1 * rows, 1e9);
}

// A name may start with # too, and then a comment cannot be told from a row.
static gnn_status check_comment(const Table *table, const Cells *cells) {
    if (!table->width || table->kinds[0] != HOLDS_WORDS || table->dialect.has_comments == YES ||
        !row_fits(table, cells) || !strchr("#%", **cells->items) ||
        strspn(*cells->items + 1, "#% ") || !(*cells->items)[1]) {
        return GNN_OK;
    }
    return FAIL_AT(table,
                   "'%s' may start a comment or be a name; quote it or put a space after the mark, "
                   "or say \"comments\" in a manifest",
                   shown_phrase(*cells->items).text);
}

static bool repeats_header(const Table *table, char **row) {
    for (int32_t c = 0; c < table->width; c++) {
        if (strcmp(row[c], table->names[c]) != 0) return false;
    }
    return true;
}

// The cells are NULL at the end.
static gnn_status next_cells(Table *table, const Cells **cells, bool *is_a_comment) {
    if (table->next_sampled < table->sample_count) {
        const SampledRow *sampled = &table->sample[table->next_sampled++];
        table->line = sampled->line;
        *is_a_comment = sampled->is_comment;
        *cells = &sampled->cells;
        return GNN_OK;
    }
    char *line;
    TRY(lines_next(&table->lines, &line));
    *cells = line && *line != '\x1a' ? &table->cells : NULL; // DOS ended a file so
    if (!*cells) return GNN_OK;
    table->line = table->lines.number;
    *is_a_comment = is_comment(table, line);
    return split_line(&table->pool, line, table->dialect.separator, &table->cells);
}

gnn_status table_next(Table *table) {
    for (table->row = NULL; !table->row;) {
        const Cells *cells;
        bool is_a_comment;
        TRY(next_cells(table, &cells, &is_a_comment));
        if (!cells) return GNN_OK;
        if (is_a_comment) TRY(check_comment(table, cells));
        bool is_kept =
            cells->count > 1 ? table->dialect.keeps_empty : cells->is_quoted && table->width == 1;
        if (is_a_comment || !(cells->filled || is_kept)) continue;
        if (!row_fits(table, cells)) {
            int32_t count =
                cells->count < table->margin + table->width ? cells->count : cells->filled;
            bool is_last = table->lines.lacks_last_break && table->line == table->lines.number;
            return FAIL_AT(table, "it has %d column%s, but the table has %d%s", count,
                           count == 1 ? "" : "s", table->margin + table->width,
                           is_last ? "; is the file cut short?" : "");
        }
        table->row = cells->items + table->margin;
        if (!table->names || **table->row != **table->names || !repeats_header(table, table->row))
            continue;
        text_add(table->notes, "%s: line %lld repeats the header, and is skipped\n", table->path,
                 (long long)table->line);
        table->row = NULL;
    }
    table->rows++;
    return GNN_OK;
}

// Returns what follows it, or NULL.
static inline const char *read_plain_number(const char *at, int32_t *number) {
    const char *start = at;
    uint32_t value = 0;
    for (; (unsigned)(*at - '0') < 10; at++) value = 10 * value + (uint32_t)(*at - '0');
    *number = (int32_t)value;
    bool is_code = *start == '0' && at > start + 1;
    return at > start && at - start < 10 && !is_code ? at : NULL;
}

int32_t table_plain_pairs(Table *table, int32_t *firsts, int32_t *seconds, int32_t most) {
    if (table->next_sampled < table->sample_count || table->margin || table->width != 2) return 0;
    Lines *lines = &table->lines;
    const char *line = lines->buffer + lines->start, separator = table->dialect.separator;
    int32_t count = 0;
    for (const char *at; count < most; count++, line = at + 1) {
        at = read_plain_number(line, &firsts[count]);
        if (!at || *at != separator) break;
        at = read_plain_number(at + 1 + (at[1] == ' '), &seconds[count]);
        if (!at || *(at += *at == '\r') != '\n') break;
    }
    lines->start = (size_t)(line - lines->buffer);
    lines->next_number += count;
    table->rows += count;
    return count;
}

Phrase column_phrase(const char *name, int32_t column) {
    return *name ? phrase("column '%s'", shown_phrase(name).text) : phrase("column %d", column);
}

const char *hint_about_number(const char *cell, char point) {
    double real = NAN;
    if (!looks_numeric(cell)) return "";
    if (may_be_thousands(cell, '.') ||
        (!parse_real(cell, point, &real) && !parse_amount(cell, point, false, &real)))
        return "; its mark may be for thousands or for decimals, so say --decimal . or --decimal ,";
    return strpbrk(cell, "eE") && real == floor(real) && fabs(real) < 1e20
               ? "; a spreadsheet may have rounded it"
               : "";
}

gnn_status refuse_cell(const Table *table, int32_t column, const char *wanted) {
    const char *cell = table->row[column];
    Phrase subject = column_phrase(table->names ? table->names[column] : "", column);
    if (!*cell) return FAIL_AT(table, "%s is empty, but must be %s", subject.text, wanted);
    return FAIL_AT(table, "%s is '%s', but must be %s%s", subject.text, shown_phrase(cell).text,
                   wanted, hint_about_number(cell, table->dialect.point));
}

gnn_status table_integer(const Table *table, int32_t column, int64_t *number) {
    if (parse_integer(table->row[column], table->dialect.point, number)) return GNN_OK;
    return refuse_cell(table, column, "a whole number");
}

gnn_status table_real(const Table *table, int32_t column, double *number) {
    if (parse_real(table->row[column], table->dialect.point, number)) return GNN_OK;
    *number = NAN;
    return is_missing(table->row[column]) ? GNN_OK : refuse_cell(table, column, "a number");
}
