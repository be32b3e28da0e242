// How many of the instruction sets in native.py this processor and its operating system support.

#ifdef __x86_64__
#include <cpuid.h>

static int all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

int instruction_sets(void) {
    unsigned a, b, c, d, saved_registers;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_MOVBE | bit_F16C)) return 1;
    __asm__("xgetbv" : "=a"(saved_registers), "=d"(d) : "c"(0));
    if (!all(saved_registers, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 1;
    if (!all(b, bit_AVX2 | bit_BMI | bit_BMI2)) return 1;
    unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL;
    return all(saved_registers, 0xe6) && all(b, avx512) ? 3 : 2;
}
#else
int instruction_sets(void) { return 1; }
#endif
