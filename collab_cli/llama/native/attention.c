// Attention over a cache that many sequences share. Four queries of one key head go together, over only
// the cells that they may see. Sums over cells are in double precision, so that the result all but never
// depends on where in the cache a sequence's cells lie.
#include <math.h>
#include <omp.h>
#include <string.h>

#include "kernels.h"

enum { QUERIES = 4, CELLS = LANES / QUERIES /* scored at a time */, AHEAD = 8 };

typedef struct {
    const float *query[QUERIES];
    const uint16_t *mask[QUERIES];
    float *result[QUERIES];
    const char *keys, *values;
    int count;  // of cells; the arrays below have an entry for each, and the last two for each query
    int32_t *cells;
    float *scores;
    double *weights;
} Tile;

static float parameter(const struct ggml_tensor *node, int index) {
    union { int32_t raw; float value; } stored = {node->op_params[index]};
    return stored.value;
}

static size_t capacity(const struct ggml_tensor *node) {
    return GGML_PAD(node->src[3]->ne[0] + 2 * AHEAD, 64);
}

// A bit for each of eight columns that some query may see.
INLINE unsigned seen_among(const Tile *tile, int start) {
    const __m128i minus_infinity = _mm_set1_epi16((short)0xFC00);
    __m128i hidden = _mm_set1_epi16(-1);
    UNROLLED for (int q = 0; q < QUERIES; q++)
        hidden &= _mm_cmpeq_epi16(sixteen_bytes(tile->mask[q] + start), minus_infinity);
    return ~_mm_movemask_epi8(_mm_packs_epi16(hidden, hidden)) & 0xFF;
}

// Lists the cells, and starts the scores from the mask. Hidden entries pad the list to whole vectors.
static void find_cells(Tile *tile, int columns, const int32_t *cell_of_column) {
    int count = 0;
    for (int start = 0; start < columns; start += 8)
        for (unsigned seen = seen_among(tile, start); seen; seen &= seen - 1) {
            const int column = start + __builtin_ctz(seen);
            UNROLLED for (int q = 0; q < QUERIES; q++)
                tile->scores[QUERIES * count + q] = _cvtsh_ss(tile->mask[q][column]);
            tile->cells[count] = cell_of_column ? cell_of_column[column] : column;
            count += tile->cells[count] >= 0;
        }
    tile->count = count;
    for (int i = count; i < count + 2 * AHEAD; i++) {
        tile->cells[i] = count ? tile->cells[0] : 0;
        _mm_storeu_ps(tile->scores + QUERIES * i, _mm_set1_ps(-INFINITY));
    }
}

// Lane i of the result is the sum of all lanes of parts[i].
INLINE Floats sum_each(Floats *parts) {
    UNROLLED for (int level = __builtin_ctz(LANES) - 1; level >= 0; level--)
        UNROLLED for (int i = 0; i < 1 << level; i++) parts[i] = pair_sums(parts[2 * i], parts[2 * i + 1]);
    return parts[0];
}

// Adds the products with the keys to the scores. Returns each query's highest score, in all its lanes.
static Floats score(const Tile *tile, const struct ggml_tensor *keys, const struct ggml_tensor *values,
                    float scale) {
    Floats highest = V(set1_ps)(-1e38f);
    for (int i = 0; i < tile->count; i += CELLS) {
        Floats parts[LANES] = {0};
        for (int j = i; j < i + CELLS; j++) {
            for (int at = 0; at < 2 * keys->ne[0]; at += 64)
                _mm_prefetch(tile->keys + tile->cells[j + AHEAD] * keys->nb[1] + at, _MM_HINT_T0);
            for (int at = 0; at < 2 * values->ne[0]; at += 64)
                _mm_prefetch(tile->values + tile->cells[j] * values->nb[1] + at, _MM_HINT_T1);
        }
        for (int d = 0; d < keys->ne[0]; d += LANES) UNROLLED for (int j = 0; j < CELLS; j++) {
            const Floats key = floats_of_halves(tile->keys + tile->cells[i + j] * keys->nb[1] + 2 * d);
            Floats *part = parts + QUERIES * j;
            UNROLLED for (int q = 0; q < QUERIES; q++)
                part[q] = V(fmadd_ps)(key, V(loadu_ps)(tile->query[q] + d), part[q]);
        }
        Floats *scores = (Floats *)(tile->scores + QUERIES * i);
        *scores += sum_each(parts) * scale;
        highest = V(max_ps)(highest, *scores);
    }
    for (int i = QUERIES; i < LANES; i++)
        if (highest[i] > highest[i % QUERIES]) highest[i % QUERIES] = highest[i];
    for (int i = QUERIES; i < LANES; i++) highest[i] = highest[i % QUERIES];
    return highest;
}

// For x <= 0: a power of two times the Taylor series of what remains, to about one part in ten million.
INLINE Floats exponential(Floats x) {
    const Words power = V(cvtps_epi32)(x * 1.44269504f);
    const Floats rest = V(fnmadd_ps)(V(cvtepi32_ps)(power), V(set1_ps)(0.69314718f), x);
    Floats series = V(set1_ps)(1);
    UNROLLED for (int term = 7; term; term--)
        series = V(fmadd_ps)(series, rest * (1.0f / term), V(set1_ps)(1));
    return (Floats)(V(add_epi32)((Words)series, V(slli_epi32)(power, 23)) & ~(Words)(x < -80));
}

static void mix_values(const Tile *tile, const struct ggml_tensor *values, Floats highest) {
    enum { WIDE = LANES / 2, ROW = REGISTERS / 8 };
    for (int i = 0; i < QUERIES * tile->count; i += LANES) {
        const Floats weights = exponential(*(Floats *)(tile->scores + i) - highest);
#pragma omp simd
        for (int j = 0; j < LANES; j++) tile->weights[i + j] = weights[j];
    }
    __m256d totals = {0};
    for (int i = 0; i < tile->count; i++) totals += _mm256_load_pd(tile->weights + QUERIES * i);
    for (int d = 0; d < values->ne[0]; d += ROW * WIDE) {
        Doubles sums[QUERIES][ROW] = {0};
        for (int i = 0; i < tile->count; i++) UNROLLED for (int j = 0; j < ROW; j++) {
            const char *stored = tile->values + tile->cells[i] * values->nb[1];
            const Doubles value = doubles_of_halves(stored + 2 * (d + j * WIDE));
            UNROLLED for (int q = 0; q < QUERIES; q++)
                sums[q][j] = V(fmadd_pd)(value, V(set1_pd)(tile->weights[QUERIES * i + q]), sums[q][j]);
        }
        UNROLLED for (int q = 0; q < QUERIES; q++) UNROLLED for (int j = 0; j < ROW; j++) {
            __auto_type result = V(cvtpd_ps)(sums[q][j] * (totals[q] ? 1 / totals[q] : 0));
            memcpy(tile->result[q] + d + j * WIDE, &result, sizeof result);
        }
    }
}

// A key head's queries are numbered token by token. The last tile repeats the last query to fill up.
static void attend(const struct ggml_tensor *node, Tile *tile, int slice, int key_head, int64_t first) {
    const struct ggml_tensor *queries = node->src[0], *keys = node->src[1], *values = node->src[2];
    const struct ggml_tensor *mask = node->src[3], *columns = node->src[5];
    const int64_t group = queries->ne[2] / keys->ne[2], last = queries->ne[1] * group - 1;
    for (int q = 0; q < QUERIES; q++) {
        const int64_t index = first + q < last ? first + q : last;
        const int64_t token = index / group, head = key_head * group + index % group;
        tile->query[q] =
            queries->data + token * queries->nb[1] + head * queries->nb[2] + slice * queries->nb[3];
        tile->mask[q] = mask->data + token * mask->nb[1] + slice % mask->ne[3] * mask->nb[3];
        tile->result[q] = node->data + head * node->nb[1] + token * node->nb[2] + slice * node->nb[3];
    }
    tile->keys = keys->data + key_head * keys->nb[2];
    tile->values = values->data + key_head * values->nb[2];
    find_cells(tile, mask->ne[0], columns ? columns->data + slice * columns->nb[1] : NULL);
    mix_values(tile, values, score(tile, keys, values, parameter(node, 0)));
}

// Attention with a position bias, a cap on its scores or sinks is left to llama.cpp.
static bool supports(const struct ggml_tensor *node) {
    const struct ggml_tensor *queries = node->src[0], *keys = node->src[1], *values = node->src[2];
    const struct ggml_tensor *mask = node->src[3];
    return queries->type == GGML_TYPE_F32 && keys->type == GGML_TYPE_F16 && values->type == GGML_TYPE_F16 &&
           keys->ne[0] % 16 == 0 && values->ne[0] % 32 == 0 && keys->ne[2] == values->ne[2] &&
           keys->ne[3] == 1 && mask && mask->type == GGML_TYPE_F16 && mask->ne[0] % 8 == 0 &&
           mask->ne[2] == 1 && !node->src[4] && !parameter(node, 1) && !parameter(node, 2);
}

static size_t scratch_bytes(const struct ggml_tensor *node, int threads) {
    return threads * capacity(node) * (sizeof(int32_t) + QUERIES * (sizeof(float) + sizeof(double)));
}

static void compute(const struct ggml_tensor *node, void *scratch) {
    const struct ggml_tensor *queries = node->src[0];
    const int64_t key_heads = node->src[1]->ne[2], each = queries->ne[1] * queries->ne[2] / key_heads;
    Tile tile = {.cells = scratch + scratch_bytes(node, omp_get_thread_num())};
    tile.scores = (float *)(tile.cells + capacity(node));
    tile.weights = (double *)(tile.scores + QUERIES * capacity(node));
#pragma omp for collapse(3) schedule(dynamic) nowait
    for (int64_t key_head = 0; key_head < key_heads; key_head++)
        for (int64_t slice = 0; slice < queries->ne[3]; slice++)
            for (int64_t first = 0; first < each; first += QUERIES)
                attend(node, &tile, slice, key_head, first);
}

const Kernel attention_kernel = {supports, scratch_bytes, compute};
