// Matches the tensors of a weights file to a model's parameters, and lists all that does not fit.
#include <math.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/exec/parameters.h"

enum { MOST_ROWS = 18, WIDEST_COLUMN = 44, MOST_RENAMINGS_SHOWN = 6 };

typedef struct Row {
    const char *fault;
    const Parameter *parameter; // or NULL
    const NamedTensor *tensor;  // or NULL
} Row;

typedef struct Matching {
    Parameters *parameters;
    const TensorSet *set;
    bool *is_named;    // each parameter, by the file
    bool *is_by_alias; // so that a twin may name it again
    Row *rows;
    int row_count;
    Text *notes;
    int renamings;
} Matching;

static void add_row(Matching *m, const char *fault, const Parameter *parameter,
                    const NamedTensor *tensor) {
    m->rows[m->row_count++] = (Row){fault, parameter, tensor};
}

// One number fits one number, whatever their ranks.
static bool shape_fits(const Parameter *parameter, const NamedTensor *tensor, bool is_transposed) {
    Type type = parameter_type(parameter);
    if (type.height == 1 && type.width == 1) return tensor->count == 1;
    if (tensor->rank != parameter->rank) return false;
    if (is_transposed)
        return tensor->rank == 2 && tensor->shape[0] == type.width &&
               tensor->shape[1] == type.height;
    return memcmp(tensor->shape, parameter->shape, (size_t)tensor->rank * sizeof(int64_t)) == 0;
}

static bool holds_nan(const NamedTensor *tensor) {
    for (int64_t i = 0; i < tensor->count; i++) {
        if (isnan(number_at(tensor->values, i))) return true;
    }
    return false;
}

static gnn_status take_tensor(Matching *m, int32_t index, const NamedTensor *tensor,
                              bool is_transposed) {
    Parameter *parameter = &m->parameters->items[index];
    Numbers values = tensor->values;
    m->is_named[index] = true;
    if (!shape_fits(parameter, tensor, is_transposed)) {
        add_row(m, "misshapen", parameter, tensor);
        return GNN_OK;
    }
    if (is_transposed && tensor->count > 1) {
        TRY_POOL(values.data,
                 pool_array(&m->parameters->pool, tensor->count, dtype_bytes(values.dtype)));
        for (int64_t i = 0, rows = tensor->shape[0], columns = tensor->shape[1]; i < tensor->count;
             i++)
            set_number(values, i % columns * rows + i / columns, number_at(tensor->values, i));
    }
    size_t bytes = (size_t)tensor->count * dtype_bytes(values.dtype);
    if (holds_nan(tensor)) {
        add_row(m, "holds NaN", parameter, tensor);
    } else if (parameter->loaded.data && memcmp(parameter->loaded.data, values.data, bytes) != 0) {
        add_row(m, "copies differ", parameter, tensor);
    } else {
        parameter->loaded = values;
    }
    return GNN_OK;
}

// Only a parameter that the file lacks under its own name may go by another.
static gnn_status take_by_alias(Matching *m, const NamedTensor *tensor) {
    for (int32_t i = 0; i < m->parameters->name_count; i++) {
        ParameterName name = m->parameters->names[i];
        bool is_free = !m->is_named[name.parameter] || m->is_by_alias[name.parameter];
        const Alias *alias = is_free ? find_alias(name.text, tensor->name) : NULL;
        if (!alias) continue;
        m->is_by_alias[name.parameter] = true;
        if (++m->renamings <= MOST_RENAMINGS_SHOWN) {
            text_add(m->notes, "%s%s as %s%s", m->renamings > 1 ? ", " : "read ", tensor->name,
                     name.text, alias->is_transposed ? " (transposed)" : "");
        }
        return take_tensor(m, name.parameter, tensor, alias->is_transposed);
    }
    add_row(m, "extra", NULL, tensor);
    return GNN_OK;
}

static Phrase describe_parameter(const Parameter *p) {
    return p ? phrase("%s %s", p->name, shape_phrase(p->shape, p->rank).text) : phrase("-");
}

static Phrase describe_tensor(const NamedTensor *t) {
    return t ? phrase("%s %s", t->name, shape_phrase(t->shape, t->rank).text) : phrase("-");
}

// A missing tensor and an extra one of its shape are likely one tensor under two names.
static void pair_rows(Matching *m) {
    int kept = 0;
    for (int r = 0; r < m->row_count; r++) {
        Row *row = &m->rows[r], *other = m->rows;
        while (!row->tensor && other < m->rows + kept &&
               (other->parameter || !other->tensor ||
                !shape_fits(row->parameter, other->tensor, false)))
            other++;
        if (!row->tensor && other < m->rows + kept) {
            *other = (Row){"missing, extra", row->parameter, other->tensor};
        } else {
            m->rows[kept++] = *row;
        }
    }
    m->row_count = kept;
}

// Tells of the tensors that are left out, and keeps only the rows that a partial load cannot
// forgive.
static void forgive(Matching *m) {
    static const char *const faults[] = {"missing", "misshapen", "extra"};
    static const char *const titles[] = {"not in the file, so new", "of another shape, so new",
                                         "not in the model"};
    for (size_t f = 0; f < COUNT(faults); f++) {
        int kept = 0, count = 0;
        for (const Row *row = m->rows; row < m->rows + m->row_count; row++) {
            if (strcmp(row->fault, faults[f]) != 0) {
                m->rows[kept++] = *row;
            } else if (++count <= MOST_RENAMINGS_SHOWN) {
                if (count == 1)
                    text_add(m->notes, "%s%s:", m->notes->length ? "; " : "", titles[f]);
                text_add(m->notes, "%s %s", count > 1 ? "," : "",
                         row->parameter ? row->parameter->name : row->tensor->name);
            }
        }
        if (count > MOST_RENAMINGS_SHOWN)
            text_add(m->notes, " and %d more", count - MOST_RENAMINGS_SHOWN);
        m->row_count = kept;
    }
}

static bool has_taken_any(const Parameters *parameters) {
    for (int32_t i = 0; i < parameters->count; i++) {
        if (parameters->items[i].kind < KIND_COUNTER && parameters->items[i].loaded.data)
            return true;
    }
    return false;
}

static gnn_status refuse(Matching *m, const char *path) {
    pair_rows(m);
    Text table = {.pool = &m->parameters->pool};
    int shown = m->row_count < MOST_ROWS ? m->row_count : MOST_ROWS,
        width = (int)strlen("the model");
    bool is_misnamed = false;
    for (int r = 0; r < shown; r++) {
        int length = (int)strlen(describe_parameter(m->rows[r].parameter).text);
        if (length > width && length <= WIDEST_COLUMN) width = length;
        is_misnamed |= strchr(m->rows[r].fault, ',') != NULL;
    }
    text_add(&table, "\n  %-14s  %-*s  the file", "", width, "the model");
    int r = 0;
    for (; r < shown && table.length < sizeof(gnn_error) * 3 / 4; r++) {
        text_add(&table, "\n  %-14s  %-*s  %s", m->rows[r].fault, width,
                 describe_parameter(m->rows[r].parameter).text,
                 describe_tensor(m->rows[r].tensor).text);
    }
    if (r < m->row_count) text_add(&table, "\n  and %d more", m->row_count - r);
    if (is_misnamed)
        text_add(&table, "\nA layer takes the file's name for it as an option: name = \"conv1\".");
    TRY(table.status);
    return FAIL(m->parameters->pool.error, GNN_ERROR_DATA, "%s does not fit the model:%s", path,
                table.characters);
}

gnn_status parameters_match(Parameters *parameters, const TensorSet *set, const char *path,
                            bool is_partial, Text *notes) {
    Matching m = {parameters, set, .notes = notes};
    TRY_ZEROS(&parameters->pool, m.is_named, parameters->count);
    TRY_ZEROS(&parameters->pool, m.is_by_alias, parameters->count);
    TRY_ARRAY(&parameters->pool, m.rows, (int64_t)parameters->count + set->count);
    for (int by_alias = 0; by_alias < 2; by_alias++) {
        for (int i = 0; i < set->count; i++) {
            int32_t index = find_parameter(parameters, set->tensors[i].name);
            if (!by_alias && index >= 0) TRY(take_tensor(&m, index, &set->tensors[i], false));
            if (by_alias && index < 0) TRY(take_by_alias(&m, &set->tensors[i]));
        }
    }
    for (int32_t i = 0; i < parameters->count; i++) {
        const Parameter *parameter = &parameters->items[i];
        if (!m.is_named[i] && parameter->kind < KIND_COUNTER)
            add_row(&m, "missing", parameter, NULL);
    }
    if (m.renamings > MOST_RENAMINGS_SHOWN)
        text_add(notes, ", and %d more under other names", m.renamings - MOST_RENAMINGS_SHOWN);
    if (set->key)
        text_add(notes, "%sthey are the checkpoint's '%s'", notes->length ? "; " : "", set->key);
    if (is_partial && has_taken_any(parameters)) forgive(&m);
    return m.row_count ? refuse(&m, path) : notes->status;
}
