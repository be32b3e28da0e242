// A file that includes this is compiled once for each instruction set, and exports its functions as VARIANT(name).

#define JOINED(name, suffix) name##_##suffix
#define SUFFIXED(name, suffix) JOINED(name, suffix)
#define VARIANT(name) SUFFIXED(name, INSTRUCTIONS)
