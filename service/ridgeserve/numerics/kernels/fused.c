// Kernel values in one pass: warp, measure, formula, and then a store or the product with coefficients.
// fused.py mirrors the structures and checks every shape.

#include <math.h>
#include <stdlib.h>

#include "formulas.h"
#include "vectors.h"

// A tile of sums stays in the first cache, and its run of points in the second while a chunk of rows passes.
enum { TILE_ROWS = 8, RUN = 128, RUN_VECTORS = RUN / LANES, CHUNK_ROWS = 64 };
// As many rows as there are registers for share each load of a point.
#if defined(__AVX512F__) || defined(__aarch64__)
enum { SHARING = 4 };
#else
enum { SHARING = 2 };
#endif

// As in measures.py. The last two are distances multiplied out, which halves their instructions:
// (x − z)² = x² + z² − 2xz and |x − z| = 2 max(x, z) − x − z. The parts of x or z alone are summed ahead, as offsets.
enum Pairing { PRODUCT, SQUARE, ABSOLUTE, CHI_SQUARE, SQUARE_BY_PRODUCT, ABSOLUTE_BY_MAXIMUM };

typedef struct {
    double start, value, slope;
} Piece;

typedef struct {
    int64_t column, pieces;
    const Piece *warp;
    double center, scale, weight;
} Feature;

// A prepared row has a value for each feature, numbers before codes, and then its offset.
// `panels` holds the prepared points, LANES at a time, with a vector for each of those values.
typedef struct {
    int64_t pairing, numbers, codes;
    const Feature *features;
    vector *panels;
    Formula formula;
    double weight;
} Term;

typedef struct {
    int64_t terms, points, columns;
    const Term *term;
} Kernel;

typedef vector Tile[TILE_ROWS][RUN_VECTORS];

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t width(const Term *term) { return term->numbers + term->codes + 1; }

// The first piece is for whatever lies below the second's start.
INLINE double warped(const Piece *piece, int64_t count, double x) {
    for (; count > 1; count -= count / 2) piece += (piece[count / 2].start <= x) * (count / 2);
    return piece->value + piece->slope * (x - piece->start);
}

void VARIANT(warp)(const Piece *pieces, int64_t count, double *values, int64_t length) {
    for (int64_t i = 0; i < length; i++) values[i] = warped(pieces, count, values[i]);
}

// An offset is summed in the order of `measure`, so that a row lies at exactly 0 from itself.
static void prepare(const Term *term, const double *row, int is_point, double *out, int64_t step) {
    double sum = 0;
    for (int64_t j = 0; j < term->numbers; j++) {
        const Feature *feature = term->features + j;
        double x = row[feature->column];
        x = ((feature->pieces ? warped(feature->warp, feature->pieces, x) : x) - feature->center) * feature->scale;
        if (term->pairing == SQUARE_BY_PRODUCT) {
            sum += x * x;
            if (is_point) x = -x;
        } else if (term->pairing == ABSOLUTE_BY_MAXIMUM) {
            x = x > 1e300 ? 1e300 : x < -1e300 ? -1e300 : x;  // or ∞ − ∞ would stand for a row that is only far
            sum -= x;
        } else if (term->pairing == PRODUCT && is_point) {
            x *= feature->weight;
        }
        out[j * step] = x;
    }
    for (int64_t j = term->numbers; j < width(term) - 1; j++) {
        double code = row[term->features[j].column];
        out[j * step] = code < 0 ? NAN : code;
    }
    out[(width(term) - 1) * step] = sum / 2;
}

// The last panel is filled up with copies of the last point.
void VARIANT(bind)(const Kernel *kernel, const double *points) {
    for (const Term *term = kernel->term; term < kernel->term + kernel->terms; term++)
        for (int64_t i = 0; i < (kernel->points + LANES - 1) / LANES * LANES; i++) {
            double *lane = (double *)(term->panels + i / LANES * width(term)) + i % LANES;
            prepare(term, points + least(i, kernel->points - 1) * kernel->columns, 1, lane, LANES);
        }
}

INLINE vector paired(enum Pairing pairing, vector x, vector z, double weight) {
    switch (pairing) {
    case SQUARE: return (x - z) * weight * (x - z);
    case ABSOLUTE: return magnitude(x - z) * weight;
    case CHI_SQUARE: return (x - z) * weight * only(x + z > 0, (x - z) / (x + z));
    case ABSOLUTE_BY_MAXIMUM: return at_least(z, x);
    default: return x * z;
    }
}

INLINE void measure_panel(enum Pairing pairing, int count, const Term *term, const double *rows, const vector *panel,
                          vector *out) {
    const int64_t stride = width(term), last = stride - 1;
    vector sums[SHARING] = {0};
    for (int64_t j = 0; j < term->numbers; j++)
#pragma unroll
        for (int i = 0; i < count; i++)
            sums[i] += paired(pairing, rows[i * stride + j], panel[j], term->features[j].weight);
    if (pairing >= SQUARE_BY_PRODUCT)
#pragma unroll
        for (int i = 0; i < count; i++) sums[i] += rows[i * stride + last] + panel[last];
    for (int64_t j = term->numbers; j < last; j++)
#pragma unroll
        for (int i = 0; i < count; i++) {
            vector code = rows[i * stride + j];
            sums[i] += only(pairing == PRODUCT ? code == panel[j] : code != panel[j], term->features[j].weight);
        }
#pragma unroll
    for (int i = 0; i < count; i++) out[i * RUN_VECTORS] = sums[i];
}

INLINE void measure_by(enum Pairing pairing, const Term *term, const double *rows, int height, const vector *panel,
                       int vectors, Tile sums) {
    for (int v = 0; v < vectors; v++, panel += width(term)) {
        int i = 0;
        for (; i + SHARING <= height; i += SHARING)
            measure_panel(pairing, SHARING, term, rows + i * width(term), panel, &sums[i][v]);
        for (; i < height; i++) measure_panel(pairing, 1, term, rows + i * width(term), panel, &sums[i][v]);
    }
}

static __attribute__((noinline)) void measure(Term term, const double *rows, int height, int64_t left, int vectors,
                                              Tile sums) {
    const vector *panel = term.panels + left / LANES * width(&term);
#define CASE(pairing) \
    case pairing: return measure_by(pairing, &term, rows, height, panel, vectors, sums);
    switch (term.pairing) {
        CASE(PRODUCT) CASE(SQUARE) CASE(ABSOLUTE) CASE(CHI_SQUARE) CASE(SQUARE_BY_PRODUCT) CASE(ABSOLUTE_BY_MAXIMUM)
    }
}

INLINE void shape_by(enum Shape shape, Formula formula, int height, int vectors, Tile sums) {
    for (int i = 0; i < height; i++)
        for (int v = 0; v < vectors; v++) sums[i][v] = shaped(shape, formula.a, formula.b, sums[i][v]);
}

static __attribute__((noinline)) void shape(Formula formula, int height, int vectors, Tile sums) {
    if (formula.shape == DECAY) shape_by(DECAY, formula, height, vectors, sums);
    else if (formula.shape == MATERN) shape_by(MATERN, formula, height, vectors, sums);
    else if (formula.a != 0 || formula.b != 1) shape_by(POWER, formula, height, vectors, sums);
}

INLINE void raise_to_largest(double *closest, const vector *values, int vectors) {
    vector largest = *closest;
    for (int v = 0; v < vectors; v++) largest = at_least(largest, values[v]);
    *closest = __builtin_reduce_max(largest);
}

// `coefficients` has a line of `stride` values for each output.
INLINE void multiply(int count, const vector *values, int length, const double *coefficients, int64_t stride,
                     int64_t outputs, double *out) {
    for (int64_t output = 0; output < outputs; output++, coefficients += stride) {
        vector sums[SHARING] = {0};
        for (int v = 0; v < length / LANES; v++)
#pragma unroll
            for (int i = 0; i < count; i++) sums[i] += values[i * RUN_VECTORS + v] * ((const vector *)coefficients)[v];
#pragma unroll
        for (int i = 0; i < count; i++) {
            double sum = total(sums[i]);
            for (int j = length / LANES * LANES; j < length; j++)
                sum += ((const double *)(values + i * RUN_VECTORS))[j] * coefficients[j];
            out[i * outputs + output] += sum;
        }
    }
}

// With `coefficients`, adds the product to `out`, which has `stride` outputs. Without, writes the values into `out`,
// whose rows are `stride` apart, and from the point `diagonal` + i onwards in row i if that is not negative.
typedef struct {
    void *out;
    int64_t stride, single, diagonal;
    const double *coefficients;
    double *closest;
} Sink;

INLINE void drain(Sink sink, int64_t points, Tile values, int64_t top, int height, int64_t left, int length) {
    int i = 0;
    if (sink.coefficients) {
        double *out = (double *)sink.out + top * sink.stride;
        const double *coefficients = sink.coefficients + left;
        for (; i + SHARING <= height; i += SHARING)
            multiply(SHARING, values[i], length, coefficients, points, sink.stride, out + i * sink.stride);
        for (; i < height; i++) multiply(1, values[i], length, coefficients, points, sink.stride, out + i * sink.stride);
    } else if (sink.single) {
        for (; i < height; i++)
            for (int j = 0; j < length; j++)
                ((float *)sink.out)[(top + i) * sink.stride + left + j] = ((double *)values[i])[j];
    } else {
        for (; i < height; i++)
            memcpy((double *)sink.out + (top + i) * sink.stride + left, values[i], length * sizeof(double));
    }
}

// Returns 0 if memory ran out.
static int sweep(const Kernel *kernel, const double *rows, int64_t count, Sink sink) {
    const Term *terms = kernel->term, *end = terms + kernel->terms;
    const int64_t chunk_rows = least(count, CHUNK_ROWS);
    int64_t widths = 0;
    for (const Term *term = terms; term < end; term++) widths += width(term);
    double *prepared = malloc((chunk_rows * widths + 1) * sizeof(double)), *own;
    if (!prepared) return 0;
    _Alignas(64) Tile values, others;

    for (int64_t first = 0; first < count; first += CHUNK_ROWS) {
        const int64_t stop = least(first + CHUNK_ROWS, count);
        own = prepared;
        for (const Term *term = terms; term < end; own += chunk_rows * width(term++))
            for (int64_t i = first; i < stop; i++)
                prepare(term, rows + i * kernel->columns, 0, own + (i - first) * width(term), 1);

        int64_t left = sink.diagonal < 0 ? 0 : (sink.diagonal + first) / LANES * LANES;
        for (; left < kernel->points; left += RUN) {
            const int length = least(RUN, kernel->points - left), vectors = (length + LANES - 1) / LANES;
            for (int64_t top = first; top < stop; top += TILE_ROWS) {
                const int height = least(TILE_ROWS, stop - top);
                own = prepared;
                for (const Term *term = terms; term < end; own += chunk_rows * width(term++)) {
                    vector(*sums)[RUN_VECTORS] = term == terms ? values : others;
                    const double weight = term->weight;
                    measure(*term, own + (top - first) * width(term), height, left, vectors, sums);
                    shape(term->formula, height, vectors, sums);
                    for (int i = 0; i < height; i++)
                        if (term > terms) {
                            for (int v = 0; v < vectors; v++) values[i][v] += others[i][v] * weight;
                        } else {
                            if (sink.closest) raise_to_largest(sink.closest + top + i, values[i], vectors);
                            if (weight != 1)
                                for (int v = 0; v < vectors; v++) values[i][v] *= weight;
                        }
                }
                drain(sink, kernel->points, values, top, height, left, length);
            }
        }
    }
    free(prepared);
    return 1;
}

int VARIANT(fill)(const Kernel *kernel, const double *rows, int64_t count, void *out, int64_t stride, int64_t single,
                  int64_t diagonal) {
    return sweep(kernel, rows, count, (Sink){out, stride, single, diagonal, NULL, NULL});
}

int VARIANT(dot)(const Kernel *kernel, const double *rows, int64_t count, double *out, int64_t outputs,
                 const double *coefficients, double *closest) {
    return sweep(kernel, rows, count, (Sink){out, outputs, 0, -1, coefficients, closest});
}
