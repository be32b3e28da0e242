// A file that includes this is compiled once for each instruction set, and exports its functions as VARIANT(name).

#define JOINED(name, suffix) name##_##suffix
#define SUFFIXED(name, suffix) JOINED(name, suffix)
#define VARIANT(name) SUFFIXED(name, INSTRUCTIONS)

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define REGISTER_BYTES 64
#elif defined(__AVX2__)
#define REGISTER_BYTES 32
#else
#define REGISTER_BYTES 16
#endif

#define INLINE static inline __attribute__((always_inline))
