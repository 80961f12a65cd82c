"""The one path from credentials and a message to an answer. It knows nothing of gRPC."""
