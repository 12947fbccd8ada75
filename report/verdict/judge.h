#pragma once

#include "report/analyze/subject.h"
#include "report/model/verdict.h"

namespace seep {

Verdict Judge(const Subject& subject);

}  // namespace seep
