class SetupError(Exception):
    """Something that the operator must put right. Each problem says how, and holds no secret."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems
