// libstdc++ asks for the rounding mode when it prints a long double, which alone would make `stint` load libm.
// Nothing in `stint` changes the mode. link.cmake sends the two calls here.
#include <cfenv>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,misc-use-internal-linkage)
extern "C" int __wrap_fegetround() { return FE_TONEAREST; }
extern "C" int __wrap_fesetround(int mode) { return mode == FE_TONEAREST ? 0 : 1; }
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,misc-use-internal-linkage)
