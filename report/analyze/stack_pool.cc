#include "report/analyze/stack_pool.h"

#include <fmt/core.h>

namespace seep {

size_t StackPool::StackHash::operator()(const Stack& stack) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(stack.data()), stack.size() * sizeof(void*)});
}

const Frame* StackPool::Add(const Frame& frame) {
  const std::string function = fmt::format("{}\n{}\n{}\n{}", static_cast<int>(frame.kind),
                                           frame.function, frame.module, frame.file);
  const uint32_t id = function_ids_.try_emplace(function, function_ids_.size()).first->second;
  const auto [entry, added] =
      frames_.try_emplace({id, frame.line, frame.is_inlined, frame.is_own}, frame);
  Frame& copy = entry->second;
  if (!added) return &copy;
  copy.function_id = id;
  if (const ModuleFile* module = frame.module_file)
    copy.module_file =
        &modules_.try_emplace({module->path, module->build_id}, *module).first->second;
  return &copy;
}

const Frame* StackPool::Copier::Copy(const Frame* frame) {
  if (frame == nullptr) return nullptr;
  auto [known, added] = frames_.try_emplace(frame);
  if (added) known.value() = pool_.Add(*frame);
  return known->second;
}

const Stack* StackPool::Copier::Copy(const Stack* stack) {
  auto [known, added] = stacks_.try_emplace(stack);
  if (!added) return known->second;
  Stack copy = *stack;
  for (const Frame*& frame : copy) frame = Copy(frame);
  return known.value() = &*pool_.stacks_.insert(std::move(copy)).first;
}

void StackPool::Copier::Repoint(Site& site) {
  for (const Frame*& frame : site.stack) frame = Copy(frame);
}

}  // namespace seep
