// The words that all formats share about an inspection and its groups.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"
#include "report/write/wording/ledger_wording.h"

namespace seep {

// Returns a sentence such as "Tomcat (pid 4121) has 2.0 GiB resident."
std::string InspectionHeadline(const Profile& profile);
// Returns a sentence such as "malloc has 1.3 GiB in use, and keeps 210 MiB free."
std::string HeapText(const Inspection& inspection);

std::string_view RootKey(Holder::Root root);
// Returns a text such as "the global shop::archive > shop::Order".
std::string HolderText(const Holder& holder);
// Returns a text such as "blocks of 4.0 KiB, text", without their number.
std::string WhatText(const BlockGroup& group);

// Returns the examples in quotes, with escapes for all but plain text.
std::vector<std::string> ExampleTexts(const BlockGroup& group);

struct GroupRow {
  std::string size;
  std::string title;  // "400,000 shop::Invoice of 248 B"
  std::vector<Detail> details;
};

// Returns a row for each group that is worth a reader's time, and one for the rest.
std::vector<GroupRow> GroupRows(const Report& report);

// Returns the likely site of the group at this place, or null.
const LikelySite* LikelySiteOf(const Verdict& verdict, size_t group);

// Says what points to lost blocks, if anything.
std::string LostHolderText(const Holder& holder);

}  // namespace seep
