"""The Python values that calls take and return, and their conversion to messages. No I/O."""
