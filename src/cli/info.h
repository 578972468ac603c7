#pragma once

#include <stdbool.h>

#include "gnnrun.h"

gnn_status print_info(const gnn_dataset *dataset, bool as_json, gnn_error *error);
