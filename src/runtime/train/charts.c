#include "runtime/train/charts.h"

#include <math.h>

#include "runtime/base/random.h"

enum { MOST_SAMPLED_NUMBERS = 4 << 20, POWER_ITERATIONS = 60 };

gnn_status count_confusion(Trainer *trainer, uint8_t role, int32_t side, Pool *pool,
                           int64_t **counts) {
    const Dataset *dataset = trainer->dataset;
    Predictions p;
    TRY(trainer_predict(trainer, pool, &p));
    TRY_ZEROS(pool, *counts, (int64_t)side * side);
    for (int64_t i = 0; i < dataset->examples; i++) {
        if (!(trainer->roles[i] & role)) continue;
        Numbers row = numbers_from(p.values, i * p.width);
        if (trainer->loss == LOSS_CROSS_ENTROPY) {
            int32_t truth = dataset->labels[i], guess = best_class(row, p.width);
            (*counts)[(truth < side ? truth : side - 1) * side +
                      (guess < side ? guess : side - 1)]++;
            continue;
        }
        for (int32_t c = 0; c < p.width; c++) {
            double truth = number_at(dataset->targets, i * p.width + c);
            if (!isnan(truth)) (*counts)[(truth > 0) * side + (number_at(row, c) > 0)]++;
        }
    }
    return GNN_OK;
}

gnn_status trace_curve(Trainer *trainer, uint8_t role, Pool *pool, Curve *curve) {
    enum { MOST_THRESHOLDS = 200 };
    const Dataset *dataset = trainer->dataset;
    Predictions p;
    int32_t *sizes;
    TRY(trainer_predict(trainer, pool, &p));
    Outputs outputs = outputs_of(trainer, p.values, p.width, role);
    TRY_ZEROS(pool, sizes, dataset->classes + 2);
    for (int32_t i = 0; dataset->classes > 2 && i < dataset->examples; i++) {
        if (trainer->roles[i] & role) sizes[dataset->labels[i]]++;
    }
    for (int32_t c = 0; dataset->classes > 2 && c < dataset->classes; c++) {
        if (sizes[c] && (!sizes[outputs.positive] || sizes[c] < sizes[outputs.positive]))
            outputs.positive = c;
    }
    curve->positive = outputs.positive;
    if (dataset->classes == 1 && outputs.is_one_class) return GNN_OK;
    return trace_precision(pool, &outputs, MOST_THRESHOLDS, &curve->points, &curve->count,
                           &curve->area);
}

// At most `most` of the rows that have the role, or of all for NULL roles, in a shuffled order, so
// that no class is drawn over the others.
static gnn_status sample_rows(Pool *pool, int32_t rows, const uint8_t *roles, uint8_t role,
                              int32_t most, Scatter *scatter) {
    int32_t *ids, count = 0;
    TRY_ARRAY(pool, ids, rows);
    for (int32_t i = 0; i < rows; i++) {
        if (!roles || roles[i] & role) ids[count++] = i;
    }
    Random random = random_stream(0, "report", 0);
    random_shuffle(&random, ids, count);
    *scatter = (Scatter){.count = count < most ? count : most};
    TRY_ZEROS(pool, scatter->points, scatter->count);
    for (int32_t i = 0; i < scatter->count; i++) scatter->points[i].row = ids[i];
    return GNN_OK;
}

gnn_status scatter_predictions(Trainer *trainer, uint8_t role, Pool *pool, Scatter *scatter) {
    const Dataset *dataset = trainer->dataset;
    Predictions p;
    TRY(trainer_predict(trainer, pool, &p));
    TRY(sample_rows(pool, dataset->examples, trainer->roles, role, MOST_POINTS, scatter));
    int32_t known = 0;
    for (Point *point = scatter->points; point < scatter->points + scatter->count; point++) {
        point->x = number_at(dataset->targets, (int64_t)point->row * p.width);
        point->y = number_at(p.values, (int64_t)point->row * p.width);
        if (!isnan(point->x)) scatter->points[known++] = *point;
    }
    scatter->count = known;
    return GNN_OK;
}

typedef struct Cloud {
    double *rows; // around their mean
    int64_t count, width;
    double *axis, *along; // a direction, and each row's distance along it
} Cloud;

static double inner(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

// By power iteration. It leaves the rows without their parts along that component.
static void take_component(const Cloud *cloud, Random *random) {
    int64_t width = cloud->width;
    for (int64_t i = 0; i < cloud->count; i++) cloud->along[i] = random_normal(random);
    for (int turn = 0; turn < POWER_ITERATIONS; turn++) {
        for (int64_t c = 0; c < width; c++) cloud->axis[c] = 0;
        for (int64_t i = 0; i < cloud->count; i++) {
            for (int64_t c = 0; c < width; c++)
                cloud->axis[c] += cloud->along[i] * cloud->rows[i * width + c];
        }
        double length = sqrt(inner(cloud->axis, cloud->axis, width));
        for (int64_t c = 0; length > 0 && c < width; c++) cloud->axis[c] /= length;
        for (int64_t i = 0; i < cloud->count; i++)
            cloud->along[i] = inner(cloud->axis, cloud->rows + i * width, width);
    }
    for (int64_t i = 0; i < cloud->count; i++) {
        for (int64_t c = 0; c < width; c++)
            cloud->rows[i * width + c] -= cloud->along[i] * cloud->axis[c];
    }
}

gnn_status scatter_components(const RowTable *table, Pool *pool, Scatter *scatter) {
    int32_t width = table->type.width, room = MOST_SAMPLED_NUMBERS / width + 2;
    TRY(sample_rows(pool, (int32_t)table->rows, NULL, 0, room < MOST_POINTS ? room : MOST_POINTS,
                    scatter));
    Cloud cloud = {.count = scatter->count, .width = width};
    TRY_ARRAY(pool, cloud.rows, cloud.count * width);
    TRY_ARRAY(pool, cloud.along, cloud.count);
    TRY_ZEROS(pool, cloud.axis, width);
    for (int64_t i = 0; i < cloud.count * width; i++) {
        double value =
            number_at(table->numbers, (int64_t)scatter->points[i / width].row * width + i % width);
        cloud.rows[i] = isfinite(value) ? value : 0;
        cloud.axis[i % width] += cloud.rows[i];
    }
    for (int64_t i = 0; i < cloud.count * width; i++)
        cloud.rows[i] -= cloud.axis[i % width] / (double)cloud.count;
    double variance = inner(cloud.rows, cloud.rows, cloud.count * width);
    Random random = random_stream(0, "report", 1);
    for (int k = 0; k < 2 && k < width; k++) {
        take_component(&cloud, &random);
        scatter->shares[k] =
            variance > 0 ? inner(cloud.along, cloud.along, cloud.count) / variance : 0;
        for (int64_t i = 0; i < cloud.count; i++)
            *(k ? &scatter->points[i].y : &scatter->points[i].x) = cloud.along[i];
    }
    return GNN_OK;
}
