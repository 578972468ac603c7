// One frame of extended XYZ: a count, a line of key=value pairs, and a line for each atom.
#pragma once

#include <stdio.h>

#include "runtime/base/text.h"
#include "runtime/data/atoms.h"
#include "runtime/io/text/lines.h"

typedef struct XyzOptions {
    const char *energy_key; // or NULL, for the usual ones
    const char *dropped;    // a list of keys and properties to pass over, or NULL
    bool skips_labels;      // the energy, the forces and the stress
    Text *met;              // gets a list of those of `dropped` that occur; or NULL
} XyzOptions;

// Its arrays are reused for the next frame.
typedef struct Frame {
    int64_t line;  // of its count
    int32_t count; // -1 at the end of the file
    uint8_t *elements;
    double *positions, *forces; // three for each atom
    Lattice lattice;
    double energy, stress[9]; // NaN where it has none
    // As the file spells them; empty where it has none.
    char energy_key[64], forces_key[64], stress_key[64];
} Frame;

static inline bool is_xyz_name(const char *path) {
    return ends_with(path, ".xyz") || ends_with(path, ".extxyz");
}

// `lines` must ignore quotes. A failure names its line.
gnn_status read_frame(Lines *lines, XyzOptions options, Frame *frame);

// Writes the stress only where it is not NaN.
void write_frame(FILE *file, const Frame *frame);
