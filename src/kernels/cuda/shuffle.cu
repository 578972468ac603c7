// The shuffle of rows.
#include "kernels/cuda/steps.cuh"

namespace {

KERNEL shuffle(Spread spread, const StepState *state, int64_t stream, bool is_inverse, Link link,
               Matrix x, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    uint32_t place = shuffled_place(with_keys(Dropout{}, fetch(&state->dropout_key), stream),
                                    static_cast<uint32_t>(fetch(link.index + seat.item)),
                                    static_cast<uint32_t>(number_of(spread.items)), is_inverse);
    store_at(out, seat.item, c, fetch_at(x, fetch(link.entry + place), c));
}

} // namespace

void launch_shuffle(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(rows_of(step.out), step.out.width);
    launcher.launch(shuffle, spread.blocks(), spread, launcher.state, step.attributes.stream,
                    step.attributes.b != 0, step.link, matrix_of(step.in[0]), matrix_of(step.out));
}
