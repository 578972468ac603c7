// The one function of libgnnrun-download.so, which alone links libcurl.
#pragma once

#include <stdbool.h>

enum { CAUSE_BYTES = 512 };

// The file appears whole or not at all. `sha256` is in hexadecimal, or NULL where none is known.
typedef bool Download(const char *address, const char *path, const char *sha256, bool is_quiet,
                      char cause[CAUSE_BYTES]);

Download gnnrun_download;
