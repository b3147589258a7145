// Quantised weights times a batch of tokens. The weights are read in place, and unpacked once for many
// tokens. A token's sums are taken in one fixed order, so the rest of the batch cannot change its result.
#include <math.h>
#include <string.h>

#include "weights.h"

enum {
    SPAN = 256,                      // inputs unpacked at a time
    PANEL = 2 * LANES,               // outputs computed at a time
    TOKENS = 96,                     // tokens that share one unpacking; their sums stay in the nearest cache
    TILE = REGISTERS == 32 ? 8 : 5,  // tokens whose products fit in the registers
};

// One token's 256 inputs as bytes, with a scale for every 32.
typedef struct {
    int32_t words[64];
    float scale[8];
    float total[16];  // of each group of inputs, times the weights' offset if they have one
} Inputs;

INLINE void quantise(enum ggml_type type, const float *restrict values, Inputs *restrict out) {
    int8_t *bytes = (int8_t *)out->words;
    for (int block = 0; block < 8; block++) {
        float largest = 0;
#pragma omp simd reduction(max : largest)
        for (int i = 32 * block; i < 32 * block + 32; i++)
            largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
        const float factor = largest > 1e-30f ? 127 / largest : 0;
#pragma omp simd
        for (int i = 32 * block; i < 32 * block + 32; i++) bytes[i] = (int)rintf(values[i] * factor);
        out->scale[block] = largest / 127;
    }
    const int size = SPAN / groups_of(type);
    for (int group = 0; group < groups_of(type); group++) {
        int sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = size * group; i < size * group + size; i++) sum += bytes[i];
        if (offset_of(type)) sum *= offset_of(type);
        out->total[group] = out->scale[group * size / 32] * sum;
    }
}

#ifdef ADD_BYTE_PRODUCTS
INLINE int run_of(enum ggml_type type) { return 64 / groups_of(type); }
INLINE Words widened(Words sums) { return sums; }
INLINE Words with_products(Words sums, Words weights, Words inputs) {
    return ADD_BYTE_PRODUCTS(sums, weights, inputs);
}
#else
// Without VNNI, products add up in 16 bits. This many words of them cannot overflow; for Q8_0 that is none.
INLINE int run_of(enum ggml_type type) { return INT16_MAX / (2 * 127 * highest_of(type)); }
INLINE Words widened(Words sums) { return V(madd_epi16)(sums, V(set1_epi16)(1)); }
INLINE Words with_products(Words sums, Words weights, Words inputs) {
    sums = V(add_epi16)(sums, V(maddubs_epi16)(weights, inputs));
    // Keeps the compiler from putting the additions off, for which the registers are too few.
    __asm__("" : "+v"(sums));
    return sums;
}
#endif

// Adds one group of weights times the same group of each token's inputs to the tokens' sums.
INLINE void add_group(enum ggml_type type, int tokens, int group, const Unpacked *weights,
                      const Inputs *inputs, Floats (*sums)[2]) {
    const int words = 64 / groups_of(type), run = run_of(type);
    Words dot[TILE][2] = {0};
    UNROLLED for (int start = 0; start < words; start += run) {
        Words part[TILE][2] = {0};
        UNROLLED for (int j = start; j < start + run; j++) {
            const int at = group * words + j;
            const Words first = weights[0].bytes[at], second = weights[1].bytes[at];
            UNROLLED for (int t = 0; t < tokens; t++) {
                const Words four = V(set1_epi32)(inputs[t].words[at]);
                part[t][0] = with_products(part[t][0], first, four);
                part[t][1] = with_products(part[t][1], second, four);
            }
        }
        UNROLLED for (int t = 0; t < tokens; t++) UNROLLED for (int half = 0; half < 2; half++)
            dot[t][half] = V(add_epi32)(dot[t][half], widened(part[t][half]));
    }
    UNROLLED for (int t = 0; t < tokens; t++) UNROLLED for (int half = 0; half < 2; half++) {
        const Floats scale = V(set1_ps)(inputs[t].scale[group * words / 8]);
        const Floats total = V(set1_ps)(inputs[t].total[group]);
        Floats product = V(cvtepi32_ps)(dot[t][half]), sum = sums[t][half];
        if (has_minimums(type)) {
            product *= scale;
            sum = V(fnmadd_ps)(weights[half].minimum[group], total, sum);
        } else {
            product = V(fmsub_ps)(product, scale, total);
        }
        sums[t][half] = V(fmadd_ps)(product, weights[half].scale[group], sum);
    }
}

INLINE void add_tile(enum ggml_type type, int tokens, const Unpacked *weights, const Inputs *inputs,
                     Floats (*sums)[2], const char **coming, int lines_a_group) {
    ROLLED for (int group = 0; group < groups_of(type); group++) {
        fetch(coming, lines_a_group);
        // The inputs of a wide step outgrow the nearest cache, so the next tile's are fetched too.
        const int lines = tokens > 2 ? (tokens * sizeof(Inputs) / groups_of(type) + 63) / 64 : 0;
        UNROLLED for (int line = 0; line < lines; line++)
            _mm_prefetch((const char *)(inputs + tokens) + 64 * (lines * group + line), _MM_HINT_T0);
        add_group(type, tokens, group, weights, inputs, sums);
    }
}

// The panel that begins at `output`, for `count` tokens from `first`.
INLINE void multiply_panel(enum ggml_type type, const struct ggml_tensor *node, const Inputs *inputs,
                           int64_t output, int64_t first, int count) {
    const struct ggml_tensor *matrix = node->src[0];
    const int64_t spans = matrix->ne[0] / SPAN, tokens = ggml_nrows(node);
    const size_t stride = matrix->nb[1], span_bytes = stride / spans;
    const char *rows = (const char *)matrix->data + output * stride;
    // A group that takes several runs needs twice the registers.
    const int most = run_of(type) < 64 / groups_of(type) ? TILE * 2 / 3 : TILE;
    const int tiles = (count + most - 1) / most, turns = tiles * groups_of(type);
    const int lines_a_group = first ? 0 : (PANEL * span_bytes / 2 / 64 + turns - 1) / turns;
    Floats sums[TOKENS][2];
    memset(sums, 0, count * sizeof *sums);
    for (int64_t span = 0; span < spans; span++) {
        const char *coming = rows + PANEL * (stride + span * span_bytes);
        Unpacked weights[2];
        ROLLED for (int half = 0; half < 2; half++)
            unpack(type, rows + LANES * half * stride + span * span_bytes, stride, weights + half, &coming);
        for (int done = 0, left = tiles; left; left--) {
            const Inputs *tile = inputs + span * tokens + first + done;
            const int size = (count - done) / left;
            // Each size gets code of its own, in which the products are registers.
            UNROLLED for (int known = 1; known <= most; known++)
                if (size == known) add_tile(type, known, weights, tile, sums + done, &coming, lines_a_group);
            done += size;
        }
    }
    for (int t = 0; t < count; t++)
        memcpy((float *)node->data + (first + t) * node->ne[0] + output, sums[t], sizeof *sums);
}

INLINE void multiply(enum ggml_type type, const struct ggml_tensor *node, Inputs *inputs) {
    const int64_t spans = node->src[0]->ne[0] / SPAN, tokens = ggml_nrows(node);
    const float *values = node->src[1]->data;
#pragma omp for schedule(static)
    for (int64_t i = 0; i < tokens * spans; i++)
        quantise(type, values + i * SPAN, inputs + i % spans * tokens + i / spans);
    // Guided, since some processors mix fast cores with slow ones.
#pragma omp for schedule(guided, 4) nowait
    for (int64_t output = 0; output < node->ne[0]; output += PANEL)
        for (int64_t first = 0, left = (tokens + TOKENS - 1) / TOKENS; left; left--) {
            const int count = (tokens - first) / left;
            multiply_panel(type, node, inputs, output, first, count);
            first += count;
        }
}

static bool supports(const struct ggml_tensor *node) {
    const struct ggml_tensor *matrix = node->src[0], *inputs = node->src[1];
    return highest_of(matrix->type) && run_of(matrix->type) && matrix->ne[0] % SPAN == 0 &&
           matrix->ne[1] % PANEL == 0 && ggml_is_matrix(matrix) && ggml_is_contiguous(matrix) &&
           inputs->type == GGML_TYPE_F32 && ggml_is_contiguous(inputs) && node->type == GGML_TYPE_F32;
}

static size_t scratch_bytes(const struct ggml_tensor *node, int threads) {
    return ggml_nelements(node->src[1]) / SPAN * sizeof(Inputs);
}

static void compute(const struct ggml_tensor *node, void *scratch) {
#define FORMAT(known) \
    if (run_of(known) && node->src[0]->type == known) multiply(known, node, scratch)
    FORMAT(GGML_TYPE_Q4_0);
    FORMAT(GGML_TYPE_Q4_K);
    FORMAT(GGML_TYPE_Q5_K);
    FORMAT(GGML_TYPE_Q6_K);
    FORMAT(GGML_TYPE_Q8_0);
}

const Kernel matmul_kernel = {supports, scratch_bytes, compute};
