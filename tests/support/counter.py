"""A small model with an option, for the commands that run many checks."""

COUNTER = """
class Counter(Model):
    threads: int = option(2, least=1)
    rounds: int = option(1, least=1)
    careful: bool = option(True)
    value: int = 0
    spare: int = 0
    lock: Lock

    def setup(self):
        if self.threads == 3 and self.rounds == 3:
            raise ValueError("too many")
        for _ in range(self.threads):
            spawn(self.count)

    def count(self):
        for _ in range(self.rounds):
            if self.careful:
                self.add_carefully()
            else:
                self.value += 1

    def add_carefully(self):
        with self.lock:
            self.spare = 1
            self.value += 1

    @at_end
    def adds_up(self):
        return self.value == self.threads * self.rounds
"""


def expecting(*expectations):
    return f"{COUNTER}\n    expected = [{', '.join(expectations)}]\n"
