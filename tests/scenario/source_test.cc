// --source shows the lines of the file that was compiled, and of no other.
#include <filesystem>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

class SourceLines : public Reporting {
 protected:
  void SetUp() override { Record({Program("leaks"), "malloc"}); }

  void Place(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(scratch_ / name).parent_path());
    Save(name, content);
  }
  std::string With(const std::string& folder) const {
    return Seep({"report", recording(), "--source", folder});
  }

  const std::string original_ = ReadFile(kSource + "/tests/programs/leaks.cc");
  const testing::Matcher<std::string> has_the_line_ =
      testing::ContainsRegex("> [0-9]+ +for [^\n]*// line of LeakHeaders\n");
};

TEST_F(SourceLines, AreShownOnlyWhenAskedFor) {
  EXPECT_THAT(Seep({"report", recording()}), Not(HasSubstr("line of LeakHeaders")));
  EXPECT_THAT(With(kSource + "/tests/programs"), has_the_line_);
  EXPECT_THAT(Refusal({"report", recording(), "--source", ".", "-f", "json"}),
              HasSubstr("only with the formats text and html"));
}

TEST_F(SourceLines, ComeFromACheckoutElsewhereWithAnyLineEnds) {
  std::string windows = "\xEF\xBB\xBF";
  for (const std::string& line : LinesOf(original_)) windows += line + "\r\n";
  Place("copy/tests/programs/leaks.cc", windows);
  Place("copy/leaks.cc", std::string(100, '\n'));
  const std::string text = With("copy");
  EXPECT_THAT(text, has_the_line_);
  EXPECT_THAT(text, HasSubstr("copy/tests/programs/leaks.cc"));
}

TEST_F(SourceLines, NeverComeFromAnotherFileOrFromOutsideTheFolder) {
  Place("other/lib/leaks.cc", original_);
  std::filesystem::create_symlink(kSource + "/tests/programs/leaks.cc",
                                  scratch_ / "other/leaks.cc");
  EXPECT_THAT(With("other"), HasSubstr("leaks.cc is not shown: it is not under other."));
  EXPECT_THAT(Execute({kSeep, "report", recording(), "--source", "other", "-o", "page.html"}).err,
              HasSubstr("it is not under other."));
  Place("short/leaks.cc", "int main() {}\n");
  EXPECT_THAT(With("short"), HasSubstr("so it is not the file that was compiled"));
}

}  // namespace
}  // namespace seep::test
