#include "runtime/train/predictions.h"

#include <math.h>

#include "runtime/io/text/csv.h"

typedef struct Sheet {
    FILE *file;
    Task task;
    Names names; // of the classes, or else of the targets' columns
    int32_t count;
    DType dtype;
} Sheet;

static const char *const ID_COLUMNS[] = {
    [PER_NODE] = "node", [PER_GRAPH] = "graph", [PER_EDGE] = "source,target"};

static void begin_row(FILE *file, const Predictions *p, int64_t row) {
    fputc('\n', file);
    csv_write_name(file, p->ids, p->senders ? p->senders[row] : row);
    if (!p->senders) return;
    fputc(',', file);
    csv_write_name(file, p->receiver_ids, p->receivers[row]);
}

void write_outputs(FILE *file, const Predictions *p) {
    fputs(ID_COLUMNS[p->level], file);
    for (int32_t c = 0; c < p->width; c++) fprintf(file, ",output_%d", c);
    for (int64_t r = 0; r < p->rows; r++) {
        begin_row(file, p, r);
        for (int32_t c = 0; c < p->width; c++)
            csv_write_number(file, number_at(p->values, r * p->width + c), p->values.dtype);
    }
    fputc('\n', file);
}

static double sigmoid(double logit) {
    return logit < 0 ? exp(logit) / (1 + exp(logit)) : 1 / (1 + exp(-logit));
}

static void write_header(const Sheet *sheet) {
    bool is_amount = sheet->task == TASK_REGRESSION;
    if (!is_amount || sheet->count == 1) fputs(",prediction", sheet->file);
    for (int32_t c = 0; c < sheet->count && (!is_amount || sheet->count > 1); c++) {
        Phrase room;
        fputc(',', sheet->file);
        csv_write_text(sheet->file, is_amount ? "prediction_" : "probability_",
                       name_at(sheet->names, c, &room));
    }
}

// A binary model's one output is the second class's logit, beside a first one of 0.
static void write_class(const Sheet *sheet, Numbers output) {
    double pair[] = {0, number_at(output, 0)}, sum = 0;
    Numbers logits = sheet->task == TASK_BINARY ? (Numbers){pair, DTYPE_F64} : output;
    int32_t best = best_class(logits, sheet->count);
    double top = number_at(logits, best);
    fputc(',', sheet->file);
    csv_write_name(sheet->file, sheet->names, best);
    for (int32_t c = 0; c < sheet->count; c++) sum += exp(number_at(logits, c) - top);
    for (int32_t c = 0; c < sheet->count; c++)
        csv_write_number(sheet->file, exp(number_at(logits, c) - top) / sum, sheet->dtype);
}

// The prediction lists the labels that are more likely than not.
static gnn_status write_labels(const Sheet *sheet, Numbers logits, Text *chosen) {
    Phrase room;
    text_shorten(chosen, 0);
    for (int32_t c = 0; c < sheet->count; c++) {
        if (number_at(logits, c) > 0)
            text_add(chosen, "%s%s", chosen->length ? "|" : "", name_at(sheet->names, c, &room));
    }
    fputc(',', sheet->file);
    csv_write_text(sheet->file, "", text_string(chosen));
    for (int32_t c = 0; c < sheet->count; c++)
        csv_write_number(sheet->file, sigmoid(number_at(logits, c)), sheet->dtype);
    return chosen->status;
}

gnn_status write_predictions(FILE *file, const Predictions *p, const TargetSchema *targets,
                             Pool *scratch) {
    const char **columns;
    if (targets->task == TASK_NONE) {
        write_outputs(file, p);
        return GNN_OK;
    }
    TRY(name_places(&targets->header, scratch, &columns));
    Sheet sheet = {file, targets->task, {.texts = columns}, targets->width, p->values.dtype};
    if (predicts_classes(targets))
        sheet.names = targets->class_names, sheet.count = targets->classes;
    if (targets->task == TASK_BINARY && sheet.count != 2) sheet.names = (Names){0}, sheet.count = 2;
    if (p->width < (targets->task == TASK_BINARY ? 1 : sheet.count)) {
        return FAIL(scratch->error, GNN_ERROR_DATA,
                    "the model's output has width %d, and its schema calls for %d", p->width,
                    sheet.count);
    }
    Text chosen = {.pool = scratch};
    fputs(ID_COLUMNS[p->level], file);
    write_header(&sheet);
    for (int64_t r = 0; r < p->rows; r++) {
        Numbers row = numbers_from(p->values, r * p->width);
        begin_row(file, p, r);
        if (predicts_classes(targets)) write_class(&sheet, row);
        if (targets->task == TASK_MULTI_LABEL) TRY(write_labels(&sheet, row, &chosen));
        for (int32_t c = 0; targets->task == TASK_REGRESSION && c < sheet.count; c++)
            csv_write_number(file, number_at(row, c), sheet.dtype);
    }
    fputc('\n', file);
    return GNN_OK;
}
