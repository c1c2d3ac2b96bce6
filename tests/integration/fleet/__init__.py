"""A package, so that its modules share three API servers and these stop after its last test."""
