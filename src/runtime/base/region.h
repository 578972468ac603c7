// An allocator for what is made anew again and again. It frees nothing until it is rewound, and
// then hands the same memory out again.
#pragma once

#include "runtime/base/pool.h"

typedef struct RegionChunk RegionChunk;

// It may not move.
typedef struct Region {
    Allocator allocator;
    Pool chunks;
    RegionChunk *first, *current;
    size_t used; // of the current chunk
} Region;

void region_init(Region *region, const Pool *like);
void region_rewind(Region *region);
void region_clear(Region *region); // it can still be used
