#include "report/hdf5_input.hpp"

#include "report/damage_guard.hpp"
#include "results/numbers.hpp"

#include <algorithm>
#include <cstring>

namespace stint::report::hdf5 {
namespace {

using results::NumberType;

// Less than any layout spends on them.
constexpr std::uint64_t bytes_of_object = 32;
constexpr std::uint64_t bytes_of_attribute = 8;
// What deflate achieves at best, in a file that has been repacked.
constexpr std::uint64_t best_compression = 1100;

// Collects the names of links or attributes.
template <class Info> herr_t add_name(hid_t /*owner*/, const char* name, const Info* /*info*/, void* names) {
    static_cast<Words*>(names)->emplace_back(name);
    return 0;
}

hssize_t count_in(const Handle& attribute) {
    return H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute.get())).get());
}

std::optional<NumberType> number_type_of(const Handle& type) {
    const auto kind = H5Tget_class(type.get());
    const bool is_wide = H5Tget_size(type.get()) > 4;
    if (kind == H5T_FLOAT) return is_wide ? NumberType::Float64 : NumberType::Float32;
    if (kind != H5T_INTEGER) return std::nullopt;
    if (H5Tget_sign(type.get()) == H5T_SGN_NONE) return is_wide ? NumberType::Uint64 : NumberType::Uint32;
    return is_wide ? NumberType::Int64 : NumberType::Int32;
}

bool lies_elsewhere(const Handle& dataset) {
    const Handle creation(H5Dget_create_plist(dataset.get()));
    return H5Pget_layout(creation.get()) == H5D_VIRTUAL || H5Pget_external_count(creation.get()) != 0;
}

// In slices, each of which is progress.
template <class Type> bool read_into(std::vector<Type>& all, const Handle& dataset, const Handle& space, hid_t type) {
    constexpr hsize_t slice = 1U << 22U;
    for (hsize_t start = 0; start < all.size(); start += slice) {
        const auto count = std::min<hsize_t>(slice, all.size() - start);
        const Handle memory(H5Screate_simple(1, &count, nullptr));
        if (H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, &start, nullptr, &count, nullptr) < 0) return false;
        if (H5Dread(dataset.get(), type, memory.get(), space.get(), H5P_DEFAULT, &all[start]) < 0) return false;
        DamageGuard::note_progress();
    }
    return true;
}

} // namespace

std::unexpected<Error> Object::flaw(std::string_view what) const {
    return fail(Fault::Input, fmt("{} {}", path_.empty() ? "its root" : path_, what));
}

Result<> Object::charge(std::uint64_t bytes) const {
    DamageGuard::note_progress();
    if (bytes > *allowance_) return flaw("claims more than the file can hold");
    *allowance_ -= bytes;
    return {};
}

Result<Object> Object::child(const std::string& name) const {
    TRY(charge(bytes_of_object));
    H5L_info_t link{};
    if (name.contains('/') || H5Lget_info(handle_.get(), name.c_str(), &link, H5P_DEFAULT) < 0)
        return flaw(fmt("has no readable '{}'", name));
    Object found({}, path_ + '/' + name, *allowance_);
    if (link.type != H5L_TYPE_HARD) return found.flaw("is only a link");
    found.handle_ = Handle(H5Oopen(handle_.get(), name.c_str(), H5P_DEFAULT));
    if (!found.handle_) return found.flaw("cannot be read");
    return found;
}

Result<bool> Object::has_child(const char* name) const {
    const auto answer = H5Lexists(handle_.get(), name, H5P_DEFAULT);
    if (answer < 0) return flaw("is not a readable group");
    return answer > 0;
}

Result<Words> Object::child_names() const {
    Words names;
    if (H5Literate(handle_.get(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add_name<H5L_info_t>, &names) < 0)
        return flaw("is not a readable group");
    std::ranges::sort(names);
    return names;
}

bool Object::has_attribute(const char* name) const { return H5Aexists(handle_.get(), name) > 0; }

Result<Words> Object::attribute_names() const {
    Words names;
    if (H5Aiterate2(handle_.get(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add_name<H5A_info_t>, &names) < 0)
        return flaw("has attributes that cannot be read");
    return names;
}

Result<Handle> Object::open_attribute(const char* name) const {
    TRY(charge(bytes_of_attribute));
    Handle attribute(H5Aopen(handle_.get(), name, H5P_DEFAULT));
    if (!attribute) return flaw(fmt("has no attribute '{}'", name));
    return attribute;
}

Result<Words> Object::texts_in(const Handle& attribute, const Handle& type, std::size_t count) const {
    Words texts;
    if (H5Tis_variable_str(type.get()) > 0) {
        std::vector<char*> pointers(count);
        if (H5Aread(attribute.get(), type.get(), static_cast<void*>(pointers.data())) < 0)
            return flaw("has text that cannot be read");
        for (char* pointer : pointers) {
            texts.emplace_back(pointer != nullptr ? pointer : "");
            H5free_memory(pointer);
        }
        for (const auto& text : texts) TRY(charge(text.size()));
        return texts;
    }
    const auto size = H5Tget_size(type.get());
    TRY(charge(size * count));
    std::string bytes(size * count, '\0');
    if (H5Aread(attribute.get(), type.get(), bytes.data()) < 0) return flaw("has text that cannot be read");
    for (std::size_t at = 0; at < bytes.size(); at += size) texts.emplace_back(&bytes[at], strnlen(&bytes[at], size));
    return texts;
}

Result<std::string> Object::text(const char* name) const {
    const auto attribute = TRY(open_attribute(name));
    const Handle type(H5Aget_type(attribute.get()));
    if (H5Tget_class(type.get()) != H5T_STRING || count_in(attribute) != 1)
        return flaw(fmt("has an attribute '{}' that is not text", name));
    return join(TRY(texts_in(attribute, type, 1)), "");
}

Result<results::Number> Object::number(const char* name, NumberType type) const {
    const auto attribute = TRY(open_attribute(name));
    auto one = results::no_numbers(type);
    return std::visit(
        [&]<class Type>(const std::vector<Type>&) -> Result<results::Number> {
            Type value{};
            if (count_in(attribute) != 1 || H5Aread(attribute.get(), native_type(type), &value) < 0)
                return flaw(fmt("has an attribute '{}' that is not a number", name));
            return results::widened(value);
        },
        one);
}

Result<results::Attribute> Object::attribute(const std::string& name) const {
    const auto attribute = TRY(open_attribute(name.c_str()));
    const Handle type(H5Aget_type(attribute.get()));
    const Handle space(H5Aget_space(attribute.get()));
    const auto count = static_cast<std::size_t>(H5Sget_simple_extent_npoints(space.get()));
    const bool is_list = H5Sget_simple_extent_ndims(space.get()) > 0;
    TRY(charge(count));
    const auto kind = count > 0 ? H5Tget_class(type.get()) : H5T_NO_CLASS;
    Words texts;
    if (kind == H5T_STRING) {
        texts = TRY(texts_in(attribute, type, count));
    } else if (kind == H5T_INTEGER || kind == H5T_ENUM) {
        std::vector<std::int64_t> all(count);
        if (H5Aread(attribute.get(), H5T_NATIVE_INT64, all.data()) < 0) return flaw("has an unreadable attribute");
        if (is_list) return all;
        texts.push_back(std::to_string(all.front()));
    } else if (kind == H5T_FLOAT) {
        std::vector<double> all(count);
        if (H5Aread(attribute.get(), H5T_NATIVE_DOUBLE, all.data()) < 0) return flaw("has an unreadable attribute");
        for (const auto number : all) results::append_json_number(texts.emplace_back(), number);
    }
    return is_list ? fmt("[{}]", join(texts, " ")) : join(texts, "");
}

Result<results::Numbers> Object::numbers() const {
    const Handle space(H5Dget_space(handle_.get()));
    const auto type = number_type_of(Handle(H5Dget_type(handle_.get())));
    hsize_t count = 0;
    if (!type || H5Sget_simple_extent_ndims(space.get()) != 1 ||
        H5Sget_simple_extent_dims(space.get(), &count, nullptr) < 0)
        return flaw("is not a list of numbers");
    if (lies_elsewhere(handle_)) return flaw("is kept in another file");
    const auto stored = H5Dget_storage_size(handle_.get());
    TRY(charge(stored));
    if (count > stored * best_compression / H5Tget_size(native_type(*type)))
        return flaw("claims more than the file can hold");
    auto numbers = results::no_numbers(*type);
    const auto read = [&](auto& all) {
        all.resize(count);
        return read_into(all, handle_, space, native_type(*type));
    };
    if (!std::visit(read, numbers)) return flaw("cannot be read");
    return numbers;
}

Result<Object> Input::open_root(const std::string& path) {
    const auto access = file_access();
    file_ = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get()));
    hsize_t size = 0;
    Handle root(H5Gopen2(file_.get(), "/", H5P_DEFAULT));
    if (!root || H5Fget_filesize(file_.get(), &size) < 0)
        return fail(Fault::Input, "it is not in HDF5 format, or has been cut short");
    allowance_ = size;
    return Object(std::move(root), "", allowance_);
}

} // namespace stint::report::hdf5
