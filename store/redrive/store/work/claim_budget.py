"""How much one claim may take."""

from redrive.store.limits import RESPONSE_BUDGET


class ClaimBudget:
    """Keeps one claim within its count and its bytes, and isolated work on its own."""

    def __init__(self, most: int) -> None:
        self.room = most
        self.count = 0
        self._bytes_left = RESPONSE_BUDGET
        self._turned_away = False

    @property
    def may_have_left_work(self) -> bool:
        return self._turned_away or not self.room

    def admit(self, size: int, isolated: bool) -> bool:
        if not self.room or (isolated and self.count):
            self._turned_away = True
            return False
        if size > self._bytes_left:
            self.room = 0
            return False
        self._bytes_left -= size
        self.count += 1
        self.room = 0 if isolated else self.room - 1
        return True
