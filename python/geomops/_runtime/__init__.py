"""What the operators run on: back ends, the ctypes binding, and the places where arrays live."""
