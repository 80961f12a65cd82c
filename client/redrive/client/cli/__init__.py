"""The `redrive` command.

Nothing here imports gRPC at module level, so that `--help` and usage errors answer at once.
"""
