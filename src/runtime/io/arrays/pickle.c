// The pickle machine, for the binary protocols 2 to 5.
#include "runtime/io/arrays/pickle.h"

#include <string.h>

typedef struct Machine {
    Pool *pool;
    const char *at, *end;
    Pickled **stack, **memo;
    int64_t height, memo_count;
    int64_t *marks, mark_count;
    Pickled *spare; // values come in blocks, since a graph has millions
    int spare_count;
    Pickled references;
    int64_t copies_left; // of items and bytes, by constructors
} Machine;

static gnn_status damaged(const Machine *m) {
    return FAIL(m->pool->error, GNN_ERROR_DATA, "its pickle is damaged or cut short");
}

static gnn_status take_bytes(Machine *m, uint64_t count, const char **bytes) {
    *bytes = m->at;
    if (count > (uint64_t)(m->end - m->at)) return damaged(m);
    m->at += count;
    return GNN_OK;
}

static gnn_status take_number(Machine *m, size_t size, uint64_t *number) {
    const char *bytes;
    TRY(take_bytes(m, size, &bytes));
    *number = 0;
    memcpy(number, bytes, size);
    return GNN_OK;
}

static gnn_status push(Machine *m, Pickled *value) {
    TRY_POOL(m->stack, pool_reserve(m->pool, m->stack, m->height + 1, sizeof(Pickled *)));
    m->stack[m->height++] = value;
    return GNN_OK;
}

static gnn_status push_new(Machine *m, Pickled value) {
    enum { BLOCK = 256 };
    if (!m->spare_count) {
        TRY_ARRAY(m->pool, m->spare, BLOCK);
        m->spare_count = BLOCK;
    }
    m->spare[--m->spare_count] = value;
    return push(m, &m->spare[m->spare_count]);
}

// The top `count` values leave the stack, and can be read until the next push.
static gnn_status pop(Machine *m, int64_t count, Pickled ***values) {
    int64_t floor = m->mark_count ? m->marks[m->mark_count - 1] : 0;
    if (m->height - count < floor) return damaged(m);
    m->height -= count;
    *values = m->stack + m->height;
    return GNN_OK;
}

static gnn_status top(Machine *m, Pickled **value) {
    Pickled **values;
    TRY(pop(m, 1, &values));
    *value = *values;
    m->height++;
    return GNN_OK;
}

// A negative count stands for all that are above the last mark.
static gnn_status pop_group(Machine *m, int64_t *count, Pickled ***values) {
    if (*count < 0 && !m->mark_count) return damaged(m);
    if (*count < 0) *count = m->height - m->marks[--m->mark_count];
    return pop(m, *count, values);
}

static gnn_status append(Machine *m, Pickled *to, Pickled *const *values, int64_t count) {
    if (!count) return GNN_OK;
    TRY_POOL(to->items, pool_reserve(m->pool, to->items, to->count + count, sizeof(Pickled *)));
    memcpy(to->items + to->count, values, (size_t)count * sizeof(Pickled *));
    to->count += count;
    return GNN_OK;
}

static gnn_status collect(Machine *m, PickledKind kind, int64_t count) {
    Pickled **values, made = {.kind = kind};
    TRY(pop_group(m, &count, &values));
    if (kind == PICKLED_DICT && count % 2) return damaged(m);
    TRY(append(m, &made, values, count));
    return push_new(m, made);
}

static gnn_status extend(Machine *m, PickledKind kind, int64_t count) {
    Pickled **values, *target;
    TRY(pop_group(m, &count, &values));
    TRY(top(m, &target));
    if (target->kind != kind || (kind == PICKLED_DICT && count % 2)) return damaged(m);
    return append(m, target, values, count);
}

static gnn_status push_integer(Machine *m, size_t size, bool is_signed) {
    const char *bytes;
    TRY(take_bytes(m, size, &bytes));
    int64_t number = size && is_signed && bytes[size - 1] & 0x80 ? -1 : 0;
    memcpy(&number, bytes, size < sizeof number ? size : sizeof number);
    // A longer one is of no use as a size or an id.
    return push_new(
        m, (Pickled){size <= sizeof number ? PICKLED_INTEGER : PICKLED_NONE, .integer = number});
}

static gnn_status push_bytes(Machine *m, PickledKind kind, size_t length_size) {
    uint64_t length;
    Pickled value = {.kind = kind};
    TRY(take_number(m, length_size, &length));
    TRY(take_bytes(m, length, &value.bytes));
    value.count = (int64_t)length;
    return push_new(m, value);
}

static gnn_status push_line(Machine *m) {
    const char *start = m->at, *stop = memchr(start, '\n', (size_t)(m->end - start));
    if (!stop) return damaged(m);
    m->at = stop + 1;
    return push_new(m, (Pickled){PICKLED_STRING, stop - start, .bytes = start});
}

static gnn_status push_class(Machine *m) {
    Pickled **names, value = {.kind = PICKLED_CLASS};
    TRY(pop(m, 2, &names));
    if (names[0]->kind != PICKLED_STRING || names[1]->kind != PICKLED_STRING) return damaged(m);
    TRY(find_class(m->pool->error, names[0], names[1], &value.known));
    return push_new(m, value);
}

// A few bytes can recall a large value, so a pickle could otherwise ask for its size squared.
static gnn_status count_copies(Machine *m, int64_t count) {
    m->copies_left -= count;
    if (m->copies_left >= 0) return GNN_OK;
    return FAIL(m->pool->error, GNN_ERROR_DATA, "its pickle copies far more than it holds");
}

// Protocol 2 has no bytes, so Python 3 writes them as the text that they would be in Latin-1.
static gnn_status push_latin1(Machine *m, const Pickled *text) {
    char *bytes;
    int64_t count = 0, length = is_kind(text, PICKLED_STRING) ? text->count : 0;
    TRY(count_copies(m, length));
    TRY_ARRAY(m->pool, bytes, length);
    for (int64_t i = 0; i < length; i++) {
        unsigned code = (unsigned char)text->bytes[i];
        if (code >= 0x80 && i + 1 < length) code = code << 6 | (text->bytes[++i] & 0x3f);
        bytes[count++] = (char)code;
    }
    return push_new(m, (Pickled){PICKLED_BYTES, count, .bytes = bytes});
}

static gnn_status construct(Machine *m) {
    Pickled **values;
    TRY(pop(m, 2, &values));
    const Pickled *arguments = values[1];
    if (values[0]->kind != PICKLED_CLASS || arguments->kind != PICKLED_LIST) return damaged(m);
    Pickled object = {.kind = PICKLED_OBJECT, .known = values[0]->known},
            *first = item_at(arguments, 0);
    Made made = object.known->made;
    if (made == MAKES_BYTES) return push_latin1(m, first);
    if (made == MAKES_FIRST_ARGUMENT) return first ? push(m, first) : damaged(m);
    if (made == MAKES_INSTANCE && is_kind(first, PICKLED_CLASS)) object.known = first->known;
    if (made == MAKES_DICT || made == MAKES_LIST) {
        TRY(push_new(m, (Pickled){.kind = made == MAKES_DICT ? PICKLED_DICT : PICKLED_LIST}));
        Pickled *container = m->stack[m->height - 1];
        // Python 2 gave an OrderedDict its items as a list of pairs.
        for (int64_t i = 0; made == MAKES_DICT && is_kind(first, PICKLED_LIST) && i < first->count;
             i++) {
            if (!is_kind(first->items[i], PICKLED_LIST) || first->items[i]->count != 2)
                return damaged(m);
            TRY(count_copies(m, 1));
            TRY(append(m, container, first->items[i]->items, 2));
        }
        return GNN_OK;
    }
    enum { MOST_ARGUMENTS = 8 };
    if (object.known->made == MAKES_OTHER) return push_new(m, object);
    if (arguments->count > MOST_ARGUMENTS) return damaged(m);
    TRY(append(m, &object, arguments->items, arguments->count));
    return push_new(m, object);
}

// A size of 0 means the next free place.
static gnn_status remember(Machine *m, size_t size) {
    uint64_t place = (uint64_t)m->memo_count;
    if (size) TRY(take_number(m, size, &place));
    if (place > (uint64_t)m->memo_count + 1) return damaged(m); // Python 2 counted from 1
    TRY_POOL(m->memo, pool_reserve(m->pool, m->memo, (int64_t)place + 1, sizeof(Pickled *)));
    while ((uint64_t)m->memo_count <= place) m->memo[m->memo_count++] = NULL;
    return top(m, &m->memo[place]);
}

static gnn_status recall(Machine *m, size_t size) {
    uint64_t place;
    TRY(take_number(m, size, &place));
    return place < (uint64_t)m->memo_count && m->memo[place] ? push(m, m->memo[place]) : damaged(m);
}

// The comments give the names that Python's pickletools has for the codes.
static gnn_status obey(Machine *m, uint64_t code) {
    uint64_t number;
    int64_t all = -1;
    Pickled **values, *value;
    switch (code) {
    case 0x80: return take_number(m, 1, &number); // PROTO
    case 0x95: return take_number(m, 8, &number); // FRAME
    case '(':                                     // MARK
        TRY_RESERVE(m->pool, m->marks, m->mark_count + 1);
        m->marks[m->mark_count++] = m->height;
        return GNN_OK;
    case '0': return pop(m, 1, &values);          // POP
    case '1': return pop_group(m, &all, &values); // POP_MARK
    case 'N': return push_new(m, (Pickled){.kind = PICKLED_NONE});
    case 0x88: // NEWTRUE, NEWFALSE
    case 0x89: return push_new(m, (Pickled){PICKLED_INTEGER, .integer = code == 0x88});
    case 'K': return push_integer(m, 1, false); // BININT1
    case 'M': return push_integer(m, 2, false); // BININT2
    case 'J': return push_integer(m, 4, true);  // BININT
    case 0x8a:                                  // LONG1, LONG4
    case 0x8b:
        TRY(take_number(m, code == 0x8a ? 1 : 4, &number));
        return push_integer(m, number, true);
    case 'G': // BINFLOAT
        TRY(take_number(m, 8, &number));
        TRY(push_new(m, (Pickled){.kind = PICKLED_FLOAT}));
        decode_numbers((NumberType){'f', 8, true}, (unsigned char *)&number, 1,
                       &m->stack[m->height - 1]->real);
        return GNN_OK;
    case 'U':                                           // SHORT_BINSTRING
    case 0x8c: return push_bytes(m, PICKLED_STRING, 1); // SHORT_BINUNICODE
    case 'T':                                           // BINSTRING
    case 'X': return push_bytes(m, PICKLED_STRING, 4);  // BINUNICODE
    case 0x8d: return push_bytes(m, PICKLED_STRING, 8); // BINUNICODE8
    case 'C': return push_bytes(m, PICKLED_BYTES, 1);   // SHORT_BINBYTES
    case 'B': return push_bytes(m, PICKLED_BYTES, 4);   // BINBYTES
    case 0x8e:                                          // BINBYTES8
    case 0x96: return push_bytes(m, PICKLED_BYTES, 8);  // BYTEARRAY8
    case ')':                                           // EMPTY_TUPLE
    case ']':                                           // EMPTY_LIST
    case 0x8f: return collect(m, PICKLED_LIST, 0);      // EMPTY_SET
    case 0x85:                                          // TUPLE1 to TUPLE3
    case 0x86:
    case 0x87: return collect(m, PICKLED_LIST, (int64_t)code - 0x84);
    case 't':                                        // TUPLE
    case 0x91: return collect(m, PICKLED_LIST, all); // FROZENSET
    case '}': return collect(m, PICKLED_DICT, 0);    // EMPTY_DICT
    case 'Q':                                        // BINPERSID
        TRY(collect(m, PICKLED_REFERENCE, 1));
        return append(m, &m->references, &m->stack[m->height - 1], 1);
    case 'a': return extend(m, PICKLED_LIST, 1);    // APPEND
    case 'e':                                       // APPENDS
    case 0x90: return extend(m, PICKLED_LIST, all); // ADDITEMS
    case 's': return extend(m, PICKLED_DICT, 2);    // SETITEM
    case 'u': return extend(m, PICKLED_DICT, all);  // SETITEMS
    case 'q': return remember(m, 1);                // BINPUT
    case 'r': return remember(m, 4);                // LONG_BINPUT
    case 0x94: return remember(m, 0);               // MEMOIZE
    case 'h': return recall(m, 1);                  // BINGET
    case 'j': return recall(m, 4);                  // LONG_BINGET
    case 'c':                                       // GLOBAL
        TRY(push_line(m));
        TRY(push_line(m));
        return push_class(m);
    case 0x93: return push_class(m); // STACK_GLOBAL
    case 'R':                        // REDUCE
    case 0x81: return construct(m);  // NEWOBJ
    case 'b':                        // BUILD
        TRY(pop(m, 1, &values));
        TRY(top(m, &value));
        value->state = *values;
        return GNN_OK;
    default:
        return FAIL(
            m->pool->error, GNN_ERROR_DATA,
            "its pickle has the instruction 0x%02x, which data of protocols 2 to 5 does not need",
            (unsigned)code);
    }
}

gnn_status unpickle(Pool *pool, const char **at, const char *end, Unpickled *result) {
    enum { FREE_COPIES = 1 << 20 };
    Machine m = {.pool = pool,
                 .at = *at,
                 .end = end,
                 .references.kind = PICKLED_LIST,
                 .copies_left = end - *at + FREE_COPIES};
    TRY_POOL(m.stack, pool_array(pool, 1, sizeof(Pickled *)));
    for (uint64_t code;;) {
        TRY(take_number(&m, 1, &code));
        if (code == '.') break;
        TRY(obey(&m, code));
    }
    *at = m.at;
    result->references = m.references;
    return top(&m, &result->root);
}
