"""What every bridge does, whatever its broker: both directions, leases and outages."""
