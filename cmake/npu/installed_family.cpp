// Prints the family of this machine's chip, if it has one that we know.
#include <cstdio>

#include "acl/acl.h"
#include "op_host/ascend/soc_names.h"

int main() {
  const char* const name = aclrtGetSocName();
  const auto family = geomops::FamilyOf(name != nullptr ? name : "");
  if (family) std::printf("family=%s\n", geomops::NameOf(*family));
}
