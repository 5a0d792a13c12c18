#include "report/hdf5_writer.hpp"

#include "core/overloaded.hpp"
#include "os/fd.hpp"
#include "report/damage_guard.hpp"
#include "report/hdf5_library.hpp"
#include "results/metrics.hpp"
#include "results/names.hpp"
#include "results/numbers.hpp"
#include "results/utf8.hpp"

#include <algorithm>

namespace stint::report {
namespace {

using namespace results;
using hdf5::Handle;

// Remembers the first failure, after which the calls that depend on it fail harmlessly.
class Writer {
public:
    Writer() {
        // More than this many attributes go into an index, which is several times slower to make.
        constexpr unsigned most_in_header = 128;
        H5Pset_attr_phase_change(group_creation_.get(), most_in_header, most_in_header / 2);
        H5Pset_obj_track_times(group_creation_.get(), false);
        H5Pset_obj_track_times(dataset_creation_.get(), false);
        H5Pset_char_encoding(link_creation_.get(), H5T_CSET_UTF8);
    }

    Result<> create(const std::string& path, const std::string& shown_as, const Node& app) {
        Handle file(checked(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access_.get())));
        add_node(file, app);
        return finish(file, shown_as);
    }

    Result<> append(const std::string& path, const std::string& shown_as, const Node& app) {
        Handle file(checked(H5Fopen(path.c_str(), H5F_ACC_RDWR, access_.get())));
        {
            const Handle group(checked(H5Gopen2(file.get(), app.id.c_str(), H5P_DEFAULT)));
            checked(H5Ldelete(group.get(), "metrics", H5P_DEFAULT));
            add_metrics(group, app.metrics);
            for (const auto& [name, value] : app.attributes) {
                if (H5Aexists(group.get(), name.c_str()) > 0) checked(H5Adelete(group.get(), name.c_str()));
                add_attribute(group, name, value);
            }
            add_node(Handle(checked(H5Gopen2(group.get(), "nodes", H5P_DEFAULT))), app.children.back());
        }
        return finish(file, shown_as);
    }

private:
    template <class Status> Status checked(Status status) {
        if (status < 0 && !failure_) failure_ = errno;
        errno = 0;
        DamageGuard::note_progress();
        return status;
    }

    Result<> finish(Handle& file, const std::string& shown_as) {
        checked(H5Fflush(file.get(), H5F_SCOPE_LOCAL));
        checked(file.close() ? 0 : -1);
        if (!failure_) return {};
        if (*failure_ == 0) return fail(Fault::System, fmt("cannot write {}: it may be damaged", shown_as));
        errno = *failure_;
        return os::system_error("write", shown_as);
    }

    Handle add_group(const Handle& parent, const std::string& name) {
        return Handle(
            checked(H5Gcreate2(parent.get(), name.c_str(), link_creation_.get(), group_creation_.get(), H5P_DEFAULT)));
    }

    // Under a name that HDF5 takes, and that no sibling has.
    Handle add_named_group(const Handle& parent, std::string_view wanted) {
        const auto stem = safe_name(wanted, std::string::npos);
        auto name = stem;
        for (int twin = 1; H5Lexists(parent.get(), name.c_str(), H5P_DEFAULT) > 0; ++twin)
            name = fmt("{}_{}", stem, twin);
        return add_group(parent, name);
    }

    void put(const Handle& owner, const char* name, hid_t type, const Handle& space, const void* data) {
        const Handle attribute(checked(H5Acreate2(owner.get(), name, type, space.get(), H5P_DEFAULT, H5P_DEFAULT)));
        if (data != nullptr) checked(H5Awrite(attribute.get(), type, data));
    }

    static std::string storable(std::string_view text) {
        return scrubbed(text, replacement_character, [](char32_t character) { return character == 0; });
    }

    void put_text(const Handle& owner, const char* name, std::string_view text) {
        const auto clean = storable(text);
        const char* const pointer = clean.c_str();
        put(owner, name, text_type_.get(), scalar_, static_cast<const void*>(&pointer));
    }

    void put_number(const Handle& owner, const char* name, NumberType type, const Number& number) {
        const auto put_as = [&]<class Type>(const std::vector<Type>&, auto wide) {
            const auto value = static_cast<Type>(wide);
            put(owner, name, hdf5::native_type(type), scalar_, &value);
        };
        std::visit(put_as, no_numbers(type), cast_to(type, number));
    }

    static Handle list_of(hsize_t count) { return Handle(H5Screate_simple(1, &count, nullptr)); }

    void add_attribute(const Handle& owner, const std::string& name, const Attribute& value) {
        if (name.empty() || name == "type" || name == "device_type") return;
        const auto key = storable(name);
        std::visit(Overloaded{[&](const std::string& text) { put_text(owner, key.c_str(), text); },
                              [&](const std::vector<std::int64_t>& list) {
                                  put(owner, key.c_str(), H5T_NATIVE_INT64, list_of(list.size()), list.data());
                              }},
                   value);
    }

    void add_descriptor(const Handle& owner, const Descriptor& descriptor) {
        put_text(owner, "unit", descriptor.unit);
        put_number(owner, "mag", NumberType::Float64, descriptor.magnitude);
        put_text(owner, "dtype", type_name(descriptor.type));
        put_number(owner, "valid_min", descriptor.type, descriptor.least);
        put_number(owner, "valid_max", descriptor.type, descriptor.most);
        put_number(owner, "fill", descriptor.type, descriptor.fill);
    }

    void fill_metric(const Handle& group, const Metric& metric) {
        const auto type = metric.descriptor.type;
        add_descriptor(group, metric.descriptor);
        put_text(group, "type", metric.id);
        if (const auto* value = std::get_if<Value>(&metric.content)) {
            put_text(group, "agg_type", value->aggregate);
            put_number(group, "value", type, value->amount);
            return;
        }
        const auto& all = std::get<Statistics>(metric.content);
        put_number(group, "sum", type, all.sum);
        put_number(group, "mean", type, all.mean);
        put_number(group, "std", type, all.deviation);
        put_number(group, "min", type, all.least);
        put_number(group, "max", type, all.most);
        if (all.count > 0) put_number(group, hdf5::count_attribute, NumberType::Uint64, all.count);
    }

    void add_metrics(const Handle& owner, const std::vector<Metric>& metrics) {
        const auto group = add_group(owner, "metrics");
        for (const auto& metric : metrics) fill_metric(add_named_group(group, metric_name(metric.id)), metric);
    }

    Handle add_dataset(const Handle& parent, const std::string& name, const Numbers& numbers) {
        const auto type = hdf5::native_type(type_of(numbers));
        Handle dataset(checked(H5Dcreate2(parent.get(), name.c_str(), type, list_of(count_of(numbers)).get(),
                                          H5P_DEFAULT, dataset_creation_.get(), H5P_DEFAULT)));
        const auto* data = std::visit([](const auto& all) -> const void* { return all.data(); }, numbers);
        if (count_of(numbers) > 0) checked(H5Dwrite(dataset.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
        return dataset;
    }

    void add_series(const Handle& parent, const std::string& name, const Series& series) {
        auto dataset = add_dataset(parent, name, series.values);
        add_descriptor(dataset, series.descriptor);
        checked(dataset.close() ? 0 : -1); // a short series is written only now
    }

    void add_region(const Handle& regions, const Region& region) {
        const auto group = add_named_group(regions, region.id);
        put_text(group, "id", region.id);
        // h5py's bool.
        const Handle truth(H5Tenum_create(H5T_NATIVE_INT8));
        constexpr std::int8_t no = 0;
        constexpr std::int8_t yes = 1;
        H5Tenum_insert(truth.get(), "FALSE", &no);
        H5Tenum_insert(truth.get(), "TRUE", &yes);
        put(group, "processed", truth.get(), scalar_, &yes);
        fill_metric(add_group(group, "N_RUNS"), region.calls_per_rank);
        add_metrics(group, region.metrics);
        const auto raw = add_group(group, "raw_data");
        for (const auto& [rank, calls] : region.calls)
            checked(add_dataset(raw, std::to_string(rank), calls).close() ? 0 : -1);
    }

    void add_node(const Handle& parent, const Node& node) {
        if (failure_) return;
        const auto group = add_named_group(parent, node.id);
        put_number(group, "type", NumberType::Int64, std::int64_t{std::to_underlying(node.level)});
        if (!node.device.empty()) put_text(group, "device_type", node.device);
        for (const auto& [name, value] : node.attributes) add_attribute(group, name, value);
        add_metrics(group, node.metrics);
        const auto nodes = add_group(group, "nodes");
        for (const auto& child : node.children) add_node(nodes, child);
        if (node.raw) {
            const auto raw = add_group(group, "raw_data");
            add_series(raw, "timesteps", node.raw->times);
            add_series(raw, "values", node.raw->values);
            if (node.raw->counter) add_series(raw, "alt_values", *node.raw->counter);
        }
        if (node.regions) {
            const auto regions = add_group(group, "regions");
            for (const auto& region : *node.regions) add_region(regions, region);
        }
    }

    Handle access_ = hdf5::file_access(); // first, since it starts the library
    Handle text_type_ = hdf5::text_type();
    Handle scalar_{H5Screate(H5S_SCALAR)};
    Handle link_creation_{H5Pcreate(H5P_LINK_CREATE)};
    Handle group_creation_{H5Pcreate(H5P_GROUP_CREATE)};
    Handle dataset_creation_{H5Pcreate(H5P_DATASET_CREATE)};
    std::optional<int> failure_; // its errno
};

} // namespace

Result<> write_hdf5(const std::string& path, const std::string& shown_as, const Node& app) {
    return Writer().create(path, shown_as, app);
}

Result<> append_hdf5(const std::string& path, const std::string& shown_as, const Node& app) {
    const DamageGuard guard(shown_as, path);
    return Writer().append(path, shown_as, app);
}

} // namespace stint::report
