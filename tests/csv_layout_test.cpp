// Where a CSV's titles, header, rows and quoted cells start and end.
#include "support/text_files.hpp"

namespace warpline::testing {
namespace {

TEST_CASE("spaces around quoted cells change nothing") {
  Random random(21);
  const std::vector<std::string> cells{
      "x", "\" x \"", "\"a, b; c\"", "\"say \"\"hi\"\" , \"", "\"two\nlines\"", "\"1\"", "5\" pipe", "\"\""};
  for (int round = 0; round < 40; ++round) {
    const std::string delimiter = random.pick<std::string>({",", ";", "\t"});
    const auto padding = [&] { return random.pick<std::string>({"", " ", "  ", delimiter == "\t" ? "" : "\t"}); };
    std::string clean, padded;
    for (int place = 0; place < (round < 2 ? 400'000 : 30); ++place) {
      const std::string cell = place == 0 ? "a" : place == 1 ? "\"b, c\"" : random.pick(cells);
      const std::string after = place % 2 == 0 ? delimiter : "\n";
      clean += cell + after;
      padded += text(padding(), cell, padding(), after);
    }
    CAPTURE(round);
    const bool is_same = csv(padded) == csv(clean);
    CHECK(is_same);
  }
  CHECK_EQ(csv("a,b\n\"x\" , \"1, \"\"2\"\"\"\n"), "text,text\na,b\nx,\"1, \"\"2\"\"\"\n");
  CHECK_FAILS(csv("a,b\n \"x\" , \"y\"\n3\n4,5\n"), "line 3 has 1 cells");
}

TEST_CASE("quotes written with a backslash read as doubled ones") {
  Random random(22);
  for (int round = 0; round < 200; ++round) {
    std::string doubled = "\"a \"\"b\"\"\",c\n", escaped = "\"a \\\"b\\\"\",c\n";
    for (int place = 0; place < (round == 0 ? 400'000 : 10); ++place) {
      doubled += "\"x", escaped += "\"x";
      for (auto left = random.between(0, 4); left > 0; --left) {
        const char c = random.pick<char>({'"', '\\', ',', '\n', ' ', 'n'});
        doubled.append(c == '"' ? 2 : 1, c);
        escaped += text(c == '"' || c == '\\' ? "\\" : "", c);
      }
      const char* after = place % 2 == 0 ? "\"," : "\"\n";
      doubled += after, escaped += after;
    }
    CAPTURE(round);
    const bool is_same = csv(escaped) == csv(doubled);
    CHECK(is_same);
  }
  CHECK_EQ(csv("a,b\n\"5\\\"\",C:\\\\dir\n"), "text,text\na,b\n\"5\"\"\",C:\\\\dir\n");
  CHECK_EQ(csv("a,b\n\"C:\\\",\"x\\\\y\"\n"), "text,text\na,b\nC:\\,x\\\\y\n");
  CHECK_EQ(csv("a,b\n1,\"x\\\\y\"\n", "quotes: backslash"), "int64,text\na,b\n1,x\\y\n");
}

TEST_CASE("quotes that are part of a value stay in it") {
  const std::string names = "name\tn\n\"Big Al\" Smith \t1\n",
                    read = "text,int64\nname,n\n\"\"\"Big Al\"\" Smith\",1\n";
  CHECK_EQ(reading("t.tsv", names), read);
  CHECK_FAILS(reading("t.tsv", names + "\"Open\t2\n"),
              "line 3 opens a quote that is not closed; if no cell is quoted, give the input `quotes: none`");
  CHECK_EQ(reading("t.tsv", names + "\"Open\t2\n\"x\"\t3\n", "quotes: none"),
           read + "\"\"\"Open\",2\n\"\"\"x\"\"\",3\n");
  CHECK_FAILS(reading("t.tsv", "a\tb\n1\t2\n\"Open\t\"Open\n3\t4\n"), "see the input's `quotes`");
}

TEST_CASE("CR CR LF is one line end") {
  CHECK_EQ(csv("a\r\r\n1\r\r\n\r\r\n\"2\"\r\r\n3\r\r\n"), csv("a\n1\n\n2\n3\n"));
  CHECK_EQ(csv("x,y\r\r\nx,y\r\r\na,b\r\r\np,q\r\r\n", "skip_rows: 2"), "text,text\na,b\np,q\n");
}

TEST_CASE("a title may hold the delimiter, but a header that lacks a name is no title") {
  CHECK_EQ(csv("Sales, March 2025\nUnit,mm\n\na,b,c\nx,1,2\n"), "text,int64,int64\na,b,c\nx,1,2\n");
  CHECK_FAILS(csv("a,b\nfirst,x,1\nsecond,y,2\n"), "line 2 has 3 cells");
  CHECK_FAILS(csv("a,b\nfirst,x,NA\nsecond,y,2\n"), "line 2 has 3 cells");
  CHECK_FAILS(csv("Sales, March\nname,x\na,1\nb,2\n"), "line 2: 'x' may be a header or a unit");
  CHECK_FAILS(csv("Sales, March\nname,day\na,\nb,2025-01-01\n"), "`skip_rows`");
  CHECK_EQ(csv("name,x\na,p\nb,1\n", "nulls: p"), "text,int64\nname,x\na,\nb,1\n");
  CHECK_EQ(csv("name,x\na,p\nb,1\n", "types: {x: text}"), "text,text\nname,x\na,p\nb,1\n");
  CHECK_EQ(csv("zip\n0870\n1234\n"), "text\nzip\n0870\n1234\n");
}

TEST_CASE("a header without a name for R's row names keeps its columns aligned") {
  for (const char* contents :
       {"a\tb\nx\t1\t2.5\n", "\"a\",\"b\"\n\"x\",1,2.5\n", "a,b\nx,1,2.5\n", "\"a\" \"b\"\n\"x\" 1 2.5\n"})
    CHECK_EQ(csv(contents), "text,int64,float64\nc0,a,b\nx,1,2.5\n");
  for (const char* contents : {"k,x\na,1,5\nb,2,25\n", "a;b\n1;2;\n3;4;\n"})
    CHECK_FAILS(csv(contents), "line 2 has 3 cells");
}

TEST_CASE("a title above only text may be the header, and is an error") {
  const std::string tags = "tags\na|b\nc|d\n";
  for (const std::string& contents :
       {tags, std::string("name\nAnn\nSmith, J\nLee, K\nWu, A\n"), std::string("k,,\na,x,y\nb,z,w\n")})
    CHECK_FAILS(csv(contents), "line 1 may be a title or the header; give the input `skip_rows`");
  CHECK_EQ(csv(tags, "delimiter: tab"), "text\ntags\n\"a|b\"\n\"c|d\"\n");
  CHECK_EQ(csv(tags, "skip_rows: 1"), "text,text\na,b\nc,d\n");
  CHECK_EQ(csv("sep=;\n# Report\nk;v\na;x\n"), "text,text\nk,v\na,x\n");
  CHECK_EQ(csv("Report\nMay\n,a,b\nann,1,2\n"), "text,int64,int64\nc0,a,b\nann,1,2\n");
  CHECK_EQ(csv("Report,May\nname,mean,50%\nann,1,2\nbob,3,4\n"),
           "text,int64,int64\nname,mean,50%\nann,1,2\nbob,3,4\n");
}

TEST_CASE("comments are skipped, but not rows or quoted lines that start alike") {
  CHECK_EQ(csv("# a, b, c\nk,x\n# first run\n#fff,1\n"), "text,int64\nk,x\n#fff,1\n");
  CHECK_EQ(csv("# x\n1,2\n", "header: false"), "int64,int64\nc0,c1\n1,2\n");
  CHECK_EQ(csv("k,x\n%a,\"1\n\"b\n%c\",2\n", "comment: '%'"), "text,int64\nk,x\n\"b\n%c\",2\n");
  CHECK_EQ(csv("x\n1\n# note\n2\n", "comment: '#'"), "int64\nx\n1\n2\n");
  CHECK_EQ(jsonl("// note\n{\"a\": 1}\nend\n", "comment: //, skip_footer: 1"), "int64\na\n1\n");
}

TEST_CASE("runs of spaces separate the cells of a table of numbers") {
  CHECK_EQ(csv("# x y\n  1.0e+00   2\n -3.5 4 \n", "header: false"), "float64,int64\nc0,c1\n1.0,2\n-3.5,4\n");
  CHECK_EQ(csv("x  y\n1 2\n"), "int64,int64\nx,y\n1,2\n");
  CHECK_EQ(csv("point\n1 2\n"), "text\npoint\n1 2\n");
  CHECK_FAILS(csv("unit price\n1 200\n"), "may separate cells or group thousands");
  CHECK_EQ(csv("unit price\n1 200\n", "decimal: '.'"), "int64\nunit price\n1200\n");
  CHECK_EQ(csv("unit price\n1 200\n", "delimiter: ' '"), "int64,int64\nunit,price\n1,200\n");
}

TEST_CASE("a first row that is like the rest is not lost as the header") {
  for (const char* rows : {"ann,1.5\nbob,2\n", "ann,1.5\n", "2024-01-01,7\n2024-01-02,8\n",
                           "2024-01-01\n2024-01-02\n", "a,true\nb,false\n", "a,2020\nb,2021\nc,2021\n",
                           "a,1999\nb,1850\nc,1700\n", "a,,3\nb,1,2\n", "a,2020,7\nb,5,6\n"}) {
    CAPTURE(rows);
    CHECK_FAILS(csv(rows), "line 1 looks like data");
  }
  CHECK_EQ(csv("ann,1.5\nbob,2\n", "header: false"), "text,float64\nc0,c1\nann,1.5\nbob,2.0\n");
  CHECK_EQ(csv("k,1.5\nbob,2\n", "header: true"), "text,int64\nk,1.5\nbob,2\n");
  for (const char* labels :
       {"id,1,2,3\na,7,5,6\n", "id,850,700,500\na,7,5,6\n", "city,0\na,7\n", "k,\"0,5\",\"1,5\"\na,1,2\n"})
    CHECK_FAILS(csv(labels), "`header: true`");
  for (const std::string wide : {"k,2021,2020\na,1,2\n", "k,2024-01-01\na,1\n", "k,1,n\na,1,2\n", "k,nan\na,1\n"})
    CHECK(csv(wide).ends_with(wide));
}

TEST_CASE("CSV files joined end to end read as one") {
  Random random(23);
  for (int round = 0; round < 60; ++round) {
    const std::string end = random.pick<std::string>({"\n", "\r\n", "\r"});
    const std::string header =
        random.pick<std::string>({"k,n", ",n", "\"k\",\"n\"", "k,2019", "\"k" + end + "j\",n"});
    const std::vector<std::string> keys{"k", "kk", "\"x" + end + "k,n" + end + "\""};
    std::string clean = header + end, parts = clean;
    for (int row = 0; row < (round < 2 ? 300'000 : 8); ++row) {
      if (random.between(0, 3) == 0)
        parts += text(row % 2 == 0 || header.find(end) != std::string::npos ? "" : "\uFEFF", header, end);
      const std::string line = text(random.pick(keys), ",", row % 7, end);
      clean += line, parts += line;
    }
    CAPTURE(round);
    const bool is_same = csv(parts + header) == csv(clean);
    CHECK(is_same);
  }
  CHECK_FAILS(csv("k,n\na,1\nk,n\nb,2.5\n", "types: {n: int32}"), "line 4");
}

TEST_CASE("a row like the header is an error where it could be data") {
  CHECK_FAILS(csv("a,b\nx,y\na,b\n"), "line 3 repeats the header; give the input `header: true`");
  CHECK_EQ(csv("a,b\nx,y\na,b\n", "header: true"), "text,text\na,b\nx,y\na,b\n");
  CHECK_EQ(csv("0,1\n5,6\n0,1\n", "header: true"), "int64,int64\n0,1\n5,6\n0,1\n");
}

TEST_CASE("a last row of totals needs skip_footer") {
  const std::string rows = "a,b,n\nx,y,2\n";
  for (const char* last : {"Total,,2", "\"Grand Total\",,2\r\n\r\n", ", SUM: ,2\n"}) {
    CHECK_FAILS(csv(rows + last), "line 3 looks like a row of totals; give the input `skip_footer");
    CHECK_EQ(csv(rows + last, "skip_footer: 1"), csv(rows));
  }
  CHECK(csv(rows + "Total,,2", "skip_footer: 0").ends_with("Total,,2\n"));
  for (const std::string last : {"Totally,,2\n", "x,total,2\n", "total,y,z\n", ",,\n"})
    CHECK(csv(rows + last).ends_with(last));
}

TEST_CASE("a later file that shares no column is an error") {
  const Folder directory;
  directory.write("a.csv", "k,v\nann,x\n").write("b.csv", "bob,y\ncy,z\n");
  CHECK_FAILS(read_input(directory, "'*.csv'"), "b.csv shares no column");
  CHECK_EQ(read_input(directory, "{path: '*.csv', header: true}").width(), 4);
  CHECK_EQ(read_input(directory.write("b.csv", "K,w\nbob,y\n"), "'*.csv'").width(), 3);
}

TEST_CASE("quoted line ends may fall where a large CSV is cut") {
  Random random(43);
  std::string lines = "n,note\n";
  std::vector<std::string> notes;
  for (int row = 0; row < 40; ++row) {
    std::string note = "x";
    for (auto left = random.pick<int64_t>({1, 20'000, 300'000}); left > 0 && lines.size() < 6'000'000; --left)
      note += random.chance(0.5) ? "\n1,\"" : "\n\",2";
    lines += text(row, ",\"");
    for (const char c : notes.emplace_back(note)) lines.append(c == '"' ? 2 : 1, c);
    lines += "\"\n";
  }
  const Table table = read_input(Folder().write("t.csv", lines), "{path: t.csv, delimiter: ','}");
  CHECK((values_of(table["note"]).get<std::vector<std::string>>() == notes));
}

}  // namespace
}  // namespace warpline::testing
