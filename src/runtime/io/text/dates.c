#include "runtime/io/text/dates.h"

#include <string.h>
#include <strings.h>

typedef struct Field {
    int value, digits; // a month's name has no digits
} Field;

static bool is_digit(char c) {
    return (unsigned)(c - '0') < 10;
}

static Field read_digits(const char **at) {
    Field field = {0};
    for (; is_digit(**at) && field.digits < 5; field.digits++)
        field.value = 10 * field.value + *(*at)++ - '0';
    return field;
}

// A number, or a month's English name, whole or in three letters. Its value is 0 for anything else.
static Field read_field(const char **at) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    if (is_digit(**at)) return read_digits(at);
    for (int m = 0; m < 12; m++) {
        if ((**at | ' ') != *months[m] || strncasecmp(*at, months[m], 3) != 0) continue;
        *at += strncasecmp(*at, months[m], strlen(months[m])) == 0 ? strlen(months[m]) : 3;
        return (Field){m + 1, 0};
    }
    return (Field){0};
}

static bool count_days(Field year, Field month, Field day, double *days) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if ((year.digits != 4 && year.digits != 2) || month.digits > 2 || !day.digits || day.digits > 2)
        return false;
    // Spreadsheets take two digits for 1930 to 2029.
    int y = year.value + (year.digits == 4 ? 0 : year.value < 30 ? 2000 : 1900), m = month.value;
    int is_leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0), past = y - 1;
    if (!y || m < 1 || m > 12 || day.value < 1 ||
        day.value > before[m] - before[m - 1] + (m == 2 && is_leap))
        return false;
    enum { DAYS_TO_1970 = 719162 };
    int leap_days = past / 4 - past / 100 + past / 400 + (m > 2 && is_leap);
    *days = 365 * past + leap_days + before[m - 1] + day.value - 1 - DAYS_TO_1970;
    return true;
}

static bool read_day(const char **at, bool is_day_first, Date *date) {
    Field first = read_field(at);
    char mark = **at;
    if (!mark || !strchr("-/. ", mark)) return false;
    ++*at;
    Field second = read_field(at);
    if (!**at && mark == '-' && first.digits == 4 && second.digits == 2)
        return count_days(first, second, (Field){1, 1}, &date->days);
    bool is_named = !first.digits || !second.digits;
    *at += is_named && **at == ',';
    if (**at != mark || (mark == ' ' && !is_named)) return false;
    ++*at;
    Field third = read_digits(at);
    if (first.digits == 4) return count_days(first, second, third, &date->days);
    if (mark == '.' && third.digits == 2 && first.digits + second.digits < 4)
        return false; // a version, as 1.2.30 is
    date->needs_order = !is_named && mark != '.' && first.value != second.value;
    date->shows_order = date->needs_order && (first.value > 12 || second.value > 12);
    if (!date->needs_order) is_day_first = first.digits > 0;
    return count_days(third, is_day_first ? second : first, is_day_first ? first : second,
                      &date->days);
}

// Gives the minutes by which the zone is ahead of UTC.
static bool read_zone(const char *at, int *minutes) {
    at += *at == ' ';
    *minutes = 0;
    if (!*at || strcmp(at, "Z") == 0 || strcmp(at, "UTC") == 0) return true;
    if (*at != '+' && *at != '-') return false;
    int sign = *at++ == '-' ? -1 : 1;
    Field hours = read_digits(&at), rest = {0};
    if (hours.digits == 4) rest = (Field){hours.value % 100, 2}, hours.value /= 100;
    if (*at == ':') at++, rest = read_digits(&at);
    *minutes = sign * (60 * hours.value + rest.value);
    return !*at && hours.digits && hours.value <= 14 && rest.value < 60;
}

static bool read_time(const char *at, double *seconds) {
    Field hour = read_digits(&at), second = {0};
    if (!hour.digits || *at++ != ':') return false;
    Field minute = read_digits(&at);
    if (*at == ':') at++, second = read_digits(&at);
    if (second.digits && (*at == '.' || *at == ',')) at += 1 + strspn(at + 1, "0123456789");
    const char *half = at + (*at == ' ');
    if (((*half | ' ') == 'a' || (*half | ' ') == 'p') && (half[1] | ' ') == 'm') {
        if (hour.value > 12) return false;
        hour.value = hour.value % 12 + ((*half | ' ') == 'p' ? 12 : 0);
        at = half + 2;
    }
    int zone;
    if (!read_zone(at, &zone)) return false;
    *seconds = 60 * (60 * hour.value + minute.value - zone) + second.value;
    return hour.value <= 24 && minute.digits == 2 && minute.value < 60 && second.value <= 60;
}

bool parse_date(const char *cell, bool is_day_first, Date *date) {
    double seconds = 0;
    *date = (Date){0};
    if (!read_day(&cell, is_day_first, date)) return false;
    if (!*cell) return true;
    cell += *cell == ',';
    if ((*cell != ' ' && *cell != 'T') || !read_time(cell + 1, &seconds)) return false;
    date->days += seconds / (24 * 60 * 60);
    date->has_time = seconds != 0;
    return true;
}
