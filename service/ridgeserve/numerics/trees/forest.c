// The coordinates of rows, and the sum of the leaves that they fall in. forest.py mirrors the structures.

#include <math.h>
#include <stdlib.h>

#include "vectors.h"

enum Operation { VALUE, LEVEL, DIFFERENCE, RATIO };
// So many rows answer each question together.
enum { BLOCK = 32 };

typedef struct {
    int64_t count, columns, entries;
    const int64_t (*recipes)[3];
    const double *table, *center, *scale;
} Coordinates;

typedef struct {
    int64_t trees, depth, outputs;
    const int32_t *asked;
    const double *borders, *leaves;
} Forest;

// In the column's own units, where scaling may have left a 0 as a trace of rounding.
INLINE double unscaled(const Coordinates *coordinates, const double *row, int64_t column) {
    const double center = coordinates->center[column], value = row[column] * coordinates->scale[column] + center;
    return fabs(value) > 1e-12 * fabs(center) ? value : 0;
}

INLINE double coordinate(const Coordinates *coordinates, const double *row, int64_t index) {
    const int64_t *recipe = coordinates->recipes[index];
    if (recipe[0] == VALUE) return row[recipe[1]];
    if (recipe[0] == LEVEL) {
        const double entry = recipe[2] + 1 + row[recipe[1]];
        return coordinates->table[entry >= recipe[2] && entry < coordinates->entries ? (int64_t)entry : recipe[2]];
    }
    const double first = unscaled(coordinates, row, recipe[1]), second = unscaled(coordinates, row, recipe[2]);
    return recipe[0] == DIFFERENCE ? first - second : second != 0 ? first / second : 0;
}

// `out` has a line of `stride` values for each coordinate.
void VARIANT(locate)(const Coordinates *coordinates, const double *rows, int64_t count, double *out, int64_t stride) {
    for (int64_t index = 0; index < coordinates->count; index++)
        for (int64_t i = 0; i < count; i++)
            out[index * stride + i] = coordinate(coordinates, rows + i * coordinates->columns, index);
}

INLINE void add_leaves(const Forest *forest, int64_t outputs, int64_t width, const double *restrict located,
                       int64_t count, double *restrict out) {
    const int64_t depth = forest->depth;
    for (int64_t tree = 0; tree < forest->trees; tree++) {
        int64_t leaves[BLOCK] = {0};
        for (int64_t level = 0; level < depth; level++) {
            const double *values = located + forest->asked[tree * depth + level] * width;
            const double border = forest->borders[tree * depth + level];
            for (int64_t i = 0; i < width; i++) leaves[i] |= (int64_t)(values[i] > border) << level;
        }
        const double *own = forest->leaves + (tree << depth) * outputs;
        for (int64_t i = 0; i < count; i++)
            for (int64_t k = 0; k < outputs; k++) out[i * outputs + k] += own[leaves[i] * outputs + k];
    }
}

// Adds to `out`. Returns 0 if memory ran out.
int VARIANT(forest_sum)(const Coordinates *coordinates, const Forest *forest, const double *rows, int64_t count,
                        double *out) {
    const int64_t outputs = forest->outputs, width = count < BLOCK / 8 ? 1 : BLOCK;
    double *located = calloc(coordinates->count * width + 1, sizeof(double));
    if (!located) return 0;
    for (int64_t top = 0; top < count; top += width) {
        const int64_t height = count - top < width ? count - top : width;
        VARIANT(locate)(coordinates, rows + top * coordinates->columns, height, located, width);
        if (width == 1) add_leaves(forest, outputs, 1, located, 1, out + top * outputs);
        else if (outputs == 1) add_leaves(forest, 1, BLOCK, located, height, out + top);
        else add_leaves(forest, outputs, BLOCK, located, height, out + top * outputs);
    }
    free(located);
    return 1;
}
