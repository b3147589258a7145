// Rounds a token's inputs to bytes, in the form that the products with one format of weights need.
#pragma once

#include "weights.h"

enum { SPAN = 256 };  // inputs multiplied at a time

// An integer that is added to the bits of this float is added to its value, so a sum needs no conversion.
static const FloatBits CARRIER = {0x1.8p23f};

// One token's span, with a scale for every 32 inputs.
typedef struct {
    int32_t words[SPAN / 4];
    float scale[8];
    float carrier[8];  // times the scale
    union {
        int32_t start[16];  // of each group's products: the carrier, less what the weights' offset will add
        float total[8];     // of each group's inputs, where the weights have minimums
    };
} Inputs;

INLINE void quantise(enum ggml_type type, const float *restrict values, Inputs *restrict out) {
    const int size = SPAN / groups_of(type);
    for (int block = 0; block < 8; block++) {
        Floats highest = {0};
        UNROLLED for (int i = 0; i < 32; i += LANES)
            highest = V(max_ps)(highest, magnitudes(V(loadu_ps)(values + 32 * block + i)));
        const float largest = highest_lane(highest), factor = largest > 1e-30f ? 127 / largest : 0;
        // Without its last two bits, the scale times the carrier is exact.
        const FloatBits scale = {.bits = (FloatBits){largest / 127}.bits & ~3};
        out->scale[block] = scale.value;
        out->carrier[block] = scale.value * CARRIER.value;
        UNROLLED for (int part = 0; part < 32 / size; part++) {
            const int group = block * (32 / size) + part;
            Words sums = {0};
            UNROLLED for (int i = 0; i < size; i += LANES) {
                const Words rounded = V(cvtps_epi32)(V(loadu_ps)(values + size * group + i) * factor);
                store_as_bytes((int8_t *)out->words + size * group + i, rounded);
                sums = V(add_epi32)(sums, rounded);
            }
            if (has_minimums(type))
                out->total[group] = scale.value * sum_of_lanes(sums);
            else
                out->start[group] = CARRIER.bits - offset_of(type) * sum_of_lanes(sums);
        }
    }
}
