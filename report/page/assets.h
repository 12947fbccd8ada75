// The page, as the build embeds it in the tool.
#pragma once

#include <string_view>

namespace seep {

// This is page.html with its style and scripts inlined. "{{data}}" marks where the report goes.
extern const std::string_view kPage;

}  // namespace seep
