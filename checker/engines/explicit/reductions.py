"""The ways in which a search can visit fewer states. None of them changes a verdict."""

from typing import NamedTuple


class Reductions(NamedTuple):
    symmetry: bool = True
    merging: bool = True
    ghosts: bool = True
    """Forget whatever the selected properties cannot tell from the ghost fields."""


ALL_REDUCTIONS = Reductions()
NO_REDUCTIONS = Reductions(False, False, False)
