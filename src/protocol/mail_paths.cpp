#include "protocol/mail_paths.hpp"
#include "core/enum_table.hpp"

#include <algorithm>
#include <charconv>

namespace stint::protocol {
namespace {

constexpr EnumTable<ReportName::Kind> report_kinds{{ReportName::Kind::Output, "output"},
                                                   {ReportName::Kind::State, "state"},
                                                   {ReportName::Kind::Worker, "worker"},
                                                   {ReportName::Kind::Request, "request"}};
constexpr EnumTable<QueueEntry::Kind> entry_kinds{{QueueEntry::Kind::Open, "open"},
                                                  {QueueEntry::Kind::Standby, "standby"},
                                                  {QueueEntry::Kind::Claim, "claim"},
                                                  {QueueEntry::Kind::End, "end"}};

} // namespace

std::optional<ReportName> ReportName::parse(std::string_view name) {
    const auto parts = split(name, '.');
    if (parts.size() != 4) return std::nullopt;
    const auto source = parse_number<std::uint32_t>(parts[0]);
    const auto life = parse_number<std::uint32_t>(parts[1]);
    const auto number = parse_number<std::uint32_t>(parts[2]);
    const auto kind = report_kinds.find(parts[3]);
    if (!source || !life || !number || !kind) return std::nullopt;
    return ReportName{*source, *life, *number, *kind};
}

std::string ReportName::text() const { return fmt("{}.{}.{}.{}", source, life, number, report_kinds[kind]); }

std::optional<QueueEntry> QueueEntry::parse(std::string_view blob) {
    const auto [offer, rest] = cut(blob.substr(blob.rfind('/') + 1), '.');
    const auto [word, number] = cut(rest.value_or(""), '.');
    const auto kind = entry_kinds.find(word);
    const auto share = parse_number<std::uint32_t>(number.value_or("0"));
    if (!kind || !share) return std::nullopt;
    return QueueEntry{offer, *kind, *share};
}

WorkerId WorkerId::parse(std::string_view text) {
    const auto [allocation, index] = cut(text, '_');
    return {std::string(allocation), index.and_then(parse_number<std::uint32_t>).value_or(0)};
}

std::string offer_name(std::string_view like, JobId id, Instant now) {
    const auto ledger = cut(cut(like, '-').tail.value_or(""), '-').head;
    return fmt("stint-{}-{}-{:x}", ledger, to_string(id), now.time_since_epoch().count());
}

Instant time_of_offer(std::string_view name) {
    const auto text = name.substr(name.rfind('-') + 1);
    std::int64_t count = 0;
    std::from_chars(text.data(), std::to_address(text.end()), count, 16);
    return Instant(Duration(count));
}

} // namespace stint::protocol
