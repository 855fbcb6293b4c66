"""`visipam benchmark tangrams`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from visipam.cli import options, output
from visipam.cli.model_options import choose_each, takes_settings


@takes_settings("pictures")
def command(
    folder: Annotated[
        Path | None, typer.Argument(help="KiloGram's dense.json and tangrams-svg. Default: VISIPAM_DATA/tangrams.")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="A model to score; may be repeated. Default: ours.")] = None,
    half: Annotated[
        Literal["report-only", "development", "all"], typer.Option(help="Settings were chosen on the development half.")
    ] = "report-only",
    device: options.Device = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Map markers between tangrams' silhouettes, and score them by the names that people gave the pieces."""
    from visipam.datasets import tangrams
    from visipam.evaluation.benchmarks import tangrams as benchmark
    from visipam.models.registry import DEFAULT

    choices = choose_each(model or [DEFAULT], "pictures", settings).values()
    pairs = tangrams.pairs(tangrams.read(folder, half))
    with output.progress_bar() as progress:
        scores = benchmark.table(
            pairs, {each.name: benchmark.stored_answers(each, pairs, progress) for each in choices}
        )
    if as_json:
        output.print_json({"half": half, "note": benchmark.CAVEAT, "rows": scores.to_dict("records")})
        return
    output.print_table(scores, f"Percent right, and the gain over the box, with 95% intervals (tangrams: {half})", 1)
    print(benchmark.CAVEAT)
