// A .stintignore, whose first line is also the path that is judged.
#include "files/ignore_rules.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    files::IgnoreRules rules;
    if (!accepted(rules.add(text, "sub/", ".stintignore"))) return;
    const auto path = cut(text, '\n').head;
    // What holds for a file holds for a folder, and rules reach nothing outside their own.
    require(!rules.judge(fmt("sub/{}", path), false) || rules.judge(fmt("sub/{}", path), true));
    require(!rules.judge(fmt("other/{}", path), true));
}

} // namespace stint::fuzz
