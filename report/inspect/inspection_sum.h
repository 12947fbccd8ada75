// Adds up the inspections of the processes of one service.
#pragma once

#include <map>
#include <tuple>

#include "report/model/inspection.h"
#include "report/process/target/target.h"

namespace seep {

class InspectionSum {
 public:
  // The process must still be there, since its share of each page is read now.
  void Add(Inspection inspection, const Target& target);
  Inspection Finish();

 private:
  void AddGroup(BlockGroup group);

  Inspection sum_;
  std::map<std::tuple<BlockGroup::Form, std::string, double, std::string>, size_t> groups_;
};

}  // namespace seep
