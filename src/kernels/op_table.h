// The table of operations. Its includer defines OPERATION, and may define ELEMENTWISE to treat
// those rows apart. It has no guard, since each use of the table includes it again.
//
// OPERATION(NAME, class, inputs, shape, attributes, flags, gradient, script name, description)
//
//   inputs       A letter for the role of each input; a capital marks one that may be left out.
//                  r  row r of the result reads only its row r
//                  w  any row of the result may read all of it, as of a weight
//                  l  its rows are reached through the node's link
//                  t  the same as l or r, but it must have the number type of the first input
//                  e  it has a row for each entry of the link, as edge weights do
//   shape        How the result's type follows from the inputs'; runtime/ir/verify.c checks it.
//   attributes   The members of Attributes that it reads.
//   gradient     A rule in runtime/ir/gradient_rules.c. ZERO stands where the gradient is zero by
//                definition. NONE is for an operation that differentiation never meets.
//   script name  By which the Lua modules apply it, or NULL.
//   description  For --explain.
//
// ELEMENTWISE(NAME, inputs, attributes, flags, gradient, script name, description, formula)
//
//   formula      Of one element, for the reference and the CUDA kernels. An input of one row or one
//                column is broadcast.
//
// In formulas and comments, x, y, g and w are the inputs in order, and a and b the attributes.

#ifndef ELEMENTWISE
#define ELEMENTWISE(op, inputs, attributes, flags, gradient, name, description, formula) \
    OPERATION(op, ELEMENTWISE, inputs, BROADCAST, attributes, flags, gradient, name, description)
#endif

// clang-format off

// ---- Values that never become steps ----

// An array of the bound data; a weight, a buffer or an optimizer's moment; the number a; a matrix
// of the program's literals, whose checksum is a; an array that a script gives to its step.
OPERATION(INPUT, LEAF, "", ANY, USES_INPUT_KIND, 0, ZERO, NULL, "input")
OPERATION(PARAMETER, LEAF, "", ANY, USES_PARAMETER, 0, ZERO, NULL, "parameter")
OPERATION(CONSTANT, LEAF, "", ANY, USES_A, 0, ZERO, NULL, "constant")
OPERATION(LITERAL, LEAF, "", ANY, USES_A | USES_FIRST_NUMBER, 0, ZERO, NULL, "constants")
OPERATION(ARGUMENT, LEAF, "", ANY, USES_ARGUMENT, 0, ZERO, NULL, "argument")
OPERATION(TAKE, VIEW, "r", SAME_WIDTH, 0, 0, of_take, NULL, "first rows")
// What DROPOUT, and a GATHER that puts edges in their senders' order, would give. A device's kernels
// apply them as they read x.
OPERATION(DROPPED, VIEW, "r", SAME_WIDTH, USES_A | USES_STREAM, DRAWS, NONE, NULL, "dropout")
OPERATION(REORDERED, VIEW, "w", SAME_WIDTH, 0, 0, NONE, NULL, "reordered")
// For each element of a maximum or minimum x, the entry that it came from, or -1.
OPERATION(ARGMAX, VIEW, "w", SAME_WIDTH, 0, 0, ZERO, NULL, "argmax")

// ---- Marks for differentiation, which the planner takes out again ----

// (y, x): the gradient of the number y with respect to x.
OPERATION(GRADIENT, MARK, "ww", ANY, 0, 0, NONE, NULL, "gradient")
// These two are x itself: a value whose gradient is wanted, and a constant.
OPERATION(WATCHED, MARK, "r", SAME_WIDTH, 0, 0, pass_on, NULL, "watched")
OPERATION(DETACHED, MARK, "r", SAME_WIDTH, 0, IS_METHOD, ZERO, "detach", "detached")

// ---- Steps between ranks, which the runtime takes and no backend sees ----

// (x, sent): x as extended rows, with what the other ranks send.
OPERATION(HALO, BETWEEN_RANKS, "ww", SAME_WIDTH, 0, 0, NONE, NULL, "exchange the halo")
// Of extended rows: what the other ranks have for the rows that were sent.
OPERATION(RETURN, BETWEEN_RANKS, "w", SAME_WIDTH, 0, 0, NONE, NULL, "return the halo's rows to their ranks")
OPERATION(ALL_REDUCE, BETWEEN_RANKS, "w", SAME_WIDTH, 0, READS_NO_BF16 | WRITES_NO_BF16, NONE, NULL, "sum over ranks")

// ---- Elementwise ----

ELEMENTWISE(COPY, "r", 0, 0, pass_on, NULL, "broadcast", x)
ELEMENTWISE(ADD, "rr", 0, HAS_BOUNDED_GRADIENT, pass_on, "add", "add", x + y)
ELEMENTWISE(SUBTRACT, "rr", 0, HAS_BOUNDED_GRADIENT, of_subtract, "subtract", "subtract", x - y)
ELEMENTWISE(MULTIPLY, "rr", 0, HAS_BOUNDED_GRADIENT, of_multiply, "multiply", "multiply", (x * y))
ELEMENTWISE(DIVIDE, "rr", 0, IS_COSTLY, of_divide, "divide", "divide", x / y)
ELEMENTWISE(MAXIMUM, "rr", 0, HAS_BOUNDED_GRADIENT, of_maximum, "maximum", "larger of two", y > x || isnan(y) ? y : x)
ELEMENTWISE(GREATER, "rr", 0, HAS_BOUNDED_GRADIENT, ZERO, "greater", "compare", x > y ? 1 : 0)
ELEMENTWISE(RELU, "r", 0, IS_METHOD | KEEPS_ZERO | HAS_BOUNDED_GRADIENT, of_relu, "relu", "relu", x < 0 ? 0 : x)
ELEMENTWISE(LEAKY_RELU, "r", USES_A, KEEPS_ZERO | HAS_BOUNDED_GRADIENT, of_leaky_relu, "leaky_relu", "leaky relu", x > 0 ? x : a * x)
ELEMENTWISE(ELU, "r", USES_A, IS_COSTLY | KEEPS_ZERO | HAS_BOUNDED_GRADIENT, of_elu, "elu", "elu", x > 0 ? x : a * expm1(x))
ELEMENTWISE(SIGMOID, "r", 0, IS_COSTLY | IS_METHOD | HAS_BOUNDED_GRADIENT, of_sigmoid, "sigmoid", "sigmoid", 1 / (1 + exp(-x)))
ELEMENTWISE(TANH, "r", 0, IS_COSTLY | IS_METHOD | KEEPS_ZERO | HAS_BOUNDED_GRADIENT, of_tanh, "tanh", "tanh", tanh(x))
ELEMENTWISE(ERF, "r", 0, IS_COSTLY | KEEPS_ZERO | HAS_BOUNDED_GRADIENT, of_erf, "erf", "erf", erf(x))
ELEMENTWISE(SOFTPLUS, "r", 0, IS_COSTLY | IS_METHOD | HAS_BOUNDED_GRADIENT, of_softplus, "softplus", "softplus", (x > 0 ? x : 0) + log1p(exp(-fabs(x))))
ELEMENTWISE(SIN, "r", 0, IS_COSTLY | IS_METHOD | KEEPS_ZERO | HAS_BOUNDED_GRADIENT, of_sin, "sin", "sine", sin(x))
ELEMENTWISE(COS, "r", 0, IS_COSTLY | IS_METHOD | HAS_BOUNDED_GRADIENT, of_cos, "cos", "cosine", cos(x))
ELEMENTWISE(EXP, "r", 0, IS_COSTLY | IS_METHOD, of_exp, "exp", "exp", exp(x))
ELEMENTWISE(LOG, "r", 0, IS_COSTLY | IS_METHOD, of_log, "log", "log", log(x))
ELEMENTWISE(SQRT, "r", 0, IS_COSTLY | IS_METHOD | KEEPS_ZERO, of_sqrt, "sqrt", "square root", sqrt(x))
ELEMENTWISE(ABS, "r", 0, IS_METHOD | KEEPS_ZERO | HAS_BOUNDED_GRADIENT, of_abs, "abs", "absolute value", fabs(x))
ELEMENTWISE(SIGN, "r", 0, KEEPS_ZERO, ZERO, NULL, "sign", x > 0 ? 1 : x < 0 ? -1 : 0)
ELEMENTWISE(AT_LEAST, "r", USES_A, 0, of_at_least, "at_least", "bound from below", x < a ? a : x)
// x times a where y is positive, and times b elsewhere. A factor of 0 gives 0, even for an infinite x.
ELEMENTWISE(GATE, "rr", USES_A | USES_B, 0, of_gate, "gate", "pass where active", (y > 0 ? a : b) == 0 ? 0 : (y > 0 ? a : b) * x)
// These three carry the gradient x back through a function whose result was y.
ELEMENTWISE(ELU_GRADIENT, "rr", USES_A, 0, of_elu_gradient, NULL, "elu's gradient", y > 0 ? x : x * (y + a))
ELEMENTWISE(SIGMOID_GRADIENT, "rr", 0, 0, of_sigmoid_gradient, NULL, "sigmoid's gradient", (x * y * (1 - y)))
ELEMENTWISE(TANH_GRADIENT, "rr", 0, 0, of_tanh_gradient, NULL, "tanh's gradient", (x * ((1 - y) * (1 + y))))
// 0 with probability a, and otherwise x / (1 - a).
OPERATION(DROPOUT, ELEMENTWISE, "r", SAME_WIDTH, USES_A | USES_STREAM, KEEPS_ZERO | DRAWS, of_dropout, "dropout", "dropout")

// ---- Within each row ----

// Standard normal numbers.
OPERATION(NOISE, OTHER, "", ANY, USES_STREAM, IS_METHOD | DRAWS | TILES_ON_DEVICE, ZERO, "noise", "normal noise")
OPERATION(ROW_SUM, OTHER, "r", ONE_COLUMN, 0, HAS_BOUNDED_GRADIENT | TILES_ON_DEVICE, of_sum, "row_sum", "sum of each row")
// Of each head, which is an equal part of the columns. Ties share the gradient.
OPERATION(ROW_MAX, OTHER, "r", HEADS, 0, TILES_ON_DEVICE, of_row_max, "row_max", "maximum of each row")
OPERATION(CONCAT, OTHER, "rr", SUM_OF_WIDTHS, 0, HAS_BOUNDED_GRADIENT | TILES_ON_DEVICE, of_concat, "concat", "concatenate")
OPERATION(SLICE, OTHER, "r", SOME_COLUMNS, USES_FIRST_COLUMN, HAS_BOUNDED_GRADIENT | TILES_ON_DEVICE, of_slice, "slice", "take columns")
// These see a row as blocks of columns. One repeats each block, and the other sums blocks that follow each other.
OPERATION(REPEAT, OTHER, "r", IN_BLOCKS, USES_BLOCK_WIDTH, HAS_BOUNDED_GRADIENT | TILES_ON_DEVICE, of_regroup, "repeat", "broadcast along an axis")
OPERATION(FOLD, OTHER, "r", IN_BLOCKS, USES_BLOCK_WIDTH, HAS_BOUNDED_GRADIENT | TILES_ON_DEVICE, of_regroup, "fold", "sum along an axis")
// (x, label): log(sum exp x) - x[label].
OPERATION(CROSS_ENTROPY, OTHER, "rr", ONE_COLUMN, 0, 0, of_cross_entropy, NULL, "cross-entropy")
// (x, label, g): g (softmax x - one_hot label).
OPERATION(CROSS_ENTROPY_GRADIENT, OTHER, "rrr", SAME_WIDTH, 0, 0, of_cross_entropy_gradient, NULL, "softmax less target")
// Each row holds a matrix, and this is x y. The variant may say that x or y is transposed.
OPERATION(ROW_PRODUCT, OTHER, "rr", MATRICES_IN_ROWS, USES_VARIANT, TILES_ON_DEVICE, of_row_product, "row_product", "product of each row's matrices")
// (code, w): that row of w, or NaN where there is no such row.
OPERATION(LOOKUP, OTHER, "rw", LAST_WIDTH, 0, TILES_ON_DEVICE, of_lookup, "lookup", "look up rows")

// ---- Dense products. Only the planner adds their third input. ----

// (x, w, y): x w^T + y, and relu of that in the variant THEN_RELU.
OPERATION(LINEAR, OTHER, "rwR", TIMES_TRANSPOSED, USES_VARIANT, IS_PRODUCT | HAS_BOUNDED_GRADIENT, of_linear, "linear", "dense product")
// (x, w, y): x w; with y, a (x w) where y is positive and 0 elsewhere.
OPERATION(MATMUL, OTHER, "rwR", TIMES_MATRIX, USES_A, IS_PRODUCT, of_matmul, NULL, "dense product")
OPERATION(TRANSPOSE, OTHER, "w", SAME_COUNT, 0, 0, of_transpose, "transpose", "transpose")
// The numbers of x, row after row, in another shape.
OPERATION(RESHAPE, OTHER, "w", SAME_COUNT, 0, 0, of_reshape, "reshape", "reshape")

// ---- Sums over all rows ----

OPERATION(COLUMN_SUM, OTHER, "r", SAME_WIDTH, 0, SUMS_OVER_ROWS | TILES_ON_DEVICE, of_sum, "column_sum", "sum over rows")
// x^T y.
OPERATION(OUTER, OTHER, "rr", OUTER_PRODUCT, 0, IS_PRODUCT | SUMS_OVER_ROWS, of_outer, "outer_sum", "dense product over rows")
// (code, g): row i is the sum of the rows of g whose code is i.
OPERATION(SUM_BY_CODE, OTHER, "rr", LAST_WIDTH, 0, SUMS_OVER_ROWS, of_sum_by_code, NULL, "sum by code")

// ---- Products with a matrix for each edge type. w holds those, one below another. ----

// The planner sorts the edges by type, so that those of type t are the rows from link.start[t] up to
// link.start[t + 1]. These two are x w_t and x w_t^T.
OPERATION(TYPED_MATMUL, OTHER, "rw", TIMES_TYPED, 0, BY_EDGE_TYPE | READS_NO_BF16 | WRITES_NO_BF16, of_typed_matmul, "matmul_by_type", "product by edge type")
OPERATION(TYPED_LINEAR, OTHER, "rw", TIMES_TYPED, 0, BY_EDGE_TYPE | READS_NO_BF16 | WRITES_NO_BF16, of_typed_linear, NULL, "product by edge type")
// x^T y over the edges of each type, as such a w.
OPERATION(TYPED_OUTER, OTHER, "rr", TIMES_TYPED, 0, BY_EDGE_TYPE | SUMS_OVER_ROWS | READS_NO_BF16, of_typed_outer, NULL, "product over each type's edges")

// ---- Steps in which any row may depend on any other, so that all must be in one batch ----

// A random permutation of the rows, or its inverse where b is 1. Row r has the place link.index[r]
// in the user's order, and place i has the row link.entry[i].
OPERATION(SHUFFLE, OTHER, "w", SAME_WIDTH, USES_B | USES_STREAM, IS_METHOD | DRAWS | MIXES_ALL_ROWS | READS_LINK_ENTRY, of_shuffle, "shuffle_rows", "shuffle rows")
// (q, k, v): attention among the nodes of each graph, without a list of pairs. Row r is in the graph
// link.entry[r], whose nodes are that row of the link. In each head, it is the sum over those nodes s
// of dropout(softmax(q[r] . k[s])) v[s], at the rate a. Each head's log(sum exp) follows those sums.
OPERATION(ATTEND, LINKED, "www", ATTENTION, USES_A | USES_STREAM, IS_ATTENTION | MIXES_ALL_ROWS | READS_LINK_ENTRY | READS_NO_BF16 | WRITES_NO_BF16, of_attend, NULL, "attention over all pairs")
// (q, k, v, g): the gradients of q, k and v side by side. A row of g has the gradient of the sums, each
// head's log(sum exp), and each head's dot product of the sums and their gradient.
OPERATION(ATTEND_GRADIENT, LINKED, "wwww", ATTENTION, USES_A | USES_STREAM, IS_ATTENTION | MIXES_ALL_ROWS | READS_LINK_ENTRY | READS_NO_BF16 | WRITES_NO_BF16, NONE, NULL, "attention over all pairs")

// ---- From one set of rows to another. Entry j of row r of the link leads to row s = link.index[j]. ----

// x, followed by rows of zeros.
OPERATION(PAD, OTHER, "w", SAME_WIDTH, 0, 0, of_pad, NULL, "extend with zeros")
// Row r is x[link.index[r]].
OPERATION(GATHER, LINKED, "l", SAME_WIDTH, 0, TILES_ON_DEVICE, of_linked, NULL, "gather")
// The sparse matrix that has the link's structure and the values x. The pass `sparse` sees to it that those never learn.
OPERATION(DENSIFY, LINKED, "e", ANY, 0, WRITES_NO_BF16, NONE, NULL, "expand sparse features")

// SpMM: each row reduces its messages w[j] x[s], and a row without entries gives 0. The edge weights
// w may have several columns, or heads; each then applies to an equal part of the columns of x.
OPERATION(AGGREGATE_SUM, LINKED, "lEW", SAME_WIDTH, USES_VARIANT, IS_AGGREGATE, of_linked, "sum", "sum")
// The first entry wins a tie, and NaN spreads.
OPERATION(AGGREGATE_MAX, LINKED, "lE", SAME_WIDTH, USES_VARIANT, IS_AGGREGATE, of_linked, "max", "maximum")
OPERATION(AGGREGATE_MIN, LINKED, "lE", SAME_WIDTH, USES_VARIANT, IS_AGGREGATE, of_linked, "min", "minimum")
// (g, argmax, w): the gradient of those two, which sums only where argmax[s] is link.entry[j].
OPERATION(SUM_AT_ARGMAX, LINKED, "llE", SAME_WIDTH, 0, IS_AGGREGATE | READS_LINK_ENTRY, of_sum_at_argmax, NULL, "sum at the argmax")
// (x, g, y): the sum of g[j] where x[s] + y[r] is positive, and of a g[j] elsewhere.
OPERATION(ADDITIVE_GRADIENT, LINKED, "let", SAME_WIDTH, USES_A, IS_AGGREGATE, of_additive_gradient, NULL, "additive score's gradient")
// (argmax, x): the number in that row of x, or -1 where there is no argmax.
OPERATION(PICK, OTHER, "rw", SAME_WIDTH, 0, WRITES_NO_BF16, ZERO, NULL, "ids of the argmax")

// SDDMM: for each entry, a sum within each head. The first sums x[r] y[s], and the second
// w leaky_relu(x[r] + y[s]) with the slope a.
OPERATION(DOT, LINKED, "lt", HEADS, 0, IS_SCORE | WRITES_NO_BF16, of_dot, NULL, "dot product of each edge's ends")
OPERATION(ADDITIVE, LINKED, "ltw", HEADS, USES_A, IS_SCORE | WRITES_NO_BF16, of_additive, NULL, "additive score of each edge's ends")

// Attention coefficients: exp x / sum exp x among the entries of each row, in each column, and 0 where
// every x is -infinity. Entry j is row s of the input and of the result, or row j in a link without an index.
OPERATION(SOFTMAX, LINKED, "e", SAME_WIDTH, 0, IS_SOFTMAX | READS_NO_BF16 | WRITES_NO_BF16, of_softmax, NULL, "softmax")
// (y, g): y (g - sum y g).
OPERATION(SOFTMAX_GRADIENT, LINKED, "ee", SAME_WIDTH, 0, IS_SOFTMAX | READS_NO_BF16 | WRITES_NO_BF16, of_softmax_gradient, NULL, "softmax's gradient")

// ---- Steps that change their first input, a parameter, in place ----

// (p, x); (p, gradient, velocity); (p, gradient, mean, square).
OPERATION(ASSIGN, UPDATE, "rr", SAME_WIDTH, 0, 0, ZERO, NULL, "update a buffer")
OPERATION(SGD, UPDATE, "rrr", SAME_WIDTH, USES_GROUP, IS_OPTIMIZER, ZERO, NULL, "SGD step")
OPERATION(ADAM, UPDATE, "rrrr", SAME_WIDTH, USES_GROUP, IS_OPTIMIZER, ZERO, NULL, "Adam step")
// The same, where row r of the gradient is that of row link.index[r], and no two are of one row. A row
// of zeros changes nothing.
OPERATION(SGD_ROWS, UPDATE, "www", SAME_WIDTH, USES_GROUP, IS_OPTIMIZER | UPDATES_ROWS | READS_NO_BF16, ZERO, NULL, "SGD step on the batch's rows")
OPERATION(ADAM_ROWS, UPDATE, "wwww", SAME_WIDTH, USES_GROUP, IS_OPTIMIZER | UPDATES_ROWS | READS_NO_BF16, ZERO, NULL, "Adam step on the batch's rows")

// clang-format on

#undef OPERATION
#undef ELEMENTWISE
