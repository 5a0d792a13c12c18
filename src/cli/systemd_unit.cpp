#include "cli/systemd_unit.hpp"

#include "os/files.hpp"

namespace stint::cli {
namespace {

std::string unit_word(std::string_view text) {
    std::string word = "\"";
    for (const char letter : text) {
        if (letter == '%') word += "%%";
        else if (letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ')
            word += fmt("\\x{:02x}", static_cast<int>(letter));
        else word += letter;
    }
    return word + '"';
}

} // namespace

std::string systemd_unit(const std::string& program, const Environment& variables) {
    std::string settings;
    const auto here = os::current_directory().value_or("/");
    for (const auto* name : {"STINT_HOME", "STINT_SOCKET_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME"}) {
        if (const auto folder = lookup(variables, name); folder && !folder->empty())
            settings += fmt("Environment={}\n", unit_word(fmt("{}={}", name, os::absolute_path(*folder, here))));
    }
    return fmt(R"([Unit]
Description=Resume stint's waiting jobs

[Service]
Type=oneshot
RemainAfterExit=yes
{0}ExecStart={1} controller status
ExecStop={1} controller stop
# Running jobs outlive the controller.
KillMode=process

[Install]
WantedBy=default.target
)",
               settings, unit_word(program));
}

} // namespace stint::cli
