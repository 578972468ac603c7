// out[j] = x[r] . y[index[j]], for each entry j of row r, on CUDA cores
#include "kernels/cuda/pieces.cuh"
#include "kernels/cuda/steps.cuh"

namespace {

// Adds up each of four sums over a team, and gives lane k the total of sum k % 4. The first two
// shuffles each halve the number of sums that a lane carries.
DEVICE float add_across_team(const float (&sums)[IN_FLIGHT], int lane, int team) {
    static_assert(IN_FLIGHT == 4);
    auto trade = [](float even, float odd, bool keeps_odd, int distance) {
        return (keeps_odd ? odd : even) +
               __shfl_xor_sync(WHOLE_WARP, keeps_odd ? even : odd, distance);
    };
    float low = trade(sums[0], sums[1], lane & 1, 1), high = trade(sums[2], sums[3], lane & 1, 1);
    float total = trade(low, high, lane & 2, 2);
    for (int distance = IN_FLIGHT; distance < team; distance *= 2) {
        total += __shfl_xor_sync(WHOLE_WARP, total, distance);
    }
    return total;
}

template <bool ALIGNED>
GATHERING_KERNEL(3)
dot_pieces(Spread spread, const Piece *pieces, const int32_t *index, Matrix x, Matrix y,
           float *out) {
    Seat seat = take_seat(spread);
    Walk walk = start_walk(seat, pieces);
    for (int base = 0; base < walk.longest; base += spread.team) {
        bool has_entry = base + seat.lane < walk.length;
        int64_t j = int64_t{walk.piece.first} + base + seat.lane;
        int held = has_entry ? fetch(index + j) : 0;
        float result = 0;
        int count = min(spread.team, walk.longest - base);
        _Pragma("unroll 1") for (int first = 0; first < count; first += IN_FLIGHT) {
            int senders[IN_FLIGHT];
            UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
                senders[k] = __shfl_sync(WHOLE_WARP, held, first + k, spread.team);
            }
            // Past the piece's end the sender is row 0, which exists if there is any entry.
            float sums[IN_FLIGHT] = {};
            int width = base + first < walk.length ? x.width : 0;
            _Pragma("unroll 1") for (int c = seat.column; c < width; c += spread.team * QUAD) {
                Quad own = Strip<ALIGNED>(x, c)[walk.piece.row], rows[IN_FLIGHT];
                UNROLL for (int k = 0; k < IN_FLIGHT; k++) rows[k] =
                    Strip<ALIGNED>(y, c)[senders[k]];
                UNROLL for (int i = 0; i < QUAD; i++) {
                    UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
                        if (c + i < width) sums[k] = fmaf(own.at[i], rows[k].at[i], sums[k]);
                    }
                }
            }
            float total = add_across_team(sums, seat.lane, spread.team);
            if (seat.lane / IN_FLIGHT == first / IN_FLIGHT) result = total;
        }
        if (has_entry) store(out + j, result);
    }
}

} // namespace

void launch_dot(Launcher &launcher, const Step &step) {
    Matrix x = matrix_of(step.in[0]), y = matrix_of(step.in[1]);
    Spread spread(step.work->piece_count, lanes_for(x.width, IN_FLIGHT, WARP));
    with_flag(x.is_aligned && y.is_aligned, [&](auto aligned) {
        launcher.launch(dot_pieces<decltype(aligned)::value>, spread.blocks(), spread,
                        step.work->pieces, step.link.index, x, y, matrix_of(step.out).data);
    });
    if (step.work->tiles.run_count > 0) launch_tile_dots(launcher, step);
}
