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
typedef __m512d Doubles;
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
INLINE Doubles doubles_of_halves(const void *at) {
    return _mm512_cvtps_pd(_mm256_cvtph_ps(sixteen_bytes(at)));
}
INLINE Floats low_halves(Words words) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(words)); }

// The sums of neighbours, first in `a` and then in `b`.
INLINE Floats pair_sums(Floats a, Floats b) {
    const Words even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_permutex2var_ps(a, even, b) + _mm512_permutex2var_ps(a, even | _mm512_set1_epi32(1), b);
}

#ifdef __AVX512VNNI__
#define ADD_BYTE_PRODUCTS _mm512_dpbusd_epi32
#endif

#else

#define V(name) _mm256_##name
enum { LANES = 8, REGISTERS = 16 };
typedef __m256 Floats;
typedef __m256d Doubles;
typedef __m256i Words;

INLINE Words gather(const char *at, size_t step) {
    return _mm256_set_m128i(sixteen_bytes(at + step), sixteen_bytes(at));
}

INLINE Floats floats_of_halves(const void *at) { return _mm256_cvtph_ps(sixteen_bytes(at)); }
INLINE Doubles doubles_of_halves(const void *at) { return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadu_si64(at))); }

INLINE Floats low_halves(Words words) {
    words &= _mm256_set1_epi32(0xFFFF);
    const __m128i first = _mm256_castsi256_si128(words), second = _mm256_extracti128_si256(words, 1);
    return _mm256_cvtph_ps(_mm_packus_epi32(first, second));
}

INLINE Floats pair_sums(Floats a, Floats b) {
    return (Floats)_mm256_permute4x64_pd((Doubles)_mm256_hadd_ps(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

#endif
