#pragma once

#include <string_view>

namespace seep {

// page.html with its style and scripts inlined. "{{data}}" marks where the report goes.
extern const std::string_view kPage;

}  // namespace seep
