#include "projects/selection.hpp"

#include "core/limits.hpp"
#include "files/exclusions.hpp"
#include "files/ignore_rules.hpp"
#include "meter/pending_runs.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::projects {
namespace {

constexpr std::string_view own_rules = ".stintignore";
constexpr std::string_view git_rules = ".gitignore";

constexpr std::string_view as_tooling = "version control, environments and caches";
constexpr std::string_view as_secret = "may hold secrets";
constexpr std::string_view as_unreadable = "cannot be read";
constexpr std::string_view as_outside = "what links lead to outside the folder";

bool is_among_secrets(const std::string& target) {
    const auto parts = split(target, '/');
    return files::has_secret_name(parts.back(), false) ||
           std::ranges::any_of(parts, [](auto part) { return files::has_secret_name(part, true); });
}

class Selector {
public:
    explicit Selector(const SelectionTerms& terms) : terms_(&terms), real_root_(os::real_path(terms.folder)) {
        for (const auto& path : terms.left_out) left_out_.insert(os::real_path(path));
    }

    Result<Selection> run() {
        TRY(read_rules(""));
        const auto unreadable = files::walk(terms_->folder, std::bind_front(&Selector::visit, this));
        if (selection_.is_over_limit) return Selection{.is_over_limit = true};
        for (const auto& folder : TRY(unreadable)) stayed_[std::string(as_unreadable)].push_back("./" + folder);
        leave_older_results();
        for (auto& [reason, paths] : stayed_) {
            std::ranges::sort(paths, {},
                              [](const auto& path) { return std::pair(std::ranges::count(path, '/'), path); });
            selection_.stayed.push_back(fmt("not sent ({}): {}", reason, files::some_of(paths)));
        }
        return std::move(selection_);
    }

private:
    [[nodiscard]] std::string path_of(std::string_view path) const { return os::absolute_path(path, terms_->folder); }

    Result<> read_rules(const std::string& folder) {
        const bool is_below_own =
            std::ranges::any_of(with_own_rules_, [&](const auto& one) { return folder.starts_with(one); });
        for (const std::string_view name : {own_rules, std::string_view(".amlignore"), git_rules}) {
            const auto path = path_of(folder + std::string(name));
            if (const auto status = os::status_of(path); !status || !S_ISREG(status->st_mode)) continue;
            if (name == git_rules && is_below_own) break;
            if (name == own_rules) with_own_rules_.push_back(folder);
            const auto text = os::read_file(path, limits::ignore_file_bytes);
            if (!text) return fail(Fault::Refused, text.error().what);
            return about(path, rules_.add(*text, folder, name));
        }
        return {};
    }

    bool stays(const std::string& path, bool is_folder, std::string_view reason) {
        stayed_[std::string(reason)].push_back(is_folder ? path + '/' : path);
        return false;
    }

    [[nodiscard]] bool holds_results(const std::string& folder) const {
        for (auto below = terms_->origins.lower_bound(folder + '/');
             below != terms_->origins.end() && files::is_within(below->first, folder); ++below) {
            if (below->second.is_created) return true;
        }
        return false;
    }

    // A link to a file elsewhere goes as that file. One that a job made does not, or a job could fetch any file.
    void follow_link(Selected& link, bool is_a_jobs) {
        const auto target = os::real_path(path_of(link.path));
        const auto status = os::status_of(target);
        if (files::is_within(target, real_root_) || is_a_jobs) return;
        if (status && S_ISREG(status->st_mode) && !is_among_secrets(target)) link.status = *status;
        else stays(fmt("{} -> {}", link.path, target), false, as_outside);
    }

    Result<bool> visit(const std::string& path, const struct stat& status) {
        const bool is_folder = S_ISDIR(status.st_mode);
        if (!is_folder && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) return false;
        const auto ruled = files::name_before_keeping(path);
        const auto name = ruled.substr(ruled.rfind('/') + 1);
        if (name.starts_with(files::staging_prefix) || (is_folder && name == meter::pending_name) ||
            (is_folder && left_out_.contains(os::absolute_path(path, real_root_))))
            return false;
        const auto origin = terms_->origins.find(path);
        const bool is_a_jobs = origin != terms_->origins.end() && origin->second.is_created;
        Selected file{path, status, is_a_jobs && origin->second.describes(status)};
        const auto verdict = rules_.judge(ruled, is_folder);
        const bool is_asked_for = verdict && verdict->keeps && verdict->source == own_rules;
        if (files::is_version_control(name) || (!is_asked_for && files::exclusion_of(path_of(ruled), is_folder)))
            return stays(path, is_folder, as_tooling);
        const bool may_be_secret = !is_asked_for && (!file.is_result || origin->second.was_edited || is_folder);
        if (may_be_secret && files::has_secret_name(name, is_folder)) return stays(path, is_folder, as_secret);

        const bool is_ignored = verdict && !verdict->keeps;
        if (is_ignored || only_results_.contains(os::parent_directory(path))) {
            const auto source = is_ignored ? verdict->source : git_rules;
            if (source != git_rules || !(is_a_jobs || (is_folder && holds_results(path))))
                return stays(path, is_folder, fmt("listed in {}", source));
            if (is_folder) only_results_.insert(path);
        }
        if (S_ISLNK(status.st_mode)) follow_link(file, is_a_jobs);
        if (S_ISREG(file.status.st_mode) && !terms_->is_known(path, file.status)) {
            if (access(path_of(path).c_str(), R_OK) != 0) return stays(path, false, as_unreadable);
            if (may_be_secret && files::holds_private_key(path_of(path), file.status))
                return stays(path, false, as_secret);
        }
        if (is_folder && !only_results_.contains(path)) TRY(read_rules(path + '/'));
        return add(std::move(file));
    }

    Result<bool> add(Selected file) {
        if (!file.is_result) {
            own_bytes_ += S_ISREG(file.status.st_mode) ? files::Stamp::of(file.status).size : 0;
            selection_.is_over_limit = own_bytes_ > limits::folder_bytes || ++own_files_ > limits::folder_files;
            if (selection_.is_over_limit) return fail(Fault::Refused, "");
        }
        selection_.files.push_back(std::move(file));
        return true;
    }

    // Results pile up, and every node would fetch them all. Those of the jobs that one waited for are the newest.
    void leave_older_results() {
        auto& all = selection_.files;
        const auto results = std::ranges::partition(
            all, [](const Selected& file) { return !file.is_result || !S_ISREG(file.status.st_mode); });
        std::ranges::sort(results, std::greater(),
                          [](const auto& file) { return files::Stamp::of(file.status).modified; });
        std::uint64_t bytes = 0;
        std::size_t count = 0;
        const auto older = std::ranges::remove_if(results, [&](const Selected& file) {
            const auto size = files::Stamp::of(file.status).size;
            if (bytes + size > limits::result_bytes || count == limits::folder_files)
                return !stays(file.path, false,
                              fmt("results past the newest {} GiB or {} files", limits::result_bytes >> 30U,
                                  limits::folder_files));
            bytes += size;
            ++count;
            return false;
        });
        all.erase(older.begin(), older.end());
    }

    const SelectionTerms* terms_;
    std::string real_root_;
    std::set<std::string> left_out_;
    files::IgnoreRules rules_;
    Words with_own_rules_;
    std::set<std::string> only_results_; // folders that git ignores
    std::map<std::string, Words> stayed_;
    Selection selection_;
    std::uint64_t own_bytes_ = 0;
    std::size_t own_files_ = 0;
};

} // namespace

Result<Selection> select_files(const SelectionTerms& terms) { return Selector(terms).run(); }

Result<Selection> select_software(const std::string& folder, const std::function<bool(const std::string& path)>& goes) {
    Selection selection;
    std::uint64_t bytes = 0;
    const auto unreadable =
        TRY(files::walk(folder, [&](const std::string& path, const struct stat& status) -> Result<bool> {
            if (!goes(path) || (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)))
                return false;
            selection.files.push_back({path, status});
            bytes += files::Stamp::of(status).size;
            if (bytes <= limits::software_bytes && selection.files.size() <= limits::software_files) return true;
            return fail(Fault::Refused, fmt("{} is over the limit of {} GiB or {} files", folder,
                                            limits::software_bytes >> 30U, limits::software_files));
        }));
    if (!unreadable.empty())
        selection.stayed.push_back(fmt("not sent ({}): {}", as_unreadable, files::some_of(unreadable)));
    return selection;
}

bool is_home_or_system_folder(const std::string& folder, const std::string& home) {
    const auto real = os::real_path(folder);
    return std::ranges::any_of(
        Words{home, os::current_user().home, "/tmp", "/var/tmp", "/usr/bin", "/etc"},
        [&](const auto& one) { return !one.empty() && files::is_within(os::real_path(one), real); });
}

} // namespace stint::projects
