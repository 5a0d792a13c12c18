#include "offers/exports.hpp"

#include <algorithm>

namespace stint::offers {
namespace {

// A node has its own.
constexpr std::string_view replaced_names =
    "_ home user logname username shell shlvl pwd oldpwd tmpdir hostname hosttype ostype machtype path term lang "
    "cuda_visible_devices";
constexpr std::string_view host_names =
    "display colorterm editor visual pager browser ps1 ps2 prompt_command bash_env sty tmux tmux_pane term_program "
    "term_program_version term_session_id pythonhome pythonstartup pythonuserbase goroot gobin cc cxx cflags "
    "cxxflags cppflags ldflags subscription ci_resource_group ci_workspace ls_colors krb5ccname kubeconfig "
    "default_identity_client_id loadedmodules _lmfiles_ moduleshome modules_cmd bash_func_module%% bash_func_ml%% "
    "bash_func__module_raw%% bash_func_which%% imds_endpoint obo_endpoint arm_cloud_metadata_url node_extra_ca_certs "
    "msi_endpoint identity_endpoint identity_header identity_server_thumbprint http_proxy https_proxy all_proxy "
    "ftp_proxy no_proxy curl_ca_bundle requests_ca_bundle aws_ca_bundle ssl_cert_file ssl_cert_dir ld_preload ld_audit "
    "lc_all lc_ctype lc_collate lc_messages lc_monetary lc_numeric lc_time lc_name lc_address lc_paper lc_telephone "
    "lc_measurement lc_identification lc_terminal histfile histfilesize histsize histcontrol histtimeformat lessopen "
    "lessclose git_dir git_work_tree git_index_file git_askpass git_ssh git_ssh_command git_exec_path git_editor "
    "git_pager docker_host docker_config docker_cert_path desktop_session session_manager kde_full_session "
    "mamba_exe mamba_root_prefix conda_prefix conda_exe conda_python_exe conda_default_env conda_shlvl "
    "conda_prompt_modifier google_application_credentials aws_shared_credentials_file";
constexpr std::string_view host_prefixes =
    "stint_ azure_ azureml_ az_batch appsetting_ amlhpc_ dyld_ xdg_ ssh_ sudo_ dbus_ gpg_agent gnome_ kde_session gtk_ "
    "qt_ wayland_ wsl vscode_ jupyter_ jpy_ conda_prefix_ conda_backup_ _conda _ce_ virtual_env pyenv_ nvm_ lmod_ "
    "__lmod __modules _moduletable git_config pip_ npm_ nvidia_";
constexpr std::string_view own_prefixes = "azure_storage_ azure_openai_";
// These are this machine's when they name a place on it. TEMP may be a temperature.
constexpr std::string_view place_names =
    "tmp temp env mail fc java_home jdk_home cuda_home cuda_path cudnn_home rocm_home rocm_path mpi_home cargo_home "
    "rustup_home gradle_home maven_home m2_home spark_home hadoop_home android_home pnpm_home gem_home poetry_home "
    "r_home hf_home torch_home keras_home";
constexpr std::string_view search_paths =
    "pythonpath manpath infopath classpath gopath cpath fpath modulepath cdpath matlabpath perl5lib r_libs r_libs_user "
    "gem_path node_path julia_depot_path";
constexpr std::string_view search_path_endings = "library_path include_path pkg_config_path prefix_path load_path";

// The value is a secret whatever else the name says, unless it is a small number or the like.
constexpr std::string_view secret_parts =
    "passw passphrase apikey api_key access_key account_key private_key secret_key connection_string connectionstring";
constexpr std::string_view secret_words = "secret secrets credential credentials creds";
constexpr std::string_view password_endings = "pw pwd pass";
// A name that ends so may be a secret's.
constexpr std::string_view doubtful_words = "token key pat auth authorization sas cookie session dsn webhook cert";
// It is, after one of these.
constexpr std::string_view service_words =
    "api access auth bearer refresh hf hub huggingface github gh gitlab git slack bot ci npm pypi vault sas wandb "
    "openai aws azure gcp storage ssh deploy license licence encryption signing";
// It is not, after one of these.
constexpr std::string_view everyday_words =
    "eos bos pad unk sep cls mask start end stop special seed random rng sort label text input output target primary "
    "join group partition row column metric data image cache config";
constexpr std::string_view secret_marks = "-----BEGIN AccountKey= SharedAccessKey= &sig= ?sig=";
constexpr std::string_view secret_leads = "eyJ ghp_ gho_ ghs_ github_pat_ glpat- hf_ sk- xoxb- xoxp- AKIA ASIA AIza";
constexpr std::size_t shortest_token = 20;

bool any_word(std::string_view words, const auto& test) { return std::ranges::any_of(split(words, ' '), test); }
bool is_among(std::string_view word, std::string_view words) { return std::ranges::contains(split(words, ' '), word); }
bool has_only(std::string_view text, std::string_view letters) { return text.find_first_not_of(letters) == text.npos; }

bool has_password(std::string_view value) {
    const auto scheme = value.find("://");
    return scheme != std::string_view::npos && cut(value.substr(scheme + 3), '/').head.contains('@');
}

bool is_a_setting(std::string_view value) {
    return (value.size() <= 3 && has_only(value, digits)) ||
           is_among(lowercase(value), "true false yes no on off none");
}

// Long and without a break, with digits among its letters.
bool looks_random(std::string_view value) {
    const auto is_mixed = [](const std::string& run) {
        return run.size() >= 16 && run.find_first_of(digits) != run.npos && !has_only(run, digits);
    };
    return !value.starts_with('/') && std::ranges::any_of(split_list(value, " .,:_"), is_mixed);
}

bool is_plain(std::string_view value) {
    constexpr std::string_view word_letters = "abcdefghijklmnopqrstuvwxyz_";
    return value.size() < 8 || value.starts_with('/') || value.starts_with('<') || value.starts_with('[') ||
           (value.size() <= 12 && (has_only(value, digits) || has_only(value, word_letters)));
}

bool is_search_path(const std::string& name) {
    return is_among(name, search_paths) || any_word(search_path_endings, [&](auto end) { return name.ends_with(end); });
}

bool is_on_node(std::string_view path, const JobSpec& spec) {
    const auto& prefix = spec.cloud.software.prefix;
    return !path.starts_with('/') || spec.shares(path) || (!prefix.empty() && Mount{prefix}.holds(plain_path(path))) ||
           (spec.cloud.mover == DataMover::Sync && !spec.cloud.is_home_folder &&
            Mount{plain_path(spec.work_dir)}.holds(plain_path(path)));
}

bool mentions(std::string_view line, std::string_view name) {
    const auto is_of_a_word = [&](std::size_t at) {
        return at < line.size() && (std::isalnum(static_cast<unsigned char>(line[at])) != 0 || line[at] == '_');
    };
    for (auto at = line.find(name); at != std::string_view::npos; at = line.find(name, at + 1)) {
        if (!is_of_a_word(at - 1) && !is_of_a_word(at + name.size())) return true;
    }
    return false;
}

} // namespace

bool looks_secret(std::string_view name, std::string_view value) {
    if (any_word(secret_marks, [&](auto mark) { return value.contains(mark); }) || has_password(value) ||
        (value.size() >= shortest_token && any_word(secret_leads, [&](auto lead) { return value.starts_with(lead); })))
        return true;
    const auto plain = lowercase(name);
    const auto words = split_list(plain, "_");
    if (words.empty() || is_a_setting(value)) return false;
    const auto has_word_of = [&](std::string_view list) {
        return std::ranges::any_of(words, [&](const auto& word) { return is_among(word, list); });
    };
    const auto& last = words.back();
    if (is_among(last, "file dir path") && value.contains('/')) return false; // it only says where one is
    if (any_word(secret_parts, [&](auto part) { return plain.contains(part); }) || has_word_of(secret_words) ||
        is_among(last, password_endings))
        return true;
    if (!is_among(last, doubtful_words) && !last.ends_with("token"))
        return (has_word_of(doubtful_words) || has_word_of(password_endings)) && looks_random(value);
    if (has_word_of(service_words) && words.size() > 1) return true;
    return has_word_of(everyday_words) || last == "session" ? looks_random(value) : !is_plain(value);
}

bool is_of_this_machine(std::string_view name, std::string_view value, const JobSpec& spec) {
    const auto plain = lowercase(name);
    const auto begins = [&](auto prefix) { return plain.starts_with(prefix); };
    if (is_among(plain, place_names) || is_search_path(plain))
        return !std::ranges::all_of(split(value, ':'), [&](auto path) { return is_on_node(path, spec); });
    return is_among(plain, replaced_names) || is_among(plain, host_names) ||
           (any_word(host_prefixes, begins) && !any_word(own_prefixes, begins));
}

Words withhold(Inheritance& inheritance, const Words& named, const JobSpec& spec) {
    Words withheld;
    Environment kept;
    for (auto& [name, value] : inheritance.environment) {
        const bool is_named = std::ranges::contains(named, name) || name == "SLURM_EXPORT_ENV";
        const bool is_secret = !is_named && looks_secret(name, value);
        if (is_named || (!is_secret && !is_of_this_machine(name, value, spec))) {
            kept.emplace(name, std::move(value));
            continue;
        }
        withheld.push_back(name);
        auto folders = !is_secret && is_search_path(lowercase(name)) ? split_list(value, ":") : Words{};
        std::erase_if(folders, [&](const auto& path) { return !is_on_node(path, spec); });
        if (!folders.empty()) kept.emplace(name, join(folders, ":"));
    }
    inheritance.environment = std::move(kept);
    inheritance.limits.clear(); // a laptop's would hobble a large node
    return withheld;
}

Words mentioned_in(std::string_view script, const Words& withheld) {
    auto lines = split(script, '\n');
    std::erase_if(lines, [](auto line) { return trim(line).starts_with('#'); });
    Words mentioned;
    for (const auto& name : withheld) {
        const auto plain = lowercase(name);
        if (!is_among(plain, replaced_names) && !plain.starts_with("stint_") &&
            std::ranges::any_of(lines, [&](auto line) { return mentions(line, name); }))
            mentioned.push_back(name);
    }
    return mentioned;
}

} // namespace stint::offers
