"""The gRPC service: translation between protobuf and plain values."""
