"""The Worker.

One thread, the coordinator, makes every call and owns all the bookkeeping. It cuts each claim into
jobs and adds them to `WorkerState.ready`. Handler slots (threads, or tasks for an async handler)
take jobs from there, run the handler, and add each result to `WorkerState.results`. Only those two
queues are shared, so a delivery costs no lock, future or call of its own.
"""
