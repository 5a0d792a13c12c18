#include "report/archive.hpp"

#include "os/files.hpp"
#include "report/hdf5_writer.hpp"
#include "report/result_file.hpp"
#include "results/draft.hpp"
#include "results/lookup.hpp"
#include "results/metrics.hpp"
#include "results/names.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <fcntl.h>
#include <unistd.h>

namespace stint::report {
namespace {

using namespace results;

// If the archive is a link, it is the file behind it that must be replaced.
std::string behind_links(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    return os::read_link(path) && realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

Result<> copy_into(const Draft& draft, const std::string& path) {
    const auto source = TRY(os::open_file(path, O_RDONLY));
    // The file system shares the blocks, if it can. Whatever it leaves is copied plainly.
    while (copy_file_range(source.get(), nullptr, draft.descriptor(), nullptr, 1U << 30U, 0) > 0) {}
    while (true) {
        errno = 0;
        const auto piece = os::read_some(source.get());
        if (!piece) continue;
        if (piece->empty()) return errno == 0 ? Result<>() : os::system_error("read", path);
        TRY(draft.write(*piece));
    }
}

const Node* stored_twin(const Node& app, const Node& run) {
    const auto key_of = [](const Node& node) { return attribute_text(node, attribute::run_key); };
    const auto twin = std::ranges::find(app.children, key_of(run), key_of);
    return key_of(run).empty() || twin == app.children.end() ? nullptr : &*twin;
}

void add_run(Node& app, Node run) {
    Words taken;
    for (const auto& earlier : app.children) taken.push_back(earlier.id);
    run.id = unused_run_id(safe_name(run.id), taken);
    // Runs are stored as they end, which need not be the order in which they began.
    const std::string began(attribute_text(run, "execution_dt"));
    if (const auto first = attribute_text(app, "creation_dt"); first.empty() || (!began.empty() && began < first))
        app.attributes["creation_dt"] = began;
    if (began >= attribute_text(app, "last_execution_dt")) app.attributes["last_execution_dt"] = began;
    const bool pools = can_pool(app, run);
    if (pools) pool_statistics(app, run);
    app.children.push_back(std::move(run));
    if (!pools) summarise_rounds(app);
}

Result<> save(const Node& app, const std::string& path, bool is_new) {
    // Under the folder's lock one name will do, and the draft of a killed writer is cleared by the next.
    auto draft = TRY(Draft::begin(behind_links(path)));
    if (is_new) {
        TRY(write_hdf5(draft.path(), path, app));
    } else {
        TRY(copy_into(draft, path));
        TRY(append_hdf5(draft.path(), path, app));
    }
    return draft.publish_durably();
}

} // namespace

Result<Node> store_run(const std::string& folder, const std::string& app, Node run, Format format) {
    const auto name = safe_name(app);
    const auto path = export_path(name, {}, Format::Hdf5, folder);
    const bool is_new = !os::exists(path) && errno == ENOENT;
    auto all = is_new ? Node{.id = name} : TRY(load_outline(path));
    // This costs a millisecond for each earlier round, so it is left for files that others have changed.
    if (!is_new && !can_pool(all, run)) all = TRY(load_outline(path, Outline::WithMetrics));

    const auto* twin = stored_twin(all, run);
    const auto place = twin != nullptr ? static_cast<std::size_t>(twin - all.children.data()) : all.children.size();
    if (twin != nullptr) {
        run.id = twin->id;
        all.children[place] = std::move(run);
    } else {
        add_run(all, std::move(run));
        TRY(save(all, path, is_new));
    }

    all.id = name; // the file may have been renamed
    auto& stored = all.children[place];
    if (format == Format::Json && all.children.size() > 1) {
        auto whole = TRY(load_all_runs(path));
        whole.id = name;
        TRY(write_export(whole, stored.id, format, folder));
    } else if (format != Format::Hdf5) {
        TRY(write_export(all, stored.id, format, folder));
    }
    return std::move(stored);
}

} // namespace stint::report
