#include "dialects/pbs/resource_list.hpp"

#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/limits.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"

#include <algorithm>
#include <array>

namespace stint::pbs {
namespace {

using enum Selection::Arrangement;

enum class Holds : std::uint8_t { Count, Size, Time, Niceness, Switch, Text };
// A chunk's resource that is given for the whole job is the older way to ask for one chunk.
enum class Scope : std::uint8_t { Job, Chunk };

struct Known {
    std::string_view name;
    Holds holds;
    Scope scope = Scope::Job;
};

constexpr auto known_resources = std::to_array<Known>({
    {"ncpus", Holds::Count, Scope::Chunk},
    {"ngpus", Holds::Count, Scope::Chunk},
    {"mpiprocs", Holds::Count, Scope::Chunk},
    {"ompthreads", Holds::Count, Scope::Chunk},
    {"mem", Holds::Size, Scope::Chunk},
    {"vmem", Holds::Size, Scope::Chunk},
    {"host", Holds::Text, Scope::Chunk},
    {"vnode", Holds::Text, Scope::Chunk},
    {"arch", Holds::Text, Scope::Chunk},
    {"select", Holds::Text},
    {"place", Holds::Text},
    {"nodes", Holds::Text},
    {"procs", Holds::Count},
    {"gpus", Holds::Count},
    {"feature", Holds::Text},
    {"walltime", Holds::Time},
    {"min_walltime", Holds::Time},
    {"max_walltime", Holds::Time},
    {"cput", Holds::Time},
    {"pcput", Holds::Time},
    {"pmem", Holds::Size},
    {"pvmem", Holds::Size},
    {"file", Holds::Size},
    {"nice", Holds::Niceness},
    {"software", Holds::Text},
    {"wd", Holds::Switch},
    {"container_image", Holds::Text},
    {"environment", Holds::Text},
    {"experiment", Holds::Text},
    {"datamover", Holds::Text},
});

const Known* find_known(std::string_view name) {
    const auto* const found = std::ranges::find(known_resources, name, &Known::name);
    return found != known_resources.end() ? found : nullptr;
}

std::unexpected<Error> illegal(std::string_view name, std::string_view value, std::string_view why) {
    return refuse(Refusal::IllegalValue, fmt("{}{}", attribute::resource_prefix, name), fmt("'{}' {}", value, why));
}

std::unexpected<Error> over_limit(std::string_view what, std::size_t limit) {
    return refuse(Refusal::OverLimits, {}, fmt("the limit is {} {}", limit, what));
}

bool is_name(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::string_view("_-.").contains(letter);
    });
}

// The value as it is kept.
Result<std::string> checked(std::string_view name, std::string_view value, Dialect flavour = Dialect::Pbs) {
    if (!is_name(name) || std::isalpha(static_cast<unsigned char>(name.front())) == 0)
        return refuse(Refusal::UnknownResource, name);
    const auto* const known = find_known(name);
    const auto unless = [&](bool is_good, std::string_view why) -> Result<std::string> {
        if (!is_good) return illegal(name, value, why);
        return std::string(value);
    };
    switch (known != nullptr ? known->holds : Holds::Text) {
    case Holds::Count:
        return unless(parse_number<std::uint32_t>(value).value_or(most::count + 1) <= most::count,
                      fmt("is not a whole number up to {}", most::count));
    case Holds::Size:
        return unless(parse_size(value).has_value(), "is not a size: a whole number and a unit, as in 1500mb");
    case Holds::Niceness: return unless(parse_number<std::int8_t>(value).has_value(), "is not a nice value");
    case Holds::Switch: return unless(parse_boolean(value).has_value(), "is neither true nor false");
    case Holds::Text: return unless(!value.empty(), "is empty");
    case Holds::Time: break;
    }
    const auto duration = parse_duration(value, flavour);
    if (!duration) return illegal(name, value, "is not [[hours:]minutes:]seconds, up to 100 years");
    return duration_text(*duration);
}

std::optional<std::uint32_t> count_in(const ResourceList& list, std::string_view name) {
    return lookup(list, name).and_then(parse_number<std::uint32_t>);
}

std::optional<Bytes> size_in(const ResourceList& list, std::string_view name) {
    return lookup(list, name).and_then(parse_size);
}

// Notes the hosts and the site's own resources that a list names.
void add_names(Selection& selection, const ResourceList& list) {
    for (const auto& [name, value] : list) {
        if (name == "host" || name == "vnode") selection.hosts.push_back(value);
        else if (find_known(name) == nullptr) selection.site_words.push_back(name);
    }
}

Chunk chunk_of(std::uint32_t count, const ResourceList& list) {
    return {.count = count,
            .cpus = std::max(1U, count_in(list, "ncpus").value_or(1)),
            .gpus = count_in(list, "ngpus").value_or(count_in(list, "gpus").value_or(0)),
            .processes = count_in(list, "mpiprocs").value_or(1),
            .threads = count_in(list, "ompthreads"),
            .memory = size_in(list, "mem")};
}

// Takes the count, if there is one, from the front of the parts of a chunk or of a group of nodes.
Result<std::uint32_t> take_count(std::vector<std::string_view>& parts, std::string_view resource) {
    if (parts.size() > most::resources) return over_limit("resources in a chunk", most::resources);
    if (parts.front().find_first_not_of(digits) != std::string_view::npos) return 1;
    const auto count = parse_number<std::uint32_t>(parts.front()).value_or(0);
    if (count == 0 || count > most::count)
        return illegal(resource, parts.front(), fmt("is not a count from 1 to {}", most::count));
    parts.erase(parts.begin());
    return count;
}

Result<> add_chunk(Selection& selection, std::string_view text) {
    auto parts = split(text, ':');
    const auto count = TRY(take_count(parts, "select"));
    ResourceList list;
    for (const auto part : parts) {
        const auto [name, value] = cut(part, '=');
        if (!value) return illegal("select", part, "is not NAME=VALUE");
        if (const auto* known = find_known(name); known != nullptr && known->scope == Scope::Job && name != "gpus")
            return refuse(Refusal::NotInSelect, name, fmt("give it by itself, as in -l {}", part));
        if (!list.emplace(name, TRY(checked(name, *value))).second) return refuse(Refusal::RepeatedInChunk, name);
    }
    add_names(selection, list);
    selection.chunks.push_back(chunk_of(count, list));
    return {};
}

// 2:ppn=8:gpus=1:bigmem, or with a host's name in place of the count.
Result<> add_nodes(Selection& selection, std::string_view text) {
    auto parts = split(text, ':');
    const auto given = parts.size();
    const auto count = TRY(take_count(parts, "nodes"));
    ResourceList list;
    for (bool names_host = parts.size() == given; const auto part : parts) {
        const auto [name, value] = cut(part, '=');
        const bool is_host = std::exchange(names_host, false) && !value;
        if (!is_name(name)) return illegal("nodes", part, "is not a name");
        if (name == "ppn" || name == "cpp") list[std::string(name)] = TRY(checked("ncpus", value.value_or("")));
        else if (value) list[std::string(name)] = TRY(checked(name, *value));
        else if (is_host) selection.hosts.emplace_back(name);
        // The others are modes of a GPU, of which a job has its own in any case.
        else if (!name.starts_with("exclusive") && name != "reseterr" && name != "shared" && name != "default")
            selection.site_words.emplace_back(name);
    }
    auto chunk = chunk_of(count, list);
    chunk.processes = std::max(1U, count_in(list, "ppn").value_or(1));
    const auto cpus = std::uint64_t{chunk.processes} * std::max(chunk.cpus, count_in(list, "cpp").value_or(1));
    if (cpus > most::count) return over_limit("CPUs", most::count);
    chunk.cpus = static_cast<std::uint32_t>(cpus);
    list.erase("ppn");
    list.erase("cpp");
    add_names(selection, list);
    selection.chunks.push_back(chunk);
    return {};
}

Result<> read_place(Selection& selection, std::string_view text) {
    std::optional<Selection::Arrangement> arrangement;
    for (const auto part : split(text, ':')) {
        if (part == "excl" || part == "exclhost") selection.exclusive = true;
        else if (part == "shared" || part.starts_with("group=")) continue;
        else if (part == "free" && !arrangement) arrangement = Free;
        else if (part == "pack" && !arrangement) arrangement = Pack;
        else if ((part == "scatter" || part == "vscatter") && !arrangement) arrangement = Scatter;
        else return illegal("place", text, "is not one of free, pack and scatter, with excl or shared");
    }
    selection.arrangement = arrangement.value_or(Free);
    return {};
}

Result<> read_select(Selection& selection, const ResourceList& list) {
    for (const auto& [name, value] : list) {
        if (name == "nodes" || name == "procs") return refuse(Refusal::NodesWithSelect, name);
        if (const auto* known = find_known(name); known != nullptr && (known->scope == Scope::Chunk || name == "gpus"))
            return refuse(Refusal::NotWithSelect, name, fmt("put it in the chunk, as in select=1:{}={}", name, value));
    }
    const auto select = lookup(list, "select").value_or("1");
    for (const auto chunk : split(select, '+')) TRY(add_chunk(selection, chunk));
    return read_place(selection, lookup(list, "place").value_or("free"));
}

// Amounts for the whole job are divided among chunks that name none.
void share_out(Selection& selection, const ResourceList& list) {
    const auto whole = chunk_of(1, list);
    const auto count = selection.chunk_count();
    const auto share = [&](std::uint32_t amount) { return static_cast<std::uint32_t>((amount + count - 1) / count); };
    for (auto& chunk : selection.chunks) {
        chunk.cpus = std::max(chunk.cpus, share(whole.cpus));
        chunk.gpus = std::max(chunk.gpus, share(whole.gpus));
        chunk.processes = std::max(chunk.processes, share(whole.processes));
        chunk.threads = chunk.threads ? chunk.threads : whole.threads;
        if (whole.memory && !chunk.memory) chunk.memory = Bytes{whole.memory->count / count};
    }
}

Result<> read_older_forms(Selection& selection, const ResourceList& list) {
    selection.arrangement = Pack;
    if (const auto nodes = lookup(list, "nodes")) {
        const auto [groups, sharing] = cut(*nodes, '#');
        if (sharing && *sharing != "excl" && *sharing != "shared")
            return illegal("nodes", *nodes, "has neither #excl nor #shared at its end");
        for (const auto group : split(groups, '+')) TRY(add_nodes(selection, group));
        selection.arrangement = Scatter;
        selection.exclusive = sharing == "excl";
    }
    if (const auto procs = count_in(list, "procs"); procs > 0U) {
        selection.chunks.push_back({.count = procs.value_or(1)});
        selection.arrangement = Free;
    }
    if (selection.chunks.empty()) selection.chunks.emplace_back();
    share_out(selection, list);
    return {};
}

bool is_shrunk(const Selection& asked, const Resources& given) {
    const auto wanted = resources_of(asked);
    return wanted.cpu_count() != given.cpu_count() || wanted.nodes != given.nodes || wanted.gpus != given.gpus ||
           wanted.memory_for(wanted.cpu_count()) > given.memory_for(given.cpu_count());
}

// A chunk on each of a rehearsal's nodes, with as many of the MPI processes as fit.
Selection shrunk(const Selection& asked, const Resources& given) {
    auto selection = selection_like(given);
    auto& chunk = selection.chunks.front();
    const auto processes = asked.total(&Chunk::processes) / chunk.count;
    chunk.processes = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(processes, 1, chunk.cpus));
    chunk.threads = asked.chunks.front().threads.transform(
        [&](auto threads) { return std::min(threads, chunk.cpus / chunk.processes); });
    return selection;
}

void keep_one_of_each(Words& words) {
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());
}

} // namespace

Result<ResourceList> parse_resource_list(std::string_view text, Dialect flavour) {
    if (text.size() > most::resource_bytes) return over_limit("bytes in a list of resources", most::resource_bytes);
    const auto assignments = parse_assignments(text);
    if (!assignments || assignments->empty()) return illegal_option('l', text, "it takes NAME=VALUE,...");
    ResourceList list;
    for (const auto& [name, value] : *assignments)
        list.emplace(name, TRY(checked(name, trim(value.value_or("True")), flavour)));
    return list;
}

Result<Selection> parse_selection(const ResourceList& list) {
    if (list.size() > most::resources) return over_limit("resources", most::resources);
    Selection selection;
    TRY(list.contains("select") || list.contains("place") ? read_select(selection, list)
                                                          : read_older_forms(selection, list));
    for (const auto amount : {&Chunk::cpus, &Chunk::gpus, &Chunk::processes}) {
        if (selection.total(amount) > most::count) return over_limit("CPUs, GPUs or MPI processes", most::count);
    }
    if (const auto each = size_in(list, "pmem"); each && !selection.total_memory()) {
        for (auto& chunk : selection.chunks)
            chunk.memory = Selection{.chunks = {{.count = chunk.cpus, .memory = each}}}.total_memory();
    }
    add_names(selection, list);
    for (auto& feature : split_list(lookup(list, "feature").value_or(""), ":")) {
        if (!is_name(feature)) return illegal("feature", feature, "is not a name");
        selection.site_words.push_back(std::move(feature));
    }
    keep_one_of_each(selection.hosts);
    keep_one_of_each(selection.site_words);
    return selection;
}

std::optional<Seconds> time_limit_of(const ResourceList& list) {
    const auto limit = parse_duration(lookup(list, "walltime").value_or(lookup(list, "max_walltime").value_or("")));
    return limit != Seconds{} ? limit : std::nullopt;
}

ResourceList resource_list_of(const JobSpec& spec) {
    constexpr std::string_view prefix = attribute::resource_prefix;
    ResourceList list;
    for (const auto& [name, value] : spec.attributes) {
        if (is_pbs_job(spec) && name.starts_with(prefix)) list.emplace(name.substr(prefix.size()), value);
    }
    return list;
}

Selection selection_of(const JobSpec& spec) {
    if (is_pbs_job(spec)) {
        auto asked = parse_selection(resource_list_of(spec));
        if (asked && spec.rehearsal && !spec.rehearsal->changes.empty() && is_shrunk(*asked, spec.resources))
            return shrunk(*asked, spec.resources);
        // Another dialect's command may have changed the job since.
        if (asked && resources_of(*asked).cpu_count() == spec.resources.cpu_count()) return std::move(*asked);
    }
    return selection_like(spec.resources);
}

} // namespace stint::pbs
