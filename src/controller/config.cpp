#include "controller/config.hpp"

#include "core/memory_text.hpp"
#include "core/saved_text.hpp"
#include "dialects/common/data_mover.hpp"
#include "dialects/slurm/times.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <algorithm>

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include "compute/durations.hpp"
#include <toml++/toml.h>

namespace stint::controller {
namespace {

constexpr std::size_t config_bytes = 1U << 20U;

class Reader {
public:
    explicit Reader(std::string path) : path_(std::move(path)) {}

    Result<Config> read(const toml::table& root) {
        Config config;
        for (const auto& [section, clusters] : root) {
            if (section == "default" || section == "keep_days" || section == "notify") continue;
            if (section != "clusters" || !clusters.is_table())
                return wrong(clusters, fmt("unknown setting '{}'; settings go under [clusters.local]", section.str()));
            for (const auto& [name, cluster] : *clusters.as_table())
                config.clusters.emplace(name.str(), TRY(read_cluster(name.str(), cluster)));
        }
        key_ = "notify";
        if (const auto* given = root.get(key_)) config.notify = TRY(notify(*given));
        key_ = "keep_days";
        if (const auto* days = root.get(key_)) config.keep_details = std::chrono::days(TRY(number(*days, 1, 36'500)));
        if (const auto* chosen = root.get("default")) {
            config.default_cluster = chosen->value_or(std::string());
            if (!config.has(config.default_cluster))
                return wrong(*chosen, fmt("default must name a cluster, in quotes, and there is no '{}'",
                                          config.default_cluster));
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

    Result<ClusterConfig> read_cluster(std::string_view name, const toml::node& node) {
        ClusterConfig config;
        is_local_ = name == local_cluster;
        const auto* table = node.as_table();
        const auto has = [&](std::string_view key) { return table != nullptr && table->contains(key); };
        const auto backend =
            std::ranges::find_last_if(backend_table.rows(), [&](const auto& row) { return has(row.value.setting); });
        if (table == nullptr || (!is_local_ && (!is_cluster_name(name) || backend.empty()))) {
            return wrong(node, fmt("unknown cluster '{}'; any but local needs subscription, resource_group and "
                                   "workspace or batch_account; or else slurm",
                                   name));
        }
        WorkspaceAddress address{.service = is_local_ ? Service{} : backend.front().key};
        const bool is_slurm = !is_local_ && !backend.front().value.is_rented;
        if (is_slurm) config.default_time.reset(); // its partitions have their own
        for (const auto& [key, value] : *table) {
            key_ = key.str();
            if (TRY(read_common(config, value)) || TRY(read_energy(config, value)) ||
                TRY(is_local_  ? read_machine(config.machine, value)
                    : is_slurm ? read_slurm(config, value)
                               : read_azure(config, address, value)))
                continue;
            return wrong(
                value,
                fmt("unknown setting '{}'; there are aliases, accounts, prolog, epilog, kill_wait, requeue_delay, "
                    "notify, prices, metering, pue, emissions_factor, cpu_tdp, memory_watts_per_gb, {}",
                    key_,
                    is_local_ ? "vm_size, cpus, memory, gpus, features, nodes, enforce_memory and bind_cpus"
                    : is_slurm
                        ? "slurm, slurm_conf, folder, default_partition, default_time and keep_warm"
                        : "subscription, resource_group, workspace or batch_account, cloud, login, default_partition, "
                          "default_time, environment, job_identity, max_cost, budget, keep_warm, datamover and "
                          "mounts"));
        }
        if (is_local_) return config;
        if (is_slurm) address.workspace = name;
        else if (address.subscription.empty() || address.resource_group.empty())
            return wrong(node, fmt("the cluster '{}' needs subscription, resource_group and workspace", name));
        config.address = std::move(address);
        return config;
    }

    // Each of these five is false for a key that is not its own.
    Result<bool> read_common(ClusterConfig& config, const toml::node& value) const {
        constexpr std::uint32_t day = 86'400;
        if (key_ == "aliases") config.aliases = TRY(aliases(value));
        else if (key_ == "accounts") config.accounts = TRY(words(value));
        else if (key_ == "prolog") config.prolog = TRY(file(value));
        else if (key_ == "epilog") config.epilog = TRY(file(value));
        else if (key_ == "notify") config.notify = TRY(notify(value));
        else if (key_ == "prices") config.prices = TRY(file(value));
        else if (key_ == "kill_wait") config.kill_wait = Seconds(TRY(number(value, 0, day)));
        else if (key_ == "requeue_delay") config.requeue_delay = Seconds(TRY(number(value, 0, day)));
        else return false;
        return true;
    }

    Result<bool> read_energy(ClusterConfig& config, const toml::node& value) const {
        auto& estimate = config.metering.estimate;
        if (key_ == "metering") config.metering.enabled = TRY(truth(value));
        else if (key_ == "pue") config.pue = TRY(amount(value, 1));
        else if (key_ == "emissions_factor") config.emissions_factor = TRY(amount(value, 0));
        else if (key_ == "cpu_tdp") estimate.cpu_tdp = TRY(amount(value, 0));
        else if (key_ == "memory_watts_per_gb") estimate.memory_watts_per_gb = TRY(amount(value, 0));
        else if (key_ == "vm_size" && is_local_) estimate.vm_size = TRY(text(value));
        else return false;
        return true;
    }

    Result<bool> read_machine(engines::local::MachineSettings& machine, const toml::node& value) const {
        if (key_ == "cpus") machine.cpus = TRY(number(value, 1, 4096));
        else if (key_ == "memory") machine.memory = TRY(memory(value));
        else if (key_ == "gpus") machine.gpus = TRY(gpus(value));
        else if (key_ == "features") machine.features = TRY(words(value));
        else if (key_ == "nodes") machine.nodes = TRY(number(value, 1, 64));
        else if (key_ == "enforce_memory") machine.enforces_memory = TRY(truth(value));
        else if (key_ == "bind_cpus") machine.bind_cpus = TRY(truth(value));
        else return false;
        return true;
    }

    Result<bool> read_slurm(ClusterConfig& config, const toml::node& value) const {
        if (key_ == "slurm") config.slurm_commands = TRY(file(value));
        else if (key_ == "slurm_conf") config.slurm_conf = TRY(file(value));
        else if (key_ == "keep_warm") config.keep_warm = TRY(keep_warm(value));
        else if (key_ == "folder") config.shared_folder = TRY(file(value));
        else if (key_ == "default_partition") config.default_partition = TRY(text(value));
        else if (key_ == "default_time") config.default_time = TRY(time_limit(value));
        else return false;
        return true;
    }

    Result<bool> read_azure(ClusterConfig& config, WorkspaceAddress& address, const toml::node& value) const {
        if (key_ == "subscription") address.subscription = TRY(text(value));
        else if (key_ == "resource_group") address.resource_group = TRY(text(value));
        else if (key_ == traits_of(address.service).setting) address.workspace = TRY(text(value));
        else if (key_ == "cloud") address.cloud = TRY(text(value));
        else if (key_ == "login") config.sign_in = TRY(sign_in(value));
        else if (key_ == "default_partition") config.default_partition = TRY(text(value));
        else if (key_ == "default_time") config.default_time = TRY(time_limit(value));
        else if (key_ == "environment") config.environment = TRY(text(value));
        else if (key_ == "job_identity") config.job_identity = TRY(job_identity(value));
        else if (key_ == "keep_warm") config.keep_warm = TRY(keep_warm(value));
        else if (key_ == "budget") config.budget = TRY(money(value));
        else if (key_ == "max_cost") config.max_cost = TRY(money(value));
        else if (key_ == "datamover") config.data_mover = TRY(data_mover(value));
        else if (key_ == "mounts") config.mounts = TRY(mounts(value));
        else return false;
        return true;
    }

    [[nodiscard]] Result<std::string> text(const toml::node& value) const {
        auto given = value.value_or(std::string());
        if (given.empty()) return must_be(value, "a name in quotes");
        return given;
    }

    [[nodiscard]] Result<std::string> notify(const toml::node& value) const {
        const auto given = value.value_or(std::string());
        if (trim(given).empty()) return must_be(value, "a shell command or a webhook's URL, in quotes");
        return std::string(trim(given));
    }

    [[nodiscard]] Result<azure::SignIn> sign_in(const toml::node& value) const {
        if (const auto method = azure::parse_sign_in(value.value_or(std::string()))) return *method;
        return must_be(value, "one of " + azure::sign_in_names());
    }

    [[nodiscard]] Result<JobIdentity> job_identity(const toml::node& value) const {
        const auto given = value.value_or(std::string());
        if (given == "user" || given == "managed") return given == "user" ? JobIdentity::User : JobIdentity::Managed;
        return must_be(value, R"("user" or "managed")");
    }

    [[nodiscard]] Result<DataMover> data_mover(const toml::node& value) const {
        if (const auto mover = dialects::parse_data_mover(value.value_or(std::string()))) return *mover;
        return must_be(value, fmt("one of {}, in quotes", dialects::data_mover_names));
    }

    [[nodiscard]] Result<std::vector<Mount>> mounts(const toml::node& value) const {
        std::vector<Mount> all;
        for (const auto& text : TRY(words(value))) {
            auto mount = dialects::parse_mount(text);
            if (!mount) return wrong(value, fmt("mount {} is wrong: {}", all.size() + 1, mount.error().what));
            all.push_back(std::move(*mount));
        }
        return all;
    }

    [[nodiscard]] Result<slurm::TimeLimit> time_limit(const toml::node& value) const {
        const auto given = value.is_integer() ? std::to_string(value.value_or(0L)) : value.value_or(std::string("?"));
        if (const auto limit = slurm::parse_time_limit(given)) return *limit;
        return must_be(value, R"(a time as sbatch takes it, such as "4:00:00" or "UNLIMITED")");
    }

    // A bare number is seconds, as for kill_wait.
    [[nodiscard]] Result<Seconds> keep_warm(const toml::node& value) const {
        constexpr Seconds longest = std::chrono::days(1);
        const auto given = value.is_integer() ? std::to_string(value.value_or(0L)) : value.value_or(std::string("?"));
        auto time = parse_number<std::uint32_t>(given).transform([](std::uint32_t count) { return Seconds(count); });
        if (!time && given.contains(':')) time = slurm::parse_time_limit(given).value_or(std::nullopt);
        if (const auto spoken = compute::parse_duration(given); !time && spoken) time = *spoken;
        if (time && *time <= longest) return *time;
        return must_be(value, R"(a number of seconds or a time such as "2m" or "0:05:00", of a day at most)");
    }

    [[nodiscard]] Result<double> amount(const toml::node& value, double least) const {
        if (const auto given = value.value_or(-1.0); given >= least && given <= 1e6) return given;
        return must_be(value, fmt("a number from {} to a million", least));
    }

    [[nodiscard]] Result<Money> money(const toml::node& value) const {
        if (const auto amount = value.value_or(-1.0); amount >= 0 && amount < 1e12) return Money::dollars(amount);
        return must_be(value, "a number of US dollars");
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
            const auto name = partition.value_or(std::string());
            if (name.empty() || (is_local_ && name != local_cluster)) {
                return wrong(partition, fmt("the alias '{}' must name a partition{}", alias.str(),
                                            is_local_ ? R"(, and the only one is "local")" : ""));
            }
            all.emplace(alias.str(), name);
        }
        return all;
    }

    std::string path_;
    std::string_view key_;
    bool is_local_ = true;
};

} // namespace

const ClusterConfig& Config::of(std::string_view name) const {
    static const ClusterConfig defaults;
    const auto found = clusters.find(name);
    return found == clusters.end() ? defaults : found->second;
}

bool is_cluster_name(std::string_view name) {
    const auto is_plain = [](unsigned char letter) {
        return letter < 0x80 && (std::isalnum(letter) != 0 || letter == '-' || letter == '_');
    };
    return !name.empty() && name != "all" && !name.starts_with('-') && std::ranges::all_of(name, is_plain);
}

Result<Config> parse_config(std::string_view saved, const std::string& path) {
    if (saved.size() > config_bytes) return fail(Fault::System, fmt("{} is larger than the limit of 1 MiB", path));
    const auto plain = about(path, saved_text(saved));
    if (!plain) return fail(Fault::System, plain.error().what);
    const std::string_view text = *plain;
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
    auto text = os::read_start(path_, config_bytes);
    if (!text && errno != ENOENT) {
        health_ = std::unexpected(text.error());
        text_.reset();
        return false;
    }
    if (text_ == text.value_or("")) return false;
    text_ = text.value_or("");
    health_ = parse_config(*text_, path_).transform([&](Config parsed) { settings_ = std::move(parsed); });
    return health_.has_value();
}

} // namespace stint::controller
