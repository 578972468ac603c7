// Dates as databases and spreadsheets write them. strptime would take most of a table's time.
#pragma once

#include <stdbool.h>

typedef struct Date {
    double days; // since 1970. With a time zone it is in UTC, and otherwise as the clock read.
    bool has_time;
    bool needs_order; // it is written as 3/4/2020, so that the day or the month may come first
    bool shows_order; // it is written like that, but is valid in only one order
} Date;

// Takes 2020-04-03, 2020/4/3, 2020-04, 3.4.2020, 4/3/20, 3-Apr-2020 and April 3, 2020. Each may
// have a time, such as T17:05:09.5+02:00 or 5:05 PM.
bool parse_date(const char *cell, bool is_day_first, Date *date);
