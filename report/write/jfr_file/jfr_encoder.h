// Encodes one chunk of a JFR file, of version 2.0, with the types that seep writes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <variant>

#include "report/model/frames.h"

namespace seep::jfr {

// kTypes in the source has their fields.
enum class TypeId : uint64_t {
  kBoolean = 4,
  kInt,
  kLong,
  kString,
  kClass,
  kClassLoader,
  kPackage,
  kThread,
  kThreadGroup,
  kThreadState,
  kFrameType,
  kStackTrace,
  kStackFrame,
  kMethod,
  kSymbol,
  kContentType,
  kTimestamp,
  kTimespan,
  kDataAmount,
  kMemoryAddress,
  kActiveRecording,
  kActiveSetting,
  kExecutionSample,
  kWallClockSample,
  kCounterSample,
  kMonitorEnter,
  kThreadPark,
  kNativeLock,
  kAllocationSample,
  kMalloc,
  kFree,
};

// A tick of its clock is a nanosecond since the start.
class Encoder {
 public:
  using Field = std::variant<uint64_t, std::string_view>;

  Encoder();

  // Takes the values of the type's fields, in their order. A constant goes by its key, or 0 for
  // none.
  void AddEvent(TypeId type, std::initializer_list<Field> fields);

  // These return keys of constants.
  uint64_t StackTrace(const Stack& stack);
  uint64_t Thread(std::string_view name);
  uint64_t Class(std::string_view name);  // as Java's source has it
  uint64_t State(std::string_view name) { return Constant(TypeId::kThreadState, {name}); }

  void Write(uint64_t start_unix_nanos, uint64_t duration_nanos, std::ostream& out) const;

 private:
  uint64_t Constant(TypeId type, std::initializer_list<Field> fields);
  uint64_t Constant(TypeId type, std::string bytes);
  uint64_t Symbol(std::string_view text) { return Constant(TypeId::kSymbol, {text}); }
  uint64_t NamedClass(std::string_view name) {
    return Constant(TypeId::kClass, {0U, Symbol(name), 0U, 0U});
  }
  const std::string& Encoded(const Frame& frame);

  std::string events_;
  std::map<TypeId, std::map<std::string, uint64_t>> pools_;  // keys by the encoded values
  std::map<const Frame*, std::string> frames_;
  std::map<std::string, uint64_t, std::less<>> thread_ids_;
};

}  // namespace seep::jfr
