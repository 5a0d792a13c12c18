#include "controller/admission.hpp"
#include "support.hpp"

namespace stint::controller {
namespace {

TEST(Constraint, IsReadFromLeftToRight) {
    const Words features{"a", "b"};
    EXPECT_EQ(meets_constraint("a&(c|b)", features), true);
    EXPECT_EQ(meets_constraint("a|b&c", features), false);
    EXPECT_EQ(meets_constraint("[a*2|c]", features), true);
}

TEST(Constraint, MustBeWellFormed) {
    for (const auto* text : {"a&", "(a", "a)", "a&&b", "()", "a(b)"})
        EXPECT_FALSE(meets_constraint(text, {"a"})) << text;
}

} // namespace
} // namespace stint::controller
