#include "controller/site_setup.hpp"

#include "azure/workspace.hpp"
#include "controller/payload.hpp"
#include "core/saved_text.hpp"
#include "dialects/amlhpc/jobs.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

constexpr auto setup_age = Seconds(30);
// With an earlier reading to fall back on, and without.
constexpr auto short_patience = Seconds(5);
constexpr auto long_patience = Seconds(45);
// So that in an outage not every submission waits for it to fail again.
constexpr auto failure_memory = Seconds(5);

struct Question {
    std::optional<HookPlace> hooks;
    bool environment = false;

    [[nodiscard]] std::string file_name(const protocol::Site& site) const {
        const auto place = hooks.value_or(HookPlace{});
        return azure::sha256(
                   fmt("{}\n{}\n{}\n{}\n{}", site.workspace, site.identity, place.datastore, place.prefix, environment))
            .substr(0, 16);
    }
};

// Empty if there is none. A listing tells that from a missing container, and gives the size first.
Result<std::string> read_blob(azure::Storage& storage, const std::string& name) {
    const auto blobs = TRY(storage.list(name));
    const auto blob = std::ranges::find(blobs, name, &os::Stored::name);
    if (blob == blobs.end()) return "";
    if (blob->size.count > amlhpc::hook_bytes)
        return fail(Fault::Input, fmt("{} is larger than the limit of {} KiB", name, amlhpc::hook_bytes >> 10U));
    return about(name, saved_text(TRY(storage.get(name))));
}

Result<SiteSetup> read_setup(azure::Workspace& workspace, const Question& question) {
    SiteSetup setup;
    std::unique_ptr<azure::Storage> other;
    azure::Storage* storage = nullptr;
    if (question.hooks && question.hooks->datastore != azure::blob_datastore)
        other = TRY(workspace.open_storage(question.hooks->datastore));
    if (question.hooks) storage = other ? other.get() : TRY(workspace.storage());
    TRY(os::in_parallel(3, [&](std::size_t part) -> Result<> {
        if (part == 0 && question.hooks) setup.prolog = TRY(read_blob(*storage, question.hooks->prefix + "prolog.sh"));
        if (part == 1 && question.hooks) setup.epilog = TRY(read_blob(*storage, question.hooks->prefix + "epilog.sh"));
        // A name that the workspace lacks is taken for a curated one's.
        if (part == 2 && question.environment &&
            !TRY(workspace.environment_id(std::string(amlhpc::usual_environment))).starts_with("azureml://registries/"))
            setup.environment = amlhpc::usual_environment;
        return {};
    }));
    return setup;
}

// No hook has a NUL.
void keep(const std::string& path, const SiteSetup& setup) {
    const auto bytes = setup.prolog + '\0' + setup.epilog + '\0' + setup.environment;
    if (os::read_file(path) != bytes && os::make_directories(os::parent_directory(path), 0700))
        (void)os::write_file_durably(path, bytes);
}

std::optional<SiteSetup> recall(const std::string& path) {
    const auto bytes = os::read_file(path).value_or("");
    const auto parts = split(bytes, '\0');
    if (parts.size() != 3) return std::nullopt;
    return SiteSetup{std::string(parts[0]), std::string(parts[1]), std::string(parts[2])};
}

void add(const SiteSetup& setup, protocol::Submit& request) {
    request.inheritance.site_prolog = setup.prolog;
    request.inheritance.site_epilog = setup.epilog;
    if (!setup.environment.empty()) request.spec.cloud.environment = setup.environment;
}

} // namespace

HookPlace HookPlace::of(const Environment& variables) {
    auto prefix = join(split_list(lookup(variables, "AMLHPC_CONFIG_PREFIX").value_or("amlhpc"), "/"), "/");
    if (!prefix.empty()) prefix += '/';
    return {lookup(variables, "AMLHPC_CONFIG_DATASTORE").value_or(std::string(azure::blob_datastore)), prefix};
}

Result<bool> SiteSetups::furnish(protocol::Submit& request, const Occasion& occasion,
                                 std::vector<protocol::Notice>& notices) {
    const auto& cloud = request.spec.cloud;
    const Question question{request.skips_site_hooks ? std::nullopt : std::optional(occasion.place),
                            amlhpc::is_marked(request.spec) && cloud.image.empty() && cloud.environment.empty() &&
                                occasion.settings->environment.empty()};
    if ((!question.hooks && !question.environment) || !request.spec.is_batch()) return true;
    const auto path = os::absolute_path(question.file_name(occasion.engine->site()), folder_);
    auto& source = sources_[path];
    if (!source.known) source.known = recall(path);
    if (source.known && source.read >= occasion.asked - (request.dry_run ? Seconds{} : setup_age)) {
        add(*source.known, request);
        return true;
    }

    const bool is_outage = source.failure.fault == Fault::Unreachable;
    const bool has_failed = source.failed >= occasion.asked - (is_outage ? failure_memory : Seconds{});
    if (const auto connection = occasion.engine->connection(); connection && !has_failed) {
        if (!source.reading) {
            source.reading = os::tick();
            occasion.threads->run(
                [connection, question, path] {
                    auto setup = read_setup(*connection->workspace(), question);
                    if (setup) keep(path, *setup);
                    return setup;
                },
                [&source](Result<SiteSetup> setup) {
                    if (setup) std::tie(source.known, source.read) = std::pair(std::move(*setup), source.reading);
                    else std::tie(source.failure, source.failed) = std::pair(setup.error(), os::tick());
                    source.reading.reset();
                });
        }
        if (os::tick() < source.reading.value_or(os::Tick{}) + (source.known ? short_patience : long_patience))
            return false;
    }

    const auto what = question.hooks ? fmt("prolog and epilog in {}", occasion.place.datastore) : "environments";
    if (has_failed && !is_outage) {
        return fail(Fault::System, fmt("the workspace's {} cannot be read: {}", what, source.failure.what),
                    question.hooks ? "sbatch --no-prolog goes without them" : "name one with --environment");
    }
    const auto setup = source.known.value_or(SiteSetup{});
    if (!source.known || !setup.prolog.empty() || !setup.epilog.empty()) {
        notices.push_back({fmt("Azure cannot be asked for the workspace's {}, so the job {}", what,
                               source.known ? "gets them as they were last read" : "goes without any")});
    }
    add(setup, request);
    return true;
}

} // namespace stint::controller
