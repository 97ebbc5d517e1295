"""One module per operator family, each lowering a graph operator to a call of a C kernel."""
