// Runs any group of steps over the same rows as one kernel. A block takes one chunk of the rows, a
// tile at a time, through all the steps, and keeps what passes between them in shared memory.
//
// A sum over rows, or over a node's edges, is written by the chunk in which it starts. Later chunks
// keep their parts as carries, which a second kernel adds in order. So hubs are cut like any rows.
#include "kernels/cuda/row_steps.cuh"
#include "kernels/cuda/steps.cuh"

namespace {

constexpr int SHARED_BYTES = 96 << 10; // which every card since sm_80 can give a block
constexpr int LEAST_TILE = 4, MOST_TILE = 256, TILE_QUADS = 8 * THREADS;
constexpr int LEAST_CHUNKS = 128, MOST_CHUNKS = 1024;
constexpr int64_t WANTED_CARRY_REALS = 8 << 20;

struct Division {
    Count rows;
    int tile_rows, most_chunks;
    int pitch;
    bool has_room;       // for the locals in shared memory; otherwise they are in the workspace
    int64_t carry_reals; // of one chunk
};

template <int STEPS> struct Program {
    Division division;
    Real *workspace;
    const StepState *state;
    int count;
    Instruction steps[STEPS];
};

static_assert(sizeof(Program<MAX_DEVICE_SWEEP_STEPS>) <= 32764,
              "a kernel's arguments are too large");

DEVICE int64_t rows_in_chunk(const Division &d, int64_t rows) {
    return (rows ? parts_of(parts_of(rows, d.tile_rows), d.most_chunks) : 1) * d.tile_rows;
}

int64_t count_chunks(const Division &d) {
    return std::min<int64_t>(parts_of(d.rows.most, d.tile_rows), d.most_chunks);
}

template <int STEPS>
GATHERING_KERNEL(STEPS > MAX_DEVICE_ROW_STEPS ? 2 : 3)
run_tiles(const __grid_constant__ Program<STEPS> program) {
    const Division &d = program.division;
    int64_t rows = number_of(d.rows), length = rows_in_chunk(d, rows), first = blockIdx.x * length;
    auto left = static_cast<int>(first + length < rows ? length : rows - first);
    Real *locals = d.has_room ? static_cast<Real *>(block_memory())
                              : program.workspace + int64_t{blockIdx.x} * d.tile_rows * d.pitch;
    Tile tile = {first, 0, first, locals, d.pitch, program.workspace, program.state};
    for (; left > 0; left -= d.tile_rows, tile.first += d.tile_rows) {
        tile.rows = min(left, d.tile_rows);
        for (int i = 0; i < program.count; i++) {
            run_instruction<(STEPS > MAX_DEVICE_ROW_STEPS)>(tile, program.steps[i]);
            __syncthreads(); // the step's rows are whole
        }
    }
}

DEVICE void take_extremes(const Instruction &s, Real *workspace, int64_t row, int c, int first,
                          int end) {
    Real best = load_at(s.out.matrix, row, c);
    for (int chunk = first; chunk < end; chunk++) {
        Matrix carry = carry_of(workspace, s, chunk, 1);
        Real rival = load_at(carry, 0, c);
        bool wins = beats(s.op, rival, best);
        if (wins || isnan(rival)) best = rival;
        if (wins && s.argmax)
            store(s.argmax + row * s.out.matrix.stride + c,
                  load(reinterpret_cast<unsigned *>(cell(carry, 1, 0)) + c));
    }
    store_at(s.out.matrix, row, c, best);
}

// A team has one quad of a result. It also fills the results of segments without rows.
GATHERING_KERNEL(4)
add_carries(Spread spread, Division d, Real *workspace, int height,
            const __grid_constant__ Instruction s) {
    Seat seat = take_seat(spread);
    if (seat.is_warp_idle) return;
    const Matrix &out = s.out.matrix;
    bool is_extreme = s.op == OP_AGGREGATE_MAX || s.op == OP_AGGREGATE_MIN;
    int team = s.segments ? 1 : spread.team, c = s.segments ? seat.column : seat.panel * QUAD;
    bool is_real = seat.has_item && c < out.width;
    int64_t rows = number_of(d.rows), length = rows_in_chunk(d, rows), segment = seat.item / height;
    int64_t first = is_real && s.segments ? fetch(s.link.start + segment) : 0;
    int64_t end = !is_real ? 0 : s.segments ? fetch(s.link.start + segment + 1) : rows;
    auto second = static_cast<int>(first / length + 1), last = static_cast<int>((end - 1) / length);
    Quad sum = splat(0);
    for_each_loaded(
        second + seat.lane % team, is_extreme || first == end ? 0 : last + 1, team,
        [&](int chunk) {
            return load_quad(carry_of(workspace, s, chunk, height), seat.item % height, c);
        },
        [&](Quad part) { add_scaled(sum, 1, part); });
    sum = sum_across_team(sum, team);
    if (!is_real || seat.lane % team || (first < end && second > last)) return;
    for (int i = c; is_extreme && i < min(c + QUAD, out.width); i++) {
        if (first < end) take_extremes(s, workspace, seat.item, i, second, last + 1);
        if (first == end && s.argmax) store(s.argmax + seat.item * out.stride + i, ~0U);
    }
    if (is_extreme && first < end) return;
    if (first < end) add_scaled(sum, 1, load_quad(out, seat.item, c));
    store_quad(out, seat.item, c, sum);
}

// ---- From steps to instructions ----

bool is_sink(const Step &step) {
    return op_has(step.op, SUMS_OVER_ROWS) || reduces_tiles(&step);
}

// The rows of one segment's result.
int height_of(const Step &sink) {
    return sink.op == OP_OUTER || sink.op == OP_TYPED_OUTER ? sink.in[0].width : 1;
}

int64_t carry_reals_of(const Step &step) {
    return is_sink(step) ? carry_reals(height_of(step), step.out.width, step.has_argmax) : 0;
}

// The plan packs its locals without gaps, while here each starts at a quad. A local is known by the
// first step that writes its place.
int column_of_local(const Group &group, int local) {
    int column = 0;
    for (const Step *step = group.steps; step < group.steps + group.step_count; step++) {
        const Operand &out = step->out;
        if (out.local == local && local != NOT_LOCAL) break;
        bool is_new = out.local >= 0 && std::none_of(group.steps, step, [&](const Step &earlier) {
                          return earlier.out.local == out.local;
                      });
        if (is_new) column += quad_stride(out.stride);
    }
    return column;
}

Division divide(const Group &group) {
    const Step &first = group.steps[0];
    Division d = {rows_of(is_sink(first) ? first.in[0] : first.out), 0, INT32_MAX, 0, true, 0};
    int widest = 1;
    for (const Step *step = group.steps; step < group.steps + group.step_count; step++) {
        widest = std::max({widest, step->out.width, step->in[0].by_row ? step->in[0].width : 1});
        d.carry_reals += carry_reals_of(*step);
    }
    // An odd number of quads spreads a column over the banks.
    d.pitch = (column_of_local(group, NOT_LOCAL) / QUAD | 1) * QUAD;
    int fitting = SHARED_BYTES / (d.pitch * static_cast<int>(sizeof(Real)));
    d.has_room = fitting >= LEAST_TILE;
    d.tile_rows = std::clamp(TILE_QUADS / quads_in(widest), LEAST_TILE, MOST_TILE);
    if (d.has_room) d.tile_rows = std::min(d.tile_rows, fitting) / LEAST_TILE * LEAST_TILE;
    if (int64_t reals = d.carry_reals + (d.has_room ? 0 : int64_t{d.tile_rows} * d.pitch))
        d.most_chunks = static_cast<int>(
            std::clamp<int64_t>(WANTED_CARRY_REALS / reals, LEAST_CHUNKS, MOST_CHUNKS));
    return d;
}

int64_t locals_in_workspace(const Division &d) {
    return d.has_room ? 0 : count_chunks(d) * d.tile_rows * d.pitch;
}

Argument argument_of(const Group &group, const Operand &x, bool broadcasts) {
    return {broadcasts && !x.index ? broadcast_of(x) : matrix_of(x),
            x.local == NOT_LOCAL ? NOT_LOCAL : column_of_local(group, x.local), x.by_row, x.index};
}

int number_for(const Step &step) {
    switch (step.op) {
    case OP_ROW_SUM:
    case OP_ROW_MAX: return 1;
    case OP_LOOKUP: return static_cast<int>(step.in[1].rows);
    default: return static_cast<int>(step.attributes.variant);
    }
}

int count_segments(const Step &step) {
    if (reduces_tiles(&step)) return 1; // any number but 0, since the index tells which is whose
    if (step.op == OP_TYPED_OUTER) return static_cast<int>(step.out.rows / step.in[0].width);
    if (!op_has(step.op, BY_EDGE_TYPE)) return 0;
    return static_cast<int>(step.in[1].rows /
                            (step.op == OP_TYPED_LINEAR ? step.out : step.in[0]).width);
}

Instruction instruction_of(const Group &group, const Step &step) {
    Instruction s = {};
    s.op = step.op;
    s.input_count = step.input_count;
    for (int k = 0; k < 3; k++) {
        bool broadcasts = class_of_op(step.op) == CLASS_ELEMENTWISE || k == 2;
        s.in[k] = k < step.input_count ? argument_of(group, step.in[k], broadcasts)
                                       : Argument{{}, NOT_LOCAL, false, nullptr};
    }
    s.out = argument_of(group, step.out, false);
    s.a = static_cast<Real>(step.attributes.a), s.b = static_cast<Real>(step.attributes.b);
    s.number = number_for(step);
    s.segments = count_segments(step);
    s.link = step.link;
    if (op_has(step.op, DRAWS)) s.draws = draws_of(step);
    if (step.op == OP_ROW_PRODUCT) s.row_matrices = row_matrices(&step);
    if (step.has_argmax) s.argmax = static_cast<unsigned *>(step.argmax.data);
    return s;
}

template <int STEPS> void launch_program(Launcher &launcher, const Group &group) {
    Program<STEPS> program = {divide(group), launcher.workspace, launcher.state, 0, {}};
    const Division &d = program.division;
    const Step *sources[STEPS];
    int64_t carries = locals_in_workspace(d);
    for (const Step *step = group.steps; step < group.steps + group.step_count; step++) {
        if (step->out.index) continue; // its readers follow its index themselves
        sources[program.count] = step;
        Instruction &s = program.steps[program.count++] = instruction_of(group, *step);
        s.carries = carries;
        carries += count_chunks(d) * carry_reals_of(*step);
    }
    launcher.note(cudaFuncSetAttribute(entry_of(run_tiles<STEPS>),
                                       cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED_BYTES));
    auto shared_bytes =
        static_cast<unsigned>(d.has_room ? sizeof(Real) * d.tile_rows * d.pitch : 0);
    launcher.launch_sharing(shared_bytes, run_tiles<STEPS>, count_chunks(d), program);
    for (int i = 0; i < program.count; i++) {
        const Operand &out = sources[i]->out;
        if (!is_sink(*sources[i])) continue;
        Spread spread = program.steps[i].segments ? spread_quads(rows_of(out), out.width, 1, WARP)
                                                  : Spread(out.rows, WARP / 2, quads_in(out.width));
        launcher.launch(add_carries, spread.blocks(), spread, d, launcher.workspace,
                        height_of(*sources[i]), program.steps[i]);
    }
}

} // namespace

size_t row_tiles_workspace_bytes(const Group &group) {
    Division d = divide(group);
    return static_cast<size_t>(locals_in_workspace(d) + count_chunks(d) * d.carry_reals) *
           sizeof(Real);
}

void launch_row_tiles(Launcher &launcher, const Group &group) {
    bool needs_all = group.is_sweep || op_has(group.steps[0].op, BY_EDGE_TYPE);
    (needs_all ? launch_program<MAX_DEVICE_SWEEP_STEPS>
               : launch_program<MAX_DEVICE_ROW_STEPS>)(launcher, group);
}
