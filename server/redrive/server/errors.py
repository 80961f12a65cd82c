"""What the server itself refuses, apart from access. Both are safe to repeat."""


class Overloaded(Exception):
    pass


class ShuttingDown(Exception):
    pass
