#include "agent/step_layout.hpp"
#include "node/tail.hpp"
#include "os/files.hpp"
#include "support.hpp"

namespace stint::node {
namespace {

// As NODE:TASKS, over three nodes of which the first is busy.
Result<Words> layout_of(const protocol::StartStep& request) {
    Words parts;
    for (const auto& [node, tasks] : TRY(agent::lay_out(request, {"n1", "n2", "n3"}, {1, 0, 0})))
        parts.push_back(fmt("{}:{}", node, tasks));
    return parts;
}

TEST(StepLayout, SpreadsTasksAndPrefersFreeNodes) {
    EXPECT_EQ(layout_of({}).value(), (Words{"0:1", "1:1", "2:1"}));
    EXPECT_EQ(layout_of({.resources = {.tasks = 7}}).value(), (Words{"0:3", "1:2", "2:2"}));
    EXPECT_EQ(layout_of({.resources = {.tasks = 1}}).value(), Words{"1:1"});
    EXPECT_EQ(layout_of({.resources = {.tasks_per_node = 2}, .required_nodes = "n[1,3]"}).value(),
              (Words{"0:2", "2:2"}));
    EXPECT_EQ(fault_of(layout_of({.resources = {.nodes = 3, .exact_nodes = true}, .excluded_nodes = "n2"})),
              Fault::TooManyNodes);
}

RC_GTEST_PROP(Streams, ComeBackAsTheyEndHoweverTheyChanged, ()) {
    const TemporaryFolder folder;
    const auto path = folder.path() + "/out";
    RC_ASSERT(os::write_file(path, "").has_value());
    Tail tail(path);
    std::string here;
    const auto send = [&](std::size_t room, bool thorough) {
        const auto piece = tail.next(room, thorough);
        here = (piece.starts_anew ? "" : here) + piece.bytes;
        return room == 0;
    };
    std::string text;
    for (int change = *rc::gen::inRange(1, 6); change > 0; --change) {
        text = (*rc::gen::arbitrary<bool>() ? text : "") + *rc::gen::container<std::string>(rc::gen::element('a', 'b'));
        RC_ASSERT(os::write_file(path, text).has_value());
        send(*rc::gen::inRange<std::size_t>(1, 40), false);
    }
    while (send(16, true)) {}
    RC_ASSERT(here == text);
}

} // namespace
} // namespace stint::node
