"""A draft of a paper's Methods section, from the study itself."""

import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import metadata

import visipam
from visipam.analysis import design, location, methods, style
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Models, Note, Section, Sentence, Values
from visipam.analysis.selection import TO_CLUSTERS
from visipam.study import task
from visipam.study.study import Study

_MOST_NAMED = 12


def blocks(analysis: Analysis, models: Models) -> Iterator[Block]:
    study = analysis.study
    its_task = task.read(study.folder) if study.folder and (study.folder / task.FILE).exists() else None
    paragraphs = {
        "Participants": _participants(analysis),
        "Stimuli": _stimuli(study),
        "Design": _design(analysis, its_task),
        "Procedure": _procedure(study, its_task),
        "Models": _models(list(models)),
        "Analysis": _analysis(analysis),
    }
    references = methods.references(" ".join(paragraphs.values()))
    yield from (Sentence(text, title=title) for title, text in paragraphs.items() if text)
    yield Sentence("\n".join(references), title="References")
    yield Note("Add what only you know: recruitment, demographics, payment and ethical approval.")
    yield Values({"methods": {title.lower(): text for title, text in paragraphs.items()} | {"references": references}})


def _listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _participants(analysis: Analysis) -> str:
    study, kept = analysis.study, analysis.kept
    everyone = study.responses["participant"].unique()
    said = [f"There were {_counted(len(everyone), 'simulated participant' if study.simulated else 'participant')}."]
    said.append(methods.rules_of(study, kept.choice))
    reasons = Counter(
        methods.reason(why) for why in kept.dropped.loc[kept.dropped["participant"].isin(everyone), "reason"]
    )
    remaining = kept.responses.drop_duplicates("participant")
    groups = remaining.groupby(study.between).size().items() if study.between else ()
    sizes = [f"{size} {' '.join(group) if isinstance(group, tuple) else group}" for group, size in groups]
    sample = f"{len(remaining)}{f' ({_listed(sizes)})' if sizes else ''}"
    if reasons:
        listed = _listed([f"{count} who {why}" for why, count in reasons.most_common()])
        said.append(f"We excluded {listed}, which left {sample}.")
    else:
        said.append(f"All {sample} were analysed.")
    if len(kept.dropped_placements):
        said.append(f"We also left out {_counted(len(kept.dropped_placements), 'listed stray placement')}.")
    return " ".join(filter(None, said))


def _stimuli(study: Study) -> str:
    def objects(side: str) -> str:
        names = list(study.items[f"{side}_object"].unique())
        kinds = Counter(study.objects[name].category for name in names if name in study.objects)
        listed = [f"{kind}: {count}" for kind, count in kinds.items() if kind] or names[: _MOST_NAMED + 1]
        return _counted(len(names), f"{side} object") + (
            f" ({', '.join(listed)})" if len(listed) <= _MOST_NAMED else ""
        )

    counts, target = study.markers.groupby("item").size(), study.views(study.items.index[0])[1]
    each = _counted(counts.max(), "marker") if counts.nunique() == 1 else f"{counts.min()} to {counts.max()} markers"
    parts = sorted(set(study.markers["part"].dropna()) - {""})
    said = [
        f"The stimuli were {'pictures' if target.shape is None else 'renderings of 3D shapes'}: {objects('source')} "
        f"and {objects('target')}. They made {_counted(len(study.items), 'item')}, each a source with {each} "
        "and a target."
    ]
    if study.more_objects:
        said.append(f"Of those, {len(study.more_objects)} had more than one source.")
    if 0 < len(parts) <= _MOST_NAMED:
        said.append(f"The marked parts were {_listed(parts)}.")
    return " ".join(
        [*said, "Places are given in a frame of {:g} × {:g} px that spans the picture.".format(*study.frame)]
    )


def _design(analysis: Analysis, its_task: task.Task | None) -> str:
    study = analysis.study
    factors = [
        f"{style.words(each.name)} ({', '.join(each.levels)}; {'between' if each.between else 'within'} participants)"
        for each in design.varying(study.factors, analysis.kept.responses)
    ]
    said = [f"The {'factors were' if len(factors) > 1 else 'factor was'} {_listed(factors)}." if factors else ""]
    if its_task and (lists := max(each.list for each in task.assignments(its_task, study))) > 1:
        said.append(f"The items were counterbalanced over {lists} lists, and each participant was given one.")
    items = analysis.kept.responses.groupby("participant")["item"].nunique()
    span = f"{items.max()}" if items.nunique() == 1 else f"{items.min()} to {items.max()}"
    return " ".join([*said, f"We analysed {span} items from each participant."]).strip()


def _procedure(study: Study, own: task.Task | None) -> str:
    if own is None:
        return "Participants put each marker on the corresponding place of the target. [Add how the task was run.]"
    said = [f"Participants worked in a web browser. {task.procedure(own, study)}"]
    if own.viewing_seconds:
        said.append(
            f"{'Both pictures' if own.hide == 'both' else 'The source'} vanished after {own.viewing_seconds:g} s."
        )
    if own.confidence:
        said.append("They rated their confidence on each trial.")
    counts = {"practice trial": own.practice, "catch trial": len(study.catch), "block": own.blocks * (own.blocks > 1)}
    if extras := [_counted(count, noun) for noun, count in counts.items() if count]:
        said.append(f"The task had {_listed(extras)}.")
    return " ".join(said)


def _models(names: list[str]) -> str:
    if not names:
        return ""
    fitted = " A fitted model answered each item with that item's objects held out of its fit."
    return (
        f"We compared people with the {'models' if len(names) > 1 else 'model'} {_listed(names)}. "
        "Over markers, we correlated a model's distance from the mean placement with people's own, as Webb et al. "
        "(2023) did."
    ) + fitted * any(name.endswith("(fitted)") for name in names)


def _analysis(analysis: Analysis) -> str:
    study, settings, measure = analysis.study, analysis.settings, analysis.measure
    said = [f"The measure is {measure.words}."]
    if filters := [f"{style.words(name)} {_listed(values)}" for name, values in settings.filters.items() if values]:
        said.append(f"The analysis is restricted to {'; '.join(filters)}.")
    if settings.measure in TO_CLUSTERS:
        said.append(methods.CLUSTERS)
    said.append(methods.test_of(measure))
    if measure.spread:
        said.append("For comparison, we also give the ANOVA of mean distances that Webb et al. (2023) reported.")
    if settings.contrasts:
        corrected = ", with the correction of Holm (1979)" * (len(settings.contrasts) > 1)
        said.append(f"The planned contrasts are {_listed([f'“{each}”' for each in settings.contrasts])}{corrected}.")
    factors = design.varying(study.factors, analysis.responses)
    if located := [style.words(each.name) for each in factors if not location.same_markers(study, each).empty]:
        said.append(methods.LOCATION.format(_listed(located)))
    libraries = _listed([f"{name} {metadata.version(name)}" for name in ("NumPy", "SciPy", "pandas")])
    return " ".join(
        [
            *said,
            f"We use α = .05, and visiPAM {visipam.__version__} with Python {platform.python_version()}, {libraries}.",
        ]
    )


METHODS = Section("methods", "Methods", blocks, flag="Add a draft of a Methods section.", order=90)
