"""`visipam benchmark photos`."""

from pathlib import Path
from typing import Annotated

import typer

from visipam.cli import options, output
from visipam.errors import UserError

Photos = Annotated[
    Path | None,
    typer.Argument(help="COCO or Animal-Pose JSON, or a folder of it or of PF-WILLOW. Default: VISIPAM_DATA/photos."),
]
Images = Annotated[Path | None, typer.Option(help="The photos of a JSON file. Default: images/ beside it.")]


def command(
    photos: Photos = None,
    images: Images = None,
    free: Annotated[bool, typer.Option("--free", help="Score free markers by PCK, in place of Table 1.")] = False,
    sets: Annotated[
        bool, typer.Option("--sets", help="With --free: all pairs of the first six photos of each PF-WILLOW set.")
    ] = False,
    diy_sc: Annotated[bool, typer.Option("--diy-sc", help="With --free: score the rival DIY-SC too.")] = False,
    adapter: Annotated[
        Path | None, typer.Option(help="DIY-SC's adapter. Default: VISIPAM_DATA/peers/diy-sc.safetensors.")
    ] = None,
    development: Annotated[
        bool, typer.Option("--development", help="Use the animals, or the sets, that the settings were chosen on.")
    ] = False,
    encoder: options.Encoder = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """The paper's Table 1: the percent of parts matched right. SSMN is trained first if it has not been."""
    from visipam import paths
    from visipam.datasets import photo_pairs
    from visipam.datasets.photos import read_instances
    from visipam.evaluation.benchmarks.photos import answers, table
    from visipam.evaluation.benchmarks.photos import free as markers
    from visipam.models import features, registry
    from visipam.models.rivals.diy_sc import CARD
    from visipam.vision import picture_weights

    if not free and (sets or diy_sc or adapter):
        raise UserError("--sets, --diy-sc and --adapter score free markers, so they need --free.")
    instances, data = read_instances(photos, images), paths.reference_data()
    if sets:
        if photos is None and data and (data / "development-photos").is_dir():
            instances += read_instances(data / "development-photos")
        columns = markers.sets(instances, development)
    else:
        columns = photo_pairs.development(instances) if development else photo_pairs.held_out(instances)
    with output.progress_bar() as progress:
        weights = picture_weights.fetch(encoder, progress)
        if free:
            columns = columns if sets else markers.chosen_pairs(instances, columns)
            models = {markers.PEER: CARD.choose("pictures", adapter=adapter)} if diy_sc or adapter else {}
            models[markers.NEAREST] = registry.choose(features.PREFIX + weights.given, "pictures")
            models[markers.OURS] = registry.choose(registry.DEFAULT, "pictures", encoder=weights.given)
            answered = markers.answer_all(columns, models, progress)
            scores, chances = markers.pck(columns, answered), markers.calibration(answered)
        else:
            if not development:
                from visipam.training.ssmn import ensure_ssmn

                ensure_ssmn(instances, weights, progress)
            scores = table.accuracy(columns, answers.compute_results(columns, weights, progress))
    measure = f"PCK at {markers.TOLERANCE} of the box" if free else "Percent of parts right"
    if as_json:
        more = (
            {"no_analogy": chances.to_dict("records")}
            if free
            else {"paper": {"note": table.PUBLISHED_NOTE, "rows": table.PUBLISHED.to_dict("records")}}
        )
        output.print_json({"measure": measure, "encoder": weights.name, "rows": scores.to_dict("records"), **more})
        return
    title = f"{measure}, with 95% intervals from resampling photos (encoder {weights.name})"
    output.print_table(table.as_printed(scores), title)
    if free:
        output.print_table(chances, 'Our "no analogy", against keypoints that the target hides or lacks', digits=2)
    else:
        if len(swaps := table.left_right(scores)):
            output.print_table(swaps, "Percent of parts given their twin's name, such as left for right", digits=1)
        output.print_table(table.PUBLISHED, table.PUBLISHED_NOTE, digits=1)
