// perun's settings: one table gives their keys, defaults, flags and checks.
#pragma once

#include "core/error.hpp"
#include "dialects/common/options.hpp"
#include "meter/sensor.hpp"

namespace stint::monitor {

// The release whose settings and files these are.
inline constexpr std::string_view perun_version = "0.9.1";

struct Setting {
    std::string_view section;
    std::string_view key;
    std::optional<std::string_view> initial;
    // Gives the value as it is kept, or what it must be.
    Result<std::string> (*check)(std::string_view value);
    dialects::Option flag{};     // with no names if there is none
    bool is_always_shown = true; // otherwise only once it is set, since perun 0.9.1 lacks it
};

std::span<const Setting> all_settings();

class Settings {
public:
    Settings();

    // With the user's file, `local_file` and the variables. What is wrong in those is added to `warnings`.
    static Result<Settings> load(const std::string& local_file, const Environment& environment, Words& warnings);

    Result<> set(std::string_view key, std::string_view value);

    // Empty if it is unset.
    [[nodiscard]] std::string text(std::string_view key) const;
    [[nodiscard]] std::optional<double> number(std::string_view key) const;
    [[nodiscard]] std::uint32_t count(std::string_view key) const;

    // By SECTION.KEY, as a run keeps them.
    [[nodiscard]] meter::Facts stored() const;
    [[nodiscard]] std::string as_ini() const;

private:
    Result<> read_file(const std::string& path, Words& warnings);

    std::map<std::string_view, std::string> values_;
};

} // namespace stint::monitor
