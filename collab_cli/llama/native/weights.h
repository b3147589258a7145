// Unpacks 256 quantised weights of each of LANES matrix rows, so that a vector lane stands for a row.
#pragma once

#include "kernels.h"

// A weight is (byte - the format's offset) * its group's scale - its group's minimum.
typedef struct {
    Words bytes[64];
    Floats scale[16], minimum[8];
} Unpacked;

// The coming weights are fetched a few lines at a time, half while these are unpacked and half while they
// are multiplied. That hides the wait for memory, where a burst of requests would stall the processor.
// They are fetched at several places at once, since the processor reads only so far ahead of each.
enum { STREAMS = 8, LINE = 64 };
typedef struct {
    const char *at;
    size_t apart;  // are the streams
    int owed;      // lines
} Coming;

INLINE void fetch(Coming *coming, int lines) {
    for (coming->owed += lines; coming->owed > 0; coming->owed -= STREAMS, coming->at += LINE)
        UNROLLED for (int stream = 0; stream < STREAMS; stream++)
            // The compiler would gather calls of _mm_prefetch into a burst.
            __asm__ volatile("prefetcht1 (%0,%1)" ::"r"(coming->at), "r"(stream * coming->apart));
}

// words[j] gets the j-th 4 bytes of every row. `count` is a multiple of 4.
INLINE void transpose(const char *rows, size_t stride, int count, Words *words, Coming *coming) {
    UNROLLED for (int j = 0; j < count; j += 4) {
        fetch(coming, LANES / 8);
        Words v[4];
        UNROLLED for (int i = 0; i < 4; i++) v[i] = gather(rows + i * stride + 4 * j, 4 * stride);
        Words low01 = V(unpacklo_epi32)(v[0], v[1]), high01 = V(unpackhi_epi32)(v[0], v[1]);
        Words low23 = V(unpacklo_epi32)(v[2], v[3]), high23 = V(unpackhi_epi32)(v[2], v[3]);
        words[j] = V(unpacklo_epi64)(low01, low23);
        words[j + 1] = V(unpackhi_epi64)(low01, low23);
        words[j + 2] = V(unpacklo_epi64)(high01, high23);
        words[j + 3] = V(unpackhi_epi64)(high01, high23);
    }
}

// `count` bits of each byte, from bit `from`, moved to bit `to`.
INLINE Words bits(Words word, int from, int count, int to) {
    Words moved = from >= to ? V(srli_epi32)(word, from - to) : V(slli_epi32)(word, to - from);
    return moved & V(set1_epi8)(((1 << count) - 1) << to);
}

INLINE Floats half_at(Words word, int place) { return low_halves(V(srli_epi32)(word, 16 * place)); }

INLINE Floats signed_byte_at(Words word, int place) {
    return V(cvtepi32_ps)(V(srai_epi32)(V(slli_epi32)(word, 24 - 8 * place), 24));
}

// Q4_0 and Q8_0: blocks of a 16-bit scale and `size` words. Every other block begins in mid-word.
INLINE void unpack_blocks(const char *rows, size_t stride, int size, Unpacked *out, Coming *coming) {
    Words words[68];
    transpose(rows, stride, 8 * size + 4, words, coming);
    UNROLLED for (int block = 0; block < 8; block++) {
        const Words *first = words + block * (2 * size + 1) / 2;
        out->scale[block] = half_at(first[0], block % 2);
        UNROLLED for (int j = 0; j < size; j++) {
            Words word = first[j + 1], *bytes = out->bytes + 8 * block + j;
            if (block % 2 == 0) word = V(srli_epi32)(first[j], 16) | V(slli_epi32)(word, 16);
            if (size == 8) {
                bytes[0] = word ^ V(set1_epi8)(-128);
            } else {
                bytes[0] = bits(word, 0, 4, 0);
                bytes[4] = bits(word, 4, 4, 0);
            }
        }
    }
}

// Q4_K and Q5_K: two 16-bit factors, eight 6-bit scales and minimums, the fifth bits if any, the nibbles.
INLINE void unpack_with_minimums(const char *rows, size_t stride, bool fifth_bit, Unpacked *out,
                                 Coming *coming) {
    Words words[44];
    transpose(rows, stride, fifth_bit ? 44 : 36, words, coming);
    const Words *nibbles = words + (fifth_bit ? 12 : 4);
    Words scales[2] = {bits(words[1], 0, 6, 0), bits(words[3], 0, 4, 0) | bits(words[1], 6, 2, 4)};
    Words minimums[2] = {bits(words[2], 0, 6, 0), bits(words[3], 4, 4, 0) | bits(words[2], 6, 2, 4)};
    UNROLLED for (int group = 0; group < 8; group++) {
        out->scale[group] = half_at(words[0], 0) * signed_byte_at(scales[group / 4], group % 4);
        out->minimum[group] = half_at(words[0], 1) * signed_byte_at(minimums[group / 4], group % 4);
        UNROLLED for (int j = 0; j < 8; j++) {
            Words low = bits(nibbles[group / 2 * 8 + j], group % 2 * 4, 4, 0);
            if (fifth_bit) low |= bits(words[4 + j], group, 1, 4);
            out->bytes[8 * group + j] = low;
        }
    }
}

// Q6_K: the low four bits, the high two, sixteen 8-bit scales and a 16-bit factor.
INLINE void unpack_six_bits(const char *rows, size_t stride, Unpacked *out, Coming *coming) {
    Words words[52], last[4];
    transpose(rows, stride, 52, words, coming);
    transpose(rows + 194, stride, 4, last, coming);
    UNROLLED for (int group = 0; group < 16; group++)
        out->scale[group] = half_at(last[3], 1) * signed_byte_at(words[48 + group / 4], group % 4);
    UNROLLED for (int j = 0; j < 64; j++) {
        int half = j / 32, quarter = j / 8 % 4;
        out->bytes[j] = bits(words[16 * half + j % 16], quarter / 2 * 4, 4, 0) |
                        bits(words[32 + 8 * half + j % 8], 2 * quarter, 2, 4);
    }
}

INLINE void unpack(enum ggml_type type, const char *rows, size_t stride, Unpacked *out, Coming *coming) {
    if (type == GGML_TYPE_Q4_0 || type == GGML_TYPE_Q8_0)
        unpack_blocks(rows, stride, type == GGML_TYPE_Q4_0 ? 4 : 8, out, coming);
    else if (type == GGML_TYPE_Q6_K)
        unpack_six_bits(rows, stride, out, coming);
    else
        unpack_with_minimums(rows, stride, type == GGML_TYPE_Q5_K, out, coming);
}

INLINE int offset_of(enum ggml_type type) {
    return type == GGML_TYPE_Q4_0 ? 8 : type == GGML_TYPE_Q6_K ? 32 : type == GGML_TYPE_Q8_0 ? 128 : 0;
}

INLINE bool has_minimums(enum ggml_type type) { return type == GGML_TYPE_Q4_K || type == GGML_TYPE_Q5_K; }

// How many groups, each with its own scale, 256 weights have.
INLINE int groups_of(enum ggml_type type) { return type == GGML_TYPE_Q6_K ? 16 : 8; }

// The highest byte of an unpacked weight; 0 for a format that is not read here.
INLINE int highest_of(enum ggml_type type) {
    if (has_minimums(type)) return type == GGML_TYPE_Q4_K ? 15 : 31;
    return offset_of(type) ? 2 * offset_of(type) - 1 : 0;
}
