// The families' formulas on vectors of doubles.

#include "vectors.h"

// Inlined functions pass vectors wider than a register.
#pragma clang diagnostic ignored "-Wpsabi"

typedef double real;
typedef long whole;  // what comparing doubles gives, which on macOS is not int64_t
#define FRACTION_BITS 52
#define BIAS 1023
// The least relative error on [−½, ½] for 2^t, less its constant 1: 2e-16.
static const real POWER_OF_TWO[] = {
    0.6931471805599492,     0.240226506959091,      0.05550410866448179,    0.009618129107983125,
    0.0013333558225804207,  0.00015403529994273532, 1.5252659425667804e-05, 1.3215653577174096e-06,
    1.0208323348127871e-07, 7.038183080667656e-09,
};

// Four registers wide, so that four independent chains hide each instruction's latency.
enum { LANES = 4 * REGISTER_BYTES / sizeof(real) };
typedef real vector __attribute__((ext_vector_type(LANES), aligned(sizeof(real)), may_alias));
typedef whole mask __attribute__((ext_vector_type(LANES)));

// As in families/base.py.
enum Shape { POWER, DECAY, MATERN };
typedef struct {
    int64_t shape;
    double a, b;
} Formula;

INLINE vector only(mask where, vector values) { return (vector)(where & (mask)values); }
INLINE vector magnitude(vector values) { return __builtin_elementwise_abs(values); }

// A NaN in `values` stays.
INLINE vector at_least(vector values, vector least) {
#ifdef __x86_64__
    return least > values ? least : values;
#else
    return __builtin_elementwise_maximum(values, least);
#endif
}

INLINE vector at_most(vector values, vector most) {
#ifdef __x86_64__
    return most < values ? most : values;
#else
    return __builtin_elementwise_minimum(values, most);
#endif
}

INLINE real total(vector values) {
#pragma clang fp reassociate(on)
    real sum = -0.0;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) sum += values[lane];
    return sum;
}

// From here on, decay gives exactly 0.
#define VANISHING ((real)(BIAS * 0.6931471805599453))

// exp(−x) as 2ⁿ · 2ᵗ, for x up to VANISHING. Adding `rounder` leaves n's biased exponent in the lowest bits.
INLINE vector decay(vector x) {
    enum { DEGREE = sizeof POWER_OF_TWO / sizeof(real) };
    const real rounder = 1.5 * ((whole)1 << FRACTION_BITS) + BIAS, factor = -1.4426950408889634;
    vector rounded = x * factor + rounder, t = x * factor - (rounded - rounder);
    vector sum = POWER_OF_TWO[DEGREE - 1];
#pragma unroll
    for (int power = DEGREE - 2; power >= 0; power--) sum = sum * t + POWER_OF_TWO[power];
    return (sum * t + 1) * (vector)((mask)rounded << FRACTION_BITS);
}

INLINE vector shaped(enum Shape shape, real a, real b, vector sums) {
    if (shape == DECAY) return decay(at_most(sums, VANISHING));
    if (shape == MATERN) {
        vector r = __builtin_elementwise_sqrt(at_most(magnitude(sums), VANISHING * VANISHING));
        return decay(r) * (1 + r * (a + r * b));
    }
    vector base = sums + a, power = base;
    for (int bit = 62 - __builtin_clzll((uint64_t)b); bit >= 0; bit--) {
        power *= power;
        if ((uint64_t)b >> bit & 1) power *= base;
    }
    return power;
}
