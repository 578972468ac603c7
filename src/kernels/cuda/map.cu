// Kernels that move rows: out[r] = chain(source[index[r]]); reshaping; the argmax' ids; and the
// expansion of sparse rows.
#include "kernels/cuda/steps.cuh"

static KERNEL map_rows(Spread spread, Matrix source, Count source_rows, const int32_t *index,
                       const __grid_constant__ Chain chain) {
    Seat seat = take_seat(spread);
    if (!seat.has_item || seat.column >= chain.width) return;
    int64_t from = index ? fetch(index + seat.item) : seat.item;
    Quad value = from < number_of(source_rows) ? load_quad(source, from, seat.column) : splat(0);
    run_chain(chain, value, seat.item, seat.column);
}

void launch_map(Launcher &launcher, Count rows, Matrix source, Count source_rows,
                const int32_t *index, const Chain &chain) {
    Spread spread = spread_quads(rows, chain.width, 1, THREADS);
    launcher.launch(map_rows, spread.blocks(), spread, source, source_rows, index, chain);
}

void launch_clearing(Launcher &launcher, const Operand &x) {
    launch_map(launcher, rows_of(x), matrix_of(x), 0, nullptr, chain_into(matrix_of(x)));
}

static KERNEL reshape(Spread spread, Matrix x, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    int64_t position = seat.item * out.width + c;
    store_at(out, seat.item, c,
             fetch_at(x, position / x.width, static_cast<int>(position % x.width)));
}

void launch_reshape(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(rows_of(step.out), step.out.width);
    launcher.launch(reshape, spread.blocks(), spread, matrix_of(step.in[0]), matrix_of(step.out));
}

static KERNEL pick(Spread spread, Matrix argmax, Matrix x, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    int entry = fetch(cell<int>(argmax, seat.item, c));
    store(cell(out, seat.item, c), entry < 0 ? -1 : fetch(cell(x, entry, 0)));
}

void launch_pick(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(rows_of(step.out), step.out.width);
    launcher.launch(pick, spread.blocks(), spread, matrix_of(step.in[0]), matrix_of(step.in[1]),
                    matrix_of(step.out));
}

// One thread owns a row, so entries that share a column add up in order.
static KERNEL scatter_rows(Spread spread, Link link, const Real *values, Matrix out) {
    Seat seat = take_seat(spread);
    if (!seat.has_item) return;
    for (int j = fetch(link.start + seat.item), end = fetch(link.start + seat.item + 1); j < end;
         j++) {
        int column = fetch(link.index + j);
        store_at(out, seat.item, column, load_at(out, seat.item, column) + fetch(values + j));
    }
}

void launch_densify(Launcher &launcher, const Step &step) {
    Spread spread(rows_of(step.out), 1);
    launch_clearing(launcher, step.out);
    launcher.launch(scatter_rows, spread.blocks(), spread, step.link, reals_of(step.in[0]),
                    matrix_of(step.out));
}

// One number at a time, since a caller's rows need not be aligned.
static KERNEL copy_rows(Spread spread, Matrix planned, Matrix callers, int64_t callers_rows,
                        const int32_t *places, bool is_inward) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= planned.width) return;
    int64_t place = places ? fetch(places + seat.item) : seat.item;
    if (place >= callers_rows) return;
    if (is_inward) {
        store_at(planned, seat.item, c, fetch_at(callers, place, c));
    } else {
        store_at(callers, place, c, fetch_at(planned, seat.item, c));
    }
}

void launch_row_copy(Launcher &launcher, const RowCopy &copy) {
    Spread spread = spread_columns(copy.planned.rows, copy.planned.width);
    launcher.launch(copy_rows, spread.blocks(), spread, matrix_of(copy.planned),
                    matrix_of(copy.callers), copy.callers.rows, copy.places, copy.is_inward);
}
