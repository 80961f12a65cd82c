"""One handler for each RPC: it reads the request, makes one store call, and answers."""
