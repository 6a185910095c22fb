"""The tags that the checker itself puts on remarks (`ops.Remark.tag`).

A remark's text is for people and may be reworded. Code that needs to recognise a remark tests its
tag. The Java side of `conform` receives tags as cues, and spells SPURIOUS_WAKE_UP out.
"""

ENTERS_WATCHED_CALL = "enters-watched-call"
LEAVES_WATCHED_CALL = "leaves-watched-call"
ABOUT_TO_WRITE = "about-to-write"
"""The step only lets a data race with the next one be seen."""
DATA_RACE = "data-race"
TIMED_OUT = "timed-out"
AWAITS_HAND_OFF = "awaits-hand-off"
AWAITS_TAKER = "awaits-taker"
SPURIOUS_WAKE_UP = "spurious-wake-up"
FINITELY_OFTEN = "finitely-often"
"""In any one run, only finitely many steps have it."""
HELD_UP = "held-up"
"""Time passes although a thread could move."""
