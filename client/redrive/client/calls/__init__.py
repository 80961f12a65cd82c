"""How calls reach the server.

An operation is written once, as a plan: a generator that yields the steps it needs and does no
I/O itself. A sync or an async transport carries the steps out.
"""
