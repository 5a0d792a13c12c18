// What an hour of a node costs: as the user's price file says, or else Azure's list.
#pragma once

#include "core/cluster.hpp"
#include "core/error.hpp"

#include <map>

namespace stint::usage {

struct Price {
    Money hourly;
    bool is_listed = false; // otherwise it is from the file
};

class PriceList {
public:
    // `path` names the file in errors.
    static Result<PriceList> parse(std::string_view bytes, const std::string& path);
    // With no path, it has only Azure's prices.
    static Result<PriceList> read(const std::string& path);

    [[nodiscard]] bool has_file() const { return !path_.empty(); }
    [[nodiscard]] std::optional<Price> of(std::string_view partition, const MachineKind& machine) const;
    // "$0.677 a node hour, the list price of Standard_F16s_v2"
    [[nodiscard]] std::string basis(const Price& price, const MachineKind& machine) const;

private:
    struct Item {
        bool is_partition = false;
        std::string name;
        std::optional<bool> is_spot; // a partition need not say
        auto operator<=>(const Item&) const = default;
    };
    struct Entry {
        Money hourly;
        std::size_t line = 0;
    };
    class Reader;

    std::string path_;
    std::map<Item, Entry> entries_;
};

} // namespace stint::usage
