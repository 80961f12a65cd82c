"""Work flowing: intake, claims, settlement and death."""
