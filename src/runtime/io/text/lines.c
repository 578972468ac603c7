#include "runtime/io/text/lines.h"

#include <string.h>

#include "runtime/base/text.h"

enum { FIRST_CAPACITY = 1 << 18 };

gnn_status lines_open(Lines *lines, Files *files, File *file) {
    TRY(file_open(files, file));
    TRY(stream_as_text(&files->stream));
    *lines = (Lines){.pool = files->pool,
                     .stream = files->stream,
                     .most_bytes = limit_of(files->pool, LIMIT_LINE),
                     .next_number = 1};
    TRY_ZEROS(files->pool, lines->buffer, FIRST_CAPACITY);
    return GNN_OK;
}

static gnn_status refuse(const Lines *lines, const char *cause) {
    return FAIL(lines->pool->error, GNN_ERROR_DATA, "line %lld: %s", (long long)lines->number,
                cause);
}

static gnn_status refuse_length(const Lines *lines) {
    return refuse(lines, phrase("it is longer than the limit 'line' of %s, or opens a quote that "
                                "never closes",
                                bytes_phrase((double)lines->most_bytes).text)
                             .text);
}

static gnn_status read_more(Lines *lines) {
    size_t kept = lines->end - lines->start, got;
    memmove(lines->buffer, lines->buffer + lines->start, kept);
    TRY_RESERVE(lines->pool, lines->buffer, (int64_t)(kept + kept / 4 + 2));
    size_t room = pool_array_bytes(lines->buffer) - kept - 1;
    TRY(stream_read(lines->stream, lines->buffer + kept, room, &got));
    lines->start = 0;
    lines->end = kept + got;
    lines->buffer[lines->end] = '\0';
    lines->is_at_end = got < room;
    return GNN_OK;
}

// Returns where the line stops: at a break, or at a zero.
static char *find_stop(char *line, bool ignores_quotes, int64_t *inner_breaks,
                       bool *is_quote_open) {
    *inner_breaks = 0;
    *is_quote_open = false;
    if (ignores_quotes || *line == '#' || *line == '%') return line + strcspn(line, "\n\r");
    for (char *at = line;; at++) {
        at += strcspn(at, "\n\r\"");
        if (*at != '"') return at;
        if (at != line && !strchr(",;\t |\"", at[-1])) continue; // as in 5" disk
        for (at++; *at && *at != '"'; at++) *inner_breaks += *at == '\n';
        *is_quote_open = !*at;
        if (!*at) return at;
    }
}

gnn_status lines_next(Lines *lines, char **line) {
    lines->number = lines->next_number;
    for (;;) {
        int64_t inner_breaks;
        bool is_quote_open;
        char *start = lines->buffer + lines->start, *end = lines->buffer + lines->end;
        char *stop = find_stop(start, lines->ignores_quotes, &inner_breaks, &is_quote_open);
        if (stop < end && !*stop) {
            return refuse(lines, "it holds a zero byte, so it is not text, or is UTF-16 without a "
                                 "byte-order mark");
        }
        if (stop - start > lines->most_bytes) return refuse_length(lines);
        if (stop + 1 >= end && !lines->is_at_end) {
            TRY(read_more(lines));
            continue;
        }
        if (is_quote_open) return refuse(lines, "it opens a quote that never closes");
        *line = start < end ? start : NULL;
        if (!*line) {
            lines->number--;
            return GNN_OK;
        }
        lines->lacks_last_break = stop == end;
        char *next = stop == end ? stop : stop + 1 + (stop[0] == '\r' && stop[1] == '\n');
        *stop = '\0';
        lines->start = (size_t)(next - lines->buffer);
        lines->next_number += 1 + inner_breaks;
        return GNN_OK;
    }
}
