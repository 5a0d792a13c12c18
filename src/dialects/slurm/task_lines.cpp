#include "dialects/slurm/task_lines.hpp"

#include "core/text.hpp"

namespace stint::slurm {

std::string LineBuffer::add(std::string_view bytes) {
    constexpr std::size_t longest_line = 1U << 16U;
    const auto whole = bytes.rfind('\n') + 1;
    if (whole > 0) return std::exchange(partial_, bytes.substr(whole)) += bytes.substr(0, whole);
    partial_ += bytes;
    return partial_.size() > longest_line ? rest() : "";
}

std::string labelled(std::string_view lines, std::uint32_t task, std::uint32_t tasks) {
    if (lines.empty()) return "";
    if (lines.ends_with('\n')) lines.remove_suffix(1);
    const auto label = fmt("{:>{}}: ", task, std::to_string(tasks - 1).size());
    std::string text;
    for (const auto line : split(lines, '\n')) text.append(label).append(line) += '\n';
    return text;
}

} // namespace stint::slurm
