// Sums over pairs of rows that the derivatives of an L1 distance, and of a category's, come to.

#include "vectors.h"

#pragma clang fp reassociate(on)

enum { ROWS = 4 };

// With s = sign(xᵢ − xⱼ), or for codes 1 where they differ, writes Σⱼ innerᵢⱼ s into `totals`, and
// Σⱼ weightedᵢⱼ s lineⱼ into `products` for each line. `spare` has room for ROWS rows.
#define SIGNED_SUMS(name, real)                                                                                      \
    void VARIANT(name)(int64_t n, int64_t coded, const real *x, const real *inner, const real *weighted,             \
                       const real *lines, int64_t count, real *restrict spare, real *totals, real *products) {       \
        for (int64_t top = 0; top < n; top += ROWS) {                                                                \
            const int64_t height = n - top < ROWS ? n - top : ROWS;                                                  \
            for (int64_t i = top; i < top + height; i++) {                                                           \
                const real own = x[i], below = coded ? 1 : -1;                                                       \
                real total = 0;                                                                                      \
                _Pragma("clang loop vectorize_width(REGISTER_BYTES / 4) interleave_count(2)")                        \
                for (int64_t j = 0; j < n; j++) {                                                                    \
                    const real sign = own > x[j] ? 1 : own < x[j] ? below : 0;                                       \
                    total += inner[i * n + j] * sign;                                                                \
                    spare[(i - top) * n + j] = weighted[i * n + j] * sign;                                           \
                }                                                                                                    \
                totals[i] = total;                                                                                   \
            }                                                                                                        \
            for (int64_t k = 0; k < count; k++) {                                                                    \
                real sums[ROWS] = {0};                                                                               \
                _Pragma("clang loop vectorize_width(REGISTER_BYTES / 4) interleave_count(1)")                        \
                for (int64_t j = 0; j < n; j++)                                                                      \
                    for (int i = 0; i < ROWS; i++) sums[i] += spare[i * n + j] * lines[k * n + j];                   \
                for (int i = 0; i < height; i++) products[k * n + top + i] = sums[i];                                \
            }                                                                                                        \
        }                                                                                                            \
    }

SIGNED_SUMS(signed_sums_float32, float)
SIGNED_SUMS(signed_sums_float64, double)
