"""Bridges between a broker's dead-letter queue and Redrive.

To add one, write a package here that implements `broker.Broker`, and give it a command in
`cli/commands/bridge.py`. `core` runs it.
"""
