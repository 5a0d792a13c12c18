#include "manage/config_edit.hpp"

#include "azure/json.hpp"
#include "core/saved_text.hpp"
#include "os/files.hpp"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>

namespace stint::manage {
namespace {

// JSON's escapes are TOML's too.
std::string setting(std::string_view key, const std::string& value) {
    return fmt("{} = {}", key, azure::json_text(value));
}

// Without its blanks, quotes and comment.
std::string bare(std::string_view line) {
    std::string text(cut(line, '#').head);
    std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t' || letter == '"' || letter == '\''; });
    return text;
}

bool is_heading(const std::string& line) { return bare(line).starts_with("[clusters"); }

} // namespace

Result<ConfigEdit> ConfigEdit::open(const std::string& path) {
    ConfigEdit edit;
    std::error_code ignored;
    edit.path_ = os::read_link(path) ? std::filesystem::weakly_canonical(path, ignored).string()
                                     : path; // dotfiles are often links
    TRY(os::make_directories(os::parent_directory(path), 0700));
    edit.lock_ = TRY(os::open_file(os::parent_directory(path), O_RDONLY | O_DIRECTORY));
    flock(edit.lock_.get(), LOCK_EX);
    const auto text = os::exists(path) ? TRY(os::read_file(path, limits::list_bytes)) : "";
    edit.before_ = TRY(controller::parse_config(text, path));
    if (text.contains("\r\n")) edit.line_end_ = "\r\n";
    const auto plain = TRY(saved_text(text));
    for (const auto line : split(plain, '\n')) edit.lines_.emplace_back(line);
    if (!edit.lines_.empty() && edit.lines_.back().empty()) edit.lines_.pop_back();
    return edit;
}

void ConfigEdit::add_cluster(const std::string& name,
                             const std::vector<std::pair<std::string, std::string>>& settings) {
    if (!lines_.empty() && !lines_.back().empty()) lines_.emplace_back();
    lines_.push_back(fmt("[clusters.{}]", name));
    for (const auto& [key, value] : settings) {
        if (!value.empty()) lines_.push_back(setting(key, value));
    }
}

void ConfigEdit::remove_cluster(const std::string& name) {
    bool inside = false;
    // Comments stay, since it cannot be told what they are about.
    std::erase_if(lines_, [&](const std::string& line) {
        if (is_heading(line))
            inside = bare(line) == fmt("[clusters.{}]", name) || bare(line).starts_with(fmt("[clusters.{}.", name));
        return inside && !bare(line).empty();
    });
    const auto both_blank = [](const auto& left, const auto& right) { return left.empty() && right.empty(); };
    lines_.erase(std::ranges::unique(lines_, both_blank).begin(), lines_.end());
    if (!lines_.empty() && lines_.back().empty()) lines_.pop_back();
}

void ConfigEdit::set_default(const std::string& name) {
    const auto top = std::ranges::find_if(lines_, is_heading);
    const auto old =
        std::find_if(lines_.begin(), top, [](const auto& line) { return bare(line).starts_with("default="); });
    const auto fresh = name.empty() ? "" : setting("default", name);
    if (old == top) {
        if (!name.empty()) lines_.insert(lines_.begin(), fresh);
        return;
    }
    const auto comment = old->substr(trim(cut(*old, '#').head).size() + old->find_first_not_of(blanks));
    *old = trim(fresh + comment);
    if (old->empty()) lines_.erase(old);
}

Result<> ConfigEdit::save(const std::function<bool(const controller::Config&)>& is_right) const {
    const auto text = join(lines_, line_end_) + line_end_;
    if (const auto after = controller::parse_config(text, path_); !after || !is_right(*after))
        return fail(Fault::System, fmt("{} is laid out in a way that this command cannot change", path_),
                    "it was left as it is: edit it by hand");
    return os::write_file_durably(path_, text);
}

} // namespace stint::manage
