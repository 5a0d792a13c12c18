#include "report/commands.hpp"

#include "os/fd.hpp"

#include <unistd.h>

namespace stint::report {

Result<std::optional<dialects::Arguments>> read_arguments(std::string_view usage, std::vector<dialects::Option> options,
                                                          const Words& words) {
    options.push_back({"help", 'h', "", "show this"});
    auto arguments = TRY(dialects::parse_arguments(options, words, dialects::Operands::Anywhere));
    if (!arguments.has("help")) return arguments;
    (void)os::write_all(STDOUT_FILENO, fmt("Usage: {}\n\n{}", usage, dialects::describe_options(options)));
    return std::nullopt;
}

} // namespace stint::report
