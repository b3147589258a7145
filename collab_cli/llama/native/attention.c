// Attention over a cache that many sequences share. Four queries of one key head go together as a tile, over
// only the cells that they may see. The result does not depend on where in the cache those cells lie.
#include <math.h>
#include <omp.h>
#include <string.h>

#include "kernels.h"

enum {
    QUERIES = 4,
    CELLS = LANES / QUERIES,  // scored at a time
    TILES = 8,                // take turns, so that the cells which they share come from memory once
    TURN = 32,                // cells
    AHEAD = 8,                // cells that are being fetched
};

// One key head's keys or values.
typedef struct {
    const char *data;
    size_t stride;
    int width;
} Rows;

typedef struct {
    Floats highest;  // of the scores in each lane
    const float *query[QUERIES];
    const uint16_t *mask[QUERIES];
    float *result[QUERIES];
    float carrier[QUERIES], share[QUERIES];
    int queries;  // the last one is repeated to fill the tile
    int count;    // of cells; the arrays below have an entry for each, and `scores` for each query too
    int32_t *cells;
    float *largest;  // magnitude among the cell's values
    float *scores;   // later the weights
} Tile;

static float parameter(const struct ggml_tensor *node, int index) {
    return (FloatBits){.bits = node->op_params[index]}.value;
}

static size_t capacity(const struct ggml_tensor *node) {
    return GGML_PAD(node->src[3]->ne[0] + 2 * AHEAD, 64);
}

INLINE const char *row_of(Rows rows, int cell) { return rows.data + cell * rows.stride; }

INLINE void fetch_row(Rows rows, int cell) {
    for (int at = 0; at < 2 * rows.width; at += 64) _mm_prefetch(row_of(rows, cell) + at, _MM_HINT_T0);
}

static const short HIDDEN = (short)0xFC00;  // minus infinity, as a half

// Whether some query may see any of 2 * LANES columns.
INLINE bool any_seen(const Tile *tile, int start) {
    Words seen = {0};
    UNROLLED for (int q = 0; q < QUERIES; q++)
        seen |= load_words(tile->mask[q] + start) ^ V(set1_epi16)(HIDDEN);
    return any_bits(seen);
}

// Lists those of eight columns that some query may see, and starts their scores from the mask.
INLINE int with_columns(Tile *tile, int count, int start, const int32_t *cell_of_column) {
    __m128i hidden = _mm_set1_epi16(-1), masked = {0};
    UNROLLED for (int q = 0; q < QUERIES; q++) {
        hidden &= _mm_cmpeq_epi16(sixteen_bytes(tile->mask[q] + start), _mm_set1_epi16(HIDDEN));
        masked |= sixteen_bytes(tile->mask[q] + start);
    }
    const __m256i cells = cell_of_column ? _mm256_loadu_si256((const void *)(cell_of_column + start))
                                         : (__m256i)((__v8si){0, 1, 2, 3, 4, 5, 6, 7} + start);
    if (_mm_testz_si128(masked, masked) && !_mm256_movemask_ps((__m256)cells)) {
        memcpy(tile->cells + count, &cells, sizeof cells);
        memset(tile->scores + QUERIES * count, 0, 8 * QUERIES * sizeof(float));
        return count + 8;
    }
    for (unsigned seen = ~_mm_movemask_epi8(_mm_packs_epi16(hidden, hidden)) & 0xFF; seen; seen &= seen - 1) {
        const int column = start + __builtin_ctz(seen);
        UNROLLED for (int q = 0; q < QUERIES; q++)
            tile->scores[QUERIES * count + q] = _cvtsh_ss(tile->mask[q][column]);
        tile->cells[count] = cell_of_column ? cell_of_column[column] : column;
        count += tile->cells[count] >= 0;
    }
    return count;
}

// Hidden entries pad the list to whole vectors.
static void find_cells(Tile *tile, int columns, const int32_t *cell_of_column) {
    int count = 0;
    for (int start = 0; start < columns; start += 2 * LANES) {
        if (start + 2 * LANES <= columns && !any_seen(tile, start)) continue;
        for (int column = start; column < start + 2 * LANES && column < columns; column += 8)
            count = with_columns(tile, count, column, cell_of_column);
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

INLINE int end_of_turn(const Tile *tile, int start) {
    return start + TURN < tile->count ? start + TURN : tile->count;
}

// Whether the tile before has just been over the same cells.
INLINE bool follows(const Tile *tile, const Tile *before, int start) {
    return before && start + TURN <= tile->count && start + TURN <= before->count &&
           !memcmp(tile->cells + start, before->cells + start, TURN * sizeof *tile->cells);
}

static void find_largest(Tile *tile, int start, Rows values) {
    for (int i = start, end = end_of_turn(tile, start); i < end; i++) {
        const char *stored = row_of(values, tile->cells[i]);
        Floats largest = {0};
        for (int d = 0; d < values.width; d += LANES)
            largest = V(max_ps)(largest, magnitudes(floats_of_halves(stored + 2 * d)));
        tile->largest[i] = highest_lane(largest);
    }
}

// Adds the products with the keys to the scores.
static void score(Tile *tile, const Tile *before, int start, Rows keys, Rows values, float scale) {
    const bool cached = follows(tile, before, start);
    for (int i = start, end = end_of_turn(tile, start); i < end; i += CELLS) {
        Floats parts[LANES] = {0};
        for (int j = i; !cached && j < i + CELLS; j++) {
            fetch_row(keys, tile->cells[j + AHEAD]);
            fetch_row(values, tile->cells[j]);
        }
        for (int d = 0; d < keys.width; d += LANES) UNROLLED for (int j = 0; j < CELLS; j++) {
            const Floats key = floats_of_halves(row_of(keys, tile->cells[i + j]) + 2 * d);
            Floats *part = parts + QUERIES * j;
            UNROLLED for (int q = 0; q < QUERIES; q++)
                part[q] = V(fmadd_ps)(key, V(loadu_ps)(tile->query[q] + d), part[q]);
        }
        Floats *scores = (Floats *)(tile->scores + QUERIES * i);
        *scores += sum_each(parts) * scale;
        tile->highest = V(max_ps)(tile->highest, *scores);
    }
    if (cached)
        memcpy(tile->largest + start, before->largest + start, TURN * sizeof *tile->largest);
    else
        find_largest(tile, start, values);
}

// For x <= 0: a power of two times the Taylor series of what remains, to about one part in ten million.
// Its last bit is set, unless it is zero.
INLINE Floats exponential(Floats x) {
    const Words power = V(cvtps_epi32)(x * 1.44269504f);
    const Floats rest = V(fnmadd_ps)(V(cvtepi32_ps)(power), V(set1_ps)(0.69314718f), x);
    Floats series = V(set1_ps)(1);
    UNROLLED for (int term = 7; term; term--)
        series = V(fmadd_ps)(series, rest * (1.0f / term), V(set1_ps)(1));
    const Words result = V(add_epi32)((Words)series, V(slli_epi32)(power, 23));
    return (Floats)((result | V(set1_epi32)(1)) & ~(Words)(x < -80));
}

// Turns the scores into weights, and starts each result at a carrier: a number so large that adding the
// weighted values never changes its exponent. Every product is then rounded to the same grid, and a weight's
// odd last bit rules out ties, so the order of the cells cannot change the sum.
static void weigh(Tile *tile, int width) {
    Floats highest = tile->highest;
    for (int i = QUERIES; i < LANES; i++)
        if (highest[i] > highest[i % QUERIES]) highest[i % QUERIES] = highest[i];
    for (int i = QUERIES; i < LANES; i++) highest[i] = highest[i % QUERIES];
    for (int i = 0; i < QUERIES * tile->count; i += LANES)
        *(Floats *)(tile->scores + i) = exponential(*(Floats *)(tile->scores + i) - highest);
    // In double precision, the order of these two sums all but never shows.
    __m256d totals = {0}, bounds = {0};
    for (int i = 0; i < tile->count; i++) {
        const __m256d weights = _mm256_cvtps_pd(_mm_load_ps(tile->scores + QUERIES * i));
        totals += weights;
        bounds += weights * (double)tile->largest[i];
    }
    for (int q = 0; q < QUERIES; q++) {
        const FloatBits roomy = {1.125 * bounds[q]}, power_of_two = {.bits = roomy.bits & 0x7F800000};
        tile->carrier[q] = 6 * power_of_two.value;
        tile->share[q] = totals[q] ? 1 / totals[q] : 0;
        for (int d = 0; d < width; d += LANES)
            V(storeu_ps)(tile->result[q] + d, V(set1_ps)(tile->carrier[q]));
    }
}

// Adds a turn's weighted values to some `vectors` of the results, from place `d`.
INLINE void mix_part(const Tile *tile, int start, Rows values, bool cached, int d, int vectors) {
#define EACH_SUM UNROLLED for (int j = 0; j < vectors; j++) UNROLLED for (int q = 0; q < QUERIES; q++)
    Floats sums[QUERIES][REGISTERS / 8];
    EACH_SUM sums[q][j] = V(loadu_ps)(tile->result[q] + d + j * LANES);
    for (int i = start, end = end_of_turn(tile, start); i < end; i++) {
        if (!cached) fetch_row(values, tile->cells[i + AHEAD]);
        const char *stored = row_of(values, tile->cells[i]) + 2 * d;
        EACH_SUM sums[q][j] = V(fmadd_ps)(floats_of_halves(stored + 2 * j * LANES),
                                          V(set1_ps)(tile->scores[QUERIES * i + q]), sums[q][j]);
    }
    EACH_SUM V(storeu_ps)(tile->result[q] + d + j * LANES, sums[q][j]);
}

static void mix(const Tile *tile, const Tile *before, int start, Rows values) {
    enum { MOST = REGISTERS / 8 };
    const bool cached = follows(tile, before, start);
    int d = 0;
    for (; d + MOST * LANES <= values.width; d += MOST * LANES)
        mix_part(tile, start, values, cached || d, d, MOST);
    if (d < values.width) mix_part(tile, start, values, true, d, 2);
}

static void finish(const Tile *tile, int width) {
    for (int q = 0; q < tile->queries; q++)
        for (float *at = tile->result[q]; at < tile->result[q] + width; at += LANES)
            V(storeu_ps)(at, (V(loadu_ps)(at) - tile->carrier[q]) * tile->share[q]);
}

// How many tiles a key head has in each slice of the batch.
static int64_t tiles_a_slice(const struct ggml_tensor *node) {
    return (node->src[0]->ne[1] * node->src[0]->ne[2] / node->src[1]->ne[2] + QUERIES - 1) / QUERIES;
}

// A key head's queries are numbered token by token.
static void begin(const struct ggml_tensor *node, Tile *tile, int key_head, int64_t number) {
    const struct ggml_tensor *queries = node->src[0], *mask = node->src[3], *columns = node->src[5];
    const int64_t slice = number / tiles_a_slice(node), first = number % tiles_a_slice(node) * QUERIES;
    const int64_t group = queries->ne[2] / node->src[1]->ne[2], left = queries->ne[1] * group - first;
    tile->queries = left < QUERIES ? left : QUERIES;
    tile->highest = V(set1_ps)(-1e38f);
    for (int q = 0; q < QUERIES; q++) {
        const int64_t index = first + (q < left ? q : left - 1);
        const int64_t token = index / group, head = key_head * group + index % group;
        tile->query[q] =
            queries->data + token * queries->nb[1] + head * queries->nb[2] + slice * queries->nb[3];
        tile->mask[q] = mask->data + token * mask->nb[1] + slice % mask->ne[3] * mask->nb[3];
        tile->result[q] = node->data + head * node->nb[1] + token * node->nb[2] + slice * node->nb[3];
    }
    find_cells(tile, mask->ne[0], columns ? columns->data + slice * columns->nb[1] : NULL);
}

static Rows rows_of(const struct ggml_tensor *cache, int key_head) {
    return (Rows){cache->data + key_head * cache->nb[2], cache->nb[1], cache->ne[0]};
}

static void attend(const struct ggml_tensor *node, Tile *tiles, int count, int key_head, int64_t first) {
    const Rows keys = rows_of(node->src[1], key_head), values = rows_of(node->src[2], key_head);
    int cells = 0;
    for (int t = 0; t < count; t++) {
        begin(node, tiles + t, key_head, first + t);
        if (tiles[t].count > cells) cells = tiles[t].count;
    }
    for (int start = 0; start < cells; start += TURN)
        for (int t = 0; t < count; t++)
            score(tiles + t, t ? tiles + t - 1 : NULL, start, keys, values, parameter(node, 0));
    for (int t = 0; t < count; t++) weigh(tiles + t, values.width);
    for (int start = 0; start < cells; start += TURN)
        for (int t = 0; t < count; t++) mix(tiles + t, t ? tiles + t - 1 : NULL, start, values);
    for (int t = 0; t < count; t++) finish(tiles + t, values.width);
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
    return threads * TILES * capacity(node) * (sizeof(int32_t) + (1 + QUERIES) * sizeof(float));
}

static void compute(const struct ggml_tensor *node, void *scratch) {
    const int64_t key_heads = node->src[1]->ne[2], all = tiles_a_slice(node) * node->src[0]->ne[3];
    // Fewer tiles go together if a thread would otherwise be left without work.
    const int64_t fair = 1 + key_heads * all / (2 * omp_get_num_threads());
    const int64_t most = fair < TILES ? fair : TILES;
    Tile tiles[TILES];
    float *room = scratch + scratch_bytes(node, omp_get_thread_num());
    for (int t = 0; t < TILES; t++, room += (2 + QUERIES) * capacity(node)) {
        tiles[t].cells = (int32_t *)room;
        tiles[t].largest = room + capacity(node);
        tiles[t].scores = room + 2 * capacity(node);
    }
#pragma omp for collapse(2) schedule(dynamic) nowait
    for (int64_t key_head = 0; key_head < key_heads; key_head++)
        for (int64_t first = 0; first < all; first += most)
            attend(node, tiles, all - first < most ? all - first : most, key_head, first);
}

const Kernel attention_kernel = {supports, scratch_bytes, compute};
