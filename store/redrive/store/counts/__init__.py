"""Exact counts that cost the same at any backlog. See docs/architecture.md."""
