"""The Worker.

One thread, the pump, makes every call and owns all the bookkeeping. It cuts each claim into jobs
and puts them on the board. Lanes (threads, or tasks for an async handler) take jobs off the
board, run the handler, and post each result to the pump's mailbox. Those two queues are all that
is shared, so a delivery costs no lock, future or call of its own.
"""
