// Kernels that move rows: out[r] = chain(source[index[r]]), and the expansion of sparse rows.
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

// One thread owns a row, so entries that share a column add up in order.
static KERNEL scatter_rows(Spread spread, Link link, const float *values, Matrix out) {
    Seat seat = take_seat(spread);
    if (!seat.has_item) return;
    for (int j = fetch(link.start + seat.item), end = fetch(link.start + seat.item + 1); j < end;
         j++) {
        float *to = cell(out, seat.item, fetch(link.index + j));
        store(to, load(to) + fetch(values + j));
    }
}

void launch_densify(Launcher &launcher, const Step &step) {
    Spread spread(step.out.rows, 1);
    launcher.clear(step.out);
    launcher.launch(scatter_rows, spread.blocks(), spread, step.link, matrix_of(step.in[0]).data,
                    matrix_of(step.out));
}
