// out[j] = x[r] . y[index[j]] within each head, for each entry j of row r; or, for an additive
// score, w . leaky_relu(x[r] + y[index[j]]). These are the kernels for CUDA cores.
#include "kernels/cuda/pieces.cuh"
#include "kernels/cuda/steps.cuh"

namespace {

// Adds up each of four sums over a team, and gives lane k the total of sum k % 4. The first two
// shuffles each halve the number of sums that a lane carries.
DEVICE Real add_across_team(const Real (&sums)[IN_FLIGHT], int lane, int team) {
    static_assert(IN_FLIGHT == 4);
    auto trade = [](Real even, Real odd, bool keeps_odd, int distance) {
        return (keeps_odd ? odd : even) +
               __shfl_xor_sync(WHOLE_WARP, keeps_odd ? even : odd, distance);
    };
    Real low = trade(sums[0], sums[1], lane & 1, 1), high = trade(sums[2], sums[3], lane & 1, 1);
    Real total = trade(low, high, lane & 2, 2);
    for (int distance = IN_FLIGHT; distance < team; distance *= 2) {
        total += __shfl_xor_sync(WHOLE_WARP, total, distance);
    }
    return total;
}

struct Scores {
    const int32_t *index;
    Matrix x, y, w, out;
    Real slope;
};

// Over the quads at `first`, first + step, ... and the columns before `end`.
template <Layout LAYOUT, bool ADDITIVE>
DEVICE void add_terms(Real (&sums)[IN_FLIGHT], Scores s, int row, const int (&senders)[IN_FLIGHT],
                      int first, int end, int step) {
    s.x.width = s.y.width = s.w.width = end;
    _Pragma("unroll 1") for (int c = first; c < end; c += step) {
        Quad own = Strip<LAYOUT>(s.x, c)[row], w = ADDITIVE ? Strip<PLAIN<LAYOUT>>(s.w, c)[0] : own,
             rows[IN_FLIGHT];
        UNROLL for (int k = 0; k < IN_FLIGHT; k++) rows[k] = Strip<LAYOUT>(s.y, c)[senders[k]];
        UNROLL for (int i = 0; i < QUAD; i++) {
            UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
                Real other = rows[k].at[i], both = own.at[i] + other;
                if (ADDITIVE) other = both > 0 ? both : s.slope * both;
                if (c + i < end) sums[k] = fma(w.at[i], other, sums[k]);
            }
        }
    }
}

template <Layout LAYOUT, bool ADDITIVE>
GATHERING_KERNEL(LAYOUT == LOOSE ? 2 : 3)
dot_pieces(Spread spread, const Piece *pieces, Scores s) {
    Seat seat = take_seat(spread);
    if (seat.is_warp_idle) return;
    Walk walk = start_walk(seat, pieces);
    for (int base = 0; base < walk.longest; base += spread.team) {
        bool has_entry = base + seat.lane < walk.length;
        int64_t j = int64_t{walk.piece.first} + base + seat.lane;
        int held = has_entry ? fetch(s.index + j) : 0;
        Real result = 0;
        int count = min(spread.team, walk.longest - base);
        _Pragma("unroll 1") for (int first = 0; first < count; first += IN_FLIGHT) {
            int senders[IN_FLIGHT];
            UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
                senders[k] = __shfl_sync(WHOLE_WARP, held, first + k, spread.team);
            }
            // Past the piece's end the sender is row 0, which exists if there is any entry.
            Real sums[IN_FLIGHT] = {};
            int width = base + first < walk.length ? s.x.width : 0;
            add_terms<LAYOUT, ADDITIVE>(sums, s, walk.piece.row, senders, seat.column, width,
                                        spread.team * QUAD);
            Real total = add_across_team(sums, seat.lane, spread.team);
            if (seat.lane / IN_FLIGHT == first / IN_FLIGHT) result = total;
        }
        if (has_entry) store(cell(s.out, j, 0), result);
    }
}

// A thread has one head of a piece, so a team reads whole rows and needs no shuffles.
template <Layout LAYOUT, bool ADDITIVE>
GATHERING_KERNEL(LAYOUT == LOOSE ? 2 : 3)
dot_heads(Spread spread, const Piece *pieces, Scores s) {
    Seat seat = take_seat(spread);
    int head = seat.panel * spread.team + seat.lane, size = s.x.width / s.out.width;
    if (!seat.has_item || head >= s.out.width) return;
    Piece piece = fetch_record(pieces + seat.item);
    for (int j = piece.first; j < piece.end; j += IN_FLIGHT) {
        int senders[IN_FLIGHT];
        Real sums[IN_FLIGHT] = {};
        UNROLL for (int k = 0; k < IN_FLIGHT; k++) senders[k] =
            fetch(s.index + min(j + k, piece.end - 1));
        add_terms<LAYOUT, ADDITIVE>(sums, s, piece.row, senders, head * size, (head + 1) * size,
                                    QUAD);
        UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
            if (j + k < piece.end) store(cell(s.out, j + k, head), sums[k]);
        }
    }
}

} // namespace

void launch_dot(Launcher &launcher, const Step &step) {
    Scores s = {step.link.index,       matrix_of(step.in[0]),
                matrix_of(step.in[1]), matrix_of(step.in[step.input_count - 1]),
                matrix_of(step.out),   static_cast<Real>(step.attributes.a)};
    int heads = s.out.width;
    Count pieces = pieces_of(*step.work);
    Spread spread = heads > 1 ? spread_columns(pieces, heads)
                              : Spread(pieces, lanes_for(s.x.width, IN_FLIGHT, WARP));
    bool is_aligned =
        s.y.is_aligned && s.w.is_aligned && (heads == 1 || s.x.width / heads % QUAD == 0);
    with_layout(layout_of(s.x, is_aligned), [&](auto layout) {
        with_flag(step.op == OP_ADDITIVE, [&](auto additive) {
            constexpr Layout LAYOUT = decltype(layout)::value;
            constexpr bool ADDITIVE = decltype(additive)::value;
            launcher.launch(heads > 1 ? dot_heads<LAYOUT, ADDITIVE> : dot_pieces<LAYOUT, ADDITIVE>,
                            spread.blocks(), spread, step.work->pieces, s);
        });
    });
#if !IS_DOUBLE
    if (step.work->tiles.run_count > 0) launch_tile_dots(launcher, step);
#endif
}
