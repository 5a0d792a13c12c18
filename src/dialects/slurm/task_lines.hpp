// The output of several tasks, line by line.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace stint::slurm {

// Holds back a line until it is whole, so that tasks do not break into each other's.
class LineBuffer {
public:
    // Gives the lines that are now whole. A very long one is given in pieces.
    std::string add(std::string_view bytes);
    std::string rest() { return std::exchange(partial_, {}); }

private:
    std::string partial_;
};

// As --label has them: each line after its task's number, and ended.
std::string labelled(std::string_view lines, std::uint32_t task, std::uint32_t tasks);

} // namespace stint::slurm
