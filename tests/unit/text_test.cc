// Tests how sizes that people type are parsed, and how names and numbers are shown.
#include <gtest/gtest.h>

#include "interpose/format/environment.h"
#include "interpose/format/quantity.h"
#include "report/model/demangle.h"
#include "report/model/escaping.h"
#include "report/model/short_name.h"
#include "report/model/units.h"
#include "report/model/warning.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

TEST(Durations, ReadAsPeopleTypeThem) {
  for (const auto& [text, seconds] : std::map<std::string, double>{{"90", 90},
                                                                   {"7800ms", 7.8},
                                                                   {"1h30m", 5400},
                                                                   {" 1.5 Hours\r", 5400},
                                                                   {"2 min 5 s", 125},
                                                                   {"1d", 86400},
                                                                   {"0.25", 0.25}}) {
    EXPECT_DOUBLE_EQ(format::ParseDuration(text).value_or(-1), seconds) << text;
  }
  for (const char* text : {"", "soon", "-5", "1h30", "5 parsecs", "1.s", "10 20", "1e9", "3mss"}) {
    EXPECT_FALSE(format::ParseDuration(text)) << text;
  }
}

TEST(Switches, TakeTheUsualSpellingsInAnyCase) {
  for (const char* text : {"1", "true", "TRUE", "Yes", "on", " On\r"})
    EXPECT_EQ(format::ParseSwitch(text), true) << text;
  for (const char* text : {"0", "false", "False", "NO", "off", "OFF "})
    EXPECT_EQ(format::ParseSwitch(text), false) << text;
  for (const char* text : {"", "2", "10", "maybe", "none", "yes please"})
    EXPECT_EQ(format::ParseSwitch(text), std::nullopt) << text;
}

TEST(Warnings, RepeatsAreCountedAndNotPrinted) {
  std::vector<Warning> warnings{{"blind_spot", "It is static."}};
  for (int copy = 0; copy < 3161; ++copy) {
    const std::string module = "/tmp/plugin" + std::to_string(copy) + ".so";
    warnings.push_back({"no_names", module + " is missing.", module});
    warnings.push_back({"no_names", "/opt/same.so has changed.", "/opt/same.so"});
    warnings.push_back({"left_out", std::to_string(copy) + ".seep is left out."});
  }
  warnings.push_back({"blind_spot", "It is setuid."});
  CountRepeats(warnings);
  const std::vector<std::string> expected{
      "It is static.",
      "/tmp/plugin0.so is missing. The same holds for 3,160 more files, such as /tmp/plugin1.so.",
      "/opt/same.so has changed.",
      "0.seep is left out. There are 3,160 more warnings like this one.", "It is setuid."};
  EXPECT_EQ(TextsOf(warnings), expected);
}

TEST(ParseSize, TakesWhatPeopleType) {
  EXPECT_EQ(format::ParseSize("0"), 0);
  EXPECT_EQ(format::ParseSize("100 B"), 100);
  for (const char* text : {"524288", "512k", "512K", "512kb", "512 KiB", "0.5M", " 0.5 mib\r"}) {
    EXPECT_EQ(format::ParseSize(text), 512 << 10) << text;
  }
  EXPECT_EQ(format::ParseSize("2 GB"), uint64_t{2} << 30);
}

TEST(ParseSize, RefusesWhatIsAmbiguous) {
  for (const char* text : {"", "k", "-1", "1.5", "1.k", "1,024", "1e3", "0x10", "1 2", "1km", "1ib",
                           "99999999999999999999"}) {
    EXPECT_EQ(format::ParseSize(text), std::nullopt) << text;
  }
}

TEST(ShortName, KeepsOnlyTheQualifiedName) {
  const std::vector<std::pair<const char*, const char*>> names = {
      {"main", "main"},
      {"parse.part.0", "parse"},
      {"shop::Book::add(int) const [clone .cold]", "shop::Book::add"},
      {"(anonymous namespace)::Grab(unsigned long)", "Grab"},
      {"void std::vector<std::pair<int, int>, std::allocator<int> >::_M_realloc_insert<int>(int&&)",
       "std::vector::_M_realloc_insert"},
      {"std::__cxx11::basic_string<char>::reserve(unsigned long)", "std::basic_string::reserve"},
      {"std::unique_ptr<A, std::default_delete<A> > make<A>(void (*)(int))", "make"},
      {"name[abi:cxx11](int)", "name"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"A<int>::operator<<(int)", "A::operator<<"},
      {"bool operator< <int>(A<int> const&)", "operator<"},
      {"A::operator bool() const", "A::operator bool"},
      {"A::operator+=(int)", "A::operator+="},
      {"A::operator->() const", "A::operator->"},
      {"A::run() const::{lambda(int, char)#2}::operator()(int, char) const",
       "A::run::{lambda#2}::operator()"},
      {"decltype ({parm#1}()) call<F>(F)", "call"},
      {"void f<((1)>(2))>(int)", "f"},
      {"Cooperator<int>::go()", "Cooperator::go"},
      {"A::~A()", "A::~A"},
  };
  for (const auto& [full, shortened] : names) EXPECT_EQ(ShortName(full), shortened);
}

TEST(ShortName, KeepsTheTypeOfARustMethod) {
  const std::vector<std::pair<const char*, const char*>> names = {
      {"alloc::raw_vec::finish_grow", "alloc::raw_vec::finish_grow"},
      {"<T as shop::Store>::put", "<T as shop::Store>::put"},
      {"<alloc::vec::Vec<T,A> as core::ops::Index<I>>::index",
       "<alloc::vec::Vec as core::ops::Index>::index"},
      {"<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec::push"},
      {"alloc::vec::Vec<T,A>::push", "alloc::vec::Vec::push"},
      {"<[u8]>::to_vec", "<[u8]>::to_vec"},
      {"alloc::slice::<impl [T]>::to_vec", "alloc::slice::<impl [T]>::to_vec"},
      {"std::rt::lang_start::<()>::{closure#0}", "std::rt::lang_start::{closure#0}"},
      {"shop::run::<fn() -> u8, (u8, u8)>", "shop::run"},
      {"shop::main::{{closure}}", "shop::main::{{closure}}"},
      // These are names as they are put together from DWARF's scopes.
      {"shop::{impl#0}::put<[u8; 3]>", "shop::{impl#0}::put"},
      {"core::ops::FnOnce::call_once<fn() -> u8, ()>", "core::ops::FnOnce::call_once"},
  };
  for (const auto& [full, shortened] : names) EXPECT_EQ(ShortName(full), shortened);
}

TEST(Demangle, ReadsCppAndBothOfRustsSchemes) {
  const std::vector<std::pair<const char*, const char*>> names = {
      {"_ZN4shop4Book3addEi@@V1", "shop::Book::add(int)"},
      {"_ZN4shop5booksE", "shop::books"},
      {"_ZN4leak4main28_$u7b$$u7b$closure$u7d$$u7d$17h5d9427990799db0dE",
       "leak::main::{{closure}}"},
      {"_ZN4leak4text17hccde29ffccfa1abcE.llvm.101626", "leak::text"},
      {"_ZN76_$LT$leak..Cache$LT$alloc..vec..Vec$LT$u8$GT$$GT$$u20$as$u20$leak..Store$GT$3put"
       "17hff18ae51bb1c8debE",
       "<leak::Cache<alloc::vec::Vec<u8>> as leak::Store>::put"},
      {"_RNvXCscJEj9Xep4Zo_4leakINtB2_5CacheINtNtCslNYArtu3iFV_5alloc3vec3VechEENtB2_5Store3put",
       "<leak::Cache<alloc::vec::Vec<u8>> as leak::Store>::put"},
      {"_RNvCscJEj9Xep4Zo_4leak4text.llvm.101626", "leak::text"},
      {"_Reset", "_Reset"},
      {"_RNvB_1a", "_RNvB_1a"},  // refers to itself
      {"f", "f"},
  };
  for (const auto& [symbol, name] : names) EXPECT_EQ(Demangle(symbol), name);
}

TEST(ShortName, SurvivesUnbalancedBrackets) {
  for (const char* name :
       {"f(", "f<", "f)(", "f<)>(]", "operator", "operator ", "<", "::<", "<>::"})
    EXPECT_NE(ShortName(name), "");
}

TEST(Units, HaveThreeDigits) {
  EXPECT_EQ(FormatBytes(999), "999 B");
  EXPECT_EQ(FormatBytes(1023.9 * 1024), "1.0 MiB");
  EXPECT_EQ(FormatBytes(812.4 * 1024 * 1024), "812 MiB");
  EXPECT_EQ(FormatChange(-2048), "-2.0 KiB");
  EXPECT_EQ(FormatRate(1024, 5), "+1.0 KiB/s");
  EXPECT_EQ(FormatRate(1024, 2520), "+3.5 MiB/h");
  EXPECT_EQ(FormatDuration(2520), "42 min");
  EXPECT_EQ(FormatCount(3180.2, "block"), "3,180 blocks");
}

TEST(Wording, EscapesOnlyWhatCouldSteerATerminalOrAShell) {
  EXPECT_EQ(Printable("größe \"a\\b\" ▁"), "größe \"a\\b\" ▁");
  EXPECT_EQ(Printable("\x1b[2J\n\xff\u009b\u202e"), "\\x1b[2J\\n\\xff\\x9b\\u202e");
  EXPECT_EQ(ShellQuoted("a.1.seep"), "a.1.seep");
  EXPECT_EQ(ShellQuoted("-it's $x"), "'./-it'\\''s $x'");
}

}  // namespace
}  // namespace seep
