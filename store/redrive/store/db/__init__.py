"""Where data lives: connections, the schema, and what differs between databases."""
