// The texts of --explain and --profile.
#pragma once

#include "runtime/exec/session.h"

gnn_status report_plan(Session *session, Text *text);

// Adds one run's bytes and arithmetic to the profile.
void count_work(Profile *profile, const Step *steps, int32_t count);
gnn_status report_profile(const Session *session, Text *text);
