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

enum class Role : std::uint8_t { None, Size, Partition, Tier, Currency, Unit, Term, Price, SpotPrice };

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

constexpr std::string_view other_units = "eur euro gbp chf cad aud jpy cny inr sek € £ ¥ cents second minute day daily "
                                         "week month monthly year yearly core cpu gpu";

// "Our cost (USD/h)" does. "Cost center" and "Discount rate" do not.
bool names_a_price(std::string_view heading) {
    const auto is_price = [](const auto& word) {
        return is_among(word, "price prices cost costs rate rates hourly usd $ retailprice unitprice priceperhour");
    };
    const auto may_follow = [&](const auto& word) {
        return is_price(word) || is_among(word, other_units) || parse_number<int>(word) ||
               is_among(
                   word,
                   "per an a in for of h hr hour hours node vm us us$ dollars spot low priority lowpriority dedicated "
                   "on demand ondemand payg linux list net");
    };
    const auto words = words_of(heading);
    const auto first = std::ranges::find_if(words, is_price);
    return first != words.end() && std::all_of(first, words.end(), may_follow) &&
           !has_word(heading, "discount tax vat exchange eviction");
}

// "1 Hour", "100 Hours" or "1/Month", as Azure's price sheets have them. Its month has 730 hours.
std::optional<double> hours_in(std::string_view unit) {
    auto words = split_list(lowercase(unit), " /");
    std::erase_if(words, [](const auto& word) { return is_among(word, "per usd $ node vm"); });
    if (words.empty()) return 1;
    const auto count = words.size() == 1 ? 1U : words.size() == 2 ? parse_number<unsigned>(words[0]).value_or(0) : 0;
    const double hours = is_among(words.back(), "h hr hrs hour hours hourly") ? 1
                         : is_among(words.back(), "day days daily")           ? 24
                         : is_among(words.back(), "month months monthly")     ? 730
                                                                              : 0;
    return count * hours > 0 ? std::optional(count * hours) : std::nullopt;
}

Role role_of(std::string_view heading) {
    const auto name = join(words_of(heading), "");
    if (is_among(name, "size vmsize vm sku skuname armskuname instancetype machine name")) return Role::Size;
    if (is_among(name, "partition compute computename queue")) return Role::Partition;
    if (is_among(name, "tier vmtier priority vmpriority")) return Role::Tier;
    if (is_among(name, "currency currencycode")) return Role::Currency;
    if (is_among(name, "unit units unitofmeasure uom per period billingperiod billingunit priceunit pricingunit"))
        return Role::Unit;
    if (is_among(name, "term reservationterm")) return Role::Term;
    if (!names_a_price(heading)) return Role::None;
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
            if ((role == Role::Price || role == Role::SpotPrice) && has_word(heading, other_units))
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
        if (const auto term = cell(row, Role::Term); !term.empty())
            return wrong(row, fmt("the price is of a reservation for {}; give one for an hour", term));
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
        const auto hours = hours_in(cell(row, Role::Unit));
        if (!hours)
            return wrong(row, fmt("the unit '{}' is not a number of hours, days or months", cell(row, Role::Unit)));
        const auto dollars = parse_dollars(text).value_or(-1) / *hours;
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
