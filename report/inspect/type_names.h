// Names the C++ type of an object from its pointer to a vtable. The type_info beside the vtable has
// the name, so this works in stripped programs too. Without RTTI it takes the vtable's symbol.
#pragma once

#include <string>

#include "report/inspect/image/loaded_modules.h"
#include "report/inspect/image/readers.h"

namespace seep {

// Returns an empty string unless the address is where a complete object's vtable pointer leads.
std::string TypeOfVtable(uint64_t address, LoadedModules& modules, const MemoryImage& image,
                         RandomReader& memory);

// Returns the name as a person would write it: "std::string", and T for what make_shared<T> makes.
std::string SimplifyType(std::string type);

}  // namespace seep
