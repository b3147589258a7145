// The two operations that collab computes itself. docs/architecture.md says why they are faster.
#pragma once

#include "ggml.h"
#include "vectors.h"

typedef struct {
    bool (*supports)(const struct ggml_tensor *node);
    size_t (*scratch_bytes)(const struct ggml_tensor *node, int threads);
    // Every thread of an OpenMP team calls this. The scratch memory is aligned to 64 bytes.
    void (*compute)(const struct ggml_tensor *node, void *scratch);
} Kernel;

extern const Kernel matmul_kernel, attention_kernel;
