"""The web console: pages rendered on the server, from the same calls as the API."""
