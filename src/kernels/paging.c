#include "kernels/paging.h"

#include <sys/mman.h>
#include <unistd.h>

static char *page_of(const Operand *x, int64_t row, uintptr_t page_bytes) {
    char *start = numbers_of(x, row).data;
    return start - (uintptr_t)start % page_bytes;
}

// Asking costs a system call for each row, so a few are looked at first.
static bool seem_present(const Operand *x, const int32_t *rows, int64_t count, uintptr_t page) {
    enum { PROBES = 16 };
    for (int64_t i = 0; i < count; i += count / PROBES + 1) {
        unsigned char state = 0;
        if (mincore(page_of(x, rows[i], page), 1, &state) == 0 && !(state & 1)) return false;
    }
    return true;
}

void ask_for_rows(const Operand *mapped, const int32_t *rows, int64_t count) {
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    if (seem_present(mapped, rows, count, page)) return;
    enum { LONGEST_RUN = 32 }; // the system cuts a long request short
    for (int64_t i = 0, run; i < count; i += run) {
        run = 1;
        while (run < LONGEST_RUN && i + run < count && rows[i + run] == rows[i] + run) run++;
        char *first = page_of(mapped, rows[i], page), *end = numbers_of(mapped, rows[i] + run).data;
        madvise(first, (size_t)(end - first), MADV_WILLNEED);
    }
}
