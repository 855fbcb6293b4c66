"""`visipam explain`."""

from typing import Annotated

import typer

from visipam.cli import output
from visipam.cli.options import Device, Json, PicturesOnly, Responses, StudyName
from visipam.cli.study_options import Basis, chosen_exclusions, open_answered

_TITLES = {
    "losses": "Each family of terms dropped, and the rest refitted with objects held out",
    "weights": "The full fit's weights, in logits for one standard deviation of the term",
    "gains": "Predicting a person from their other trials, between unlike objects",
}


def command(
    study: StudyName,
    people: Annotated[bool, typer.Option("--people", help="Condition on each person's other trials instead.")] = False,
    pictures_only: PicturesOnly = False,
    responses: Responses = None,
    exclusions: Basis = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Show what each family of terms adds to visipam-dense on a study, or what knowing the person adds."""
    from visipam.analysis.exclusions import apply
    from visipam.evaluation.predictions import without_shapes
    from visipam.training.dense import explanations

    answered = open_answered(study, responses)
    kept = apply(answered, chosen_exclusions(answered, exclusions)).responses
    with output.progress_bar() as progress:
        explain = explanations.of_people if people else explanations.of_terms
        tables = explain(without_shapes(answered) if pictures_only else answered, kept, progress)
    if as_json:
        records = {name: table.to_dict("records") for name, table in tables.items()}
        output.print_json({"study": answered.title, "simulated": answered.simulated, **records})
        return
    print(f"{answered.title}, whose participants are simulated." if answered.simulated else answered.title)
    for name, table in tables.items():
        output.print_table(
            table[table["condition"] == "all"] if "condition" in table else table, _TITLES[name], digits=2
        )
