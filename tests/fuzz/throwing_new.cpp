/* ASan's own `new` aborts where memory is short. OpenEXR and Draco rely on the exception. */
#include <cstdlib>
#include <new>

void *operator new(std::size_t size) {
    void *block = std::malloc(size);
    return block ? block : throw std::bad_alloc();
}

void *operator new[](std::size_t size) {
    return operator new(size);
}
