// How the functions that --pool names are read, and found among symbols.
#include "interpose/pool_hooks/function_names.h"

#include <gtest/gtest.h>

#include "interpose/format/pools.h"

namespace seep {
namespace {

TEST(FunctionNames, MatchTheirOwnSymbols) {
  for (const auto& [symbol, name] : {std::pair("pool_get", "pool_get"),
                                     {"_Z4takem", "take"},
                                     {"_ZL4takem.constprop.0", "take"},
                                     {"_ZN12_GLOBAL__N_14takeEm", "take"},
                                     {"_ZN4shop5Arena3getEm", "shop::Arena::get"},
                                     {"_ZNK5Arena3getEm", "Arena::get"},
                                     {"_ZNSt3pmr4poolD2Ev", "std::pmr::pool::~pool"},
                                     {"_ZN4PoolIiE3getEv", "_ZN4PoolIiE3getEv"}})
    EXPECT_TRUE(IsSymbolOf(symbol, name)) << symbol;
}

TEST(FunctionNames, MatchNoOthers) {
  for (const auto& [symbol, name] : {std::pair("pool_get_all", "pool_get"),
                                     {"_Z5takerv", "take"},
                                     {"_ZN5Arena3getEm", "get"},
                                     {"_ZN5Arena3getEm", "Arena"},
                                     {"_Z5Arena3get", "Arena::get"},
                                     {"_ZN4shop5Arena3getEm", "Arena::get"},
                                     {"_Z999x", "take"}})
    EXPECT_FALSE(IsSymbolOf(symbol, name)) << symbol;
}

TEST(FunctionNames, AreReadHoweverTheyAreSpaced) {
  const format::PoolFunctions all =
      format::ParsePool(" get( _ , pool ) = 2K,put(block)\r\n clear (pool)\r\n")
          .value_or(format::PoolFunctions{});
  ASSERT_EQ(all.count, 3);
  EXPECT_EQ(all.functions[0].pool, 1);
  EXPECT_EQ(all.functions[0].fixed_size, 2048);
  EXPECT_EQ(all.functions[1].role(), format::PoolFunction::Role::kReturn);
  EXPECT_EQ(all.functions[2].name, "clear");
  EXPECT_EQ(all.functions[2].role(), format::PoolFunction::Role::kReset);
}

}  // namespace
}  // namespace seep
