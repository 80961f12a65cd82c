"""The counts that `status` and the metrics show."""
