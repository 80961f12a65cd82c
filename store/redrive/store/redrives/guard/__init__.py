"""The guard: which letters may move, judged from first attempts. Pure, with no SQL or clock."""
