// What a dataset of atoms has beside its positions: elements, cells, energies and forces.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ELEMENTS = 119 }; // by atomic number, from 0, which ASE has for a dummy atom

extern const char *const ELEMENT_SYMBOLS[ELEMENTS];

// Takes a symbol in any case, or an atomic number. Returns -1 for anything else.
int find_element(const char *symbol);

// A cell. Space repeats only along its periodic vectors, and the others may be zero.
typedef struct Lattice {
    double vectors[3][3];
    bool is_periodic[3];
} Lattice;

static inline bool repeats(const Lattice *lattice) {
    return lattice &&
           (lattice->is_periodic[0] || lattice->is_periodic[1] || lattice->is_periodic[2]);
}

double cell_volume(const Lattice *lattice); // 0 for NULL

// A point's coordinate along the periodic vector i is its dot product with duals[i]. Returns false
// if the periodic vectors are not finite and independent.
bool find_duals(const Lattice *lattice, double duals[3][3]);

// Any array may be NULL. The numbers are doubles whatever the run computes in, since a total energy
// has more digits than a float holds.
typedef struct Atoms {
    const uint8_t *elements; // of each node
    const Lattice *lattices; // of each graph
    const double *energies;  // of each graph, or NaN
    const double *forces;    // three for each node
    const double *stresses;  // nine for each graph, or NaN
    bool is_force_field;     // a model takes its targets as energies
    // Each element's energy, which the targets are without; NaN for one that training did not have.
    const double *references;
} Atoms;
