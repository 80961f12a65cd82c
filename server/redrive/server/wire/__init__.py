"""Between protobuf messages and the store's values."""
