#include <stint/regions.h>

void end_elsewhere(const char* name) { stint_region_end(name); }
