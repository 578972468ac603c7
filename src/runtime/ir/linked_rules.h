// The gradient rules of the operations that follow a link.
#pragma once

#include "runtime/ir/gradient_rules.h"

Value of_linked(const Derivation *d); // a gather, a sum, a maximum or a minimum
Value of_sum_at_argmax(const Derivation *d);
Value of_dot(const Derivation *d);
Value of_additive(const Derivation *d);
Value of_additive_gradient(const Derivation *d);
Value of_softmax(const Derivation *d);
Value of_softmax_gradient(const Derivation *d);
Value of_attend(const Derivation *d);
