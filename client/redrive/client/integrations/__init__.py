"""What an application adds to its framework. Each needs its extra."""
