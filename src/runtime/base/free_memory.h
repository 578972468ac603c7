// Linux grants more memory than it has, and kills the process that then fills it. These checks fail
// with an error before that happens.
#pragma once

#include "runtime/base/allocator.h"

// The limit 'memory', or else the free memory. That is not looked up for a small need.
double memory_for(const Allocator *allocator, double bytes);

// Fails if `bytes`, which are about to be written in full, exceed the limit 'memory' or else the
// free memory. The subject starts the message, and `advice`, which may be empty, ends it.
gnn_status require_free_memory(const Allocator *allocator, size_t bytes, const char *subject,
                               const char *advice, gnn_error *error);

// Fails once the machine is nearly full. Use it for allocations too small to check one by one.
gnn_status require_spare_memory(const Allocator *allocator, const char *things, gnn_error *error);
