#include "runtime/base/free_memory.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "runtime/base/text.h"

enum { LEAST_CHECKED_BYTES = 64 << 20 }; // asking takes longer than filling less

// The rest of the first line that has the label; or an empty text.
static void read_after(const char *path, const char *label, char rest[PATH_MAX]) {
    FILE *file = fopen(path, "re");
    char line[PATH_MAX];
    *rest = '\0';
    while (file && !*rest && fgets(line, sizeof line, file)) {
        const char *found = strstr(line, label);
        if (found) snprintf(rest, PATH_MAX, "%s", found + strlen(label));
    }
    if (file) fclose(file);
    rest[strcspn(rest, "\n")] = '\0';
}

static double bytes_after(const char *path, const char *label, double otherwise) {
    char rest[PATH_MAX], *end;
    read_after(path, label, rest);
    double number = (double)strtoll(rest, &end, 10);
    return end == rest ? otherwise : number * (strstr(end, "kB") ? 1024 : 1);
}

// The lowest of the process's control group, and of those above it.
static double group_limit(const char *label, const char *root, const char *file) {
    char group[PATH_MAX], path[2 * PATH_MAX];
    double least = INFINITY;
    read_after("/proc/self/cgroup", label, group);
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, file);
        least = fmin(least, bytes_after(path, "", INFINITY));
    }
    return least;
}

// In doubt it says too much, since the system has the last word anyway.
static double free_bytes(void) {
    double of_group =
        fmin(group_limit("0::", "/sys/fs/cgroup", "memory.max"),
             group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
    double room = fmin(bytes_after("/proc/meminfo", "MemAvailable:", INFINITY),
                       of_group - bytes_after("/proc/self/status", "RssAnon:", 0)) +
                  bytes_after("/proc/meminfo", "SwapFree:", 0);
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        room =
            fmin(room, (double)addresses.rlim_cur - bytes_after("/proc/self/status", "VmSize:", 0));
    return fmax(room, 0);
}

double memory_for(const Allocator *allocator, double bytes) {
    double given = (double)allocator->limits.given[LIMIT_MEMORY];
    bool is_measured =
        bytes >= LEAST_CHECKED_BYTES && allocator->allocate == system_allocator.allocate;
    return given > 0 ? given : is_measured ? free_bytes() : INFINITY;
}

gnn_status require_free_memory(const Allocator *allocator, size_t bytes, const char *subject,
                               const char *advice, gnn_error *error) {
    double room = memory_for(allocator, (double)bytes);
    if ((double)bytes <= room) return GNN_OK;
    return FAIL(error, GNN_ERROR_MEMORY, "out of memory: %s %s, and %s %s%s", subject,
                bytes_phrase((double)bytes).text, bytes_phrase(room).text,
                allocator->limits.given[LIMIT_MEMORY] ? "is the limit 'memory'" : "is free",
                advice);
}

gnn_status require_spare_memory(const Allocator *allocator, const char *things, gnn_error *error) {
    double room = allocator->allocate == system_allocator.allocate ? free_bytes() : INFINITY;
    if (room >= LEAST_CHECKED_BYTES) return GNN_OK;
    return FAIL(error, GNN_ERROR_MEMORY, "out of memory: with %s, only %s is free", things,
                bytes_phrase(room).text);
}
