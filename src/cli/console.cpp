#include "cli/console.hpp"

#include "core/text.hpp"
#include "os/fd.hpp"

#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::size_t gathered_bytes = 1U << 16U;

struct Output {
    std::string gathered;
    Result<> health;

    void write(std::string_view text) {
        if (health && !os::write_all(STDOUT_FILENO, text)) health = os::system_error("write the output");
    }
};

Output& output() {
    static Output only;
    return only;
}

} // namespace

void print(std::string_view text) {
    if (output().gathered.size() + text.size() < gathered_bytes) {
        output().gathered += text;
    } else if (flush()) {
        output().write(text);
    }
}

Result<> flush() {
    output().write(std::exchange(output().gathered, {}));
    return output().health;
}

void print_error(std::string_view text) {
    (void)flush();
    (void)os::write_all(STDERR_FILENO, text);
}

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) == 1; }

void advise(std::string_view command, std::string_view text) {
    if (errors_go_to_terminal()) print_error(fmt("{}: {}\n", command, text));
}

} // namespace stint::cli
