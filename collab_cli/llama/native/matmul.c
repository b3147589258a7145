// Quantised weights times a batch of tokens. The weights are read in place, and unpacked once for many
// tokens. A token's sums are taken in one fixed order, so the rest of the batch cannot change its result.
#include <string.h>

#include "inputs.h"

enum {
    PARTS = REGISTERS / 8,           // vectors of outputs computed at a time
    PANEL = PARTS * LANES,           // those outputs
    TOKENS = 256,                    // tokens that share one unpacking
    TILE = REGISTERS == 32 ? 6 : 5,  // tokens whose products fit in the registers
};

// The products are added by an `asm`, as the compiler would otherwise copy sums or put the additions off.
#ifdef __AVX512VNNI__
INLINE int run_of(enum ggml_type type) { return 64 / groups_of(type); }
INLINE Words begun(Words dot) { return dot; }
INLINE Words ended(Words dot, Words run) { return run; }
INLINE Words with_products(Words run, Words weights, Words inputs) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(run) : "v"(weights), "v"(inputs));
    return run;
}
#else
// Without VNNI, products add up in 16 bits. This many words of them cannot overflow; for Q8_0 that is none.
INLINE int run_of(enum ggml_type type) { return INT16_MAX / (2 * 127 * highest_of(type)); }
INLINE Words begun(Words dot) { return (Words){0}; }
INLINE Words ended(Words dot, Words run) { return V(add_epi32)(dot, V(madd_epi16)(run, V(set1_epi16)(1))); }
INLINE Words with_products(Words run, Words weights, Words inputs) {
    run = V(add_epi16)(run, V(maddubs_epi16)(weights, inputs));
    __asm__("" : "+v"(run));
    return run;
}
#endif

// Adds one group of weights times the same group of each token's inputs to the tokens' sums.
INLINE void add_group(enum ggml_type type, int tokens, int group, const Unpacked *weights,
                      const Inputs *inputs, Floats (*sums)[PARTS]) {
    const int words = 64 / groups_of(type), block = group * words / 8;
#define EACH_SUM UNROLLED for (int t = 0; t < tokens; t++) UNROLLED for (int p = 0; p < PARTS; p++)
    Words dot[TILE][PARTS], run[TILE][PARTS];
    EACH_SUM dot[t][p] = V(set1_epi32)(has_minimums(type) ? CARRIER.bits : inputs[t].start[group]);
    UNROLLED for (int start = 0; start < words; start += run_of(type)) {
        EACH_SUM run[t][p] = begun(dot[t][p]);
        UNROLLED for (int j = start; j < start + run_of(type); j++) {
            const int at = group * words + j;
            EACH_SUM run[t][p] =
                with_products(run[t][p], weights[p].bytes[at], V(set1_epi32)(inputs[t].words[at]));
        }
        EACH_SUM dot[t][p] = ended(dot[t][p], run[t][p]);
    }
    UNROLLED for (int t = 0; t < tokens; t++) {
        const Floats scale = V(set1_ps)(inputs[t].scale[block]);
        const Floats carrier = V(set1_ps)(inputs[t].carrier[block]);
        const Floats total = V(set1_ps)(has_minimums(type) ? inputs[t].total[group] : 0);
        UNROLLED for (int p = 0; p < PARTS; p++) {
            Floats sum = sums[t][p];
            if (has_minimums(type)) sum = V(fnmadd_ps)(weights[p].minimum[group], total, sum);
            const Floats product = V(fmsub_ps)((Floats)dot[t][p], scale, carrier);
            sums[t][p] = V(fmadd_ps)(product, weights[p].scale[group], sum);
        }
    }
}

INLINE void add_tile(enum ggml_type type, int tokens, const Unpacked *weights, const Inputs *inputs,
                     Floats (*sums)[PARTS], Coming *coming, int lines_a_group) {
    ROLLED for (int group = 0; group < groups_of(type); group++) {
        fetch(coming, lines_a_group);
        // The inputs of a wide step outgrow the nearest cache, so the next tile's are fetched too.
        const int lines = tokens > 2 ? (tokens * sizeof(Inputs) / groups_of(type) - 1) / LINE + 1 : 0;
        UNROLLED for (int line = 0; line < lines; line++)
            _mm_prefetch((const char *)(inputs + tokens) + LINE * (lines * group + line), _MM_HINT_T0);
        add_group(type, tokens, group, weights, inputs, sums);
    }
}

// The panel that begins at `output`, for `count` tokens from `first`.
INLINE void multiply_panel(enum ggml_type type, const struct ggml_tensor *node, const Inputs *inputs,
                           int64_t output, int64_t first, int count) {
    const struct ggml_tensor *matrix = node->src[0];
    const int64_t spans = matrix->ne[0] / SPAN, tokens = ggml_nrows(node), width = node->ne[0];
    const size_t stride = matrix->nb[1], span_bytes = stride / spans;
    const char *rows = matrix->data;
    float *results = (float *)node->data + first * width;
    // The last parts may overlap those before, and write the same results again.
    int64_t part[PARTS];
    for (int p = 0; p < PARTS; p++)
        part[p] = output + LANES * (p + 1) < width ? output + LANES * p : width - LANES;
    // A group that takes several runs needs twice the registers.
    const int most = run_of(type) < 64 / groups_of(type) ? TILE * 2 / 3 : TILE;
    const int tiles = (count + most - 1) / most, turns = tiles * groups_of(type);
    const int lines_a_group = (PANEL * span_bytes / 2 / LINE + turns - 1) / turns;
    Floats sums[TOKENS][PARTS];
    memset(sums, 0, count * sizeof *sums);
    for (int64_t span = 0; span < spans; span++) {
        const size_t share = PANEL * span_bytes / STREAMS;
        Coming coming = {rows + (output + PANEL) * stride + span * share, spans * share};
        const char *enough = coming.at + share;
        const bool last = span == spans - 1;
        Unpacked weights[PARTS];
        ROLLED for (int p = 0; p < PARTS; p++)
            unpack(type, rows + part[p] * stride + span * span_bytes, stride, weights + p, &coming);
        for (int done = 0, left = tiles; left; left--) {
            const Inputs *tile = inputs + span * tokens + first + done;
            const int size = (count - done) / left, lines = coming.at < enough ? lines_a_group : 0;
            // Results go out tile by tile, to memory that is fetched meanwhile.
            for (int t = done; last && t < done + size; t++)
                UNROLLED for (int p = 0; p < PARTS; p++)
                    _mm_prefetch(results + t * width + part[p], _MM_HINT_T1);
            // Each size gets code of its own, in which the products are registers.
            UNROLLED for (int known = 1; known <= most; known++)
                if (size == known) add_tile(type, known, weights, tile, sums + done, &coming, lines);
            for (int t = done; last && t < done + size; t++)
                UNROLLED for (int p = 0; p < PARTS; p++)
                    V(storeu_ps)(results + t * width + part[p], sums[t][p]);
            done += size;
        }
    }
}

INLINE void multiply(enum ggml_type type, const struct ggml_tensor *node, Inputs *inputs) {
    const int64_t spans = node->src[0]->ne[0] / SPAN, tokens = ggml_nrows(node);
    const float *values = node->src[1]->data;
#pragma omp for schedule(static)
    for (int64_t i = 0; i < tokens * spans; i++)
        quantise(type, values + i * SPAN, inputs + i % spans * tokens + i / spans);
    // Guided, since some processors mix fast cores with slow ones.
#pragma omp for schedule(guided, 2) nowait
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
           matrix->ne[1] >= LANES && ggml_is_matrix(matrix) && ggml_is_contiguous(matrix) &&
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
