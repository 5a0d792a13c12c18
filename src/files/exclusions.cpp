#include "files/exclusions.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace stint::files {
namespace {

using namespace std::string_view_literals;

constexpr std::array version_control{".git"sv, ".hg"sv, ".svn"sv, ".bzr"sv, ".jj"sv};
constexpr std::array environments{".venv"sv, "venv"sv, ".tox"sv, ".nox"sv, ".pixi"sv, "node_modules"sv, ".cache"sv};
constexpr std::array caches{"__pycache__"sv, ".mypy_cache"sv, ".pytest_cache"sv, ".ruff_cache"sv,
                            ".ipynb_checkpoints"sv};

constexpr std::array secret_folders{".ssh"sv, ".aws"sv, ".azure"sv, ".gnupg"sv, ".kube"sv, ".docker"sv, ".secrets"sv};
constexpr std::array secret_files{".envrc"sv,  ".netrc"sv,      "_netrc"sv,      ".pgpass"sv,
                                  ".pypirc"sv, ".npmrc"sv,      ".renviron"sv,   ".git-credentials"sv,
                                  ".s3cfg"sv,  "kaggle.json"sv, "rclone.conf"sv, "kubeconfig"sv};
constexpr std::array secret_endings{".env"sv, ".pem"sv, ".key"sv,      ".p12"sv,
                                    ".pfx"sv, ".jks"sv, ".keystore"sv, ".ppk"sv};
constexpr std::array key_names{"id_rsa"sv, "id_dsa"sv, "id_ecdsa"sv, "id_ed25519"sv};
// With any of the endings that follow, so that credentials.py goes.
constexpr std::array secret_stems{"credentials"sv, "secrets"sv,         "secret"sv,
                                  "token"sv,       "service-account"sv, "service_account"sv};
constexpr std::array settings_endings{""sv, "json"sv, "yaml"sv, "yml"sv, "toml"sv, "ini"sv, "cfg"sv, "txt"sv};
constexpr std::array sample_endings{".example"sv, ".sample"sv, ".template"sv, ".pub"sv};

constexpr std::string_view jobs_mark = ".job-";
constexpr std::string_view others_mark = ".before-job-";

} // namespace

bool is_version_control(std::string_view name) {
    return name.starts_with('.') &&
           std::ranges::any_of(version_control, [&](auto known) { return same_ignoring_case(name, known); });
}

std::optional<Exclusion> exclusion_of(const std::string& path, bool is_folder) {
    const auto name = std::string_view(path).substr(path.rfind('/') + 1);
    if (is_version_control(name)) return Exclusion::VersionControl;
    if (!is_folder) return std::nullopt;
    if (std::ranges::contains(caches, name) || name.starts_with(staging_prefix)) return Exclusion::Cache;
    if (std::ranges::contains(environments, name) || os::exists(path + "/pyvenv.cfg") ||
        os::exists(path + "/conda-meta"))
        return Exclusion::Environment;
    return std::nullopt;
}

bool has_secret_name(std::string_view name, bool is_folder) {
    const auto plain = lowercase(name);
    if (is_folder) return std::ranges::contains(secret_folders, plain);
    const auto ends = [&](auto ending) { return plain.ends_with(ending); };
    if (std::ranges::any_of(sample_endings, ends)) return false;
    const auto [stem, ending] = cut(std::string_view(plain).substr(plain.starts_with('.') ? 1 : 0), '.');
    return std::ranges::contains(secret_files, plain) || plain.starts_with(".env.") ||
           std::ranges::any_of(secret_endings, ends) ||
           std::ranges::any_of(key_names, [&](auto key) { return plain.starts_with(key); }) ||
           (std::ranges::contains(secret_stems, stem) && std::ranges::contains(settings_endings, ending.value_or("")));
}

bool holds_private_key(const std::string& path, const struct stat& status) {
    constexpr off_t largest_key = 16 << 10;
    if (status.st_size > largest_key) return false;
    const auto text = os::read_file(path, largest_key).value_or("");
    // Not anywhere in the file, or a program that handles keys would stay behind.
    return (text.starts_with("-----BEGIN ") && text.contains("PRIVATE KEY")) ||
           (text.starts_with('{') && text.contains("\"private_key\"") && text.contains("PRIVATE KEY-----"));
}

std::string kept_name(std::string_view name, bool was_a_jobs, std::string_view job, int repeat) {
    const auto ending = fmt("{}{}{}", was_a_jobs ? jobs_mark : others_mark, job, repeat > 1 ? fmt("-{}", repeat) : "");
    return fmt("{}{}", name.substr(0, NAME_MAX - ending.size()), ending);
}

std::string_view name_before_keeping(std::string_view name) {
    for (auto dot = name.rfind('.'); dot != std::string_view::npos && dot != 0; dot = name.rfind('.')) {
        const auto ending = name.substr(dot);
        if (ending.contains('/') || !(ending.starts_with(jobs_mark) || ending.starts_with(others_mark))) break;
        name = name.substr(0, dot);
    }
    return name;
}

} // namespace stint::files
