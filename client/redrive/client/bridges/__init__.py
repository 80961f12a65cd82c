"""Bridges between a broker's dead-letter queue and Redrive.

`bridge.Bridge` is the core. A broker needs only what `broker.Broker` describes.
"""
