"""The Kafka adapter. `broker.py` is its entry, so that a dump can be read without the extra."""
