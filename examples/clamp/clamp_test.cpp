#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <warpline/test_kit.hpp>

TEST_CASE("values outside the range move to its ends") {
  warpline::test_kit::check_result("{plugin: clamp, column: x, high: 10}", {{"t", "k,x\na,-5\nb,\nc,3\nd,40\n"}},
                                   "k,x\na,0.0\nb,\nc,3.0\nd,10.0\n");
}

TEST_CASE("it holds up on empty, null and large inputs") {
  warpline::test_kit::check_plugin("{plugin: clamp, column: x, high: 10}", {{"x", "list<int32>"}, {"k", "text"}});
}
