"""What the server itself refuses, apart from access. None of them has changed anything."""


class Overloaded(Exception):
    pass


class ShuttingDown(Exception):
    pass


class HookTimedOut(Exception):
    pass


class TooLarge(Exception):
    pass


class NoSuchMethod(Exception):
    pass


class CallerLeft(Exception):
    pass


class OtherOrigin(Exception):
    def __init__(self) -> None:
        super().__init__("this was not sent from the console's own pages, so nothing was changed")
