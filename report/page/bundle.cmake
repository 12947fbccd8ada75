# Inlines the style and the modules into page.html, and writes that as a C++ string to OUTPUT.
# MODULES are in dependency order. They share one scope, so their top-level names must differ.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css style)
set(script "")
foreach(module IN LISTS MODULES)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${module} source)
  string(REGEX REPLACE "\nimport [^;]*;" "" source "${source}")
  string(REPLACE "\nexport " "\n" source "${source}")
  string(APPEND script "${source}")
endforeach()
string(REPLACE "{{style}}" "${style}" page "${page}")
string(REPLACE "{{script}}" "${script}" page "${page}")
file(WRITE ${OUTPUT} "#include \"report/page/assets.h\"\n"
                     "const std::string_view seep::kPage = R\"page(${page})page\";\n")
