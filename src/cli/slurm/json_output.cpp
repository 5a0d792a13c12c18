#include "cli/slurm/json_output.hpp"

namespace stint::cli {

Result<bool> answered_about_parsers(const Arguments& arguments) {
    const auto parser = arguments.value("json").value_or(std::string(slurm::data_parser));
    if (parser == "list") print(fmt("Possible data_parser plugins:\n{}\n", slurm::data_parser));
    else if (parser != slurm::data_parser && parser != fmt("data_parser/{}", slurm::data_parser))
        return fail(Fault::Input,
                    fmt("--json={} is not supported: the only data_parser is {}", parser, slurm::data_parser));
    return parser == "list";
}

Result<JsonOutput> JsonOutput::begin(const protocol::Home& home, const std::string& key, const Arguments& arguments) {
    const auto cluster = TRY(protocol::ask(home, protocol::ListAccounts{})).cluster;
    return JsonOutput({slurm::reply_frame(key, arguments.command_line, cluster, os::now()), key});
}

} // namespace stint::cli
