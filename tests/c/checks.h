// What may be asked of a call. This is the one header that an operator's c_case.cpp needs.
#pragma once

#include "tests/c/launch.h"

// Fails unless the outputs are the reference's, and every other byte of every storage is as it was.
void CheckAnswer(const Call& call, const Tensors& actual);
void CheckUntouched(const Call& call, const Tensors& actual);

// The latest failure's text must have this in it, and the shim must give the same text.
void CheckMessage(const std::string& part);

// Phase 1 must give this status and a text with this message in it, and must write and leak nothing.
void CheckRefused(const Call& call, const std::string& message, int status = kInvalidArgument);

// An integer output of the call, as in "0 2 -1".
inline std::string Output(const Call& call, const std::string& name) { return ToString(Run(call).at(name).Integers()); }
