import numpy as np

from visipam.evaluation import predictions
from visipam.evaluation.comparison import Comparison
from visipam.models.card import Card
from visipam.models.protocol import Prediction


class Patchy:
    """Gives "no analogy" on every other item, as the dense model does among pictures and silhouettes."""

    runs = 0
    note = None

    def predict(self, problems, progress):
        Patchy.runs += 1
        return [
            Prediction(each.markers, no_analogy=np.zeros(len(each.markers.pixels)) if at % 2 else None, note=self.note)
            for at, each in enumerate(problems)
        ]


def test_a_model_that_refuses_on_some_items_only_keeps_those_and_says_so(demo):
    answers = predictions.run_model(demo, Patchy())
    assert answers.points["no_analogy"].isna().mean() == 0.5
    ((_, sentence),) = Comparison(demo, demo.responses, {"patchy": answers}).warnings()
    assert f"for {len(demo.markers) // 2} markers" in sentence


def test_answers_from_a_stopgap_are_not_kept(demo, monkeypatch, tmp_path):
    monkeypatch.setattr(Patchy, "__module__", "visipam.models.baselines")  # only our own models are cached
    choice = Card(str(tmp_path), "", {"shapes": Patchy}).choose("shapes")
    monkeypatch.setattr(Patchy, "runs", 0)
    for note in ("The segmenter is missing.", "The segmenter is missing.", None, None):
        monkeypatch.setattr(Patchy, "note", note)
        predictions.predict_with(demo, choice)
    assert Patchy.runs == 3
