// All that differs between AVX2 and AVX-512. V(name) is the intrinsic of that name for the widest vectors.
#pragma once

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 64")
#define ROLLED _Pragma("GCC unroll 1")

INLINE __m128i sixteen_bytes(const void *at) { return _mm_loadu_si128(at); }

#if defined(__AVX512BW__) && defined(__AVX512DQ__)

#define V(name) _mm512_##name
enum { LANES = 16, REGISTERS = 32 };
typedef __m512 Floats;
typedef __m512i Words;

// 16 bytes from each of the places `step` apart.
INLINE Words gather(const char *at, size_t step) {
    Words all = _mm512_castsi128_si512(sixteen_bytes(at));
    all = _mm512_inserti32x4(all, sixteen_bytes(at + step), 1);
    all = _mm512_inserti32x4(all, sixteen_bytes(at + 2 * step), 2);
    return _mm512_inserti32x4(all, sixteen_bytes(at + 3 * step), 3);
}

// A half is a 16-bit float.
INLINE Floats floats_of_halves(const void *at) { return _mm512_cvtph_ps(_mm256_loadu_si256(at)); }
INLINE Floats low_halves(Words words) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(words)); }

// The sums of neighbours, first in `a` and then in `b`.
INLINE Floats pair_sums(Floats a, Floats b) {
    const Words even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_permutex2var_ps(a, even, b) + _mm512_permutex2var_ps(a, even | _mm512_set1_epi32(1), b);
}

INLINE Words load_words(const void *at) { return _mm512_loadu_si512(at); }
INLINE bool any_bits(Words words) { return _mm512_test_epi32_mask(words, words); }
INLINE float highest_lane(Floats floats) { return _mm512_reduce_max_ps(floats); }
INLINE int sum_of_lanes(Words words) { return _mm512_reduce_add_epi32(words); }
INLINE void store_as_bytes(void *at, Words words) { _mm_storeu_si128(at, _mm512_cvtepi32_epi8(words)); }

#else

#define V(name) _mm256_##name
enum { LANES = 8, REGISTERS = 16 };
typedef __m256 Floats;
typedef __m256i Words;

INLINE Words gather(const char *at, size_t step) {
    return _mm256_set_m128i(sixteen_bytes(at + step), sixteen_bytes(at));
}

INLINE Floats floats_of_halves(const void *at) { return _mm256_cvtph_ps(sixteen_bytes(at)); }

INLINE Floats low_halves(Words words) {
    words &= _mm256_set1_epi32(0xFFFF);
    const __m128i first = _mm256_castsi256_si128(words), second = _mm256_extracti128_si256(words, 1);
    return _mm256_cvtph_ps(_mm_packus_epi32(first, second));
}

INLINE Floats pair_sums(Floats a, Floats b) {
    return (Floats)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

INLINE Words load_words(const void *at) { return _mm256_loadu_si256(at); }
INLINE bool any_bits(Words words) { return !_mm256_testz_si256(words, words); }

INLINE float highest_lane(Floats floats) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(floats), _mm256_extractf128_ps(floats, 1));
    four = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(four, _mm_movehdup_ps(four)));
}

INLINE int sum_of_lanes(Words words) {
    __m128i four = _mm_add_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    four = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(four) + _mm_extract_epi32(four, 1);
}

INLINE void store_as_bytes(void *at, Words words) {
    const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    _mm_storeu_si64(at, _mm_packs_epi16(shorts, shorts));
}

#endif

INLINE Floats magnitudes(Floats floats) { return V(andnot_ps)(V(set1_ps)(-0.0f), floats); }

typedef union {
    float value;
    int32_t bits;
} FloatBits;
