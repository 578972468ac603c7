// Where memory comes from: the system or the host, and up to a limit or without one.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"

// A cap on the bytes that are allocated. Only one thread may use a budget at a time.
typedef struct Budget {
    size_t limit, used;
} Budget;

typedef struct Allocator {
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*release)(void *user, void *memory, size_t bytes);
    void *user;
    Budget *budget;        // or NULL
    bool explains_failure; // `allocate` sets the pool's error itself when it fails
    Limits limits;         // of whatever is made with it
} Allocator;

extern const Allocator system_allocator;

// Returns the host's allocator, or else the system's. `host` may be NULL, and its limits must have
// been checked.
Allocator allocator_of(const gnn_host *host);

void *allocator_take(const Allocator *allocator, size_t bytes, size_t alignment); // or NULL
void allocator_give_back(const Allocator *allocator, void *memory, size_t bytes);

// Sets the error for an allocation of `bytes` that has just failed, and returns its status.
gnn_status out_of_memory(const Allocator *allocator, double bytes, gnn_error *error);

// The allocator and budget of one handle. An Account points into itself, so it must not be moved.
typedef struct Account {
    Allocator allocator;
    Budget budget;
    size_t own_bytes;
} Account;

// Allocates a handle of zeros that starts with its Account. A limit of 0 is none.
void *account_open(Allocator from, size_t limit, size_t handle_bytes, gnn_error *error);
void account_close(Account *account); // and frees the handle

// Returns the account's allocator without its budget, for temporary work on a handle that threads
// share.
static inline Allocator without_budget(const Account *account) {
    Allocator allocator = account->allocator;
    allocator.budget = NULL;
    return allocator;
}
