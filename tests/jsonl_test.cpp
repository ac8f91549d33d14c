// JSON Lines as people save them, and broken ones.
#include "support/text_files.hpp"

namespace warpline::testing {
namespace {

TEST_CASE("nulls at the start of a JSON list keep their places") {
  CHECK_EQ(reading("t.jsonl", R"({"a": [null, null, 1], "b": [null, null], "c": [null, {"d": [null, true]}]})"),
           "list<int64>,list<text>,large_list<item: list<item: "
           "bool>>\na,b,c.d\n\"[null,null,1]\",\"[null,null]\",\"[null,[null,true]]\"\n");
}

TEST_CASE("JSON Lines as people save them read as the clean file") {
  for (const char* saved :
       {"{\"a\":1,\"é\":\"x\"}\n{\"a\":2.5}\n",
        "\xEF\xBB\xBF{ \"a\" : 1 , \"\\u00e9\" : \"\\u0078\" }\r\n\r\n\t{\"é\": null, \"a\": 25e-1 }",
        "{\"a\":1.0,\"é\":\"x\"}\r{\"a\":\"2.5\"}\r"}) {
    CAPTURE(saved);
    CHECK_EQ(jsonl(saved), "float64,text\na,é\n1.0,x\n2.5,\n");
  }
}

TEST_CASE("JSON strings count as numbers only beside numbers, and as dates only in the job's format") {
  CHECK_EQ(jsonl(R"({"a": "1", "b": 1, "c": 1, "d": 1.50} {"a": "2", "b": "007", "c": "1,5", "d": true})"),
           "text,text,text,text\na,b,c,d\n1,1,1,1.50\n2,007,\"1,5\",true\n");
  CHECK_EQ(jsonl(R"({"a": "03/04/2025", "b": "2025-04-03"})", "date_format: '%d/%m/%Y'"),
           "date,text\na,b\n2025-04-03,2025-04-03\n");
  CHECK_EQ(jsonl(R"({"a\\u0041": 1} {"a\u0041": 2})"), "int64,int64\na\\u0041,aA\n1,\n,2\n");
}

TEST_CASE("JSON strings follow the input's decimal mark") {
  CHECK_EQ(jsonl(R"({"a": ["1.500", "2,5"], "b": 1.500})", "decimal: ',', types: {a: list<float64>}"),
           "list<float64>,float64\na,b\n\"[1500.0,2.5]\",1.5\n");
  CHECK_EQ(csv("a;b\n[1.500];2,5\n", "decimal: ',', types: {a: list<float64>}"),
           "list<float64>,float64\na,b\n[1.5],2.5\n");
  CHECK_FAILS(jsonl(R"({"a": ["1.500", 2]})", "decimal: ','"), "may follow the input's `decimal`");
}

TEST_CASE("a key whose values have no common type refuses only a job that reads it") {
  for (const std::string other : {R"(["a"])", R"({"b": 1})", "[[1], 2]"}) {
    const std::string lines = "{\"n\": 1, \"odd\": 5}\n{\"n\": 2, \"odd\": " + other + "}\n";
    CHECK_EQ(jsonl(lines, "columns: n"), "int64\nn\n1\n2\n");
    CHECK_FAILS(jsonl(lines), "t.jsonl: line 2: it changes from one kind");
  }
}

TEST_CASE("a broken JSON line is refused wherever it stands") {
  for (const std::string broken : {R"({"a": 1)",
                                   R"({"a": "x)",
                                   R"({"a": 1}})",
                                   R"({"a": 1},)",
                                   R"({"a": 1} 2)",
                                   R"({"a": 01})",
                                   R"({"a": 1.})",
                                   R"({"a": 1x})",
                                   R"({"a": tru})",
                                   R"({"a":})",
                                   R"({"a": 1 2})",
                                   R"({"a": 1, "a": null})",
                                   R"({"a": [1]})",
                                   R"({"b": [1,]})",
                                   R"({"b": "\q"})",
                                   R"({a: 1})",
                                   "[1]",
                                   "null",
                                   "\"x",
                                   "{"}) {
    CAPTURE(broken);
    CHECK_FAILS(jsonl("{\"a\": 0}\n" + broken), "t.jsonl: line 2: ");
    CHECK_FAILS(jsonl("{\"a\": 0}\n" + broken + "\n{\"a\": 0}\n"), "t.jsonl: line 2: ");
  }
  CHECK_FAILS(jsonl("Exported today\n{\"a\": 0}\n"), "`skip_rows`");
  CHECK_FAILS(jsonl("{\"a\": " + std::string(100'000, '[') + std::string(100'000, ']') + "}"), "limit of 100");
}

}  // namespace
}  // namespace warpline::testing
