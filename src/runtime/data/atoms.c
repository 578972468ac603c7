#include "runtime/data/atoms.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

const char *const ELEMENT_SYMBOLS[ELEMENTS] = {
    "X",  "H",  "He", "Li", "Be", "B",  "C",  "N",  "O",  "F",  "Ne", "Na", "Mg", "Al", "Si",
    "P",  "S",  "Cl", "Ar", "K",  "Ca", "Sc", "Ti", "V",  "Cr", "Mn", "Fe", "Co", "Ni", "Cu",
    "Zn", "Ga", "Ge", "As", "Se", "Br", "Kr", "Rb", "Sr", "Y",  "Zr", "Nb", "Mo", "Tc", "Ru",
    "Rh", "Pd", "Ag", "Cd", "In", "Sn", "Sb", "Te", "I",  "Xe", "Cs", "Ba", "La", "Ce", "Pr",
    "Nd", "Pm", "Sm", "Eu", "Gd", "Tb", "Dy", "Ho", "Er", "Tm", "Yb", "Lu", "Hf", "Ta", "W",
    "Re", "Os", "Ir", "Pt", "Au", "Hg", "Tl", "Pb", "Bi", "Po", "At", "Rn", "Fr", "Ra", "Ac",
    "Th", "Pa", "U",  "Np", "Pu", "Am", "Cm", "Bk", "Cf", "Es", "Fm", "Md", "No", "Lr", "Rf",
    "Db", "Sg", "Bh", "Hs", "Mt", "Ds", "Rg", "Cn", "Nh", "Fl", "Mc", "Lv", "Ts", "Og"};

int find_element(const char *symbol) {
    char *end;
    long number = strtol(symbol, &end, 10);
    if (end != symbol) return !*end && number >= 0 && number < ELEMENTS ? (int)number : -1;
    for (int z = 0; z < ELEMENTS; z++) {
        if (strcasecmp(symbol, ELEMENT_SYMBOLS[z]) == 0) return z;
    }
    return -1;
}

static double cofactor(const double m[3][3], int row, int column) {
    int r = (row + 1) % 3, s = (row + 2) % 3, c = (column + 1) % 3, d = (column + 2) % 3;
    return m[r][c] * m[s][d] - m[r][d] * m[s][c];
}

static double determinant(const double m[3][3]) {
    return m[0][0] * cofactor(m, 0, 0) + m[0][1] * cofactor(m, 0, 1) + m[0][2] * cofactor(m, 0, 2);
}

double cell_volume(const Lattice *lattice) {
    return lattice ? fabs(determinant(lattice->vectors)) : 0;
}

// The inverse of the periodic vectors' Gram matrix gives duals that lie in their own span.
bool find_duals(const Lattice *lattice, double duals[3][3]) {
    const double(*a)[3] = lattice->vectors;
    double gram[3][3];
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            bool are_periodic = lattice->is_periodic[i] && lattice->is_periodic[j];
            gram[i][j] =
                are_periodic ? a[i][0] * a[j][0] + a[i][1] * a[j][1] + a[i][2] * a[j][2] : i == j;
        }
    }
    double whole = determinant(gram);
    if (!isfinite(whole) || !(whole > 1e-12 * gram[0][0] * gram[1][1] * gram[2][2])) return false;
    for (int i = 0; i < 3; i++) {
        for (int c = 0; c < 3; c++) {
            duals[i][c] = 0;
            for (int j = 0; j < 3; j++) {
                if (lattice->is_periodic[i] && lattice->is_periodic[j])
                    duals[i][c] += cofactor(gram, i, j) / whole * a[j][c];
            }
        }
    }
    return true;
}
