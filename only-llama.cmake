# Read by llama.cpp's build (see the Makefile). llama-cpp-python forces on the helper library of llama.cpp's own
# programs, which collab never calls and which takes minutes to compile.
set(LLAMA_BUILD_COMMON OFF)
