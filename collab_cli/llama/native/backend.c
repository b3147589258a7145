// Offers the kernels to llama.cpp as an accelerator that works in ordinary memory. ggml gives it the
// operations that it supports, and keeps the rest on its own CPU backend.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "ggml-backend.h"
#include "kernels.h"

// ggml does not install the header with these layouts. They are those of version 3 of its interface, and
// ggml refuses a backend of another version. Each begins with a table of functions, most of them optional.
enum { INTERFACE_VERSION = 3 };
enum { NAME };
enum { BUFFER_ALLOCATE = 1, BUFFER_ALIGNMENT = 3, BUFFER_IS_HOST = 7, BUFFER_FUNCTIONS };
enum { BACKEND_FREE = 1, BACKEND_COMPUTE = 12, BACKEND_FUNCTIONS = 16 };
enum {
    DEVICE_DESCRIPTION = 1, DEVICE_MEMORY, DEVICE_TYPE, DEVICE_PROPERTIES, DEVICE_START, DEVICE_BUFFERS,
    DEVICE_WRAP_MEMORY = 8, DEVICE_SUPPORTS, DEVICE_READS, DEVICE_FUNCTIONS = 15
};
enum { REGISTRY_COUNT = 1, REGISTRY_DEVICE, REGISTRY_FIND, REGISTRY_FUNCTIONS };
struct ggml_backend_buffer_type { void *functions[BUFFER_FUNCTIONS], *device, *unused; };
struct ggml_backend_device { void *functions[DEVICE_FUNCTIONS], *registry, *unused; };
struct ggml_backend_reg { int version; void *functions[REGISTRY_FUNCTIONS], *unused; };
struct ggml_backend {
    ggml_guid_t guid;
    void *functions[BACKEND_FUNCTIONS], *device, *unused;
    // From here on the fields are ours.
    int threads;
    void *scratch;
    size_t scratch_bytes;
};

static struct ggml_backend_device device;

static const Kernel *kernel_for(const struct ggml_tensor *node) {
    if (node->op == GGML_OP_MUL_MAT) return &matmul_kernel;
    return node->op == GGML_OP_FLASH_ATTN_EXT ? &attention_kernel : NULL;
}

// The graph also holds views, which need no work.
static enum ggml_status compute(ggml_backend_t backend, struct ggml_cgraph *graph) {
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        const struct ggml_tensor *node = ggml_graph_node(graph, i);
        const Kernel *kernel = kernel_for(node);
        if (!kernel || !(node->flags & GGML_TENSOR_FLAG_COMPUTE) || ggml_is_empty(node)) continue;
        const size_t needed = GGML_PAD(kernel->scratch_bytes(node, backend->threads), 64);
        if (needed > backend->scratch_bytes) {
            free(backend->scratch);
            backend->scratch = aligned_alloc(64, needed);
            backend->scratch_bytes = backend->scratch ? needed : 0;
            if (!backend->scratch) return GGML_STATUS_ALLOC_FAILED;
        }
#pragma omp parallel num_threads(backend->threads)
        kernel->compute(node, backend->scratch);
    }
    return GGML_STATUS_SUCCESS;
}

static const char *name(void *self) { return "collab"; }
static void set_threads(ggml_backend_t backend, int threads) { backend->threads = threads; }
static void stop(ggml_backend_t backend) { free(backend->scratch), free(backend); }

static ggml_backend_t start(void *self, const char *parameters) {
    static ggml_guid guid = "collab kernels";
    ggml_backend_t backend = malloc(sizeof *backend);
    if (backend)
        *backend = (struct ggml_backend){
            &guid, {[NAME] = name, [BACKEND_FREE] = stop, [BACKEND_COMPUTE] = compute}, &device,
            .threads = 1};
    return backend;
}

// A buffer type of our own keeps llama.cpp from repacking the weights that the kernels take.
static ggml_backend_buffer_t allocate(void *self, size_t size) {
    return ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
}
static size_t alignment(void *self) {
    return ggml_backend_buft_get_alignment(ggml_backend_cpu_buffer_type());
}
static bool is_host(void *self) { return true; }

static ggml_backend_buffer_type_t buffers(void *self) {
    static struct ggml_backend_buffer_type type = {
        {[NAME] = name, [BUFFER_ALLOCATE] = allocate, [BUFFER_ALIGNMENT] = alignment,
         [BUFFER_IS_HOST] = is_host},
        &device};
    return &type;
}

static void memory(void *self, size_t *available, size_t *total) { *available = *total = 0; }
static enum ggml_backend_dev_type type(void *self) { return GGML_BACKEND_DEVICE_TYPE_ACCEL; }
static bool reads(void *self, ggml_backend_buffer_type_t kind) { return ggml_backend_buft_is_host(kind); }

static bool supports(void *self, const struct ggml_tensor *node) {
    return kernel_for(node) && kernel_for(node)->supports(node);
}

static void properties(void *self, struct ggml_backend_dev_props *out) {
    *out = (struct ggml_backend_dev_props){
        .name = name(self), .description = name(self), .type = type(self),
        .caps = {.buffer_from_host_ptr = true, .mmap_support = true}};
}

// A narrow step waits for the weights, which come sooner from huge pages. Where Linux can gather a file's
// cached pages into those, they stay so for later processes. Elsewhere it refuses, which does no harm.
static void ask_for_huge_pages(void *start, size_t size) {
    enum { HUGE_PAGE = 2 << 20, COLLAPSE = 25 /* MADV_COLLAPSE, which older headers lack */ };
    const uintptr_t end = (uintptr_t)start + size;
    for (uintptr_t page = GGML_PAD((uintptr_t)start, HUGE_PAGE); page + HUGE_PAGE <= end; page += HUGE_PAGE)
        if (madvise((void *)page, HUGE_PAGE, COLLAPSE) && errno != EAGAIN) return;
}

static ggml_backend_buffer_t wrap_memory(void *self, void *start, size_t size, size_t largest_tensor) {
    ask_for_huge_pages(start, size);
    return ggml_backend_cpu_buffer_from_ptr(start, size);
}

static size_t count(void *self) { return 1; }
static ggml_backend_dev_t get_device(void *self, size_t index) { return &device; }
static void *find(void *self, const char *wanted) {
    return strcmp(wanted, "ggml_backend_set_n_threads") ? NULL : set_threads;
}

static struct ggml_backend_reg registry = {
    INTERFACE_VERSION,
    {[NAME] = name, [REGISTRY_COUNT] = count, [REGISTRY_DEVICE] = get_device, [REGISTRY_FIND] = find}};

static struct ggml_backend_device device = {
    {[NAME] = name, [DEVICE_DESCRIPTION] = name, [DEVICE_MEMORY] = memory, [DEVICE_TYPE] = type,
     [DEVICE_PROPERTIES] = properties, [DEVICE_START] = start, [DEVICE_BUFFERS] = buffers,
     [DEVICE_WRAP_MEMORY] = wrap_memory, [DEVICE_SUPPORTS] = supports, [DEVICE_READS] = reads},
    &registry};

__attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init(void) { return &registry; }
