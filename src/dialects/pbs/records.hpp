// The full listings of jobs, queues, servers and nodes, in each of their formats.
#pragma once

#include "core/text.hpp"
#include "core/units.hpp"

#include <memory>

namespace stint::results {
class JsonListing;
}

namespace stint::pbs {

// The group whose members are one attribute, except in JSON.
inline constexpr std::string_view variable_group = "Variable_List";

struct Attribute {
    enum class Json : std::uint8_t { NumberIfItIsOne, Number, Text, List };
    std::string_view group; // as in Resource_List.ncpus; its members stand together
    std::string name;
    std::string value;
    Json json = Json::NumberIfItIsOne;
};

struct Record {
    std::string name;
    std::vector<Attribute> attributes;

    // An empty value is left out.
    void add(std::string_view group, std::string_view attribute, std::string value,
             Attribute::Json json = Attribute::Json::NumberIfItIsOne);
    void add(std::string_view attribute, std::string value) { add({}, attribute, std::move(value)); }
    void add_text(std::string_view attribute, std::string value) {
        add({}, attribute, std::move(value), Attribute::Json::Text);
    }
};

// What each format calls one kind of record.
struct RecordKind {
    std::string_view title; // empty for nodes, whose name stands alone
    std::string_view json_key;
    std::string_view element;
    std::string_view name_element;
};
inline constexpr RecordKind job_kind{"Job Id", "Jobs", "Job", "Job_Id"};
inline constexpr RecordKind queue_kind{"Queue", "Queue", "Queue", "name"};
inline constexpr RecordKind server_kind{"Server", "Server", "Server", "name"};
inline constexpr RecordKind node_kind{"", "nodes", "Node", "name"};

struct RecordStyle {
    enum class Format : std::uint8_t { Wrapped, Unwrapped, Json, Delimited, Xml };
    Format format = Format::Wrapped;
    std::string delimiter = "|";
    std::string server;
    Instant now;
};

// Gives a listing piece by piece. Each format stays well formed whatever bytes the records hold.
class RecordWriter {
public:
    RecordWriter(RecordKind kind, RecordStyle style);

    std::string write(const Record& record);
    std::string finish();

private:
    RecordKind kind_;
    RecordStyle style_;
    std::shared_ptr<results::JsonListing> json_;
    bool has_records_ = false;
};

} // namespace stint::pbs
