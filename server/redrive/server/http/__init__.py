"""The HTTP transport: the listener, and every RPC as JSON."""
