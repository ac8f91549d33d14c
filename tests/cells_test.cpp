// The type and value that a cell of text is given, and the message where that is in doubt.
#include "support/text_files.hpp"

namespace warpline::testing {
namespace {

TEST_CASE("no value changes to fit a type") {
  CHECK_EQ(csv("a,b,c,d,e\n007,9007199254740993,18446744073709551615,-1,1e999\n1,0.5,1,18446744073709551615,1\n"),
           "text,text,uint64,text,text\na,b,c,d,e\n007,9007199254740993,18446744073709551615,-1,1e999\n1,0.5,1,"
           "18446744073709551615,1\n");
  CHECK_EQ(csv("a,b,c\nNA,NA,TRUE\nNO,1,false\n"), "text,int64,bool\na,b,c\nNA,,true\nNO,1,false\n");
  CHECK_EQ(csv("t\n2024-01-01T01:00:00+02:00\n\n2024-01-01 00:00:00.000000001\n"),
           "timestamp\nt\n2023-12-31T23:00:00\n\"\"\n2024-01-01T00:00:00.000000001\n");
  CHECK_EQ(csv("a;b;\n1\u202F234;2,5;\n", "decimal: ','"), "int64,float64\na,b\n1234,2.5\n");
  CHECK_EQ(csv("a;b\n1.234;2,5\n", "decimal: ','"), "int64,float64\na,b\n1234,2.5\n");
  CHECK_EQ(
      reading("t.jsonl",
              "{\"a\": 18446744073709551615, \"d\": \"2024-01-01\"}\n\n{\"b\": {\"c\": [NaN, 1]}, \"a\": 1}\n"),
      "uint64,text,list<float64>\na,d,b.c\n18446744073709551615,2024-01-01,\n1,,\"[NaN,1.0]\"\n");
  CHECK_FAILS(csv("x\n1\n\n1.5\n", "types: {x: int32}"), "t.csv: line 4, column 'x': '1.5' does not fit int32");
}

TEST_CASE("a point that may group thousands beside semicolons is never read in silence") {
  const Folder folder;
  const auto total = [&](const std::string& rows, const std::string& options = "") {
    folder.write("t.csv", "x;y\n" + rows);
    return folder.run("inputs: {t: {path: t.csv, " + options +
                      "}}\nsteps: [{plugin: segmented_reduce, compute: {s: sum(x)}}]\noutputs: {result: '-'}");
  };
  const std::string mixed = "850;1\n1.500;2\n", fixed = "1.500;1\n2.000;2\n";
  CHECK_REFUSED(total(mixed), 2, "t.csv: line 3: '1.500' may group thousands");
  CHECK_EQ(total(mixed, "decimal: ','").out, "s\n2350\n");
  CHECK_EQ(total(mixed, "decimal: '.'").out, "s\n851.5\n");
  CHECK_REFUSED(total("850;0.5\n1,500;2\n"), 2, "'1,500' may group thousands");
  CHECK_REFUSED(total(mixed, "types: {x: float64}"), 2, "may group thousands");
  CHECK_REFUSED(total(fixed), 2, "t.csv: line 2: '1.500' may group thousands");
  for (const char* plainly_decimal : {"1.500;0.5\n2;2\n", "0.500;1\n3;2\n", "1.500;1\n2.0;2\n"}) {
    CAPTURE(plainly_decimal);
    CHECK_EQ(total(plainly_decimal).out, "s\n3.5\n");
    CHECK_FALSE(total(plainly_decimal).says("thousands"));
  }
}

TEST_CASE("a string among numbers is an error for a step that uses the column, and `nulls` settles it") {
  const Folder directory;
  directory.write("t.csv", "x,zip,name\n9,10001,a\n10,01234,b\nlate,90210,7\n,,\n")
      .write("t.jsonl", "{\"x\": 9}\n{\"x\": 10}\n{\"x\": \"late\"}\n");
  const auto run = [&](const std::string& input, const std::string& compute) {
    return directory.run("inputs: {t: " + input + "}\nsteps: [{plugin: segmented_reduce, compute: {" + compute +
                         "}}]\noutputs: {result: '-'}");
  };
  CHECK_REFUSED(run("t.csv", "m: sum(x)"), 2, "t.csv: line 4 holds 'late'");
  CHECK_REFUSED(run("t.csv", "m: max(x)"), 2, "t.csv: line 4 holds 'late'");
  CHECK_EQ(run("t.csv", "m: max(zip), n: max(name), rows: count()").out, "m,n,rows\n90210,b,4\n");
  CHECK_REFUSED(run("t.jsonl", "m: max(x)"), 2, "t.jsonl: line 3: it mixes");
  for (const std::string name : {"t.csv", "t.jsonl"})
    CHECK_EQ(run("{path: " + name + ", nulls: late}", "m: max(x)").out, "m\n10\n");
}

TEST_CASE("a string among numbers is found however few of the cells are numbers") {
  const auto is_refused = [](const char* filler, int rows, const char* rest) {
    std::string contents = "id,x\n";
    for (int row = 0; row < rows; ++row) contents += text(row, ",", filler, "\n");
    const Folder directory;
    directory.write("t.csv", contents + rest);
    return directory.run("inputs: {t: t.csv}\nsteps: [{plugin: sort, by: x, limit: 1}]\noutputs: {result: '-'}")
               .status == 2;
  };
  CHECK(is_refused("?", 500, "0,9\n0,10\n"));
  CHECK(is_refused("", 500, "0,9\n0,10\n0,late\n"));
  CHECK_FALSE(is_refused("red", 500, "0,green\n0,10\n"));
  CHECK_FALSE(is_refused("", 200'000, "0,green\n0,red\n"));
}

TEST_CASE("null markers are null outside text columns, and in a column of nothing else") {
  CHECK_EQ(csv("x,name,fee\n9,NA,NA\nN/A,null,NULL\n#N/A,a,\nNULL,b,\nnull,c,\n\\N,d,\n"),
           "int64,text,text\nx,name,fee\n9,NA,\n,null,\n,a,\n,b,\n,c,\n,d,\n");
  CHECK_EQ(csv("k,country\n1,NA\n", "types: {country: text}"), "int64,text\nk,country\n1,NA\n");
}

TEST_CASE("an ambiguous cell is reported on its own line") {
  const Folder directory;
  directory.write("t.csv", "note;x\n1.500 km;850\n\n# c\n\"a\nb\";1.500\n");
  CHECK_REFUSED(directory.run("inputs: {t: t.csv}\nsteps: [{plugin: sort, by: x}]\noutputs: {result: '-'}"), 2,
                "line 6: '1.500' may group");
}

TEST_CASE("a date_format of digits takes only the numbers that are dates") {
  CHECK_EQ(csv("a,b,c,d\n20240105,20231120,100123,10010101\n", "date_format: '%Y%m%d'"),
           "date,date,int64,int64\na,b,c,d\n2024-01-05,2023-11-20,100123,10010101\n");
  const std::string epochs = "t,id\n1700000000,17\n";
  CHECK_FAILS(csv(epochs, "date_format: '%s'"), "`types`");
  CHECK_FAILS(csv(epochs, "date_format: '%s', columns: id"), "`types`");
  for (const std::string types : {"{t: timestamp}", "{id: int64}"})
    CHECK_EQ(csv(epochs, "date_format: '%s', types: " + types), "timestamp,int64\nt,id\n2023-11-14T22:13:20,17\n");
}

TEST_CASE("times as browsers and other locales write them") {
  CHECK_EQ(csv("a;b;c\n1/13/2024, 1:05:00\u202FPM;25. 1. 2024;2 Jan 2024 1:00 AM GMT\n"),
           "timestamp,date,timestamp\na,b,c\n2024-01-13T13:05:00,2024-01-25,2024-01-02T01:00:00\n");
}

TEST_CASE("a number in `nulls` matches however a column of numbers spells it") {
  CHECK_EQ(csv("a;b;c;d\n-999;-999,000;0;−999\n+0;-9,99E+02;0E12;7\n1;-999,5;x;8\n", "nulls: [-999.0, 0, '07']"),
           "int64,float64,text,int64\na,b,c,d\n,,,\n,,0E12,7\n1,-999.5,x,8\n");
  CHECK_EQ(csv("a;b\n999.000;999,000\n", "nulls: 999, decimal: ','"), "int64,float64\na,b\n999000,\n");
  CHECK_EQ(
      csv("a,b\n9007199254740993,-9.90\n1,inf\n", "nulls: [9007199254740992, -9.9, 1e300], types: {b: float32}"),
      "int64,float32\na,b\n9007199254740993,\n1,Infinity\n");
  CHECK_EQ(jsonl(R"({"a": [-999.0, -999, 1.5]})", "nulls: -999"), "list<float64>\na\n\"[null,null,1.5]\"\n");
}

TEST_CASE("a date_format gives the time that was written, or a message") {
  const auto read = [](const char* cell, const char* format) {
    return csv(text("t\n", cell, "\n"), text("date_format: '", format, "', types: {t: timestamp}"));
  };
  const std::string afternoon = "timestamp\nt\n2024-03-04T15:00:00\n";
  CHECK_EQ(read("4/3/2024 3:00 PM", "%d/%m/%Y %I:%M %p"), afternoon);
  CHECK_EQ(read("4/3/2024 03:00:00.000 PM", "%d/%m/%Y %I:%M:%S.%f %p"), afternoon);
  CHECK_EQ(read("4/3/2024 15:00 GMT", "%d/%m/%Y %R %Z"), afternoon);
  CHECK_EQ(read("4/3/2024 10:00 -0500 EST", "%d/%m/%Y %R %z %Z"), afternoon);
  CHECK_EQ(read("2024 w10 Mon 15", "%Y w%W %a %H"), afternoon);
  CHECK_EQ(read("4/3/0024", "%d/%m/%Y"), "timestamp\nt\n0024-03-04T00:00:00\n");
  CHECK_FAILS(read("4/3/24", "%d/%m/%Y"), "does not fit");
  CHECK_FAILS(read("4/3/2024 10:00 EST", "%d/%m/%Y %R %Z"), "does not fit");
  for (const char* format : {"%d/%M/%Y", "%Y-%M-%d %H:%M", "%F %H:%m", "%d/%M/%Y %H:%m", "%Y-%M-%d %H"})
    CHECK_FAILS(read("", format), "%m is the month");
  for (const char* format : {"%F %H:%M %p", "%F %I:%M"}) CHECK_FAILS(read("", format), "%I goes with %p");
  for (const char* format : {"%G-W%V-%u", "%Y-%U"}) CHECK_FAILS(read("", format), "a week is read only");
  CHECK_FAILS(read("", "%G-%m-%d"), "the year is %Y");
}

TEST_CASE("a typographic minus is a minus") {
  CHECK_EQ(csv("a;b;c\n−1;−2,5;−007\n3;4;−−1\n"), "int64,float64,text\na,b,c\n-1,-2.5,−007\n3,4.0,−−1\n");
  CHECK_EQ(csv("a;b\n−1\u00A0234;−1.234,5\n", "decimal: ','"), "int64,float64\na,b\n-1234,-1234.5\n");
}

TEST_CASE("a column of numbers with units, or of dates in an unknown spelling, does not sort as text") {
  const Folder folder;
  const auto sort = [&](const std::string& cell) {
    folder.write("t.csv", text("x;y\n", cell, ";a\n", cell, ";b\n"));
    return folder.run("inputs: {t: t.csv}\nsteps: [{plugin: sort, by: x}]\noutputs: {result: '-'}");
  };
  for (const char* cell : {"15%", "$1,200.50", "9,99 €", "(2.50)", "1,5-", "\u00A07", "3. März 2024",
                           "Tue, 02 Jan 2024 10:00:00 EST", "10/Oct/2000:13:55:36 -0700"})
    CHECK_REFUSED(sort(cell), 2, text("line 2 holds '", cell));
  for (const char* cell : {"A12", "(none)", "$inf", "1-2", "-", "INV-2024-01", "2024-09", "12-2024",
                           "scan_2024-03-05T10:00.tif", "[2024-03-05 10:00] started job", "12 Angry Men 1957"})
    REQUIRE_RUNS(sort(cell));
}

TEST_CASE("a cell whose spelling conflicts with those above it is named") {
  const Folder folder;
  for (const auto& [usual, odd] : {std::pair("25/01/2025", "03/24/2025"), {"1,5", "2.5"}, {"1", "2025-01-01"}}) {
    for (const int rows : {1, 300'000}) {
      std::string contents = "x;y\n";
      for (int row = 0; row < rows; ++row) contents += text(usual, ";0\n");
      folder.write("t.csv", text(contents, odd, ";0\n"));
      CHECK(folder.run("inputs: {t: t.csv}\nsteps: [{plugin: sort, by: x, limit: 1}]\noutputs: {result: '-'}")
                .says(text("line ", rows + 2, " holds '", odd, "'")));
    }
  }
}

TEST_CASE("a file that makes the numbers of other files text is named") {
  const Folder folder;
  folder.write("a.csv", "x\n9\n10\n").write("b.csv", "x\nlate\n");
  const auto largest = [&](const std::string& options) {
    return folder.run("inputs: {t: {path: '?.csv', " + options +
                      "}}\nsteps: [{plugin: segmented_reduce, compute: {m: max(x)}}]\noutputs: {result: '-'}");
  };
  CHECK_REFUSED(largest(""), 2, "b.csv: it is text here, but int64 in the files before");
  CHECK_EQ(largest("nulls: late").out, "m\n10\n");
}

TEST_CASE("each column's own mismatched cell is named") {
  constexpr int width = 12;
  std::string csv = "id", counts;
  for (int column = 0; column < width; ++column) {
    csv += text(",c", column);
    counts += text("n", column, ": count(c", column, "), ");
  }
  for (int row = 0; row < width; ++row) {
    csv += text("\n", row);
    for (int column = 0; column < width; ++column) csv += column == row ? text(",bad", row) : ",1";
  }
  const Folder folder;
  const auto run = folder.write("t.csv", csv)
                       .run("inputs: {t: t.csv}\nsteps: [{plugin: segmented_reduce, compute: {" + counts +
                            "}}]\noutputs: {result: '-'}");
  for (int column = 0; column < width; ++column)
    CHECK_REFUSED(run, 2, text("line ", column + 2, " holds 'bad", column, "'"));
}

TEST_CASE("decimals are read to the nearest float") {
  Random random(42);
  std::string cells = "x\n-0.0\n";
  std::vector<double> wanted{-0.0};
  for (int i = 0; i < 5000; ++i) {
    const auto digits = [&] { return text(random.between(0, INT64_MAX) >> random.between(20, 62)); };
    const std::string cell =
        text(random.chance(0.5) ? "-" : "", digits(), ".", random.chance(0.2) ? "00" : "", digits());
    cells += cell + "\n";
    wanted.push_back(std::stod(cell));
  }
  const Json got = values_of(read_input(Folder().write("t.csv", cells), "t.csv")["x"]);
  CHECK((got.get<std::vector<double>>() == wanted));
  CHECK(std::signbit(got[0].get<double>()));
}

}  // namespace
}  // namespace warpline::testing
