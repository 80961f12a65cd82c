"""Rules: they probe each cause of failure, and bring its work back once a probe passes."""
