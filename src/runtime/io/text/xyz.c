#include "runtime/io/text/xyz.h"

#include <math.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/data/table_options.h"
#include "runtime/io/text/cells.h"

// The first of each that a frame has is taken. Tools that add their own predictions to a file keep
// the reference under a longer name, so those come first.
static const char *const ENERGY_KEYS[] = {"REF_energy", "dft_energy",  "energy", "total_energy",
                                          "TotEnergy",  "free_energy", NULL};
static const char *const FORCE_KEYS[] = {"REF_forces", "dft_forces", "dft_force", "forces",
                                         "force",      "F",          NULL};
static const char *const STRESS_KEYS[] = {"REF_stress", "dft_stress", "stress", NULL};
static const char *const VIRIAL_KEYS[] = {"REF_virials", "REF_virial", "dft_virial",
                                          "virials",     "virial",     NULL};
static const char *const SPECIES_KEYS[] = {"species", "symbols", "element", "Z", "numbers", NULL};
static const char *const POSITION_KEYS[] = {"pos", "positions", NULL};

enum { MOST_FIELDS = 256, ABSENT = -1 };

// A key and its value, or a property and its columns.
typedef struct Field {
    const char *name;
    char *value;
    int32_t first, width;
} Field;

typedef struct Fields {
    Field items[MOST_FIELDS];
    int count;
} Fields;

typedef struct Reader {
    Lines *lines;
    XyzOptions options;
    Frame *frame;
    int32_t species, positions, forces; // their first columns
    int32_t width;                      // of an atom's line; 0 where it is not declared
    size_t decimals;                    // of the last number in each line so far, or 0
} Reader;

#define REFUSE(r, format, ...)                                          \
    FAIL((r)->lines->pool->error, GNN_ERROR_DATA, "line %lld: " format, \
         (long long)(r)->lines->number, __VA_ARGS__)

static const char BLANK[] = " \t";

// Cuts the next word out of the text, or gives NULL.
static char *next_word(char **text, const char *gaps) {
    char *word = *text + strspn(*text, gaps), *end = word + strcspn(word, gaps);
    *text = end + (*end != '\0');
    *end = '\0';
    return *word ? word : NULL;
}

// ---- The second line ----

// Returns the end of a value that starts with a quote or a bracket, or NULL if it never closes.
static char *find_closing(char *at) {
    char opening = *at, closing = (char)(opening == '[' ? ']' : opening == '{' ? '}' : opening);
    for (int depth = 1; *++at;) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (*at == closing && --depth == 0) {
            return at;
        } else {
            depth += *at == opening;
        }
    }
    return NULL;
}

// Words without a value are free text, as all of a plain XYZ file's second line is.
static gnn_status split_pairs(const Reader *r, char *at, Fields *pairs) {
    for (pairs->count = 0; *(at += strspn(at, BLANK));) {
        char *name = at, *name_end = at + strcspn(at, " \t=");
        at = name_end + strspn(name_end, BLANK);
        if (*at != '=') continue;
        *name_end = '\0';
        at++;
        char *value = at + strspn(at, BLANK);
        bool is_enclosed = *value && strchr("\"'[{", *value);
        // In `note= energy=1`, the note is empty.
        if (is_enclosed || value[strcspn(value, " \t=")] != '=') at = value;
        char *end = is_enclosed ? find_closing(at) : at + strcspn(at, BLANK);
        if (!end) return REFUSE(r, "the value of %s never closes", shown_phrase(name).text);
        if (pairs->count == MOST_FIELDS) return REFUSE(r, "it has over %d keys", MOST_FIELDS);
        pairs->items[pairs->count++] = (Field){name, .value = at + is_enclosed};
        at = end + (*end != '\0');
        *end = '\0';
    }
    return GNN_OK;
}

static const Field *find_field(const Reader *r, const Fields *fields, const char *const *names) {
    for (; *names; names++) {
        for (const Field *field = fields->items; field < fields->items + fields->count; field++) {
            if (strcasecmp(field->name, *names) == 0 &&
                !find_listed(r->options.dropped, *names, false))
                return field;
        }
    }
    return NULL;
}

// So that a name in --drop which no frame has can be refused.
static void note_dropped(const Reader *r, const Fields *fields) {
    Text *met = r->options.met;
    for (const Field *field = fields->items; met && field < fields->items + fields->count;
         field++) {
        if (find_listed(r->options.dropped, field->name, false) &&
            !find_listed(met->characters, field->name, false))
            text_add(met, ",%s", field->name);
    }
}

// The forces of PBE_energy are PBE_forces or PBE_force, if the frame has those.
static const Field *find_like_energy(const Reader *r, const Fields *fields, const char *noun) {
    const char *key = r->frame->energy_key, *word = key;
    while (*word && strncasecmp(word, "energy", strlen("energy")) != 0) word++;
    if (!*word) return NULL;
    int before = (int)(word - key);
    Phrase one = phrase("%.*s%s%s", before, key, noun, word + strlen("energy")),
           many = phrase("%.*s%ss%s", before, key, noun, word + strlen("energy"));
    return find_field(r, fields, (const char *[]){many.text, one.text, NULL});
}

static gnn_status read_real(const Reader *r, const char *what, const char *word, double *number) {
    if (parse_real(word, '.', number) && isfinite(*number)) return GNN_OK;
    return REFUSE(r, "%s has '%s', which is not a finite number", shown_phrase(what).text,
                  shown_phrase(word).text);
}

static const char LIST_GAPS[] = " \t,[]";

// `shorter` is another count that will do.
static gnn_status read_reals(const Reader *r, const Field *field, int wanted, int shorter,
                             double *numbers, int *count) {
    static const char mark[] = "_JSON "; // which ASE puts before a nested list
    char *rest = field->value + (strncmp(field->value, mark, strlen(mark)) ? 0 : strlen(mark));
    *count = 0;
    for (const char *word; (word = next_word(&rest, LIST_GAPS)); ++*count) {
        if (*count < wanted) TRY(read_real(r, field->name, word, &numbers[*count]));
    }
    if (*count == wanted || *count == shorter) return GNN_OK;
    return REFUSE(r, "%s has %d numbers, but needs %d", field->name, *count, wanted);
}

static gnn_status read_periodicity(const Reader *r, const Field *field) {
    bool *flags = r->frame->lattice.is_periodic, is_good = true;
    char *rest = field->value;
    int count = 0, pair;
    for (const char *word; is_good && (word = next_word(&rest, LIST_GAPS)); count++) {
        bool flag = strcmp(word, "1") == 0;
        is_good =
            count < 3 && (flag || strcmp(word, "0") == 0 || parse_boolean(word, &pair, &flag));
        for (int i = count; i < 3; i++) flags[i] = flag;
    }
    return is_good && count % 2 ? GNN_OK : REFUSE(r, "%s must be three of T and F", field->name);
}

static gnn_status read_lattice(const Reader *r, const Fields *pairs) {
    Lattice *lattice = &r->frame->lattice;
    const Field *cell = find_field(r, pairs, (const char *[]){"Lattice", "cell", NULL}),
                *flags = find_field(r, pairs, (const char *[]){"pbc", NULL});
    double numbers[9] = {0}, duals[3][3];
    int count;
    if (cell) TRY(read_reals(r, cell, 9, 9, numbers, &count));
    *lattice = (Lattice){.is_periodic = {cell, cell, cell}};
    memcpy(lattice->vectors, numbers, sizeof numbers);
    if (flags) TRY(read_periodicity(r, flags));
    if (find_duals(lattice, duals)) return GNN_OK;
    return REFUSE(r, "%s",
                  cell ? "the periodic vectors of its Lattice are not independent; pbc=\"F F F\" "
                         "says that there are none"
                       : "pbc says that it is periodic, but it has no Lattice");
}

// A virial is the stress times minus the volume. Six numbers are in Voigt's order.
static gnn_status read_stress(const Reader *r, const Fields *pairs) {
    static const int voigt[9] = {0, 5, 4, 5, 1, 3, 4, 3, 2};
    const Field *stress = find_like_energy(r, pairs, "stress"),
                *field = stress ? stress : find_like_energy(r, pairs, "virial");
    if (!field) field = stress = find_field(r, pairs, STRESS_KEYS);
    if (!field) field = find_field(r, pairs, VIRIAL_KEYS);
    double numbers[9] = {0}, volume = cell_volume(&r->frame->lattice);
    int count;
    if (!field || !repeats(&r->frame->lattice) || !(volume > 0)) return GNN_OK;
    snprintf(r->frame->stress_key, sizeof r->frame->stress_key, "%s", field->name);
    TRY(read_reals(r, field, 9, 6, numbers, &count));
    for (int i = 0; i < 9; i++)
        r->frame->stress[i] = numbers[count == 9 ? i : voigt[i]] / (stress ? 1 : -volume);
    return GNN_OK;
}

static gnn_status read_energy(const Reader *r, const Fields *pairs) {
    const char *chosen = r->options.energy_key;
    const Field *field =
        find_field(r, pairs, chosen ? (const char *[]){chosen, NULL} : ENERGY_KEYS);
    int count;
    if (!field)
        return chosen ? REFUSE(r, "it has no key '%s' for --label", shown_phrase(chosen).text)
                      : GNN_OK;
    snprintf(r->frame->energy_key, sizeof r->frame->energy_key, "%s", field->name);
    return read_reals(r, field, 1, 1, &r->frame->energy, &count);
}

static gnn_status find_columns(const Reader *r, const Field *field, const char *name, int32_t width,
                               int32_t *first) {
    if (!field) return REFUSE(r, "its Properties have no %s", name);
    *first = field->first;
    return field->width == width ? GNN_OK
                                 : REFUSE(r, "its Properties give %s %d columns, and not %d",
                                          field->name, field->width, width);
}

static gnn_status read_properties(Reader *r, char *text) {
    Fields all;
    all.count = 0;
    for (const char *name; (name = next_word(&text, ":")); all.count++) {
        const char *type = next_word(&text, ":"), *columns = next_word(&text, ":");
        int64_t width;
        if (!type || !columns || !parse_integer(columns, '.', &width) || width < 1 ||
            width > MAX_WIDTH || all.count == MOST_FIELDS)
            return REFUSE(r, "its Properties must be like species:S:1:pos:R:3, unlike '%s'",
                          shown_phrase(name).text);
        all.items[all.count] = (Field){name, NULL, r->width, (int32_t)width};
        r->width += (int32_t)width;
    }
    TRY(find_columns(r, find_field(r, &all, SPECIES_KEYS), "species", 1, &r->species));
    TRY(find_columns(r, find_field(r, &all, POSITION_KEYS), "pos", 3, &r->positions));
    note_dropped(r, &all);
    const Field *forces = find_like_energy(r, &all, "force");
    if (!forces) forces = find_field(r, &all, FORCE_KEYS);
    if (!forces || r->options.skips_labels) return GNN_OK;
    snprintf(r->frame->forces_key, sizeof r->frame->forces_key, "%s", forces->name);
    return find_columns(r, forces, "forces", 3, &r->forces);
}

static gnn_status read_header(Reader *r, char *line) {
    Fields pairs;
    TRY(split_pairs(r, line, &pairs));
    note_dropped(r, &pairs);
    TRY(read_lattice(r, &pairs));
    if (!r->options.skips_labels) TRY(read_energy(r, &pairs));
    if (!r->options.skips_labels) TRY(read_stress(r, &pairs));
    const Field *properties = find_field(r, &pairs, (const char *[]){"Properties", NULL});
    return properties ? read_properties(r, properties->value) : GNN_OK;
}

// ---- The atoms ----

// A file that stops inside its last number has fewer decimals there than in the lines before.
static gnn_status check_last_word(Reader *r, const char *word, int32_t atom) {
    const char *point = strchr(word, '.');
    size_t decimals = point ? strlen(point) : 0;
    if (r->lines->lacks_last_break && atom > 1 && decimals < r->decimals)
        return REFUSE(r, "the file is cut short, within the number '%s'", shown_phrase(word).text);
    r->decimals = !atom || decimals == r->decimals ? decimals : 0;
    return GNN_OK;
}

static gnn_status read_atom(Reader *r, char *line, int32_t atom) {
    Frame *frame = r->frame;
    const char *words[7] = {0}, *last = ""; // the species, the position and the force
    int32_t count = 0;
    for (const char *word; (word = next_word(&line, BLANK)); count++) {
        if (count == r->species) words[0] = word;
        if (count >= r->positions && count < r->positions + 3)
            words[1 + count - r->positions] = word;
        if (r->forces != ABSENT && count >= r->forces && count < r->forces + 3)
            words[4 + count - r->forces] = word;
        last = word;
    }
    if (r->width ? count != r->width : count < 4)
        return REFUSE(
            r, "it has %d columns, but should be atom %d of the %d that line %lld counts, with %d",
            count, atom + 1, frame->count, (long long)frame->line, r->width ? r->width : 4);
    int element = find_element(words[0]);
    if (element < 0) return REFUSE(r, "'%s' is not an element", shown_phrase(words[0]).text);
    frame->elements[atom] = (uint8_t)element;
    for (int64_t axis = 0, at = 3 * (int64_t)atom; axis < 3; axis++, at++) {
        TRY(read_real(r, "the position", words[1 + axis], &frame->positions[at]));
        frame->forces[at] = 0;
        if (words[4 + axis]) TRY(read_real(r, "the force", words[4 + axis], &frame->forces[at]));
    }
    return check_last_word(r, last, atom);
}

static gnn_status next_line(const Reader *r, int32_t atoms_read, char **line) {
    TRY(lines_next(r->lines, line));
    if (*line) return GNN_OK;
    return REFUSE(r,
                  "the file is cut short: it ends after %d of the %d atoms that line %lld counts",
                  atoms_read, r->frame->count, (long long)r->frame->line);
}

static gnn_status read_count(const Reader *r) {
    char *line;
    const char *word = NULL;
    int64_t count;
    do {
        TRY(lines_next(r->lines, &line));
    } while (line && !(word = next_word(&line, BLANK)));
    if (!word) return GNN_OK;
    if (!parse_integer(word, '.', &count) || count < 1 || count > MAX_NODES ||
        next_word(&line, BLANK))
        return REFUSE(r, "it starts with '%s', but should be the number of a frame's atoms%s",
                      shown_phrase(word).text,
                      r->frame->line ? "; does the frame before have more than it counts?" : "");
    r->frame->count = (int32_t)count, r->frame->line = r->lines->number;
    return GNN_OK;
}

gnn_status read_frame(Lines *lines, XyzOptions options, Frame *frame) {
    Reader r = {lines, options, frame, .positions = 1, .forces = ABSENT};
    char *line;
    frame->count = -1, frame->energy = NAN;
    *frame->energy_key = *frame->forces_key = *frame->stress_key = '\0';
    for (int i = 0; i < 9; i++) frame->stress[i] = NAN;
    TRY(read_count(&r));
    if (frame->count < 0) return GNN_OK;
    TRY(next_line(&r, 0, &line));
    TRY(read_header(&r, line));
    for (int32_t atom = 0; atom < frame->count; atom++) {
        TRY(next_line(&r, atom, &line));
        // The count is not trusted with memory.
        TRY_RESERVE(lines->pool, frame->elements, atom + 1);
        TRY_RESERVE(lines->pool, frame->positions, 3 * ((int64_t)atom + 1));
        TRY_RESERVE(lines->pool, frame->forces, 3 * ((int64_t)atom + 1));
        TRY(read_atom(&r, line, atom));
    }
    return GNN_OK;
}

// ---- Writing ----

static void write_matrix(FILE *file, const char *key, const double *numbers) {
    fprintf(file, "%s=\"", key);
    for (int i = 0; i < 9; i++) fprintf(file, "%.15g%s", numbers[i], i < 8 ? " " : "\" ");
}

void write_frame(FILE *file, const Frame *frame) {
    const Lattice *lattice = &frame->lattice;
    double cell[9], size = 0;
    memcpy(cell, lattice->vectors, sizeof cell);
    for (int i = 0; i < 9; i++) size += fabs(cell[i]);
    fprintf(file, "%d\n", frame->count);
    if (size > 0) write_matrix(file, "Lattice", cell);
    fprintf(file, "Properties=species:S:1:pos:R:3:forces:R:3 energy=%.17g ", frame->energy);
    if (!isnan(*frame->stress)) write_matrix(file, "stress", frame->stress);
    fprintf(file, "pbc=\"%c %c %c\"\n", "FT"[lattice->is_periodic[0]],
            "FT"[lattice->is_periodic[1]], "FT"[lattice->is_periodic[2]]);
    for (int64_t atom = 0; atom < frame->count; atom++) {
        fprintf(file, "%-2s", ELEMENT_SYMBOLS[frame->elements[atom]]);
        for (int axis = 0; axis < 3; axis++)
            fprintf(file, " %17.12f", frame->positions[3 * atom + axis]);
        for (int axis = 0; axis < 3; axis++)
            fprintf(file, " %17.12f", frame->forces[3 * atom + axis]);
        fputc('\n', file);
    }
}
