"""What `shrink` returns and stores as `result.json`."""

from rl_hw_opt.stored import Record, StoredFile


class FunctionResult(Record):
    """Bytes of code and of stack. A function that is inlined everywhere has 0 and None."""

    name: str
    file: str
    given_size: int
    """In the user's own build."""
    lto_size: int | None
    """In the best plain build with LTO, if there is one."""
    baseline_size: int
    size: int
    baseline_stack: int | None
    stack: int | None


class FileResult(Record):
    """For an image, the sizes are those of the file's functions that the image holds."""

    source: str
    compiler: str
    object: str | None = None
    baseline: str
    given_size: int | None = None
    lto_size: int | None = None
    baseline_size: int
    size: int
    baseline_loaded_size: int | None = None
    loaded_size: int | None = None
    rejected_by_check: bool = False
    compiles: int = 0
    failed_compiles: int = 0


class ShrinkResult(StoredFile):
    """Sizes are an image's loadable bytes, or the code in all the objects.

    `image`, `object` and `recipe` are paths inside the output folder.
    """

    baseline_size: int
    size: int
    given_size: int | None = None
    lto_size: int | None = None
    image: str | None = None
    object: str | None = None
    recipe: str
    plain_builds: dict[str, int] = {}  # noqa: RUF012  pydantic copies it
    """For an image: the size under each set of plain flags."""
    flags: tuple[str, ...] = ()
    """For an image: the flags that the whole program was given."""
    compiles: int = 0
    rejected_by_check: bool = False
    files: tuple[FileResult, ...]
    functions: tuple[FunctionResult, ...] = ()
    notes: tuple[str, ...] = ()
    """Warnings for the user."""

    @property
    def stack_growth(self) -> list[tuple[int, FunctionResult]]:
        """The functions whose stack frames grew, each after its bytes, the most first."""
        grown = [((row.stack or 0) - (row.baseline_stack or 0), row) for row in self.functions]
        return sorted((each for each in grown if each[0] > 0), key=lambda each: -each[0])
