#include "runtime/io/text/any_bytes.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>

enum { FIRST_STAND_IN = 0xef00, LAST_CHARACTER = 0x10ffff, STAND_IN_BYTES = 3 };

// Of the character that the bytes start with; or 0 if it may not stand as it is.
static size_t plain_length(const char *bytes, size_t length, const char *reserved) {
    if ((unsigned char)*bytes < 0x80) return !strchr(reserved, *bytes); // which finds NUL too
    wchar_t character = 0;
    size_t taken = mbrtowc(&character, bytes, length, &(mbstate_t){0});
    bool is_plain = character <= LAST_CHARACTER && (character & ~0xff) != FIRST_STAND_IN;
    return taken <= length && is_plain ? taken : 0;
}

void add_escaped(Text *text, const char *bytes, size_t length, const char *reserved) {
    char *room = text->status
                     ? NULL
                     : pool_reserve(text->pool, text->characters,
                                    (int64_t)(text->length + STAND_IN_BYTES * length + 1), 1);
    if (!room) {
        text->status = GNN_ERROR_MEMORY;
        return;
    }
    char *to = room + text->length;
    for (const char *end = bytes + length; bytes < end;) {
        size_t plain = plain_length(bytes, (size_t)(end - bytes), reserved);
        for (size_t i = 0; i < plain; i++) *to++ = *bytes++;
        if (plain) continue;
        unsigned char byte = (unsigned char)*bytes++;
        *to++ = '\xee', *to++ = (char)(0xbc | byte >> 6), *to++ = (char)(0x80 | (byte & 0x3f));
    }
    *to = '\0';
    text->characters = room;
    text->length = (size_t)(to - room);
}

size_t unescape(char *text) {
    char *to = text;
    for (const char *from = text; *from;) {
        bool is_stand_in = *from == '\xee' && (from[1] & 0xfc) == 0xbc && (from[2] & 0xc0) == 0x80;
        *to++ = (char)(is_stand_in ? (from[1] & 3) << 6 | (from[2] & 0x3f) : *from);
        from += is_stand_in ? STAND_IN_BYTES : 1;
    }
    *to = '\0';
    return (size_t)(to - text);
}
