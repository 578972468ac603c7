// A pattern that backtracks can keep Lua's matcher busy for years, and nothing interrupts that. So
// where it might, the same search is first made here, where steps are counted. A malformed pattern
// ends the rehearsal, and is left for Lua to report.
#include <string.h>

#include "lua_bindings/sandbox/host.h"

enum {
    UNCOUNTED_STEPS = 1 << 22, // a few milliseconds
    STEPS_PER_CHARGE = 1 << 16,
    STEPS_PER_INSTRUCTION = 4,
    DEEPEST = 200, // where Lua's own matcher gives up
};

typedef enum Kind { CLASS, OPEN, CLOSE, BALANCE, FRONTIER, SAME_AS, AT_END, DONE } Kind;

typedef struct Item {
    Kind kind;
    char repeat;          // of a class: *, +, -, ? or 0
    const char *text;     // the two characters of a balance
    struct Item *partner; // of a capture's opening, its end; of a back reference, that opening
    const char *at;       // where the search last passed it
    bool lacks[256];
} Item;

typedef struct Search {
    lua_State *L;
    const char *first, *end;
    int64_t steps;
} Search;

// ---- Reading the pattern ----

// Or NULL.
static const char *skip_class(const char *p, const char *end) {
    if (*p != '[') return p + (*p == '%') < end ? p + (*p == '%') + 1 : NULL;
    p += 1 + (p[1] == '^');
    for (const char *first = p; p < end; p += 1 + (*p == '%')) {
        if (*p == ']' && p > first) return p + 1;
    }
    return NULL;
}

// Lua itself tells what a class leaves out. The empty capture keeps ^ and $ from being anchors.
static void read_class(lua_State *L, const char *p, const char *end, Item *item) {
    char all[256];
    size_t count;
    for (int c = 0; c < 256; c++) all[c] = (char)c;
    lua_getfield(L, LUA_REGISTRYINDEX, PLAIN_GSUB_KEY);
    lua_pushlstring(L, all, sizeof all);
    lua_pushliteral(L, "()");
    lua_pushlstring(L, p, (size_t)(end - p));
    lua_pushliteral(L, "()");
    lua_concat(L, 3);
    lua_pushliteral(L, "");
    lua_call(L, 3, 1);
    const char *others = lua_tolstring(L, -1, &count);
    while (count--) item->lacks[(unsigned char)others[count]] = true;
    lua_pop(L, 1);
}

// The opening of the capture with that number from 1; for 0, the last that is still open.
static Item *find_capture(Item *items, Item *end, int number) {
    Item *open = NULL;
    for (int seen = 0; items < end; items++) {
        if (items->kind != OPEN) continue;
        if (++seen == number) return items->partner ? items : NULL;
        if (!items->partner) open = items;
    }
    return number ? NULL : open;
}

// Returns what follows the item, or NULL.
static const char *read_item(lua_State *L, const char *p, const char *end, Item *items,
                             Item *item) {
    char escaped = *p == '%' ? p[1] : '\0';
    if (*p == '(' || (*p == '$' && p + 1 == end)) {
        item->kind = *p == '(' ? OPEN : AT_END;
        return p + 1;
    }
    if (*p == ')' || (escaped >= '1' && escaped <= '9')) {
        Item *open = item->partner = find_capture(items, item, escaped ? escaped - '0' : 0);
        item->kind = escaped ? SAME_AS : CLOSE;
        if (open && !escaped) open->partner = item;
        return open ? p + 1 + (escaped != 0) : NULL;
    }
    if (escaped == 'b') {
        *item = (Item){BALANCE, .text = p + 2};
        return end - p >= 4 ? p + 4 : NULL;
    }
    if (escaped == '0' || (escaped == 'f' && p[2] != '[')) return NULL;
    item->kind = escaped == 'f' ? FRONTIER : CLASS;
    const char *class = escaped == 'f' ? p + 2 : p, *next = skip_class(class, end);
    if (!next) return NULL;
    read_class(L, class, next, item);
    if (item->kind == CLASS && *next && strchr("*+-?", *next)) item->repeat = *next++;
    return next;
}

// ---- Searching ----

static void count(Search *s, int64_t steps) {
    if ((s->steps += steps) < STEPS_PER_CHARGE) return;
    charge_guard(s->L, s->steps / STEPS_PER_INSTRUCTION);
    s->steps = 0;
}

static bool has(const Item *item, int character) {
    return !item->lacks[(unsigned char)character];
}

// Where an item without choices ends, or NULL.
static const char *pass(Search *s, Item *item, const char *at) {
    item->at = at;
    if (item->kind == CLASS) return at < s->end && has(item, *at) ? at + 1 : NULL;
    if (item->kind == AT_END) return at == s->end ? at : NULL;
    if (item->kind == FRONTIER)
        return !has(item, at > s->first ? at[-1] : 0) && has(item, *at) ? at : NULL;
    if (item->kind == SAME_AS) {
        const Item *open = item->partner;
        ptrdiff_t length = open->partner->at - open->at;
        bool is_position = open->partner == open + 1;
        count(s, length / 16);
        return !is_position && length <= s->end - at && !memcmp(open->at, at, (size_t)length)
                   ? at + length
                   : NULL;
    }
    if (item->kind != BALANCE) return at;
    if (at == s->end || *at != item->text[0]) return NULL;
    for (int64_t open = 1; ++at < s->end; count(s, 1)) {
        open += *at == item->text[1] ? -1 : *at == item->text[0];
        if (!open) return at + 1;
    }
    return NULL;
}

static const char *follow(Search *s, Item *item, const char *at, int depth);

// For a *, + or - whose first character matches.
static const char *try_lengths(Search *s, Item *item, const char *at, int depth) {
    const char *most = at, *end = NULL;
    for (;; most++, count(s, 1)) {
        if (item->repeat == '-' && (end = follow(s, item + 1, most, depth))) return end;
        if (most == s->end || !has(item, *most)) break;
    }
    for (ptrdiff_t n = most - at; item->repeat != '-' && n >= (item->repeat == '+') && !end; n--)
        end = follow(s, item + 1, at + n, depth);
    return end;
}

// The end of a match, or NULL.
static const char *follow(Search *s, Item *item, const char *at, int depth) {
    for (; at && item->kind != DONE && depth <= DEEPEST; item++) {
        count(s, 1);
        const char *next = pass(s, item, at), *end;
        if (!item->repeat || (!next && item->repeat == '+')) {
            at = next;
        } else if (next && item->repeat != '?') {
            return try_lengths(s, item, at, depth + 1);
        } else if (next && (end = follow(s, item + 1, next, depth + 1))) {
            return end;
        }
    }
    return at;
}

// Each repeat, balance and back reference multiplies the steps by at most the subject's length.
static bool may_take_long(const char *pattern, size_t pattern_bytes, size_t subject_bytes) {
    double length = (double)subject_bytes + 1, steps = length * (double)pattern_bytes;
    for (const char *p = pattern; p < pattern + pattern_bytes && steps <= UNCOUNTED_STEPS; p++) {
        bool scans = *p == '%' && (p[1] == 'b' || (p[1] >= '1' && p[1] <= '9'));
        steps *= scans || *p == '*' || *p == '+' || *p == '-' ? length : *p == '?' ? 2 : 1;
    }
    return steps > UNCOUNTED_STEPS;
}

size_t search_offset(lua_Integer start, size_t bytes) {
    if (start >= 0) return start ? (size_t)start - 1 : 0;
    return start < -(lua_Integer)bytes ? 0 : (size_t)((lua_Integer)bytes + start);
}

void rehearse_match(lua_State *L, lua_Integer start, lua_Integer most_matches, bool may_anchor) {
    size_t bytes, pattern_bytes;
    const char *subject = lua_tolstring(L, 1, &bytes), *p = lua_tolstring(L, 2, &pattern_bytes);
    const char *end = p + pattern_bytes, *last_match = NULL;
    size_t from = search_offset(start, bytes);
    if (!lua_gethook(L) || from > bytes || !may_take_long(p, pattern_bytes, bytes)) return;
    bool is_anchored = may_anchor && *p == '^';
    Item *items = lua_newuserdatauv(L, (pattern_bytes + 1) * sizeof *items, 0), *item = items;
    memset(items, 0, (pattern_bytes + 1) * sizeof *items);
    for (p += is_anchored; p < end && (p = read_item(L, p, end, items, item));) item++;
    item->kind = DONE;
    Search s = {L, subject, subject + bytes, 0};
    for (const char *at = subject + from; most_matches > 0 && at <= s.end;) {
        const char *matched = follow(&s, items, at, 0);
        bool is_new = matched && matched != last_match;
        at = is_new ? last_match = matched : at + 1;
        most_matches = is_anchored ? 0 : most_matches - is_new;
    }
    lua_pop(L, 1);
}
