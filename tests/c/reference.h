// The operators as naive loops.
#pragma once

#include "tests/c/call.h"

// Fails unless the outputs are right and every other byte of every storage is as it was.
void CheckAnswer(const Call& call, const Tensors& actual);
void CheckUntouched(const Call& call, const Tensors& actual);
