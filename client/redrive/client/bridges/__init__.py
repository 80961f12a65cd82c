"""Bridges between a broker's dead-letter queues and Redrive.

To add one, write a package here that implements `broker.Broker`, a command in
`cli/commands/bridge/`, and a site in `tests/bridges/` for the conformance suite. `core` runs it.
"""
