// Scores an evaluation's rows and adds them up, as runtime/train/scores.c does on the host.
#include "kernels/cuda/row_teams.cuh"
#include "kernels/cuda/steps.cuh"

namespace {

constexpr int SUMS = sizeof(ScoreSums) / sizeof(double), OF_A_PART = 3;

struct Scored {
    ScoreKind kind;
    Matrix output, losses, truth, known;
    const uint8_t *roles;
    uint8_t wanted;
    Count rows;
};

struct Score {
    double loss, metric, weight; // the first two are times the weight
};

DEVICE Score score_class(const Scored &s, const Row &row, double loss) {
    Real top = largest(row);
    Real first_best = -largest_of(
        row, [=](Real x, int column) { return x == top ? static_cast<Real>(-column) : -INFINITY; });
    bool is_right = first_best == static_cast<Real>(fetch(cell<int>(s.truth, row.number, 0)));
    return {loss, isnan(top) ? top : static_cast<Real>(is_right), 1};
}

DEVICE Score score_targets(const Scored &s, const Row &row, double loss) {
    auto is_known = [&](int c) {
        return !s.known.data || fetch(cell(s.known, row.number, c)) != 0;
    };
    double known = sum_of(row, [&](Real, int c) { return static_cast<Real>(is_known(c)); });
    double sum = sum_of(row, [&](Real x, int c) -> Real {
        Real y = fetch(cell(s.truth, row.number, c));
        if (isnan(x) || !is_known(c)) return isnan(x) ? x : 0;
        return s.kind == SCORE_ANSWERS ? static_cast<Real>((x > 0) == (y == 1)) : fabs(x - y);
    });
    double share = s.kind == SCORE_ANSWERS ? 1 : 1.0 / row.width;
    return {loss * share, sum * share, known * share};
}

// Adds up each of the sums over the block, in a fixed order.
DEVICE void add_over_block(const double (&sums)[SUMS], double *to, bool adds) {
    __shared__ double of_warps[SUMS][THREADS / WARP];
    UNROLL for (int k = 0; k < SUMS; k++) {
        double sum = sums[k];
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            sum += __shfl_xor_sync(WHOLE_WARP, sum, distance);
        if (threadIdx.x % WARP == 0) of_warps[k][threadIdx.x / WARP] = sum;
    }
    __syncthreads(); // every warp has given its sums
    if (threadIdx.x >= SUMS) return;
    double total = adds ? load(to + threadIdx.x) : 0;
    for (double sum : of_warps[threadIdx.x]) total += sum;
    store(to + threadIdx.x, total);
}

GATHERING_KERNEL(4) score_rows(const __grid_constant__ Scored s, int team, double *of_blocks) {
    double sums[SUMS] = {};
    int64_t rows = number_of(s.rows), at_once = THREADS / team;
    for (int64_t first = blockIdx.x * at_once; first < rows; first += SCORING_BLOCKS * at_once) {
        int64_t r = first + threadIdx.x / team;
        Row row = {s.output,       r < rows ? r : rows - 1,
                   s.output.width, static_cast<int>(threadIdx.x) % team,
                   team,           r < rows};
        double loss = fetch_at(s.losses, row.number, 0);
        Score score =
            s.kind == SCORE_CLASSES ? score_class(s, row, loss) : score_targets(s, row, loss);
        int roles = row.is_own && row.lane == 0 ? fetch(s.roles + r) & s.wanted : 0;
        if (roles && isnan(score.metric)) sums[SUMS - 1]++;
        UNROLL for (size_t part = 0; part < SCORED_PARTS; part++) {
            if (!(roles >> part & 1)) continue;
            sums[part * OF_A_PART] += score.loss;
            sums[part * OF_A_PART + 1] += score.metric;
            sums[part * OF_A_PART + 2] += score.weight;
        }
    }
    add_over_block(sums, of_blocks + size_t{blockIdx.x} * SUMS, false);
}

KERNEL add_blocks(const double *of_blocks, unsigned blocks, double *totals, bool adds) {
    static_assert(SCORING_BLOCKS <= THREADS);
    double sums[SUMS];
    UNROLL for (int k = 0; k < SUMS; k++) sums[k] =
        threadIdx.x < blocks ? fetch(of_blocks + size_t{threadIdx.x} * SUMS + k) : 0;
    add_over_block(sums, totals, adds);
}

} // namespace

void launch_scoring(Launcher &launcher, const Scoring &scoring, ScoreSums *sums) {
    Scored s = {scoring.kind,
                matrix_of(scoring.output),
                matrix_of(scoring.losses),
                matrix_of(scoring.truth),
                matrix_of(scoring.known),
                scoring.roles,
                scoring.wanted,
                rows_of(scoring.output)};
    Spread spread = spread_rows(scoring.output);
    auto blocks = static_cast<unsigned>(std::min<int64_t>(spread.blocks(), SCORING_BLOCKS));
    auto *totals = reinterpret_cast<double *>(sums);
    launcher.launch(score_rows, blocks, s, spread.team, totals + SUMS);
    launcher.launch(add_blocks, 1, totals + SUMS, blocks, totals, !scoring.is_first);
}
