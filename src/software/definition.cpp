#include "software/definition.hpp"

#include "azure/digest.hpp"
#include "compute/saved_json.hpp"
#include "core/saved_text.hpp"
#include "os/files.hpp"
#include "os/thread_pool.hpp"
#include "projects/selection.hpp"

namespace stint::software {
namespace {

constexpr std::size_t list_bytes = 1U << 20U;
constexpr std::uint64_t context_bytes = 256U << 20U;
// That of the curated environment which jobs have by default.
constexpr std::string_view base_image = "mcr.microsoft.com/azureml/openmpi5.0-ubuntu24.04";

constexpr std::string_view infiniband_dockerfile = R"(FROM ubuntu:24.04
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    build-essential ca-certificates environment-modules gfortran ibverbs-providers ibverbs-utils libopenmpi-dev \
    nfs-common openmpi-bin python3 rdma-core ucx-utils \
    && rm -rf /var/lib/apt/lists/*
# Open MPI is on PATH as it is. Its module only makes a job fail that would fall back to TCP.
RUN mkdir -p /usr/share/modules/modulefiles/mpi \
    && printf '#%%Module\nsetenv MPI_HOME /usr\nsetenv OMPI_MCA_pml ucx\nsetenv UCX_TLS ^tcp\n' \
       >/usr/share/modules/modulefiles/mpi/openmpi
ENV BASH_ENV=/usr/share/modules/init/bash
)";

bool is_folder(const std::string& path) {
    const auto status = os::status_of(path);
    return status && S_ISDIR(status->st_mode);
}

std::optional<std::string> dockerfile_in(const std::string& folder) {
    auto names = os::list_directory(folder);
    std::ranges::sort(names);
    const auto found =
        std::ranges::find_if(names, [](const auto& name) { return same_ignoring_case(name, "Dockerfile"); });
    return found == names.end() ? std::nullopt : std::optional(*found);
}

bool is_conda_file(const std::string& path) {
    return lowercase(path).ends_with(".yml") || lowercase(path).ends_with(".yaml");
}

Result<Words> lines_of(const std::string& path) {
    const auto saved = TRY(os::read_start(path, list_bytes));
    if (saved.size() > list_bytes) return fail(Fault::Input, "it is larger than the limit of 1 MiB");
    const auto text = TRY(saved_text(saved));
    Words lines;
    for (const auto line : split(text, '\n')) lines.emplace_back(line);
    while (!lines.empty() && trim(lines.back()).empty()) lines.pop_back();
    return lines;
}

// Only the list itself goes to Azure, where every reader of the workspace sees it.
Result<> check_entry(std::string_view line, std::size_t number) {
    auto entry = trim(line);
    if (entry.starts_with("- ")) entry = trim(entry.substr(2));
    if (entry.starts_with('#')) return {};
    for (const auto& word : split_list(entry, blanks)) {
        const auto scheme = word.find("://");
        const auto user = scheme == std::string::npos ? Halves{} : cut(cut(word.c_str() + scheme + 3, '/').head, '@');
        if (user.tail && user.head != "git" && !user.head.contains("${"))
            return fail(Fault::Input,
                        fmt("line {} has a password or token, which the workspace's readers would see", number));
    }
    const auto words = split_list(entry, " \t=");
    const bool names_file =
        entry.starts_with('.') || entry.starts_with('/') || entry.contains("file://") ||
        (words.size() > 1 && azure::is_among(words[0], "-r --requirement -c --constraint -e --editable") &&
         !entry.contains("://"));
    if (!names_file) return {};
    return fail(Fault::Input, fmt("line {} names a file of this machine, which the build would not have", number),
                "use a folder with a Dockerfile, or --environment active");
}

std::string conda_file_for(const Words& requirements) {
    std::string text = "channels:\n  - conda-forge\ndependencies:\n  - python=3.12\n  - pip\n  - pip:\n";
    // Conda writes them back into a file for pip.
    for (const auto& line : requirements) text += fmt("      - {}\n", azure::json_text(line));
    return text;
}

Result<Definition> read_list(const std::string& path) {
    Words kept;
    for (std::size_t number = 0; const auto& line : TRY(lines_of(path))) {
        TRY(check_entry(line, ++number));
        // `conda env export` says where this machine has it.
        if (!trim(line).empty() && !trim(line).starts_with('#') && !line.starts_with("prefix:")) kept.push_back(line);
    }
    const auto has_packages = [](const std::string& line) { return line.starts_with("dependencies:"); };
    if (is_conda_file(path) ? std::ranges::none_of(kept, has_packages) : kept.empty())
        return fail(Fault::Input, "it names no dependencies");
    return Definition{os::base_name(path), is_conda_file(path) ? join(kept, "\n") + '\n' : conda_file_for(kept)};
}

Result<Definition> read_context(const std::string& folder, const std::string& dockerfile) {
    auto selection =
        TRY(projects::select_files({.folder = folder, .is_known = [](const auto&, const auto&) { return false; }}));
    std::uint64_t bytes = 0;
    for (const auto& file : selection.files) bytes += files::Stamp::of(file.status).size;
    if (selection.is_over_limit || bytes > context_bytes)
        return fail(Fault::Input, fmt("it is larger than the limit of {} MiB", context_bytes >> 20U),
                    "keep the Dockerfile in a folder of its own, or list what it does not need in .stintignore");
    Definition definition{
        .source = os::base_name(folder), .dockerfile = dockerfile, .stayed = std::move(selection.stayed)};
    for (const auto& file : selection.files) {
        const auto path = os::absolute_path(file.path, folder);
        if (const auto status = os::status_of(path); status && S_ISREG(status->st_mode))
            definition.context[file.path] = TRY(os::read_file(path, context_bytes));
    }
    definition.context[dockerfile] = join(TRY(lines_of(os::absolute_path(dockerfile, folder))), "\n") + '\n';
    return definition;
}

Result<Definition> read_path(const std::string& path) {
    if (!os::exists(path)) return fail(Fault::Input, "there is no such file or folder");
    if (is_folder(path)) {
        if (const auto dockerfile = dockerfile_in(path)) return read_context(path, *dockerfile);
    } else if (is_list(path)) {
        return read_list(path);
    } else if (lowercase(os::base_name(path)).contains("dockerfile")) {
        return read_context(os::parent_directory(path), os::base_name(path));
    }
    return fail(Fault::Input, "it is neither an environment.yml, a requirements.txt nor a folder with a Dockerfile");
}

Result<azure::Json> properties_of(azure::Workspace& workspace, const Definition& definition, const std::string& hash) {
    azure::Json properties{
        {"osType", "Linux"}, {"description", "From " + definition.source}, {"tags", {{"stint.content", hash}}}};
    if (definition.context.empty()) {
        properties.update({{"image", base_image}, {"condaFile", definition.conda_file}});
        return properties;
    }
    auto& storage = *TRY(workspace.storage());
    const auto prefix = fmt("stint/environments/{}/", hash);
    const std::vector<std::pair<std::string, std::string>> files(definition.context.begin(), definition.context.end());
    TRY(os::in_parallel(files.size(),
                        [&](std::size_t at) { return storage.put(prefix + files[at].first, files[at].second); }));
    properties["build"] = {{"contextUri", fmt("{}/{}", storage.url(), prefix)},
                           {"dockerfilePath", definition.dockerfile}};
    return properties;
}

} // namespace

std::string Definition::hash() const {
    auto parts = azure::sha256(conda_file) + azure::sha256(dockerfile);
    for (const auto& [name, bytes] : context) parts += azure::sha256(name) + azure::sha256(bytes);
    return azure::sha256(parts).substr(0, 24);
}

bool is_list(const std::string& given) { return is_conda_file(given) || lowercase(given).ends_with(".txt"); }

bool is_definition(const std::string& given, const std::string& folder) {
    if (given.empty() || given == active_environment || given.starts_with("azureml:") ||
        lowercase(given).starts_with("/subscriptions/"))
        return false;
    return given == infiniband_environment || given.contains('/') || given.starts_with('.') || is_list(given) ||
           same_ignoring_case(given, "Dockerfile") || dockerfile_in(os::absolute_path(given, folder));
}

Result<Definition> read_definition(const std::string& given, const std::string& folder) {
    if (given == infiniband_environment)
        return Definition{.source = given,
                          .context = {{"Dockerfile", std::string(infiniband_dockerfile)}},
                          .dockerfile = "Dockerfile"};
    return about("the environment " + given, read_path(plain_path(os::absolute_path(given, folder))));
}

Result<> check_environment_name(const std::string& name) {
    const auto lower = lowercase(name);
    if (name.empty() || name.size() > 255 || std::isalnum(static_cast<unsigned char>(name[0])) == 0 ||
        lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos)
        return fail(Fault::Input, fmt("'{}' cannot name an environment: use letters, digits, - _ and .", name));
    if (lower.starts_with("azureml-") || lower.starts_with("microsoft") || name == active_environment ||
        is_definition(name, "/dev/null"))
        return fail(
            Fault::Input,
            fmt("'{}' cannot name an environment, since it means something else to Azure or to --environment", name));
    return {};
}

Result<azure::EnvironmentVersion> register_definition(azure::Workspace& workspace, const Definition& definition,
                                                      const std::string& name) {
    const azure::Environments environments(workspace);
    const auto hash = definition.hash();
    azure::EnvironmentVersion own{name.empty() ? "stint-" + hash : name};
    const auto latest = TRY(environments.find_latest(own.name));
    const auto& tags = azure::at(latest, "properties.tags");
    if (tags.is_object() && tags.value("stint.content", azure::Json()) == hash)
        return azure::EnvironmentVersion{own.name, azure::text_at(latest, "name")};
    own.version = latest.is_null() ? "1" : TRY(environments.next_version(own.name));
    TRY(environments.put(own, TRY(properties_of(workspace, definition, hash))));
    return own;
}

} // namespace stint::software
