"""A shop has a bad afternoon, and recovers. Run it with `make demo` or `make practice`."""
