// Kernels that move rows: out[r] = chain(source[index[r]]); the regrouping of columns; the product
// of each row's matrices; the argmax' ids; and the expansion of sparse rows.
#include "kernels/cuda/steps.cuh"

static KERNEL map_rows(Spread spread, Matrix source, int64_t source_rows, const int32_t *index,
                       const __grid_constant__ Chain chain) {
    Seat seat = take_seat(spread);
    if (!seat.has_item || seat.column >= chain.width) return;
    int64_t from = index ? fetch(index + seat.item) : seat.item;
    Quad value = from < source_rows ? load_quad(source, from, seat.column) : splat(0);
    run_chain(chain, value, seat.item, seat.column);
}

void launch_map(Launcher &launcher, int64_t rows, Matrix source, int64_t source_rows,
                const int32_t *index, const Chain &chain) {
    Spread spread = spread_quads(rows, chain.width, 1, THREADS);
    launcher.launch(map_rows, spread.blocks(), spread, source, source_rows, index, chain);
}

static KERNEL regroup(Spread spread, Op op, int size, Matrix x, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    Real value = 0;
    if (op == OP_RESHAPE) {
        int64_t position = seat.item * out.width + c;
        value = fetch_at(x, position / x.width, static_cast<int>(position % x.width));
    } else if (op == OP_REPEAT) {
        value = fetch_at(x, seat.item, c / size / (out.width / x.width) * size + c % size);
    } else if (op == OP_ROW_MAX) {
        int times = x.width / out.width;
        value = -INFINITY;
        for_each_loaded(
            c * times, (c + 1) * times, 1, [&](int at) { return fetch_at(x, seat.item, at); },
            [&](Real term) { value = term > value || isnan(term) ? term : value; });
    } else {
        int times = x.width / out.width;
        int first = c / size * times * size + c % size;
        for_each_loaded(
            0, times * size, size, [&](int at) { return fetch_at(x, seat.item, first + at); },
            [&](Real term) { value += term; });
    }
    store_at(out, seat.item, c, value);
}

void launch_regrouping(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(step.out.rows, step.out.width);
    launcher.launch(regroup, spread.blocks(), spread, step.op,
                    static_cast<int>(step.attributes.block_width), matrix_of(step.in[0]),
                    matrix_of(step.out));
}

static KERNEL multiply_in_rows(Spread spread, RowMatrices m, Matrix x, Matrix y, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    int in_x = c / m.width * m.x_down, in_y = c % m.width * m.y_across;
    Real sum = 0;
    for (int k = 0; k < m.depth; k++, in_x += m.x_across, in_y += m.y_down)
        sum += fetch_at(x, seat.item, in_x) * fetch_at(y, seat.item, in_y);
    store_at(out, seat.item, c, sum);
}

void launch_row_product(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(step.out.rows, step.out.width);
    launcher.launch(multiply_in_rows, spread.blocks(), spread, row_matrices(&step),
                    matrix_of(step.in[0]), matrix_of(step.in[1]), matrix_of(step.out));
}

static KERNEL pick(Spread spread, Matrix argmax, Matrix x, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    int entry = fetch(cell<int>(argmax, seat.item, c));
    store(cell(out, seat.item, c), entry < 0 ? -1 : fetch(cell(x, entry, 0)));
}

void launch_pick(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(step.out.rows, step.out.width);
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
    Spread spread(step.out.rows, 1);
    launcher.clear(step.out);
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
