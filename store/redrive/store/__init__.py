"""Rules and SQL, cut into whole atomic operations. Knows neither gRPC nor protobuf."""
