"""`redrive relay`: moves the rows of an application's outbox to Redrive."""
