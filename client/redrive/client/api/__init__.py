"""`Client` and `AsyncClient`, with one module for each area of the API.

An RPC is one `@operation` or `@iteration` method in its area, which serves both clients.
"""
