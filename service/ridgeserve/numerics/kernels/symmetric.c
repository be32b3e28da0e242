// A panel of a symmetric matrix, and its mirror image, times a few vectors. BLAS would copy the panel twice first.

#include "vectors.h"

// As in symmetric.py. A tile of ROWS rows stays in the first cache while LINES vectors at a time pass over it.
enum { PANEL = 512, WIDTH = REGISTER_BYTES / sizeof(float), ROWS = 4, LINES = WIDTH == 8 ? 2 : 3 };
typedef float floats __attribute__((ext_vector_type(WIDTH), aligned(sizeof(float)), may_alias));

INLINE float total(floats values) {
#pragma clang fp reassociate(on)
    float sum = -0.0f;
#pragma unroll
    for (int lane = 0; lane < WIDTH; lane++) sum += values[lane];
    return sum;
}

INLINE void tile(int count, const float *restrict rows, int64_t top, int64_t left, const float *restrict lines,
                 int64_t length, float *restrict out) {
    floats sums[LINES][ROWS] = {0};
    for (int j = 0; j < PANEL; j += WIDTH) {
        floats values[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            values[i] = *(const floats *)(rows + i * PANEL + j);
            __builtin_prefetch(rows + (i + ROWS) * PANEL + j);
        }
#pragma unroll
        for (int k = 0; k < count; k++) {
            floats along = *(const floats *)(lines + k * length + left + j);
            floats *place = (floats *)(out + k * length + left + j), mirrored = *place;
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                sums[k][i] += values[i] * along;
                mirrored += values[i] * lines[k * length + top + i];
            }
            *place = mirrored;
        }
    }
#pragma unroll
    for (int k = 0; k < count; k++)
#pragma unroll
        for (int i = 0; i < ROWS; i++) out[k * length + top + i] += total(sums[k][i]);
}

// The panel holds the first `height` rows of the columns from `left` on. `lines` and `out` are `count` × `length`.
void VARIANT(panel_product)(const float *panel, int64_t height, int64_t left, const float *lines, int64_t count,
                            int64_t length, float *out) {
    for (int64_t top = 0; top < height; top += ROWS, panel += ROWS * PANEL) {
        int64_t k = 0;
        for (; k + LINES <= count; k += LINES) tile(LINES, panel, top, left, lines + k * length, length, out + k * length);
        for (; k < count; k++) tile(1, panel, top, left, lines + k * length, length, out + k * length);
    }
}
