#include "engines/remote/report_reading.hpp"

#include "os/requests.hpp"
#include "os/thread_pool.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

using ReportKind = protocol::ReportName::Kind;

constexpr std::uint64_t bytes_at_once = 256U << 20U;

struct Listed {
    std::string blob;
    std::string source;
    protocol::ReportName name;
    Bytes size;

    template <class Content> operator Received<Content>() const { return {blob, source, name}; }
};

using Stream = std::vector<Listed>; // of one share or worker, in order
using StreamsBySource = std::map<std::pair<std::string, std::uint32_t>, Stream>;

Cursor cursor_of(const Cursors& cursors, const Listed& report) {
    const auto& sources = cursors.at(report.source);
    const auto found = sources.find(report.name.source);
    return found == sources.end() ? Cursor{} : found->second;
}

// What can be read with no gap. A new life begins where the last one broke off.
void keep_readable(Stream& stream, Cursor cursor) {
    std::erase_if(stream, [&](const Listed& report) {
        const auto& name = report.name;
        if (name.number != (name.life == cursor.life ? cursor.number : 0)) return true;
        cursor = {name.life, name.number + 1};
        return false;
    });
}

bool is_urgent(const Stream& stream) {
    return std::ranges::any_of(stream, [](const Listed& report) { return report.name.kind == ReportKind::State; });
}

void choose_shares(StreamsBySource by_share, const Wanted& wanted, Reading& reading) {
    std::vector<Stream> streams;
    for (auto& [key, stream] : by_share) {
        keep_readable(stream, cursor_of(wanted.offers, stream.front()));
        if (!stream.empty()) streams.push_back(std::move(stream));
    }
    // Those that have been heard least go first.
    std::ranges::sort(streams, {},
                      [](const Stream& stream) { return std::pair(!is_urgent(stream), stream[0].name.number); });
    auto budget = wanted.output_budget;
    std::uint64_t bytes = 0;
    for (const auto& stream : streams) {
        const bool is_read = is_urgent(stream) || budget > 0;
        if (!is_urgent(stream) && is_read) --budget;
        for (const auto& report : stream) {
            if (is_read && bytes < bytes_at_once) reading.shares.push_back(report);
            else reading.behind.insert(report.source);
            bytes += is_read ? report.size.count : 0;
        }
    }
}

void choose_workers(const StreamsBySource& by_worker, Reading& reading) {
    for (const auto& [key, stream] : by_worker) {
        for (std::size_t at = 0; at < stream.size(); ++at) {
            const bool is_overtaken = at + 1 < stream.size() && stream[at + 1].name.life == stream[at].name.life;
            if (is_overtaken) reading.spent.push_back(stream[at].blob);
            else reading.workers.push_back(stream[at]);
        }
    }
}

template <class Content> Result<> read_all(os::Store& store, std::vector<Received<Content>>& reports) {
    return os::request_each(
        reports.size(),
        [&](std::size_t at) -> Result<> {
            reports[at].content = protocol::decode<Content>(TRY(store.get(reports[at].blob)));
            return {};
        },
        16);
}

} // namespace

Result<Reading> read_reports(Backend& backend, const Wanted& wanted) {
    auto& store = *TRY(backend.store());
    const auto prefix = backend.mail().reports();
    Reading reading;
    Stream listed;
    for (auto& [blob, size] : TRY(store.list(prefix))) {
        const auto [source, file] = cut(std::string_view(blob).substr(prefix.size()), '/');
        const auto name = file.and_then(protocol::ReportName::parse);
        const auto kind = name ? name->kind : ReportKind::Output;
        if (kind != ReportKind::Request && !wanted.offers.contains(source) && !wanted.allocations.contains(source))
            reading.unknown.insert(blob);
        else if (name && size.count != 0) // a mount may show a file before it is written
            listed.push_back({blob, std::string(source), *name, size});
    }
    std::ranges::sort(listed, {}, &Listed::name);
    StreamsBySource by_share;
    StreamsBySource by_worker;
    for (auto& report : listed) {
        const auto& name = report.name;
        const auto& cursors = name.kind == ReportKind::Worker ? wanted.allocations : wanted.offers;
        if (name.kind == ReportKind::Request) {
            if (!wanted.in_hand.contains(report.blob)) reading.requests.push_back(report);
        } else if (!cursors.contains(report.source)) {
            reading.unknown.insert(report.blob);
        } else if (Cursor{name.life, name.number} < cursor_of(cursors, report)) {
            reading.spent.push_back(report.blob);
        } else {
            (name.kind == ReportKind::Worker ? by_worker : by_share)[{report.source, name.source}].push_back(report);
        }
    }
    choose_shares(std::move(by_share), wanted, reading);
    choose_workers(by_worker, reading);
    TRY(os::in_parallel(
        3,
        [&](std::size_t part) {
            return part == 0   ? read_all(store, reading.shares)
                   : part == 1 ? read_all(store, reading.workers)
                               : read_all(store, reading.requests);
        },
        reading.shares.empty() || reading.workers.empty() ? 1 : 3));
    return reading;
}

} // namespace stint::engines::remote
