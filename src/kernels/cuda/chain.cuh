// A group's elementwise steps, applied to a quad while it is still in registers. Every thread takes
// the same branches, and these kernels wait for memory, so one kernel serves every chain.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/draws.h"

// What a step's random numbers depend on.
struct Draws {
    Dropout dropout;
    int64_t stream;
    const uint32_t *row_ids;
};

inline Draws draws_of(const Step &step) {
    return {dropout_at_rate(step.attributes.a), step.attributes.stream, step.row_ids};
}

// With a scale of 0 where the operand has no dropout.
inline Draws draws_of(const Operand &x) {
    const Thinning &t = x.thinning;
    return {t.rate > 0 ? dropout_at_rate(t.rate) : Dropout{}, t.stream, t.row_ids};
}

struct Action {
    Op op;
    Real a, b;
    bool other_is_first;
    Matrix other; // the input that is not the chain's value; without data if there is none
    Matrix out;   // without data for a local
    Draws draws;
};

struct Chain {
    int count, width;
    const StepState *state;
    Action actions[MAX_CHAIN_STEPS + 1]; // a product brings two of its own
};

// The actions that follow the first step's own work, and store its result if that is needed. Where
// that step is elementwise, its work is the first action, on its first input.
Chain chain_of(const Launcher &launcher, const Group &group);

// Stores a quad and does no more.
Chain chain_into(Matrix out);

template <class Formula> DEVICE Quad each(Quad x, Quad y, Formula formula) {
    UNROLL for (int i = 0; i < QUAD; i++) x.at[i] = formula(x.at[i], y.at[i]);
    return x;
}

template <class Formula> DEVICE Real each(Real x, Real y, Formula formula) {
    return formula(x, y);
}

DEVICE Real dropped(Real x, uint32_t position, Dropout dropout) {
    DROPOUT_DRAW(position, dropout);
    return static_cast<int32_t>(position) >= dropout.threshold ? x * dropout.scale : 0;
}

DEVICE Dropout keys_of(const StepState *state, const Draws &draws) {
    return with_keys(draws.dropout, fetch(&state->dropout_key), draws.stream);
}

DEVICE uint32_t position_of(const Draws &draws, int64_t row, int width, int column) {
    uint32_t id = draws.row_ids ? fetch(draws.row_ids + row) : static_cast<uint32_t>(row);
    return id * static_cast<uint32_t>(width) + static_cast<uint32_t>(column);
}

DEVICE Quad drop(Dropout keys, Quad x, uint32_t position) {
    UNROLL for (int i = 0; i < QUAD; i++) x.at[i] =
        dropped(x.at[i], position + static_cast<uint32_t>(i), keys);
    return x;
}

// For an operand's dropout. The state may hold nothing where there is none.
DEVICE Dropout keys_if_any(const StepState *state, const Draws &draws) {
    return draws.dropout.scale != 0 ? keys_of(state, draws) : draws.dropout;
}

// The exact product, less the nearest whole number.
DEVICE double part_of_turn(double angle, double factor) {
    double turns = angle * factor, lost = fma(angle, factor, -turns);
    return (turns - rint(turns)) + (lost - rint(lost));
}

// The library's sine keeps a table in local memory for huge angles, which every chain would pay
// for. This takes whole turns off in double precision instead. The four factors add up to
// 1 / 2π, with enough digits for angles of up to 10^47.
DEVICE double half_turns(Real angle) {
    double turns =
        part_of_turn(angle, 0x1.45f306dc9c883p-3) + part_of_turn(angle, -0x1.6b01ec5417056p-57);
    if (fabs(angle) > 0x1p40)
        turns += part_of_turn(angle, -0x1.6447e493ad4cep-111) +
                 part_of_turn(angle, 0x1.e21c820ff28b2p-165);
    return 2 * (turns - rint(turns));
}

namespace in_chains {

DEVICE Real sin(Real x) {
    return sinpi(static_cast<Real>(half_turns(x)));
}

DEVICE Real cos(Real x) {
    return cospi(static_cast<Real>(half_turns(x)));
}

} // namespace in_chains

template <class Value> DEVICE Value compute(Op op, Value first, Value second, Real a, Real b) {
    using in_chains::cos, in_chains::sin;
    switch (op) {
#define OPERATION(...)
#define ELEMENTWISE(op, inputs, attributes, flags, gradient, name, description, formula) \
    case OP_##op:                                                                        \
        return each(first, second,                                                       \
                    [=](Real x, [[maybe_unused]] Real y) -> Real { return formula; });
#include "kernels/op_table.h"
    default: return first;
    }
}

DEVICE void run_chain(const Chain &chain, Quad value, int64_t row, int column) {
    _Pragma("unroll 1") for (int i = 0; i < chain.count; i++) {
        const Action &action = chain.actions[i];
        if (action.op == OP_DROPOUT) {
            value = drop(keys_of(chain.state, action.draws), value,
                         position_of(action.draws, row, chain.width, column));
        } else if (action.op != OP_COPY) {
            Quad other = action.other.data ? load_quad(action.other, row, column) : value;
            value = compute(action.op, action.other_is_first ? other : value,
                            action.other_is_first ? value : other, action.a, action.b);
        }
        if (action.out.data) store_quad(action.out, row, column, value);
    }
}

// The same for one number.
DEVICE void run_chain(const Chain &chain, Real value, int64_t row, int column) {
    _Pragma("unroll 1") for (int i = 0; i < chain.count; i++) {
        const Action &action = chain.actions[i];
        const Matrix &other = action.other;
        if (action.op == OP_DROPOUT) {
            value = dropped(value, position_of(action.draws, row, chain.width, column),
                            keys_of(chain.state, action.draws));
        } else if (action.op != OP_COPY) {
            Real second = other.data ? load_at(other, row, other.width > 1 ? column : 0) : value;
            value = compute(action.op, action.other_is_first ? second : value,
                            action.other_is_first ? value : second, action.a, action.b);
        }
        if (action.out.data) store_at(action.out, row, column, value);
    }
}
