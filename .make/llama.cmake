# Read by llama-cpp-python's build, to leave out what its server never loads for a text model.
# The package forces the first of these on in CMake's cache, so a -D option cannot turn it off.
set(LLAMA_BUILD_COMMON OFF)
set(LLAVA_BUILD OFF)
