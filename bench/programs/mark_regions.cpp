// Prints the seconds that marking a call takes, and the monotonic clock at the end:  mark-regions CALLS
#include <stint/regions.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace {

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

} // namespace

int main(int count, char** arguments) {
    if (count != 2) return 2;
    const long calls = std::atol(arguments[1]);
    const double began = now();
    for (long call = 0; call < calls; ++call) const stint::Region region("step");
    const double ended = now();
    std::printf("%g %f\n", (ended - began) / calls, ended);
}
