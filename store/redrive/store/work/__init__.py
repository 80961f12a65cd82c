"""What producers and workers call: enqueue, report, claim and settle."""
