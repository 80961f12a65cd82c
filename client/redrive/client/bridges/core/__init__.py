"""What every bridge does, whatever its broker: both directions, evidence, leases and outages."""
