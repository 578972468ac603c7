// Writes CSV whose texts a spreadsheet leaves as texts, and that gnnrun reads back unchanged.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "runtime/data/dataset.h"

// Writes a cell that is `prefix` and then the text.
void csv_write_text(FILE *file, const char *prefix, const char *text);
void csv_write_name(FILE *file, Names names, int64_t i);

// Writes a comma and the number, with enough digits to give back the same number of that type.
void csv_write_number(FILE *file, double number, DType dtype);

// Takes off the apostrophe that a cell has been given to keep it from being a formula.
const char *without_text_mark(const char *cell);
