// Including the prototypes registers them, when GE loads this library.
#include "geomops_graph.h"
