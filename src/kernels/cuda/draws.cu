// Normal noise, and the shuffle of rows.
#include "kernels/cuda/steps.cuh"

namespace {

DEVICE Dropout keys_of(const StepState *state, int64_t stream) {
    return with_keys(Dropout{}, fetch(&state->dropout_key), stream);
}

DEVICE Real uniform(uint32_t position, Dropout keys) {
    DROPOUT_DRAW(position, keys);
    return UNIFORM_OF(static_cast<Real>(position >> UNIFORM_SHIFT));
}

KERNEL noise(Spread spread, const StepState *state, int64_t stream, const uint32_t *row_ids,
             Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    Dropout keys = keys_of(state, stream);
    uint32_t id = row_ids ? fetch(row_ids + seat.item) : static_cast<uint32_t>(seat.item);
    uint32_t position = id * static_cast<uint32_t>(out.width) + static_cast<uint32_t>(c);
    Real radius = sqrt(-2 * log(uniform(position, keys)));
    store_at(out, seat.item, c, radius * cospi(2 * uniform(position, second_draw(keys))));
}

KERNEL shuffle(Spread spread, const StepState *state, int64_t stream, bool is_inverse, Link link,
               Matrix x, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    uint32_t place =
        shuffled_place(keys_of(state, stream), static_cast<uint32_t>(fetch(link.index + seat.item)),
                       static_cast<uint32_t>(spread.items), is_inverse);
    store_at(out, seat.item, c, fetch_at(x, fetch(link.entry + place), c));
}

} // namespace

void launch_draws(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(step.out.rows, step.out.width);
    int64_t stream = step.attributes.stream;
    if (step.op == OP_NOISE) {
        launcher.launch(noise, spread.blocks(), spread, launcher.state, stream, step.row_ids,
                        matrix_of(step.out));
    } else {
        launcher.launch(shuffle, spread.blocks(), spread, launcher.state, stream,
                        step.attributes.b != 0, step.link, matrix_of(step.in[0]),
                        matrix_of(step.out));
    }
}
