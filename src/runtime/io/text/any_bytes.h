// Users' texts may hold any bytes, while JSON and safetensors allow only UTF-8. So a byte that
// cannot stand as it is becomes the private character U+EF00 plus that byte. Valid text stays as it
// is. These need the locale of enter_utf8.
#pragma once

#include "runtime/base/text.h"

// Appends the bytes, escaped. The ASCII characters in `reserved` are escaped too.
void add_escaped(Text *text, const char *bytes, size_t length, const char *reserved);

// Undoes the escaping in place. Returns the length of the bytes, which a NUL follows.
size_t unescape(char *text);
