"""The result of `mtportfolio.inspect`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from mtportfolio.notices import Notice, headed, notices_in


@dataclass(frozen=True, repr=False)
class Inspection:
    """How some sources were understood. It prints as the command's table, after the notices.

    Attributes:
        summary: All of it as plain data, as `mtportfolio inspect --json` prints it.

    Example:
        >>> import mtportfolio
        >>> mtportfolio.inspect("djia").sources["assets"].tolist()
        [30]
    """

    summary: dict[str, Any]

    @property
    def sources(self) -> pd.DataFrame:
        """A row for each file: its `layout`, the `columns` used, and what its `values` are."""
        return pd.DataFrame(self.summary["sources"]).set_index("source")

    @property
    def assets(self) -> pd.DataFrame:
        """A row for each asset: its `first` and `last` dates, gaps and largest moves."""
        return pd.DataFrame.from_dict(self.summary["assets"], "index").rename_axis("asset")

    @property
    def notices(self) -> list[Notice]:
        """What was assumed, left out or looks wrong, a sentence each."""
        return notices_in(self.summary)

    def __repr__(self) -> str:
        from mtportfolio.reports.terminal import format_summary
        from mtportfolio.util.text import for_terminal

        notices = (for_terminal(headed(notice)) for notice in self.notices)
        return "\n".join([*notices, format_summary(self.summary)])
