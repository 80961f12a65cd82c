"""What can happen to an item, as steps of a larger operation: intake, death and revival."""
