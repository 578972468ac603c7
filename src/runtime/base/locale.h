// Whatever the host's locale is, files have their names in UTF-8 and their numbers as C has them.
#pragma once

#include <locale.h>

typedef struct Locale {
    locale_t own, before;
} Locale;

// Switches this thread to the C.UTF-8 locale, until leave_locale.
static inline Locale enter_utf8(void) {
    locale_t own = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return (Locale){own, uselocale(own)};
}

static inline void leave_locale(Locale locale) {
    uselocale(locale.before);
    if (locale.own) freelocale(locale.own);
}
