// Columns as plain JSON values, which is what references compute with.
#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "support/workbench.hpp"

namespace warpline::testing {

using Json = nlohmann::ordered_json;

// On the device that the tests were started for.
Workbench& workbench();
bool on_gpu();

// A type such as "list<int8>". Dates and timestamps are integers.
Column column_of(const std::string& type, const Json& values);
Json values_of(const Column& column);

// A table with its values kept for the reference.
struct Sample {
  Table table;
  Json values = Json::object();

  Sample& add(const std::string& name, const std::string& type, const Json& column);
};

// Nothing if they are the same, with floats within `tolerance` of each other. Otherwise where they differ.
std::string difference(const Json& got, const Json& wanted, double tolerance = 0);

// The one order of values, with nulls last: below zero, zero or above.
int compare(const Json& a, const Json& b);
Int128 whole(const Json& integer);
// The value as int64, or as uint64 if it is above that.
Json from_whole(Int128 value);

// The message of what `action` throws, or nothing.
std::string error_of(const std::function<void()>& action);

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution<int64_t>(low, high)(engine_); }
  bool chance(double probability) { return std::bernoulli_distribution(probability)(engine_); }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  struct Spread {
    int64_t reach = 100;  // numbers lie within this of zero, and text has this many values
    double nulls = 0;
    double extremes = 0;  // the type's limits, NaN, infinities and -0.0
  };
  // Floats are multiples of a quarter, so that their sums are exact in any order.
  Json value(const std::string& type, const Spread& spread);
  Json values(const std::string& type, int64_t count, const Spread& spread);
  Json lists(const std::string& element_type, const std::vector<int64_t>& lengths, const Spread& spread);

 private:
  std::mt19937_64 engine_;
};

inline const std::vector<std::string> number_types = {"int8",   "int16",  "int32",  "int64",   "uint8",
                                                      "uint16", "uint32", "uint64", "float32", "float64"};

}  // namespace warpline::testing

#define CHECK_SAME(...) CHECK_EQ(::warpline::testing::difference(__VA_ARGS__), "")
#define CHECK_FAILS(action, words)                                                         \
  do {                                                                                     \
    const std::string message = ::warpline::testing::error_of([&] { (void)(action); });    \
    CHECK_MESSAGE(message.find(words) != std::string::npos, "the message was: ", message); \
  } while (false)
