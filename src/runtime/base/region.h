// An allocator for data that is rebuilt again and again. It frees nothing until it is rewound, and
// then hands the same memory out again.
#pragma once

#include "runtime/base/pool.h"

typedef struct RegionChunk RegionChunk;

// A Region's allocator points back at it, so it must not be moved after region_init.
typedef struct Region {
    Allocator allocator;
    Pool chunks;
    RegionChunk *first, *current;
    size_t used; // of the current chunk
} Region;

void region_init(Region *region, const Pool *like);
void region_rewind(Region *region);
void region_clear(Region *region); // frees the memory; the region stays usable
