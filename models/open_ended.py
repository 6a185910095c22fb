"""The base of pools that are modelled without their shutdown."""

from poolcheck.models.pool import Close, Pool


class OpenPool(Pool, abstract=True):
    submitters = 1
    close = Close.NONE

    def is_shutdown(self) -> bool:
        return False

    def is_terminated(self) -> bool:
        return False
