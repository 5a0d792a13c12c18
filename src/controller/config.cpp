#include "controller/config.hpp"

#include "core/cluster.hpp"
#include "core/memory_text.hpp"
#include "core/saved_text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace stint::controller {
namespace {

constexpr std::size_t config_bytes = 1U << 20U;

class Reader {
public:
    explicit Reader(std::string path) : path_(std::move(path)) {}

    Result<ClusterConfig> read(const toml::table& root) {
        ClusterConfig config;
        for (const auto& [section, clusters] : root) {
            if (section != "clusters" || !clusters.is_table()) {
                return wrong(clusters, fmt("unknown setting '{}'; settings go under [clusters.local]", section.str()));
            }
            for (const auto& [name, cluster] : *clusters.as_table()) {
                if (name != local_cluster || !cluster.is_table())
                    return wrong(cluster, fmt("unknown cluster '{}'", name.str()));
                for (const auto& [key, value] : *cluster.as_table()) TRY(read_setting(config, key.str(), value));
            }
        }
        return config;
    }

    [[nodiscard]] std::unexpected<Error> wrong(const toml::source_region& where, std::string_view what) const {
        return fail(Fault::System, fmt("{}:{}: {}", path_, where.begin.line, what));
    }

private:
    [[nodiscard]] std::unexpected<Error> wrong(const toml::node& node, std::string_view what) const {
        return wrong(node.source(), what);
    }

    Result<> read_setting(ClusterConfig& config, std::string_view key, const toml::node& value) {
        key_ = key;
        auto& machine = config.machine;
        constexpr std::uint32_t day = 86'400;
        if (key == "aliases") config.aliases = TRY(aliases(value));
        else if (key == "accounts") config.accounts = TRY(words(value));
        else if (key == "prolog") config.prolog = TRY(file(value));
        else if (key == "epilog") config.epilog = TRY(file(value));
        else if (key == "kill_wait") config.kill_wait = Seconds(TRY(number(value, 0, day)));
        else if (key == "requeue_delay") config.requeue_delay = Seconds(TRY(number(value, 0, day)));
        else if (key == "cpus") machine.cpus = TRY(number(value, 1, 4096));
        else if (key == "memory") machine.memory = TRY(memory(value));
        else if (key == "gpus") machine.gpus = TRY(gpus(value));
        else if (key == "features") machine.features = TRY(words(value));
        else if (key == "bind_cpus") machine.bind_cpus = TRY(truth(value));
        else {
            return wrong(value, fmt("unknown setting '{}'; there are aliases, accounts, prolog, epilog, kill_wait, "
                                    "requeue_delay, cpus, memory, gpus, features and bind_cpus",
                                    key));
        }
        return {};
    }

    [[nodiscard]] std::unexpected<Error> must_be(const toml::node& value, std::string_view kind) const {
        return wrong(value, fmt("{} must be {}", key_, kind));
    }

    [[nodiscard]] Result<std::uint32_t> number(const toml::node& value, std::uint32_t least, std::uint32_t most) const {
        const auto given = value.value_exact<std::int64_t>();
        if (!given || std::cmp_less(*given, least) || std::cmp_greater(*given, most))
            return must_be(value, fmt("a whole number from {} to {}", least, most));
        return static_cast<std::uint32_t>(*given);
    }

    [[nodiscard]] Result<bool> truth(const toml::node& value) const {
        if (const auto given = value.value_exact<bool>()) return *given;
        return must_be(value, "true or false");
    }

    [[nodiscard]] Result<Mebibytes> memory(const toml::node& value) const {
        const auto size =
            parse_memory(value.is_integer() ? std::to_string(value.value_or(0L)) : value.value_or(std::string()));
        if (!size || size->count == 0) return must_be(value, R"(a size such as "64G" or "1500M")");
        return *size;
    }

    [[nodiscard]] Result<Words> words(const toml::node& value) const {
        const auto* list = value.as_array();
        if (list == nullptr || !(list->empty() || list->is_homogeneous<std::string>()))
            return must_be(value, "a list of texts in quotes");
        Words all;
        for (const auto& element : *list) all.push_back(element.value_or(std::string()));
        return all;
    }

    [[nodiscard]] Result<Words> gpus(const toml::node& value) const {
        if (!value.is_integer()) return words(value);
        Words names(TRY(number(value, 0, 1024)));
        for (std::size_t index = 0; index < names.size(); ++index) names[index] = std::to_string(index);
        return names;
    }

    [[nodiscard]] Result<std::string> file(const toml::node& value) const {
        const auto name = value.value_or(std::string());
        if (name.empty()) return must_be(value, "the path of a file, in quotes");
        if (name.starts_with("~/")) return os::current_user().home + name.substr(1);
        return os::absolute_path(name, os::parent_directory(path_));
    }

    [[nodiscard]] Result<decltype(ClusterConfig::aliases)> aliases(const toml::node& value) const {
        if (!value.is_table()) return must_be(value, R"(a table such as { "*" = "local" })");
        decltype(ClusterConfig::aliases) all;
        for (const auto& [alias, partition] : *value.as_table()) {
            if (partition.value_or(std::string()) != local_cluster) {
                return wrong(partition,
                             fmt(R"(the alias '{}' must name a partition, and the only one is "local")", alias.str()));
            }
            all.emplace(alias.str(), local_cluster);
        }
        return all;
    }

    std::string path_;
    std::string_view key_;
};

} // namespace

Result<ClusterConfig> parse_config(std::string_view text, const std::string& path) {
    if (text.size() > config_bytes) return fail(Fault::System, fmt("{} is larger than the limit of 1 MiB", path));
    if (looks_like_utf16(text)) return fail(Fault::System, fmt("{} is saved as UTF-16; save it as UTF-8", path));
    Reader reader(path);
    const auto parsed = toml::parse(text);
    if (parsed) return reader.read(parsed.table());
    const auto lines = split(text, '\n');
    const auto line = parsed.error().source().begin.line;
    const auto pasted = line >= 1 && line <= lines.size() ? name_typographic_character(lines[line - 1]) : std::nullopt;
    return reader.wrong(parsed.error().source(), pasted ? fmt("the line has {}; type it again in plain text", *pasted)
                                                        : std::string(parsed.error().description()));
}

bool ConfigFile::refresh() {
    // Comparing the text costs microseconds, and unlike a timestamp it cannot miss a quick edit.
    auto text = os::read_file(path_, config_bytes);
    if (!text && errno != ENOENT) {
        health_ = std::unexpected(text.error());
        text_.reset();
        return false;
    }
    if (text_ == text.value_or("")) return false;
    text_ = text.value_or("");
    health_ = parse_config(*text_, path_).transform([&](ClusterConfig parsed) { settings_ = std::move(parsed); });
    return health_.has_value();
}

} // namespace stint::controller
