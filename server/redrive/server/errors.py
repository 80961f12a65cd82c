"""What the server itself refuses, apart from access. All are safe to repeat."""


class Overloaded(Exception):
    pass


class ShuttingDown(Exception):
    pass


class HookTimedOut(Exception):
    pass
