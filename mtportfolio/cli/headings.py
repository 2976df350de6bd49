"""Listing a command's options under headings in its `--help`."""

from typing import Any

import click

from mtportfolio.options import Heading


class HeadedOption(click.Option):
    """An option that is listed under a heading."""

    def __init__(self, *arguments: Any, heading: Heading, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.heading = heading


class HeadedCommand(click.Command):
    """A command whose help has headings. Its plain click options count as common ones."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[Heading, list[tuple[str, str]]] = {heading: [] for heading in Heading}
        options = [one for one in self.get_params(ctx) if isinstance(one, click.Option)]
        for parameter in options:
            row = parameter.get_help_record(ctx)
            if row is not None:
                rows[getattr(parameter, "heading", Heading.COMMON)].append(row)
        for heading, listed in rows.items():
            if listed:
                with formatter.section(heading.value):
                    formatter.write_dl(listed)
