#pragma once

#include "report/analyze/subject.h"
#include "report/model/verdict.h"

namespace seep {

View BuildView(const Subject& subject, const Verdict& verdict, ViewKind kind);

}  // namespace seep
