"""One version of all that defines a study. It never changes; a change makes a new one."""

from dataclasses import dataclass

from core.design.result import Design
from core.model.model import Model
from core.options import Options
from core.response import Response, has_one_best
from core.space.base import Space


@dataclass(frozen=True, eq=False)
class Study:
    model: Model
    options: Options
    design: Design | None = None
    """None for a finished table that is analysed with no session, and while a session's design is being solved."""

    @property
    def space(self) -> Space:
        return self.model.space

    @property
    def responses(self) -> tuple[Response, ...]:
        """At least one. They are the columns of the observations."""
        objective = self.options.objective
        return self.options.responses or (Response("value", None if objective == "estimate" else objective),)

    @property
    def has_one_best(self) -> bool:
        return has_one_best(self.responses)

    @property
    def optimises(self) -> bool:
        """Some response has a goal or a limit, and the study is not only to estimate the effects."""
        return self.options.objective != "estimate" and any(each.goal or each.limited for each in self.responses)
