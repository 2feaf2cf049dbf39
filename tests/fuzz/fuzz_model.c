/* PLY, OBJ, STL and NPY models. A second file is the material library. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scenes.h"

void fuzz_one(byte_span input, arena *memory) {
    byte_span file = fuzz_next_file(&input, memory);
    fuzz_model(file, fuzz_next_file(&input, memory), memory);
}
