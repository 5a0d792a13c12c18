#include "usage/prices.hpp"

#include "azure/records.hpp"
#include "core/money_text.hpp"
#include "os/files.hpp"
#include "usage/spreadsheet.hpp"

#include <algorithm>

namespace stint::usage {
namespace {

using azure::is_among;

constexpr std::size_t file_bytes = 4U << 20U;
// Above any machine's. It also means that the comma of 3,673 can only be a decimal one.
constexpr double dearest = 1000;

enum class Role : std::uint8_t { None, Size, Partition, Tier, Currency, Price, SpotPrice };

// "Price (USD/h)" and "retailPrice" have the words price, usd, h and retail, price.
Words words_of(std::string_view heading) {
    std::string spaced;
    for (unsigned char before = ' '; const unsigned char letter : heading) {
        if (std::isupper(letter) != 0 && std::islower(before) != 0) spaced += ' ';
        spaced += static_cast<char>(letter);
        before = letter;
    }
    return split_list(lowercase(spaced), " \n_-/()[].,:*");
}

bool has_word(std::string_view heading, std::string_view wanted) {
    return std::ranges::any_of(words_of(heading), [&](const auto& word) { return is_among(word, wanted); });
}

Role role_of(std::string_view heading) {
    const auto name = join(words_of(heading), "");
    if (is_among(name, "size vmsize vm sku skuname armskuname instancetype machine name")) return Role::Size;
    if (is_among(name, "partition compute computename queue")) return Role::Partition;
    if (is_among(name, "tier vmtier priority vmpriority")) return Role::Tier;
    if (is_among(name, "currency currencycode")) return Role::Currency;
    if (!has_word(heading, "price cost rate hourly usd $ retailprice unitprice priceperhour")) return Role::None;
    return has_word(heading, "spot low lowpriority") ? Role::SpotPrice : Role::Price;
}

bool is_header(const Words& cells) {
    const auto has = [&](Role role) { return std::ranges::contains(cells, role, role_of); };
    return (has(Role::Size) || has(Role::Partition)) && (has(Role::Price) || has(Role::SpotPrice));
}

// Standard_F16s_v2, STANDARD_F16S_V2 and F16s v2 are one size.
std::string size_key(std::string_view size) {
    const auto key = join(split_list(lowercase(size), " _"), "_");
    return key.starts_with("standard_") ? key.substr(key.find('_') + 1) : key;
}

std::optional<double> parse_dollars(std::string_view cell) {
    auto text = lowercase(cell);
    for (const std::string_view mark : {"usd", "us$", "$"}) {
        if (const auto at = text.find(mark); at != std::string::npos) text.erase(at, mark.size());
    }
    std::ranges::replace(text, ',', '.');
    return parse_number<double>(trim(text));
}

} // namespace

class PriceList::Reader {
public:
    explicit Reader(PriceList& list) : list_(&list) {}

    Result<> take_header(const SheetRow& row) {
        header_ = row;
        for (std::size_t column = 0; column < row.cells.size(); ++column) {
            const auto& heading = row.cells[column];
            const auto role = role_of(heading);
            if (role == Role::None) continue;
            if (const auto [first, is_new] = columns_.emplace(role, column); !is_new)
                return wrong(row, fmt("'{}' and '{}' mean the same; keep one", row.cells[first->second], heading));
            if ((role == Role::Price || role == Role::SpotPrice) &&
                has_word(heading, "eur euro gbp chf cad aud jpy cny inr sek € £ ¥ cents second minute day daily week "
                                  "month monthly year yearly core cpu gpu"))
                return wrong(row, fmt("the column '{}' must be in US dollars for an hour of a node", heading));
        }
        return {};
    }

    Result<> take(const SheetRow& row) {
        if (row.cells == header_.cells) return {};
        for (auto column = header_.cells.size(); column < row.cells.size(); ++column) {
            if (!row.cells[column].empty())
                return wrong(row, "it has more cells than the header; a price with a decimal comma needs quotes");
        }
        if (const auto currency = cell(row, Role::Currency); !currency.empty() && !is_among(currency, "USD US$ $"))
            return wrong(row, fmt("prices must be in US dollars, not '{}'", currency));
        const auto tier = join(words_of(cell(row, Role::Tier)), "");
        const bool is_spot = is_among(tier, "spot lowpriority");
        if (!tier.empty() && !is_spot && !is_among(tier, "dedicated standard regular ondemand payasyougo"))
            return wrong(row, fmt("the tier '{}' is neither dedicated nor spot", cell(row, Role::Tier)));
        TRY(take_price(row, Role::Price, tier.empty() ? std::nullopt : std::optional(is_spot)));
        return take_price(row, Role::SpotPrice, true);
    }

private:
    [[nodiscard]] std::string_view cell(const SheetRow& row, Role role) const {
        return row.cell(columns_.contains(role) ? std::optional(columns_.at(role)) : std::nullopt);
    }

    [[nodiscard]] std::unexpected<Error> wrong(const SheetRow& row, std::string_view what) const {
        return fail(Fault::Input, fmt("{}:{}: {}", list_->path_, row.line, what));
    }

    Result<> take_price(const SheetRow& row, Role role, std::optional<bool> is_spot) {
        const auto text = cell(row, role);
        if (text.empty()) return {};
        const auto dollars = parse_dollars(text).value_or(-1);
        if (!(dollars >= 0 && dollars < dearest)) // NOLINT(readability-simplify-boolean-expr): it may be NaN
            return wrong(row, fmt("the price '{}' is not a number of US dollars from 0 to below {}", text, dearest));
        const auto partition = cell(row, Role::Partition);
        const auto item = partition.empty() ? Item{false, size_key(cell(row, Role::Size)), is_spot.value_or(false)}
                                            : Item{true, lowercase(partition), is_spot};
        if (item.name.empty()) return wrong(row, "the price is for no size and no partition");
        const auto& entry = list_->entries_.try_emplace(item, Money::dollars(dollars), row.line).first->second;
        if (entry.hourly == Money::dollars(dollars)) return {};
        return wrong(row, fmt("{} has another price on line {}", item.is_partition ? partition : cell(row, Role::Size),
                              entry.line));
    }

    PriceList* list_;
    SheetRow header_;
    std::map<Role, std::size_t> columns_;
};

Result<PriceList> PriceList::parse(std::string_view bytes, const std::string& path) {
    const auto rows = read_sheet(bytes, is_header);
    if (!rows) return fail(Fault::Input, fmt("{}: {}", path, rows.error().what));
    if (rows->empty())
        return fail(Fault::Input,
                    fmt("{} has no header that names the columns 'size' or 'partition', and 'price'", path));
    PriceList list;
    list.path_ = path;
    Reader reader(list);
    TRY(reader.take_header(rows->front()));
    for (const auto& row : *rows) TRY(reader.take(row));
    if (list.entries_.empty()) return fail(Fault::Input, fmt("{} has no prices", path));
    return list;
}

Result<PriceList> PriceList::read(const std::string& path) {
    if (path.empty()) return PriceList();
    return parse(TRY(os::read_file(path, file_bytes)), path);
}

std::optional<Price> PriceList::of(std::string_view partition, const MachineKind& machine) const {
    if (has_file()) {
        for (const auto& item : {Item{true, lowercase(partition), machine.is_spot}, Item{true, lowercase(partition)},
                                 Item{false, size_key(machine.name), machine.is_spot}}) {
            if (const auto found = entries_.find(item); found != entries_.end()) return Price{found->second.hourly};
        }
    }
    return machine.hourly.transform([](Money hourly) { return Price{hourly, true}; });
}

std::string PriceList::basis(const Price& price, const MachineKind& machine) const {
    return fmt("${:g} a node hour, {}", in_dollars(price.hourly),
               price.is_listed ? fmt("the list price of {}{}", machine.is_spot ? "spot " : "", machine.name)
                               : "as in " + os::base_name(path_));
}

} // namespace stint::usage
