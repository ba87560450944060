"""The one error that is meant for users."""


class InputError(Exception):
    """A refusal. Each problem is a plain sentence that names the cause and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)
