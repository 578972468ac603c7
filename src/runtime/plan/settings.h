// The choices that a user may take out of the planner's hands, in a script's `plan` table or with
// --plan.
#pragma once

#include "kernels/backend.h"
#include "runtime/order/node_order.h"

typedef struct PlanSettings {
    TileSettings tiles;
    int32_t group_size; // 0: chosen for each matrix
    OrderKind order;
    bool tf32;
    Products products;
    bool samples_on_host;
} PlanSettings;

extern const PlanSettings DEFAULT_SETTINGS;

typedef struct Setting {
    const char *name, *expects;
    bool (*read)(const char *text, PlanSettings *settings);
} Setting;

extern const Setting SETTINGS[]; // ends with a NULL name

// Applies a list such as "tiling=on,tile=16x8", which may be NULL.
gnn_status parse_settings(const char *list, PlanSettings *settings, gnn_error *error);
