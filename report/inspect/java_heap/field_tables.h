// Reads the names, types and offsets of a class's own fields.
#pragma once

#include <vector>

#include "report/inspect/java_heap/vm_tables.h"

namespace seep {

struct JavaField {
  uint64_t name = 0;  // the address of a Symbol
  uint32_t offset = 0;
  char type = 0;  // the first letter of its descriptor
  bool is_static = false;

  bool IsReference() const { return type == 'L' || type == '['; }
  bool IsLong() const { return type == 'J'; }
};

class FieldTables {
 public:
  FieldTables(const VmTables& tables, RandomReader& memory);

  // Leaves out the fields that the JVM adds for itself.
  std::vector<JavaField> FieldsOf(uint64_t instance_class) const;
  std::string SymbolText(uint64_t symbol) const;

 private:
  RandomReader& memory_;
  bool has_streams_;
  uint64_t table_;
  uint64_t count_;
  uint64_t constants_;
  uint64_t pool_bytes_;
  uint64_t symbol_length_;
  uint64_t symbol_body_;
};

}  // namespace seep
