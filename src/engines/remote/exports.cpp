#include "engines/remote/exports.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

constexpr std::string_view host_names =
    "_ home user logname username shell shlvl pwd oldpwd tmpdir tmp temp hostname host hosttype ostype machtype mail "
    "display term colorterm editor visual pager browser ps1 ps2 prompt_command bash_env env lang language sty "
    "pythonhome pythonstartup pythonuserbase perl5lib goroot gobin r_libs r_libs_user cc cxx fc cflags cxxflags "
    "cppflags ldflags subscription ci_resource_group ci_workspace cuda_visible_devices ls_colors krb5ccname "
    "kubeconfig default_identity_client_id loadedmodules _lmfiles_ moduleshome bash_func_module%% bash_func_ml%% "
    "bash_func__module_raw%% bash_func_which%% imds_endpoint obo_endpoint arm_cloud_metadata_url node_extra_ca_certs";
constexpr std::string_view host_prefixes =
    "stint_ azure_ azureml_ az_batch msi_ identity_ appsetting_ amlhpc_ aws_ google_ gcp_ ld_ dyld_ xdg_ ssh_ ssl_ "
    "sudo_ dbus_ gpg_ gnome_ kde_ gtk_ qt_ wayland_ desktop_ wsl tmux term_ vscode_ jupyter_ jpy_ lc_ histfile "
    "histsize histcontrol histtime lessopen lessclose conda _conda _ce_ mamba_ virtual_env pyenv_ nvm_ lmod_ __lmod "
    "_moduletable modules_ docker_ pip_ npm_ git_ github_ nvidia_";
constexpr std::string_view host_suffixes = "path _home _proxy _ca_bundle _sock _socket";
// These are the job's own, though they end as a search path does.
constexpr std::string_view own_suffixes = "_path";
constexpr std::string_view search_paths =
    "library_path include_path config_path prefix_path gem_path node_path load_path";

constexpr std::string_view secret_parts =
    "secret passw passphrase credential apikey connection_string connectionstring";
constexpr std::string_view secret_words =
    "token key pass pwd pat auth authorization sas cookie session dsn webhook private cert";
constexpr std::string_view secret_marks = "-----BEGIN AccountKey= SharedAccessKey= &sig= ?sig=";
constexpr std::string_view secret_leads = "eyJ ghp_ gho_ github_pat_ glpat- hf_ sk- xoxb- xoxp- AKIA AIza";
constexpr std::size_t shortest_token = 20;

bool any_word(std::string_view words, const auto& test) { return std::ranges::any_of(split(words, ' '), test); }

bool is_host_specific(const std::string& name) {
    const auto ends = [&](auto suffix) { return name.ends_with(suffix); };
    return any_word(host_names, [&](auto known) { return name == known; }) ||
           any_word(host_prefixes, [&](auto prefix) { return name.starts_with(prefix); }) ||
           any_word(search_paths, ends) || (any_word(host_suffixes, ends) && !any_word(own_suffixes, ends));
}

bool has_password(std::string_view value) {
    const auto scheme = value.find("://");
    return scheme != std::string_view::npos && cut(value.substr(scheme + 3), '/').head.contains('@');
}

bool looks_secret(const std::string& name, std::string_view value) {
    const auto words = split(name, '_');
    return any_word(secret_parts, [&](auto part) { return name.contains(part); }) || name.ends_with("token") ||
           any_word(secret_words, [&](auto word) { return std::ranges::contains(words, word); }) ||
           any_word(secret_marks, [&](auto mark) { return value.contains(mark); }) || has_password(value) ||
           (value.size() >= shortest_token &&
            any_word(secret_leads, [&](auto lead) { return value.starts_with(lead); }));
}

} // namespace

bool stays_behind(std::string_view name, std::string_view value) {
    const auto lower = lowercase(name);
    return is_host_specific(lower) || looks_secret(lower, value);
}

Words withhold(Inheritance& inheritance, const Words& named) {
    Words withheld;
    std::erase_if(inheritance.environment, [&](const Environment::value_type& variable) {
        const auto& [name, value] = variable;
        if (std::ranges::contains(named, name) || name == "SLURM_EXPORT_ENV" || !stays_behind(name, value))
            return false;
        withheld.push_back(name);
        return true;
    });

    inheritance.limits.clear(); // a laptop's would hobble a large node
    return withheld;
}

} // namespace stint::engines::remote
