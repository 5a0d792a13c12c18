// Marks regions by scope, and leaves one by an exception.
#include <stint/regions.h>

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <thread>

namespace {

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

void fail() {
    const stint::Region region("fail");
    nap();
    throw std::runtime_error("diverged");
}

} // namespace

int main() {
    const stint::Region whole("main");
    for (int attempt = 0; attempt < 2; ++attempt) {
        try {
            fail();
        } catch (const std::runtime_error&) {
            const stint::Region region("recover");
            nap();
        }
    }
    std::thread([] { const stint::Region region("thread"); }).join();
    std::cout << "done\n";
}
