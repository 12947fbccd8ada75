// A copy of the loader's list of objects, for a glibc older than 2.35. There, only dl_iterate_phdr
// tells what holds an address. Its lock must not be taken for every stack: a child that is forked
// meanwhile would inherit it, and hang in its next exception or dlopen.
//
// Any thread may call these. They do not allocate, and take that lock only once after the list has
// changed, with forks kept out.
#pragma once

#include <cstdint>

#include "unwinder/platform/loader.h"

namespace seep::object_list {

void Start();

// Does what FindLoadedObject() promises.
bool Find(uintptr_t address, LoadedObject& found);

}  // namespace seep::object_list
