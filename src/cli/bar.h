// The progress bar: one line of a terminal, with the time left and curves of the loss and the
// metric.
#pragma once

#include <stdbool.h>

#include "gnnrun.h"

enum { CURVE_POINTS = 32 };

// Evenly spaced over all that it has been given.
typedef struct Curve {
    double points[CURVE_POINTS], last;
    int count;
    int64_t seen, stride;
} Curve;

typedef struct Bar {
    bool has_colour, is_drawn;
    gnn_epoch first, last; // of the runs in progress
    double started_at, drawn_at;
    Curve loss, metric;
} Bar;

double seconds_now(void);

// Draws on standard error, a dozen times a second at most.
void bar_advance(Bar *bar, const gnn_epoch *epoch);

// These free its line for other text.
void bar_erase(Bar *bar);
void bar_leave(Bar *bar);
