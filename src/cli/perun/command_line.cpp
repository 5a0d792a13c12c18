#include "cli/perun/command_line.hpp"

#include "cli/console.hpp"
#include "monitor/launch.hpp"
#include "monitor/log.hpp"

namespace stint::cli {

std::unexpected<Error> usage_error(std::string what) { return fail(Fault::Usage, std::move(what), {}, 2); }

std::vector<dialects::Option> options_with(std::span<const dialects::Option> own, Flags flags) {
    std::vector options(own.begin(), own.end());
    for (const auto& setting : monitor::all_settings()) {
        if (!setting.flag.names.empty() && (flags == Flags::OfEverySetting || setting.section == "debug"))
            options.push_back(setting.flag);
    }
    options.push_back({"configuration", 'c', "FILE", "read settings from this, instead of ./.perun.ini"});
    options.push_back({"help", 'h', "", "show this"});
    return options;
}

void log_warnings(const monitor::Settings& settings, const Words& warnings) {
    if (warnings.empty() || monitor::find_launch(os::current_environment()).rank != 0) return;
    for (const auto& warning : warnings) monitor::Log(settings).write(monitor::Level::Warning, warning);
}

Result<std::optional<CommandLine>> read_command_line(std::string_view usage, std::span<const dialects::Option> options,
                                                     const Words& words) {
    auto arguments = dialects::parse_arguments(options, words, dialects::Operands::EndTheOptions);
    if (!arguments) return usage_error(arguments.error().what);
    if (arguments->has("help")) {
        print(fmt("Usage: {}\n\n{}", usage, dialects::describe_options(options)));
        return std::nullopt;
    }
    Words warnings;
    auto settings =
        TRY(monitor::Settings::load(arguments->value("configuration").value_or(std::string(usual_configuration)),
                                    os::current_environment(), warnings));
    for (const auto& setting : monitor::all_settings()) {
        if (const auto value = arguments->value(setting.flag.name())) TRY(settings.set(setting.key, *value));
    }
    log_warnings(settings, warnings);
    return CommandLine{std::move(*arguments), std::move(settings)};
}

} // namespace stint::cli
