#include "pmix_server/registration.hpp"

#include "mpi/pmix_messages.hpp"

#include <unistd.h>

namespace stint::pmix {
namespace {

Result<> checked(Status status, std::string_view call) {
    if (status == success || status == done_already) return {};
    return fail(Fault::System, fmt("the ranks cannot be wired up: {} gave {}", call, PMIx_Error_string(status)));
}

class Facts {
public:
    Facts() = default;
    Facts(const Facts&) = delete;
    Facts& operator=(const Facts&) = delete;
    ~Facts() {
        PMIx_Info_list_release(list_);
        if (array_.array != nullptr) PMIx_Data_array_destruct(&array_);
    }

    void add(const char* key, const void* value, Type type) { PMIx_Info_list_add(list_, key, value, type); }
    void add(const char* key, const std::string& text) { add(key, text.c_str(), String); }
    void add(const char* key, std::size_t number, Type type = Uint32) {
        const auto wide = static_cast<std::uint32_t>(number);
        const auto narrow = static_cast<std::uint16_t>(number);
        add(key, type == Uint16 ? static_cast<const void*>(&narrow) : &wide, type);
    }
    // Nothing can be added afterwards.
    const DataArray& array() {
        if (array_.array == nullptr) PMIx_Info_list_convert(list_, &array_);
        return array_;
    }

private:
    void* list_ = PMIx_Info_list_start();
    DataArray array_;
};

Result<> add_map(Facts& facts, const char* key, Status (*generate)(const char*, char**), const std::string& text) {
    char* made = nullptr;
    TRY(checked(generate(text.c_str(), &made), key));
    const std::unique_ptr<char, decltype(&free)> regex(made, free);
    facts.add(key, regex.get(), Regex);
    return {};
}

void add_rank(Facts& job, const mpi::Layout& layout, std::uint32_t rank, std::size_t node, std::uint32_t local_rank) {
    Facts facts;
    facts.add("pmix.rank", rank, Rank);
    facts.add("pmix.grank", rank, Rank);
    facts.add("pmix.appnum", layout.application_of(rank));
    facts.add("pmix.lrank", local_rank, Uint16);
    facts.add("pmix.nrank", local_rank, Uint16);
    facts.add("pmix.nodeid", node);
    facts.add("pmix.hname", layout.part.hosts[node]);
    job.add("pmix.pdata", &facts.array(), Array);
}

Result<> register_step(const mpi::Layout& layout, const std::string& folder) {
    const auto& part = layout.part;
    Words ranks_by_node;
    for (std::uint32_t rank = 0; const auto count : part.tasks) {
        Words ranks;
        while (ranks.size() < count) ranks.push_back(std::to_string(rank++));
        ranks_by_node.push_back(join(ranks, ","));
    }
    Facts facts;
    const bool we_clean_up = true;
    facts.add("pmix.jobid", layout.name);
    for (const auto* key : {"pmix.univ.size", "pmix.job.size", "pmix.max.size"}) facts.add(key, part.all_tasks());
    for (const auto* key : {"pmix.local.size", "pmix.node.size"}) facts.add(key, layout.local_ranks());
    facts.add("pmix.job.napps", layout.applications.size());
    facts.add("pmix.num.nodes", part.hosts.size());
    facts.add("pmix.lpeers", ranks_by_node[part.index]);
    facts.add("pmix.lldr", part.first_task(), Rank);
    for (const auto* key : {"pmix.tmpdir", "pmix.nsdir"}) facts.add(key, folder);
    facts.add("pmix.tdir.rmclean", &we_clean_up, Bool);
    TRY(add_map(facts, "pmix.nmap", PMIx_generate_regex, join(part.hosts, ",")));
    TRY(add_map(facts, "pmix.pmap", PMIx_generate_ppn, join(ranks_by_node, ";")));
    std::uint32_t rank = 0;
    for (std::size_t node = 0; node < part.hosts.size(); ++node) {
        for (std::uint32_t local = 0; local < part.tasks[node]; ++local) add_rank(facts, layout, rank++, node, local);
    }
    return checked(PMIx_server_register_nspace(layout.name.c_str(), static_cast<int>(layout.local_ranks()),
                                               facts.array().array, facts.array().size, nullptr, nullptr),
                   "PMIx_server_register_nspace");
}

// The library tells it only among the variables that it would give a rank.
Result<std::string> port_for(const Proc& rank) {
    char** variables = nullptr;
    TRY(checked(PMIx_server_setup_fork(&rank, &variables), "PMIx_server_setup_fork"));
    const std::unique_ptr<char*, decltype(&free)> list(variables, free);
    std::string port;
    for (; *variables != nullptr; ++variables) {
        const std::unique_ptr<char, decltype(&free)> owned(*variables, free);
        if (const std::string_view text = owned.get(); text.starts_with("PMIX_SERVER_URI"))
            port = text.substr(text.rfind(':') + 1);
    }
    return port;
}

} // namespace

Result<std::string> start_server(ServerModule& callbacks, const mpi::Layout& layout, const std::string& folder) {
    // Open MPI 4 can read only the plain kind of store. We ship no plug-in, and need no topology.
    for (const auto& [name, value] : Environment{{"PMIX_MCA_gds", "hash"},
                                                 {"PMIX_MCA_psec", "native"},
                                                 {"PMIX_MCA_mca_base_component_path", folder},
                                                 {"PMIX_MCA_pcompress_base_silence_warning", "1"},
                                                 {"HWLOC_PLUGINS_PATH", folder},
                                                 {"HWLOC_SYNTHETIC", "pu:1"}})
        setenv(name.c_str(), value.c_str(), 1);
    Facts settings;
    settings.add("pmix.srv.nspace", mpi::pmix_server_name);
    settings.add("pmix.srv.rank", std::size_t{0}, Rank);
    settings.add("pmix.hname", layout.part.hosts[layout.part.index]);
    for (const auto* key : {"pmix.srvr.tmpdir", "pmix.sys.tmpdir"}) settings.add(key, folder);
    TRY(checked(PMIx_server_init(&callbacks, settings.array().array, settings.array().size), "PMIx_server_init"));
    TRY(register_step(layout, folder));
    Proc rank;
    layout.name.copy(rank.nspace.data(), rank.nspace.size() - 1);
    for (std::uint32_t local = 0; local < layout.local_ranks(); ++local) {
        rank.rank = layout.part.first_task() + local;
        TRY(checked(PMIx_server_register_client(&rank, geteuid(), getegid(), nullptr, nullptr, nullptr),
                    "PMIx_server_register_client"));
    }
    return port_for(rank);
}

} // namespace stint::pmix
