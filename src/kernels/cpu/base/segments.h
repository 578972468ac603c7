// A step that sums segments takes a block of a group's rows, and adds each to the result of its
// segment: an edge to its receiver, say. A long segment, such as a hub's, is cut wherever a block
// or a chunk ends. A chunk adds the rest of a segment that began before it to a partial result.
#pragma once

#include "kernels/cpu/base/block.h"

// The part of one segment that lies in the block.
typedef struct Part {
    int64_t segment;
    int first, end;  // counted from the block's first row
    bool is_carried; // its result is the chunk's partial one
    bool is_fresh;   // that result holds nothing yet
} Part;

INLINE Part before_parts(const Block *block) {
    return (Part){.segment = block->segments.first - 1};
}

// Empty segments come too, with the block in which the next row lies, or else with the last.
INLINE bool next_part(const Block *block, Part *part) {
    if (++part->segment == block->segments.end) return false;
    const int32_t *start = block->step->link.start + part->segment;
    int64_t first = start[0] - block->first, end = start[1] - block->first;
    part->first = first < 0 ? 0 : (int)first;
    part->end = end < block->rows ? (int)end : block->rows;
    part->is_carried = start[0] < block->segments.chunk_first;
    part->is_fresh = first >= 0 || block->first == block->segments.chunk_first;
    return true;
}
