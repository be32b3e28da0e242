// Gradient boosting of oblivious trees, which ask one question a level. boosting.py mirrors the structure.

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
// A sharp edge must gain this many times the noise's variance over the random cut, and is sought in the first levels.
enum { SHARP_GAIN = 10, SHARPENED_NODES = 8 };
typedef float pair __attribute__((ext_vector_type(2), aligned(4)));  // a gradient and its curvature

// The first `training` rows are fitted and the rest are scored. `bins` is rows × coordinates, and counts the borders
// below each value. Each level tries `cuts` random borders on each of `tried` random coordinates.
typedef struct {
    int64_t rows, training, coordinates, outputs, logistic, depth, tried, cuts;
    double rate, ridge, share;
    const uint8_t *bins, *borders;
    const double *targets, *weights;
    double *scores, *gains;
    uint64_t random;
} Booster;

typedef struct {
    pair *pulls, *sums;
    int32_t *drawn, *order;
    uint16_t *leaves;
    uint8_t *buckets, *cuts;
} Scratch;

// SplitMix64, scaled to a whole number below `bound`.
INLINE uint64_t below(Booster *booster, uint64_t bound) {
    uint64_t z = booster->random += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return ((z ^ z >> 31) >> 32) * bound >> 32;
}

// Writes the row's weighted pulls, and returns its weighted loss. Targets of classes are positive for the right one.
INLINE double pull(const Booster *booster, int64_t outputs, int64_t row, pair *out) {
    const double *scores = booster->scores + row * outputs, *targets = booster->targets + row * outputs;
    const float weight = booster->weights[row];
    const int scored = row >= booster->training;
    double loss = 0;
    if (!booster->logistic) {
        for (int64_t k = 0; k < outputs; k++) {
            double error = targets[k] - scores[k];
            out[k] = (pair){error, 1} * weight;
            loss += error * error;
        }
        return loss * weight;
    }
    float largest = outputs == 1 ? fmaxf(scores[0], 0) : -INFINITY;
    for (int64_t k = 0; k < outputs; k++) largest = fmaxf(largest, scores[k]);
    float total = outputs == 1 ? expf(-largest) : 0;
    for (int64_t k = 0; k < outputs; k++) total += out[k].x = expf(scores[k] - largest);
    for (int64_t k = 0; k < outputs; k++) {
        float chance = out[k].x / total;
        out[k] = (pair){(targets[k] > 0) - chance, chance * (1 - chance)} * weight;
        loss -= targets[k] > 0 ? scores[k] : 0;
    }
    return scored ? (loss + largest + logf(total)) * weight : 0;
}

INLINE float worth(pair sum, float ridge) { return sum.x * sum.x / (sum.y + ridge); }

static void draw_questions(Booster *booster, Scratch scratch) {
    for (int64_t j = 0; j < booster->tried; j++) {
        int64_t other = j + below(booster, booster->coordinates - j);
        int32_t coordinate = scratch.order[other];
        scratch.order[other] = scratch.order[j];
        scratch.order[j] = coordinate;
        // One cut from each equal part of the borders.
        uint8_t *cuts = scratch.cuts + j * booster->cuts, *buckets = scratch.buckets + 256 * j;
        int64_t borders = booster->borders[coordinate], start = 0;
        for (int64_t c = 0; c < booster->cuts; c++) {
            cuts[c] = (c * borders + below(booster, borders)) / booster->cuts;
            memset(buckets + start, c, cuts[c] + 1 - start);
            start = cuts[c] + 1;
        }
        memset(buckets + start, booster->cuts, 256 - start);
    }
}

// Moves the question to its coordinate's best border, if that gains far more than chance would: a sharp edge.
INLINE void sharpen(Booster *booster, int64_t outputs, Scratch scratch, int64_t drawn, int64_t nodes, int32_t *question,
                    float gain) {
    const int64_t bins = booster->borders[question[0]] + 1;
    if (bins <= booster->cuts + 1 || nodes > SHARPENED_NODES) return;
    memset(scratch.sums, 0, nodes * bins * outputs * sizeof(pair));
    double squares = 0, curvature = 0;
    for (int64_t i = 0; i < drawn; i++) {
        const int64_t row = scratch.drawn[i], bin = booster->bins[row * booster->coordinates + question[0]];
        for (int64_t k = 0; k < outputs; k++) {
            const pair own = scratch.pulls[row * outputs + k];
            scratch.sums[(scratch.leaves[row] * outputs + k) * bins + bin] += own;
            squares += own.x * own.x, curvature += own.y;
        }
    }
    float gains[256] = {0}, ridge = booster->ridge;
    for (const pair *sums = scratch.sums; sums < scratch.sums + nodes * outputs * bins; sums += bins) {
        pair all = 0, left = 0;
        for (int64_t bin = 0; bin < bins; bin++) all += sums[bin];
        const float whole = worth(all, ridge);
        for (int64_t bin = 0; bin < bins - 1; bin++) {
            left += sums[bin];
            gains[bin] += worth(left, ridge) + worth(all - left, ridge) - whole;
        }
    }
    gain += SHARP_GAIN * squares / curvature;
    for (int64_t bin = 0; bin < bins - 1; bin++)
        if (gains[bin] > gain) gain = gains[bin], question[1] = bin;
}

// Writes the coordinate and the border that gain most over all of the level's nodes.
INLINE void ask(Booster *booster, int64_t outputs, Scratch scratch, int64_t drawn, int64_t nodes, int32_t *question) {
    const int64_t tried = booster->tried, cuts = booster->cuts, line = (cuts + 1) * outputs;
    const float ridge = booster->ridge;
    draw_questions(booster, scratch);
    memset(scratch.sums, 0, nodes * tried * line * sizeof(pair));
    for (int64_t i = 0; i < drawn; i++) {
        const int64_t row = scratch.drawn[i];
        const uint8_t *bins = booster->bins + row * booster->coordinates;
        const pair *restrict pulls = scratch.pulls + row * outputs;
        pair *restrict sums = scratch.sums + scratch.leaves[row] * tried * line;
        for (int64_t j = 0; j < tried; j++, sums += line) {
            int64_t bucket = scratch.buckets[256 * j + bins[scratch.order[j]]];
            for (int64_t k = 0; k < outputs; k++) sums[bucket * outputs + k] += pulls[k];
        }
    }
    float best = -INFINITY;
    question[0] = scratch.order[0], question[1] = scratch.cuts[0];
    for (int64_t j = 0; j < tried; j++) {
        float gains[256];
        memset(gains, 0, cuts * sizeof(float));
        for (int64_t node = 0; node < nodes; node++)
            for (int64_t k = 0; k < outputs; k++) {
                const pair *sums = scratch.sums + (node * tried + j) * line + k;
                pair all = 0, left = 0;
                for (int64_t c = 0; c <= cuts; c++) all += sums[c * outputs];
                if (all.y == 0) continue;
                const float whole = worth(all, ridge);
                for (int64_t c = 0; c < cuts; c++) {
                    left += sums[c * outputs];
                    gains[c] += worth(left, ridge) + worth(all - left, ridge) - whole;
                }
            }
        for (int64_t c = 0; c < cuts; c++)
            if (gains[c] > best)
                best = gains[c], question[0] = scratch.order[j], question[1] = scratch.cuts[j * cuts + c];
    }
    booster->gains[question[0]] += fmaxf(best, 0);
    sharpen(booster, outputs, scratch, drawn, nodes, question, best);
}

INLINE double grow(Booster *booster, int64_t outputs, Scratch scratch, int32_t *questions, double *values) {
    const int64_t rows = booster->rows, leaves = 1 << booster->depth, odds = booster->share * 65536;
    int64_t drawn = 0;
    for (int64_t row = 0; row < booster->training; row++) {
        pull(booster, outputs, row, scratch.pulls + row * outputs);
        scratch.drawn[drawn] = row;
        drawn += (int64_t)below(booster, 65536) < odds;
    }
    memset(scratch.leaves, 0, rows * sizeof(uint16_t));
    for (int64_t level = 0; level < booster->depth; level++, questions += 2) {
        ask(booster, outputs, scratch, drawn, 1 << level, questions);
        const uint8_t *bins = booster->bins + questions[0], border = questions[1];
        for (int64_t row = 0; row < rows; row++)
            scratch.leaves[row] |= (bins[row * booster->coordinates] > border) << level;
    }
    memset(scratch.sums, 0, leaves * outputs * sizeof(pair));
    for (int64_t row = 0; row < booster->training; row++)
        for (int64_t k = 0; k < outputs; k++)
            scratch.sums[scratch.leaves[row] * outputs + k] += scratch.pulls[row * outputs + k];
    for (int64_t i = 0; i < leaves * outputs; i++)
        values[i] = booster->rate * scratch.sums[i].x / (scratch.sums[i].y + booster->ridge);
    double loss = 0;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t k = 0; k < outputs; k++)
            booster->scores[row * outputs + k] += values[scratch.leaves[row] * outputs + k];
        if (row >= booster->training) loss += pull(booster, outputs, row, scratch.pulls + row * outputs);
    }
    return loss;
}

// Adds `count` trees, and writes each one's questions, its leaves' values and the scored rows' loss after it.
// Returns 0 if memory ran out.
int boost(Booster *booster, int64_t count, int32_t *questions, double *values, double *losses) {
    const int64_t outputs = booster->outputs, rows = booster->rows, tried = booster->tried;
    const int64_t leaves = 1 << booster->depth, sums = (leaves * tried * (booster->cuts + 1) + SHARPENED_NODES * 256) * outputs;
    Scratch scratch = {
        malloc(rows * outputs * sizeof(pair)), malloc(sums * sizeof(pair)),
        malloc((rows + 1) * sizeof(int32_t)),  malloc(booster->coordinates * sizeof(int32_t)),
        malloc(rows * sizeof(uint16_t)),       malloc(256 * tried),
        malloc(booster->cuts * tried),
    };
    const int enough = scratch.pulls && scratch.sums && scratch.drawn && scratch.order && scratch.leaves &&
                       scratch.buckets && scratch.cuts;
    for (int64_t j = 0; enough && j < booster->coordinates; j++) scratch.order[j] = j;
    for (int64_t tree = 0; enough && tree < count; tree++, questions += 2 * booster->depth, values += leaves * outputs)
        losses[tree] = outputs == 1 ? grow(booster, 1, scratch, questions, values)
                                    : grow(booster, outputs, scratch, questions, values);
    free(scratch.pulls), free(scratch.sums), free(scratch.drawn), free(scratch.order);
    free(scratch.leaves), free(scratch.buckets), free(scratch.cuts);
    return enough;
}
