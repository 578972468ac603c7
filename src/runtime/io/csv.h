#pragma once

#include <stdint.h>
#include <stdio.h>

#include "runtime/graph/dataset.h"

// A header, then each row's id and its values, with digits enough to give back the same floats.
void csv_write(FILE *file, const char *id_name, Names ids, Numbers matrix, int64_t rows,
               int32_t width);
