// The one function of libgnnrun-download.so, which alone links libcurl.
#pragma once

#include <signal.h>
#include <stdbool.h>

enum { CAUSE_BYTES = 512 };

typedef struct DownloadRequest {
    const char *address, *path;
    const char *sha256; // in hexadecimal, or NULL where none is known
    bool is_quiet;
    const volatile sig_atomic_t *interruption; // which ends it once it is set
} DownloadRequest;

// After a failure, the file may hold a part.
typedef bool Download(const DownloadRequest *request, char cause[CAUSE_BYTES]);

Download gnnrun_download;
