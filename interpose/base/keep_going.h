// A callback that long work calls every millisecond or so. It lets the caller do what has fallen
// due meanwhile, and returns false if the work must be abandoned.
#pragma once

namespace seep {

class KeepGoing {
 public:
  // Refers to the function, which must outlive this object.
  template <typename Function>
  KeepGoing(const Function& function)
      : function_(&function),
        call_([](const void* erased) { return (*static_cast<const Function*>(erased))(); }) {}

  bool operator()() const { return call_(function_); }

 private:
  const void* function_;
  bool (*call_)(const void* function);
};

}  // namespace seep
