// The texts of --explain and --profile.
#pragma once

#include "runtime/exec/instance.h"

gnn_status report_plan(Instance *instance, Text *text);

// Adds one run's bytes and arithmetic to the profile.
void count_work(BoundStage *stage, int32_t group_count);

// Means over a stage's runs.
typedef struct StepTime {
    const char *site;
    Phrase text;
    int32_t width;
    bool is_fused; // with the step before
    double megabytes, ms, gb_per_s, gflop_per_s;
} StepTime;

double stage_ms(const Instance *instance, StageId id); // 0 where it was not timed
StepTime step_time(const Instance *instance, StageId id, Span group, int32_t step);

gnn_status report_profile(const Instance *instance, Text *text);
